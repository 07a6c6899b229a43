"""Log a board to CSV and, if asked, drive its inputs through an experiment.

Rows reach the file as they come. A lost sample or a reboot becomes an empty row, so that no lag
reaches across it in training. Ctrl-C ends the log, and returns driven inputs to rest.
"""

import argparse
import contextlib
import dataclasses
import json
import math
import sys
import time

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.stream import Receiver, Request
from rbfedge.runtime.text import printable

from ..accounts import account
from ..plants import SIGNALS
from ..recording import Drive, Driver, LogFile
from .link_options import add_link_options, note, open_link, positive, stopping_on_signals
from .paths import check_output

EXAMPLES = """\
rbfedge record /dev/ttyACM0 -o log.csv
rbfedge record COM3 -o log.csv --seconds 600 --columns pwm,rpm
rbfedge record /dev/ttyACM0 -o log.csv --drive pwm=40:220 --hold 30 --samples 3000
rbfedge record /dev/ttyACM0 -o log.csv --drive valve=20:80:50 --signal multisine
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="PORT", help="a port, a pyserial URL, or a saved capture")
    add("-o", "--output", required=True, metavar="FILE", help="the CSV file to make")
    add("--force", action="store_true", help="replace FILE if it exists")
    add("--seconds", type=positive(float), default=math.inf, help="stop after so long")
    add_link_options(parser)
    add = parser.add_argument_group("driving the inputs").add_argument
    add(
        "--drive",
        type=_drive,
        action="append",
        default=[],
        metavar="NAME=LOW:HIGH[:REST]",
        help="move this input within LOW and HIGH, and leave it at REST (default: the value "
        "within them that is nearest to 0); repeat for more inputs",
    )
    add("--signal", choices=SIGNALS, help="how to move them (default: levels, which are random)")
    add(
        "--hold",
        type=positive(int),
        default=20,
        metavar="N",
        help="samples that a level lasts; about the plant's rise time (default: 20)",
    )
    add("--seed", type=int, default=0, help="another number gives another signal")


def run(args: argparse.Namespace) -> None:
    if args.signal and not args.drive:
        raise RbfEdgeError("--signal needs an input and its limits, such as --drive u=0:255")
    check_output(args.output, [args.source])
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(contextlib.closing(LogFile(args.output, args.force)))
        source = stack.enter_context(contextlib.closing(open_link(args)))
        request = Request(columns=args.columns, time=args.time)
        receiver = Receiver(source, request, timeout=args.timeout, notify=note)
        stack.enter_context(stopping_on_signals(receiver.stop))
        driver = None
        if args.drive:
            driver = Driver(source, args.drive, args.signal or "levels", args.hold, args.seed, note)
            stack.callback(driver.rest)
        _record(receiver, log, driver, args.samples or sys.maxsize, args.seconds)
    if not log.samples:
        raise RbfEdgeError(f"nothing was logged: {receiver.watch.diagnosis()}")
    counts = receiver.decoder.counts
    if args.json:
        print(json.dumps({"file": args.output, "rows": log.samples, **dataclasses.asdict(counts)}))
    else:
        print(printable(f"wrote {log.samples:,} samples to {args.output}, from {account(counts)}"))


def _record(
    receiver: Receiver, log: LogFile, driver: Driver | None, samples: int, seconds: float
) -> None:
    shown = start = time.monotonic()
    for values, marks in receiver:
        room, choice = samples - log.samples, receiver.decoder.choice
        if choice and len(marks):
            if driver:
                driver.advance(choice.names, values)
            log.append(choice.names, values[:room], marks[:room])
        now = time.monotonic()
        if log.samples == samples:
            return
        if now - start >= seconds:
            receiver.stop()
        if now - shown > 0.2 and sys.stderr.isatty():
            shown = now
            # The cursor goes back, so that whatever is printed next replaces this line.
            print(f"{log.samples:,} samples", end="\r", file=sys.stderr, flush=True)


def _drive(text: str) -> Drive:
    name, _, limits = text.rpartition("=")
    with contextlib.suppress(ValueError):
        low, high, *rest = numbers = list(map(float, limits.split(":")))
        if name and len(rest) <= 1 and low < high and all(map(math.isfinite, numbers)):
            return Drive(name, low, high, rest[0] if rest else min(max(0.0, low), high))
    raise argparse.ArgumentTypeError(
        f"give a name and its limits, low first, as in u=0:255, not {text!r}"
    )
