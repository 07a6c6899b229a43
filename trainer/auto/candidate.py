"""A fitted network and its cross-validated error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import FOLDS, Batch, sensitivity
from ..refine.marquardt import Term, descend
from ..refine.network import Network
from ..refine.objective import Likelihood, independent_rows, prior_for, work_of
from .states import standardised

__all__ = ["Candidate", "Task", "assess", "fitted"]


@dataclass(frozen=True, eq=False)
class Task:
    """The rows to fit, and the bounds on what may be fitted to them."""

    batch: Batch
    radius: float  # of the poles
    max_units: int
    max_states: int
    input_lags: range | None  # that may be added; None if the user fixed them
    fixed_output_lags: bool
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
        return tuple(np.isfinite(self.batch.rules[:, :2]).any(axis=1).tolist())


@dataclass(frozen=True, eq=False)
class Candidate:
    """`fit` and `score` are mean logs of the outputs' RMSE: in training, and on rows left out."""

    network: Network
    strength: float  # of its prior
    fit: float
    score: float
    settled: bool = True
    evidence: float = 1.0  # the independent rows that bear on it

    @property
    def merit(self) -> float:
        """What the search minimises: mostly the score, plus a price on size and on memory.

        The score alone is too noisy to steer by, and a search would learn to please it.
        """
        size = len(self.network.theta)
        price = 0.01 * np.log(size) + 0.25 * size / self.evidence
        price += 1.2 * np.log(max(self.network.carried, 1)) / np.sqrt(self.evidence)
        return 0.25 * self.fit + 0.75 * self.score + float(price)


def fitted(
    network: Network, task: Task, strength: float, iterations: int
) -> tuple[Candidate, float]:
    """The network after a descent, and the work that took."""
    descent = descend(
        network, [Term(task.batch)], iterations, strength=strength, radius=task.radius
    )
    candidate = assess(descent.network, task, strength, descent.settled)
    return candidate, descent.work + 5 * work_of(network, len(task.batch))


def assess(network: Network, task: Task, strength: float, settled: bool = True) -> Candidate:
    """Blocked cross-validation, with each refit replaced by one Gauss-Newton step.

    Leaving out block b moves theta by -(H - H_b)^-1 g_b, and that block's squared error follows
    from its own Gram matrix. So all folds together cost about one iteration.
    """
    errors, v = task.batch.trace(network)
    if not np.abs(errors).max() < 1e9:
        return Candidate(network, strength, np.inf, np.inf)
    network = standardised(network, v)
    likelihood = Likelihood(network, task.batch, len(network.theta))
    grams = likelihood.grams(network.theta, likelihood.first, folded=True)
    total = grams.sum(axis=0)
    fit = float(np.log(likelihood.first).mean()) / 2 + task.log_scale
    if not np.isfinite(total).all():
        return Candidate(network, strength, fit, np.inf)
    prior = prior_for(network, likelihood, total, strength)
    curvature = total[:-1, :-1] * (1 + 1e-10 * np.eye(len(network.theta))) + prior.precision
    added = np.array([_added_error(curvature, gram) for gram in grams[:FOLDS]])
    # A mean of logs, since the one block that visits some range would otherwise decide alone.
    inflation = np.log1p(FOLDS * added / likelihood.count.sum()).mean() / 2
    evidence = float(np.sqrt(likelihood.count * task.variety).sum())
    return Candidate(network, strength, fit, fit + float(inflation), settled, evidence)


def _added_error(curvature: Floats, gram: Floats) -> float:
    own, slope = gram[:-1, :-1], gram[-1, :-1]
    step = slope.copy()
    if not sensitivity.solve(curvature - own, step):
        return np.inf
    return max(0.0, float(2 * step @ (slope + own @ step) - step**2 @ np.diag(own)))
