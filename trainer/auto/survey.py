"""What can be told from a record before any search: feedback, dead time, limits, integrators."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rbfedge.runtime.arrays import Floats

from ..refine.batch import Batch
from ..refine.network import Network

__all__ = [
    "arx_errors",
    "dead_times",
    "forgets",
    "has_feedback",
    "history",
    "limits",
    "pace",
    "period",
    "present_gain",
    "regress",
    "remembers",
    "supported_order",
]

FEEDBACK_ROWS = 8000
LEAST_PERIOD = 64


def history(batch: Batch, output_lags: int, input_lags: Sequence[Sequence[int]]) -> Floats:
    """For each row: every output's lags (lag by lag), each input's lags, and 1."""
    place, age = np.arange(len(batch)), batch.age
    outputs = [batch.target[place - np.minimum(age, lag)] for lag in range(1, output_lags + 1)]
    inputs = [batch.u[batch.rows - lag, i] for i, lags in enumerate(input_lags) for lag in lags]
    return np.column_stack([*outputs, *inputs, np.ones(len(batch))])


def regress(regressors: Floats, targets: Floats, ridge: float = 1e-11) -> tuple[Floats, Floats]:
    """Least squares with a ridge per row: the coefficients and the residuals."""
    gram = regressors.T @ regressors
    gram += np.diag(ridge * (len(regressors) + np.diag(gram)) + 1e-300)
    coefficients = np.asarray(np.linalg.solve(gram, regressors.T @ targets), float)
    return coefficients, targets - regressors @ coefficients


def supported_order(batch: Batch, most: int) -> int:
    """As many lags of every signal as the rows can support."""
    signals = batch.u.shape[1] + batch.target.shape[1]
    return max(1, min(most, min(len(batch) // 8, 120) // signals))


def has_feedback(batch: Batch, least: float = 1e-6) -> bool:
    """Does some input react to the outputs, by more than that share of its spread?"""
    order, inputs = supported_order(batch, 20), batch.u.shape[1]
    rows = np.flatnonzero(batch.aged(order))[:FEEDBACK_ROWS]
    past = history(batch, order, [range(1, order + 1)] * inputs)[rows]
    y = batch.target[rows]
    return any(_reacts(u, y, past, order, least) for u in batch.u[batch.rows[rows]].T)


def _reacts(u: Floats, y: Floats, past: Floats, order: int, least: float) -> bool:
    """Two signs of a controller, both sought between the rare jumps of its set point.

    Past outputs foretell u better than past inputs alone do (Granger's test). Or the surprises in
    u and y go together between the jumps but not at them, which no path through the plant does.
    """
    own = past[:, order * y.shape[1] :]
    calm = np.ones((len(u), 1))
    for _ in range(6):
        surprise = u - own @ regress(own * calm, u * calm[:, 0])[0]
        calm = 1 / np.hypot(1, surprise / (4 * np.median(np.abs(surprise)) + 1e-9))[:, None]
    added = min(order, 4) * y.shape[1]
    alone, helped = (
        np.mean(regress(x * calm, u * calm[:, 0])[1] ** 2) + least**2
        for x in (own, np.hstack([past[:, :added], own]))
    )
    if helped < alone * (0.95 - (added + 4 * np.sqrt(2 * added)) / len(u)):
        return True
    both = np.c_[u, y]
    overall, between = (
        np.abs(np.atleast_2d(np.corrcoef(regress(past * weight, both * weight)[1].T))[0, 1:])
        for weight in (1, calm)
    )
    return bool(((between > 0.5 + 3 / np.sqrt(len(u))) & (overall < 0.6 * between)).any())


def arx_errors(batch: Batch, first_lags: Sequence[int]) -> Floats:
    """The one-step errors of a long ARX fit, enlarged to what they would be on fresh rows."""
    order = supported_order(batch, 10)
    rows = batch.aged(order)[:, None]
    regressors = history(batch, order, [range(first, first + order + 1) for first in first_lags])
    count, size = rows.sum(), regressors.shape[1]
    optimism = np.sqrt((count + size) / max(count - size, 1))
    return np.asarray(optimism * regress(rows * regressors, rows * batch.target)[1])


def present_gain(batch: Batch) -> float:
    """The share of a one-step mean squared error that the present inputs remove, beyond chance."""
    inputs = batch.u.shape[1]
    without, with_it = (np.sum(arx_errors(batch, [lag] * inputs) ** 2, axis=0) for lag in (1, 0))
    return float(np.max((without - with_it) / (without + 1e-300)) - (8 + 2 * inputs) / len(batch))


def dead_times(batch: Batch, first: int, most: int) -> tuple[int, ...]:
    """For each input, the lag from `first` to `most` at which it begins to act.

    A window of three lags slides to where it explains most, beside the outputs' own past and the
    other inputs' windows. It is then stretched back over the lags that still count.
    """
    inputs, order = batch.u.shape[1], supported_order(batch, 6)
    rows = batch.aged(order)[:, None]
    found = [first] * inputs
    for i in [*range(inputs)] * (2 if 1 < inputs <= 8 else 1):
        others = [range(d, d + min(order, 3)) if k != i else () for k, d in enumerate(found)]
        lags = batch.u[batch.rows[:, None] - np.arange(first, most + 3), i]
        _, rest = regress(rows * history(batch, order, others), rows * np.c_[lags, batch.target])
        gram = rest.T @ rest

        def misfit(start: int, stop: int, gram: Floats = gram, n: int = lags.shape[1]) -> float:
            cross = gram[start:stop, n:]
            inner = gram[start:stop, start:stop] + 1e-10 * len(batch) * np.eye(stop - start)
            left = np.diag(gram)[n:] - np.sum(cross * np.linalg.solve(inner, cross), axis=0)
            return len(batch) * float(np.log(np.maximum(left, 0) + 1e-10 * len(batch)).sum())

        best = min(range(most - first + 1), key=lambda start: misfit(start, start + 3))
        price = 8 * batch.target.shape[1]
        if misfit(best, best + 3) > misfit(0, 3) - 2 * price and best > 2:
            best = 0
        starts = range(max(0, best - 6), best + 3)
        start = min(starts, key=lambda start: misfit(start, best + 3) - price * start)
        found[i] = first + min(start, most - first)
    return tuple(found)


def limits(u: Floats, y: Floats) -> tuple[float, float]:
    """The floor and ceiling of one output: extremes that it holds exactly while the input moves."""
    values, counts = np.unique(y, return_counts=True)
    found = [-np.inf, np.inf]
    for end, inner in ((0, 1), (-1, -2)) if len(values) > 10 and u.size else ():
        held = y == values[end]
        stays = held[1:] & held[:-1]
        if stays.sum() >= max(8, len(y) / 200) and counts[end] > 4 * counts[inner]:
            pushed = u[1:][stays]
            moving = np.subtract(*np.percentile(pushed, [90, 10], axis=0)) > 0.3 * u.std(axis=0)
            if moving.any():
                found[end] = float(values[end])
    return found[0], found[1]


def remembers(network: Network, batch: Batch) -> Floats:
    """Per output, 1 if the effect of an early pulse in the inputs outlasts the record, else 0."""
    peak, middle, late = _pulse_effect(network, batch)
    return np.asarray((late > 0.6 * middle) & (late > 0.3 * peak), float)


def forgets(network: Network, batch: Batch) -> NDArray[np.bool_]:
    """Per output, is that effect all but gone before the middle of the record?"""
    peak, middle, _ = _pulse_effect(network, batch)
    return middle < 0.05 * peak


def _pulse_effect(network: Network, batch: Batch) -> tuple[Floats, Floats, Floats]:
    """Its size at the most, in the second quarter of the first segment, and in the last."""
    count = int(batch.edges[1])
    plain = batch.opening(count)
    pulsed = plain.replace(u=plain.u.copy())
    pulsed.u[plain.rows[: count // 30 + 1]] += 0.1
    effect = np.abs(pulsed.trace(network)[0] - plain.trace(network)[0])
    middle, late = (
        np.median(effect[count * k // 8 : count * (k + 2) // 8], axis=0) for k in (2, 6)
    )
    return effect.max(axis=0), middle, late


def period(u: Floats) -> int:
    """The rows after which the inputs repeat, or 0 if they do not."""
    size = 2 * len(u)
    power = np.abs(np.fft.rfft(u - u.mean(axis=0), size, axis=0)) ** 2 / (u.var(axis=0) + 1e-300)
    lags = np.arange(len(u) * 6 // 10)
    likeness = (
        np.fft.irfft(power.mean(axis=1), size)[lags] / (len(u) - lags) if u.size else 0 * lags
    )
    again = (likeness > 0.9) & (np.minimum.accumulate(likeness) < 0.3) & (lags >= LEAST_PERIOD)
    if not again.any():
        return 0
    first = int(again.argmax())
    return first + int(likeness[first : first + first // 4].argmax())


def pace(y: Floats) -> int:
    """About the samples that the outputs take to move by their own spread."""
    lag = 2
    while lag < len(y) // 16 and np.mean((y[lag:] - y[:-lag]) ** 2) < np.mean(y.var(axis=0)):
        lag += 1 + lag // 2
    return lag
