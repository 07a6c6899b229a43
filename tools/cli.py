"""The `rbfedge` command. On argparse, streaming needs only the runtime's libraries."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from rbfedge.runtime import RbfEdgeError, __version__
from rbfedge.runtime.text import printable

__all__ = ["main"]

COMMANDS = {
    "demo": "run the whole path on a simulated plant",
    "plant": "put a simulated plant behind a serial port",
    "record": "log a board to CSV, and drive its input",
    "train": "fit a model to logged data",
    "evaluate": "score a model on a record",
    "inspect": "show what a model holds",
    "stream": "predict and learn live from a port or a file",
    "export": "write a model as a C header or a board project",
    "verify": "run the exported C and compare it with Python",
}
EXAMPLES = """\
rbfedge demo
rbfedge train log.csv --inputs pwm --outputs rpm -o motor.msgpack
rbfedge stream motor.msgpack /dev/ttyACM0
rbfedge export motor.msgpack -o motor.h
"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None, examples: str) -> None:
        super().__init__(
            prog,
            description=description,
            epilog="examples:\n" + "".join(f"  {line}\n" for line in examples.splitlines()),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {printable(message)}; see {self.prog} --help\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    if sys.stdout is None:
        return _fail("standard output is closed; redirect it to a file instead")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has what it wanted. Python flushes once more at exit, so give it a sink.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        return _fail("out of memory; use fewer rows or a smaller model")
    except ModuleNotFoundError as error:
        return _fail(f"this needs {error.name}; install rbfedge with its dependencies")
    except (RbfEdgeError, OSError) as error:
        return _fail(str(error))
    return code


def _dispatch(argv: list[str]) -> int:
    listing = "".join(f"\n  {name:10}{summary}" for name, summary in COMMANDS.items())
    parser = _Parser(
        "rbfedge",
        f"Train a small model of a plant, run it live, export it to C.\n\ncommands:{listing}",
        EXAMPLES,
    )
    parser.add_argument("--version", action="version", version=f"rbfedge {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of the above")
    name = parser.parse_args(argv[:1] or ["--help"]).command

    command = importlib.import_module(f"{__package__}.commands.{name}")
    parser = _Parser(f"rbfedge {name}", command.__doc__, command.EXAMPLES)
    command.configure(parser)
    return command.run(parser.parse_intermixed_args(argv[1:])) or 0


def _fail(message: str) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    return 1
