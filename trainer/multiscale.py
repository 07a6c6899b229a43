"""Multiscale RBF networks (Billings, Wei and Balikhin, 2005)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbfedge.runtime import Model, Output, RbfEdgeError, Signal
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.model import MAX_UNITS
from rbfedge.runtime.options import check_choice, check_count, check_number

from .centres import sample
from .grid import Grid, candidate_centres, scale_counts
from .lags import DEFAULT_LAGS, Lags, Rows, TapTable, blank_model, tap_signals
from .least_squares import LEAST_RIDGE, NormalEquations, targets
from .linear import arx
from .progress import Progress
from .record import Run
from .selection import forward_selection
from .stopping import gcv_size, held_back_size

__all__ = ["error_reduction", "fit_multiscale", "weight_sum"]

MAX_SEARCH = 50_000_000  # candidates times units
SELECTION_ROWS = 100_000  # units are chosen on a sample of a longer record; weights use it all
TYPICAL_WEIGHTS = 100.0  # weights of this length cost as much as a linear model's whole error
FIRST_RIDGE = (1e-10, 1e-7)  # the cap is for plants of which a linear model explains little
MAX_WEIGHT_SUM = 500.0  # rounding to 16-bit fixed point then costs about 0.002 std(y)
FAR_FROM_ZERO = 50.0  # standard deviations; to build such a level, weights would have to be huge


def fit_multiscale(
    runs: Sequence[Run],
    inputs: Sequence[Signal],
    outputs: Sequence[Output],
    *,
    seed: int,
    progress: Progress | None,
    output_lags: Lags = DEFAULT_LAGS,
    input_lags: Lags = DEFAULT_LAGS,
    centres: int | str | ArrayLike = 50,
    scales: int | Sequence[int] = (3, 4),
    alpha: float = 2.0,
    beta: float = 4.0,
    width: float | None = None,
    units: int | None = None,
    max_units: int = 32,
    stop: str = "holdout",
    rho: float = 0.005,
    ridge: float | None = None,
) -> Model:
    """Choose units from a grid of centres and widths by forward orthogonal least squares.

    Parameters
    ----------
    output_lags, input_lags
        A count n for lags 1 to n, the lags themselves, or a dict of either by signal name.
    centres
        A count for k-means, "all" for every observation, or an array (centres, taps) on the
        user's scale, the outputs' taps first.
    scales, alpha, beta
        The widths are `beta` times a signal's range, divided by 1, `alpha`, `alpha`^2 and so on.
        `scales` counts them, for output taps and for input taps.
    width
        In their place, one width on the user's scale for every tap: the conventional network.
    units, max_units, stop, rho
        `units` fixes the size. Otherwise it is at most `max_units`, and `stop` chooses it:
        "holdout" on held-back stretches, or "gcv" by the paper's equation 22 with its `rho`.
    ridge
        The cost of a squared weight, on signals of unit variance. 0 is plain least squares; the
        default keeps the weights small enough to export.
    """
    check_choice("stop", stop, ("holdout", "gcv"))
    rho, alpha = check_number("rho", rho, 0, 1), check_number("alpha", alpha, 1.01, 100)
    most = check_count("max_units", max_units, 1, MAX_UNITS)
    if units is not None:
        most = check_count("units", units, 1, MAX_UNITS)
    blank = blank_model(inputs, outputs, output_lags, input_lags)
    blank = blank.replace(bias=[_level(output) for output in outputs])
    widest = _widest(blank, beta, width)
    counts = scale_counts(scales if width is None else 1, blank)
    table = TapTable(runs, blank)
    table.require(max(2 * len(blank.taps), (units or 0) + 1, 12), "this network")

    rng = np.random.default_rng(seed)
    rows = sample(table.rows, SELECTION_ROWS, rng)
    points = candidate_centres(centres, blank, table.taps(blank.taps, rows), rng)
    grid = Grid(points, widest, len(blank.taps.columns("output")), counts, alpha)
    search = _Search(blank, grid, table, rows, seed, progress)

    def train(ridge: float) -> Model:
        model = search.of_size(units, ridge) if units else search.sized(most, stop, rho, ridge)
        equations = NormalEquations.of(model, table, table.rows)
        found = {"candidates": len(grid), "ridge": ridge, "selection": _ratios(equations, ridge)}
        return model.replace(
            weights=equations.solve(ridge), provenance={**model.provenance, **found}
        )

    if ridge is not None:
        return train(max(check_number("ridge", ridge, 0, 1), LEAST_RIDGE))
    ridge = float(np.clip(arx(blank, table, rows)[1] / TYPICAL_WEIGHTS**2, *FIRST_RIDGE))
    while (excess := weight_sum(model := train(ridge)) / MAX_WEIGHT_SUM) > 1:
        ridge *= min(max(10, excess**3), 1000)
    return model


def weight_sum(model: Model) -> float:
    """The largest sum of an output's absolute weights. Rounding errors grow in step with it."""
    return float(np.abs(model.weights[: len(model.outputs)]).sum(axis=1).max())


def error_reduction(model: Model, runs: Sequence[Run]) -> dict[str, list[float]]:
    """ERR, SERR and ESR (equations 19 to 21) of a network's units, taken in order."""
    table = TapTable(runs, model)
    return _ratios(NormalEquations.of(model, table, table.rows), 0.0)


def _ratios(equations: NormalEquations, ridge: float) -> dict[str, list[float]]:
    esr = equations.error_to_signal(ridge)
    return {
        "err": (-np.diff(esr, prepend=1)).tolist(),
        "serr": (1 - esr).tolist(),
        "esr": esr.tolist(),
    }


def _level(output: Output) -> float:
    """The bias that is no bias on the user's scale, as in the paper."""
    level = -output.offset / output.scale
    return level if abs(level) <= FAR_FROM_ZERO else 0.0


def _widest(model: Model, beta: Any, width: Any) -> Floats:
    signals = tap_signals(model)
    scales: Floats = np.array([signal.scale for signal in signals])
    if width is not None:
        return check_number("width", width, 1e-100, 1e100) / scales
    ranges: Floats = np.array([signal.high - signal.low for signal in signals])
    return check_number("beta", beta, 0.001, 1000) * ranges / scales


@dataclass(frozen=True)
class _Search:
    blank: Model
    grid: Grid
    table: TapTable
    rows: Rows
    seed: int
    progress: Progress | None

    def of_size(self, units: int, ridge: float) -> Model:
        """Exactly this many units."""
        model = self._path(self.rows, units, ridge)
        if model.units < units:
            raise RbfEdgeError(
                f"only {model.units} of the {len(self.grid):,} candidates are independent on this "
                f"data; ask for fewer units than {units}, or for more centres"
            )
        return model

    def sized(self, most: int, stop: str, rho: float, ridge: float) -> Model:
        """As many units as the stopping rule keeps."""
        if stop == "gcv":
            return gcv_size(self._path(self.rows, most, ridge), self.table, ridge, rho)
        fitted, held = self.table.split()
        rows = sample(fitted, SELECTION_ROWS, np.random.default_rng(self.seed))
        return held_back_size(self._path(rows, most, ridge), self.table, ridge, fitted, held)

    def _path(self, rows: Rows, most: int, ridge: float) -> Model:
        """Up to `most` units in the order chosen, with their weights still zero."""
        most = min(most, len(self.grid), len(rows) - 1)
        if most * len(self.grid) > MAX_SEARCH:
            raise RbfEdgeError(
                f"choosing {most} of {len(self.grid):,} candidates is over the limit of "
                f"{MAX_SEARCH:,} for the two multiplied; use fewer centres, scales or units"
            )
        dictionary = self.grid.dictionary(self.table.taps(self.blank.taps, rows))
        y = targets(self.blank, self.table, rows)
        chosen = []
        for index, _ in forward_selection(dictionary, y, most, ridge * len(rows)):
            chosen.append(index)
            if self.progress:
                self.progress(len(chosen), most, "choosing units")
        if not chosen:
            raise RbfEdgeError("no unit responds to the data; widen the units or move the centres")
        centres, widths = self.grid.units(chosen)
        weights = np.zeros((len(y), len(chosen)))
        return self.blank.replace(centres=centres, widths=widths, weights=weights)
