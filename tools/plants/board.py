"""A simulated plant behind a serial port."""

import contextlib
import math
import os
import select
import threading
import time
from typing import Self

from rbfedge.cython_ext.lines import MAX_LINE, split
from rbfedge.runtime.stream.layout import LABELLED
from rbfedge.runtime.stream.sources import TICK

from .base import Plant
from .formats import FORMATS
from .wires import PseudoTerminal, Socket, Wire

__all__ = ["Board"]

BURST = 32  # samples that are sent together when the board is behind its rate


class Board:
    """Sends the samples of `plant` to whoever opens `port`, and obeys the inputs that they send.

    The plant stands still while no host listens, and moves its own inputs by `signal` until one
    drives them. `rate` is in samples per second (0: as fast as they are read), while the time
    column keeps the plant's own time. After `samples` the board hangs up.

    Call `run`, or use a `with` block to run it in a thread.

    Examples
    --------
    >>> from rbfedge.tools.plants import Tank
    >>> with Board(Tank(), rate=0, samples=500) as board:  # doctest: +SKIP
    ...     batches = list(Stream(model, board.port))
    """

    def __init__(
        self,
        plant: Plant,
        *,
        rate: float = 50.0,
        samples: int | None = None,
        signal: str = "levels",
        form: str = "labelled",
        socket: bool = False,
    ) -> None:
        self._plant, self._rate, self._encode = plant, rate, FORMATS[form]
        self._left = math.inf if samples is None else samples
        self._own_inputs = plant.excitation(signal)
        self._inputs = [low for low, _ in plant.limits]
        self._driven_until = 0.0  # the sample at which the plant takes its inputs back
        self._heard = b""
        self._stopped = False
        self._thread = threading.Thread(target=self.run, daemon=True)
        self._wire: Wire = PseudoTerminal() if hasattr(os, "openpty") and not socket else Socket()
        self.port = self._wire.name

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self._thread.join()

    def stop(self) -> None:
        """Make `run` return soon. This is safe in a signal handler or another thread."""
        self._stopped = True

    def run(self) -> None:
        """Serve one host after another."""
        with contextlib.closing(self._wire):
            while self._left and not self._stopped:
                if self._wire.accept():
                    try:
                        self._serve()
                    except OSError:
                        self._wire.forget()
                    if self._driven_until == math.inf:
                        self._driven_until = self._plant.samples + self._plant.hold

    def _serve(self) -> None:
        self._exchange(b"", until=time.monotonic() + TICK)  # a host may flush as it opens
        start, sent = time.monotonic(), 0
        while self._left and not self._stopped:
            due = (time.monotonic() - start) * self._rate + 1 - sent if self._rate else BURST
            count = int(min(max(due, 1), BURST, self._left))
            data = b"".join(self._sample(sent + i) for i in range(count))
            sent, self._left = sent + count, self._left - count
            self._exchange(data, until=start + sent / self._rate if self._rate else 0)
        while not self._stopped and self._wire.unread():
            self._exchange(b"", until=time.monotonic() + TICK)
        self._exchange(b"", until=time.monotonic() + TICK)

    def _sample(self, number: int) -> bytes:
        plant = self._plant
        if plant.samples >= self._driven_until:
            self._inputs = [round(value, 4) for value in next(self._own_inputs)]
        ms = round(plant.samples * plant.sample_time * 1000) % 2**32
        values = [*self._inputs, round(plant.measure(), 3)]
        plant.apply(self._inputs)
        return self._encode(number, ms, [*plant.input_names, plant.output_name], values)

    def _exchange(self, data: bytes, until: float) -> None:
        """Send all of `data`, and listen to the host at least `until` that time."""
        while not self._stopped:
            wait = TICK if data else min(max(until - time.monotonic(), 0), TICK)
            readable, writable, _ = select.select([self._wire], [self._wire] * bool(data), [], wait)
            if readable:
                self._obey(self._wire.receive())
            if writable:
                with contextlib.suppress(BlockingIOError):
                    data = data[self._wire.send(data) :]
            if not data and time.monotonic() >= until:
                return

    def _obey(self, data: bytes) -> None:
        if not data:
            raise ConnectionResetError
        *lines, rest = (self._heard + data).replace(b"\r", b"\n").split(b"\n")
        self._heard = rest[: MAX_LINE + 1]
        labels = [name.encode() for name in self._plant.input_names]
        for label, value in (pair for line in lines for pair in split(line, LABELLED)):
            if label in labels and value is not None and abs(value) < 1e30:
                self._inputs[labels.index(label)] = value
                self._driven_until = math.inf
