"""From the search's best candidates to one model that is ready to run."""

from dataclasses import replace

import numpy as np

from rbfedge.runtime.model import Model

from ..refine.batch import Batch
from ..refine.convert import to_model
from ..refine.marquardt import Temper, Term, descend
from ..refine.network import Network
from ..refine.objective import work_of
from .candidate import Candidate, Task, fitted, run_error, validated
from .committee import lesson, likely_errors, members
from .drill import BOUNDS, Drill, safe_bound
from .lineage import evolve
from .observer import with_observer
from .opening import start_gains
from .probes import probes
from .problem import Problem
from .search import Search
from .starts import plain_arx
from .states import hidden, standardised
from .workers import Job

__all__ = ["agree", "finish"]

STUDENTS = 4
TEACHING = 0.5  # its work, beside that of the search
TEACHING_ROWS = 12_000
OBSERVER_ROWS = 20_000
LONG_ARX = 10  # lags
FAR_BEHIND = 0.3  # in log RMSE, one step ahead


def agree(search: Search) -> Candidate:
    """One network that answers as the search's committee does."""
    problem, pool = search.problem, search.pool
    task, whole = problem.task(TEACHING_ROWS), problem.task()
    pool = [replace(c, network=_without_drift(c.network, task.batch, task.radius)) for c in pool]
    if problem.inputs and problem.search_task(TEACHING_ROWS).batch.measured.any():
        pool = sorted((_judged(c, task) for c in pool), key=lambda candidate: candidate.merit)
    committee = members(pool)
    students = [c for c in committee if c.network.units or c is committee[0]][: STUDENTS - 1]
    if problem.inputs:
        taught = lesson(pool, task.batch, probes(task.batch, search.rng))
        copied = lesson(committee, task.batch, task.batch)
        # Where the committee has seen only a sample, the record itself has more to tell.
        sampled = len(task.batch) < len(whole.batch) and problem.search_task(TEACHING_ROWS).hides
        task = replace(task, batch=copied.joined(taught), repeats=1)
        whole = replace(whole, batch=whole.batch.joined(taught)) if sampled else task
        students.append(pool[len(pool) // 4])  # a plainer network may be the better start
    best = _best_student(students, task, search)
    iterations = np.clip(0.1 * search.budget / work_of(best.network, len(whole.batch)), 3, 40)
    final, _ = fitted(best.network, whole, best.temper, int(iterations))
    return replace(committee[0], network=final.network)


def _without_drift(network: Network, batch: Batch, radius: float) -> Network:
    """With its bias and first states refitted to an integrator's level, which shows them best.

    The level starts with no error, as it does in `simulate`.
    """
    if not batch.rules[:, 3].any():
        return network
    origin = network.origin.copy()
    origin[network.carried :] = 0
    network = network.replace(origin=origin)
    free = network.with_theta(network.mask([-1], "origin").astype(float))
    free.projection[:] = free.origin[network.carried :] = 0
    return descend(network, [Term(batch)], 4, Temper(0.1, radius), free.theta.astype(bool)).network


def _judged(candidate: Candidate, task: Task) -> Candidate:
    """Scored on the free run, which is a fair test of a network fitted on short horizons."""
    error = fitted(candidate.network, task, candidate.temper, iterations=0)[0].fit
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


def finish(search: Search, chosen: Candidate) -> tuple[Model, Candidate, Network]:
    """The model with its observer, its start and its residual bounds.

    Also the simulator inside it, which is `chosen` unless ARX serves better, and its network.
    """
    problem, task = search.problem, search.problem.task(OBSERVER_ROWS)
    network = _observed(search, chosen.network, task)
    if rival := _better_arx(problem, task, network, chosen):
        chosen, network = rival, rival.network
    network = _without_drift(network, problem.runs_from_start(), task.radius)
    bound = safe_bound(network, task.batch) or BOUNDS[0]
    outputs = [replace(output, residual_bound=bound) for output in problem.outputs]
    start = start_gains(network, task.batch, probes(task.batch, search.rng), search.rng)
    return to_model(network, problem.inputs, outputs).replace(start=start), chosen, network


def _observed(search: Search, network: Network, task: Task) -> Network:
    if task.hides:
        network = hidden(network, task.limited)
    network = standardised(network, task.batch.trace(network)[1])
    searched = search.problem.search_task(TEACHING_ROWS).batch
    likely = likely_errors(search.pool, searched, task.batch.lasting(0))
    short_probes = probes(task.batch, search.rng, most=0)
    drill = Drill.of(network, members(search.pool), task.batch, short_probes, likely)
    return with_observer(network, task, drill, 0.3 * search.budget)


def _better_arx(
    problem: Problem, task: Task, network: Network, chosen: Candidate
) -> Candidate | None:
    """A long ARX model, if it gains more one step ahead than it loses in a held-back free run.

    That happens with a nearly linear plant and next to no noise, where the slightest ripple from a
    unit is larger than ARX's whole error.
    """
    stepwise, arx = task.batch.stepwise(), plain_arx(problem, task, LONG_ARX)
    if run_error(network, stepwise) < run_error(arx, stepwise) + FAR_BEHIND:
        return None
    temper = Temper(chosen.temper.strength, task.radius)
    arx = descend(arx, [Term(task.batch)], 5, temper, arx.mask([], "origin")).network
    arx = descend(arx, [Term(stepwise), Term(task.batch)], 20, temper).network
    rival = validated(fitted(arx, task, temper, iterations=0)[0], task)
    ours = run_error(network, task.batch) + task.log_scale + chosen.score - chosen.fit
    gain = run_error(network, stepwise) - run_error(arx, stepwise)
    return rival if gain > rival.score - ours else None
