"""Ready projects around a header: an Arduino library, or a CMake one."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.atomic import write_atomically

from .header import Header
from .rendering import render
from .sketch import sketch_values
from .targets.harness import HARNESS, harness_text

__all__ = ["PROJECTS", "write_project"]


class _Files(NamedTuple):
    """Texts by path. The `generated` follow the model; the `starters` become the user's own."""

    generated: dict[str, str]
    starters: dict[str, str]


def _arduino(header: Header) -> _Files:
    name = header.name
    values = sketch_values(header.model)
    values |= {"name": name, "self_test": f"{name}_self_test(" in header.text}
    return _Files(
        {
            f"examples/Verify/{HARNESS}": harness_text(header),
            f"src/{name}_serial.h": render("arduino/serial.h.j2", **values),
            f"src/{name}.h": header.text,
        },
        {
            "library.properties": render("arduino/library.properties.j2", **values),
            "examples/Predict/Predict.ino": render("arduino/Predict.ino.j2", **values),
            "examples/Verify/Verify.ino": render("arduino/Verify.ino.j2", **values),
        },
    )


def _cmake(header: Header) -> _Files:
    name = header.name
    return _Files(
        {f"examples/{HARNESS}": harness_text(header), f"include/{name}.h": header.text},
        {
            "CMakeLists.txt": render("cmake/CMakeLists.txt.j2", name=name),
            "examples/predict.c": render("cmake/predict.c.j2", name=name),
            "examples/verify.c": render("boards/host.c"),
        },
    )


PROJECTS = {"arduino": _arduino, "cmake": _cmake}


def write_project(header: Header, folder: str | os.PathLike[str], kind: str) -> list[Path]:
    """Write an "arduino" library or a "cmake" project around `header`. Returns the files written.

    The folder is new, empty, or an earlier project of the same kind and name. There the model is
    replaced, while examples and build files are kept, since they are meant to be edited.
    """
    if kind not in PROJECTS:
        raise RbfEdgeError(f"there is no project kind {kind!r}; use {' or '.join(PROJECTS)}")
    folder, (generated, starters) = Path(folder), PROJECTS[kind](header)
    files = generated | {k: text for k, text in starters.items() if not (folder / k).exists()}
    try:
        if not folder.exists():
            _create(folder, files)
        elif _is_free(folder) or _holds(folder / next(iter(generated)), header.name):
            _fill(folder, files)
        else:
            raise RbfEdgeError(
                f"{folder} is in use, and is no {kind} project of a model named {header.name}; "
                "choose a new folder"
            )
    except OSError as error:
        raise RbfEdgeError(
            f"cannot write {folder}: {error.strerror}; choose a place that exists, "
            "is writable and has room"
        ) from None
    return [folder / path for path in files]


def _is_free(folder: Path) -> bool:
    """Whether it is a folder with nothing but hidden entries, such as a new repository."""
    return folder.is_dir() and all(entry.name.startswith(".") for entry in folder.iterdir())


def _holds(harness: Path, name: str) -> bool:
    """The harness marks a project as ours. It is written first, so a rerun ends a cut export."""
    return harness.is_file() and f'#include "{name}.h"'.encode() in harness.read_bytes()


def _create(folder: Path, files: dict[str, str]) -> None:
    """A new folder appears whole or not at all."""
    scratch = folder.with_name(f".{folder.name[:100]}.{os.urandom(4).hex()}.part")
    scratch.mkdir()
    try:
        _fill(scratch, files)
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _fill(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / path, text.encode())
