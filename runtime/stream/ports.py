"""A serial port or a pyserial URL that is read in bulk, never blocks a write, and reconnects."""

import contextlib
import io
import os
import re
import select
import stat
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import devices
from .sources import CHUNK, TICK, FileSource, LinkLost, Source

if TYPE_CHECKING:
    import serial

__all__ = ["BAUD", "Port", "open_source"]

BAUD = 115200
QUIET = 0.03  # seconds; a sample that is on its way shows within this, even through an FTDI chip
PIECE = 1 << 15  # bytes in a read; a socket may have so many waiting
_PSEUDO_TERMINAL = re.compile(r"/dev/(pts/|ttys)\d+")


def open_source(
    name: str | os.PathLike[str],
    *,
    baud: int = BAUD,
    dtr: bool = True,
    rts: bool = True,
    reconnect: bool = True,
    notify: Callable[[str], None] = lambda text: None,
) -> Source:
    """Open a port, a pyserial URL, a file, or standard input as `-`. See `Port` for the options."""
    name = os.fspath(name)
    if name == "-" or (os.path.exists(name) and not stat.S_ISCHR(os.stat(name).st_mode)):
        return FileSource(name)
    return Port(name, baud=baud, dtr=dtr, rts=rts, reconnect=reconnect, notify=notify)


class Port(Source):
    """An open port. With `dtr` or `rts` off, many boards do not reset when it opens.

    After a loss it is opened again as soon as it is back, under whatever name. Without
    `reconnect` a loss is the end, and so it is for a bare pseudo-terminal: the next one to get
    that number would be someone else's.
    """

    live = True

    def __init__(
        self,
        name: str,
        *,
        baud: int = BAUD,
        dtr: bool = True,
        rts: bool = True,
        reconnect: bool = True,
        notify: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.name, self.baud = name, baud
        self._dtr, self._rts, self._notify = dtr, rts, notify
        self._reconnect = reconnect and not _PSEUDO_TERMINAL.fullmatch(name)
        self._port: serial.Serial | None = None
        self._fd: int | None = None
        self._unsent = b""
        try:
            self._open(name)
        except (OSError, OverflowError, ValueError) as error:
            raise devices.explain(name, error) from None
        virtual = "://" in name or _PSEUDO_TERMINAL.fullmatch(os.path.realpath(name))
        self._identity = None if virtual else devices.identify(name)
        self.mid_sample = not virtual and self._is_talking()

    def read(self) -> bytes:
        if self._port is None:
            self._try_again()
            return b""
        try:
            if self._fd is not None:
                return _read_descriptor(self._fd)
            first = self._port.read(1)
            return first + self._port.read(min(self._port.in_waiting, CHUNK))
        except OSError:
            self.close()  # at once, or the device would come back under another name
            if not self._reconnect:
                raise EOFError from None
            self._notify(f"lost {self.name}; waiting for it to come back")
            raise LinkLost from None

    def write(self, line: bytes, patience: float = 0.0) -> bool:
        if self._port is None:
            return False
        try:
            if self._fd is None:
                self._port.write(line)
                return True
            if not self._flush(self._fd, patience):
                return False
            self._unsent = line
            return self._flush(self._fd, patience) or not patience
        except OSError:
            return False  # if the link is gone, the next read finds out

    def close(self) -> None:
        port, self._port, self._fd, self._unsent = self._port, None, None, b""
        self.connected = False
        if port is not None:
            with contextlib.suppress(OSError):
                port.close()

    def _open(self, name: str) -> None:
        import serial

        port = serial.serial_for_url(name, self.baud, timeout=TICK, do_not_open=True)
        port.dtr, port.rts, port.exclusive = self._dtr, self._rts, True
        if not name.startswith("rfc2217:"):  # which refuses a time-out on writes
            port.write_timeout = TICK
        # pyserial drops what is waiting as it opens, and a header that is sent once may be there.
        vars(port).update(reset_input_buffer=lambda: None, _reset_input_buffer=lambda: None)
        port.open()
        with contextlib.suppress(AttributeError, NotImplementedError, ValueError):
            port.set_low_latency_mode(True)  # stops a USB adapter from batching for 16 ms
        with contextlib.suppress(io.UnsupportedOperation):
            self._fd = port.fileno() if os.name == "posix" else None
        self._port, self.connected = port, True

    def _is_talking(self) -> bool:
        time.sleep(QUIET)
        return self._port is not None and self._port.in_waiting > 0

    def _try_again(self) -> None:
        time.sleep(TICK)
        name = devices.locate(self._identity) if self._identity else self.name
        if name is not None:
            with contextlib.suppress(OSError, ValueError):
                self._open(name)
                self._notify(f"{self.name} is back" + (f" as {name}" if name != self.name else ""))

    def _flush(self, fd: int, patience: float) -> bool:
        """Send the rest of the last line: the board must never see half of one."""
        deadline = time.monotonic() + patience
        while self._unsent and select.select([], [fd], [], max(deadline - time.monotonic(), 0))[1]:
            self._unsent = self._unsent[os.write(fd, self._unsent) :]
        return not self._unsent


def _read_descriptor(fd: int) -> bytes:
    """Reads once, so that the kernel fetches a terminal's next 4 kB while these are worked on."""
    if not select.select([fd], [], [], TICK)[0]:
        return b""
    try:
        data = os.read(fd, PIECE)
    except BlockingIOError:
        return b""
    if not data:
        raise ConnectionResetError
    return data
