"""Both ends of the link that steps a model on a board; templates/boards/harness.h.j2 has the wire.

It is the same for this computer, the emulators and a flashed board.
"""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import numpy as np
import serial
from numpy.typing import NDArray

from rbfedge.runtime import RbfEdgeError

from ..rendering import render

__all__ = ["HARNESS", "Board", "Identity", "Progress", "Source", "Steps", "harness_text"]

HARNESS = "rbfedge_harness.h"
PROTOCOL = 1
PRECISIONS = ("float", "fixed")
RULES = ("off", "sgd", "rls")
STACK_RAN_OUT = 0xFFFF_FFFF
POLL_SECONDS = 0.25
MAX_LINE = 4096

Progress = Callable[[int, int, str], None]


class Source(Protocol):
    """A C header with the interface of an exported one. `Header` is one."""

    @property
    def name(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def precision(self) -> str: ...
    @property
    def adapt(self) -> str: ...


class Identity(NamedTuple):
    """What a board says that it holds."""

    model_id: int
    precision: str
    adapt: str
    inputs: int
    outputs: int


class Steps(NamedTuple):
    """For each row: the prediction, the status, the board's clock ticks and bytes of stack."""

    predicted: NDArray[Any]
    status: NDArray[np.uint32]
    ticks: NDArray[np.uint32]
    stack: NDArray[np.uint32]


def harness_text(source: Source) -> str:
    """The board's end. Fixed point is stepped through its integer interface."""
    fixed = source.precision == "fixed"
    return render(
        "boards/harness.h.j2",
        name=source.name,
        protocol=PROTOCOL,
        precision=PRECISIONS.index(source.precision),
        adapt=RULES.index(source.adapt),
        value="int32_t" if fixed else "float",
        step=f"{source.name}_step_fixed" if fixed else f"{source.name}_step",
    )


class Board:
    """The host's end. It greets the board at once, again and again while that may be booting.

    `where` names the board in errors, and `patience` is the seconds that an answer may take.
    """

    def __init__(self, port: serial.Serial, where: str, patience: float) -> None:
        self._port, self._where, self._patience = port, where, patience
        self._pending = b""
        port.timeout, port.write_timeout = POLL_SECONDS, patience
        protocol, *words = self._greet()
        if protocol != PROTOCOL:
            raise RbfEdgeError(f"{where} was exported by another release; export and flash again")
        model_id, precision, adapt, inputs, outputs = words
        self.identity = Identity(model_id, PRECISIONS[precision], RULES[adapt], inputs, outputs)

    def run(self, u: NDArray[Any], y: NDArray[Any], progress: Progress | None = None) -> Steps:
        """Step a fresh model over the rows: floats, or the integers of a fixed-point header."""
        number = np.int32 if self.identity.precision == "fixed" else np.float32
        with np.errstate(over="ignore"):
            rows = np.hstack([u, y]).astype(number).view(np.uint32)
        self._ask("i")
        replies = np.zeros((len(rows), 3 + self.identity.outputs), np.uint32)
        for t, row in enumerate(rows):
            if progress:
                progress(t, len(rows), f"stepping {self._where}")
            replies[t] = self._ask("s", row.tolist())
            if replies[t, 2] == STACK_RAN_OUT:
                raise RbfEdgeError(
                    f"the model does not fit {self._where}: its stack ran into its state; "
                    "train with fewer units, or use --adapt off"
                )
        return Steps(replies[:, 3:].view(number), *replies[:, :3].T)

    def _greet(self) -> list[int]:
        """Boot text, another sketch's lines and an echo of the greeting are all passed over."""
        deadline = time.monotonic() + self._patience
        while time.monotonic() < deadline:
            self._write(b"\n" + _encode("?", []))  # first end whatever the board has half read
            for letter, words in self._messages(POLL_SECONDS):
                if letter == "?" and words:
                    return words
        raise RbfEdgeError(
            f"no answer from {self._where} in {self._patience:g} s; flash the Verify program of "
            "an exported project, and check the baud rate"
        )

    def _ask(self, letter: str, words: Sequence[int] = ()) -> list[int]:
        self._write(_encode(letter, words))
        for answer, reply in self._messages(self._patience):
            if answer == letter:
                return reply
            if answer == "!":
                raise RbfEdgeError(f"the program crashed on {self._where}")
            if letter == "s":  # before the first step, answers to spare greetings may still come
                raise RbfEdgeError(
                    f"a message to or from {self._where} was damaged, or the board restarted; "
                    "check the cable and the power, or lower the baud rate"
                )
        raise RbfEdgeError(f"{self._where} stopped answering; it may have run out of RAM")

    def _write(self, data: bytes) -> None:
        with self._link():
            self._port.write(data)

    def _messages(self, seconds: float) -> Iterator[tuple[str, list[int]]]:
        deadline = time.monotonic() + seconds
        while b"\n" in self._pending or time.monotonic() < deadline:
            if b"\n" in self._pending:
                line, _, self._pending = self._pending.partition(b"\n")
                yield _decode(line)
            else:
                with self._link():
                    chunk = self._port.read(max(1, self._port.in_waiting))
                self._pending = self._pending[-MAX_LINE:] + chunk

    @contextmanager
    def _link(self) -> Iterator[None]:
        try:
            yield
        except OSError:  # pyserial's own errors are among these
            raise RbfEdgeError(f"lost the connection to {self._where}") from None


def _check(letter: str, words: Sequence[int]) -> int:
    return functools.reduce(lambda check, word: (check * 31 + word) % 2**32, words, ord(letter))


def _encode(letter: str, words: Sequence[int]) -> bytes:
    fields = (f"{word:x}" for word in (*words, _check(letter, words)))
    return f"{letter} {' '.join(fields)}\n".encode()


def _decode(line: bytes) -> tuple[str, list[int]]:
    """The letter and the words, or no letter if the line is not a whole message."""
    try:
        letter, *fields = line.decode("ascii").split()
        *words, check = (int(field, 16) for field in fields)
    except ValueError:
        return "", []
    return (letter, words) if len(letter) == 1 and check == _check(letter, words) else ("", [])
