"""Cross-validation without refitting: each block that is left out costs one Gauss-Newton step.

Leaving out block b moves theta by -(H - H_b)^-1 g_b, and the block's new error follows from its own
Gram matrix.
"""

from typing import NamedTuple

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import FOLDS, Batch
from ..refine.kernel import sensitivity
from ..refine.network import Network
from ..refine.objective import Likelihood, Temper, prior_for

__all__ = ["Refits", "departure", "refits"]

BLEND = 23  # rows over which one block's refit gives way to the next
NUDGE = 1e-4  # of a step, for a derivative along it


class Refits(NamedTuple):
    """What leaving out each block does."""

    steps: Floats  # (FOLDS, parameters)
    optimism: float  # the log of the factor by which the RMSE grows on those blocks


def refits(network: Network, batch: Batch, temper: Temper) -> Refits:
    """Raises LinAlgError for a network whose fit rests on a single block."""
    likelihood = Likelihood(network, batch, len(network.theta))
    grams = likelihood.grams(network.theta, likelihood.first, folded=True)
    total = grams.sum(axis=0)
    prior = prior_for(network, likelihood, total, temper)
    curvature = total[:-1, :-1] * (1 + 1e-10 * np.eye(len(network.theta))) + prior.precision
    steps, added = grams[:FOLDS, -1, :-1].copy(), np.empty(FOLDS)
    for k, step in enumerate(steps):
        own, slope = grams[k, :-1, :-1], grams[k, -1, :-1]
        if not sensitivity.solve(curvature - own, step):
            raise np.linalg.LinAlgError("the other blocks do not determine the parameters")
        added[k] = max(0.0, 2 * step @ (slope + own @ step) - step**2 @ np.diag(own))
    # A mean of logs, since the one block that visits some range would otherwise decide alone.
    return Refits(-steps, float(np.log1p(FOLDS * added / likelihood.count.sum()).mean() / 2))


def departure(network: Network, steps: Floats, batch: Batch) -> Floats:
    """What each row's error gains, to first order, when its block is left out of the fit."""
    errors, window = batch.trace(network)[0], np.hanning(min(BLEND, len(batch)))
    gained = np.zeros_like(errors)
    for k, step in enumerate(steps):
        share = np.convolve(batch.fold == k, window / window.sum(), "same")[:, None]
        gained += share * (
            batch.trace(network.with_theta(network.theta + NUDGE * step))[0] - errors
        )
    return gained / NUDGE
