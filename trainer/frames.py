"""What the index of a pandas object says about its rows: their period, and where some are lost."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbfedge.runtime import RbfEdgeError

from .reading.sampling import find_spacing
from .reading.timing import is_same_rate
from .record import Record

__all__ = ["read_index", "with_index"]


def read_index(table: Any) -> tuple[NDArray[np.intp], float | None]:
    """The rows that follow a jump in the index, and the sample time if the index holds times.

    An array, or an index of labels, has neither.
    """
    unbroken = np.zeros(0, dtype=np.intp)
    if not hasattr(table, "iloc") or table.index.dtype.kind not in "iufmM" or len(table) < 3:
        return unbroken, None
    timed = table.index.dtype.kind in "mM"
    stamps = table.index if timed else table.index.astype(float)
    changes = stamps[1:] - stamps[:-1]
    steps = np.asarray(changes / np.timedelta64(1, "s") if timed else changes)
    if timed and stamps.freq is not None and np.ptp(steps):
        return unbroken, None  # a calendar's steps, such as working days
    if not steps.any():
        return unbroken, None  # single rows, joined, all bear the label 0
    spacing = find_spacing(steps) if np.isfinite(steps).all() else None
    if spacing is None or not spacing.is_even(len(steps)):
        raise RbfEdgeError(
            "the index shows rows that are shuffled or unevenly spaced; keep them in time order "
            "and resample them, or call reset_index(drop=True) if they are consecutive samples"
        )
    return spacing.gaps + 1, spacing.period if timed else None


def with_index(record: Record, u: Any, y: Any) -> Record:
    """The `record` of `u` and `y`, with the sample time of their index and a break at each jump."""
    jumps, sample_time = _shared_index(u, y)
    if len(jumps):
        u, y = (np.insert(part, jumps, np.nan, axis=0) for part in (record.u, record.y))
        record = dataclasses.replace(record, u=u, y=y)
    return dataclasses.replace(record, sample_time=sample_time)


def _shared_index(u: Any, y: Any) -> tuple[NDArray[np.intp], float | None]:
    """Rows are paired by position, so two indexes may be shifted but must keep in step."""
    if not (hasattr(u, "iloc") and hasattr(y, "iloc")):
        return read_index(y if hasattr(y, "iloc") else u)
    (u_jumps, u_time), (y_jumps, y_time) = read_index(u), read_index(y)
    rates_differ = u_time and y_time and not is_same_rate(u_time, y_time)
    if rates_differ or not np.array_equal(u_jumps, y_jumps):
        raise RbfEdgeError(
            "the indexes of u and y differ in their gaps or their rate; take both from one table"
        )
    return y_jumps, y_time or u_time
