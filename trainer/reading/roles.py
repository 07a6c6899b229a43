"""Which columns are the inputs and the outputs."""

import dataclasses
import re
import shlex
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.names import folded

from .clock import find_clocks
from .numbers import to_numbers
from .table import Column, Table

__all__ = ["Choice", "Roles", "chosen", "evident_roles", "model_roles", "names_of", "some_of"]

Choice = str | int | Sequence[str | int] | None
"""Columns by name or by position from 1. One string may list several, with commas."""

Roles = tuple[list[Column], list[Column]]

_INPUT = re.compile(r"(u|in|input)[ _]?\d*")
_OUTPUT = re.compile(r"(y|out|output)[ _]?\d*")
_LIKELY_INPUT = re.compile(r"u|in|q\d|pwm|duty|cmd|command|drive|pump|valve|heater|throttle|set")
_LIKELY_OUTPUT = re.compile(r"y|out")
_NO_SIGNAL = " (no signal)"


def _column(table: Table, wanted: str | int) -> Column:
    """The column of this name, case and spaces aside, or else at this position."""
    if column := _lookup(table, wanted):
        return column
    raise RbfEdgeError(f"it has no column {wanted!r}; its columns are {_listing(table)}")


def chosen(table: Table, choice: Choice) -> list[Column] | None:
    """The columns that the user chose, if any. "none" chooses no column."""
    if choice is None:
        return None
    columns: list[Column] = []
    for item in [choice] if isinstance(choice, str) or not isinstance(choice, Iterable) else choice:
        if not isinstance(item, str) or _lookup(table, item):
            columns.append(_column(table, item))
        elif folded(item) != "none":
            columns += [_column(table, part) for part in item.split(",") if part.strip()]
    return columns


def evident_roles(
    table: Table,
    clocks: Collection[Column],
    inputs: list[Column] | None,
    outputs: list[Column] | None,
    path: str,
) -> Roles:
    """The roles that were given, completed where the names or the number of columns settle it."""
    if inputs is not None and outputs is not None:
        return inputs, outputs
    taken = [*clocks, *(inputs or ()), *(outputs or ())]
    untaken = [column for column in table.columns if column not in taken]
    inputs = inputs if inputs is not None else _named(untaken, _INPUT) or None
    outputs = outputs if outputs is not None else _named(untaken, _OUTPUT) or None
    free = _signals(table, [*clocks, *(inputs or ()), *(outputs or ())])
    if outputs is None and len(free) == 1:
        outputs, free = free, []
    if outputs and (inputs is not None or not free):
        return inputs or [], outputs

    if not outputs and not free:
        raise RbfEdgeError(f"no column is left for an output; its columns are {_listing(table)}")
    varying = [c for c in free if not _is_constant(table, c)]
    if inputs is None:
        inputs = [c for c in _likely(free, _LIKELY_INPUT) if c in varying][:1]
    outputs = outputs or _likely([c for c in varying if c not in inputs], _LIKELY_OUTPUT)[:1]
    if not outputs:
        inputs, outputs = [], (varying or free)[:1]
    raise RbfEdgeError(
        f"say which columns are inputs and which are outputs; it has {_listing(table)}. "
        f"For example: rbfedge train {shlex.quote(path)} {_options(table, inputs, outputs)} "
        "-o model.msgpack (--inputs none for a plain time series)"
    )


def model_roles(
    table: Table,
    clocks: Collection[Column],
    inputs: list[Column] | None,
    outputs: list[Column] | None,
    model: Model,
) -> Roles:
    """The model's columns: as given, else by name, else in order if no column has a name."""
    names, n_u = [*model.input_names, *model.output_names], len(model.inputs)
    found = [_lookup(table, name, by_position=False) for name in names]
    if not any(found) and not any(column.name for column in table.columns):
        free = _signals(table, clocks)
        found = list(free) if len(free) == len(names) else found
    for what, given, places in (
        ("inputs", inputs, slice(n_u)),
        ("outputs", outputs, slice(n_u, None)),
    ):
        if given is not None:
            if len(given) != len(names[places]):
                listed = ", ".join(names[places]) or "none"
                raise RbfEdgeError(f"the model's {what} are {listed}; give as many with --{what}")
            found[places] = given
    columns = [column for column in found if column]
    if len(columns) < len(names):
        missing = ", ".join(name for name, column in zip(names, found, strict=True) if not column)
        raise RbfEdgeError(
            f"it lacks the model's {missing}; its columns are {_listing(table)}. "
            f"Say which stand for {', '.join(names)} with --inputs and --outputs"
        )
    return columns[:n_u], columns[n_u:]


def names_of(table: Table, clocks: Collection[Column], roles: Roles) -> list[str]:
    """Distinct names for the signals, by which another file like this one will be matched."""
    columns = [*roles[0], *roles[1]]
    if not any(column.name for column in table.columns) and columns == _signals(table, clocks):
        return [
            letter + (str(k + 1) if len(role) > 1 else "")
            for letter, role in zip("uy", roles, strict=True)
            for k in range(len(role))
        ]
    return [c.name if _is_unique(table, c) else f"column{c.position}" for c in columns]


def some_of(items: Sequence[str], most: int = 24) -> str:
    """A list that stays short enough for a message."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")


def _lookup(table: Table, wanted: str | int, by_position: bool = True) -> Column | None:
    key = folded(wanted) if isinstance(wanted, str) else None
    named = [c for c in table.columns if key and key in (folded(c.name), folded(c.title))]
    if key and not named:
        named = [c for c in table.columns if _spaced(key) in (_spaced(c.name), _spaced(c.title))]
    if len(named) > 1:
        positions = " and ".join(str(column.position) for column in named)
        raise RbfEdgeError(f"columns {positions} are all called {wanted!r}; give a position")
    place = re.fullmatch(r"(column)?(\d+)", key or str(wanted))
    if not named and place and (by_position or place[1]):
        named = [column for column in table.columns if column.position == int(place[2])]
    return named[0] if named else None


def _spaced(name: str) -> str:
    return folded(name).replace("_", " ")


def _is_unique(table: Table, column: Column) -> bool:
    return (
        bool(column.name)
        and [folded(c.name) for c in table.columns].count(folded(column.name)) == 1
    )


def _is_signal(table: Table, column: Column) -> bool:
    """Judged from a sample of the cells. A lone value, such as a sample time, is no signal."""
    cells = column.cells
    sample = dataclasses.replace(column, cells=cells[:: len(cells) // 500 | 1])
    numbers = to_numbers(sample, table.decimal or ".")
    return numbers.is_signal and not np.isnan(numbers.values[len(cells) > 1 :]).all()


def _is_constant(table: Table, column: Column) -> bool:
    values = to_numbers(column, table.decimal or ".").values
    return bool(np.nanmin(values) == np.nanmax(values))


def _signals(table: Table, taken: Collection[Column]) -> list[Column]:
    return [c for c in table.columns if c not in taken and _is_signal(table, c)]


def _named(columns: list[Column], pattern: re.Pattern[str]) -> list[Column]:
    """Those named for a role, in the order of their numbers."""
    found = [column for column in columns if pattern.fullmatch(folded(column.name))]
    return sorted(found, key=lambda column: int(re.sub(r"\D", "", column.name) or 0))


def _likely(columns: list[Column], pattern: re.Pattern[str]) -> list[Column]:
    return [column for column in columns if pattern.match(folded(column.name))] or columns


def _options(table: Table, inputs: list[Column], outputs: list[Column]) -> str:
    def spelled(column: Column) -> str:
        typable = column.name.isprintable() and not column.name.startswith("-")
        return column.name if typable and _is_unique(table, column) else str(column.position)

    def typed(columns: list[Column]) -> str:
        return shlex.quote(",".join(map(spelled, columns)) or "none")

    return f"--inputs {typed(inputs)} --outputs {typed(outputs)}"


def _listing(table: Table) -> str:
    clocks = find_clocks(table, ())
    entries = []
    for column in table.columns:
        if column in clocks:
            kind = " (time)"
        elif _is_signal(table, column):
            kind = " (constant)" * _is_constant(table, column)
        else:
            kind = _NO_SIGNAL
        if column.name or kind != _NO_SIGNAL:
            entries.append(f"{column.position} {column.name[:40] or '(no name)'}{kind}")
    return some_of(entries)
