"""A predictor that runs on a source."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rbfedge.cython_ext.rows import any_marked, split_columns

from ..arrays import Floats
from ..errors import RbfEdgeError
from ..model import Model
from ..offline import MAX_HORIZON
from ..options import check_count
from ..predictor import Predictor, Trace
from .blocks import Blocks
from .checkpoints import Checkpoints
from .columns import Request
from .counts import Counts
from .decoder import Marks, stretches
from .encoding import labelled_line
from .ports import open_source
from .receiver import Receiver
from .sources import Source

__all__ = ["Batch", "Stream", "trace_across_breaks"]


class Batch(NamedTuple):
    """The samples that one read brought, a row each.

    `time` is (N, 1), or (N, 0) if the source has none. The next five are as in `Predictor.trace`.
    `status` holds `Status` flags, with GAP or REBOOT on the first sample after a break.
    """

    time: Floats
    u: Floats
    y: Floats
    predicted: Floats
    ahead: Floats
    margin: Floats
    status: NDArray[np.uint8]


class Stream:
    """Predicts and learns on the samples of a port, a pyserial URL, a file or `-`.

    Iterating gives a `Batch` as soon as one or more samples have come. Close the stream, or use
    it in a `with` block, to release the port and write the last checkpoint.

    Parameters
    ----------
    predictor
        A `Predictor`, or a `Model` to run with the default learning.
    source
        A name, or what `open_source` returned for one that needs a baud rate or other options.
    horizon
        How many samples ahead to forecast, with the input held.
    columns, time
        Names for the source's columns from left to right, and the name of its time column ("" for
        none). By default both are found.
    samples, timeout
        End after this many samples; fail after this many seconds without one.
    write_back
        Send each forecast to the board.
    save, save_every
        The checkpoint to resume from and to keep, and the seconds between saves.
    notify
        Gets a line of text when the link, the rate or a checkpoint needs attention.

    Examples
    --------
    >>> with Stream(load("motor.msgpack"), "/dev/ttyACM0") as stream:  # doctest: +SKIP
    ...     for batch in stream:
    ...         print(batch.y - batch.predicted)
    """

    def __init__(
        self,
        predictor: Predictor | Model,
        source: Source | str | os.PathLike[str],
        *,
        horizon: int = 1,
        columns: Sequence[str] = (),
        time: str | None = None,
        samples: int | None = None,
        timeout: float | None = None,
        write_back: bool = False,
        save: str | os.PathLike[str] | None = None,
        save_every: float = 60.0,
        notify: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.predictor = predictor if isinstance(predictor, Predictor) else Predictor(predictor)
        self.model = model = self.predictor.model
        self.horizon = check_count("horizon", horizon, 1, MAX_HORIZON)
        self.rows = self.unsent = 0  # samples given out, and forecasts that found no room
        self._limit = None if samples is None else check_count("samples", samples, 1, 1 << 62)
        self._blocks = Blocks(model.decimation) if model.decimation > 1 else None
        self._reply_labels = [f"{name}_next" for name in model.output_names] if write_back else []
        self.source = source if isinstance(source, Source) else open_source(source, notify=notify)
        with contextlib.ExitStack() as failing:
            failing.callback(self.source.close)
            if write_back and not self.source.live:
                raise RbfEdgeError(f"{self.source.name} is no port, so nothing can be written back")
            self._checkpoints = (
                Checkpoints(self.predictor, save, save_every, notify) if save else None
            )
            failing.pop_all()
        wanted = model.input_names + model.output_names
        request = Request(wanted, tuple(columns), time)
        period = model.sample_time and model.sample_time / model.decimation
        self.receiver = Receiver(
            self.source, request, period=period, timeout=timeout, notify=notify
        )
        self._reads = self._read_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Batch]:
        return filter(None, self._reads)

    def poll(self) -> Iterator[Batch | None]:
        """Like iterating, but gives None every tenth of a second while no sample comes."""
        return self._reads

    @property
    def counts(self) -> Counts:
        """What became of every line so far."""
        return self.receiver.decoder.counts

    def stop(self) -> None:
        """End the iteration soon. This is safe in a signal handler or another thread."""
        self.receiver.stop()

    def close(self) -> None:
        """Release the source, and write the last checkpoint."""
        self.stop()
        self.source.close()
        if self._checkpoints:
            self._checkpoints.save()

    def _read_all(self) -> Iterator[Batch | None]:
        for values, marks in self.receiver:
            if self._blocks and len(marks):
                values, marks = self._blocks.average(values, marks)
            if self._limit is not None:
                values, marks = values[: self._limit - self.rows], marks[: self._limit - self.rows]
            yield self._step(values, marks) if len(marks) else None
            if self.rows == self._limit:
                break
            if self._checkpoints:
                self._checkpoints.save_if_due()
        self.receiver.watch.check_timing()

    def _step(self, values: Floats, marks: Marks) -> Batch:
        first_y = values.shape[1] - len(self.model.outputs)
        time, u, y = split_columns(values, first_y - len(self.model.inputs), first_y)
        if any_marked(marks):
            trace = trace_across_breaks(self.predictor, u, y, marks, self.horizon)
        else:
            trace = self.predictor._trace(u, y, self.horizon)
        self.rows += len(marks)
        if self._reply_labels:
            self._write_back(trace.ahead)
        return Batch(time, u, y, *trace)

    def _write_back(self, ahead: Floats) -> None:
        known = ahead[np.isfinite(ahead).all(axis=1)]
        lines = (labelled_line(self._reply_labels, row) for row in known.tolist())
        self.unsent += len(known) - sum(itertools.takewhile(bool, map(self.source.write, lines)))


def trace_across_breaks(
    predictor: Predictor, u: Floats, y: Floats, marks: Marks, horizon: int = 0
) -> Trace:
    """`predictor.trace`, with the lags refilled at each mark and the marks in the status."""
    parts = []
    for rows in stretches(marks):
        if marks[rows.start]:
            predictor.interrupt()
        parts.append(predictor.trace(u[rows], y[rows], horizon))
    predicted, ahead, margin, status = map(np.concatenate, zip(*parts, strict=True))
    return Trace(predicted, ahead, margin, status | marks)
