"""Turns the opinion of many candidates into rows that one network can be fitted to.

Candidates that fit the record about equally well differ on other inputs, and no score tells which
is right. Their trimmed mean is much safer than any one of them.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import Batch
from .candidate import Candidate
from .folds import departure, refits

__all__ = ["lesson", "likely_errors", "members", "usual_optimism", "votes_of"]

MOST_MEMBERS = 24
WITNESSES = 6  # members whose errors on unseen blocks are worked out
TRIM = 0.33  # of the votes, at each end
VETO = 2.5  # in errors of the crowd on the record
CLOSE_ENOUGH = 0.15  # of the mean squared error on the record: a copy need be no closer


def doubt_of(pool: Sequence[Candidate]) -> float:
    """The difference in merit that means little: more for short evidence, and for overfitting."""
    return float(0.03 + 2 / np.sqrt(pool[0].evidence) + 0.25 * usual_optimism(pool))


def usual_optimism(pool: Sequence[Candidate]) -> float:
    """By how much the best few score worse on blocks left out than they fit."""
    return float(np.median([min(c.score - c.fit, 2) for c in pool[:5]]))


def members(pool: Sequence[Candidate]) -> list[Candidate]:
    """The candidates, from a pool with the best first, that deserve a vote."""
    worst = _standard(pool) + 3 * doubt_of(pool)
    return [candidate for candidate in pool if candidate.merit <= worst][:MOST_MEMBERS]


def _standard(pool: Sequence[Candidate]) -> float:
    """The merit that earns a full vote: the third best, so that no lucky one decides alone."""
    return min(pool[:3][-1].merit, pool[0].merit + 1.5 * doubt_of(pool))


def votes_of(committee: Sequence[Candidate]) -> Floats:
    """Each member's weight, at most 1."""
    merits = np.array([member.merit for member in committee])
    return np.asarray(np.exp(np.minimum(_standard(committee) - merits, 0) / doubt_of(committee)))


def likely_errors(pool: Sequence[Candidate], searched: Batch, batch: Batch) -> Floats:
    """Errors such as a model would add on these rows had it not seen them, for each output.

    They have the members' mean shape and median size. `searched` is what the pool was fitted to.
    """
    found = []
    for member in members(pool)[:WITNESSES]:
        with suppress(np.linalg.LinAlgError):
            steps = refits(member.network, searched, member.temper).steps
            found.append(departure(member.network, steps, batch))
    if not found:
        return np.zeros_like(batch.target)
    sizes = np.std(found, axis=1, keepdims=True) + 1e-12
    shape = np.mean(found / sizes, axis=0)
    return np.asarray(shape * np.median(sizes, axis=0) / (shape.std(axis=0) + 1e-12))


def lesson(pool: Sequence[Candidate], record: Batch, probes: Batch) -> Batch:
    """The probes with the committee's answers, weighted less where its members disagree.

    The better half of the pool has a veto. If it misses the record by little, a committee that
    departs from it by far more on the probes has more likely learnt the record by heart.
    """
    committee, crowd = members(pool), pool[: max(3, len(pool) // 2)]
    middle, spread = _opinion(committee, votes_of(committee), probes)
    if len(crowd) > len(committee):
        common, leeway = _leeway(crowd, record, probes)
        allowed = np.clip(middle, common - leeway, common + leeway)
        overruled = np.minimum(np.abs(allowed - middle), leeway / VETO)
        middle, spread = allowed, np.maximum(spread, overruled**2)
    noise = np.mean(record.trace(pool[0].network)[0] ** 2, axis=0) + 1e-12
    # An integrator's answers are levels, and its targets are increments.
    before = np.roll(middle, 1, axis=0) * probes.rules[:, 3] * (probes.age > 0)[:, None]
    weight = probes.weight * np.sqrt(noise / (noise + spread))
    return probes.replace(target=middle - before, weight=weight, floor=CLOSE_ENOUGH * noise)


def _leeway(crowd: Sequence[Candidate], record: Batch, probes: Batch) -> tuple[Floats, Floats]:
    """The crowd's answers on the probes, and how far from those the truth may lie."""
    equal = np.ones(len(crowd))
    misfit = np.mean((_opinion(crowd, equal, record)[0] - record.levels) ** 2, axis=0)
    common, scatter = _opinion(crowd, equal, probes)
    return common, VETO * np.sqrt(misfit + scatter / VETO)


def _opinion(voters: Sequence[Candidate], votes: Floats, batch: Batch) -> tuple[Floats, Floats]:
    """The middle of their free runs on the batch's inputs, and their mean square about it."""
    blank = batch.replace(target=np.zeros_like(batch.target))
    answers = np.array([-blank.trace(voter.network)[0] for voter in voters])
    middle = _trimmed_mean(answers, votes)
    return middle, _trimmed_mean((answers - middle) ** 2, votes)


def _trimmed_mean(answers: Floats, votes: Floats) -> Floats:
    """Along the first axis, of the answers that hold the middle votes."""
    order = np.argsort(answers, axis=0)
    shares = votes[order] / votes.sum()
    upper = np.cumsum(shares, axis=0)
    kept = np.clip(upper, TRIM, 1 - TRIM) - np.clip(upper - shares, TRIM, 1 - TRIM)
    ranked = np.take_along_axis(answers, order, axis=0)
    return np.asarray(np.sum(kept * ranked, axis=0) / (1 - 2 * TRIM))
