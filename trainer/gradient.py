"""RBF networks trained by per-sample gradient descent (Oliveira et al.)."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from rbfedge.runtime import Model, Output, RbfEdgeError, Signal
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.descent import Descent
from rbfedge.runtime.model import MAX_UNITS
from rbfedge.runtime.options import check_choice, check_count, check_number, check_switch

from .centres import k_means, sample, spread
from .differences import NumericalDescent
from .lags import DEFAULT_LAGS, Lags, TapTable, blank_model, blocks
from .least_squares import regressors
from .progress import Progress
from .record import Run

__all__ = ["GRADIENTS", "VARIANTS", "fit_gradient"]

VARIANTS = {"full": "full", "centres": "centres", "weights": "none"}  # and what moves in each
GRADIENTS = ("analytic", "numerical")
MAX_EPOCHS = 100_000
MAX_RESTARTS = 1000
LEAST_RATE = 1e-9
MOST_ROWS = 500_000  # a longer record is sampled
MOST_VALUES = 25_000_000  # and so is one with more rows times taps
BATCHES = 16  # the parts of an epoch, which change places from one epoch to the next
DIVERGED = 1.25  # times the squared error of predicting the mean
STALL = 10  # epochs without a better model before the rate is halved


def fit_gradient(
    runs: Sequence[Run],
    inputs: Sequence[Signal],
    outputs: Sequence[Output],
    *,
    seed: int,
    progress: Progress | None,
    output_lags: Lags = DEFAULT_LAGS,
    input_lags: Lags = DEFAULT_LAGS,
    units: int = 20,
    variant: str = "full",
    epochs: int = 200,
    rate: float | None = None,
    restarts: int = 1,
    patience: int = 40,
    shuffle: bool = True,
    gradients: str = "analytic",
) -> Model:
    """Train a bias and Gaussian units of one width each, a sample at a time.

    Parameters
    ----------
    output_lags, input_lags
        A count n for lags 1 to n, the lags themselves, or a dict of either by signal name.
    variant
        "full" moves centres, widths and weights (the paper's AP#1). "centres" sets the widths to
        d_max / sqrt(units) as the centres move (AP#2). "weights" fixes the centres by k-means.
    epochs, rate
        The most passes over the data, and the first learning rate (by default, up to 0.25, as the
        units' overlap allows). The rate is halved when progress stalls; if it diverges, training
        goes on from the best model at a quarter of it.
    restarts
        The number of random starts, of which the best is kept.
    patience
        Stop after this many epochs without a better error on a held-back quarter of the rows.
        With 0, nothing is held back and every epoch is run.
    shuffle
        False takes the rows in the order of time.
    gradients
        "numerical" takes finite differences, as the paper does: the same model, more slowly.
    """
    check_choice("variant", variant, VARIANTS)
    check_choice("gradients", gradients, GRADIENTS)
    check_switch("shuffle", shuffle)
    units = check_count("units", units, 1, MAX_UNITS)
    restarts = check_count("restarts", restarts, 1, MAX_RESTARTS)
    schedule = _Schedule(
        variant,
        gradients == "numerical" and variant != "weights",
        check_count("epochs", epochs, 1, MAX_EPOCHS),
        None if rate is None else check_number("rate", rate, LEAST_RATE, 1000),
        check_count("patience", patience, 0, MAX_EPOCHS),
        shuffle,
    )
    blank = blank_model(inputs, outputs, output_lags, input_lags)
    table = TapTable(runs, blank)
    table.require(max(2 * units, 12), f"{units} units")
    rng = np.random.default_rng(seed)
    data = _Data.of(blank, table, schedule, rng)

    def report(start: int, epoch: int) -> None:
        if progress:
            progress(start * epochs + epoch, restarts * epochs, "gradient descent")

    starts = (_initial(blank, data, units, variant, rng) for _ in range(restarts))
    results = (
        _descend(model, data, schedule, rng, partial(report, k)) for k, model in enumerate(starts)
    )
    return min(results, key=lambda model: min(model.provenance["epoch_errors"]))


@dataclass(frozen=True)
class _Schedule:
    variant: str
    numerical: bool
    epochs: int
    rate: float | None
    patience: int
    shuffle: bool

    def descent(self, model: Model, rate: float) -> Descent | NumericalDescent:
        kind = NumericalDescent if self.numerical else Descent
        return kind(model, VARIANTS[self.variant], rate)


@dataclass(frozen=True)
class _Data:
    """The taps (rows, taps) and targets to step on, and blocks of those to judge a model on."""

    taps: Floats
    targets: Floats
    held: list[tuple[Floats, Floats]]

    @classmethod
    def of(
        cls, model: Model, table: TapTable, schedule: _Schedule, rng: np.random.Generator
    ) -> Self:
        parts = table.split() if schedule.patience else (table.rows, table.rows)
        most = min(MOST_ROWS, MOST_VALUES // len(model.taps))
        fitted, held = (sample(rows, most, rng) for rows in parts)
        taps = np.ascontiguousarray(table.taps(model.taps, fitted).T)
        order = rng.permutation(len(fitted)) if schedule.shuffle else np.arange(len(fitted))
        targets = np.ascontiguousarray(table.outputs.T[fitted[order]])
        judged = [(table.taps(model.taps, b), table.outputs.take(b, axis=1)) for b in blocks(held)]
        return cls(taps[order], targets, judged)

    def batches(self, rng: np.random.Generator | None) -> Iterator[tuple[Floats, Floats]]:
        edges = np.unique(np.linspace(0, len(self.taps), BATCHES + 1).astype(int))
        parts = [slice(*pair) for pair in itertools.pairwise(edges)]
        for i in rng.permutation(len(parts)) if rng else range(len(parts)):
            yield self.taps[parts[i]], self.targets[parts[i]]

    def error(self, model: Model) -> float:
        """The mean squared error on the held rows."""
        misses = (
            y - model.bias[:, None] - model.weights @ regressors(model, v) for v, y in self.held
        )
        return sum(float(np.vdot(e, e)) for e in misses) / sum(y.size for _, y in self.held)


def _initial(
    blank: Model, data: _Data, units: int, variant: str, rng: np.random.Generator
) -> Model:
    place = k_means if variant == "weights" else spread
    centres = place(data.taps, units, rng)
    if len(centres) < units:
        raise RbfEdgeError(
            f"the taps take only {len(centres)} different values; ask for no more units than that"
        )
    # Widths that learn start wide, since a unit that the data does not reach has no gradient.
    width = _common_width(centres) * (2 if variant == "full" else 1)
    return blank.replace(
        centres=centres,
        widths=np.full(centres.shape, width),
        weights=rng.normal(0, 0.1 / math.sqrt(units), (len(blank.outputs), units)),
    )


def _common_width(centres: Floats) -> float:
    """d_max / sqrt(m), the paper's equation 2. A lone unit spans the scaled taps instead."""
    from scipy.spatial.distance import pdist

    if len(centres) == 1:
        return 2 * math.sqrt(centres.shape[1])
    return math.sqrt(pdist(centres, "sqeuclidean").max() / len(centres))


def _descend(
    best: Model,
    data: _Data,
    schedule: _Schedule,
    rng: np.random.Generator,
    report: Callable[[int], None],
) -> Model:
    """The best model of one start. `errors[k]` is the held-back error after k epochs."""
    descent = schedule.descent(best, schedule.rate or _safe_rate(best, data))
    errors, best_epoch, cuts = [data.error(best)], 0, 0
    for epoch in range(1, schedule.epochs + 1):
        while not _epoch(descent, data, schedule, rng):
            descent, cuts = schedule.descent(best, descent.rate / 4), cuts + 1
            if descent.rate < LEAST_RATE:
                raise RbfEdgeError("gradient descent diverges at any rate; try method multiscale")
        model = descent.snapshot()
        errors.append(data.error(model))
        report(epoch)
        if errors[-1] < errors[best_epoch]:
            best, best_epoch = model, epoch
        elif epoch - best_epoch == schedule.patience:
            break
        elif (epoch - best_epoch) % STALL == 0:
            descent.rate /= 2
    facts = {"best_epoch": best_epoch, "rate": descent.rate, "divergences": cuts}
    return best.replace(provenance={"descent": facts, "epoch_errors": errors})


def _epoch(
    descent: Descent | NumericalDescent, data: _Data, schedule: _Schedule, rng: np.random.Generator
) -> bool:
    """One pass over the data. False if it diverged, or did clearly worse than the mean would."""
    limit = DIVERGED * max(float(np.vdot(data.targets, data.targets)), data.targets.size)
    total = 0.0
    for taps, targets in data.batches(rng if schedule.shuffle else None):
        total += descent.epoch(taps, targets) * targets.size
        if not total < limit:
            return False
        if schedule.variant == "centres":
            descent.set_widths(_common_width(descent.centres))
    return True


def _safe_rate(model: Model, data: _Data) -> float:
    """A step scales a row's own error by 1 - rate (1 + |phi|^2), which must stay above -1."""
    phi = regressors(model, data.held[0][0])
    return min(0.25, 1.5 / (1 + float(np.square(phi).sum(axis=0).max())))
