"""Least squares for the parts of a model that are linear in their parameters.

The regressors are made a block of rows at a time, so memory does not grow with the record.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from rbfedge.cython_ext.dispatch import kernel
from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats

from .lags import Rows, TapTable, blocks

__all__ = [
    "LEAST_RIDGE",
    "NormalEquations",
    "coefficients",
    "regressors",
    "targets",
    "with_coefficients",
]

# Per row, on scaled signals. It outweighs rounding, which keeps the equations positive definite.
LEAST_RIDGE = 1e-13

_gaussians = kernel("selection").gaussians


def regressors(model: Model, v: Floats) -> Floats:
    """What `coefficients(model)` multiply, given the taps `v` (taps, rows).

    They are 1 and the taps for a linear model, and the units' values for a network.
    """
    z = v[: len(model.subset)]
    if model.linear.size:
        return np.vstack([np.ones(v.shape[1]), z])
    phi = np.empty((model.units, v.shape[1]))
    _gaussians(z, model.centres, model.widths, phi)
    return phi


def targets(model: Model, table: TapTable, rows: Rows) -> Floats:
    """What the regressors must explain. A network's bias is not fitted, so it is taken off."""
    y = table.outputs.take(rows, axis=1)
    return y if model.linear.size else y - model.bias[:, None]


def coefficients(model: Model) -> Floats:
    """The parameters that least squares fits, as (outputs, regressors)."""
    if model.linear.size:
        return np.hstack([model.bias[:, None], model.linear[:, : len(model.subset)]])
    return model.weights


def with_coefficients(model: Model, theta: Floats, **changes: Any) -> Model:
    """The inverse of `coefficients`. The other `changes` may add residual taps."""
    if model.linear.size:
        linear = np.zeros((len(theta), len(changes.get("taps", model.taps))))
        linear[:, : len(model.subset)] = theta[:, 1:]
        return model.replace(bias=theta[:, 0], linear=linear, **changes)
    return model.replace(weights=theta, **changes)


@dataclass(frozen=True)
class NormalEquations:
    """Means over the rows of X X' (`gram`), X y' (`cross`) and y^2 (`power`)."""

    gram: Floats
    cross: Floats
    power: Floats

    @classmethod
    def of(cls, model: Model, table: TapTable, rows: Rows) -> Self:
        """The equations of the model's regressors on these rows."""
        return cls.summed(
            (regressors(model, table.taps(model.taps, block)), targets(model, table, block))
            for block in blocks(rows)
        )

    @classmethod
    def summed(cls, parts: Iterable[tuple[Floats, Floats]]) -> Self:
        """The equations of these blocks of regressors and targets, rows along the last axis."""
        sums = ((x.dot(x.T), x.dot(y.T), np.vecdot(y, y), y.shape[1]) for x, y in parts)
        gram, cross, power, rows = reduce(lambda a, b: tuple(map(add, a, b, strict=True)), sums)
        return cls(gram / rows, cross / rows, power / rows)

    def solve(self, ridge: float = 0.0) -> Floats:
        """The (outputs, regressors) that minimise the mean squared error + ridge * weights^2."""
        return np.asarray(np.linalg.solve(self._damped(ridge), self.cross).T)

    def mean_square(self, theta: Floats) -> Floats:
        """Each output's mean squared error with the coefficients `theta`."""
        change = ((theta @ self.gram - 2 * self.cross.T) * theta).sum(axis=1)
        return np.asarray(np.maximum(self.power + change, 0))

    def nested(self, ridge: float = 0.0) -> tuple[Floats, Floats]:
        """The solutions on the first 1, 2, ... regressors, and their mean squared errors.

        Shapes: (sizes, outputs, regressors), padded with zeros, and (sizes, outputs).
        """
        whiten = self.whitener(ridge)
        gains = whiten @ self.cross
        thetas = np.cumsum(gains[:, :, None] * whiten[:, None, :], axis=0)
        penalties = ridge * np.square(thetas).sum(axis=2)
        return thetas, np.maximum(self.power - np.cumsum(gains**2, axis=0) - penalties, 0)

    def error_to_signal(self, ridge: float = 0.0) -> Floats:
        """The share of the outputs' power that the first 1, 2, ... regressors leave."""
        return np.asarray(self.nested(ridge)[1].sum(axis=1) / self.power.sum())

    def whitener(self, ridge: float) -> Floats:
        """The triangular matrix that makes the regressors orthonormal, in their order."""
        return np.tril(np.linalg.inv(np.linalg.cholesky(self._damped(ridge))))

    def _damped(self, ridge: float) -> Floats:
        floor = LEAST_RIDGE * self.gram.diagonal() + np.finfo(float).tiny
        return np.asarray(self.gram + np.diag(np.maximum(ridge, floor)))
