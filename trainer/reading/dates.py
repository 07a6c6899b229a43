"""Dates and clock times to seconds."""

import datetime
import math
import re

import numpy as np

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.arrays import Floats

from .table import Cells

__all__ = ["DAY", "is_stamp", "stamps_to_seconds"]

DAY = 86400.0

_CLOCK = re.compile(
    r"T?(?<![\d:])(?P<a>\d{1,3}):(?P<b>\d\d)(?::(?P<c>\d\d))?(?:[.,:](?P<fraction>\d+))?"
    r" ?(?:(?P<half>[AaPp])\.?[Mm]\.?)? ?(?:[A-Z]{1,4}\b)? ?(?:(?P<zone>[-+]\d\d):?(?P<min>\d\d)?)?"
)
_YEAR_LAST = re.compile(r"(\d\d?)([-./])(\d\d?)\2(\d{4}|\d\d)")
_DATE = re.compile(
    rf"{_YEAR_LAST.pattern}|\d{{4}}[-./]\d\d?[-./]\d\d?|\d+ days?|\d{{8}}(?=$)"
    r"|(\w{3,9},? )?(\d\d?[-. ]+[A-Za-z]{3,9}|[A-Za-z]{3,9}\.? +\d\d?)[-., ]+\d{2,4}"
)


def is_stamp(cell: str) -> bool:
    """Whether a cell is a date, a clock time or both."""
    date, clock = _split(cell)
    return _DATE.fullmatch(date) is not None if date else clock is not None


def stamps_to_seconds(cells: Cells, order: str | None) -> tuple[Floats, float]:
    """Seconds, NaN where a cell is unreadable, and the count at which they wrap (0 if never).

    `order` is "dmy" or "mdy", for dates that can be read both ways.
    """
    import pandas as pd

    if cells.dtype.kind == "O" and re.match(r"\d{4}-", str(cells[len(cells) // 2])):
        iso = pd.to_datetime(pd.Series(cells), format="ISO8601", utc=True, errors="coerce")
        if iso.notna().mean() > 0.99:
            cells = iso.dt.tz_localize(None).to_numpy()
    if cells.dtype.kind in "mM":
        return (cells - cells[np.argmax(~np.isnat(cells))]) / np.timedelta64(1, "s"), 0.0

    dates, clocks = zip(*(_split(str(cell)) for cell in cells), strict=True)
    # Without seconds, "12:30" is hours and minutes, unless a stopwatch wrote it.
    stopwatch = any(c and not c["c"] and (c["fraction"] or int(c["a"]) > 24) for c in clocks)
    seconds = np.array([_clock_seconds(c, stopwatch) if c else math.nan for c in clocks])
    if sum(map(bool, dates)) < len(dates) / 2:
        return seconds, 3600.0 if stopwatch and not any(c and c["c"] for c in clocks) else DAY
    codes, distinct = pd.factorize(np.array(dates, dtype=object))
    days = _days(distinct.tolist(), order, daily=len(distinct) > len(dates) / 2)
    return (days - np.fmin.reduce(days))[codes] * DAY + np.nan_to_num(seconds), 0.0


def _split(cell: str) -> tuple[str, re.Match[str] | None]:
    clock = _CLOCK.search(cell) if ":" in cell else None
    date = f"{cell[: clock.start()]} {cell[clock.end() :]}" if clock else cell
    return date.strip(" \t,[]\"'"), clock


def _clock_seconds(clock: re.Match[str], stopwatch: bool) -> float:
    a, b, c = int(clock["a"]), int(clock["b"]), int(clock["c"] or 0)
    hours, minutes, seconds = (0, a, b) if stopwatch and not clock["c"] else (a, b, c)
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"] in "Pp")
    if zone := clock["zone"]:
        hours, minutes = hours - int(zone), minutes - int(zone[0] + (clock["min"] or "0"))
    return 3600 * hours + 60 * minutes + seconds + float(f"0.{clock['fraction'] or 0}")


def _days(dates: list[str], order: str | None, daily: bool) -> Floats:
    """Day numbers, in the order of day and month that reads most dates and spans least time."""
    orders = [order] if order else ["dmy", "mdy"]
    readings = [np.array([_day(date, each) for date in dates]) for each in orders]
    readings.sort(key=lambda d: (np.isnan(d).sum(), np.fmax.reduce(d) - np.fmin.reduce(d)))
    best, other = readings[0], readings[-1]
    # Within a day the order changes nothing, so the wrong one could only add a gap at midnight.
    if daily and np.isnan(best).sum() == np.isnan(other).sum() and np.nansum(abs(best - other)):
        example = dates[np.nanargmax(abs(best - other))]
        raise RbfEdgeError(
            f"the date {example} may have the day or the month first; "
            "add --date-order dmy or --date-order mdy"
        )
    return best


def _day(date: str, order: str) -> float:
    import pandas as pd

    try:
        if match := _YEAR_LAST.fullmatch(date):
            first, second, year = int(match[1]), int(match[3]), int(match[4])
            day, month = (first, second) if order == "dmy" else (second, first)
            return datetime.date(year + 2000 * (year < 100), month, day).toordinal()
        if "day" in date and date[0].isdigit():
            return int(date.split()[0])
        return pd.Timestamp(date).toordinal() if _DATE.fullmatch(date) else math.nan
    except ValueError:
        return math.nan
