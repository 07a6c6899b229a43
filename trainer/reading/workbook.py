"""Spreadsheets: .xlsx, .xls, .xlsb and .ods."""

import datetime
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.names import folded

from .delimited import read_delimited
from .layout import are_whole_lines, find_layout
from .numbers import decimal_mark
from .table import Table
from .text import HEAD_LINES, Text

__all__ = ["read_workbook"]


def read_workbook(file: BinaryIO, sheet: str | int | None, decimal: str | None) -> Table:
    """The table on `sheet` (a name, or a position from 1), or on the only sheet that has one."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(file)
    names = book.sheet_names
    if sheet is not None:
        named = [name for name in names if folded(name) == folded(str(sheet))]
        chosen = named or [name for k, name in enumerate(names, 1) if str(k) == str(sheet)]
        if not chosen:
            raise RbfEdgeError(f"it has no sheet {sheet!r}; its sheets are {', '.join(names)}")
        names = chosen
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    found = {each.name: _table(each.to_python(), decimal) for each in sheets}
    longest = max(map(len, found.values()), default=0)
    # A few cells of settings or totals are no rival to a log.
    tables = {name: table for name, table in found.items() if 10 * len(table) > longest}
    if len(tables) > 1:
        raise RbfEdgeError(
            f"the sheets {', '.join(tables)} all hold tables; "
            f"choose one, as in --sheet {next(iter(tables))!r}"
        )
    return next(iter(tables.values()), Table(()))


def _table(rows: Sequence[Sequence[object]], decimal: str | None) -> Table:
    head = rows[:HEAD_LINES]
    if rows and len(rows[0]) == 1 and are_whole_lines([_shown(row[0]) for row in head]):
        return read_delimited(Text.of(_shown(row[0]) for row in rows), decimal) or Table(())
    layout = find_layout([[_shown(cell) for cell in row] for row in head])
    if layout is None:
        return Table(())
    typed = (cell for row in head[layout.start :] for cell in row if isinstance(cell, str))
    cells = [
        np.array([_shown(c) if _is_time(c) else c for c in column], dtype=object)
        for column in zip(*rows[layout.start :], strict=True)
    ]
    return layout.table(cells, decimal or decimal_mark(typed))


def _is_time(cell: object) -> bool:
    return isinstance(cell, datetime.date | datetime.time | datetime.timedelta)


def _shown(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
