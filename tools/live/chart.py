"""The live chart, in a window or a picture file."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from rbfedge.runtime import Output, RbfEdgeError
from rbfedge.runtime.atomic import write_atomically
from rbfedge.runtime.text import printable

from .history import History

__all__ = ["Chart"]

MOST_OUTPUTS = 4
FORMATS = (".png", ".svg", ".pdf")


class Chart:
    """For each output, the last samples with their predictions, above both models' errors."""

    def __init__(
        self, history: History, window: bool, picture: str | None, notify: Callable[[str], None]
    ) -> None:
        if picture and Path(picture).suffix.lower() not in FORMATS:
            raise RbfEdgeError(f"cannot draw {picture}; end its name with {', '.join(FORMATS)}")
        self._history, self._picture, self._notify = history, picture, notify
        outputs = history.stream.model.outputs[:MOST_OUTPUTS]
        size = (9, 2.5 + 2 * len(outputs))
        self._figure = plt.figure("rbfedge stream", size, layout="constrained")
        axes = self._figure.subplots(2 * len(outputs), sharex=True)
        self._pairs = list(zip(axes[::2], axes[1::2], strict=True))
        for output, pair in zip(outputs, self._pairs, strict=True):
            self._lay_out(output, *pair)
        axes[-1].set_xlabel("sample")
        self._window = window and self._figure.canvas.required_interactive_framework is not None
        if self._window:
            plt.show(block=False)
        elif window and not picture:
            notify("no window can open here; keep the chart in a file with --plot-file chart.png")
        self.interval = 0.25 if self._window else 2.0  # seconds
        if picture:
            self._save(picture)  # a path that cannot be written should fail now

    def draw(self) -> None:
        """Show the present state. Closing the window leaves the stream running."""
        measured, predicted, frozen = self._history.recent()
        samples = np.arange(-len(measured), 0) + self._history.stream.rows
        for i, (signal, errors) in enumerate(self._pairs):
            curves = (measured, predicted, measured - frozen, measured - predicted)
            for line, curve in zip([*signal.lines, *errors.lines], curves, strict=False):
                line.set_data(samples, curve[:, i])
        for axes in self._figure.axes:
            axes.relim()
            axes.autoscale_view()
        if self._window and plt.fignum_exists("rbfedge stream"):
            self._figure.canvas.draw_idle()
            self._figure.canvas.flush_events()
        if self._picture:
            try:
                self._save(self._picture)
            except RbfEdgeError as error:
                self._notify(f"{error} (the stream goes on without it)")
                self._picture = None

    def close(self) -> None:
        """Draw the last state, and close the window."""
        self.draw()
        plt.close(self._figure)

    def _lay_out(self, output: Output, signal: Axes, errors: Axes) -> None:
        signal.plot([], color="black", linewidth=1, label="measured")
        signal.plot([], color="tab:blue", linewidth=1, label="predicted")
        errors.plot([], color="tab:orange", linewidth=1, label="frozen")
        if self._history.learning:
            errors.plot([], color="tab:blue", linewidth=1, label="adapting")
        label = output.name + (f" [{output.unit}]" if output.unit else "")
        signal.set_ylabel(printable(label), parse_math=False)
        errors.set_ylabel("error")
        for axes in (signal, errors):
            axes.legend(loc="upper left", ncols=2)
            axes.grid(alpha=0.3)

    def _save(self, path: str) -> None:
        picture = io.BytesIO()
        self._figure.savefig(picture, format=Path(path).suffix[1:].lower())
        write_atomically(path, picture.getvalue())
