"""Makes a network's units as wide as the record allows.

Past the edge of the data a narrow unit dies away, and the network falls back on its linear part.
Wide units carry a smooth curve on. A descent seldom gets there by itself, because the weights must
grow as the units widen.
"""

from dataclasses import replace

import numpy as np

from ..refine.batch import Batch
from ..refine.network import Network
from .candidate import Candidate, Task, fitted, run_error

__all__ = ["ITERATIONS", "broadened"]

STAGES = 3
ITERATIONS = 30  # at each stage
SOFTENING = 0.6  # multiplies the slopes at each stage
BREADTH = 3.0  # and this the prior's, so that they stay so
TOLERANCE = 0.03  # in log RMSE: how much of the fit may be given up


def broadened(candidate: Candidate, task: Task) -> Candidate:
    """The candidate with wider units, if they fit about as well. It keeps its scores."""
    worst = run_error(candidate.network, task.batch) + task.log_scale + TOLERANCE
    for _ in range(STAGES if candidate.network.units else 0):
        network = _softened(candidate.network, task.batch)
        if network.radius() > candidate.temper.radius:
            break
        temper = candidate.temper._replace(breadth=candidate.temper.breadth * BREADTH)
        trial, _ = fitted(network, task, temper, ITERATIONS)
        if not trial.fit < worst:
            break
        candidate = replace(candidate, network=trial.network, temper=temper)
    return candidate


def _softened(network: Network, batch: Batch) -> Network:
    """Wider units, a little further apart, that add up to much the same along the record."""
    _, v = batch.trace(network)
    wide = network.replace(
        slopes=network.slopes * SOFTENING, offsets=network.offsets * np.sqrt(SOFTENING)
    )
    columns = np.c_[v, wide.activations(v)]
    ridge = np.full(columns.shape[1], 1e-7 * len(v))
    ridge[: network.carried] *= 1e4  # a change in the feedback would move the poles
    wanted = network.activations(v) @ network.weights.T
    found = np.linalg.solve(columns.T @ columns + np.diag(ridge), columns.T @ wanted).T
    linear, weights = np.split(found, [v.shape[1]], axis=1)
    return wide.replace(linear=network.linear + linear, weights=weights)
