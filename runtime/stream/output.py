"""Writing rows to a reader that may be slow."""

import collections
import math
import os
import select
import stat
import threading
import time

from .sources import TICK

__all__ = ["RowOutput"]

BACKLOG = 4 << 20  # bytes that may wait for the reader
ATOMIC = 512  # bytes that any pipe with room takes without blocking, in any number of writes
GRACE = 1.0  # seconds that the reader still gets after `hurry`


class RowOutput:
    """Writes whole rows to the descriptor `fd`, at once if it has room and else from a thread.

    When the backlog is full, `write` waits for the reader or, if `lossy`, drops the rows and
    counts them in `dropped`.
    """

    def __init__(self, fd: int, lossy: bool) -> None:
        self.dropped = 0
        self._fd, self._lossy = fd, lossy
        self._room = math.inf if stat.S_ISREG(os.fstat(fd).st_mode) else 0  # bytes sure to fit
        self._backlog: collections.deque[bytes] = collections.deque()
        self._size = 0
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._error: OSError | None = None
        self._deadline = math.inf

    def write(self, rows: bytes) -> None:
        """Hand over rows that each end with LF. Raises the error of an earlier write."""
        if len(rows) > self._room:
            self._room = ATOMIC if self._has_room() else 0
        if len(rows) <= self._room:
            self._write_all(rows)
            self._room -= len(rows)
        else:
            self._queue(rows)
            self._room = 0

    def hurry(self) -> None:
        """Stop waiting for the reader soon. This is safe in a signal handler."""
        self._deadline = time.monotonic() + GRACE

    def flush(self) -> None:
        """Wait until the reader has every row."""
        with self._changed:
            self._wait_until_at_most(0)
            self.dropped += sum(rows.count(b"\n") for rows in self._backlog)

    def _queue(self, rows: bytes) -> None:
        with self._changed:
            self._wait_until_at_most(math.inf if self._lossy else BACKLOG)
            if self._size > BACKLOG:
                self.dropped += rows.count(b"\n")
                return
            self._backlog.append(rows)
            self._size += len(rows)
            self._changed.notify_all()
        if self._thread is None:
            self._thread = threading.Thread(target=self._drain, daemon=True)
            self._thread.start()

    def _has_room(self) -> bool:
        idle = os.name == "posix" and not self._size
        return idle and bool(select.select([], [self._fd], [], 0)[1])

    def _wait_until_at_most(self, size: float) -> None:
        while self._size > size and not self._error and time.monotonic() < self._deadline:
            self._changed.wait(TICK)
        if self._error:
            raise self._error

    def _drain(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._backlog)
            try:
                self._write_all(self._backlog[0])
            except OSError as error:
                self._error = error
                return
            with self._changed:
                self._size -= len(self._backlog.popleft())
                self._changed.notify_all()

    def _write_all(self, rows: bytes) -> None:
        while rows:
            rows = rows[os.write(self._fd, rows) :]
