"""From the search's best candidates to one network, which is taught their common answer."""

from dataclasses import replace

import numpy as np

from ..refine.objective import work_of
from .candidate import Candidate, Task, fitted, run_error
from .committee import lesson, members
from .drift import without_drift
from .hedging import hedged
from .lineage import evolve
from .probes import probes
from .search import Search
from .workers import Job

__all__ = ["TEACHING_ROWS", "agree"]

STUDENTS = 4
TEACHING = 0.5  # its work, beside that of the search
TEACHING_ROWS = 12_000


def agree(search: Search) -> Candidate:
    """One network that answers as the search's committee does."""
    problem, pool = search.problem, search.pool
    task, whole = problem.task(TEACHING_ROWS), problem.task()
    searched = problem.search_task(TEACHING_ROWS)
    pool = [
        replace(c, network=without_drift(c.network, task.batch, task.radius, "origin"))
        for c in pool
    ]
    if problem.inputs and searched.batch.measured.any():
        pool = sorted((_judged(c, task) for c in pool), key=lambda candidate: candidate.merit)
    committee = members(pool)
    count = max(STUDENTS - len(problem.outputs), 1)  # with more outputs, each move costs more
    students = [c for c in committee if c.network.units or c is committee[0]][:count]
    if problem.inputs:
        taught = lesson(pool, task.batch, probes(task.batch, search.rng))
        copied = lesson(committee, task.batch, task.batch)
        # Where the committee has seen only a sample, the record itself has more to tell.
        sampled = len(task.batch) < len(whole.batch) and searched.hides
        task = replace(task, batch=hedged(copied.joined(taught), search, task), repeats=1)
        whole = replace(whole, batch=whole.batch.joined(taught)) if sampled else task
        students.append(pool[len(pool) // 4])  # a plainer network may be the better start
    best = _best_student(students, task, search)
    iterations = np.clip(0.1 * search.budget / work_of(best.network, len(whole.batch)), 3, 40)
    final, _ = fitted(best.network, whole, best.temper, int(iterations))
    return replace(committee[0], network=final.network)


def _judged(candidate: Candidate, task: Task) -> Candidate:
    """Scored on the free run, which is a fair test of a network fitted on short horizons."""
    error = run_error(candidate.network, task.batch) + task.log_scale
    return replace(candidate, fit=error, score=error)


def _best_student(students: list[Candidate], task: Task, search: Search) -> Candidate:
    """All evolve on the task for a while, and the better two for as long again."""
    for count in (max(len(students), 2), 2):
        budget = TEACHING * search.budget / 2 / count
        jobs: list[Job] = [
            (evolve, c, task, budget, search.rng.spawn(1)[0]) for c in (students * 2)[:count]
        ]
        students = sorted(
            search.workers("merging the best candidates", jobs), key=lambda c: c.merit
        )
    return students[0]
