"""What the figures share: their look, their layout, and long signals drawn in few points."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from rbfedge.runtime import Signal
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.text import printable

__all__ = [
    "BAD",
    "BAND",
    "FREE_RUN",
    "INK",
    "LINEAR",
    "MAX_POINTS",
    "MEASURED",
    "ONE_STEP",
    "envelope",
    "label",
    "legend",
    "log_axis",
    "panels",
    "plain",
    "shortened",
    "title",
    "trace",
]

# Colours that stay apart for colour-blind readers.
INK, MEASURED, BAND = "#24292f", "#9aa3ad", "#e3ecf5"
FREE_RUN, ONE_STEP, LINEAR, BAD = "#0969b5", "#e08a00", "#009e73", "#c62f2f"

WIDTH = 10.0  # inches, as are the margins
LEFT, RIGHT, TOP, BOTTOM = 0.75, 0.3, 0.52, 0.5
MAX_POINTS = 2000  # a longer signal is drawn as its envelope
BINS = 500


def panels(
    count: int, columns: int, height: float, row_gap: float = 0.85, gap: float = 0.7
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes, row by row. Fixed margins spare a layout engine's seconds."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    total = TOP + rows * height + (rows - 1) * row_gap + BOTTOM
    width = (WIDTH - LEFT - RIGHT - (columns - 1) * gap) / columns
    figure = Figure(figsize=(WIDTH, total))
    figure.set_layout_engine("none")
    grid = figure.add_gridspec(
        rows,
        columns,
        left=LEFT / WIDTH,
        right=1 - RIGHT / WIDTH,
        top=1 - TOP / total,
        bottom=BOTTOM / total,
        hspace=row_gap / height,
        wspace=gap / width,
    )
    return figure, [_styled(figure.add_subplot(grid[k])) for k in range(count)]


def _styled(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MEASURED)
    axes.tick_params(labelsize=8.5, color=MEASURED, labelcolor=INK)
    axes.grid(color="#eceff2", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(fontsize=9, color=INK)
        axis.offsetText.set_fontsize(8)
    axes.yaxis.offsetText.set_horizontalalignment("right")
    return axes


def shortened(text: str, longest: int = 48) -> str:
    """A user's text on one line. The middle goes, as long tags often differ only at the end."""
    text, half = printable(text), (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[-half:]}"


def plain(text: str, longest: int = 28) -> str:
    """A user's text, shortened, that matplotlib will not take for mathematics."""
    return shortened(text, longest).replace("$", r"\$")


def label(signal: Signal) -> str:
    """A signal's name and unit."""
    named = signal.name.endswith((f"({signal.unit})", f"[{signal.unit}]"))
    return plain(signal.name if named or not signal.unit else f"{signal.name} ({signal.unit})")


def title(axes: Axes, text: str, colour: str = INK) -> None:
    """Head the panel. A fixed height spares matplotlib from measuring the ticks."""
    axes.set_title(text, loc="left", fontsize=9.5, color=colour, x=0.012, y=1.0)


def legend(figure: Figure) -> None:
    """One legend above all the panels, naming each label once."""
    entries = {
        name: handle
        for axes in figure.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    options: dict[str, Any] = {"ncols": len(entries), "fontsize": 9, "borderaxespad": 0.1}
    figure.legend(list(entries.values()), list(entries), frameon=False, **options)


def log_axis(axes: Axes, values: Sequence[float] | Floats) -> None:
    """Make the y axis logarithmic, with plain labels, if `values` span enough to need it."""
    positive = [value for value in np.ravel(values) if 0 < value < math.inf]
    if not positive or max(positive) < 5 * min(positive):
        axes.set_ylim(bottom=0)
        return
    low, high = min(positive), min(max(positive), 1e8 * min(positive))
    axes.set_ylim(low / 1.3, high * 1.3)
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_locator(NullLocator())


def envelope(x: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Positions, minima and maxima of `BINS` equal parts, so that no spike is lost."""
    starts = np.unique(np.linspace(0, len(values), BINS, endpoint=False).astype(int))
    return x[starts], np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)


def trace(axes: Axes, x: Floats, values: Floats, filled: bool = True, **style: Any) -> None:
    """Draw a signal as a line or, if it is long, as its envelope: a band, or the band's edges."""
    values = np.where(np.abs(values) < 1e150, values, np.nan)  # a diverged run overflows the axes
    if len(values) <= MAX_POINTS:
        axes.plot(x, values, **style)
    elif filled:
        style["linewidth"] = 0.6
        axes.fill_between(*envelope(x, values), **style)
    else:
        style["linewidth"] = 0.7
        at, low, high = envelope(x, values)
        axes.plot(np.r_[at, np.nan, at], np.r_[low, np.nan, high], **style)
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    if len(x) > 1:
        axes.set_xlim(x[0], x[-1])
