"""What refinement minimises: a likelihood for each batch, and a prior on the parameters.

    loss = sum over batches and outputs of n log(mean squared error) + (theta - m)' R (theta - m)

Free-run errors are far from independent, so n is the number of rows that their spectrum is worth.
Whitened, as e(t) - a e(t-1), they are worth more rows, and a slow disturbance is not fitted.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len, rfft

from rbfedge.runtime.arrays import Floats

from .batch import FOLDS, Batch
from .network import Network

__all__ = ["Likelihood", "Prior", "Temper", "colour_of", "independent_rows", "prior_for", "work_of"]

EXACT = 1e-12  # a mean square, on scaled signals, below which nothing is left to gain
LARGE = 5.0  # a coefficient of about this size is cancelling another, which rounds badly
LEAST_TURNS = 1200  # rows that each output keeps
SPECTRUM_ROWS = 8192


class Temper(NamedTuple):
    """How a network is held in check."""

    strength: float  # of the prior
    radius: float  # that no pole may leave
    affine: bool = False  # are the units kept from reading the inputs?
    breadth: float = 1.0  # above 1, the prior wants wider units, and lets them weigh more
    colour: float = 0.0  # the most by which errors are whitened


def independent_rows(errors: Floats) -> Floats:
    """Per output, the rows divided by the sum of squared autocorrelations (Bartlett)."""
    rows = next_fast_len(min(len(errors), SPECTRUM_ROWS), real=True)
    power = np.abs(rfft(errors, rows, axis=0)) ** 2 + EXACT
    memory = np.mean(power**2, axis=0) / np.mean(power, axis=0) ** 2 / 2
    return np.asarray(np.clip(len(errors) / memory, min(20, len(errors)), len(errors)))


def colour_of(errors: Floats, most: float) -> Floats:
    """Per output, the share of an error that carries over to the next row, from 0 to `most`."""
    carried = np.einsum("ti,ti->i", errors[1:], errors[:-1])
    return np.asarray(np.clip(carried / (np.einsum("ti,ti->i", errors, errors) + EXACT), 0, most))


def work_of(network: Network, rows: int, extra: int = 0) -> float:
    """The cost of one iteration, in nominal seconds. Budgets count this, never the clock."""
    size = len(network.theta) + extra
    per_row = 110 + size * (0.03 * len(network.linear) * (network.carried + 6))
    per_row += 0.016 * network.outputs * size**2 / _stride(network, rows)
    return 1e-9 * (rows * per_row + 90e3 + 6 * size**2 + 0.01 * size**3)


def _stride(network: Network, rows: int) -> int:
    """Where rows abound, several outputs take turns at them, which costs what one output does."""
    return max(1, min(network.outputs, rows // LEAST_TURNS))


class Likelihood:
    """One batch's term of the loss, for networks of one structure.

    `share` multiplies the term. With a `colour` above 0, the errors are whitened first.
    """

    def __init__(
        self,
        network: Network,
        batch: Batch,
        learnt: int,
        colour: float = 0.0,
        share: float = 1.0,
        known: Floats | None = None,
    ) -> None:
        self.batch, self.learnt, self.floor = batch, learnt, batch.floor + EXACT
        self._simulator = batch.simulator(network, learnt, known)
        self._errors = np.empty_like(batch.target)
        self._single = np.zeros(len(batch), dtype=np.uint8)
        self._weight = batch.weight
        if (stride := _stride(network, len(batch))) > 1:
            turns = np.add.outer(np.arange(len(batch)), np.arange(network.outputs)) % stride == 0
            self._weight = batch.weight * turns * np.sqrt(stride)
        self._simulator.run(network.theta, self._errors)
        self._colour = colour_of(self._errors * batch.weight, colour)
        errors = batch.whitened(self._errors, self._colour)
        self.first = self._mean_squares(errors)
        independent = independent_rows(errors * batch.weight)
        self.count = share * np.minimum(independent, len(batch) / stride)

    def mean_squares(self, theta: Floats) -> Floats:
        """Per output."""
        self._simulator.run(theta, self._errors)
        return self._mean_squares(self.batch.whitened(self._errors, self._colour))

    def _mean_squares(self, errors: Floats) -> Floats:
        errors = errors * self._weight
        return np.asarray(np.einsum("ti,ti->i", errors, errors) / len(errors) + self.floor)

    def value(self, mean_squares: Floats) -> float:
        """This term of the loss."""
        return float(self.count @ np.log(mean_squares))

    def grams(self, theta: Floats, mean_squares: Floats, folded: bool = False) -> Floats:
        """[J, e]' [J, e] of squares that bound the term from above: lower triangles, by fold."""
        weight = self._weight * np.sqrt(self.count / mean_squares / len(self.batch))
        grams = np.zeros((FOLDS + 1 if folded else 1, self.learnt + 1, self.learnt + 1))
        self._simulator.accumulate(
            theta, weight, self._colour, self.batch.fold if folded else self._single, grams
        )
        return grams


@dataclass(frozen=True, eq=False)
class Prior:
    """A Gaussian belief about theta, and the metric in which steps are kept short."""

    mean: Floats
    precision: Floats
    metric: Floats
    row_precision: Floats  # of one unit's weights


def prior_for(network: Network, likelihood: Likelihood, gram: Floats, temper: Temper) -> Prior:
    """A prior on what the parameters do, so that it holds in any coordinates and at any rate.

    A unit should move the outputs by about their own spread at most, and be about as wide as the
    data. The linear part and the projection are tethered to where they are, and kept small.
    Raises LinAlgError for a network so sensitive that its derivatives are of no use.
    """
    if not np.isfinite(gram).all():
        raise np.linalg.LinAlgError("the sensitivities overflowed")
    _, v = likelihood.batch.trace(network)
    spread = v.T @ v / len(v)
    # Inputs may one day be rougher than in the record, so no combination of taps comes free.
    floor = np.full(len(spread), 1e-6) + 1e-6 * np.diag(spread)
    floor[network.places("input")] = 0.02
    spread += np.diag(floor)
    rows, width = network.linear.shape
    lower = gram[: rows * width, : rows * width]
    by_row = (lower + np.tril(lower, -1).T).reshape(rows, width, rows, width)
    # Mean squared effect on the outputs of adding a signal of unit size to each row.
    effect = np.einsum("aibj,ij->ab", by_row, np.linalg.inv(spread)) / width
    effect /= np.mean(likelihood.count / likelihood.first * likelihood.batch.variance)
    effect += np.eye(rows)

    cues = likelihood.batch.cues
    first = np.eye(len(network.origin))
    carried = slice(network.carried)
    first[carried, carried] = np.linalg.inv(
        spread[carried, carried] + 1e-3 * first[carried, carried]
    )
    strength, breadth = temper.strength, temper.breadth
    blocks = {
        "linear": (effect, spread, 0.03),
        "weights": (effect, np.eye(network.units), 1 / breadth),
        "origin": (first, cues.T @ cues / len(cues) + 1e-3 * np.eye(cues.shape[1]), 0.1),
        "slopes": (np.eye(len(network.slopes)), np.eye(network.units), breadth),
        "offsets": (np.eye(len(network.slopes)), np.eye(network.units), 0.5),
        "projection": (np.eye(len(network.slopes)), spread, 1.0),
    }
    size = len(network.theta)
    metric, precision = np.zeros((size, size)), np.zeros((size, size))
    for name, (left, right, tightness) in blocks.items():
        span = network.spans[name]
        count = span.stop - span.start
        metric[span, span] = (left[:, None, :, None] * right[:, None]).reshape(count, count)
        precision[span, span] = strength * tightness * metric[span, span]
    # Output taps are exempt: a slow plant's speed is a small difference between two of them.
    mean, ridge = np.zeros(size), np.full(width, strength / LARGE**2)
    ridge[network.places("output")] = 0
    for span in (network.spans["linear"], network.spans["projection"]):
        pull = precision[span, span] @ network.theta[span]
        precision[span, span] += np.diag(np.resize(ridge, len(pull)))
        mean[span] = np.linalg.solve(precision[span, span], pull)
    return Prior(mean, precision, metric, strength / breadth * effect)
