"""Linear networks to start from: ARX fits, and balanced reductions of a long one."""

from collections.abc import Iterator, Sequence

import numpy as np

from rbfedge.runtime.signals import Taps

from ..refine.batch import Batch
from ..refine.network import Network
from .candidate import Task, run_error
from .problem import LagSets, Problem
from .states import observability_root, root, transformed
from .survey import history, regress, supported_order
from .tapered import tapered_arx

__all__ = ["arx", "cautious_arx", "linear_starts", "plain_arx", "stabilised"]

ORDERS = (1, 2, 3, 4, 5, 6, 8, 10)
MOST_LAGS, MOST_COLUMNS, ROWS_PER_LAG = 20, 160, 12  # of the cautious ARX


def linear_starts(problem: Problem, task: Task) -> list[Network]:
    """Linear networks over lags and over hidden states, the simplest first."""
    outputs, batch = len(problem.outputs), task.batch
    found: list[Network] = []
    for delays in _delays(problem):
        for order in (
            (1,) if problem.output_lags else (1, 2, 3) if problem.inputs else (*ORDERS, 14)
        ):
            lags = problem.output_lags or (tuple(range(1, order + 1)),) * outputs
            found.append(
                arx(batch, Taps(lags, problem.input_lags or _spans(delays, order)), task.radius)
            )
        if task.hides:
            orders = [order + outputs - 1 for order in ORDERS]
            found += _reductions(
                batch, problem.input_lags or _spans(delays, 1), orders, task.radius
            )
    supported = [n for n in found if 12 * n.carried * (1 + n.carried / 8) <= batch.target.size]
    return sorted(supported or found[:1], key=lambda network: network.carried)


def plain_arx(problem: Problem, task: Task, most: int) -> Network:
    """One ARX network, with as many lags as the rows support, up to `most`."""
    order = supported_order(task.batch, most)
    output_lags = problem.output_lags or (tuple(range(1, order + 1)),) * len(problem.outputs)
    fits = [
        arx(task.batch, Taps(output_lags, problem.input_lags or _spans(delays, order)), task.radius)
        for delays in _delays(problem)
    ]
    return min(fits, key=lambda network: run_error(network, task.batch.stepwise()))


def cautious_arx(problem: Problem, task: Task) -> Network:
    """A long, stable ARX network that is not overfitted, however short the record."""
    signals = len(problem.inputs) + len(problem.outputs)
    order = max(1, min(MOST_LAGS, len(task.batch) // ROWS_PER_LAG, MOST_COLUMNS // signals))
    # A short dead time may be an accident of the noise.
    firsts = (problem.first_lag if delay < order else delay for delay in problem.dead_times)
    lags = [range(first, first + order) for first in firsts]
    return stabilised(tapered_arx(task.batch, order, problem.input_lags or lags), task.radius)


def _delays(problem: Problem) -> list[tuple[int, ...]]:
    """The dead times, and none: an oscillating plant can seem to have one."""
    none = (problem.first_lag,) * len(problem.inputs)
    return list(dict.fromkeys([problem.dead_times or none, none]))


def _spans(delays: Sequence[int], count: int) -> LagSets:
    """That many lags from each delay on, not counting lag 0."""
    return tuple(tuple(range(delay, max(delay, 1) + count)) for delay in delays)


def stabilised(network: Network, radius: float) -> Network:
    """All poles shrunk by the one factor that brings the outermost inside `radius`."""
    if (outermost := network.radius()) <= radius:
        return network
    factor = (2 * radius - 1) / outermost
    linear = network.linear.copy()
    for k, (kind, _, lag) in enumerate(network.columns):
        if kind == "output":
            linear[:, k] *= factor**lag
    linear[network.outputs :] *= factor
    return network.replace(linear=linear)


def arx(batch: Batch, taps: Taps, radius: float) -> Network:
    """The stable network on these taps that fits best one step ahead."""
    network = Network.blank(taps, 0, batch.cues.shape[1])
    _, v = batch.ahead(1).trace(network)
    depth = max(max(lags, default=0) for lags in taps.outputs)
    rows = batch.aged(depth)
    used = [k for k, column in enumerate(network.columns) if column in (*taps.all, ("one", 0, 0))]
    network.linear[:, used] = regress(v[rows][:, used], batch.target[rows], 1e-10)[0].T
    return stabilised(batch.settled(network), radius)


def _reductions(
    batch: Batch, input_lags: Sequence[Sequence[int]], orders: Sequence[int], radius: float
) -> Iterator[Network]:
    """Hidden-state networks of these orders: a long ARX fit cut down by balanced truncation.

    The states are balanced for the record's own input rather than for white noise.
    """
    full = _long_arx(batch, input_lags, radius)
    states = batch.trace(full)[1][:, : full.states]
    mean = states.mean(axis=0)
    reached = root((states - mean).T @ (states - mean) / len(states))
    seen = observability_root(full.transition(), full.linear[: full.outputs, : full.states])
    left, sizes, right = np.linalg.svd(seen.T @ reached)
    for order in orders:
        if order <= len(sizes) and (order == 1 or sizes[order - 1] > 1e-7 * sizes[0]):
            size = np.sqrt(sizes[:order] + 1e-12)
            forward, back = (seen @ left[:, :order] / size).T, reached @ right[:order].T / size
            yield stabilised(transformed(full, forward, back, mean), radius)


def _long_arx(batch: Batch, input_lags: Sequence[Sequence[int]], radius: float) -> Network:
    """In observer form, on the first taps w: y = s_1 + B_0 w, s_k' = s_k+1 + A_k y + B_k w."""
    n = batch.target.shape[1]
    order = supported_order(batch, 20)
    spans = [range(lags[0], lags[0] + order + 1) if lags else () for lags in input_lags]
    rows = batch.aged(order)
    fitted = regress(history(batch, order, spans)[rows], batch.target[rows], 1e-10)[0]
    feedback = fitted[: order * n].reshape(order, n, n).transpose(0, 2, 1).reshape(order * n, n)
    taps = Taps(((),) * n, tuple(map(tuple, input_lags)))
    network = Network.blank(taps, order * n, batch.cues.shape[1])
    linear = network.linear
    linear[: order * n, : order * n] = np.eye(order * n)
    firsts = [("input", i, lags[0]) for i, lags in enumerate(input_lags) if lags]
    gains = fitted[order * n : -1].reshape(len(firsts), (order + 1) * n)
    linear[:, [network.columns.index(column) for column in firsts]] = gains.T
    linear[:n, -1] = fitted[-1]
    linear[n:] += feedback @ linear[:n]
    return stabilised(network, radius)
