"""The options that say how to read a log, shared by the commands that take one."""

import argparse
import dataclasses
import sys
from collections.abc import Sequence

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.names import folded
from rbfedge.runtime.text import printable
from rbfedge.trainer.reading import DATE_ORDERS, DECIMAL_MARKS, TIME_UNITS, read_record
from rbfedge.trainer.reading.timeline import duration
from rbfedge.trainer.reading.timing import is_same_rate
from rbfedge.trainer.record import Record

__all__ = ["add_data_options", "read_records"]

_KEYWORDS = (
    *("inputs", "outputs", "time", "time_unit", "sample_time", "resample", "decimate"),
    *("sheet", "decimal", "date_order"),
)


def add_data_options(parser: argparse.ArgumentParser, *, for_model: bool = False) -> None:
    """Declare the options. With `for_model`, leave out those that a trained model settles."""
    add = parser.add_argument_group("reading the data").add_argument
    for role, usual in (("inputs", "u, u1...; none for a time series"), ("outputs", "y, y1...")):
        default = "the model's" if for_model else usual
        add(
            f"--{role}",
            action="append",
            metavar="COLUMNS",
            help=f"names or positions from 1, with commas between (default: {default})",
        )
    add("--time", metavar="COLUMN", help="the time column, or none (default: found by itself)")
    add("--time-unit", choices=TIME_UNITS, help="its unit, if the file does not say (default: s)")
    add("--sample-time", type=float, metavar="SECONDS", help="the time between rows")
    add("--resample", type=float, metavar="SECONDS", help="put uneven rows on an even grid")
    if not for_model:
        add("--decimate", type=int, metavar="N", help="average N rows into one, when streaming too")
    add("--sheet", help="a spreadsheet's sheet, by name or position from 1")
    add("--decimal", choices=DECIMAL_MARKS, help="the decimal mark, if 1,234 is all there is")
    add("--date-order", choices=DATE_ORDERS, help="how to read 01/02/2024")


def read_records(
    paths: Sequence[str], args: argparse.Namespace, model: Model | None = None
) -> list[Record]:
    """One record per path, all alike or all matching `model`. Says on stderr what was read."""
    options = {name: getattr(args, name, None) for name in _KEYWORDS}
    records: list[Record] = []
    for path in paths:
        record = read_record(path, model=model, **options)
        print(*map(printable, _description(record)), sep="\n  ", file=sys.stderr)
        records.append(_like(record, records[0]) if records else record)
    return records


def _description(record: Record) -> list[str]:
    def listed(names: Sequence[str], units: Sequence[str]) -> str:
        return ", ".join(f"{n} [{u}]" if u else n for n, u in zip(names, units, strict=True))

    lengths = [len(y) for _, y in record.runs()]
    stretches = f" in {len(lengths):,} stretches" if len(lengths) > 1 else ""
    rate = f", one every {duration(record.sample_time)}" if record.sample_time else ""
    inputs = listed(record.input_names, record.input_units) or "no inputs"
    outputs = listed(record.output_names, record.output_units)
    summary = f"{sum(lengths):,} samples{stretches}{rate}: {inputs} -> {outputs}"
    return [f"read {record.source}: {summary}", *record.notes]


def _like(record: Record, first: Record) -> Record:
    """`record` under the names of `first`, if both are logs of the same signals at one rate."""
    mine, theirs = ((*r.input_names, "->", *r.output_names) for r in (record, first))
    if list(map(folded, mine)) != list(map(folded, theirs)):
        raise RbfEdgeError(
            f"{record.source} has {' '.join(mine)} but {first.source} has {' '.join(theirs)}; "
            "name the columns that they share with --inputs and --outputs"
        )
    period, wanted = record.sample_time, first.sample_time
    if period and wanted and not is_same_rate(period, wanted):
        raise RbfEdgeError(
            f"{record.source} is sampled every {duration(period)} but {first.source} every "
            f"{duration(wanted)}; add --resample {max(period, wanted) / first.decimation:.6g}"
        )
    return dataclasses.replace(
        record, input_names=first.input_names, output_names=first.output_names
    )
