"""Telling file formats apart by their content, and unpacking them."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
from typing import IO, BinaryIO

from rbfedge.runtime import RbfEdgeError

from . import arrays, limits
from .capture import is_capture, read_capture
from .delimited import read_delimited
from .table import Table
from .text import Text
from .workbook import read_workbook

__all__ = ["read_table"]

_HDF5 = b"\x89HDF\r\n"
_TRUSTED_BYTES = 64 << 20  # this much is unpacked without measuring the rest first


def read_table(path: str | os.PathLike[str], sheet: str | int | None, decimal: str | None) -> Table:
    """The columns of a file in any known format. The path "-" is the standard input."""
    try:
        with _opened(path) as file:
            table = _read(file, sheet, decimal)
    except (RbfEdgeError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        if isinstance(error, OSError) and error.filename:
            raise RbfEdgeError(f"cannot open it: {error.strerror}") from None
        raise RbfEdgeError(f"it is damaged or incomplete ({error}); save it again") from error
    if not len(table):
        raise RbfEdgeError(
            "it holds no rows of numbers; give delimited text, a terminal capture, a spreadsheet, "
            "or a .mat, .npy, .npz or Parquet file"
        )
    return table


def _opened(path: str | os.PathLike[str]) -> BinaryIO:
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


def _read(file: BinaryIO, sheet: str | int | None, decimal: str | None) -> Table:
    file = _unpacked(file)
    magic = file.read(520)
    members = _members(file) if magic.startswith(b"PK\3\4") else []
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

    text = Text(file)
    if re.match(r'\s*(\[\s*[\[{]|\{\s*("[^"]*":[^\[\n]*\s*)*"[^"]*":\s*\[[^\]]{100})', text.head):
        return arrays.read_json(text.read())
    table = None if is_capture(text.first_lines) else read_delimited(text, decimal)
    return table or read_capture(text)


def _unpacked(file: BinaryIO) -> BinaryIO:
    """The content of a compressed file or a one-file archive; any other file as it is."""
    magic = file.read(6)
    members = _members(file) if magic.startswith(b"PK\3\4") else []
    file.seek(0)
    packed: IO[bytes] | gzip.GzipFile
    if magic.startswith(b"\x1f\x8b"):
        packed = gzip.GzipFile(fileobj=file)
    elif re.match(rb"BZh\d1A", magic):
        packed = bz2.BZ2File(file)
    elif magic == b"\xfd7zXZ\0":
        packed = lzma.LZMAFile(file)
    elif len(members) == 1 and not members[0].endswith(".npy"):
        packed = zipfile.ZipFile(file).open(members[0])
    else:
        return file
    with packed:
        data = packed.read(min(_TRUSTED_BYTES, limits.MAX_BYTES))
        if packed.read(1):
            limits.check_bytes(packed.seek(limits.MAX_BYTES + 1))
            packed.seek(0)
            data = packed.read()
    return io.BytesIO(data)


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
