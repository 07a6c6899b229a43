"""Delimited text. The first lines show the layout, and pandas reads the rest."""

import csv
import io
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import IO, Any

import numpy as np

from .layout import Layout, Row, find_layout, is_value
from .limits import check_shape
from .numbers import decimal_mark, is_number, refuse_ambiguous
from .table import Cells, Table
from .text import Text

__all__ = ["read_delimited"]

SEPARATORS = ("\t", ";", "|", ",", " ")  # a space stands for any run of white space
NO_SEPARATOR = "\x1f"


def read_delimited(text: Text, decimal: str | None) -> Table | None:
    """The table in `text`, or None if its first lines hold none."""
    lines = text.first_lines
    separator = _separator(lines, decimal)
    rows = list(_rows(lines, separator))
    layout = find_layout(rows)
    if layout is None:
        return None
    check_shape(text.line_count, layout.width)
    body = rows[layout.start :]
    decimal = decimal or _decimal(body, separator)

    cells = _regular_columns(text, layout, separator, decimal)
    if cells is None:
        cells = _ragged_columns(text.lines()[layout.start :], layout, separator)
    notes = []
    if _is_cut(next(_rows([text.unended_line], separator)), body[:-1], layout):
        cells = [column[:-1] for column in cells]
        notes.append(f"left out the last line, which was cut short: {text.unended_line[:40]!r}")
    return layout.table(cells, decimal, notes)


def _separator(lines: Sequence[str], decimal: str | None) -> str:
    """The separator that leaves most of the text in cells that are values."""
    sample = [line for line in lines if line.strip()][-100:]

    def score(separator: str) -> int:
        rows = list(_rows(sample, separator))
        if 3 * sum(len(row) > 1 for row in rows) <= len(rows):
            return 0
        some = (row for row in rows[:: len(rows) // 12 | 1] if len(row) > 1)
        cells = (cell.strip() for row in some for cell in row[:64])
        return sum(len(cell) + 1 for cell in cells if is_value(cell))

    scores = {s: score(s) for s in SEPARATORS if s == " " or s in "".join(sample)}
    best = max(scores, key=scores.__getitem__)
    one_column = all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", line) for line in sample[1:])
    one_name = re.fullmatch(r"[^\W\d][^,\s]*( [\[(].*)?", lines[0].strip()) and not any(
        re.search(r"[^\W\d].*,", line) for line in lines[1:4]
    )
    if not scores[best] or (one_column and (one_name or decimal == ",")):
        return NO_SEPARATOR
    return best


def _decimal(body: Sequence[Row], separator: str) -> str | None:
    """The decimal mark, as far as the first rows show it."""
    marked = [cell for row in body for cell in row if "." in cell or "," in cell]
    mark = decimal_mark(marked[:: len(marked) // 50 | 1]) or decimal_mark(marked)
    if mark is None and separator == ";":  # the mark of places where 1.234 is a whole number
        refuse_ambiguous((cell for cell in marked if "." in cell), "between semicolons")
        return "," if any(map(is_number, marked)) else None
    return mark


def _rows(lines: Sequence[str], separator: str) -> Iterator[Row]:
    """The cells of the row that begins on each line. A stray quote spoils its own line only."""
    i = 0
    while i < len(lines):
        line, taken = lines[i], 1
        row = line.split(None if separator == " " else separator) or [""]
        if '"' in line:
            ahead = [line.strip() if separator == " " else line, *lines[i + 1 : i + 8]]
            reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                row, taken = next(reader), reader.line_num
            except csv.Error:
                row = [cell.strip('" ') for cell in row]
        yield row
        yield from [[""]] * (taken - 1)
        i += taken


def _regular_columns(
    text: Text, layout: Layout, separator: str, decimal: str | None
) -> list[Cells] | None:
    """The columns, or None if some row has more cells than the first."""
    import pandas as pd

    if layout.width == 1:
        return None
    options: dict[str, Any] = {}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"  # later versions always round correctly
    above, below = text.first_lines[: layout.start], text.first_lines[layout.start :]
    quoted = any('"' in line for line in below)
    if quoted and any(line.count('"') % 2 for line in above + below):
        return None
    source: str | IO[Any]
    if re.search("\r[^\n]", text.head):  # pandas miscounts lines that end in a bare CR
        source = io.StringIO("\n".join(text.lines()))
    elif hasattr(text.file, "name"):  # given a path, it reads with several threads
        source = os.path.abspath(text.file.name)
    else:
        source = text.file
        source.seek(0)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                source,
                sep=r"\s+" if separator == " " else separator,
                header=None,
                skiprows=layout.start,
                decimal=decimal if decimal and decimal != separator else ".",
                quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
                skipinitialspace=quoted,
                encoding=text.encoding,
                encoding_errors="replace",
                compression=None,
                **options,
            )
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    return [frame[k].to_numpy() for k in frame] if frame.shape[1] <= layout.width else None


def _ragged_columns(lines: Sequence[str], layout: Layout, separator: str) -> list[Cells]:
    """The columns, row by row. Lines that ran together are missing samples."""
    width = layout.width
    # In a single column an empty line is an empty cell, unless every line end was doubled.
    keep_empty = width == 1 and 3 * lines.count("") < len(lines)
    rows = [
        [] if any(cell.strip() for cell in row[width:]) and is_value(row[0]) else row[:width]
        for row in _rows(lines, separator)
        if (keep_empty and row == [""]) or len(row) > 1 or row[0].strip()
    ]
    return [np.array(column, dtype=object) for column in zip_longest(*rows)]


def _is_cut(last: Row, earlier: Sequence[Row], layout: Layout) -> bool:
    """Whether a last line that has no line end stops before any earlier sample does."""
    k = layout.filled[-1]
    cells = [row[k].strip() for row in earlier if k < len(row) and is_value(row[k])]
    if not is_value(last[0]) or len(cells) < 20 or len(last) > k + 1:
        return False
    return len(last) <= k or any(
        size(last[k].strip()) < min(map(size, cells)) for size in (len, _decimals)
    )


def _decimals(cell: str) -> int:
    return len(cell.replace(",", ".").partition(".")[2])
