"""Finding the time column, and reading the steps between its stamps."""

import re
from collections.abc import Collection
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.names import folded, is_time, seconds_in, seconds_per_tick

from .dates import DAY, is_stamp, stamps_to_seconds
from .numbers import to_numbers
from .table import Column, Table

__all__ = ["Clock", "Kind", "find_clocks", "read_clock"]


_PLAIN_NAME = re.compile(
    r"[#iknstx]?|ts|id|idx|n[or]\.?|row|sample|counter|step|seq(uence)?|record"
)
_TIME_WORDS = frozenset(["time", "timestamp", "date", "elapsed", "zeit"])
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
        """The differences of the stamps, across wraps, in seconds if the scale is known."""
        steps = np.diff(self.stamps)
        if self.wrap and steps.min() < 0:
            steps[steps < -self.wrap / 2] += self.wrap
        if self.scale and self.scale != 1:
            steps *= self.scale
        return steps


def find_clocks(table: Table, given: Collection[Column]) -> dict[Column, Kind]:
    """The time and index columns, best first. Those `given` a role need clearer evidence."""
    kinds = {column: _kind(column, table, column in given) for column in table.columns}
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
    scale = seconds_in(unit or numbers.unit) or _stated_scale(column)
    return Clock(numbers.values, scale or _epoch_scale(numbers.values, column.name), 2.0**32)


def _kind(column: Column, table: Table, given: bool) -> Kind | None:
    if _holds_stamps(column):
        return Kind.DATES
    name, first = folded(column.name), column.position == 1
    plain = _PLAIN_NAME.fullmatch(name) is not None and column.name != "t"
    timely = is_time(column.title) or not _TIME_WORDS.isdisjoint(_words(column.name))
    timely = (timely and not plain) or (first and _stated_scale(column) is not None)
    leading = first and not given and not re.fullmatch(r"[uy]\d*", name)
    if not (timely or leading or plain) or len(table.columns) == 1:
        return None

    def steps_of(rows: slice) -> Floats:
        values = to_numbers(replace(column, cells=column.cells[rows]), table.decimal or ".").values
        return np.diff(values[~np.isnan(values)])

    steps = steps_of(slice(_SAMPLE_ROWS))
    overall = steps_of(slice(None, None, len(table) // _SAMPLE_ROWS + 1))
    if name in ("time", "timestamp") and overall.any():  # rows out of order are refused later
        return Kind.NAMED
    if timely and not given and _one_way(overall) > 0.6:
        return Kind.NAMED
    if len(steps) < 3 or _one_way(overall) < 0.9:
        return None
    usual = np.median(steps)
    if np.mean(abs(steps - usual) < abs(usual) / 2) > 0.8:
        return Kind.INDEX if abs(usual) == 1 and not timely else Kind.RISING
    return Kind.RISING if leading and not name and np.mean(steps > 0) > 0.98 else None


def _one_way(steps: Floats) -> float:
    """1 if all steps that move go the same way, 0 if as many go up as down."""
    return float(abs(np.sign(steps).sum()) / (np.count_nonzero(steps) or 1))


def _holds_stamps(column: Column) -> bool:
    if column.cells.dtype != object:
        return column.cells.dtype.kind in "mM"
    sample = column.cells[:: len(column.cells) // 9 + 1]
    stamps = [c for c in sample if isinstance(c, str) and not c.isdigit() and is_stamp(c)]
    return 2 * len(stamps) > len(sample)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def _stated_scale(column: Column) -> float | None:
    """Seconds per count, by the column's unit or the last word of its name."""
    if column.name == "X_Value":  # LabVIEW
        return 1.0
    words = _words(column.name)
    last = words[-1] if len(words) > 1 else ""
    return seconds_in(column.unit) or seconds_per_tick(column.title) or seconds_in(last)


def _epoch_scale(stamps: Floats, name: str) -> float | None:
    """The scale of stamps that count from 1970, or of a spreadsheet's or MATLAB's day numbers."""
    first = stamps[:_SAMPLE_ROWS]
    first = first[~np.isnan(first)]
    if len(first) < 3:
        return None
    step = abs(float(np.median(np.diff(first))))
    # micros() passes through the same numbers as seconds since 1970, but in larger steps.
    for scale in (1.0, 1e-3, 1e-6, 1e-9)[step >= 500 and step % 60 != 0 :]:
        if 1e9 < first[0] * scale < 3e9:
            return scale

    def is_round(value: float) -> bool:
        return abs(float(f"{value:.2g}") - value) < 1e-3 * value

    if not (3e4 < first[0] < 7e4 or 7.2e5 < first[0] < 7.6e5):
        return None
    is_fraction_of_day = step < 1 and is_round(step * DAY) and not is_round(step)
    return DAY if is_fraction_of_day or "date" in _words(name) else None
