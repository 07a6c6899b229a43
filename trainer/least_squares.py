"""Least squares for the parts of a model that are linear in their parameters.

The regressors are made a block of rows at a time, so memory does not grow with the record.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rbfedge.cython_ext.dispatch import kernel
from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats

from .lags import Rows, TapTable

__all__ = ["LEAST_RIDGE", "NormalEquations", "coefficients", "regressors", "with_coefficients"]

# Per row, on scaled signals. It outweighs rounding, which keeps the equations positive definite.
LEAST_RIDGE = 1e-13


def regressors(model: Model, v: Floats) -> Floats:
    """What `coefficients(model)` multiply, given the taps `v` (taps, rows).

    In order: 1 and the taps if the model has a linear part, the units, and the noise terms.
    """
    z = v[: len(model.subset)]
    first = 1 + len(z) if model.linear.size else 0
    lines = np.empty((first + model.units + len(model.terms), v.shape[1]))
    if first:
        lines[0], lines[1:first] = 1, z
    if model.units:
        phi = lines[first : first + model.units]
        kernel("selection").gaussians(z, model.centres, model.widths, phi)
    for line, term in zip(lines[first + model.units :], model.terms, strict=True):
        line[:] = v[term[0]]
        for factor in term[1:]:
            line *= v[factor]
    return lines


def coefficients(model: Model) -> Floats:
    """The fitted parameters, as (outputs, regressors)."""
    linear = [model.bias[:, None], model.linear[:, : len(model.subset)]]
    return np.hstack([*(linear if model.linear.size else []), model.weights, model.term_weights])


def with_coefficients(model: Model, theta: Floats) -> Model:
    """The inverse of `coefficients`."""
    first = theta.shape[1] - model.units - len(model.terms)
    head, weights, term_weights = np.split(theta, [first, first + model.units], axis=1)
    parts = {"weights": weights, "term_weights": term_weights}
    if first:
        unread = len(model.taps) - len(model.subset)
        parts |= {"bias": head[:, 0], "linear": np.pad(head[:, 1:], [(0, 0), (0, unread)])}
    return model.replace(**parts)


@dataclass(frozen=True)
class NormalEquations:
    """Means over the rows of X X' (`gram`), X y' (`cross`) and y^2 (`power`).

    Without a linear part the bias is not fitted, and y is the output less that bias.
    """

    gram: Floats
    cross: Floats
    power: Floats

    @classmethod
    def of(cls, model: Model, table: TapTable, rows: Rows) -> Self:
        """The equations of the model's regressors on these rows."""
        size, outputs = coefficients(model).shape[1], len(model.outputs)
        gram, cross, power = np.zeros((size, size)), np.zeros((size, outputs)), np.zeros(outputs)
        for v, y in table.blocks(model.taps, rows):
            x = regressors(model, v)
            target = y if model.linear.size else y - model.bias[:, None]
            gram += x @ x.T
            cross += x @ target.T
            power += np.square(target).sum(axis=1)
        return cls(gram / len(rows), cross / len(rows), power / len(rows))

    def solve(self, ridge: float = 0.0, held: Floats | None = None) -> Floats:
        """The (outputs, regressors) that minimise the mean squared error + ridge * weights^2.

        The first of them may be `held` at given values.
        """
        held = self.cross[:0].T if held is None else held
        k = held.shape[1]
        rest = self.cross[k:] - self.gram[k:, :k] @ held.T
        return np.hstack([held, np.linalg.solve(self._damped(ridge)[k:, k:], rest).T])

    def mean_square(self, theta: Floats) -> Floats:
        """Each output's mean squared error with the coefficients `theta`."""
        change = ((theta @ self.gram - 2 * self.cross.T) * theta).sum(axis=1)
        return np.maximum(self.power + change, 0)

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
        return self.gram + np.diag(np.maximum(ridge, floor))
