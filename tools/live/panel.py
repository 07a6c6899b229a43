"""The live panel, on standard error."""

import math

import numpy as np
from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel as Frame
from rich.table import Table
from rich.text import Text

from rbfedge.runtime import Status
from rbfedge.runtime.stream.encoding import STATUS_NAMES, STATUS_WORDS
from rbfedge.runtime.stream.output import RowOutput
from rbfedge.runtime.text import printable

from ..accounts import account, faults
from .history import LENGTH, History

__all__ = ["Panel"]

MOST_OUTPUTS = 8
FLAGS = (Status.MISSING, Status.OUTLIER, Status.OUT_OF_RANGE, Status.DRIFT)


class Panel:
    """Shows the rate, the latency, both models' errors and the faults. Notes scroll above it."""

    interval = 0.25  # seconds

    def __init__(self, history: History, output: RowOutput, hint: str) -> None:
        self._history, self._output, self._hint = history, output, hint
        console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        self._live = Live(console=console, auto_refresh=False, redirect_stdout=False)
        self._live.start()

    def draw(self) -> None:
        """Show the present state."""
        stream = self._history.stream
        title = Text(printable(f"{stream.source.name}, learning: {stream.predictor.rule.adapt}"))
        body = Group(self._summary(), self._outputs())
        self._live.update(Frame(body, title=title, subtitle=self._hint, expand=False), refresh=True)

    def close(self) -> None:
        """Leave the last state on the screen."""
        self.draw()
        self._live.stop()

    def _summary(self) -> RenderableType:
        history, stream = self._history, self._history.stream
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="bold")
        grid.add_row("samples", f"{stream.rows:,} at {history.rate():,.1f} per second")
        grid.add_row("input", account(stream.counts, **faults(stream, self._output)))
        if history.last:
            median, worst = np.percentile(history.latencies, [50, 99]) * 1e3
            grid.add_row("latency", f"{median:.2f} ms median, {worst:.2f} ms 99th percentile")
            status = STATUS_WORDS[history.last.status[-1]].decode()
            grid.add_row("status", Text(status, "green" if status == "ok" else "yellow"))
            seen = (f"{STATUS_NAMES[flag]} {history.count(flag):,}" for flag in FLAGS)
            grid.add_row("so far", ", ".join(seen))
        return grid

    def _outputs(self) -> RenderableType:
        history, last = self._history, self._history.last
        if last is None:
            return Text("waiting for the first sample", "yellow")
        _, predicted, frozen = history.recent()
        columns = {
            "measured": last.y[-1],
            "predicted": last.predicted[-1],
            "forecast": last.ahead[-1],
            "frozen\nRMSE": history.error(frozen),
        } | ({"adapting\nRMSE": history.error(predicted)} if history.learning else {})
        table = Table("output", box=box.SIMPLE_HEAD, caption=f"RMSE of the last {LENGTH} samples")
        for heading in columns:
            table.add_column(heading, justify="right", min_width=9)
        for i, name in enumerate(history.stream.model.output_names[:MOST_OUTPUTS]):
            cells = ("-" if math.isnan(row[i]) else f"{row[i]:#.5g}" for row in columns.values())
            table.add_row(Text(printable(name)), *cells)
        return table
