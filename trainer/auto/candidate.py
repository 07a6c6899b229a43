"""A fitted network and its cross-validated error."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import Batch
from ..refine.marquardt import Term, descend
from ..refine.network import Network
from ..refine.objective import EXACT, Temper, colour_of, independent_rows
from .folds import refits
from .states import standardised

__all__ = [
    "COLOUR",
    "Candidate",
    "Task",
    "fitted",
    "log_rmse",
    "optimism",
    "run_error",
    "validated",
]

COLOUR = 0.97  # the most by which errors are whitened: more would hide a wrong steady state


@dataclass(frozen=True, eq=False)
class Task:
    """The rows to fit, and the bounds on what may be fitted to them."""

    batch: Batch
    radius: float  # of the poles
    max_units: int
    max_states: int
    max_directions: int  # rows of the projection
    input_lags: range | None  # that may be added; None if the user fixed them
    fixed_output_lags: bool
    repeats: float  # how many times the inputs go through the same cycle
    log_scale: float  # mean log of the outputs' scales: makes scores comparable between tasks

    @property
    def hides(self) -> bool:
        """May networks have hidden states? Without inputs, nothing would drive them."""
        return not self.fixed_output_lags and self.batch.u.shape[1] > 0

    @cached_property
    def variety(self) -> Floats:
        """How many independent values each output takes."""
        return independent_rows(self.batch.target)

    @property
    def limited(self) -> tuple[bool, ...]:
        """Which outputs have a floor or a ceiling."""
        return tuple(bool(np.isfinite(rule[:2]).any()) for rule in self.batch.rules)


@dataclass(frozen=True, eq=False)
class Candidate:
    """`fit` and `score` are mean logs of the outputs' RMSE: in training, and on rows left out."""

    network: Network
    temper: Temper
    fit: float = np.inf
    score: float = np.inf
    evidence: float = 1.0  # the independent rows that bear on it
    settled: bool = True
    roughness: float = 0.0  # the log of the share of the RMSE that whitening leaves

    @cached_property
    def promise(self) -> float:
        """What a lineage steers by. The way to a good network can lead over poor scores."""
        size = len(self.network.theta)
        return (
            (self.fit + self.score) / 2 + 0.01 * float(np.log(size)) + 0.15 * size / self.evidence
        )

    @cached_property
    def merit(self) -> float:
        """What candidates are ranked by: it is warier while evidence is short.

        States and slow poles have a price, since with them a network can learn drift by heart.
        For the same reason half of the fit is that of the whitened errors.
        """
        states = max(self.network.carried, 1)
        memory = max(0.1 / max(1 - self.network.radius(), 1e-6), 1)
        price = (0.9 * np.log(states) + 0.6 * np.log(memory)) / np.sqrt(self.evidence)
        return self.promise + self.roughness / 2 + float(price)


def fitted(
    network: Network, task: Task, temper: Temper, iterations: int
) -> tuple[Candidate, float]:
    """The network after a descent, and the work that took. Its score is as yet only its fit."""
    descent = descend(network, [Term(task.batch)], iterations, temper)
    batch = task.batch
    errors = batch.trace(descent.network)[0]
    weighted = errors * batch.weight
    if not np.abs(weighted).max() < 1e9:
        return Candidate(network, temper), descent.work
    plain, white = (
        float(log_rmse(e, batch).mean())
        for e in (errors, batch.whitened(errors, colour_of(weighted, COLOUR)))
    )
    evidence = float(np.sqrt(independent_rows(weighted) * task.variety).sum()) / task.repeats
    fit = plain + task.log_scale
    found = Candidate(descent.network, temper, fit, fit, evidence, descent.settled, white - plain)
    return found, descent.work


def validated(candidate: Candidate, task: Task) -> Candidate:
    """The candidate in standard coordinates, with its score."""
    if not np.isfinite(candidate.fit):
        return candidate
    network = standardised(candidate.network, task.batch.trace(candidate.network)[1])
    score = candidate.fit + optimism(network, task.batch, candidate.temper)
    return replace(candidate, network=network, score=score)


def optimism(network: Network, batch: Batch, temper: Temper) -> float:
    """The log of the factor by which the RMSE grows on blocks that are left out of the fit."""
    try:
        return refits(network, batch, temper).optimism
    except np.linalg.LinAlgError:
        return np.inf


def run_error(network: Network, batch: Batch) -> float:
    """The mean of the network's `log_rmse` on these rows."""
    return float(log_rmse(batch.trace(network)[0], batch).mean())


def log_rmse(errors: Floats, batch: Batch) -> Floats:
    """Per output, with the batch's weights."""
    logs = np.log(np.mean((errors * batch.weight) ** 2, axis=0) + batch.floor + EXACT) / 2
    return np.where(np.isfinite(logs), logs, np.inf)
