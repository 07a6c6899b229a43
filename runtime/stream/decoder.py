"""Bytes in, samples out, whatever the format, with every break marked."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbfedge.cython_ext.clock import GAP, REBOOT, Clock
from rbfedge.cython_ext.frames import FrameScanner
from rbfedge.cython_ext.rows import any_marked

from ..arrays import Floats
from ..errors import RbfEdgeError
from ..names import seconds_per_tick
from .columns import Choice, Request, choose
from .counts import Counts
from .layout import Layout
from .text_reader import TextReader

__all__ = ["Capture", "Decoder", "Marks", "read_capture", "stretches", "with_breaks"]

Marks = NDArray[np.uint8]
"""One byte per sample: GAP or REBOOT if it does not follow on from the sample before."""


class Decoder:
    """Reads a stream in pieces of any size.

    Parameters
    ----------
    request
        The columns to read. By default, all that hold numbers.
    live
        Whether the bytes come from a port, whose first and last lines may be cut.
    period
        The seconds between samples that the reader expects, if it knows.
    notify
        Gets a line of text for anything that the user should know.

    Examples
    --------
    >>> decoder = Decoder(Request(("u", "y")))
    >>> decoder.feed(b"y,u\\n53.8,0.5\\n53.")[0]
    array([[ 0.5, 53.8]])
    """

    def __init__(
        self,
        request: Request | None = None,
        *,
        live: bool = False,
        period: float | None = None,
        notify: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._request, self._period = request or Request(), period
        self.text = TextReader(self._request, live, notify)
        self.choice: Choice | None = None
        self.clock: Clock | None = None
        self.samples = self._gaps = self._reboots = self._reconnects = 0
        self._frames = FrameScanner()
        self._framed = False

    def feed(self, data: bytes) -> tuple[Floats, Marks]:
        """The samples that `data` completes: values (N, len(choice.names)) and marks (N,)."""
        if self._framed or not self.samples:
            values, marks = self._frames.feed(data)
            if self._frames.used:
                return self._checked(self._from_frames(values), marks)
        self.text.feed(data)
        return self._checked(*self.text.scanner.take())

    def interrupt(self) -> None:
        """The link broke and will be made again."""
        self._reconnects += 1
        self._frames.cut()
        self.text.interrupt()

    def finish(self, whole: bool = True) -> tuple[Floats, Marks]:
        """The samples that only the end completes. Unless `whole`, the last line may be cut."""
        if self._framed:
            self._frames.cut()
            return self.feed(b"")
        self.text.finish(whole)
        return self._checked(*self.text.scanner.take())

    @property
    def counts(self) -> Counts:
        """What became of the lines so far."""
        breaks = (self.samples, self._gaps, self._reboots, self._reconnects)
        if self._framed:
            frames, used = self._frames.frames, self._frames.used
            return Counts(frames, used, 0, frames - used, *breaks)
        scanner = self.text.scanner
        text, damaged = self.text.text + scanner.blank, self.text.damaged + scanner.abandoned
        return Counts(scanner.lines, scanner.used, text, damaged, *breaks)

    def _from_frames(self, values: Floats) -> Floats:
        if not self._framed or self.choice is None:
            self.choice = choose(Layout(b",", (), values[:1].tolist(), 0), self._request)
            self._framed = True
        return values[:, self.choice.fields]

    def _checked(self, values: Floats, marks: Marks) -> tuple[Floats, Marks]:
        if not self.samples and len(marks):
            self._begin()
            marks[0] = 0  # nothing came before the first sample
        if self.clock is not None:
            self.clock.check(values, marks)
        self.samples += len(marks)
        if any_marked(marks):
            marks[marks > REBOOT] = REBOOT
            self._gaps += int(np.count_nonzero(marks == GAP))
            self._reboots += int(np.count_nonzero(marks == REBOOT))
        return values, marks

    def _begin(self) -> None:
        self.choice = self.choice or self.text.choice
        if self.choice and self.choice.timed and not self._framed:
            tick = seconds_per_tick(self.choice.names[0])
            self.clock = Clock(round(self._period / tick, 3) if self._period and tick else math.nan)


class Capture(NamedTuple):
    """The columns of a saved stream. `values` has a row of NaN at each break.

    If `timed`, the first column is the time. Unless `named`, the names are made up.
    """

    names: tuple[str, ...]
    values: Floats
    timed: bool
    named: bool
    counts: Counts


def read_capture(data: bytes) -> Capture:
    """Read every column of numbers from what a terminal saved, in any of the stream's formats."""
    decoder = Decoder()
    parts = [with_breaks(*part) for part in (decoder.feed(data), decoder.finish()) if len(part[1])]
    if decoder.choice is None:
        raise RbfEdgeError("no line holds a sample; give columns of numbers, or label:value pairs")
    _, names, timed, named = decoder.choice
    return Capture(names, np.concatenate(parts), timed, named, decoder.counts)


def with_breaks(values: Floats, marks: Marks) -> Floats:
    """`values` with a row of NaN before each marked one, which is how a record holds a break."""
    return np.insert(values, np.flatnonzero(marks), np.nan, axis=0)


def stretches(marks: Marks) -> list[slice]:
    """The runs of rows between breaks. Only a run's first row can have a mark."""
    edges = [0, *(np.flatnonzero(marks[1:]) + 1).tolist(), len(marks)]
    return list(itertools.starmap(slice, itertools.pairwise(edges)))
