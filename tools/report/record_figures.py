"""Figures of how a model does on a record."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rbfedge.runtime import Model, Signal
from rbfedge.runtime.arrays import Floats
from rbfedge.trainer.correlation import CorrelationTest
from rbfedge.trainer.validation import Evaluation

from .baselines import HorizonErrors
from .drawing import (
    BAD,
    BAND,
    FREE_RUN,
    INK,
    LINEAR,
    MAX_POINTS,
    MEASURED,
    ONE_STEP,
    envelope,
    label,
    legend,
    log_axis,
    panels,
    plain,
    title,
    trace,
)

__all__ = ["fit_figure", "horizon_figure", "range_figure", "residual_figure"]

CLOSE_UP = 400  # rows
TESTS = {
    "e,e": "e with its past",
    "u,e": "e with u",
    "e,eu": "e with past e·u",
    "u^2,e": "e with u²",
    "u^2,e^2": "e² with u²",
}


def fit_figure(model: Model, evaluation: Evaluation, shown: Sequence[int]) -> Figure:
    """Each output as measured and as predicted, its errors and, if it is long, a close-up."""
    time, unit = _time_axis(model, evaluation)
    each = 2 if len(time) <= MAX_POINTS else 3
    figure, axes = panels(each * len(shown), 1, 1.9 if len(shown) == 1 else 1.3, row_gap=0.6)
    for row, i in enumerate(shown):
        whole, errors, *close = axes[each * row : each * (row + 1)]
        name = label(model.outputs[i])
        series = [part[:, i] for part in (evaluation.y, evaluation.one_step, evaluation.free_run)]
        measured, one_step, free_run = series
        _compare(whole, name, time, *series)

        title(errors, f"{name}: measured minus predicted")
        trace(errors, time, measured - free_run, color=FREE_RUN, linewidth=1.1)
        trace(errors, time, measured - one_step, color=ONE_STEP, linewidth=0.9)
        _confine(errors, 3 * _spread(measured) * np.array([-1, 1]))

        if close:
            worst = int(np.nanargmax(np.abs(measured - free_run)))
            start = np.clip(worst - CLOSE_UP // 2, 0, len(time) - CLOSE_UP)
            rows = slice(start, start + CLOSE_UP)
            heading = f"{name}: around the largest free-run error"
            _compare(close[0], heading, time[rows], *(part[rows] for part in series))
            errors.axvline(time[worst], color=INK, linewidth=0.7, linestyle=":")
    axes[-1].set_xlabel(unit)
    legend(figure)
    return figure


def _compare(
    axes: Axes, heading: str, time: Floats, measured: Floats, one_step: Floats, free_run: Floats
) -> None:
    title(axes, heading)
    trace(axes, time, measured, color=MEASURED, linewidth=3, alpha=0.7, label="measured")
    trace(axes, time, one_step, filled=False, color=ONE_STEP, linewidth=0.9, label="one step")
    trace(axes, time, free_run, filled=False, color=FREE_RUN, linewidth=1.1, label="free run")
    room = 2 * _spread(measured)
    _confine(axes, np.array([np.nanmin(measured) - room, np.nanmax(measured) + room]))


def _spread(values: Floats) -> float:
    return float(np.nanmax(values) - np.nanmin(values))


def _confine(axes: Axes, limits: Floats) -> None:
    """Keep a run that diverges from flattening everything else."""
    low, high = np.clip(axes.get_ylim(), *limits)
    if low < high:
        axes.set_ylim(low, high)


def _time_axis(model: Model, evaluation: Evaluation) -> tuple[Floats, str]:
    """Breaks are of unknown length, so a record that has any is drawn against its rows."""
    rows = np.arange(len(evaluation.y), dtype=float)
    if not model.sample_time or evaluation.runs > 1:
        return rows, "row"
    span = len(rows) * model.sample_time
    units = {"days": 86400, "h": 3600, "min": 60, "s": 1}
    name, seconds = next(((n, s) for n, s in units.items() if span >= 5 * s), ("ms", 1e-3))
    return rows * model.sample_time / seconds, f"time ({name})"


def horizon_figure(model: Model, errors: HorizonErrors, shown: Sequence[int]) -> Figure:
    """Each output's RMSE against the horizon, beside the baselines'."""
    styles = {"model": (FREE_RUN, "o-"), "linear": (LINEAR, "s--"), "persistence": (INK, "^:")}
    figure, axes = panels(len(shown), 2 if len(shown) in (2, 4) else 3, 2.3)
    for panel, i in zip(axes, shown, strict=True):
        title(panel, label(model.outputs[i]))
        for name, rmse in errors.rmse.items():
            colour, line = styles[name]
            panel.plot(errors.horizons, rmse[:, i], line, color=colour, markersize=4, label=name)
        panel.set_xscale("log")
        ticks = [h for h in errors.horizons if h not in (3, 30)]
        panel.set_xticks(ticks, map(str, ticks))
        panel.set_xticks([], minor=True)
        panel.set_xlabel("samples ahead")
        log_axis(panel, np.array([rmse[:, i] for rmse in errors.rmse.values()]))
    axes[0].set_ylabel("RMSE")
    legend(figure)
    return figure


def residual_figure(evaluation: Evaluation, shown: Sequence[int]) -> Figure | None:
    """A row of correlation tests for each output, with a line for each input."""
    outputs = [evaluation.outputs[i] for i in shown if evaluation.outputs[i].tests]
    if not outputs:
        return None
    kinds = list(dict.fromkeys(test.name for test in outputs[0].tests))
    figure, axes = panels(len(outputs) * len(kinds), len(kinds), 1.35, row_gap=0.6, gap=0.2)
    for row, output in enumerate(outputs):
        reach = 1.15 * max(max(test.limit, *map(abs, test.values)) for test in output.tests)
        for column, kind in enumerate(kinds):
            panel = axes[row * len(kinds) + column]
            _correlations(panel, [test for test in output.tests if test.name == kind])
            panel.set_ylim(-reach, reach)
            panel.tick_params(labelleft=column == 0)
            panel.set_xlabel("lag" if output is outputs[-1] else "")
        axes[row * len(kinds)].set_ylabel(plain(output.name, 20))
    legend(figure)
    return figure


def _correlations(axes: Axes, tests: Sequence[CorrelationTest]) -> None:
    first = tests[0]
    title(axes, TESTS[first.name], INK if all(test.passed for test in tests) else BAD)
    axes.axhspan(-first.band, first.band, color=BAND, label="95% by chance")
    span = max(first.lags[0], 0), first.lags[-1]
    axes.hlines([-first.limit, first.limit], *span, MEASURED, "dashed", lw=0.8, label="limit")
    for test in tests:
        colour, verdict = (FREE_RUN, "passes") if test.passed else (BAD, "fails")
        axes.plot(test.lags, test.values, color=colour, linewidth=1.1, label=verdict)
    axes.set_xticks([lag for lag in first.lags if lag % 10 == 0 or lag == first.lags[0]])


def range_figure(
    model: Model, evaluation: Evaluation, signals: Sequence[tuple[Signal, Floats]]
) -> Figure:
    """Each signal over its training range, marked where it leaves it."""
    time, unit = _time_axis(model, evaluation)
    figure, axes = panels(len(signals), 1 if len(signals) < 4 else 2, 1.15, row_gap=0.6)
    for panel, (signal, values) in zip(axes, signals, strict=True):
        title(panel, label(signal))
        if np.isfinite(signal.high - signal.low):
            panel.axhspan(signal.low, signal.high, color=BAND, label="training range")
            for edge in (signal.low, signal.high):
                panel.axhline(edge, color=FREE_RUN, linewidth=0.7, zorder=3)
        trace(
            panel,
            time,
            values,
            color=INK,
            alpha=0.7 if len(time) <= MAX_POINTS else 0.25,
            linewidth=0.9,
            label="this record",
        )
        x, low, high = envelope(time, values)
        below, above = low < signal.low, high > signal.high
        if below.any() or above.any():
            x, y = np.r_[x[below], x[above]], np.r_[low[below], high[above]]
            panel.plot(x, y, ".", color=BAD, markersize=3, label="outside")
        panel.use_sticky_edges = False
    axes[-1].set_xlabel(unit)
    legend(figure)
    return figure
