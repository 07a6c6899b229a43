"""The ways in which the search changes a network's structure.

Each takes a fitted candidate and returns a network to fit next, or None if it does not apply.
What is added starts with no effect, and is the most promising of a random handful.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.signals import Taps

from ..refine.network import Network
from .candidate import Candidate, Task
from .screening import SCREENED, Screen
from .starts import stabilised
from .states import filtered, hidden, observability_root, transformed

__all__ = ["Move", "add_direction", "choose_move"]

Move = Callable[[Candidate, Task, Generator], Network | None]


def _handful(network: Network, group: int = 1) -> int:
    return int(np.clip(SCREENED // (group * len(network.linear)), 4, 24))


def _with_units(network: Network, slopes: Floats, offsets: Floats) -> Network:
    return network.replace(
        weights=np.pad(network.weights, ((0, 0), (0, slopes.shape[1]))),
        slopes=np.hstack([network.slopes, slopes]),
        offsets=np.hstack([network.offsets, offsets]),
    )


def _mixtures(
    network: Network, v: Floats, count: int, rng: Generator, affine: bool = False
) -> Floats:
    """Rows over v, of mean 0 and spread 1: outputs, their rates and inputs, then random blends."""
    width = v.shape[1]
    spread = np.atleast_2d(np.cov(v.T)) + 1e-4 * np.eye(width)
    outputs = network.linear[: network.outputs]
    feed, shift = network.loop
    following = np.eye(width)
    following[: len(shift)] = feed @ network.linear + np.pad(
        shift, ((0, 0), (0, width - len(shift)))
    )
    changes = following - np.eye(width)
    plain = np.vstack(
        [outputs, outputs @ changes, np.eye(width)[network.places("input", "output")]]
    )
    plain = rng.permutation(plain)[: count // 2]
    blends = rng.normal(size=(count - len(plain), width)) @ np.linalg.inv(
        np.linalg.cholesky(spread)
    )
    blends[::2, network.places("input")] *= network.carried == 0
    rows = np.vstack([plain, blends])
    rows[:, [*network.places("input") * affine, -1]] = 0
    values = v @ rows.T
    rows[:, -1] = -values.mean(axis=0)
    return np.asarray(rows / (values.std(axis=0)[:, None] + 1e-3))


def _pick(gains: Floats, rng: Generator) -> int:
    """One of the best: always taking the very best would make all lineages alike."""
    return int(np.argmax(gains * rng.lognormal(0, 0.4, len(gains))))


def add_direction(candidate: Candidate, task: Task, rng: Generator) -> Network | None:
    """A new row of the projection, with a few units along it."""
    network = candidate.network
    _, v = task.batch.trace(network)
    count = min(int(rng.integers(2, 5)), task.max_units - network.units)
    if count < 1 or len(network.projection) >= min(task.max_directions, v.shape[1] - 1):
        return None
    rows = _mixtures(network, v, _handful(network, count), rng, candidate.temper.affine)
    z = v @ rows.T
    slope = rng.uniform(0.2, 0.4) * count
    centres = np.quantile(
        z[:: 1 + len(z) // 500], (np.arange(count) + 0.3) / (count - 0.4), axis=0
    ).T
    features = np.exp(-((slope * (z[:, :, None] - centres)) ** 2)).reshape(len(z), -1)
    k = _pick(Screen(network, task.batch, candidate.temper, features).gains(count), rng)
    # A slope and an offset of exactly zero would have no gradient.
    slopes, offsets = rng.normal(0, 0.1, (2, len(network.projection) + 1, count))
    slopes[-1], offsets[-1] = slope, slope * centres[k]
    faint = rng.normal(0, 0.03, (2, 1, network.units))
    network = network.replace(
        projection=np.vstack([network.projection, rows[k]]),
        slopes=np.vstack([network.slopes, faint[0]]),
        offsets=np.vstack([network.offsets, faint[1]]),
    )
    return _with_units(network, slopes, offsets)


def add_units(candidate: Candidate, task: Task, rng: Generator) -> Network | None:
    """More units over the present projection, tried where the errors are large."""
    network = candidate.network
    count = min(int(rng.integers(1, 3 + network.units // 4)), task.max_units - network.units)
    if count < 1 or not network.units:
        return None
    errors, v = task.batch.trace(network)
    tried = max(_handful(network), count)
    need = np.abs(errors).sum(axis=1) + 1e-12
    centres = network.projection @ v[rng.choice(len(v), tried, p=need / need.sum())].T
    slopes = rng.lognormal(0, 0.8, centres.shape)
    slopes[rng.random(centres.shape) < 0.5 * (len(centres) > 1)] *= 0.1
    offsets = slopes * centres
    features = _with_units(network, slopes, offsets).activations(v)[:, network.units :]
    chosen = Screen(network, task.batch, candidate.temper, features).best(count)
    return _with_units(network, slopes[:, chosen], offsets[:, chosen])


def add_states(candidate: Candidate, task: Task, rng: Generator) -> Network | None:
    """A lag, or a resonant pair, driven by a blend of v."""
    network = candidate.network
    size = 1 + int(rng.random() < 0.3)
    if not task.hides or network.carried + size > task.max_states:
        return None
    _, v = task.batch.trace(network)
    drives = _mixtures(network, v, _handful(network, size), rng)
    slowest = np.log(max(2, min(len(v) / 10, 0.3 / (1 - candidate.temper.radius))))
    rates = np.exp(-rng.uniform(-0.5, slowest, len(drives)))
    poles = np.exp(-rates * (1 if size == 1 else rng.uniform(0.1, 0.7, len(drives)) + 1j))
    poles *= np.minimum(1, candidate.temper.radius / np.abs(poles))
    response = filtered(v @ drives.T, poles)
    scales = np.sqrt(np.mean(np.abs(response) ** 2, axis=0)) + 1e-6
    features = np.stack([response.real, response.imag][:size], axis=2) / scales[:, None]
    screen = Screen(network, task.batch, candidate.temper, features.reshape(len(v), -1))
    k = _pick(screen.gains(size), rng)
    old = network.states
    wide = network.widened(network.taps, old + size)
    rotation = np.array([[poles[k].real, -poles[k].imag], [poles[k].imag, poles[k].real]])
    wide.linear[-size] = np.insert(drives[k] / scales[k], old, np.zeros(size))
    wide.linear[-size:, old : old + size] = rotation[:size, :size]
    return wide


def add_tap(candidate: Candidate, task: Task, rng: Generator) -> Network | None:
    """One more lag of an input, next to those it has; with no inputs, of every output."""
    network, taps = candidate.network, candidate.network.taps
    if not taps.inputs and not task.fixed_output_lags:
        longer = tuple(tuple(range(1, len(lags) + 2)) for lags in taps.outputs)
        return network.widened(Taps(longer, ()), network.states)
    options = [
        (i, lag)
        for i, lags in enumerate(taps.inputs)
        for lag in sorted({lag + step for lag in lags for step in (-1, 1, 2)} - set(lags))
        if lag in (task.input_lags or ())
    ]
    if not options:
        return None
    options = [options[k] for k in rng.permutation(len(options))[: _handful(network)]]
    features = np.column_stack([task.batch.u[task.batch.rows - lag, i] for i, lag in options])
    i, lag = options[_pick(Screen(network, task.batch, candidate.temper, features).gains(), rng)]
    inputs = (*taps.inputs[:i], tuple(sorted((*taps.inputs[i], lag))), *taps.inputs[i + 1 :])
    return network.widened(Taps(taps.outputs, inputs), network.states)


def drop_unit(candidate: Candidate, task: Task, rng: Generator) -> Network | None:
    """Without the unit that the other columns can best stand in for."""
    network = candidate.network
    if network.units < 2:
        return None
    _, v = task.batch.trace(network)
    both = np.hstack([v, network.activations(v)])
    inverse = np.linalg.inv(both.T @ both / len(v) + 1e-8 * np.eye(both.shape[1]))
    loss = np.sum(network.weights**2, axis=0) / np.diag(inverse)[v.shape[1] :]
    j = _pick(1 / np.sqrt(loss + 1e-30), rng)
    place = v.shape[1] + j
    # The update of the optimal brain surgeon (Hassibi and Stork).
    shift = np.outer(network.weights[:, j], inverse[place] / inverse[place, place])
    smaller = network.replace(
        linear=network.linear - shift[:, : v.shape[1]],
        weights=np.delete(network.weights - shift[:, v.shape[1] :], j, axis=1),
        slopes=np.delete(network.slopes, j, axis=1),
        offsets=np.delete(network.offsets, j, axis=1),
    )
    return smaller if smaller.radius() <= candidate.temper.radius else None


def drop_tap(candidate: Candidate, task: Task, rng: Generator) -> Network | None:
    """Without one lag of an input that has several."""
    network, taps = candidate.network, candidate.network.taps
    options = [(i, lag) for i, lags in enumerate(taps.inputs) if len(lags) > 1 for lag in lags]
    if not options or task.input_lags is None:
        return None
    i, lag = options[rng.integers(len(options))]
    kept = tuple(other for other in taps.inputs[i] if other != lag)
    nearest = min(kept, key=lambda other: abs(other - lag))
    source, heir = (network.columns.index(("input", i, k)) for k in (lag, nearest))
    network = network.with_theta(network.theta.copy())
    for matrix in (network.linear, network.projection):
        matrix[:, heir] += matrix[:, source]
    inputs = (*taps.inputs[:i], kept, *taps.inputs[i + 1 :])
    return network.widened(Taps(taps.outputs, inputs), network.states)


def drop_state(candidate: Candidate, task: Task, rng: Generator) -> Network | None:
    """Without the direction of the (white) state that outputs and units see least."""
    network, n = candidate.network, candidate.network.outputs
    if network.states < 2:
        return None
    states = slice(network.states)
    readers = np.vstack(
        [network.linear[:n], np.abs(network.weights).max(initial=0) * network.projection]
    )
    transition = network.transition()
    seen = observability_root(transition, readers[:, : len(transition)])[states]
    kept = np.linalg.svd(seen)[0][:, :-1]
    smaller = stabilised(
        transformed(network, kept.T, kept, np.zeros(network.states)), candidate.temper.radius
    )
    return smaller if smaller.radius() <= candidate.temper.radius else None


def free_taps(candidate: Candidate, task: Task, rng: Generator) -> Network | None:
    """Output taps become hidden states, which the units may then move one by one."""
    network = candidate.network
    freed = hidden(network, task.limited)
    return freed if task.hides and freed.states > network.states else None


def carry_on(candidate: Candidate, task: Task, rng: Generator) -> Network | None:
    """More iterations for a descent that was cut short."""
    return None if candidate.settled else candidate.network


ODDS: dict[Move, float] = {
    add_units: 3,
    add_direction: 2,
    add_states: 1.5,
    add_tap: 1,
    drop_unit: 1,
    drop_tap: 0.5,
    drop_state: 0.7,
    free_taps: 1,
    carry_on: 4,
}


def choose_move(network: Network, rng: Generator) -> Move:
    """A move at random, by the odds. Each output may need a direction of its own."""
    wanting = max(1, 2 * (network.outputs - len(network.projection)))
    odds = np.array(
        [odds * (wanting if move is add_direction else 1) for move, odds in ODDS.items()]
    )
    return list(ODDS)[rng.choice(len(odds), p=odds / odds.sum())]
