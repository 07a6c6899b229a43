"""The model file: a checksummed msgpack envelope around the model's fields."""

import dataclasses
import os
import zlib
from collections.abc import Mapping
from typing import Any

import msgpack
import numpy as np

from .atomic import write_atomically
from .errors import RbfEdgeError

__all__ = ["FORMAT_VERSION", "read", "write"]

FORMAT_VERSION = 1
MAX_BYTES = 512 << 20
_MAGIC = msgpack.packb({"format": "rbfedge"})[1:]  # the first entry of the envelope


def write(path: str | os.PathLike[str], fields: Mapping[str, Any]) -> None:
    """Store `fields`, whose values are plain data, dataclasses and arrays."""
    try:
        body = msgpack.packb({k: _pack_array(v) for k, v in fields.items()}, default=_plain)
    except (OverflowError, TypeError, ValueError) as error:
        raise RbfEdgeError(f"cannot save: {error}; keep to numbers, text, lists, dicts") from None
    envelope = {
        "format": "rbfedge",
        "version": FORMAT_VERSION,
        "crc32": _checksum(FORMAT_VERSION, body),
        "model": body,
    }
    write_atomically(path, msgpack.packb(envelope))


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields that `write` stored, with dataclasses as dicts."""
    try:
        with open(path, "rb") as file:
            data = file.read(1 + len(_MAGIC))
            if not _MAGIC.startswith(data[1:]):
                raise RbfEdgeError(f"{path} is not an rbfedge model; make one with rbfedge train")
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise RbfEdgeError(f"{path} is over {MAX_BYTES >> 20} MB, too large for a model")
            data += file.read()
    except OSError as error:
        raise RbfEdgeError(f"cannot read {path}: {error.strerror}; check the path") from None

    cure = "copy it again, or train the model again"
    try:
        envelope = msgpack.unpackb(data)
        version, body = envelope["version"], envelope["model"]
        intact = envelope["crc32"] == _checksum(version, body)
    except KeyError, TypeError, ValueError:
        raise RbfEdgeError(f"{path} is truncated or damaged; {cure}") from None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise RbfEdgeError(
            f"{path} has format version {version}, newer than this release reads "
            f"({FORMAT_VERSION}); upgrade rbfedge"
        )
    if not intact:
        raise RbfEdgeError(f"{path} is damaged (its checksum is wrong); {cure}")
    try:
        fields = msgpack.unpackb(body, strict_map_key=False)
        return {k: v if k == "provenance" else _unpack_array(v) for k, v in fields.items()}
    except AttributeError, KeyError, TypeError, ValueError:
        raise RbfEdgeError(f"{path} holds no valid model; {cure}") from None


def _checksum(version: int, body: bytes) -> int:
    return zlib.crc32(body, zlib.crc32(msgpack.packb(version)))


def _pack_array(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"shape": value.shape, "float64": value.astype("<f8").tobytes()}
    return value


def _unpack_array(value: Any) -> Any:
    if isinstance(value, dict) and "float64" in value:
        return np.frombuffer(value["float64"], "<f8").reshape(value["shape"])
    return value


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be stored in a model file")
