"""How many of the selected units to keep."""

from typing import Any

import numpy as np

from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats

from .lags import Rows, TapTable
from .least_squares import NormalEquations

__all__ = ["gcv_size", "held_back_size"]

TOLERANCE = 1.02  # a smaller model is preferred while its error is within this factor of the least


def gcv_size(
    path: Model, table: TapTable, ridge: float, rho: float
) -> tuple[Model, dict[str, Any]]:
    """The first j units of `path` that minimise V(j) = (1 + 2 lambda j / N) ESR[j]."""
    equations = NormalEquations.of(path, table, table.rows)
    esr = equations.nested(ridge)[1].sum(axis=1) / equations.power.sum()
    n, j = len(table.rows), np.arange(1, path.units + 1)
    score = (1 + 2 * max(1, rho * n) * j / n) * esr
    return _sized(path, int(score.argmin()) + 1, "gcv", score)


def held_back_size(
    path: Model, table: TapTable, ridge: float, fitted: Rows, held: Rows
) -> tuple[Model, dict[str, Any]]:
    """The first units of `path` that do best on the `held` rows, with weights from `fitted`."""
    thetas, _ = NormalEquations.of(path, table, fitted).nested(ridge)
    unseen = NormalEquations.of(path, table, held)
    score = np.sqrt([unseen.mean_square(theta).mean() for theta in thetas])
    size = int(np.argmax(score <= TOLERANCE * score.min())) + 1
    return _sized(path, size, "holdout", score)


def _sized(path: Model, size: int, rule: str, score: Floats) -> tuple[Model, dict[str, Any]]:
    return _first(path, path.weights, size), {"stopping": {"rule": rule, "score": score.tolist()}}


def _first(path: Model, weights: Floats, size: int) -> Model:
    return path.replace(
        centres=path.centres[:size], widths=path.widths[:size], weights=weights[:, :size]
    )
