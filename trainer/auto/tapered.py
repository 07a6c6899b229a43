"""A long ARX fit under a prior that its coefficients are smooth and die away with the lag.

The prior is the "tuned/correlated" kernel of Chen, Ohlsson and Ljung, with its sizes and decay set
by the marginal likelihood. It needs no choice of order, and suits a short or noisy record.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve
from scipy.optimize import fmin_l_bfgs_b

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.signals import Taps

from ..refine.batch import Batch
from ..refine.network import Network
from ..refine.objective import EXACT

__all__ = ["tapered_arx"]

SIZES = (-8.0, 20.0)  # the log of a signal's first variance, over that of the noise
DECAYS = (0.03, 3.0)  # what that log loses per lag
LIKENESS = 0.05  # how firmly the signals' sizes are drawn together
ITERATIONS = 30


def tapered_arx(batch: Batch, order: int, input_lags: Sequence[Sequence[int]]) -> Network:
    """The network on `order` lags of the outputs and these of the inputs. It may be unstable."""
    outputs = batch.target.shape[1]
    taps = Taps((tuple(range(1, order + 1)),) * outputs, tuple(map(tuple, input_lags)))
    network = Network.blank(taps, 0, batch.cues.shape[1])
    counts = [len(lags) for lags in (*taps.outputs, *taps.inputs)]
    # A coefficient is the sum of independent steps from its lag on. The last column is the bias.
    summing = block_diag(*(np.tri(count).T for count in counts), 100.0)
    rows = batch.aged(order)
    regressors = batch.ahead(1).trace(network)[1][rows] @ summing
    signal = np.repeat(np.arange(len(counts)), counts)
    lag = np.concatenate([np.arange(count) for count in counts])
    decays = -lag * (signal < outputs), -lag * (signal >= outputs)
    design = np.pad(np.column_stack([np.eye(len(counts))[signal], *decays]), ((0, 1), (0, 0)))
    gram = regressors.T @ regressors
    for row, target in zip(network.linear, batch.target[rows].T, strict=True):
        row[:] = summing @ _likeliest(regressors, gram, target, design)
    return batch.settled(network)


def _likeliest(regressors: Floats, gram: Floats, target: Floats, design: Floats) -> Floats:
    """Ridge regression with log prior variances of `design` @ h, at the likeliest h."""
    rows, unit, cross = len(target), np.eye(len(gram)), regressors.T @ target
    signals = design.shape[1] - 2

    def fitted(h: Floats) -> tuple[float, Floats, Floats]:
        """-2 log likelihood, its gradient, and the coefficients."""
        spreads = np.exp(design @ h / 2)
        factor = cho_factor(spreads[:, None] * gram * spreads * (1 + 1e-13 * unit) + unit)
        white = cho_solve(factor, spreads * cross)
        misfit = np.sum((target - regressors @ (spreads * white)) ** 2) + white @ white + EXACT
        slope = 1 - np.diag(cho_solve(factor, unit)) - rows * white**2 / misfit
        apart = np.r_[h[:signals] - h[:signals].mean(), 0, 0]
        value = rows * np.log(misfit) + 2 * np.log(np.diag(factor[0])).sum()
        value += LIKENESS * apart @ apart
        return float(value), slope @ design + 2 * LIKENESS * apart, spreads * white

    first, bounds = np.array([1.0] * signals + [0.5] * 2), [SIZES] * signals + [DECAYS] * 2
    best = fmin_l_bfgs_b(lambda h: fitted(h)[:2], first, bounds=bounds, maxiter=ITERATIONS)[0]
    return fitted(best)[2]
