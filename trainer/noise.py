"""The noise model of Billings, Wei and Balikhin, and their joint re-estimation (stage three)."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rbfedge.cython_ext.dispatch import kernel
from rbfedge.runtime import Model, RbfEdgeError, Taps
from rbfedge.runtime.arrays import Floats

from .lags import Rows, TapTable, blocks
from .least_squares import (
    LEAST_RIDGE,
    NormalEquations,
    coefficients,
    regressors,
    targets,
    with_coefficients,
)
from .monomials import select_terms
from .record import Run

if TYPE_CHECKING:
    from rbfedge.cython_ext.residuals import Recursion
else:
    Recursion = kernel("residuals").Recursion

__all__ = ["MAX_DEGREE", "MAX_TERMS", "NoiseModel", "add_noise_model", "estimate"]

MAX_DEGREE = 8
MAX_TERMS = 256
BOUND = 5.0  # the residual is clamped at this many times its root mean square
SETTLED = 1e-4  # a round that lowers the error by less than this share is the last
MAX_ROUNDS = 30
LEAST_SHARE = 1 / 64
KEPT_VALUES = 40_000_000  # past this, regressors are made anew in each round


@dataclass(frozen=True)
class NoiseModel:
    """Each output's residual lags, the polynomial's degree, and its size.

    Without a size, a linear model keeps every lag, and a higher degree the significant terms.
    """

    lags: tuple[tuple[int, ...], ...]
    degree: int
    terms: int | None


class Estimate(NamedTuple):
    """The terms, their weights (after any that were re-estimated), the clamps, the errors."""

    terms: list[tuple[int, ...]]
    theta: Floats
    bounds: Floats
    mean_squares: list[float]


def add_noise_model(
    model: Model, runs: Sequence[Run], noise: NoiseModel, *, joint: bool, seed: int
) -> Model:
    """Add monomials that predict the residual, and re-estimate until the residual settles.

    With `joint`, the model's own weights are re-estimated too, which removes the bias that
    coloured noise gave them. The residual is clamped, so the recursion stays bounded.
    """
    taps = Taps(model.taps.outputs, model.taps.inputs, noise.lags)
    found = estimate(model, TapTable(runs, model), taps, noise, joint=joint, seed=seed)
    if found is None:
        return model
    return with_coefficients(
        model,
        found.theta[:, : -len(found.terms)] if joint else coefficients(model),
        outputs=[
            dataclasses.replace(output, residual_bound=float(bound))
            for output, bound in zip(model.outputs, found.bounds, strict=True)
        ],
        taps=taps,
        terms=found.terms,
        term_weights=found.theta[:, -len(found.terms) :],
        provenance={**model.provenance, "noise": {"mean_squares": found.mean_squares}},
    )


def estimate(
    model: Model, table: TapTable, taps: Taps, noise: NoiseModel, *, joint: bool, seed: int
) -> Estimate | None:
    """Choose and fit terms of `taps`, which has the residual's. None if no term is significant."""
    ridge, process = model.provenance.get("ridge", 0.0), _Process(model, table, joint)
    squares = np.asarray(sum(np.vecdot(errors, errors) for _, errors in process.errors()))
    bounds = np.maximum(np.sqrt(squares * (BOUND**2 / len(table.rows))), 1e-9)
    if noise.degree == 1 and noise.terms is None:
        terms: list[tuple[int, ...]] = [(k,) for k in taps.columns("residual")]
        if len(terms) > MAX_TERMS:
            raise RbfEdgeError(f"a noise model has at most {MAX_TERMS} terms; give noise_terms")
    else:
        for rows, errors in process.errors():
            table.residuals[:, rows] = errors.clip(-bounds[:, None], bounds[:, None])
        terms = select_terms(
            model, taps, table, noise.degree, noise.terms, ridge=ridge, joint=joint, seed=seed
        )
    if not terms:
        return None
    table.require(coefficients(model).shape[1] + 2 * len(terms), f"{len(terms)} noise terms")
    fixed = NormalEquations.summed((block.x, block.y) for block in process)
    recursion = Recursion(
        fixed.gram,
        fixed.cross,
        len(table.rows),
        _factors(terms, taps),
        bounds,
        table.ages,
        ridge,
        LEAST_RIDGE,
    )
    start = np.concatenate([process.theta, np.zeros((len(bounds), len(terms)))], axis=1)
    theta, mean_squares = _settle(recursion, process, start)
    return Estimate(terms, theta, bounds, mean_squares)


class _Block(NamedTuple):
    rows: Rows
    v: Floats  # the taps
    x: Floats  # the regressors
    y: Floats


class _Process:
    """The part of the problem that no residual enters, y = theta x, a block of rows at a time.

    Unless `joint`, the model's prediction is taken off y, and no regressor is left to fit.
    """

    def __init__(self, model: Model, table: TapTable, joint: bool) -> None:
        self._model, self._table, self._joint = model, table, joint
        self.theta = coefficients(model)[:, : None if joint else 0]
        values = len(table.rows) * (len(model.taps) + self.theta.shape[1])
        self._kept = list(self._make()) if values <= KEPT_VALUES else []

    def __iter__(self) -> Iterator[_Block]:
        return iter(self._kept or self._make())

    def errors(self) -> Iterator[tuple[Rows, Floats]]:
        """What the model leaves without a noise model."""
        return ((rows, y - self.theta.dot(x)) for rows, _, x, y in self)

    def _make(self) -> Iterator[_Block]:
        model, table = self._model, self._table
        for rows in blocks(table.rows):
            v = table.taps(model.taps, rows)
            x, y = regressors(model, v), targets(model, table, rows)
            if not self._joint:
                x, y = np.empty((0, len(rows))), y - coefficients(model) @ x
            yield _Block(rows, v, x, y)


def _factors(terms: Sequence[tuple[int, ...]], taps: Taps) -> list[tuple[int, int, int]]:
    """Every term's factors, as (term, output, lag) for a residual and else as (term, tap, 0)."""
    return [
        (m, tap.signal, tap.lag) if (tap := taps.all[k]).kind == "residual" else (m, k, 0)
        for m, term in enumerate(terms)
        for k in term
    ]


def _settle(recursion: Recursion, process: _Process, theta: Floats) -> tuple[Floats, list[float]]:
    """Extended least squares. A round is kept only if the running recursion's error falls.

    A whole step can make the recursion unstable, so it is halved until it does not.
    """
    history, share = [recursion.run(process, theta, np.inf)], 1.0
    step = recursion.solve() - theta
    while len(history) <= MAX_ROUNDS and share >= LEAST_SHARE:
        trial, limit = theta + share * step, (1 + SETTLED) * history[-1]
        error = recursion.run(process, trial, limit)
        if not error < limit:
            share /= 2
            continue
        theta, share = trial, min(2 * share, 1)
        history.append(error)
        if error > (1 - SETTLED) * history[-2]:
            break
        step = recursion.solve() - theta
    return theta, history
