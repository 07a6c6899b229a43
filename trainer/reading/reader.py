"""From a file to a Record."""

import os
from collections.abc import Collection
from typing import Literal

import numpy as np

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.arrays import Floats, finite_runs
from rbfedge.runtime.names import folded

from ..record import Record
from .clock import Kind, find_clocks
from .formats import read_table
from .numbers import Numbers, to_numbers
from .roles import Choice, Roles, chosen, evident_roles, model_roles, names_of, some_of
from .table import Column, Table
from .timeline import Timeline
from .timing import Timing, lone_period

__all__ = ["DECIMAL_MARKS", "read_record"]

DECIMAL_MARKS = {"point": ".", "comma": ","}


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
    if not isinstance(path, str | os.PathLike):
        raise RbfEdgeError(
            f"read_record takes a file's name, not a {type(path).__name__}; "
            "pass arrays and tables straight to fit(u, y)"
        )
    if not (model is None or isinstance(model, Model)):
        raise RbfEdgeError("model must be a Model; read a model file with load(path)")
    source = os.fspath(path)
    timing = Timing(time_unit, date_order, sample_time, resample, decimate, model)
    if decimal not in (None, *DECIMAL_MARKS):
        raise RbfEdgeError(f"decimal must be point or comma, not {decimal!r}")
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
        line = timing.apply([n.values for n in numbers], len(roles[0]), table, clocks)
        u, y = _arrays(line)
    except RbfEdgeError as error:
        raise RbfEdgeError(f"{source}: {error}") from error.__cause__

    n_u = line.inputs
    units = [column.unit or n.unit for column, n in zip(columns, numbers, strict=True)]
    notes = [*table.notes, *_column_notes(table, clocks, columns, numbers, names), *line.notes]
    return Record(
        u,
        y,
        input_names=tuple(names[:n_u]),
        output_names=tuple(names[n_u:]),
        input_units=tuple(units[:n_u]),
        output_units=tuple(units[n_u:]),
        sample_time=line.period,
        decimation=model.decimation if model else int(decimate or 1),
        source=source,
        notes=(*notes, *_unit_notes(model, units)),
    )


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
        empty = np.isnan(np.array([n.values for n in numbers]))
        end = np.flatnonzero(~empty.all(axis=0))[-1] + 1  # spreadsheets leave empty rows below
        if lacking := empty[:, :end].any(axis=0).sum():
            notes.append(f"rows that lack a value: {lacking}")
    used = [*columns, *list(clocks)[:1]]
    unused = [c.name for c in table.columns if c.name and c not in used and not lone_period(c)]
    if unused:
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
