"""From the search's best candidates to one model that is ready to run."""

import dataclasses

import numpy as np

from rbfedge.runtime.model import Model

from ..refine.convert import to_model
from ..refine.marquardt import Term
from ..refine.network import Network
from ..refine.objective import work_of
from .candidate import Candidate
from .committee import consensus, distil, members, misfit
from .observer import with_observer
from .opening import start_gains
from .probes import probes
from .problem import Problem
from .search import Search
from .states import hidden, standardised

__all__ = ["agree", "finish"]

STUDENTS = 4
OBSERVER_ROWS = 20_000


def agree(search: Search) -> tuple[Candidate, list[Term]]:
    """The one network that the search's candidates come to on all rows, and what it was taught."""
    task, committee = search.problem.task(), members(search.pool)
    lessons = []
    if len(committee) > 2 and search.problem.inputs and 1:
        lessons = [consensus(committee, task, probes(task.batch, search.rng))]
    terms = [Term(task.batch), *lessons]
    students = committee[: STUDENTS if lessons else 1]
    rows = sum(len(term.batch) for term in terms)
    cost = sum(work_of(student.network, rows) for student in students)
    iterations = int(np.clip(0.25 * search.budget / cost, 3, 60))
    jobs = [(distil, student, task, lessons, iterations) for student in students]
    taught = search.run("merging the best candidates", jobs)
    return min(taught, key=lambda c: misfit(c.network, terms) + c.merit - c.score), lessons


def finish(
    network: Network, problem: Problem, lessons: list[Term], budget: float, rng: np.random.Generator
) -> tuple[Model, Network]:
    """The model with its observer, its start and its residual bounds; and the same as a network."""
    task = problem.task(OBSERVER_ROWS)
    if task.hides:
        network = hidden(network, task.limited)
    network = standardised(network, task.batch.trace(network)[1])
    iterations = int(np.clip(0.03 * budget / work_of(network, len(task.batch)), 4, 20))
    network = with_observer(network, task, [Term(task.batch), *lessons], iterations)
    errors = task.batch.ahead(1).trace(network)[0]
    outputs = [
        dataclasses.replace(output, residual_bound=max(1.0, 8 * float(error.std())))
        for output, error in zip(problem.outputs, errors.T, strict=True)
    ]
    start = start_gains(network, task.batch, probes(task.batch, rng), rng)
    return to_model(network, problem.inputs, outputs).replace(start=start), network
