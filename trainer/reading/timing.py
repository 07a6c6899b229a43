"""Settling a record's sample time from the options, the file and the model, in that order."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.names import seconds_in

from .clock import Clock, Kind, read_clock
from .header import stated_period
from .numbers import to_numbers
from .table import Column, Table
from .timeline import Timeline, duration

__all__ = ["DATE_ORDERS", "TIME_UNITS", "Timing", "is_same_rate", "lone_period"]

TIME_UNITS = ("ns", "us", "ms", "s", "min", "h", "d")
DATE_ORDERS = ("dmy", "mdy")
SAME_RATE = 0.05  # relative difference up to which two sample times count as one


def is_same_rate(period: float, other: float) -> bool:
    """Whether a model for one sample time serves for the other."""
    return abs(period - other) <= SAME_RATE * other


def lone_period(column: Column) -> float | None:
    """The sample time, if it stands alone at the top of a column such as Ts or fs."""
    if stated_period(f"{column.title} 1") and np.isnan(to_numbers(column, ".").values[1:]).all():
        return stated_period(f"{column.title} {column.cells[0]}")
    return None


@dataclass(frozen=True)
class Timing:
    """The options of `read_record` that concern time."""

    time_unit: str | None
    date_order: str | None
    sample_time: float | None
    resample: float | None
    decimate: int | None
    model: Model | None

    def __post_init__(self) -> None:
        for name, choices in (("time_unit", TIME_UNITS), ("date_order", DATE_ORDERS)):
            if (value := getattr(self, name)) not in (None, *choices):
                raise RbfEdgeError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        for name in ("sample_time", "resample"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
                what = name.replace("_", "-")
                raise RbfEdgeError(f"--{what} must be a positive number of seconds, not {value!r}")
        rows: object = self.decimate
        if rows is not None and not (isinstance(rows, Integral) and int(rows) >= 1):
            raise RbfEdgeError(f"--decimate must be a whole number of rows from 1, not {rows!r}")
        if rows and self.model:
            raise RbfEdgeError("the model settles the decimation; leave decimate out")

    def apply(
        self, signals: list[Floats], inputs: int, table: Table, clocks: dict[Column, Kind]
    ) -> Timeline:
        """The signals of `table`, inputs first, at the record's sample time."""
        stated = next(filter(None, map(lone_period, table.columns)), table.period)
        line = Timeline(signals, inputs, self.sample_time or stated)
        if clocks:
            self._follow(line, table, *next(iter(clocks.items())))
        elif self.resample:
            counts = np.arange(len(table), dtype=np.float64)
            line.follow(Clock(counts, line.period, 0), "the rows", self.resample)
        factor = _decimation(line.period, self.model) if self.model else self.decimate or 1
        if factor > 1:
            line.decimate(factor)
        return line

    def _follow(self, line: Timeline, table: Table, column: Column, kind: Kind) -> None:
        clock = read_clock(column, table, self.time_unit, self.date_order)
        _refuse_interleaved(table, clock)
        counts = kind == Kind.INDEX and not self.time_unit
        # A stated sample time stands in for a clock whose unit is unknown.
        assumed = not (counts or clock.scale) and (self.resample or not line.period)
        scale = line.period if counts else 1.0 if assumed else clock.scale
        line.follow(clock._replace(scale=scale), column.label, self.resample)
        if self.sample_time and not self.resample:
            line.period = self.sample_time
        elif assumed and not self.resample and self.model and self.model.sample_time:
            line.period = _in_unit_of(line.period, self.model.sample_time / self.model.decimation)
        elif assumed:
            line.notes.append(f"took {column.label} to be in seconds; if not, add --time-unit")


def _refuse_interleaved(table: Table, clock: Clock) -> None:
    """Refuse a table with a row for each time and sensor, whose values would be mixed up."""
    first = clock.stamps[:1000]
    repeats = np.flatnonzero(np.diff(first) == 0)
    if len(repeats) < 0.4 * len(first):
        return
    for column in table.columns:
        cells = column.cells[: len(first)]
        is_label = all(isinstance(cell, str) and cell[:1].isalpha() for cell in cells)
        if is_label and np.mean(cells[repeats] != cells[repeats + 1]) > 0.9:
            raise RbfEdgeError(
                f"each time has a row for each {column.label} ({cells[0]}, {cells[1]}...); "
                "give each signal a column of its own, with a pivot table for instance"
            )


def _in_unit_of(period: float | None, wanted: float) -> float | None:
    """A period of unknown unit, in the unit that makes it the model's if there is one."""
    periods = ((period or 0) * (seconds_in(unit) or 1) for unit in TIME_UNITS)
    return next((p for p in periods if is_same_rate(p, wanted)), period)


def _decimation(period: float | None, model: Model) -> int:
    """How many rows make one of the model's samples."""
    if not (period and model.sample_time):
        return model.decimation
    for factor in (model.decimation, 1):
        if is_same_rate(period * factor, model.sample_time):
            return factor
    wanted = model.sample_time / model.decimation
    raise RbfEdgeError(
        f"it is sampled every {duration(period)} but the model expects a row every "
        f"{duration(wanted)}; add --resample {wanted:.6g}, or --sample-time {wanted:.6g} "
        "if the file's times are wrong"
    )
