"""The rows above the samples: names, units and a stated sample time."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from rbfedge.runtime.names import seconds_in

from .dates import is_stamp
from .numbers import is_missing

__all__ = ["COMMENT", "Row", "header_period", "names_and_units", "stated_period"]

Row = Sequence[str]

COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]?$)|%|//|```)+\s*")  # but not Excel's #DIV/0!

_UNIT = re.compile(
    r"[\[(].*[\])]|.*[%°/²³Ω].*|-+|[1CFKh]"
    r"|[pnuµμmckMGh]?(s|V|A|W|m|g|N|Nm|Pa|Hz|bar|[lL]|Wh|J|rad|[oO]hm)"
    r"|(?i:(sec|second|min|minute|hour|volt|amp|ampere|watt|count|degree)s?"
    r"|deg ?[cf]?|celsius|kelvin|rpm|psi|ppm|db|percent"
    r"|sequence|value|ts|rn|smp|avg)"  # what oscilloscopes and data loggers put in that row
)
_DETAIL = re.compile(r"=|:\s*\d|:$|^[-+]?\d+[-./,]\d|^\d{3}")  # part of a setting, not a name
_PERIOD = r"ts|dt|delta[ _]?[xt]|tinc|increment|sampl(e|ing)[ _]?(interval|period|time)"
_RATE = r"fs|sampl(e|ing)[ _]?(rate|frequency)"
_STATED = re.compile(
    rf"(?i)(?<!\w)(?:(?P<period>{_PERIOD})|{_RATE}) *(?:[\[(](?P<unit>\w+)[\])])?[\s:=]+"
    r"(?:ch\d:)?(?P<value>\d*[.,]?\d+(?:e[-+]?\d+)?) ?(?P<after>[^\s,;]*)"
)
_HERTZ = {"": 1, "hz": 1, "khz": 1e3, "mhz": 1e6, "sa/s": 1, "ksa/s": 1e3, "msa/s": 1e6}


def names_and_units(
    above: Sequence[Row], filled: Sequence[int], sample: Row, aligned: bool
) -> tuple[Row, Row]:
    """The rows of names and of units among those `above` a sample with values in `filled`."""

    def cells(row: Row) -> list[str]:
        return [row[k].strip() for k in filled if k < len(row) and row[k].strip()]

    def is_units(row: Row) -> bool:
        known = sum(bool(_UNIT.fullmatch(cell)) for cell in cells(row))
        return 2 * known + bool(seconds_in(row[0].strip(" []()"))) > len(cells(row))

    def could_name(row: Row) -> bool:
        return len(cells(row)) >= len(filled) and not any(map(_DETAIL.search, cells(row)))

    fitted = (_fitted(row, filled, sample, aligned, row is above[-1]) for row in above)
    rows = [row for row in fitted if row and not all(map(is_missing, cells(row)))]
    units: Row = ()
    while rows and is_units(rows[-1]) and any(map(could_name, rows[:-1])):
        units = rows.pop()
    titles = max(reversed(rows), key=lambda r: (len(cells(r)), len({*cells(r)}) > 1), default=())
    return (titles, units) if 2 * len(cells(titles)) >= len(filled) else ((), ())


def _fitted(row: Row, filled: Sequence[int], sample: Row, aligned: bool, last: bool) -> Row | None:
    """A header row with a cell above each column, even if it is a comment or spaced otherwise."""
    width = len(sample)
    mark = COMMENT.match(row[0])
    if mark and (row[0].strip() not in "#%" or len(row) != width):
        first = row[0][mark.end() :]
        row = [first, *row[1:]] if first else row[1:]
    line = " ".join(row).strip()
    spaced = re.split(r"\s+(?![\[(])", line)
    splits = [row, re.split(r"\s*[,;]\s*", line), spaced] if aligned or last else [row]
    if fitting := [cells for cells in splits if len(cells) == width]:
        return fitting[0]
    row = spaced if aligned and len(row) == 1 else row
    if len(row) == len(filled) == sum(map(bool, sample)):  # only the samples have doubled tabs
        names = dict(zip(filled, row, strict=True))
        return [names.get(k, "") for k in range(width)]
    if len(row) == filled[-1] == width - 1 > 1:
        if is_stamp(sample[1]):  # one name for the date and the time of day
            return [row[0], "", *row[1:]]
        if sample[0].isdigit():  # R leaves its row names untitled
            return ["", *row]
    return row if len(row) > filled[-1] and not aligned else None


def header_period(above: Sequence[Row]) -> float | None:
    """The sample time that the header states, beside its label or below it."""
    beside = ["\t".join(row) for row in above]
    below = [
        f"{label}\t{value}"
        for upper, lower in pairwise(above[-3:])
        for label, value in zip(upper, lower, strict=False)
    ]
    return next(filter(None, map(stated_period, beside + below)), None)


def stated_period(text: str) -> float | None:
    """The sample time in a line such as "Sample Interval: 2 ms" or "fs 500"."""
    if match := _STATED.search(text):
        unit = match["unit"] or match["after"]
        scale = seconds_in(unit or "s") if match["period"] else _HERTZ.get(unit.lower())
        if 0 < (value := float(match["value"].replace(",", ".")) * (scale or 0)) < math.inf:
            return value if match["period"] else 1 / value
    return None
