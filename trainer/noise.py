"""Stages two and three of Billings, Wei and Balikhin: a noise model, and joint re-estimation."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rbfedge.runtime import Model, RbfEdgeError, Taps
from rbfedge.runtime.arrays import Floats

from .centres import sample
from .lags import TapTable
from .least_squares import NormalEquations, coefficients, regressors, with_coefficients
from .record import Run
from .selection import forward_selection

__all__ = ["MAX_DEGREE", "MAX_TERMS", "NoiseModel", "add_noise_model"]

MAX_DEGREE = 8
MAX_TERMS = 256
DEFAULT_MOST_TERMS = 32
MAX_CANDIDATES = 20_000
SELECTION_ROWS = 20_000
SELECTION_VALUES = 20_000_000  # rows times the monomials of lower degree
BOUND = 5.0  # the residual is clamped at this many times its root mean square
SETTLED = 1e-4
MAX_ROUNDS = 30


@dataclass(frozen=True)
class NoiseModel:
    """Each output's residual lags, the polynomial's degree, and its size.

    Without a size, a linear model keeps every lag, and a higher degree the significant terms.
    """

    lags: tuple[tuple[int, ...], ...]
    degree: int
    terms: int | None


def add_noise_model(
    model: Model, runs: Sequence[Run], noise: NoiseModel, *, joint: bool, seed: int
) -> Model:
    """Select monomials that predict the residual, then re-estimate until the residual settles.

    With `joint`, the model's own weights are re-estimated too, which removes the bias that
    coloured noise gave them. The residual is clamped, so the recursion stays bounded.
    """
    table = TapTable(runs, model)
    errors = table.errors(model)
    sizes = np.sqrt(np.square(errors).sum(axis=1) / len(table.rows))
    bounds = np.maximum(BOUND * sizes, 1e-9)
    extended = model.replace(
        outputs=[
            dataclasses.replace(output, residual_bound=float(bound))
            for output, bound in zip(model.outputs, bounds, strict=True)
        ],
        taps=Taps(model.taps.outputs, model.taps.inputs, noise.lags),
        linear=np.pad(model.linear, [(0, 0), (0, sum(map(len, noise.lags)))]),
    )
    ridge = model.provenance.get("ridge", 0.0)
    table.residuals = errors.clip(-bounds[:, None], bounds[:, None])
    terms = _select_terms(extended, table, noise, ridge, joint, np.random.default_rng(seed))
    history = [float(np.square(sizes).sum())]
    if terms:
        model = extended.replace(terms=terms, term_weights=np.zeros((len(sizes), len(terms))))
        model, history = _settle(model, table, ridge, joint, history[0])
    return model.replace(provenance={**model.provenance, "noise": {"mean_squares": history}})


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


def _select_terms(
    model: Model,
    table: TapTable,
    noise: NoiseModel,
    ridge: float,
    joint: bool,
    rng: np.random.Generator,
) -> list[tuple[int, ...]]:
    taps, first = len(model.taps), len(model.subset)
    count = math.comb(taps + noise.degree, taps) - math.comb(first + noise.degree, first)
    if count > MAX_CANDIDATES or (noise.terms or 0) > count:
        raise RbfEdgeError(
            f"this noise model has {count:,} candidate terms, and needs {noise.terms or 1} to "
            f"{MAX_CANDIDATES:,}; change noise_degree, noise_lags or noise_terms"
        )
    lower = math.comb(taps + noise.degree - 1, taps)
    rows = sample(table.rows, min(SELECTION_ROWS, SELECTION_VALUES // lower), rng)
    v = table.taps(model.taps, rows)
    errors = table.residuals.take(rows, axis=1)
    # Weights that will be re-estimated can do part of a term's work, so only the rest counts.
    basis = _orthonormal(regressors(model, v), ridge) if joint else np.zeros((0, len(rows)))
    errors -= (errors @ basis.T) @ basis

    monomials = Monomials(v, first, noise.degree, basis)
    size = noise.terms or (count if noise.degree == 1 else None)
    most = min(size or DEFAULT_MOST_TERMS, MAX_TERMS, len(rows) // 4)
    steps = list(forward_selection(monomials, errors, most, ridge * len(rows)))
    if size is None:
        steps = steps[: _significant([explained for _, explained in steps], errors, count)]
    return [monomials.terms[index] for index, _ in steps]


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
    equations = NormalEquations(x @ x.T / x.shape[1], np.zeros(0), np.zeros(0))
    return equations.whitener(ridge) @ x / math.sqrt(x.shape[1])


def _settle(
    model: Model, table: TapTable, ridge: float, joint: bool, start: float
) -> tuple[Model, list[float]]:
    """Extended least squares. A round is kept only if the running recursion's error falls."""
    bounds = np.array([[output.residual_bound] for output in model.outputs])
    history = [start]
    for _ in range(MAX_ROUNDS):
        theta = coefficients(model)
        held = theta[:, : 0 if joint else -len(model.terms)]
        step = NormalEquations.of(model, table, table.rows).solve(ridge, held) - theta
        for share in (1, 1 / 2, 1 / 4, 1 / 8):
            trial = with_coefficients(model, theta + share * step)
            errors = table.errors(trial)
            error = float(np.vdot(errors, errors)) / len(table.rows)
            if error < history[-1]:
                break
        else:
            break
        model, table.residuals = trial, errors.clip(-bounds, bounds)
        history.append(error)
        if error > (1 - SETTLED) * history[-2]:
            break
    return model, history
