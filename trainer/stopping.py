"""How many of the selected units to keep."""

import numpy as np

from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats

from .lags import Rows, TapTable
from .least_squares import NormalEquations
from .validation import free_run_error

__all__ = ["gcv_size", "held_back_size"]

STRETCHES, STRETCH_ROWS = 8, 2500  # the free run of a longer record is judged on these
TOLERANCE = 1.02  # a smaller model is preferred while its error is within this factor of the least


def gcv_size(path: Model, table: TapTable, ridge: float, rho: float) -> Model:
    """The first j units of `path` that minimise V(j) = (1 + 2 lambda j / N) ESR[j]."""
    esr = NormalEquations.of(path, table, table.rows).error_to_signal(ridge)
    n, j = len(table.rows), np.arange(1, path.units + 1)
    score = (1 + 2 * max(1, rho * n) * j / n) * esr
    return _sized(path, int(score.argmin()) + 1, score, "modified GCV")


def held_back_size(path: Model, table: TapTable, ridge: float, fitted: Rows, held: Rows) -> Model:
    """The first units of `path` that both predict and simulate well.

    The score is the geometric mean of two errors that the weights were not fitted to: one step
    ahead on the `held` rows, with weights from the `fitted` rows, and the free run. One-step
    error alone accepts models whose free run drifts off.
    """
    seen, unseen = (NormalEquations.of(path, table, rows) for rows in (fitted, held))
    one_step = np.sqrt([unseen.mean_square(theta).mean() for theta in seen.nested(ridge)[0]])
    runs = table.stretches(_some_stretches(table.rows))
    thetas = NormalEquations.of(path, table, table.rows).nested(ridge)[0]
    free_run = [free_run_error(_first(path, w, j), runs) for j, w in enumerate(thetas, 1)]
    score = np.sqrt(one_step * np.sqrt(free_run))
    size = int(np.argmax(score <= TOLERANCE * score.min())) + 1
    return _sized(path, size, score, "held-back one-step and free-run RMSE / std, geometric mean")


def _some_stretches(rows: Rows) -> Rows:
    if len(rows) <= STRETCHES * STRETCH_ROWS:
        return rows
    return np.concatenate([part[:STRETCH_ROWS] for part in np.array_split(rows, STRETCHES)])


def _sized(path: Model, size: int, score: Floats, measure: str) -> Model:
    curve = {"units": list(range(1, path.units + 1)), "error": score.tolist(), "measure": measure}
    return _first(path, path.weights, size).replace(provenance={"size_curve": curve})


def _first(path: Model, weights: Floats, size: int) -> Model:
    return path.replace(
        centres=path.centres[:size], widths=path.widths[:size], weights=weights[:, :size]
    )
