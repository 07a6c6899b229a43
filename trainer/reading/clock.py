"""Finding the time column, and reading the steps between its stamps."""

import dataclasses
import re
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.arrays import Floats

from .dates import DAY, is_stamp, stamps_to_seconds
from .numbers import to_numbers
from .table import Column, Table, fold

__all__ = ["TIME_UNITS", "Clock", "Kind", "find_clocks", "read_clock"]

TIME_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": DAY}

_UNIT_WORDS = {
    "ns": r"ns|nanos(ec(ond)?s?)?",
    "us": r"[uμ]s(ec)?|micros(ec(ond)?s?)?",
    "ms": r"ms(ec)?|millis(ec(ond)?s?)?",
    "s": r"s|se[ck](ond|unde)?[sn]?",
    "min": r"min(ute)?[sn]?",
    "h": r"h|hrs?|hours?",
    "d": r"d|days?",
}
_TIME_WORD = re.compile(
    r"(date|run|up|unix)?time(stamp)?|stamp|date|datum|elapsed|epoch|zeit|temps|tiempo|tempo"
    r"|millis|micros|sec(ond)?s|ticks"
)
_INDEX_NAME = re.compile(r"[#ikntx]?|ts|id|idx|no\.?|nr\.?|row|sample|step|seq(uence)?|record")
_SAMPLE_ROWS = 2000


class Kind(IntEnum):
    """Why a column is taken to count time, from the best reason to the weakest."""

    NAMED = 0
    DATES = 1
    RISING = 2
    INDEX = 3


class Clock(NamedTuple):
    """Stamps (NaN where there is none), seconds per count if known, and the count that wraps."""

    stamps: Floats
    scale: float | None
    wrap: float

    def steps(self) -> Floats:
        """The differences of the stamps, across wraps."""
        steps = np.diff(self.stamps)
        if self.wrap and steps.min() < 0:
            steps[steps < -self.wrap / 2] += self.wrap
        return steps


def find_clocks(table: Table, given: Collection[Column]) -> dict[Column, Kind]:
    """The time and index columns, best first. Those `given` a role need clearer evidence."""
    kinds = {column: _kind(column, table.decimal, column in given) for column in table.columns}
    found = {column: kind for column, kind in kinds.items() if kind is not None}
    return dict(sorted(found.items(), key=lambda item: item[1]))


def read_clock(column: Column, table: Table, unit: str | None, date_order: str | None) -> Clock:
    """The stamps in `column`. `unit` overrides what its name and its values suggest."""
    if _holds_stamps(column):
        parts = [c.cells for c in table.columns if c.cells.dtype == object and _holds_stamps(c)]
        cells = column.cells
        clocks = [part for part in parts if ":" in str(part[len(part) // 2])]
        if len(parts) == 2 and len(clocks) == 1:  # the date and the time of day stand apart
            date = parts[parts[0] is clocks[0]]
            cells = np.array([f"{d} {t}" for d, t in zip(date, clocks[0], strict=True)], object)
        seconds, wrap = stamps_to_seconds(cells, date_order)
        return Clock(seconds, 1.0, wrap)
    numbers = to_numbers(column, table.decimal)
    if not numbers.is_signal:
        raise RbfEdgeError(f"column {column.label} holds no times; name another with --time")
    unit = unit or _unit(numbers.unit) or _stated_unit(column) or _epoch_unit(numbers.values)
    return Clock(numbers.values, TIME_UNITS[unit] if unit else None, 2.0**32)


def _kind(column: Column, decimal: str | None, given: bool) -> Kind | None:
    if _holds_stamps(column):
        return Kind.DATES
    words = _words(column.name)
    named = any(map(_TIME_WORD.fullmatch, words)) or column.name == "t"
    named |= bool(_stated_unit(column)) and (len(words) == 1 or words[:1] in (["t"], ["x"]))
    named |= fold(column.name) == "x_value"
    plain = _INDEX_NAME.fullmatch(fold(column.name)) is not None
    leading = column.position == 1 and not given and not re.match(r"[uy]\d*$", fold(column.name))
    if not (named or leading or (plain and (column.name or column.position == 1))):
        return None
    first = dataclasses.replace(column, cells=column.cells[:_SAMPLE_ROWS])
    values = to_numbers(first, decimal or ".").values
    steps = np.diff(values[~np.isnan(values)])
    if not steps.any():
        return None
    usual = np.median(steps)
    one_way = abs(np.sign(steps).sum()) / np.count_nonzero(steps)
    if named and one_way > 0.6 and (not given or _TIME_WORD.fullmatch(fold(column.name))):
        return Kind.NAMED
    if not given and fold(column.name) in ("time", "timestamp"):
        return Kind.NAMED  # out of order, which is said when its steps are read
    if len(steps) < 3:
        return None
    if np.mean(abs(steps - usual) < abs(usual) / 2) > 0.8 and one_way > 0.9:
        return Kind.NAMED if named else Kind.INDEX if abs(usual) == 1 else Kind.RISING
    return Kind.RISING if leading and plain and np.mean(steps > 0) > 0.98 else None


def _holds_stamps(column: Column) -> bool:
    if column.cells.dtype != object:
        return column.cells.dtype.kind in "mM"
    sample = column.cells[:: len(column.cells) // 9 + 1]
    stamps = [c for c in sample if isinstance(c, str) and not c.isdigit() and is_stamp(c)]
    return 2 * len(stamps) > len(sample)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def _unit(word: str) -> str | None:
    return next((u for u, words in _UNIT_WORDS.items() if re.fullmatch(words, fold(word))), None)


def _stated_unit(column: Column) -> str | None:
    if fold(column.name) == "x_value":  # LabVIEW
        return "s"
    # Alone, "h" is a height, "d" a duty cycle and "min" a minimum.
    words = [] if fold(column.name) in ("h", "d", "s", "min") else _words(column.name)[-1:]
    return next(filter(None, map(_unit, [column.unit, *words])), None)


def _epoch_unit(stamps: Floats) -> str | None:
    """The unit of stamps that count from 1970, or of a spreadsheet's or MATLAB's day numbers."""
    first = stamps[:_SAMPLE_ROWS]
    first = first[~np.isnan(first)]
    if len(first) < 3:
        return None
    step = abs(float(np.median(np.diff(first))))
    for unit in ("s", "ms", "us", "ns"):
        if 1e9 < first[0] * TIME_UNITS[unit] < 3e9 and (
            unit != "s" or step < 500 or step % 60 == 0
        ):
            return unit

    def is_round(value: float) -> bool:
        return abs(float(f"{value:.2g}") - value) < 1e-3 * value

    is_day = 3e4 < first[0] < 7e4 or 7.2e5 < first[0] < 7.6e5
    return "d" if is_day and step < 1 and is_round(step * DAY) and not is_round(step) else None
