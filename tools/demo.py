"""The demo's experiment: a tank whose pump wears, streamed to a frozen and an adapting model."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from rbfedge.runtime import Model, Predictor
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.stream import Stream
from rbfedge.trainer import Record

from .plants import Tank
from .plants.board import Board
from .report import drawing

__all__ = ["DRIFT", "DRIFT_END", "DRIFT_START", "Outcome", "figure", "log_tank", "stream_worn_tank"]

TRAINING_ROWS, STREAMED_ROWS = 1500, 3000
DRIFT, DRIFT_START, DRIFT_END = 0.2, 800, 1400


@dataclass(frozen=True)
class Outcome:
    """The streamed levels and both models' one-step predictions of them, each (N,)."""

    port: str
    level: Floats
    frozen: Floats
    adapting: Floats

    def errors(self, rows: slice) -> tuple[float, float]:
        """The RMSE of the frozen and of the adapting model over these rows."""
        misses = (self.level - np.array([self.frozen, self.adapting]))[:, rows]
        frozen, adapting = np.sqrt(np.nanmean(misses**2, axis=1))
        return float(frozen), float(adapting)


def log_tank() -> Record:
    """A record of the healthy tank."""
    u, y = Tank(seed=0).log(TRAINING_ROWS)
    return Record(u.round(4), y.round(3), ("u",), ("y",), ("L/s",), ("cm",), Tank.sample_time)


def stream_worn_tank(model: Model) -> Outcome:
    """Run `model` on a serial port, behind which the pump loses part of its flow."""
    tank = Tank(drift=DRIFT, drift_start=DRIFT_START, drift_samples=DRIFT_END - DRIFT_START, seed=1)
    with (
        Board(tank, rate=0, samples=STREAMED_ROWS) as board,
        Stream(model, board.port, samples=STREAMED_ROWS, timeout=10) as stream,
    ):
        batches = [(batch.u, batch.y, batch.predicted) for batch in stream]
    u, y, adapting = (np.concatenate(part)[:, 0] for part in zip(*batches, strict=True))
    return Outcome(board.port, y, Predictor(model, adapt="off").run(u, y), adapting)


def figure(outcome: Outcome) -> Figure:
    """The level, and below it each model's error."""
    drawn, (top, bottom) = drawing.panels(2, columns=1, height=2.0, row_gap=0.6)
    top.plot(outcome.level, color=drawing.INK, linewidth=0.8)
    drawing.title(top, "Tank level (cm)")
    bottom.plot(outcome.level - outcome.frozen, color=drawing.ONE_STEP, lw=0.8, label="frozen")
    bottom.plot(outcome.level - outcome.adapting, color=drawing.FREE_RUN, lw=0.8, label="adapting")
    drawing.title(bottom, "One-step prediction error (cm)")
    bottom.set_xlabel("sample")
    for axes in (top, bottom):
        axes.axvspan(DRIFT_START, DRIFT_END, color=drawing.BAND, zorder=0)
    wear = f"the pump loses {DRIFT:.0%}"
    middle = (DRIFT_START + DRIFT_END) / 2
    top.annotate(wear, (middle, 1.02), xycoords=("data", top), ha="center", fontsize=9.5)
    bottom.legend(loc="lower left", frameon=False)
    return drawn
