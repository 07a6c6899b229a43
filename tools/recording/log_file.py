"""A CSV log that holds whole rows whenever it is cut off."""

import io
import os
import time
from collections.abc import Sequence

from rbfedge.cython_ext.rows import format_rows
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.errors import RbfEdgeError
from rbfedge.runtime.stream.decoder import Marks, with_breaks
from rbfedge.runtime.stream.encoding import csv_header

__all__ = ["LogFile"]

SYNC_EVERY = 5.0  # seconds of rows that a power cut may cost


class LogFile:
    """The file is made when the first sample comes, so a failed start leaves nothing behind."""

    def __init__(self, path: str, replace: bool = False) -> None:
        if os.path.lexists(path) and not os.path.isfile(path):
            raise RbfEdgeError(f"{path} is not a file; give the name of a CSV file to make")
        if os.path.exists(path) and not replace:
            raise RbfEdgeError(f"{path} exists; choose a new name, or replace it with --force")
        if not os.access(os.path.dirname(path) or ".", os.W_OK):
            raise RbfEdgeError(f"cannot write {path}; choose a folder that is writable")
        self.samples = 0
        self._path, self._mode = path, "w" if replace else "x"
        self._file: io.FileIO | None = None
        self._size = 0
        self._synced = time.monotonic()

    def append(self, names: Sequence[str], values: Floats, marks: Marks) -> None:
        """Add samples, with an empty row at each break."""
        rows = format_rows((with_breaks(values, marks),))
        if len(names) == 1:  # readers skip an empty line, which would hide the break
            rows = b"".join((row or b"nan") + b"\n" for row in rows.splitlines())
        try:
            if self._file is None:
                self._file, rows = io.FileIO(self._path, self._mode), csv_header(names) + rows
            _write_whole(self._file, rows, self._size)
            if time.monotonic() - self._synced > SYNC_EVERY:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            raise RbfEdgeError(
                f"cannot write {self._path}: {error.strerror}; it keeps {self.samples:,} samples"
            ) from None
        self._size += len(rows)
        self.samples += len(values)

    def close(self) -> None:
        """Put the last rows on the disk."""
        if self._file is not None:
            with self._file:
                os.fsync(self._file.fileno())


def _write_whole(file: io.FileIO, rows: bytes, size: int) -> None:
    try:
        while rows:
            rows = rows[file.write(rows) :]
    except OSError:
        file.truncate(size)  # half a number would read as another number
        raise
