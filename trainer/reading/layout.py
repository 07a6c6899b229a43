"""Where a table lies among the rows of a text file or a sheet, and what stands around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import multimode

import numpy as np

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.stream.prose import is_readable, tells_of_boot

from .dates import is_stamp
from .header import COMMENT, Row, header_period, names_and_units, stated_period
from .numbers import is_missing, is_number
from .table import Cells, Table

__all__ = ["Layout", "are_whole_lines", "find_layout", "is_value"]

_MESSAGE = re.compile(r"\s*([^\W\d_]|[\[*<=]|--)")
_SUMMARY = re.compile(r"(?i)\s*(grand )?(total|sum(me)?|mean|average|min|max|std\w*)s?:?\s*")


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a clock time."""
    return is_number(cell) or is_stamp(cell)


def are_whole_lines(cells: Sequence[str]) -> bool:
    """Whether a table's only column holds lines, as when a log is pasted into a sheet."""
    filled = [cell for cell in cells if cell]
    return 2 * sum(map(is_value, filled)) < len(filled)


@dataclass(frozen=True)
class Layout:
    """A table whose samples begin at row `start`, with values in the columns `filled`."""

    start: int
    width: int
    filled: tuple[int, ...]
    titles: Row
    units: Row
    period: float | None
    labview: bool

    def table(self, cells: list[Cells], decimal: str | None, notes: Sequence[str] = ()) -> Table:
        """The table of `cells`, the columns from `start` on, less the rows that are no samples."""
        messages, others = self._foreign_rows(cells)
        if others:
            example = " ".join(_text(column[min(others)]) for column in cells).strip()[:40]
            notes = [*notes, f"rows that are no samples: {len(others)}, such as {example!r}"]
            cells = [column.astype(object if column.dtype == object else float) for column in cells]
            for column in cells:
                column[others] = np.nan
        if messages:
            cells = [np.delete(column, messages) for column in cells]
            notes = [*notes, f"skipped lines of text between samples: {len(messages)}"]
        return Table.of(
            self.titles, cells, self.units, period=self.period, decimal=decimal, notes=tuple(notes)
        )

    def _foreign_rows(self, cells: list[Cells]) -> tuple[list[int], list[int]]:
        """Log messages, which part no samples, and other headers and totals, which do."""
        import pandas as pd

        messages: list[int] = []
        others: list[int] = []
        if cells[0].dtype != object:
            return messages, others
        if self.labview:  # each segment repeats the header, some of whose rows hold numbers
            return [], [i for i, cell in enumerate(cells[0]) if _is_setting(_text(cell))]
        last = pd.Series(cells[min(self.filled[-1], len(cells) - 1)])
        end = len(last)
        unread = np.flatnonzero(pd.to_numeric(last, errors="coerce").isna())
        marked = [i for i, cell in enumerate(cells[0]) if type(cell) is str and cell < "&"]
        for i in {*unread.tolist(), *marked, *range(max(end - 8, 0), end)}:
            row = [_text(column[i]) for column in cells]
            given = [row[k] for k in self.filled if k < len(row) and row[k]]
            line = " ".join(row).encode()
            if COMMENT.match(row[0]):
                messages.append(i)
            elif _SUMMARY.fullmatch(row[0]) and i >= end - 8:
                others.append(i)
            elif _MESSAGE.match(row[0]) and not any(map(is_value, given)):
                self._check_order(row)
                is_short = self.filled[0] == 0 and len(given) < len(self.filled)
                is_doubtful = is_missing(row[0]) or tells_of_boot(line) or not is_readable(line)
                (messages if is_short and not is_doubtful else others).append(i)
        return messages, others

    def _check_order(self, row: Row) -> None:
        """Refuse a later header that moves a column."""
        first, later = ([name.strip() for name in r if name.strip()] for r in (self.titles, row))
        if later != first and sorted(later) == sorted(first):
            raise RbfEdgeError(
                f"a second header puts the columns in another order ({', '.join(later)}); "
                "save each part as a file of its own"
            )


def find_layout(rows: Sequence[Row], aligned: bool = False) -> Layout | None:
    """The layout that the first rows of a file show, or None if they hold no table.

    `aligned` says that white space separates the cells.
    """
    body = [row for row in rows if any(row)]
    body = [row for row in body[:: len(body) // 32 + 1] if any(map(is_value, row[:64]))]
    body = body[len(body) // 2 :]
    width = max(multimode(map(len, body)), default=0)
    body = [row for row in body if len(row) == width]
    columns = enumerate(zip(*body, strict=True))
    filled = tuple(k for k, cells in columns if 2 * sum(map(is_value, cells)) >= len(body))
    if not filled:
        return None
    labview = "".join(rows[0]).startswith("LabVIEW Measurement")

    def is_sample(row: Row) -> bool:
        cells = [row[k] for k in filled if k < len(row)]
        return (
            len(cells) == len(filled)
            and any(map(is_value, cells))
            and all(is_value(cell) or is_missing(cell) for cell in cells)
            and not COMMENT.match(row[0])
            and not (labview and _is_setting(row[0]))
        )

    start = next((i for i, row in enumerate(rows) if is_sample(row)), None)
    if start is None:
        return None
    if _numbers_the_columns(rows[0], body):
        return Layout(1, width, filled, (), (), None, labview)
    # A sample with one bad cell is still a sample, and must not be taken for the header.
    while start and not labview and _is_damaged_sample(rows[start - 1], filled):
        start -= 1
    above = [row for row in rows[:start] if any(cell.strip() for cell in row)]
    titles, units = names_and_units(above[-4:], filled, body[0], aligned)
    if not titles:  # a board that was already running prints its header when it restarts
        later = (row for row in rows[start:] if len(row) == width > 1)
        titles = next((row for row in later if _is_names(row)), ())
    return Layout(
        start, max(width, len(titles)), filled, titles, units, header_period(above), labview
    )


def _text(cell: object) -> str:
    return "" if cell is None or cell != cell else str(cell).strip()


def _is_setting(first_cell: str) -> bool:
    return first_cell[:1].isalpha() or first_cell.startswith("*")


def _is_names(row: Row) -> bool:
    names = {cell.strip() for cell in row if not (is_missing(cell) or is_value(cell))}
    return len(names) == len(row) and all(name.isidentifier() for name in names)


def _numbers_the_columns(row: Row, body: Sequence[Row]) -> bool:
    """Whether `row` is the "0,1,2" that pandas writes above columns without names."""
    cells = [cell for cell in row if cell]
    whole = any(all(cell.isdigit() for cell in sample) for sample in body)
    return cells == [str(k) for k in range(len(cells))] and len(cells) > 1 and not whole


def _is_damaged_sample(row: Row, filled: Sequence[int]) -> bool:
    cells = [row[k] for k in filled if k < len(row)]
    marked = [cell for cell in cells if not is_value(cell) and re.search(r"(?<!\w)\d", cell)]
    fractions = [cell for cell in cells if re.fullmatch(r"\s*-?\d*[.,:]\d+\s*", cell)]
    return (
        len(cells) == len(filled)
        and not COMMENT.match(row[0])
        and sum(map(is_value, cells)) >= max(len(cells) - 1, 1)
        and bool(marked or fractions)
        and stated_period("\t".join(row)) is None
    )
