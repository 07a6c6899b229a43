"""Dates and clock times to seconds."""

import datetime
import math
import re
from collections.abc import Iterable

import numpy as np

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.arrays import Floats

from .table import Cells

__all__ = ["DAY", "is_stamp", "stamps_to_seconds"]

DAY = 86400.0

_SECOND = np.timedelta64(1, "s")
_AROUND_A_DATE = " \t,[]\"'"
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
        iso = _iso(cells)
        if np.isnat(iso).mean() < 0.01:
            cells = iso
    if cells.dtype.kind in "mM":
        return (cells - cells[np.argmax(~np.isnat(cells))]) / _SECOND, 0.0

    dates, seconds, wrap = _dates_and_clocks([str(cell) for cell in cells])
    if sum(map(bool, dates)) < len(dates) / 2:
        return seconds, wrap
    codes, distinct = pd.factorize(np.array(dates, dtype=object))
    days = _days(distinct.tolist(), order, daily=len(distinct) > len(dates) / 2)
    return (days - np.fmin.reduce(days))[codes] * DAY + np.nan_to_num(seconds), 0.0


def _dates_and_clocks(cells: list[str]) -> tuple[list[str], Floats, float]:
    """Each cell's date and its clock's seconds, and the count at which that clock wraps."""
    dates = [cell.rpartition(" ")[0].strip(_AROUND_A_DATE) for cell in cells]
    seconds = _iso_seconds(cell.rpartition(" ")[2] for cell in cells)
    clocks = {}
    for i in np.flatnonzero(np.isnan(seconds)).tolist():
        dates[i], clock = _split(cells[i])
        if clock:
            clocks[i] = clock
    # Without seconds, "12:30" is hours and minutes, unless a stopwatch wrote it.
    short = [clock for clock in clocks.values() if not clock["c"]]
    stopwatch = any(clock["fraction"] or int(clock["a"]) > 24 for clock in short)
    hourly = stopwatch and len(short) == len(clocks) and np.isnan(seconds).all()
    seconds[list(clocks)] = [_clock_seconds(clock, stopwatch) for clock in clocks.values()]
    return dates, seconds, 3600.0 if hourly else DAY


def _iso_seconds(clocks: Iterable[str]) -> Floats:
    """The seconds of clocks like 09:30:15.5, which pandas reads quickly, and NaN for others."""
    stamps = [f"1970-01-01 {clock}" if clock[5:6] == ":" else None for clock in clocks]
    return np.asarray((_iso(np.array(stamps, object)) - np.datetime64(0, "s")) / _SECOND)


def _iso(cells: Cells) -> Cells:
    """ISO 8601 stamps in UTC, and NaT for other cells."""
    import pandas as pd

    stamps = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce", cache=False)
    return stamps.tz_localize(None).to_numpy()


def _split(cell: str) -> tuple[str, re.Match[str] | None]:
    clock = _CLOCK.search(cell) if ":" in cell else None
    date = f"{cell[: clock.start()]} {cell[clock.end() :]}" if clock else cell
    return date.strip(_AROUND_A_DATE), clock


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
