"""Predict and learn live, from a port, a pyserial URL, a file or standard input.

Writes CSV to standard output, a row per sample: the signals, <output>_pred (the prediction made
before the row came), <output>_next (the forecast --horizon samples on) and status.
The line format is recognised, and columns are found by the model's names or else by position.
"""

import argparse
import contextlib
import dataclasses
import json
import os
import sys
from typing import TYPE_CHECKING

from rbfedge.runtime import Predictor, RbfEdgeError, load
from rbfedge.runtime.stream import Stream
from rbfedge.runtime.stream.output import RowOutput
from rbfedge.runtime.stream.table import Table

from ..accounts import account, faults
from .link_options import add_link_options, note, open_link, positive, stopping_on_signals
from .paths import check_output

if TYPE_CHECKING:
    from ..live import Views

EXAMPLES = """\
rbfedge stream motor.msgpack /dev/ttyACM0 > run.csv
rbfedge stream motor.msgpack COM3 --baud 9600 --plot
rbfedge stream motor.msgpack /dev/ttyACM0 --adapt rls --save learnt.msgpack
rbfedge stream motor.msgpack socket://localhost:7777 --horizon 10 --interval --write-back
rbfedge stream motor.msgpack log.csv --adapt off
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from rbfedge train")
    add("source", metavar="SOURCE", help="a port, a pyserial URL, a file, or - for standard input")
    add(
        "--horizon",
        type=positive(int),
        default=1,
        metavar="K",
        help="forecast K samples on (default: 1)",
    )
    add(
        "--interval",
        action="store_true",
        help="add the forecast's 95%% interval, as _low and _high",
    )
    add("--write-back", action="store_true", help="send each forecast to the board")
    add("--plot", action="store_true", help="show a live chart in a window")
    add("--plot-file", metavar="FILE", help="keep that chart in a .png, .svg or .pdf file")
    add("--no-panel", dest="panel", action="store_false", help="show no live panel on a terminal")
    add_link_options(parser)
    add = parser.add_argument_group("learning").add_argument
    add("--adapt", choices=["sgd", "rls", "off"], default="sgd", help="the rule (default: sgd)")
    add(
        "--move",
        choices=["none", "centres", "full"],
        default="none",
        help="also learn the centres, or centres and widths",
    )
    add("--rate", type=positive(float), metavar="FACTOR", help="multiply the step sizes")
    add("--save", metavar="FILE", help="keep what is learnt in FILE, and resume from it")
    add(
        "--save-every",
        type=positive(float),
        default=60.0,
        metavar="SECONDS",
        help="time between checkpoints (default: 60)",
    )


def run(args: argparse.Namespace) -> None:
    predictor = Predictor(load(args.model), args.adapt, args.move, args.rate)
    for path in filter(None, [args.save, args.plot_file]):
        check_output(path, [args.model, args.source])
    if os.path.isfile(args.source) and os.path.samestat(os.stat(args.source), os.fstat(1)):
        raise RbfEdgeError(f"the rows would go into the source {args.source}; send them elsewhere")
    passed = (
        "horizon",
        "columns",
        "time",
        "samples",
        "timeout",
        "write_back",
        "save",
        "save_every",
    )
    options = {name: getattr(args, name) for name in passed}
    stream = Stream(predictor, open_link(args), notify=note, **options)
    output = RowOutput(sys.stdout.fileno(), lossy=stream.source.live)
    with stopping_on_signals(stream.stop, output.hurry):
        try:
            with stream, _views(args, stream, output) as views:
                _pump(stream, Table(stream, args.interval), output, views)
        finally:
            output.flush()
    found = faults(stream, output)
    if args.json:
        note(json.dumps({"rows": stream.rows, **dataclasses.asdict(stream.counts), **found}))
    else:
        note(f"{stream.rows:,} rows from {account(stream.counts, **found)}")


def _pump(stream: Stream, table: Table, output: RowOutput, views: Views | None) -> None:
    for batch in stream.poll():
        if batch and not (views and views.replace_rows):
            output.write(table.rows(batch))
        if views:
            views.update(batch)


def _views(
    args: argparse.Namespace, stream: Stream, output: RowOutput
) -> contextlib.AbstractContextManager[Views | None]:
    # A file that is printed to the terminal is its own display.
    panel = args.panel and sys.stderr.isatty() and (stream.source.live or not sys.stdout.isatty())
    if not (panel or args.plot or args.plot_file):
        return contextlib.nullcontext()
    from ..live import Views

    return Views(stream, output, note, panel=panel, window=args.plot, picture=args.plot_file)
