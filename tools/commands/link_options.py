"""What the commands that read a board share: options, notes and signals."""

import argparse
import contextlib
import math
import signal
import sys
from collections.abc import Callable, Iterator

from rbfedge.runtime.stream import Source, open_source
from rbfedge.runtime.stream.ports import BAUD
from rbfedge.runtime.text import printable

__all__ = ["add_link_options", "note", "open_link", "positive", "stopping_on_signals"]


def add_link_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options for the port and its columns."""
    parser.add_argument("--samples", type=positive(int), metavar="N", help="stop after N samples")
    parser.add_argument("--json", action="store_true", help="give the closing counts as JSON")
    add = parser.add_argument_group("the link").add_argument
    add("--baud", type=positive(int), default=BAUD, help="bits per second (default: %(default)s)")
    add(
        "--columns",
        type=lambda text: tuple(name.strip() for name in text.split(",")),
        default=(),
        metavar="A,B,...",
        help="name the source's columns, from left to right",
    )
    add(
        "--time",
        type=lambda text: "" if text == "none" else text,
        metavar="NAME",
        help="the time column, or none (default: found by its name)",
    )
    add(
        "--timeout",
        type=positive(float),
        metavar="SECONDS",
        help="fail after so long without a sample",
    )
    add(
        "--no-dtr",
        dest="dtr",
        action="store_false",
        help="keep DTR off, so as not to reset the board",
    )
    add("--no-rts", dest="rts", action="store_false", help="keep RTS off")
    add("--no-reconnect", dest="reconnect", action="store_false", help="end when the port is lost")


def open_link(args: argparse.Namespace) -> Source:
    """The source that the options describe."""
    options = {name: getattr(args, name) for name in ("baud", "dtr", "rts", "reconnect")}
    return open_source(args.source, notify=note, **options)


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    """An argparse type for numbers above zero."""

    def convert(text: str) -> float:
        with contextlib.suppress(ValueError):
            if 0 < (value := kind(text)) < math.inf:
                return value
        what = "a whole number" if kind is int else "a number"
        raise argparse.ArgumentTypeError(f"give {what} above 0, not {text!r}")

    return convert


def note(text: str) -> None:
    """Tell the user, on standard error."""
    print(printable(text), file=sys.stderr, flush=True)


@contextlib.contextmanager
def stopping_on_signals(*stops: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C, SIGTERM and a hang-up call `stops`, so that work ends between two samples."""

    def handle(number: int, frame: object) -> None:
        for stop in stops:
            stop()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
