"""One line of descent: a linear start, changed a move at a time while that helps."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..refine.network import Network
from .candidate import Candidate, Task, assess, fitted
from .moves import Move, add_direction, carry_on, choose_move, drop_unit
from .screening import screening_work

__all__ = ["branch", "draw_strength", "evolve", "grow", "grow_guided", "study"]

TRIAL, FOLLOW_UP = 12, 30  # iterations
MAX_PARAMETERS = 700
PATIENCE = 14  # moves in a row that fail before a lineage rests


def evolve(candidate: Candidate, task: Task, budget: float, rng: Generator) -> Candidate:
    """The best that moves from `candidate` reach within `budget` nominal seconds."""
    best = assess(candidate.network, task, candidate.strength, candidate.settled)
    failures = 0.0
    while budget > 0 and failures < PATIENCE and np.isfinite(best.score):
        move = choose_move(rng)
        trial, work = _attempt(move, best, task, rng)
        budget -= work
        if trial.merit < best.merit:
            best, failures = trial, 0
        else:
            best = replace(best, settled=best.settled or move is carry_on)
            failures += 1 if work else 0.1
    return best


def _attempt(move: Move, start: Candidate, task: Task, rng: Generator) -> tuple[Candidate, float]:
    """Where a move leads, and its work. A descent that is short of promise is not followed up."""
    try:
        network = move(start, task, rng)
    except np.linalg.LinAlgError:  # the screening of a degenerate network
        network = None
    if network is None or len(network.theta) > MAX_PARAMETERS:
        return start, 0
    trial, work = fitted(network, task, start.strength, TRIAL)
    if len(network.theta) > len(start.network.theta):
        work += screening_work(network, len(task.batch))
    if not trial.settled and (trial.merit < start.merit + 0.02 or trial.fit < start.fit - 0.05):
        trial, more = fitted(trial.network, task, start.strength, FOLLOW_UP)
        work += more
    return trial, work


def grow(start: Candidate, task: Task, budget: float, rng: Generator) -> Candidate:
    """Evolve a linear start after giving it units, lest it spend states on what is nonlinear."""
    trials = [_attempt(add_direction, start, task, rng) for _ in range(2)]
    first = min((trial for trial, _ in trials), key=lambda trial: trial.merit)
    return evolve(first, task, budget - sum(work for _, work in trials), rng)


def study(candidate: Candidate, task: Task, budget: float, rng: Generator) -> Candidate:
    """Evolve a candidate on rows that are new to it."""
    refitted, work = fitted(candidate.network, task, candidate.strength, TRIAL)
    return evolve(refitted, task, budget - work, rng)


def branch(candidate: Candidate, task: Task, budget: float, rng: Generator) -> Candidate:
    """Evolve a copy that has lost half its units, so that it ends somewhere else."""
    for _ in range(candidate.network.units // 2):
        candidate = replace(candidate, network=drop_unit(candidate, task, rng) or candidate.network)
    return study(replace(candidate, strength=draw_strength(rng)), task, budget, rng)


def draw_strength(rng: Generator) -> float:
    """Lineages differ in how firmly their prior holds."""
    return 0.6 * float(np.exp(1.8 * rng.uniform(-1, 1)))


def grow_guided(
    network: Network, task: Task, strength: float, budget: float, rng: Generator
) -> Candidate:
    """Grow while measured outputs are fed back every few samples, then lengthen the horizon.

    This finds plants whose best linear simulator is no guide to them.
    """
    guided = replace(
        task, batch=task.batch.ahead(int(rng.choice([1, 4, 12]))), fixed_output_lags=True
    )
    candidate = grow(fitted(network, guided, strength, TRIAL)[0], guided, budget / 3, rng)
    for batch in (task.batch.ahead(16), task.batch.ahead(64), task.batch):
        candidate, work = fitted(candidate.network, replace(task, batch=batch), strength, TRIAL)
        budget -= work
    return evolve(candidate, task, budget * 2 / 3, rng)
