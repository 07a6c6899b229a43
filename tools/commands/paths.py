"""Checking a file to write before the work that it will hold is done."""

import os
from collections.abc import Iterable

from rbfedge.runtime import RbfEdgeError, load

__all__ = ["check_model_output", "check_output"]


def check_output(path: str, inputs: Iterable[str | None]) -> None:
    """Refuse a `path` that is one of the command's `inputs`, a folder, or in no folder."""
    if os.path.isdir(path) or not os.path.basename(path):
        raise RbfEdgeError(f"cannot write {path}: it is a folder; give a file name")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise RbfEdgeError(f"cannot write {path}: there is no such folder; make it first")
    existing = [name for name in inputs if name and os.path.exists(name)]
    if os.path.isfile(path) and any(os.path.samefile(path, name) for name in existing):
        raise RbfEdgeError(f"{path} is an input of this command; write to another file")


def check_model_output(path: str, inputs: Iterable[str | None]) -> None:
    """Also refuse to replace anything but a model, as `-o *.csv` would replace the first log."""
    check_output(path, inputs)
    if os.path.isfile(path) and os.path.getsize(path) and not path.endswith(".msgpack"):
        try:
            load(path)
        except RbfEdgeError:
            raise RbfEdgeError(f"{path} exists and is no model; write to another file") from None
