"""Telling file formats apart by their content, and unpacking them."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO

from rbfedge.runtime import RbfEdgeError

from . import arrays, limits
from .capture import is_capture, read_capture
from .delimited import read_delimited
from .layout import are_whole_lines
from .table import Table
from .text import Text
from .workbook import read_workbook

__all__ = ["read_table"]

_ZIP = b"PK\3\4"
_HDF5 = b"\x89HDF\r\n"
# A list of rows, or an object of long lists or numbered cells. JSON lines are a capture.
_JSON_DOCUMENT = re.compile(r'\s*(\[\s*[\[{]|\{[^\[}]*\[[^\]]{100}|\{\s*"[^"]*":\s*\{\s*"0":)')
_TRUSTED_BYTES = 64 << 20  # this much is unpacked without measuring the rest first


def read_table(path: str, sheet: str | int | None, decimal: str | None) -> Table:
    """The columns of a file in any known format. The path "-" is the standard input."""
    with _library_errors():
        stored = _opened(path)
    with stored:
        with _library_errors():
            file = _unpacked(stored)
            table = _read_binary(file, sheet, decimal)
        if table is None:
            table = _read_text(Text(file), decimal)
    if not len(table):
        raise RbfEdgeError(
            "it holds no rows of numbers; give delimited text, a terminal capture, a spreadsheet, "
            "or a .mat, .npy, .npz or Parquet file"
        )
    return table


@contextmanager
def _library_errors() -> Iterator[None]:
    """Each library has its own errors for a damaged file."""
    try:
        yield
    except RbfEdgeError, MemoryError, ImportError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise RbfEdgeError(f"cannot open it: {error.strerror}") from None
        raise RbfEdgeError(f"it is damaged or incomplete ({error}); save it again") from error


def _opened(path: str) -> BinaryIO:
    if os.path.isfile(path):
        limits.check_bytes(os.path.getsize(path))
        return open(path, "rb")
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as pipe:
        if pipe.isatty():
            raise RbfEdgeError("it is a port or a terminal; log it first with rbfedge record")
        data = io.BytesIO()
        while chunk := pipe.read(1 << 20):
            data.write(chunk)
            limits.check_bytes(data.tell())
    data.seek(0)
    return data


def _read_binary(file: BinaryIO, sheet: str | int | None, decimal: str | None) -> Table | None:
    magic = file.read(520)
    members = _members(file) if magic.startswith(_ZIP) else []
    file.seek(0)
    if magic.startswith(b"\x93NUMPY") or (members and members[0].endswith(".npy")):
        return arrays.read_numpy(file)
    if magic.startswith(b"\xd0\xcf\x11\xe0") or {"[Content_Types].xml", "mimetype"} & {*members}:
        return read_workbook(file, sheet, decimal)
    if members:
        raise RbfEdgeError(f"it is an archive of {len(members)} files; unpack it and name one")
    if magic.startswith(_HDF5) or magic[512:].startswith(_HDF5):
        return arrays.read_hdf5(file)
    if magic.startswith(b"MATLAB 5.0"):
        return arrays.read_mat(file)
    if magic.startswith(b"PAR1"):
        return arrays.read_parquet(file)
    if re.match(rb"\x80[\2-\5]", magic):
        raise RbfEdgeError("it is a pickle, which can run code; save it as CSV or Parquet")
    return None


def _read_text(text: Text, decimal: str | None) -> Table:
    if _JSON_DOCUMENT.match(text.head):
        with _library_errors():
            return arrays.read_json(text.read())
    if _quotes_whole_lines(text.first_lines):
        text = Text.of(line.strip('"') for line in text.lines())
    table = None if is_capture(text.first_lines) else read_delimited(text, decimal)
    return table or read_capture(text)


def _quotes_whole_lines(lines: list[str]) -> bool:
    """A spreadsheet that was given the wrong separator saves each line as one quoted cell."""
    quoted = all(re.fullmatch(r'("[^"]*")?', line) for line in lines)
    return quoted and are_whole_lines([line.strip('"') for line in lines])


def _unpacked(file: BinaryIO) -> BinaryIO:
    """The content of a compressed file or a one-file archive; any other file as it is."""
    packed = _unpacker(file)
    if packed is None:
        return file
    with packed:
        data = packed.read(min(_TRUSTED_BYTES, limits.MAX_BYTES))
        if packed.read(1):
            limits.check_bytes(size := packed.seek(limits.MAX_BYTES + 1))
            packed.seek(0)
            data = packed.read(size)
    return io.BytesIO(data)


def _unpacker(file: BinaryIO) -> IO[bytes] | gzip.GzipFile | None:
    magic = file.read(6)
    members = _members(file) if magic.startswith(_ZIP) else []
    file.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if re.match(rb"BZh\d1A", magic):
        return bz2.BZ2File(file)
    if magic == b"\xfd7zXZ\0":
        return lzma.LZMAFile(file)
    if len(members) == 1 and not members[0].endswith(".npy"):
        return zipfile.ZipFile(file).open(members[0])
    return None


def _members(file: BinaryIO) -> list[str]:
    """The files in a zip archive, whose unpacked size is checked."""
    with zipfile.ZipFile(file) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX", name)]
        for name in names:
            if name.startswith("xl/worksheets/"):  # one stray cell can span billions of others
                with archive.open(name) as sheet:
                    span = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)', sheet.read(4096))
                if span:
                    width = sum((c - 64) * 26**k for k, c in enumerate(reversed(span[1])))
                    limits.check_shape(int(span[2]), width)
    return names
