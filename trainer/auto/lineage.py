"""One line of descent: a linear start, changed a move at a time while that helps."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..refine.objective import work_of
from .candidate import Candidate, Task, fitted, validated
from .moves import Move, add_direction, carry_on, choose_move, drop_unit
from .screening import screening_work

__all__ = ["MAX_PARAMETERS", "branch", "evolve", "grow", "grow_guided", "settle"]

TRIAL, FOLLOW_UP = 12, 30  # iterations
MAX_PARAMETERS = 700
PATIENCE = 12  # moves in a row that fail before a lineage rests


def settle(candidate: Candidate, task: Task, iterations: int = FOLLOW_UP) -> Candidate:
    """The candidate refitted and scored on this task."""
    return validated(fitted(candidate.network, task, candidate.temper, iterations)[0], task)


def evolve(candidate: Candidate, task: Task, budget: float, rng: Generator) -> Candidate:
    """The best that moves from `candidate` reach within `budget` nominal seconds."""
    head, work = fitted(candidate.network, task, candidate.temper, TRIAL)
    best = head = validated(head, task)
    budget, failures = budget - work, 0.0
    while budget > 0 and failures < PATIENCE and np.isfinite(head.score):
        move = choose_move(head.network, rng)
        trial, work = _attempt(move, head, task, rng, rival=head.promise)
        budget -= work
        best = min(best, trial, key=lambda candidate: candidate.merit)
        if trial.promise < head.promise:
            head, failures = trial, 0
        else:
            head = replace(head, settled=head.settled or move is carry_on)
            failures += 1 if work else 0.1
    return best


def _attempt(
    move: Move, start: Candidate, task: Task, rng: Generator, rival: float = np.inf
) -> tuple[Candidate, float]:
    """Where a move leads, and its work. What has less promise than `rival` is dropped early."""
    try:
        network = move(start, task, rng)
    except np.linalg.LinAlgError:  # the screening of a degenerate network
        network = None
    if network is None or len(network.theta) > MAX_PARAMETERS:
        return start, 0
    trial, work = fitted(network, task, start.temper, TRIAL)
    if len(network.theta) > len(start.network.theta):
        work += screening_work(network, len(task.batch))
    as_optimistic = trial.promise + 0.5 * (start.score - start.fit)
    if not trial.settled and as_optimistic < rival + 0.03:
        trial, more = fitted(trial.network, task, start.temper, FOLLOW_UP)
        work += more
    if trial.promise + 0.3 * (start.score - start.fit) > rival:
        return start, work
    return validated(trial, task), work + 6 * work_of(network, len(task.batch))


def grow(start: Candidate, task: Task, budget: float, rng: Generator) -> Candidate:
    """Evolve a linear start after giving it units, lest it spend states on what is nonlinear."""
    trials = [_attempt(add_direction, start, task, rng) for _ in range(2)]
    first = min((trial for trial, _ in trials), key=lambda trial: trial.promise)
    return evolve(first, task, budget - sum(work for _, work in trials), rng)


def grow_guided(start: Candidate, task: Task, budget: float, rng: Generator) -> Candidate:
    """Grow while measured outputs are fed back every few samples, then lengthen the horizon.

    This finds plants whose best linear simulator is no guide to them.
    """
    batch = task.batch.ahead(int(rng.choice([1, 4, 12])))
    guided = replace(task, batch=batch, fixed_output_lags=True)
    candidate = grow(settle(start, guided, TRIAL), guided, budget / 3, rng)
    for horizon in (16, 64):
        longer = replace(task, batch=task.batch.ahead(horizon))
        candidate, work = fitted(candidate.network, longer, start.temper, TRIAL)
        budget -= work
    return evolve(candidate, task, budget * 2 / 3, rng)


def branch(candidate: Candidate, task: Task, budget: float, rng: Generator) -> Candidate:
    """Evolve a copy that has lost half its units, so that it ends somewhere else."""
    for _ in range(candidate.network.units // 2):
        candidate = replace(candidate, network=drop_unit(candidate, task, rng) or candidate.network)
    return evolve(candidate, task, budget, rng)
