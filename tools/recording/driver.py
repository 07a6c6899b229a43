"""Moving a board's inputs, at the pace of its own samples."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.errors import RbfEdgeError
from rbfedge.runtime.stream import Source
from rbfedge.runtime.stream.encoding import labelled_line

from ..plants import excite

__all__ = ["Drive", "Driver"]

PATIENCE = 2.0  # seconds for the rest values to get through


class Drive(NamedTuple):
    """An input, the limits within which it moves, and where it is left."""

    name: str
    low: float
    high: float
    rest: float


class Driver:
    """Sends the next value of an excitation `signal` after each sample that the board reports."""

    def __init__(
        self,
        source: Source,
        drives: Sequence[Drive],
        signal: str,
        hold: int,
        seed: int,
        notify: Callable[[str], None],
    ) -> None:
        self._source, self._notify = source, notify
        self._names, self._rests = [d.name for d in drives], [d.rest for d in drives]
        if len(set(self._names)) < len(drives):
            raise RbfEdgeError("an input is named twice; give --drive once for each")
        self._signal = excite(signal, [(d.low, d.high) for d in drives], hold=hold, seed=abs(seed))
        self._reported: list[Floats] = []
        self._unchecked = 4 * hold + 20  # samples within which every signal has moved
        source.write(labelled_line(self._names, self._rests))  # some links wait for the host

    def advance(self, columns: Sequence[str], values: Floats) -> None:
        """Move on by the samples `values`, whose columns must hold the driven inputs."""
        if missing := [name for name in self._names if name not in columns]:
            raise RbfEdgeError(
                f"the board reports {', '.join(columns)} but no {missing[0]}, so the log would "
                "lack that input; drive one that it reports, or name its columns with --columns"
            )
        now = next(itertools.islice(self._signal, len(values) - 1, None))
        self._source.write(labelled_line(self._names, now))
        if self._unchecked > 0:
            self._check_obeyed(values[:, columns.index(self._names[0])])

    def rest(self) -> None:
        """Leave the inputs at rest, or say that this failed."""
        line = labelled_line(self._names, self._rests)
        if not self._source.write(line, PATIENCE):
            self._notify(
                f"could not send {line.decode().strip()}; bring the plant to rest yourself"
            )

    def _check_obeyed(self, reported: Floats) -> None:
        self._reported.append(reported)
        self._unchecked -= 1
        if self._unchecked == 0 and len(np.unique(np.concatenate(self._reported))) == 1:
            name = self._names[0]
            self._notify(f"{name} has not moved; check that the board obeys lines like {name}:1")
