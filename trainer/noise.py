"""The noise model of Billings, Wei and Balikhin, and their joint re-estimation (stage three)."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rbfedge.cython_ext.residuals import recurse
from rbfedge.runtime import Model, RbfEdgeError, Taps
from rbfedge.runtime.arrays import Floats

from .lags import Rows, TapTable, blocks
from .least_squares import NormalEquations, coefficients, regressors, targets, with_coefficients
from .monomials import select_terms
from .record import Run

__all__ = ["MAX_DEGREE", "MAX_TERMS", "NoiseModel", "add_noise_model"]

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


def add_noise_model(
    model: Model, runs: Sequence[Run], noise: NoiseModel, *, joint: bool, seed: int
) -> Model:
    """Add monomials that predict the residual, and re-estimate until the residual settles.

    With `joint`, the model's own weights are re-estimated too, which removes the bias that
    coloured noise gave them. The residual is clamped, so the recursion stays bounded.
    """
    table, ridge = TapTable(runs, model), model.provenance.get("ridge", 0.0)
    process, theta = _Process(model, table), coefficients(model)
    for block in process:
        table.residuals[:, block.rows] = block.y - theta @ block.x
    sizes = np.sqrt(np.square(table.residuals).sum(axis=1) / len(table.rows))
    bounds = np.maximum(BOUND * sizes, 1e-9)
    table.residuals.clip(-bounds[:, None], bounds[:, None], out=table.residuals)

    extended = _with_residual_taps(model, noise, bounds)
    if noise.degree == 1 and noise.terms is None:
        terms: list[tuple[int, ...]] = [(k,) for k in extended.taps.columns("residual")]
        if len(terms) > MAX_TERMS:
            raise RbfEdgeError(f"a noise model has at most {MAX_TERMS} terms; give noise_terms")
    else:
        terms = select_terms(
            extended, table, noise.degree, noise.terms, ridge=ridge, joint=joint, seed=seed
        )
    if not terms:
        return model
    table.require(theta.shape[1] + 2 * len(terms), f"{len(terms)} noise terms")
    recursion = _Recursion(process, extended.taps, terms, bounds)
    found, history = _settle(recursion, np.pad(theta, [(0, 0), (0, len(terms))]), ridge, joint)
    return with_coefficients(extended, found[:, : -len(terms)]).replace(
        terms=terms,
        term_weights=found[:, -len(terms) :],
        provenance={**model.provenance, "noise": {"mean_squares": history}},
    )


def _with_residual_taps(model: Model, noise: NoiseModel, bounds: Floats) -> Model:
    return model.replace(
        outputs=[
            dataclasses.replace(output, residual_bound=float(bound))
            for output, bound in zip(model.outputs, bounds, strict=True)
        ],
        taps=Taps(model.taps.outputs, model.taps.inputs, noise.lags),
        linear=np.pad(model.linear, [(0, 0), (0, sum(map(len, noise.lags)))]),
    )


class _Block(NamedTuple):
    rows: Rows
    v: Floats  # the taps
    x: Floats  # the regressors
    y: Floats


class _Process:
    """The part of the problem that no residual enters, a block of rows at a time."""

    def __init__(self, model: Model, table: TapTable) -> None:
        self.model, self.table = model, table
        values = len(table.rows) * (len(model.taps) + coefficients(model).shape[1])
        self._kept: Iterable[_Block] = list(self._make()) if values <= KEPT_VALUES else ()
        self.equations = NormalEquations.summed((block.x, block.y) for block in self)

    def __iter__(self) -> Iterator[_Block]:
        return iter(self._kept or self._make())

    def _make(self) -> Iterator[_Block]:
        for rows in blocks(self.table.rows):
            v = self.table.taps(self.model.taps, rows)
            yield _Block(rows, v, regressors(self.model, v), targets(self.model, self.table, rows))


class _Recursion:
    """Runs the noise model over the record, as it will run live."""

    def __init__(
        self, process: _Process, taps: Taps, terms: Sequence[tuple[int, ...]], bounds: Floats
    ) -> None:
        self.process, self.count, self._bounds = process, len(terms), bounds
        factors = [(m, k, taps.all[k]) for m, term in enumerate(terms) for k in term]
        self._measured = [(m, k) for m, k, tap in factors if tap.kind != "residual"]
        self._lagged = np.array(
            [(m, tap.signal, tap.lag) for m, _, tap in factors if tap.kind == "residual"], np.intp
        )

    def run(self, theta: Floats) -> tuple[float, NormalEquations]:
        """The mean squared error of `theta`, and the equations on the residuals that it leaves."""
        table, fixed = self.process.table, self.process.equations
        own, gamma = theta[:, : -self.count], np.ascontiguousarray(theta[:, -self.count :])
        residuals = np.zeros(table.y.shape)
        xp, pp, yp = (np.zeros((n, self.count)) for n in (own.shape[1], self.count, len(theta)))
        total = 0.0
        for rows, v, x, y in self.process:
            p = np.ones((len(rows), self.count))
            for m, k in self._measured:
                p[:, m] *= v[k]
            total += recurse(
                y - own @ x, p, self._lagged, gamma, self._bounds, rows, table.ages, residuals
            )
            xp += x @ p
            pp += p.T @ p
            yp += y @ p
        n = len(table.rows)
        gram = np.vstack([np.hstack([fixed.gram, xp / n]), np.hstack([xp.T, pp]) / n])
        return total / n, NormalEquations(gram, np.vstack([fixed.cross, yp.T / n]), fixed.power)


def _settle(
    recursion: _Recursion, theta: Floats, ridge: float, joint: bool
) -> tuple[Floats, list[float]]:
    """Extended least squares. A round is kept only if the running recursion's error falls.

    A whole step can make the recursion unstable, so it is halved until it does not.
    """
    error, equations = recursion.run(theta)
    history, share = [error], 1.0
    while len(history) <= MAX_ROUNDS and share >= LEAST_SHARE:
        step = equations.solve(ridge, theta[:, : 0 if joint else -recursion.count]) - theta
        error, renewed = recursion.run(theta + share * step)
        if not error < (1 + SETTLED) * history[-1]:
            share /= 2
            continue
        theta, equations, share = theta + share * step, renewed, min(2 * share, 1)
        history.append(error)
        if error > (1 - SETTLED) * history[-2]:
            break
    return theta, history
