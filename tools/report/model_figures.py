"""Figures of a model itself, whatever the record."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats
from rbfedge.trainer.control import StaticCurve, static_curve
from rbfedge.trainer.control.dynamics import order

from .drawing import (
    BAD,
    FREE_RUN,
    INK,
    MEASURED,
    ONE_STEP,
    label,
    legend,
    log_axis,
    panels,
    plain,
    title,
    trace,
)

__all__ = ["MAX_CURVES", "size_figure", "static_figure"]

MAX_CURVES = 24
MAX_ORDER = 200  # each point takes an eigenvalue problem of this size


def size_figure(model: Model) -> Figure | None:
    """The error of each size that the trainer tried or, failing that, of each epoch."""
    curve, epochs = model.provenance.get("size_curve"), model.provenance.get("epoch_errors")
    if not (curve or epochs):
        return None
    figure, (axes,) = panels(1, 1, 2.3)
    if curve:
        units, errors = np.array(curve["units"]), np.array(curve["error"])
        _candidates(axes, units, errors, np.array(curve.get("label", ["tried"] * len(units))))
        axes.axvline(model.units, color=INK, linewidth=0.9, linestyle="--", label="this model")
        title(axes, plain(curve["measure"], 100))
        legend(figure)
    else:
        errors = np.array(epochs)
        trace(axes, np.arange(1.0, len(errors) + 1), errors, color=FREE_RUN)
        title(axes, "mean squared one-step error / variance")
    axes.set_xlabel("units" if curve else "epoch")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    log_axis(axes, errors)
    return figure


def _candidates(axes: Axes, units: Floats, errors: Floats, families: Floats) -> None:
    styles = itertools.cycle(zip((FREE_RUN, ONE_STEP, MEASURED, INK), "os^D", strict=True))
    for family, (colour, marker) in zip(dict.fromkeys(families), styles, strict=False):
        x, y = units[families == family], errors[families == family]
        line = "-" if (np.diff(x) > 0).all() else ""  # only one model per size makes a curve
        axes.plot(x, y, marker + line, color=colour, markersize=4, label=plain(str(family)))


def static_figure(model: Model, shown: Sequence[int]) -> Figure | None:
    """Each output at rest against each input, settled from the bottom and the top of its range."""
    inputs = range(min(len(model.inputs), MAX_CURVES // len(shown)))
    if not inputs or order(model) > MAX_ORDER:
        return None
    columns = len(inputs) if 1 < len(inputs) <= 4 else 3
    figure, axes = panels(len(shown) * len(inputs), columns, 2.3 if len(shown) == 1 else 1.8)
    ends = np.array([(output.low, output.high) for output in model.outputs]).T
    starts = list(ends) if np.isfinite(ends).all() else [None]
    for k in inputs:
        curves = [static_curve(model, model.input_names[k], start=start) for start in starts]
        for panel, i in zip(axes[k :: len(inputs)], shown, strict=True):
            output = model.outputs[i]
            title(panel, label(output) + (": change per sample" if output.integrating else ""))
            panel.set_xlabel(label(model.inputs[k]))
            _rests(panel, curves, k, i, output.scale)
    # On one scale, an input that hardly matters looks flat.
    for k, panel in enumerate(axes):
        if k % len(inputs):
            panel.sharey(axes[k - k % len(inputs)])
            panel.autoscale(axis="y")
    legend(figure)
    return figure


def _rests(axes: Axes, curves: Sequence[StaticCurve], k: int, i: int, scale: float) -> None:
    u, stable = curves[0].u[:, k], [np.where(c.stable, c.y[:, i], np.nan) for c in curves]
    axes.plot(u, stable[0], ".-", color=FREE_RUN, markersize=4, label="at rest")
    apart = np.isfinite(stable[-1]) & ~np.isclose(stable[0], stable[-1], 0, 1e-3 * scale)
    if apart.any():
        other = np.where(apart, stable[-1], np.nan)
        axes.plot(u, other, ".-", color=ONE_STEP, markersize=4, label="at rest, coming from above")
    for curve in curves:
        unstable = np.isfinite(curve.y[:, i]) & ~curve.stable
        if unstable.any():
            axes.plot(u[unstable], curve.y[unstable, i], "x", color=BAD, ms=4, label="unstable")
