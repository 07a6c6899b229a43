"""Log a simulated water tank, train a model, stream it while its pump wears, and export it to C."""

import argparse
import io
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np

from rbfedge.cython_ext.rows import format_rows
from rbfedge.firmware_export import export_header
from rbfedge.runtime.atomic import write_atomically
from rbfedge.runtime.stream.encoding import csv_header
from rbfedge.tools import demo
from rbfedge.tools.display import print_lines, print_table, progress_bar
from rbfedge.trainer import Record, fit

EXAMPLES = """\
rbfedge demo
rbfedge demo -o my-demo
"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default="demo-output",
        metavar="FOLDER",
        help="where the files go (default: demo-output)",
    )


def run(args: argparse.Namespace) -> None:
    """Take each step of the path, and say what to try next."""
    args.output.mkdir(parents=True, exist_ok=True)
    log, saved, plot, header = (args.output / f"tank.{k}" for k in ("csv", "msgpack", "png", "h"))

    record = demo.log_tank()
    write_atomically(log, _as_csv(record))
    print_lines(f"1. Logged {len(record):,} samples of a simulated water tank: {log}")

    with progress_bar() as progress:
        model = fit(record, progress=progress)
    model.save(saved)
    print_lines(f"2. Trained {model!r}: {saved}")

    outcome = demo.stream_worn_tank(model)
    picture = io.BytesIO()
    demo.figure(outcome).savefig(picture, format="png", dpi=100)
    write_atomically(plot, picture.getvalue())
    print_lines(f"3. Streamed from {outcome.port} while the pump lost {demo.DRIFT:.0%}: {plot}")
    print_table(
        ["   One-step RMSE, cm", "frozen", "adapting"],
        [
            ["   healthy pump", *outcome.errors(slice(demo.DRIFT_START))],
            ["   worn pump", *outcome.errors(slice(demo.DRIFT_END, None))],
        ],
        digits=3,
    )

    export_header(model, header)
    print_lines("", f"4. Exported C that predicts and learns in the same way: {header}", "")
    _suggest(*(shlex.quote(str(path)) for path in (log, saved, args.output / "tank.html")))


def _as_csv(record: Record) -> bytes:
    time = np.arange(len(record)) * (record.sample_time or 1)
    names = ("time", *record.input_names, *record.output_names)
    return csv_header(names) + format_rows((np.column_stack([time, record.u, record.y]),))


def _suggest(log: str, model: str, report: str) -> None:
    """`make demo` runs from a virtual environment that may not be on the shell's path."""
    program = "rbfedge" if shutil.which("rbfedge") else shlex.quote(sys.argv[0])
    print_lines(
        "Try next:",
        f"  {program} evaluate {model} {log} --report {report}",
        f"  {program} plant --drift 0.2    # prints a port; then, in another terminal:",
        f"  {program} stream {model} PORT",
        f"  {program} train YOUR_LOG.csv -o plant.msgpack",
    )
