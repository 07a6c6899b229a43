"""Writing a file so that it is never seen half written."""

import os
from pathlib import Path

from .errors import RbfEdgeError

__all__ = ["write_atomically"]


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace `path` by `data`. After a crash or a power cut it holds the old bytes or the new."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(data)  # a device or a pipe must not be replaced by a file
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise RbfEdgeError(
            f"cannot write {path}: {error.strerror}; choose a file in a folder that exists, "
            "is writable and has room"
        ) from None


def _replace(target: Path, data: bytes) -> None:
    scratch = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with open(scratch, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        os.replace(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)
