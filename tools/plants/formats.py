"""A sample in each of the forms that a board may send it."""

import json
import struct
import zlib
from collections.abc import Callable, Sequence

from rbfedge.runtime.stream.encoding import labelled_line

__all__ = ["FORMATS", "frame"]

Encoder = Callable[[int, int, Sequence[str], Sequence[float]], bytes]
"""From the sample's number, its time in milliseconds, and the signals' names and values."""


def frame(counter: int, values: Sequence[float]) -> bytes:
    """A binary frame, with the zero that ends it."""
    payload = struct.pack(f"<H{len(values)}f", counter % 2**16, *values)
    payload += struct.pack("<I", zlib.crc32(payload))
    return b"".join(bytes([len(run) + 1]) + run for run in payload.split(b"\0")) + b"\0"


def _labelled(number: int, ms: int, names: Sequence[str], values: Sequence[float]) -> bytes:
    return b"ms:%d," % ms + labelled_line(names, values)


def _csv(number: int, ms: int, names: Sequence[str], values: Sequence[float]) -> bytes:
    header = ",".join(["ms", *names]) + "\n" if number == 0 else ""
    return (header + ",".join([str(ms), *(f"{value:.7g}" for value in values)]) + "\n").encode()


def _json(number: int, ms: int, names: Sequence[str], values: Sequence[float]) -> bytes:
    return json.dumps({"ms": ms, **dict(zip(names, values, strict=True))}).encode() + b"\n"


def _teleplot(number: int, ms: int, names: Sequence[str], values: Sequence[float]) -> bytes:
    return b">" + _labelled(number, ms, names, values).replace(b",", b"\n>")


def _frames(number: int, ms: int, names: Sequence[str], values: Sequence[float]) -> bytes:
    return b"\0" * (number == 0) + frame(number, values)


FORMATS: dict[str, Encoder] = {
    "labelled": _labelled,
    "csv": _csv,
    "json": _json,
    "teleplot": _teleplot,
    "frames": _frames,
}
