"""One model on one record: what is worked out, once, for the figures and the page."""

import html
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rbfedge.runtime import Model, RbfEdgeError, Signal
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.atomic import write_atomically
from rbfedge.runtime.options import check_choice
from rbfedge.trainer.validation import Evaluation

from . import baselines, costs, model_figures, page, record_figures

__all__ = ["Coverage", "Report"]

MAX_OUTPUTS_DRAWN = 8
MAX_SIGNALS_DRAWN = 12


class Coverage(NamedTuple):
    """A signal's values in the record, their range, and the share outside the training range."""

    signal: Signal
    values: Floats
    low: float
    high: float
    outside: float


class Report:
    """The figures and the HTML page of `evaluation`, which `evaluate` made with `model`.

    `sources` names the data in the page's heading. Nothing is drawn until it is asked for.

    Examples
    --------
    >>> from rbfedge.tools.plants import Tank
    >>> from rbfedge.trainer import evaluate, fit
    >>> model = fit(*Tank(seed=0).log(300), method="linear")
    >>> report = Report(model, evaluate(model, *Tank(seed=1).log(300)))
    >>> len(report.figure("horizon").axes)
    1
    """

    def __init__(self, model: Model, evaluation: Evaluation, sources: Sequence[str] = ()) -> None:
        if not (isinstance(model, Model) and isinstance(evaluation, Evaluation)):
            raise RbfEdgeError("call Report(model, evaluate(model, record))")
        names = tuple(output.name for output in evaluation.outputs)
        if (names, evaluation.u.shape[1]) != (model.output_names, len(model.inputs)):
            raise RbfEdgeError("the evaluation is of another model; call evaluate with this one")
        self.model, self.evaluation = model, evaluation
        self.sources = (sources,) if isinstance(sources, str) else tuple(map(str, sources))

    def figure(self, name: str) -> Figure | None:
        """A new figure: "fit", "horizon", "residuals", "size", "range" or "static".

        It is None if there is nothing to draw, such as the static curve of a model without inputs.
        """
        drawers = self._drawers()
        check_choice("the figure", name, drawers)
        return drawers[name]()

    def figures(self) -> dict[str, Figure]:
        """Every figure that there is, by name."""
        drawn = {name: draw() for name, draw in self._drawers().items()}
        return {name: figure for name, figure in drawn.items() if figure is not None}

    def html(self) -> str:
        """The page. It holds no script and loads nothing."""
        return page.render(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page."""
        write_atomically(path, self.html().encode())

    def _repr_html_(self) -> str:
        style = "width:100%;height:800px;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'

    @cached_property
    def trained_on(self) -> bool:
        """Whether the record is known to hold training data."""
        return baselines.was_trained_on(self.model, self.evaluation)

    @cached_property
    def linear(self) -> baselines.LinearBaseline | None:
        """The linear baseline, if there are enough rows for one."""
        return baselines.linear_baseline(self.model, self.evaluation)

    @cached_property
    def horizons(self) -> baselines.HorizonErrors:
        """The errors by horizon of the model and the baselines."""
        linear = self.linear.model if self.linear else None
        return baselines.horizon_errors(self.model, linear, self.evaluation)

    @cached_property
    def coverage(self) -> list[Coverage]:
        """How the record lies against the training range, for each input and then each output."""
        signals = (*self.model.inputs, *self.model.outputs)
        columns = (*self.evaluation.u.T, *self.evaluation.y.T)
        return [_coverage(*pair) for pair in zip(signals, columns, strict=True)]

    @cached_property
    def exports(self) -> list[costs.Export]:
        """The cost on a microcontroller, in each precision, with and without learning."""
        return costs.exports(self.model)

    @cached_property
    def shown(self) -> list[int]:
        """The outputs that are drawn: all or, of many, those with the worst free run."""
        fits = [output.free_run.fit for output in self.evaluation.outputs]
        return sorted(np.argsort(fits, kind="stable")[:MAX_OUTPUTS_DRAWN].tolist())

    def _drawers(self) -> dict[str, Callable[[], Figure | None]]:
        model, evaluation, shown = self.model, self.evaluation, self.shown
        return {
            "fit": lambda: record_figures.fit_figure(model, evaluation, shown),
            "horizon": lambda: record_figures.horizon_figure(model, self.horizons, shown),
            "residuals": lambda: record_figures.residual_figure(evaluation, shown),
            "size": lambda: model_figures.size_figure(model),
            "range": lambda: record_figures.range_figure(model, evaluation, self._furthest_out()),
            "static": lambda: model_figures.static_figure(model, shown),
        }

    def _furthest_out(self) -> list[tuple[Signal, Floats]]:
        order = np.argsort([-row.outside for row in self.coverage], kind="stable")
        return [self.coverage[k][:2] for k in sorted(order[:MAX_SIGNALS_DRAWN])]


def _coverage(signal: Signal, values: Floats) -> Coverage:
    known = values[np.isfinite(values)]
    outside = float(np.mean((known < signal.low) | (known > signal.high)))
    return Coverage(signal, values, float(known.min()), float(known.max()), outside)
