"""The parts of a noise model: residual taps, and hidden states that hold the past errors."""

from collections.abc import Sequence

import numpy as np

from rbfedge.runtime.signals import Taps

from ..refine.batch import Batch
from ..refine.network import Network
from .starts import arx
from .states import observability_root, transformed

__all__ = ["output_normal", "with_noise_states", "with_residual_taps"]


def with_residual_taps(network: Network, order: int) -> Network:
    lags = (tuple(range(1, order + 1)),) * network.outputs
    return network.widened(Taps(network.taps.outputs, network.taps.inputs, lags), network.states)


def with_noise_states(
    network: Network,
    wrong: Batch,
    record: Batch,
    order: int,
    radius: float,
    changes: Sequence[range] = (),
) -> Network:
    """Adds an autoregression of the free-run error r, whose past values the new states hold.

    The newest, r(t-1), is a state plus the residual e(t-1). `wrong` supplies r. The regression also
    reads each input's `changes` at those lags, which mends the simulator's fast response and
    leaves its steady state alone. Their effect is learnt from the true `record` alone.
    """
    n, plant = network.outputs, network.states
    read = tuple(map(tuple, changes)) or ((),) * len(network.taps.inputs)
    inputs = tuple(
        tuple(sorted({*lags, *more, *(lag + 1 for lag in more)}))
        for lags, more in zip(network.taps.inputs, read, strict=True)
    )
    taps = Taps(network.taps.outputs, inputs, ((1,),) * n)
    wide = network.widened(taps, plant + n * order)
    entry = dict(zip(wide.columns, np.eye(len(wide.columns)), strict=True))
    past = np.eye(len(wide.columns))[plant : plant + n * max(order, 1)] * (order > 0)
    past[np.arange(n), wide.places("residual")] = 1
    # An output tap now holds the measured value; the plant's part of it is that less r(t-1).
    for k in wide.places("output"):
        for matrix in (wide.linear, wide.projection):
            matrix -= np.outer(matrix[:, k], past[wide.columns[k][1]])
    if order:
        series = _errors(network, wrong).replace(u=np.zeros_like(wrong.u))
        series = series.joined(_errors(network, record)) if changes else series
        size = series.target.std() + 1e-12
        series = series.replace(u=series.u / size, target=series.target / size)
        regression = arx(series, Taps((tuple(range(1, order + 1)),) * n, read), radius)
        regressors = [
            past[(lag - 1) * n + i]
            if kind == "output"
            else entry[kind, i, lag] - entry[kind, i, lag + 1]
            for kind, i, lag in regression.columns[:-1]
        ]
        foreseen = regression.linear[:, :-1] @ regressors
        wide.linear[:n] += foreseen
        wide.linear[n + plant :] = np.vstack([foreseen, past[:-n]])
    return wide.replace()


def _errors(network: Network, batch: Batch) -> Batch:
    """A record whose outputs are the free-run errors, and whose inputs are the inputs' changes."""
    series = batch.lasting(0)
    errors = series.trace(network)[0]
    series.rules[:, :3] = -np.inf, np.inf, np.inf
    steps = np.diff(batch.u, axis=0, prepend=batch.u[:1])
    return series.replace(u=steps, target=errors, firsts=None)


def output_normal(network: Network, plant: int) -> Network:
    """The noise states in coordinates where their feedback is a contraction, which rounds well."""
    noise, n = slice(plant, network.states), network.outputs
    if plant == network.states:
        return network
    seen = observability_root(
        network.linear[n:][noise, noise], network.linear[: n + plant, noise]
    ).T
    forward = np.eye(network.states)
    forward[noise, noise] = seen / np.linalg.norm(seen, 2)
    return transformed(
        network, forward, np.asarray(np.linalg.inv(forward), float), np.zeros(network.states)
    )
