"""Where a stream's bytes come from: what every source offers, and files and pipes."""

import codecs
import os
import select
import stat
import sys
from abc import ABC, abstractmethod

from ..errors import RbfEdgeError

__all__ = ["CHUNK", "TICK", "FileSource", "LinkLost", "Source"]

CHUNK = 1 << 17  # bytes that are read at a time
TICK = 0.1  # seconds that a read waits, so that timers and signals are served


class LinkLost(Exception):
    """Bytes were lost here. Later reads try to make the link again."""


class Source(ABC):
    """A `live` source cannot wait for its reader. `mid_sample`: it was talking when opened."""

    name: str
    live = False
    mid_sample = False
    connected = True

    @abstractmethod
    def read(self) -> bytes:
        """What has come, or nothing after a short wait. Raises EOFError at the end."""

    def write(self, line: bytes, patience: float = 0.0) -> bool:
        """Send a whole line, or return False if there was no room within `patience` seconds."""
        raise RbfEdgeError(f"{self.name} is no port, so nothing can be sent to it")

    @abstractmethod
    def close(self) -> None:
        """Let go of the source."""


class FileSource(Source):
    """A file or a pipe; `-` is standard input."""

    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == "-" else path
        try:
            target = sys.stdin.fileno() if path == "-" else path
            self._file = open(target, "rb", buffering=0, closefd=path != "-")  # noqa: SIM115
        except OSError as error:
            raise RbfEdgeError(f"cannot read {path}: {error.strerror}; check the path") from None
        regular = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._may_stall = not regular and os.name == "posix"
        self._started = False
        self._utf16: codecs.IncrementalDecoder | None = None

    def read(self) -> bytes:
        if self._may_stall and not select.select([self._file], [], [], TICK)[0]:
            return b""
        data = self._file.read(CHUNK)
        if not data:
            raise EOFError
        if not self._started and data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            self._utf16 = codecs.getincrementaldecoder("utf-16")("replace")
        self._started = True
        return self._utf16.decode(data).encode() if self._utf16 else data

    def close(self) -> None:
        self._file.close()
