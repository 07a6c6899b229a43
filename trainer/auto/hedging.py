"""Leans the committee's answers towards a tapered ARX model, on a record that looks linear.

Fitted to the free run, even linear candidates learn some of a short record's disturbances. The
tapered model errs in other ways, so a blend of the two is safer than either.
"""

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import Batch
from ..refine.objective import EXACT
from .candidate import Task
from .committee import doubt_of
from .search import Search
from .starts import cautious_arx

__all__ = ["hedged"]

MOST = 0.7  # of the way


def hedged(lesson: Batch, search: Search, task: Task) -> Batch:
    """`lesson`, which begins with the task's rows, with its targets moved part of the way."""
    lead = (search.linear[0].merit - search.pool[0].merit) / doubt_of(search.pool)
    if lead > 2 or search.problem.controlled or not task.hides:
        return lesson
    departures = lesson.trace(cautious_arx(search.problem, task))[0]
    share = np.exp(-(lead**2)) * _shrinkage(lesson, departures, search, task.batch)
    return lesson.replace(target=lesson.target - share * departures)


def _shrinkage(lesson: Batch, departures: Floats, search: Search, record: Batch) -> Floats:
    """Per output, what share of the departures overfitting could explain (James and Stein)."""
    rows, linear = len(record), search.linear[0]
    misfit = np.mean((record.target - lesson.target[:rows]) ** 2, axis=0)
    overfit = misfit * np.expm1(2 * min(linear.score - linear.fit, 0.6))
    apart = np.mean(departures[:rows] ** 2, axis=0) + EXACT
    return np.asarray(np.minimum(MOST, overfit / apart))
