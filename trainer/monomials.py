"""Stage two of Billings, Wei and Balikhin: choosing the terms of a polynomial noise model."""

import itertools
import math

import numpy as np

from rbfedge.runtime import Model, RbfEdgeError, Taps
from rbfedge.runtime.arrays import Floats

from .centres import sample
from .lags import TapTable
from .least_squares import NormalEquations, regressors
from .selection import forward_selection

__all__ = ["select_terms"]

DEFAULT_MOST_TERMS = 32
MAX_CANDIDATES = 20_000
SELECTION_ROWS = 20_000
SELECTION_VALUES = 20_000_000  # rows times the monomials of lower degree


def select_terms(
    model: Model,
    taps: Taps,
    table: TapTable,
    degree: int,
    size: int | None,
    *,
    ridge: float,
    joint: bool,
    seed: int,
) -> list[tuple[int, ...]]:
    """The `size` monomials of `taps` that best predict `table.residuals`, or all that matter.

    With `joint`, the model's weights will be re-estimated and can do part of a term's work, so
    only the rest of it counts.
    """
    width, first = len(taps), len(model.subset)
    count = math.comb(width + degree, width) - math.comb(first + degree, first)
    if count > MAX_CANDIDATES:
        raise RbfEdgeError(
            f"the noise model has {count:,} candidate terms, over the limit of "
            f"{MAX_CANDIDATES:,}; lower noise_degree or the lags"
        )
    if size and size > count:
        raise RbfEdgeError(f"the noise model has only {count} candidate terms; lower noise_terms")
    most_rows = min(SELECTION_ROWS, SELECTION_VALUES // math.comb(width + degree - 1, width))
    rows = sample(table.rows, most_rows, np.random.default_rng(seed))
    v, errors = table.taps(taps, rows), table.residuals.take(rows, axis=1)
    basis = _orthonormal(regressors(model, v), ridge) if joint else np.zeros((0, len(rows)))
    errors -= (errors @ basis.T) @ basis

    monomials = Monomials(v, first, degree, basis)
    most = size or min(DEFAULT_MOST_TERMS, len(rows) // 4)
    steps = list(forward_selection(monomials, errors, most, ridge * len(rows)))
    keep = size or _significant([explained for _, explained in steps], errors, count)
    return [monomials.terms[index] for index, _ in steps[:keep]]


class Monomials:
    """Every product of up to `degree` taps with a residual among them, less its part in `basis`.

    A monomial is a residual times a monomial of lower degree, so products with all of them are
    one matrix product, and only the lower ones are stored.
    """

    def __init__(self, v: Floats, first_residual: int, degree: int, basis: Floats) -> None:
        lower = [
            factors
            for count in range(degree)
            for factors in itertools.combinations_with_replacement(range(len(v)), count)
        ]
        self._residuals, self._basis = v[first_residual:], basis
        self._lower = np.array([v[list(factors)].prod(axis=0) for factors in lower])
        # Each monomial counts once: under the last of its factors.
        last = np.array([max(factors, default=0) for factors in lower])
        self._pairs = np.nonzero(np.arange(first_residual, len(v))[:, None] >= last)
        self.terms = [(*lower[m], first_residual + int(k)) for k, m in np.transpose(self._pairs)]

    def norms(self) -> Floats:
        whole = (self._residuals**2 @ self._lower.T**2)[self._pairs]
        return np.asarray(whole - np.square(self.correlate(self._basis)).sum(axis=0))

    def correlate(self, vectors: Floats) -> Floats:
        products = [((self._residuals * q) @ self._lower.T)[self._pairs] for q in vectors]
        return np.reshape(products, (len(vectors), len(self.terms)))

    def column(self, index: int) -> Floats:
        values = self._residuals[self._pairs[0][index]] * self._lower[self._pairs[1][index]]
        return np.asarray(values - (self._basis @ values) @ self._basis)


def _significant(explained: list[Floats], errors: Floats, candidates: int) -> int:
    """The number of terms by the risk inflation criterion (Foster and George, 1994).

    Each term is charged what the best of so many useless candidates would explain by chance.
    """
    outputs, rows = errors.shape
    left = np.square(errors).sum(axis=1) - np.cumsum([np.zeros(outputs), *explained], axis=0)
    misfit = rows * np.log(np.maximum(left, np.finfo(float).tiny)).sum(axis=1)
    charge = 2 * (math.log(candidates) + outputs - 1)
    return int(np.argmin(misfit + charge * np.arange(len(misfit))))


def _orthonormal(x: Floats, ridge: float) -> Floats:
    equations = NormalEquations.summed([(x, x[:0])])
    return np.asarray(equations.whitener(ridge) @ x / math.sqrt(x.shape[1]))
