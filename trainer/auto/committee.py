"""Turns the opinion of many candidates into rows that one network can be fitted to.

Candidates that fit the record about equally well differ on other inputs, and no score tells which
is right. Their trimmed mean is much safer than any one of them.
"""

from collections.abc import Sequence

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import Batch
from .candidate import Candidate

__all__ = ["doubt_of", "lesson", "members"]

MOST_MEMBERS = 24
TRIM = 0.25  # of the votes, at each end


def doubt_of(best: Candidate) -> float:
    """The difference in merit that means little, which shrinks as evidence grows."""
    return 0.04 + 2.3 / float(np.sqrt(best.evidence))


def members(pool: Sequence[Candidate]) -> list[Candidate]:
    """The candidates, from a pool with the best first, that deserve a vote."""
    return [c for c in pool if c.merit <= _standard(pool) + 3 * doubt_of(pool[0])][:MOST_MEMBERS]


def _standard(pool: Sequence[Candidate]) -> float:
    """The merit that earns a full vote: the third best, so that no lucky one decides alone."""
    return min(pool[:3][-1].merit, pool[0].merit + 1.5 * doubt_of(pool[0]))


def votes_of(committee: Sequence[Candidate]) -> Floats:
    merits = np.array([member.merit for member in committee])
    return np.exp(np.minimum(_standard(committee) - merits, 0) / doubt_of(committee[0]))


def lesson(committee: Sequence[Candidate], record: Batch, probes: Batch) -> Batch:
    """The probes with the committee's answers, weighted less where its members disagree."""
    answers = np.array([-probes.trace(member.network)[0] for member in committee])
    votes = votes_of(committee)
    middle = _trimmed_mean(answers, votes)
    spread = _trimmed_mean((answers - middle) ** 2, votes)
    noise = np.mean(record.trace(committee[0].network)[0] ** 2, axis=0) + 1e-12
    # An integrator's answers are levels, and its targets are increments.
    before = np.roll(middle, 1, axis=0) * probes.rules[:, 3] * (probes.age > 0)[:, None]
    weight = np.sqrt(1.0 * noise / (noise + 1.0 * spread))
    return probes.replace(target=middle - before, weight=weight)


def _trimmed_mean(answers: Floats, votes: Floats) -> Floats:
    """Along the first axis, of the answers that hold the middle votes."""
    order = np.argsort(answers, axis=0)
    shares = votes[order] / votes.sum()
    upper = np.cumsum(shares, axis=0)
    kept = np.clip(upper, TRIM, 1 - TRIM) - np.clip(upper - shares, TRIM, 1 - TRIM)
    return np.asarray(
        np.sum(kept * np.take_along_axis(answers, order, axis=0), axis=0) / (1 - 2 * TRIM)
    )
