"""A fitted network and its cross-validated error."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import FOLDS, Batch
from ..refine.kernel import sensitivity
from ..refine.marquardt import Temper, Term, descend
from ..refine.network import Network
from ..refine.objective import EXACT, Likelihood, independent_rows, prior_for
from .states import standardised

__all__ = ["Candidate", "Task", "fitted", "optimism", "validated"]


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

    @cached_property
    def promise(self) -> float:
        """What a lineage steers by. The way to a good network can lead over poor scores."""
        size = len(self.network.theta)
        return (
            (self.fit + self.score) / 2 + 0.01 * float(np.log(size)) + 0.15 * size / self.evidence
        )

    @cached_property
    def merit(self) -> float:
        """What candidates are ranked by: nearer the score, and warier while evidence is short.

        States and slow poles have a price, since with them a network can learn drift by heart.
        """
        states = max(self.network.carried, 1)
        memory = max(0.1 / max(1 - self.network.radius(), 1e-6), 1)
        price = (0.9 * np.log(states) + 0.6 * np.log(memory)) / np.sqrt(self.evidence)
        return (
            self.promise + (self.score - self.fit) / 4 + float(price)
            if self.score < np.inf
            else np.inf
        )


def fitted(
    network: Network, task: Task, temper: Temper, iterations: int
) -> tuple[Candidate, float]:
    """The network after a descent, and the work that took. Its score is as yet only its fit."""
    descent = descend(network, [Term(task.batch)], iterations, temper)
    errors = task.batch.trace(descent.network)[0] * task.batch.weight
    if not np.abs(errors).max() < 1e9:
        return Candidate(network, temper), descent.work
    fit = float(np.log(np.mean(errors**2, axis=0) + task.batch.floor + EXACT).mean()) / 2
    evidence = float(np.sqrt(independent_rows(errors) * task.variety).sum()) / task.repeats
    fit += task.log_scale
    return Candidate(descent.network, temper, fit, fit, evidence, descent.settled), descent.work


def validated(candidate: Candidate, task: Task) -> Candidate:
    """The candidate in standard coordinates, with its score."""
    if not np.isfinite(candidate.fit):
        return candidate
    network = standardised(candidate.network, task.batch.trace(candidate.network)[1])
    score = candidate.fit + optimism(network, task.batch, candidate.temper.strength)
    return replace(candidate, network=network, score=score)


def optimism(network: Network, batch: Batch, strength: float) -> float:
    """The log of the factor by which the RMSE grows on blocks that are left out of the fit.

    Each refit is replaced by one Gauss-Newton step: leaving out block b moves theta by
    -(H - H_b)^-1 g_b, and the block's new error follows from its own Gram matrix.
    """
    likelihood = Likelihood(network, batch, len(network.theta))
    grams = likelihood.grams(network.theta, likelihood.first, folded=True)
    total = grams.sum(axis=0)
    try:
        prior = prior_for(network, likelihood, total, strength)
    except np.linalg.LinAlgError:
        return np.inf
    curvature = total[:-1, :-1] * (1 + 1e-10 * np.eye(len(network.theta))) + prior.precision
    added = np.array([_added_error(curvature, gram) for gram in grams[:FOLDS]])
    # A mean of logs, since the one block that visits some range would otherwise decide alone.
    return float(np.log1p(FOLDS * added / likelihood.count.sum()).mean() / 2)


def _added_error(curvature: Floats, gram: Floats) -> float:
    own, slope = gram[:-1, :-1], gram[-1, :-1]
    step = slope.copy()
    if not sensitivity.solve(curvature - own, step):
        return np.inf
    return max(0.0, float(2 * step @ (slope + own @ step) - step**2 @ np.diag(own)))
