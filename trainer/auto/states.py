"""Changes of a network's hidden states that leave its free run as it was."""

import numpy as np

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.signals import Taps

from ..refine.batch import Batch
from ..refine.network import Network
from .survey import regress

__all__ = [
    "detached",
    "filtered",
    "hidden",
    "observability_root",
    "root",
    "standardised",
    "transformed",
]


def transformed(network: Network, forward: Floats, back: Floats, mean: Floats) -> Network:
    """The network in the states forward @ (s - mean), with s taken as back @ those + mean.

    Fewer new states than old ones make this a reduction.
    """
    old, new, outputs = network.states, len(forward), network.outputs

    def reading(matrix: Floats) -> Floats:
        result = np.hstack([matrix[:, :old] @ back, matrix[:, old:]])
        result[:, -1] += matrix[:, :old] @ mean
        return result

    def writing(matrix: Floats) -> Floats:
        return np.vstack([matrix[:outputs], forward @ matrix[outputs:]])

    linear = writing(reading(network.linear))
    linear[outputs:, -1] -= forward @ mean
    origin = np.vstack([forward @ network.origin[:old], network.origin[old:]])
    origin[:new, 0] -= forward @ mean
    return network.replace(
        linear=linear,
        weights=writing(network.weights),
        origin=origin,
        projection=reading(network.projection),
    )


def standardised(network: Network, v: Floats) -> Network:
    """White states, and projections of mean 0 and spread 1, along the path `v`."""
    z = v @ network.projection.T
    middle, spread = z.mean(axis=0), z.std(axis=0) + 1e-6
    projection = network.projection.copy()
    projection[:, -1] -= middle
    network = network.replace(
        projection=projection / spread[:, None],
        slopes=network.slopes * spread[:, None],
        offsets=network.offsets - network.slopes * middle[:, None],
    )
    mean = v[:, : network.states].mean(axis=0)
    centred = v[:, : network.states] - mean
    variances, axes = np.linalg.eigh(centred.T @ centred / len(v))
    sizes = np.sqrt(np.maximum(variances, 1e-10 * variances.max(initial=1)))
    return transformed(network, axes / sizes @ axes.T, axes * sizes @ axes.T, mean)


def detached(network: Network, batch: Batch) -> Network:
    """The states less what the input taps already hold of them.

    A state that copies a tap can cancel it with a large coefficient. Started from zero, such a
    network passes through numbers that fixed point cannot hold.
    """
    columns, n = network.columns, network.states
    pairs = [(k, (kind, i, lag - 1)) for k, (kind, i, lag) in enumerate(columns) if kind == "input"]
    now = [k for k, earlier in pairs if earlier in columns]
    before = [columns.index(earlier) for _, earlier in pairs if earlier in columns]
    _, v = batch.trace(network)
    centred = v - v.mean(axis=0)
    held = regress(centred[:, now], centred[:, :n], ridge=0.01)[0].T
    network = network.with_theta(network.theta.copy())
    for matrix in (network.linear, network.projection):
        matrix[:, now] += matrix[:, :n] @ held
    network.linear[network.outputs :, before] -= held
    network.origin[:n] -= held @ regress(batch.cues, v[batch.edges[:-1]][:, now])[0].T
    return network


def hidden(network: Network, keep: tuple[bool, ...]) -> Network:
    """Output taps turned into hidden states, which measurement noise does not reach.

    Outputs marked `keep` retain lag 1, through which their limits act on the dynamics.
    """
    taps = network.taps
    kept = tuple(
        (1,) * (stay and bool(lags)) for stay, lags in zip(keep, taps.outputs, strict=True)
    )
    moved = [c for c in network.columns if c[0] == "output" and c[2] not in kept[c[1]]]
    wide = network.widened(taps, network.states + len(moved))
    home = {column: network.states + k for k, column in enumerate(moved)}
    linear, weights, origin, projection = wide.linear, wide.weights, wide.origin, wide.projection
    for column, state in home.items():
        place = wide.columns.index(column)
        linear[:, state], projection[:, state] = linear[:, place], projection[:, place]
        origin[state] = origin[place]
    for (_, i, lag), state in home.items():
        row, before = network.outputs + state, ("output", i, lag - 1)
        if lag == 1:
            linear[row], weights[row] = linear[i], weights[i]
        else:
            linear[row, home[before] if before in home else wide.columns.index(before)] = 1
    return wide.widened(Taps(kept, taps.inputs, taps.residuals), wide.states)


def root(matrix: Floats) -> Floats:
    """R such that R R' is this positive semidefinite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 1e-14 * values.max(initial=1e-100))))


def observability_root(transition: Floats, output: Floats) -> Floats:
    """The root of the observability Gramian over 4096 samples, which is summed by doubling."""
    gramian, power = output.T @ output, transition
    for _ in range(12):
        gramian, power = gramian + power.T @ gramian @ power, power @ power
    return root(gramian)


def filtered(drives: Floats, poles: np.ndarray) -> np.ndarray:
    """x(t+1) = pole x(t) + drive(t) for each column, from rest, by doubling."""
    response = np.zeros(drives.shape, dtype=poles.dtype)
    response[1:] = drives[:-1]
    step = 1
    while step < len(response) and np.abs(poles).max(initial=0) > 1e-3:
        response[step:] += poles * response[:-step]
        step, poles = 2 * step, np.where(np.abs(poles) > 1e-9, poles**2, 0)
    return response
