"""Linear ARX by least squares, the baseline of both papers."""

from collections.abc import Sequence

import numpy as np

from rbfedge.runtime import Model, Output, Signal

from .lags import DEFAULT_LAGS, Lags, Rows, TapTable, blank_model
from .least_squares import NormalEquations, with_coefficients
from .progress import Progress
from .record import Run

__all__ = ["arx", "fit_linear"]


def fit_linear(
    runs: Sequence[Run],
    inputs: Sequence[Signal],
    outputs: Sequence[Output],
    *,
    seed: int,
    progress: Progress | None,
    output_lags: Lags = DEFAULT_LAGS,
    input_lags: Lags = DEFAULT_LAGS,
) -> Model:
    """An ARX model with a bias."""
    model = blank_model(inputs, outputs, output_lags, input_lags)
    table = TapTable(runs, model)
    table.require(len(model.taps) + 2, f"{len(model.taps)} taps")
    return arx(model, table, table.rows)[0]


def arx(blank: Model, table: TapTable, rows: Rows) -> tuple[Model, float]:
    """The ARX model on the taps of `blank`, and its mean squared error on the model's scale."""
    model = blank.replace(linear=np.zeros((len(blank.outputs), len(blank.taps))))
    equations = NormalEquations.of(model, table, rows)
    theta = equations.solve()
    return with_coefficients(model, theta), float(equations.mean_square(theta).mean())
