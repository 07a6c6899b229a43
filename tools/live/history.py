"""The recent past of a stream, beside what the trained model would have said."""

import collections
import time

import numpy as np

from rbfedge.runtime import Predictor, Status
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.stream import GAP, REBOOT, Batch, Stream
from rbfedge.runtime.stream.engine import trace_across_breaks

__all__ = ["LENGTH", "History"]

LENGTH = 500  # samples that errors are taken over, and that the chart shows
RATE_SPAN = 3.0  # seconds


class History:
    """Runs a frozen twin of the stream's model, so it exists only while someone is watching."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.learning = stream.predictor.rule.adapt != "off"
        self.last: Batch | None = None
        self.statuses = np.zeros(256, dtype=np.int64)  # how often each status byte came
        self.latencies: collections.deque[float] = collections.deque(maxlen=1000)
        self._twin = Predictor(stream.model, adapt="off")
        self._recent = np.zeros((3, 0, len(stream.model.outputs)))
        self._progress = collections.deque([(time.monotonic(), 0)])

    def add(self, batch: Batch) -> None:
        """Take in a batch whose rows have just gone out."""
        self.latencies.append(time.perf_counter() - self.stream.receiver.arrived)
        marks = batch.status & np.uint8(GAP | REBOOT)
        frozen = trace_across_breaks(self._twin, batch.u, batch.y, marks).predicted
        new = np.stack([batch.y[-LENGTH:], batch.predicted[-LENGTH:], frozen[-LENGTH:]])
        self._recent = np.concatenate([self._recent, new], axis=1)[:, -LENGTH:]
        self.statuses += np.bincount(batch.status, minlength=256)
        self.last = batch

    def recent(self) -> tuple[Floats, Floats, Floats]:
        """The measured outputs, their predictions, and the frozen model's."""
        return self._recent[0], self._recent[1], self._recent[2]

    def error(self, predictions: Floats) -> Floats:
        """The recent root mean square error of each output; NaN before the first prediction."""
        with np.errstate(invalid="ignore", over="ignore"):
            squares = (self._recent[0] - predictions) ** 2
            error: Floats = np.sqrt(np.nansum(squares, axis=0) / np.isfinite(squares).sum(axis=0))
        return error

    def count(self, flag: Status) -> int:
        """The samples so far that had `flag`."""
        return int(self.statuses[np.arange(256) & flag.value > 0].sum())

    def rate(self) -> float:
        """Samples per second lately. Slow plants get a span that holds a few samples."""
        now, rows = time.monotonic(), self.stream.rows
        if rows != self._progress[-1][1]:
            self._progress.append((now, rows))
        while len(self._progress) > 5 and now - self._progress[0][0] > RATE_SPAN:
            self._progress.popleft()
        since, before = self._progress[0]
        return (rows - before) / max(now - since, 1e-9)
