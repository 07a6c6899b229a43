"""Where a table lies among the rows of a text file or a sheet, and what stands around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import multimode

import numpy as np

from rbfedge.runtime.names import seconds_in

from .dates import is_stamp
from .numbers import is_missing, is_number
from .table import Cells, Table

__all__ = ["Layout", "Row", "find_layout", "is_value", "stated_period"]

Row = Sequence[str]

_UNIT = re.compile(
    r"[\[(].*[\])]|.*[%°/²³Ω].*|-+|1|[pnuµμmckMGh]?(s|V|A|W|m|g|N|Nm|Pa|Hz|bar|[lL]|Wh|J|rad|[oO]hm)"
    r"|[CFKh]|(?i:(milli|micro)?sec(ond)?s?|min(ute)?s?|hours?|(volt|amp|ampere|watt|count|degree)s?"
    r"|deg ?[cf]?|celsius|kelvin|rpm|psi|ppm|db|percent|sequence|value|ts|rn|smp|avg)"
)
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]?$)|%|//|```)+\s*")
_MESSAGE = re.compile(r"\s*([^\W\d_]|[\[*<=]|--)")
_DETAIL = re.compile(r"=|:\s*\d|:$|^[-+]?\d+[-./,]\d|^\d{3}")
_SUMMARY = re.compile(r"(?i)\s*(grand )?(total|sum(me)?|mean|average|min|max|std\w*)s?:?\s*")
_PERIOD = r"ts|dt|delta[ _]?[xt]|tinc|increment|sampl(e|ing)[ _]?(interval|period|time)"
_RATE = r"fs|sampl(e|ing)[ _]?(rate|frequency)"
_STATED = re.compile(
    rf"(?i)(?<!\w)(?:(?P<period>{_PERIOD})|{_RATE}) *(?:[\[(](?P<unit>\w+)[\])])?[\s:=]+"
    r"(?:ch\d:)?(?P<value>\d*[.,]?\d+(?:e[-+]?\d+)?) ?(?P<after>[^\s,;]*)"
)
_PERIOD_UNITS = {"": 1, "s": 1, "sec": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "min": 60}
_RATE_UNITS = {"": 1, "hz": 1, "khz": 1e3, "mhz": 1e6, "sa/s": 1, "ksa/s": 1e3, "msa/s": 1e6}


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a clock time."""
    return is_number(cell) or is_stamp(cell)


def stated_period(text: str) -> float | None:
    """The sample time in a line such as "Sample Interval: 2 ms" or "fs 500"."""
    if match := _STATED.search(text):
        units = _PERIOD_UNITS if match["period"] else _RATE_UNITS
        scale = units.get((match["unit"] or match["after"]).lower(), 0)
        if 0 < (value := float(match["value"].replace(",", ".")) * scale) < np.inf:
            return value if match["period"] else 1 / value
    return None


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
            if _COMMENT.match(row[0]):
                messages.append(i)
            elif _SUMMARY.fullmatch(row[0]) and i >= end - 8:
                others.append(i)
            elif _MESSAGE.match(row[0]) and not any(map(is_value, given)):
                is_short = len(given) < len(self.filled) and not is_missing(row[0])
                (messages if is_short and self.filled[0] == 0 else others).append(i)
        return messages, others


def find_layout(rows: Sequence[Row]) -> Layout | None:
    """The layout that the first rows of a file show, or None if they hold no table."""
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
            and not _COMMENT.match(row[0])
            and not (labview and _is_setting(row[0]))
        )

    start = next((i for i, row in enumerate(rows) if is_sample(row)), None)
    if start is None:
        return None
    if _numbers_the_columns(rows[start], body):
        return Layout(start + 1, width, filled, (), (), None, labview)
    # A sample with one bad cell is still a sample, and must not be taken for the header.
    while start and not labview and _is_damaged_sample(rows[start - 1], filled):
        start -= 1
    above = [row for row in rows[:start] if any(cell.strip() for cell in row)]
    titles, units = _header(above[-4:], filled, body)
    if not titles:  # a board that was already running prints its header when it restarts
        later = (row for row in rows[start:] if len(row) == width > 1)
        titles = next((row for row in later if _is_names(row)), ())
    return Layout(start, max(width, len(titles)), filled, titles, units, _period(above), labview)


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
        and not _COMMENT.match(row[0])
        and sum(map(is_value, cells)) >= max(len(cells) - 1, 1)
        and bool(marked or fractions)
        and stated_period("\t".join(row)) is None
    )


def _header(above: Sequence[Row], filled: Sequence[int], body: Sequence[Row]) -> tuple[Row, Row]:
    """The rows of names and of units, from those just above the samples."""

    def cells(row: Row) -> list[str]:
        return [row[k].strip() for k in filled if k < len(row) and row[k].strip()]

    def is_units(row: Row) -> bool:
        known = sum(bool(_UNIT.fullmatch(cell)) for cell in cells(row))
        return 2 * known + bool(seconds_in(row[0].strip(" []()"))) > len(cells(row))

    def could_name(row: Row) -> bool:
        return len(cells(row)) >= len(filled) and not any(map(_DETAIL.search, cells(row)))

    fitted = (_fitted(row, filled, body, respace=row is above[-1]) for row in above)
    rows = [row for row in fitted if row and not all(map(is_missing, cells(row)))]
    units: Row = ()
    while rows and is_units(rows[-1]) and any(map(could_name, rows[:-1])):
        units = rows.pop()
    titles = max(reversed(rows), key=lambda r: (len(cells(r)), len({*cells(r)}) > 1), default=())
    return (titles, units) if 2 * len(cells(titles)) >= len(filled) else ((), ())


def _fitted(row: Row, filled: Sequence[int], body: Sequence[Row], respace: bool) -> Row | None:
    """A header row with a cell above each column, even if it is a comment or spaced otherwise."""
    mark = _COMMENT.match(row[0])
    if mark and not (row[0].strip() in "#%" and len(row) == len(body[0])):
        first = row[0][mark.end() :]
        row = [first, *row[1:]] if first else row[1:]
    width, line = len(body[0]), " ".join(row).strip()
    spaced = re.split(r"\s+(?![\[(])", line)
    for cells in (row, re.split(r"\s*[,;]\s*", line), spaced) if respace else [row]:
        if len(cells) == width:
            return cells
    if len(row) == width - 1 and all(sample[0].isdigit() for sample in body) and len(row) > 1:
        return ["", *row] if filled[-1] == width - 1 else row  # R leaves its row names untitled
    return row if len(row) > filled[-1] and len(spaced) <= 4 * len(row) else None


def _period(above: Sequence[Row]) -> float | None:
    """The sample time that the header states, beside its label or below it."""
    beside = ["\t".join(row) for row in above]
    below = [
        f"{label}\t{value}"
        for upper, lower in zip(above[-3:], above[-3:][1:], strict=False)
        for label, value in zip(upper, lower, strict=False)
    ]
    return next(filter(None, map(stated_period, beside + below)), None)
