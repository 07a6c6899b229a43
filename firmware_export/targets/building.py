"""Compiling a header and the harness into firmware, and weighing the model's share of it."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rbfedge.runtime import RbfEdgeError

from ..rendering import TEMPLATES
from .catalogue import Target
from .harness import HARNESS, Source, harness_text

__all__ = ["Sizes", "build_firmware", "build_simavr", "weigh"]

OBJECT, PROGRAM = "firmware.o", "firmware.elf"
SECTIONS = ("-ffunction-sections", "-fdata-sections", "-fno-common")
LIBRARIES = ("-lm",)  # no exported header needs it, but the C that it is compared with does
MEASURED = ("-nostartfiles", "-Wl,--entry=harness_advance,--undefined=harness_begin")
IN_FLASH = ("text", "rodata", "srodata", "data", "sdata")
IN_RAM = ("data", "sdata", "bss", "sbss")
CALLERS = re.compile(r"(board_)?main|harness_(take|answer|measure|advance)")  # down to the step
STACK_SPARE = 2048  # for libgcc's frames, and any others that the compiler cannot report


class Sizes(NamedTuple):
    """Bytes that init and step take: in flash without and with the compiler's support routines,
    and in RAM without the stack."""

    flash: int
    flash_with_libraries: int
    state: int


def build_firmware(source: Source, target: Target, folder: Path, flags: Sequence[str]) -> Path:
    """Build in `folder` and return the program. Refuses one that the chip cannot hold."""
    target.require()
    for path in (TEMPLATES / "boards").iterdir():
        shutil.copyfile(path, folder / path.name)
    for name, text in {f"{source.name}.h": source.text, HARNESS: harness_text(source)}.items():
        (folder / name).write_text(text, encoding="utf-8")

    options = ("-std=gnu99", target.optimise, *flags)
    if not target.flash:
        _compile(target, folder, *options, target.board, *LIBRARIES, "-o", PROGRAM)
        return folder / PROGRAM
    _compile(target, folder, *options, "-fstack-usage", "-c", target.board, "-o", OBJECT)
    least, most = _stack_bounds(folder)
    room = f"-Wl,--defsym=stack_room={most}"
    _link(target, folder, PROGRAM, *target.link_flags, room, *options)
    _check_fit(target, *_sizes(target, folder, PROGRAM), least)
    return folder / PROGRAM


def weigh(target: Target, folder: Path) -> Sizes:
    """Link only what the model's init and step reach in the firmware built in `folder`."""
    whole = _link(target, folder, "whole.elf", *MEASURED)
    alone = ("-nostdlib", "-Wl,--unresolved-symbols=ignore-all")
    own = _link(target, folder, "own.elf", *MEASURED, *alone, libraries=())
    flash, state = _sizes(target, folder, own)
    return Sizes(flash, _sizes(target, folder, whole)[0], state)


def build_simavr(target: Target, folder: Path) -> Path:
    """Build the small program that runs AVR firmware."""
    target.require("cc")
    host, program = TEMPLATES / "boards" / "simavr_host.c", folder / "simavr_host"
    if _run(["cc", "-O1", str(host), "-lsimavr", "-o", str(program)], folder).returncode:
        raise target.missing("libsimavr")
    return program


def _link(
    target: Target, folder: Path, program: str, *flags: str, libraries: Sequence[str] = LIBRARIES
) -> str:
    libraries = () if "-nolibc" in target.flags else libraries
    _compile(target, folder, *flags, "-Wl,--gc-sections", OBJECT, *libraries, "-o", program)
    return program


def _compile(target: Target, folder: Path, *arguments: str) -> None:
    done = _run([target.compiler, *target.flags, *SECTIONS, *arguments], folder)
    if not done.returncode:
        return
    if found := re.search(r"(std\w+\.h|avr/\w+\.h): No such file|cannot find (\S+)", done.stderr):
        raise target.missing(f"a C library ({(found[1] or found[2]).rstrip(':')})")
    if re.search(r"is too large|will not fit|not within region", done.stderr):
        raise _too_large(target, "it is beyond what the compiler can address")
    lines = done.stderr.splitlines() or ["it gave no reason"]
    cause = next((line for line in lines if re.search("error|undefined", line)), lines[-1])
    raise RbfEdgeError(f"{target.compiler} failed: {cause.strip()}")


def _stack_bounds(folder: Path) -> tuple[int, int]:
    """The least and the most stack that a step can need, from the compiler's list of frames."""
    usage = (folder / OBJECT).with_suffix(".su").read_text(encoding="utf-8")
    frames = re.findall(r":([\w.]+)\t(\d+)", usage)
    calling = sum(int(size) for name, size in frames if CALLERS.match(name))
    called = [int(size) for name, size in frames if not CALLERS.match(name)]
    return calling + max(called), calling + sum(called) + STACK_SPARE


def _check_fit(target: Target, flash: int, ram: int, stack: int) -> None:
    for what, need, room in (("flash", flash, target.flash), ("RAM", ram + stack, target.ram)):
        if need > room:
            raise _too_large(target, f"the program needs {need:,} bytes of {what} out of {room:,}")


def _too_large(target: Target, reason: str) -> RbfEdgeError:
    return RbfEdgeError(
        f"the model does not fit the {target.chip}: {reason}; train with fewer units, "
        "or try --adapt off or --precision fixed"
    )


def _sizes(target: Target, folder: Path, program: str) -> tuple[int, int]:
    """Bytes of flash and of RAM."""
    table = _run([f"{target.tools}size", "--format=sysv", program], folder).stdout
    sections = re.findall(r"^\.(\w+)\S* +(\d+)", table, re.MULTILINE)
    flash, ram = (
        sum(int(size) for name, size in sections if name in kinds) for kinds in (IN_FLASH, IN_RAM)
    )
    return flash, ram


def _run(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
    )
