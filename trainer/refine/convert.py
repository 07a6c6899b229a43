"""Between the runtime's `Model` and the optimiser's `Network`."""

from collections.abc import Sequence

import numpy as np

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.model import Model
from rbfedge.runtime.signals import Output, Signal, Taps

from .network import Network, columns_of

__all__ = ["to_model", "to_network"]

FLATTEST = 1e-4  # the smallest slope, since a width must be finite


def _placement(taps: Taps, states: int) -> Floats:
    """The matrix that takes a network's v to a model's."""
    entries = [*taps.all, *(("state", i, 0) for i in range(states))]
    columns = columns_of(taps, states)
    matrix = [[entry == column for column in columns] for entry in entries]
    return np.array(matrix, dtype=float).reshape(len(entries), len(columns))


def to_network(model: Model, cues: int) -> Network:
    """The model without its noise terms, starting each segment from zero."""
    network = Network.blank(model.taps, model.states, cues)
    placement = _placement(model.taps, model.states)
    linear = model.linear @ placement if model.linear.size else network.linear
    linear[:, -1] = model.bias
    reads = model.projection @ placement if model.projection.size else placement[list(model.subset)]
    used = slice(None if model.units else 0)
    return network.replace(
        linear=linear,
        weights=model.weights,
        slopes=(1 / model.widths).T[used],
        offsets=(model.centres / model.widths).T[used],
        projection=reads[used],
    )


def to_model(network: Network, inputs: Sequence[Signal], outputs: Sequence[Output]) -> Model:
    """The same function as a model with a linear part and, if it has units, a projection."""
    placement = _placement(network.taps, network.states).T
    slopes = np.copysign(np.maximum(np.abs(network.slopes), FLATTEST), network.slopes).T
    return Model(
        tuple(inputs),
        tuple(outputs),
        network.taps,
        network.states,
        bias=network.linear[:, -1],
        linear=network.linear @ placement,
        projection=network.projection @ placement,
        centres=network.offsets.T / slopes - network.projection[:, -1],
        widths=1 / np.abs(slopes),
        weights=network.weights,
    )
