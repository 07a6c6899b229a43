"""From the search's best candidates to one model that is ready to run."""

from dataclasses import replace

import numpy as np

from rbfedge.runtime.model import Model

from ..refine.batch import Batch
from ..refine.convert import to_model
from ..refine.network import Network
from ..refine.objective import work_of
from .candidate import Candidate, Task, fitted
from .committee import lesson, members
from .lineage import study
from .observer import BOUNDS, safe_bound, with_observer
from .opening import start_gains
from .probes import probes
from .problem import Problem
from .search import Search
from .states import hidden, standardised

__all__ = ["agree", "finish"]

STUDENTS = 4
TEACHING = 0.5  # its work, beside that of the search
TEACHING_ROWS = 12_000
OBSERVER_ROWS = 20_000


def agree(search: Search) -> tuple[Candidate, Batch | None]:
    """One network grown on the record and on its committee's lesson; and that lesson."""
    problem, committee = search.problem, members(search.pool)
    task = problem.task(TEACHING_ROWS)
    taught = None
    if len(committee) > 2 and problem.inputs and 1:
        taught = lesson(committee, task.batch, probes(task.batch, search.rng))
    task = _with_lesson(task, taught)
    students = [c for c in committee if c.network.units or c is committee[0]][:STUDENTS]
    for count in (len(students), 2):
        budget = TEACHING * search.budget / 2 / count
        jobs = [(study, c, task, budget, *search.rng.spawn(1)) for c in (students * 2)[:count]]
        students = sorted(
            search.workers("merging the best candidates", jobs), key=lambda c: c.merit
        )
    whole = _with_lesson(problem.task(), taught)
    iterations = 0.1 * search.budget / work_of(students[0].network, len(whole.batch))
    final, _ = fitted(
        students[0].network, whole, students[0].strength, int(np.clip(iterations, 3, 40))
    )
    return replace(committee[0], network=final.network), taught


def _with_lesson(task: Task, taught: Batch | None) -> Task:
    return task if taught is None else replace(task, batch=task.batch.joined(taught))


def finish(
    chosen: Candidate,
    problem: Problem,
    taught: Batch | None,
    budget: float,
    rng: np.random.Generator,
) -> tuple[Model, Network]:
    """The model with its observer, its start and its residual bounds; and the same as a network."""
    task, network = problem.task(OBSERVER_ROWS), chosen.network
    if task.hides:
        network = hidden(network, task.limited)
    network = standardised(network, task.batch.trace(network)[1])
    doubt = float(np.clip(np.sqrt(np.expm1(2 * (chosen.score - chosen.fit))), 1.0, 3))
    iterations = int(np.clip(0.03 * budget / work_of(network, len(task.batch)), 4, 20))
    network = with_observer(network, task, _with_lesson(task, taught).batch, doubt, iterations)
    bound = safe_bound(network, task.batch) or BOUNDS[0]
    outputs = [replace(output, residual_bound=bound) for output in problem.outputs]
    start = start_gains(network, task.batch, probes(task.batch, rng), rng)
    return to_model(network, problem.inputs, outputs).replace(start=start), network
