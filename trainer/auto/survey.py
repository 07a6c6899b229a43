"""What can be told from a record before any search: feedback, dead time, limits, integrators."""

from collections.abc import Sequence

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import Batch

__all__ = [
    "arx_errors",
    "dead_times",
    "drifts",
    "has_feedback",
    "history",
    "limits",
    "regress",
    "uses_present",
]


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
    coefficients = np.linalg.solve(gram, regressors.T @ targets)
    return coefficients, targets - regressors @ coefficients


def _order(batch: Batch, most: int) -> int:
    """As many lags of every signal as the rows can support."""
    signals = batch.u.shape[1] + batch.target.shape[1]
    return max(1, min(most, min(len(batch) // 8, 120) // signals))


def _settled(batch: Batch, order: int) -> Floats:
    """A column that is 1 for rows whose lags all lie in their segment."""
    return (batch.age >= min(order, batch.age.max()))[:, None].astype(float)


def _typical_size(regressors: Floats, target: Floats) -> float:
    """The median residual of a fit that disregards rare jumps, such as set-point changes."""
    weight = np.ones(len(target))
    for _ in range(6):
        coefficients, _ = regress(regressors * weight[:, None], target * weight)
        size = np.abs(target - regressors @ coefficients)
        weight = 1 / np.hypot(1, size / (3 * np.median(size) + 1e-9))
    return float(np.median(size))


def has_feedback(batch: Batch) -> bool:
    """Do past outputs foretell an input better than past inputs alone (Granger's test)?"""
    order, inputs = _order(batch, 20), batch.u.shape[1]
    lags = min(order, 4)
    rows = _settled(batch, lags)[:, 0] > 0
    both = history(batch, lags, [range(1, order + 1)] * inputs)[rows]
    added = lags * batch.target.shape[1]
    chance = (added + 4 * np.sqrt(2 * added)) / len(both)
    for present in batch.u[batch.rows[rows]].T:
        alone, helped = (np.mean(regress(x, present)[1] ** 2) for x in (both[:, added:], both))
        if helped + 1e-10 < alone * (0.98 - chance):
            return True
        alone, helped = (_typical_size(x[:4000], present[:4000]) for x in (both[:, added:], both))
        if helped + 1e-5 < alone * (0.85 - 2 * chance):
            return True
    return False


def arx_errors(batch: Batch, first_lags: Sequence[int]) -> Floats:
    """The one-step errors of a long ARX fit, enlarged to what they would be on fresh rows."""
    order = _order(batch, 10)
    rows = _settled(batch, order)
    regressors = history(batch, order, [range(first, first + order + 1) for first in first_lags])
    count, size = rows.sum(), regressors.shape[1]
    optimism = np.sqrt((count + size) / max(count - size, 1))
    return np.asarray(optimism * regress(rows * regressors, rows * batch.target)[1])


def uses_present(batch: Batch) -> bool:
    """Does the present input tell something about the present output that the past does not?"""
    inputs = batch.u.shape[1]
    without, with_it = (np.sum(arx_errors(batch, [lag] * inputs) ** 2, axis=0) for lag in (1, 0))
    return bool((with_it < without * (0.99 - (8 + 2 * inputs) / len(batch))).any())


def dead_times(batch: Batch, first: int, most: int) -> tuple[int, ...]:
    """For each input, the lag from `first` to `most` at which it begins to act.

    A window of three lags slides to where it explains most, beside the outputs' own past and the
    other inputs' windows. It is then stretched back over the lags that still count.
    """
    inputs, order = batch.u.shape[1], _order(batch, 6)
    rows = _settled(batch, order)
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


def drifts(batch: Batch) -> tuple[bool, ...]:
    """Which outputs return to their level so slowly, if at all, that they may be integrating."""
    order, inputs = _order(batch, 8), batch.u.shape[1]
    rows = _settled(batch, order)
    regressors = history(batch, order, [range(1, order + 1)] * inputs)
    coefficients, _ = regress(rows * regressors, rows * batch.target)
    outputs = batch.target.shape[1]
    own = (
        coefficients[: order * outputs].reshape(order, outputs, outputs).diagonal(axis1=1, axis2=2)
    )
    # With a(q) = 1 - sum own_k q^-k, a(1) / a'(1) is about the distance of a slow pole from 1.
    distance = np.abs(1 - own.sum(axis=0)) / (np.abs(np.arange(1, order + 1) @ own) + 1e-12)
    return tuple((distance < max(20 / len(batch), 0.004)).tolist())
