"""Distils the best candidates into one network.

Candidates that fit the record equally well differ on other inputs, and there their median is
safer than any one of them. So the final network is fitted to the record and to that median.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..refine.batch import Batch
from ..refine.marquardt import Term, descend
from ..refine.network import Network
from .candidate import Candidate, Task

__all__ = ["consensus", "distil", "members", "misfit"]


def members(pool: Sequence[Candidate]) -> list[Candidate]:
    """The candidates that the record cannot tell from the best."""
    return [c for c in pool if c.merit < pool[0].merit + 0.3][:8]


def consensus(committee: Sequence[Candidate], task: Task, probes: Batch) -> Term:
    """The committee's median on the probes, trusted less where its members disagree."""
    answers = np.array([-probes.trace(member.network)[0] for member in committee])
    merits = np.array([member.merit for member in committee])
    votes = np.exp((merits.min() - merits) / 0.15)[:, None, None]
    # A few steps from the median toward the weighted mean, in which stray answers count less.
    middle = np.median(answers, axis=0)
    noise = np.mean(
        task.batch.replace(rules=probes.rules).trace(committee[0].network)[0] ** 2, axis=0
    )
    noise += 1e-12
    for _ in range(4):
        weights = votes / np.sqrt(noise + (answers - middle) ** 2)
        middle = np.sum(weights * answers, axis=0) / weights.sum(axis=0)
    spread = np.sum(weights * (answers - middle) ** 2, axis=0) / weights.sum(axis=0)
    batch = probes.replace(target=middle, weight=np.sqrt(noise / (noise + spread)))
    return Term(batch, 0.5, noise)


def misfit(network: Network, terms: Sequence[Term]) -> float:
    """The mean log RMSE over the terms."""
    total = 0.0
    for term in terms:
        errors = term.batch.trace(network)[0] * term.batch.weight
        total += (
            term.share * float(np.log(np.mean(errors**2, axis=0) + term.floor + 1e-14).mean()) / 2
        )
    return total if np.isfinite(total) else np.inf


def distil(student: Candidate, task: Task, lessons: Sequence[Term], iterations: int) -> Candidate:
    """`student` refitted to the record and the lessons together."""
    terms = [Term(task.batch), *lessons]
    options = {"strength": student.strength, "radius": task.radius, "tolerance": 1e-4}
    return replace(student, network=descend(student.network, terms, iterations, **options).network)
