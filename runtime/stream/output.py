"""Writing rows to a reader that may be slow."""

import collections
import os
import select
import stat
import threading
import time

from .sources import TICK

__all__ = ["RowOutput"]

BACKLOG = 4 << 20  # bytes that may wait for the reader
ATOMIC = 512  # bytes that any pipe with room takes without blocking
GRACE = 1.0  # seconds that the reader still gets after `hurry`


class RowOutput:
    """Writes whole rows to the descriptor `fd`, at once if it has room and else from a thread.

    When the backlog is full, `write` waits for the reader or, if `lossy`, drops the rows and
    counts them in `dropped`.
    """

    def __init__(self, fd: int, lossy: bool) -> None:
        self.dropped = 0
        self._fd, self._lossy = fd, lossy
        self._regular = stat.S_ISREG(os.fstat(fd).st_mode)
        self._roomy = False
        self._backlog: collections.deque[bytes] = collections.deque()
        self._size = 0
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._error: OSError | None = None
        self._deadline = float("inf")

    def write(self, rows: bytes) -> None:
        """Hand over rows that each end with LF. Raises the error of an earlier write."""
        if self._regular or (len(rows) <= ATOMIC and (self._roomy or self._has_room())):
            self._write_all(rows)
        else:
            self._queue(rows)
        # Asked now for the next rows, which then need not wait for the answer.
        self._roomy = not self._regular and self._has_room()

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
            self._wait_until_at_most(float("inf") if self._lossy else BACKLOG)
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
