"""From a file to a Record."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from typing import Literal

import numpy as np

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.arrays import Floats, finite_runs
from rbfedge.runtime.names import folded

from ..record import Record
from .clock import TIME_UNITS, Clock, Kind, find_clocks, read_clock
from .formats import read_table
from .layout import stated_period
from .numbers import Numbers, to_numbers
from .roles import Choice, Roles, chosen, evident_roles, model_roles, names_of, some_of
from .table import Column, Table
from .timeline import Timeline

__all__ = ["DATE_ORDERS", "DECIMAL_MARKS", "read_record"]

DECIMAL_MARKS = {"point": ".", "comma": ","}
DATE_ORDERS = ("dmy", "mdy")


def read_record(
    path: str | os.PathLike[str],
    inputs: Choice = None,
    outputs: Choice = None,
    *,
    model: Model | None = None,
    time: str | int | None = None,
    time_unit: str | None = None,
    sample_time: float | None = None,
    resample: float | None = None,
    decimate: int | None = None,
    sheet: str | int | None = None,
    decimal: Literal["point", "comma"] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Record:
    """Read a log as it was saved.

    Gaps, restarts and missing cells become NaN rows, which no lag crosses. The record's `notes`
    say what was changed or left out.

    Parameters
    ----------
    path
        Delimited text, a terminal capture, a spreadsheet, or a .mat, .npy, .npz, HDF5, JSON or
        Parquet file, compressed or not. "-" is the standard input.
    inputs, outputs
        Columns by name or by position from 1; not needed for columns named u, u1, y, y1 and so
        on. `inputs=[]` reads a plain time series.
    model
        Read to match this model: its columns in its order, its decimation and its sample time.
    time, time_unit
        The time column ("none" for none) and its unit (ns, us, ms, s, min, h or d), where they
        are not evident.
    sample_time
        Seconds between rows, whatever the file says.
    resample
        Put the rows on an even grid of this many seconds.
    decimate
        Average this many rows into one. A model remembers it, and streams the same way.
    sheet
        A spreadsheet's sheet, by name or by position from 1.
    decimal, date_order
        How to read "1,234" and "01/02/2024" where the file does not show it.

    Examples
    --------
    >>> record = read_record("log.csv", inputs=["pwm"], outputs=["rpm"])  # doctest: +SKIP
    >>> record.u.shape, record.sample_time  # doctest: +SKIP
    ((4000, 1), 0.01)
    """
    source = os.fspath(path)
    _check_choice("time_unit", time_unit, TIME_UNITS)
    _check_choice("decimal", decimal, DECIMAL_MARKS)
    _check_choice("date_order", date_order, DATE_ORDERS)
    _check_rates(sample_time, resample, decimate, model)
    try:
        table = read_table(source, sheet, DECIMAL_MARKS.get(decimal or ""))
        given = chosen(table, inputs), chosen(table, outputs)
        clocks = _clocks(table, time, given, model)
        if model:
            roles = model_roles(table, clocks, *given, model)
            names = [*model.input_names, *model.output_names]
        else:
            roles = evident_roles(table, clocks, *given, source)
            names = names_of(table, clocks, roles)
        columns = _checked(roles, clocks)
        numbers = [_signal(column, table) for column in columns]

        line = Timeline([n.values for n in numbers], len(roles[0]), sample_time or _period(table))
        line.notes += [*table.notes, *_column_notes(table, clocks, columns, numbers, names)]
        _set_time(line, table, clocks, model, time_unit, date_order, sample_time, resample)
        factor = line.decimation_for(model) if model else decimate or 1
        if factor > 1:
            line.decimate(factor)
        u, y = _arrays(line)
    except RbfEdgeError as error:
        raise RbfEdgeError(f"{source}: {error}") from error.__cause__

    n_u = line.inputs
    units = [column.unit or n.unit for column, n in zip(columns, numbers, strict=True)]
    return Record(
        u,
        y,
        input_names=tuple(names[:n_u]),
        output_names=tuple(names[n_u:]),
        input_units=tuple(units[:n_u]),
        output_units=tuple(units[n_u:]),
        sample_time=line.period,
        decimation=model.decimation if model else int(factor),
        source=source,
        notes=(*line.notes, *_unit_notes(model, units)),
    )


def _check_choice(option: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise RbfEdgeError(f"{option} must be one of {', '.join(choices)}, not {value!r}")


def _check_rates(
    sample_time: float | None, resample: float | None, decimate: object, model: Model | None
) -> None:
    for what, value in (("the sample time", sample_time), ("the time to resample to", resample)):
        if value is not None and not (isinstance(value, Real) and 0 < value < math.inf):
            raise RbfEdgeError(f"{what} must be a positive number of seconds, not {value!r}")
    if decimate is not None and not (isinstance(decimate, Integral) and int(decimate) >= 1):
        raise RbfEdgeError(f"decimate must be a whole number of rows from 1, not {decimate!r}")
    if decimate and model:
        raise RbfEdgeError("the model settles the decimation; leave decimate out")


def _clocks(
    table: Table,
    time: str | int | None,
    given: tuple[list[Column] | None, list[Column] | None],
    model: Model | None,
) -> dict[Column, Kind]:
    """The time column, if there is one, followed by other time and index columns."""
    named = chosen(table, time)
    if named == []:
        return {}
    wanted = {folded(s.name) for s in (*model.inputs, *model.outputs)} if model else set()
    known = [c for c in table.columns if wanted & {folded(c.name), f"column{c.position}"}]
    found = find_clocks(table, [*(given[0] or ()), *(given[1] or ())])
    # A ramp can look like a clock, but not once it is called an output or a model's signal.
    ramps = [*known, *(c for c in given[1] or () if found.get(c, 0) > Kind.DATES)]
    first = dict.fromkeys(named or (), Kind.NAMED)
    return first | {c: kind for c, kind in found.items() if c not in (*first, *ramps)}


def _checked(roles: Roles, clocks: Collection[Column]) -> list[Column]:
    """The inputs and then the outputs, if each can be one."""
    columns = [*roles[0], *roles[1]]
    if not roles[1]:
        raise RbfEdgeError("a record needs an output; name one with --outputs")
    for column in columns:
        if columns.count(column) > 1:
            raise RbfEdgeError(f"column {column.label} is given twice; give each column one role")
        if column in clocks:
            raise RbfEdgeError(
                f"column {column.label} counts time, so it is no input or output; "
                "choose another (positions count from 1), or add --time none if it is a signal"
            )
    return columns


def _signal(column: Column, table: Table) -> Numbers:
    numbers = to_numbers(column, table.decimal)
    if not numbers.is_signal:
        held = (
            f"text such as {numbers.unreadable[0][:40]!r}" if numbers.unreadable else "no numbers"
        )
        raise RbfEdgeError(f"column {column.label} holds {held}; choose a column of numbers")
    return numbers


def _period(table: Table) -> float | None:
    """The sample time in the header, or alone at the top of a column such as Ts or fs."""
    for column in table.columns:
        if stated_period(f"{column.title} 1"):
            values = to_numbers(column, table.decimal).values
            if np.isnan(values[1:]).all():
                return stated_period(f"{column.title} {values[0]}")
    return table.period


def _set_time(
    line: Timeline,
    table: Table,
    clocks: dict[Column, Kind],
    model: Model | None,
    unit: str | None,
    date_order: str | None,
    sample_time: float | None,
    resample: float | None,
) -> None:
    """Follow the best clock. A stated sample time stands for one that has no unit."""
    column, kind = next(iter(clocks.items()), (None, Kind.INDEX))
    rows = len(line.signals[0])
    if column is None:
        clock = Clock(np.arange(rows if resample else 0.0), line.period, 0)
    else:
        clock = read_clock(column, table, unit, date_order)
        if kind == Kind.INDEX and not unit:
            clock = clock._replace(scale=line.period)
    if resample and not clock.scale and kind == Kind.INDEX:
        raise RbfEdgeError("it has no time column to resample by; add --time or --sample-time")
    assumed = kind != Kind.INDEX and not clock.scale and (resample or not line.period)
    if assumed:
        clock = clock._replace(scale=1.0)
    if len(clock.stamps):
        line.follow(clock, column.label if column else "", resample)
    if sample_time and not resample:
        line.period = sample_time
    elif assumed and model and model.sample_time and not resample:
        line.guess_unit(model)
    elif assumed and column:
        line.notes.append(f"took {column.label} to be in seconds; if it is not, add --time-unit")


def _column_notes(
    table: Table,
    clocks: Collection[Column],
    columns: list[Column],
    numbers: list[Numbers],
    names: list[str],
) -> list[str]:
    notes = [
        f"{column.label} is read as {name}"
        for column, name in zip(columns, names, strict=True)
        if folded(name) not in (folded(column.label), folded(column.title))
    ]
    notes += [
        f"cells of {column.label} that are not numbers count as missing: "
        f"{len(n.unreadable)}, such as {n.unreadable[0][:40]!r}"
        for column, n in zip(columns, numbers, strict=True)
        if n.unreadable
    ]
    if any(n.missing for n in numbers):
        lacking = np.isnan([n.values for n in numbers]).any(axis=0).sum()
        notes.append(f"rows that lack a value: {lacking}")
    used = [*columns, *list(clocks)[:1]]
    if unused := [column.name for column in table.columns if column.name and column not in used]:
        notes.append(f"columns not used: {some_of(unused)}")
    return notes


def _unit_notes(model: Model | None, units: list[str]) -> list[str]:
    signals = (*model.inputs, *model.outputs) if model else ()
    return [
        f"{signal.name} is in {unit} here but in {signal.unit} in the model, and is not converted"
        for signal, unit in zip(signals, units, strict=False)
        if unit and signal.unit and folded(unit) != folded(signal.unit)
    ]


def _arrays(line: Timeline) -> tuple[Floats, Floats]:
    """Inputs and outputs, from the first whole row to the last."""
    u, y = (
        np.require(part[0][:, None] if len(part) == 1 else np.column_stack(part), None, ["C", "W"])
        if part
        else np.empty((len(line.signals[0]), 0))
        for part in (line.signals[: line.inputs], line.signals[line.inputs :])
    )
    runs = finite_runs(u, y)
    if not runs:
        raise RbfEdgeError(
            "no row has a value in every chosen column; if they are logged in turn, add --resample"
        )
    rows = slice(runs[0].start, runs[-1].stop)
    return u[rows], y[rows]
