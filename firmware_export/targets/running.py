"""Running firmware with its UART on a pseudo-terminal, and measuring what a step costs."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import serial
from numpy.typing import NDArray

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.stream.devices import explain
from rbfedge.runtime.stream.ports import BAUD

from .building import Sizes, build_firmware, build_simavr, weigh
from .catalogue import Target, target_named
from .harness import Board, Source

__all__ = ["Measurement", "emulate", "emulated_board", "flashed_board", "measure"]

PATIENCE = 60.0  # an emulator on a busy computer can stall for seconds
BOOT_PATIENCE = 10.0  # opening its port resets many a board
QEMU_OPTIONS = ("-display", "none", "-monitor", "none", "-nic", "none", "-serial", "stdio")


@dataclass(frozen=True)
class Measurement:
    """A run on a target: each row's prediction, status and `cost` in instructions or cycles,
    the deepest `stack` in bytes, and the `sizes`, which the host does not have."""

    predicted: NDArray[Any]
    status: NDArray[Any]
    cost: NDArray[Any]
    stack: int
    sizes: Sizes | None


def measure(
    source: Source, target: str, u: NDArray[Any], y: NDArray[Any], flags: Sequence[str] = ()
) -> Measurement:
    """Build a header for a target, with more compiler flags if given, and step it over the rows.

    `u` and `y` have a column per signal: floats, or the integers of a fixed-point header.
    """
    machine = target_named(target)
    with emulated_board(source, machine, flags) as (board, sizes):
        steps = board.run(u, y)
    cost = (steps.ticks / machine.ticks).round()
    return Measurement(steps.predicted, steps.status, cost, int(steps.stack.max()), sizes)


@contextmanager
def emulated_board(
    source: Source, target: Target, flags: Sequence[str] = ()
) -> Iterator[tuple[Board, Sizes | None]]:
    """A board that runs the header, and the model's sizes on it."""
    with tempfile.TemporaryDirectory(prefix="rbfedge-") as name:
        folder = Path(name)
        program = build_firmware(source, target, folder, flags)
        sizes = weigh(target, folder) if target.flash else None
        with emulate(target, program) as port:
            yield Board(port, f"the {target.name} target", PATIENCE), sizes


@contextmanager
def flashed_board(name: str, baud: int = BAUD) -> Iterator[Board]:
    """The board on a serial port or a pyserial URL, which runs a project's Verify program."""
    try:
        port = serial.serial_for_url(name, baud, exclusive=True)
    except (OSError, OverflowError, ValueError) as error:
        raise explain(name, error) from None
    with port:
        yield Board(port, f"the board on {name}", BOOT_PATIENCE)


@contextmanager
def emulate(target: Target, program: Path) -> Iterator[serial.Serial]:
    """Run any program for the target, and give the serial port that its UART is wired to."""
    if not hasattr(os, "openpty"):
        raise RbfEdgeError("targets need Linux, macOS or WSL; here, flash a board and use --port")
    command = _command(target, program)
    if shutil.which("setpriv"):  # QEMU would outlive us if we were killed
        command = ["setpriv", "--pdeathsig", "KILL", *command]
    master, slave = os.openpty()
    with open(master, "r+b", 0) as uart, open(slave, "rb", 0):
        port = serial.Serial(os.ttyname(slave))  # opened first, so that nothing is echoed or lost
        process = subprocess.Popen(command, stdin=uart, stdout=uart, stderr=subprocess.DEVNULL)
    try:
        with port:
            yield port
    finally:
        process.kill()
        process.wait()


def _command(target: Target, program: Path) -> list[str]:
    if target.qemu:
        return [*target.qemu, *QEMU_OPTIONS, "-kernel", str(program)]
    if target.tools == "avr-":
        return [str(build_simavr(target, program.parent)), str(program)]
    return [str(program)]
