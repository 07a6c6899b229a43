"""One line of descent: a linear start, changed a move at a time while that helps."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..refine.network import Network
from ..refine.objective import work_of
from .candidate import Candidate, Task, assess, fitted
from .moves import carry_on, choose_move

__all__ = ["evolve", "grow_guided"]

TRIAL, FOLLOW_UP = 12, 30  # iterations
MAX_PARAMETERS = 700
PATIENCE = 14  # moves in a row that fail before a lineage rests


def evolve(candidate: Candidate, task: Task, budget: float, rng: Generator) -> Candidate:
    """The best that moves from `candidate` reach within `budget` nominal seconds."""
    best = assess(candidate.network, task, candidate.strength, candidate.settled)
    failures = 0
    while budget > 0 and failures < PATIENCE and np.isfinite(best.score):
        move = choose_move(rng)
        network = move(best, task, rng)
        if network is None or len(network.theta) > MAX_PARAMETERS:
            failures += 0.1
            continue
        if move is not carry_on:
            budget -= 6 * work_of(network, len(task.batch)) + 1e-3 + 1e-6 * len(task.batch)
        trial, work = fitted(network, task, best.strength, TRIAL)
        budget -= work
        if not trial.settled and trial.merit < best.merit + 0.02:
            further, work = fitted(trial.network, task, best.strength, FOLLOW_UP)
            budget -= work
            trial = further
        if trial.merit < best.merit:
            best, failures = trial, 0
        else:
            best, failures = replace(best, settled=best.settled or move is carry_on), failures + 1
    return best


def grow_guided(
    network: Network, task: Task, strength: float, budget: float, rng: Generator
) -> Candidate:
    """Grow while measured outputs are fed back every few samples, then lengthen the horizon.

    This finds plants whose best linear simulator is no guide to them.
    """
    guided = replace(
        task, batch=task.batch.ahead(int(rng.choice([1, 4, 12]))), fixed_output_lags=True
    )
    candidate = evolve(Candidate(network, strength, 0, 0, False), guided, budget / 3, rng)
    for batch in (task.batch.ahead(16), task.batch.ahead(64), task.batch):
        candidate, work = fitted(candidate.network, replace(task, batch=batch), strength, TRIAL)
        budget -= work
    return evolve(candidate, task, budget * 2 / 3, rng)
