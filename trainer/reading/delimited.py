"""Delimited text. The first lines show the layout, and pandas reads the rest."""

import csv
import io
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from statistics import mode
from typing import IO, Any

from .header import Row
from .layout import Layout, find_layout, is_value
from .limits import check_shape
from .numbers import decimal_mark, is_number, refuse_ambiguous
from .table import Cells, Table
from .text import HEAD_LINES, Text

__all__ = ["read_delimited"]

SEPARATORS = ("\t", ";", "|", ",", " ")  # a space stands for any run of white space
NO_SEPARATOR = "\x1f"


def read_delimited(text: Text, decimal: str | None) -> Table | None:
    """The table in `text`, or None if its first lines hold none."""
    lines = text.first_lines
    separator = _separator(lines, decimal)
    rows = list(_rows(lines, separator))
    if aligned := separator == " ":  # names may hold single spaces
        for i, line in enumerate(lines):
            if '"' not in line and not any(map(is_value, rows[i])):
                rows[i] = re.split(r"\s{2,}|\t", line.strip())
    layout = find_layout(rows, aligned)
    if layout is None:
        return None
    check_shape(text.line_count, layout.width)
    decimal = decimal or _decimal(rows[layout.start :], separator)

    cells = _regular_columns(text, layout, separator, decimal)
    cells = cells or _mended_columns(text.lines()[layout.start :], layout, separator, decimal)
    if not cells:
        return None
    notes = []
    tail = text.last_lines()
    if tail[-1] and _is_cut(list(_rows(tail, separator)), layout):
        cells = [column[:-1] for column in cells]
        notes.append(f"left out the last line, which was cut short: {tail[-1][:40]!r}")
    return layout.table(cells, decimal, notes)


def _separator(lines: Sequence[str], decimal: str | None) -> str:
    """The separator that leaves most of the text in cells that are values."""
    sample = [line for line in lines if line.strip()][-100:]

    def score(separator: str) -> int:
        rows = list(_rows(sample, separator))
        widths = [len(row) for row in rows if len(row) > 1]
        if 3 * len(widths) <= len(rows):
            return 0
        width = mode(reversed(widths))
        some = (row for row in rows[:: len(rows) // 12 | 1] if len(row) == width)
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
        if taken > 1:
            yield from [[""]] * (taken - 1)
        i += taken


def _regular_columns(
    text: Text, layout: Layout, separator: str, decimal: str | None
) -> list[Cells] | None:
    """The columns straight from the file, or None if its lines need mending first."""
    import pandas as pd

    above, below = text.first_lines[: layout.start], text.first_lines[layout.start :]
    quoted = any('"' in line for line in below)
    if quoted and any(line.count('"') % 2 for line in above + below):
        return None
    if re.search("\r[^\n]", text.head):  # pandas miscounts lines that end in a bare CR
        return None
    text.file.seek(0)
    cells = _read_csv(
        # Given a path, pandas reads with several threads.
        os.path.abspath(text.file.name) if hasattr(text.file, "name") else text.file,
        sep=r"\s+" if separator == " " else separator,
        skiprows=layout.start,
        skip_blank_lines=_skips_empty_lines(below, layout),
        decimal=decimal if decimal and decimal != separator else ".",
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=quoted,
        encoding=text.encoding,
    )
    last = layout.filled[-1]
    if not last < len(cells) <= layout.width:
        return None
    # pandas pads a short row, and only the line itself shows whether cells were lost.
    return None if pd.notna(cells[0][pd.isna(cells[last])]).any() else cells


def _mended_columns(
    lines: Sequence[str], layout: Layout, separator: str, decimal: str | None
) -> list[Cells]:
    """The columns, once every row is cut to size.

    Lines that ran together, or that lost cells where few lines omit any, are missing samples.
    """
    width, least = layout.width, layout.filled[-1] + 1
    first = [len(row) for row in _rows(lines[:HEAD_LINES], separator) if is_value(row[0])]
    if sum(length < least for length in first) > max(0.1 * len(first), 3):
        least = 0

    def mended(row: Row) -> str:
        misfit = len(row) < least or (len(row) > width and "".join(row[width:]).strip())
        return "nan" if misfit and is_value(row[0]) else NO_SEPARATOR.join(row[:width])

    if separator == " " or any('"' in line for line in lines):
        fitted = "\n".join(map(mended, _rows(lines, separator)))
    else:  # counting cells is quicker than splitting them, and most lines fit
        fitted = "\n".join(
            line if line.count(separator) == width - 1 else mended(line.split(separator))
            for line in lines
        ).replace(separator, NO_SEPARATOR)
    return _read_csv(
        io.BytesIO(fitted.encode()),
        sep=NO_SEPARATOR,
        names=range(width),
        skip_blank_lines=_skips_empty_lines(lines, layout),
        decimal=decimal or ".",
        quoting=csv.QUOTE_NONE,
    )


def _skips_empty_lines(lines: Sequence[str], layout: Layout) -> bool:
    """In a single column an empty line is an empty cell, unless every line end was doubled."""
    return layout.width > 1 or 3 * lines.count("") > len(lines)


def _read_csv(source: str | IO[bytes], **options: Any) -> list[Cells]:
    """The columns, or none if some row has more cells than the first, or a damaged byte."""
    import pandas as pd

    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"  # later versions always round correctly
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(source, header=None, compression=None, **options)
    except pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeError:
        return []
    cells = [frame[k].to_numpy() for k in frame]
    for column in cells:
        column.flags.writeable = True  # the frame is dropped, so the record needs no copy
    return cells


def _is_cut(rows: Sequence[Row], layout: Layout) -> bool:
    """Whether a last line that has no line end stops sooner than all those before it."""
    *earlier, last = rows
    k = layout.filled[-1]
    cells = [row[k].strip() for row in earlier if k < len(row) and is_value(row[k])]
    if not is_value(last[0]) or len(cells) < 20 or len(last) > k + 1:
        return False
    return len(last) <= k or any(
        size(last[k].strip()) < min(map(size, cells)) for size in (len, _decimals)
    )


def _decimals(cell: str) -> int:
    return len(cell.replace(",", ".").partition(".")[2])
