"""Writing rows to a reader that may be slow."""

import collections
import contextlib
import math
import os
import select
import stat
import sys
import threading
import time

from .sources import TICK

if sys.platform == "linux":
    import fcntl
    import termios

__all__ = ["RowOutput"]

BACKLOG = 4 << 20  # bytes that may wait for the reader
PIPE = 1 << 20  # bytes; the most that Linux gives a pipe without privileges
ATOMIC = 512  # bytes that any pipe with room takes without blocking
CATCH_UP = 0.5  # seconds that a port can wait, once, for the reader to clear a full backlog
GRACE = 1.0  # seconds that the reader still gets after `hurry`


class RowOutput:
    """Writes whole rows to the descriptor `fd`, at once if it has room and else from a thread.

    When the backlog is full, `write` waits for the reader. If `lossy` it waits only a moment, and
    a reader that is still behind then loses rows, which are counted in `dropped`.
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
        self._behind = False
        self._capacity = _widen(fd)

    def write(self, rows: bytes) -> None:
        """Hand over rows that each end with LF. Raises the error of an earlier write."""
        self._find_room(len(rows))
        if len(rows) <= self._room:
            self._write_all(rows)
            self._room -= len(rows)
            self._find_room(2 * len(rows))  # now, so that the next rows need not wait for it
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
            if self._lossy:
                self._let_catch_up()
            else:
                self._wait_until_at_most(BACKLOG)
            if self._size > BACKLOG:
                self.dropped += rows.count(b"\n")
                return
            self._backlog.append(rows)
            self._size += len(rows)
            self._changed.notify_all()
        if self._thread is None:
            self._thread = threading.Thread(target=self._drain, daemon=True)
            self._thread.start()

    def _let_catch_up(self) -> None:
        """A burst fills the backlog in milliseconds, which says nothing against the reader."""
        waits = self._size > BACKLOG and not self._behind
        self._wait_until_at_most(0, CATCH_UP if waits else 0)
        self._behind = self._size > 0 and (self._behind or waits)

    def _find_room(self, size: int) -> None:
        if size > self._room:
            idle = os.name == "posix" and not self._size
            self._room = _room_in(self._fd, self._capacity) if idle else 0

    def _wait_until_at_most(self, size: int, seconds: float = math.inf) -> None:
        end = time.monotonic() + seconds
        while self._size > size and not self._error and time.monotonic() < min(end, self._deadline):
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


def _widen(fd: int) -> int:
    """Let a pipe take many batches of rows. Returns its capacity, or 0 if that is unknown."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # it is no pipe, or may not grow
            return fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, PIPE)
    return 0


def _room_in(fd: int, capacity: int) -> int:
    """The bytes that can be written without blocking, in any number of writes."""
    if not select.select([], [fd], [], 0)[1]:
        return 0
    if sys.platform == "linux" and capacity:
        unread = int.from_bytes(fcntl.ioctl(fd, termios.FIONREAD, bytes(4)), sys.byteorder)
        return max(capacity // 4 - unread, ATOMIC)  # its pages may be only half filled
    return ATOMIC
