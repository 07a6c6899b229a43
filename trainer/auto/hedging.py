"""Leans the committee's answers towards a tapered ARX model, on a record that looks linear.

Fitted to the free run, even linear candidates learn some of a short record's disturbances. The
tapered model errs in other ways, so a blend of the two is safer than either.
"""

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import Batch
from ..refine.network import Network
from ..refine.objective import EXACT
from .candidate import Task
from .committee import doubt_of
from .problem import Problem
from .search import Search
from .starts import stabilised
from .tapered import tapered_arx

__all__ = ["hedged"]

MOST = 0.7  # of the way
LAGS, COLUMNS, ROWS_PER_LAG = 20, 160, 12


def hedged(lesson: Batch, search: Search, task: Task) -> Batch:
    """`lesson`, which begins with the task's rows, with its targets moved part of the way."""
    lead = (search.linear[0].merit - search.pool[0].merit) / doubt_of(search.pool)
    if lead > 2 or search.problem.controlled or not task.hides or task.input_lags is None:
        return lesson
    linear = _linear(search.problem, task)
    departures = lesson.lasting(0).trace(linear)[0]
    share = np.exp(-(lead**2)) * _shrinkage(lesson, departures, search, task.batch)
    return lesson.replace(target=lesson.target - share * departures)


def _linear(problem: Problem, task: Task) -> Network:
    signals = len(problem.inputs) + len(problem.outputs)
    order = max(1, min(LAGS, len(task.batch) // ROWS_PER_LAG, COLUMNS // signals))
    firsts = (delay if delay > order // 2 else problem.first_lag for delay in problem.dead_times)
    lags = [range(first, first + order) for first in firsts]
    return stabilised(tapered_arx(task.batch, order, lags), task.radius)


def _shrinkage(lesson: Batch, departures: Floats, search: Search, record: Batch) -> Floats:
    """Per output, what share of the departures overfitting could explain (James and Stein)."""
    rows, linear = len(record), search.linear[0]
    misfit = np.mean((record.target - lesson.target[:rows]) ** 2, axis=0)
    overfit = misfit * np.expm1(2 * min(linear.score - linear.fit, 0.6))
    apart = np.mean(departures[:rows] ** 2, axis=0) + EXACT
    return np.asarray(np.minimum(MOST, overfit / apart))
