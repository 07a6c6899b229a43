"""The displays of one stream, each redrawn at its own pace."""

import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Protocol, Self

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.stream import Batch, Stream
from rbfedge.runtime.stream.output import RowOutput

from .history import History

__all__ = ["Views"]

DRAWING_SHARE = 0.2  # of the time, at most, so that a slow display does not starve the port


class _View(Protocol):
    interval: float

    def draw(self) -> None: ...
    def close(self) -> None: ...


class Views:
    """A `panel` if rich is installed, and a chart in a `window` or a `picture` file.

    `replace_rows` is set when the rows would scroll the panel off the same terminal.
    """

    def __init__(
        self,
        stream: Stream,
        output: RowOutput,
        notify: Callable[[str], None],
        *,
        panel: bool,
        window: bool,
        picture: str | None,
    ) -> None:
        self._history = History(stream)
        self._due: dict[_View, float] = {}
        self.replace_rows = False
        if window or picture:
            if not find_spec("matplotlib"):
                raise RbfEdgeError("a chart needs matplotlib; run pip install matplotlib")
            from .chart import Chart

            self._due[Chart(self._history, window, picture, notify)] = 0.0
        if panel and find_spec("rich"):
            from .panel import Panel

            self.replace_rows = sys.stdout.isatty()
            hint = "for the rows add > run.csv or --no-panel; " * self.replace_rows + "Ctrl-C stops"
            self._due[Panel(self._history, output, hint)] = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for view in reversed(self._due):
            view.close()

    def update(self, batch: Batch | None) -> None:
        """Take in a batch, if there is one, and redraw what is due."""
        if not self._due:
            return
        if batch:
            self._history.add(batch)
        for view, due in self._due.items():
            if (start := time.monotonic()) >= due:
                view.draw()
                spent = time.monotonic() - start
                self._due[view] = start + max(view.interval, spent / DRAWING_SHARE)
