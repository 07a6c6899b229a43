"""Levenberg-Marquardt descent that keeps the linear feedback stable."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rbfedge.runtime.arrays import Floats

from .batch import Batch
from .kernel import sensitivity
from .network import Network
from .objective import Likelihood, Temper, prior_for, work_of

__all__ = ["Descent", "Term", "descend"]

ATTEMPTS = 12  # dampings tried before an iteration gives up
TOLERANCE = 3e-4  # a descent has settled when the log of the mean square falls by less a step


@dataclass(frozen=True, eq=False)
class Term:
    """A batch in the loss: see `Likelihood`."""

    batch: Batch
    share: float = 1.0


@dataclass(frozen=True, eq=False)
class Descent:
    """Where a descent ended, and the work it took in nominal seconds."""

    network: Network
    work: float
    settled: bool


def descend(
    network: Network,
    terms: Sequence[Term],
    iterations: int,
    temper: Temper,
    free: NDArray[np.bool_] | None = None,
) -> Descent:
    """Lower the loss of `terms` under a prior that is set from the first of them.

    Only parameters marked `free` move.
    """
    chosen = _chosen(network, free, temper)
    ends = [network.spans[name].stop for name in ("origin", "offsets", "projection")]
    learnt = min(end for end in ends if end > chosen[-1])
    square = np.s_[:learnt, :learnt] if len(chosen) == learnt else np.ix_(chosen, chosen)
    parts = [Likelihood(network, t.batch, learnt, temper.colour, t.share) for t in terms]
    theta, squares = network.theta, [part.first for part in parts]
    cost = work_of(network, sum(len(term.batch) for term in terms))
    if not np.isfinite(np.concatenate(squares)).all():
        return Descent(network, cost, settled=True)
    gram = parts[0].grams(theta, squares[0])[0]
    try:
        prior = prior_for(network, parts[0], gram, temper)
    except np.linalg.LinAlgError:
        return Descent(network, cost, settled=True)
    precision, metric = prior.precision[square], prior.metric[square]

    def loss(theta: Floats, squares: list[Floats]) -> float:
        away = (theta - prior.mean)[chosen]
        misfit = sum(map(Likelihood.value, parts, squares, strict=True))
        return misfit + float(away @ precision @ away)

    losses, work = [loss(theta, squares)], 5 * cost
    enough = 3 * TOLERANCE * sum(float(part.count.sum()) for part in parts)
    damping = 1e-3 * float(np.mean(parts[0].count / squares[0]))
    for iteration in range(iterations):
        if iteration:
            gram = parts[0].grams(theta, squares[0])[0]
        for part, part_squares in zip(parts[1:], squares[1:], strict=True):
            gram += part.grams(theta, part_squares)[0]
        curvature = gram[square] + precision
        slope = gram[-1, chosen] - precision @ (theta - prior.mean)[chosen]
        work += 0.7 * cost
        for attempt in range(ATTEMPTS):
            work += 0.5 * cost
            trial = _stable_step(
                network, theta, chosen, curvature + damping * metric, slope, temper.radius
            )
            if trial is not None:
                trial_squares = [part.mean_squares(trial) for part in parts]
                if (trial_loss := loss(trial, trial_squares)) < losses[-1]:
                    break
            damping *= 3 + 2 * attempt
        else:
            return Descent(network.with_theta(theta), work, settled=True)
        # Nielsen's rule: trust the quadratic model as far as it foretold the gain.
        step = (trial - theta)[chosen]
        foretold = abs(float(step @ (slope + damping * (metric @ step)))) + 1e-300
        gain = min((losses[-1] - trial_loss) / foretold, 1)
        damping *= max(1 / 5, 1 - (2 * gain - 1) ** 3)
        theta, squares = trial, trial_squares
        losses.append(trial_loss)
        if len(losses) > 5 and losses[-4] - losses[-1] < enough:
            return Descent(network.with_theta(theta), work, settled=True)
    return Descent(network.with_theta(theta), work, settled=False)


def _chosen(network: Network, free: NDArray[np.bool_] | None, temper: Temper) -> NDArray[np.intp]:
    """The places in theta that may move."""
    marks = network.with_theta(np.ones(len(network.theta)) if free is None else free.astype(float))
    if temper.affine:
        marks.projection[:, network.places("input")] = 0
    return np.flatnonzero(marks.theta)


def _stable_step(
    network: Network,
    theta: Floats,
    chosen: NDArray[np.intp],
    curvature: Floats,
    slope: Floats,
    radius: float,
) -> Floats | None:
    """The Gauss-Newton step. If a pole would leave the circle, the step that slides along it."""
    step = slope.copy()
    if not sensitivity.solve(curvature.copy(), step) or not np.isfinite(step).all():
        return None
    trial = theta.copy()
    trial[chosen] += step
    excess = network.radius(trial) - radius
    if excess <= 0:
        return trial
    normal = _outward(network, trial)[chosen]
    back = normal.copy()
    sensitivity.solve(curvature, back)
    if not normal @ back > 0:
        return None
    for _ in range(3):
        trial[chosen] -= back * (excess + (1 - radius) / 2) / (normal @ back)
        if (excess := network.radius(trial) - radius) <= 0:
            return trial
    return None


def _outward(network: Network, theta: Floats) -> Floats:
    """The gradient of the outermost pole's size."""
    poles, right = np.linalg.eig(network.transition(theta))
    k = np.abs(poles).argmax()
    left = np.linalg.pinv(right)[k]
    by_transition = (np.outer(left, right[:, k]) * np.conj(poles[k]) / abs(poles[k])).real
    gradient = np.zeros(len(theta))
    linear = gradient[: network.linear.size].reshape(network.linear.shape)
    linear[:, : len(poles)] = network.loop[0].T @ by_transition
    return gradient
