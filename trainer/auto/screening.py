"""Foretells how much new columns would lower the loss, without fitting any of them."""

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import Batch
from ..refine.network import Network
from ..refine.objective import Likelihood, Temper, prior_for, work_of

__all__ = ["SCREENED", "Screen", "screening_work"]

SCREENED = 120  # parameters that one screening weighs


def screening_work(network: Network, rows: int) -> float:
    """In nominal seconds."""
    return work_of(network, rows, SCREENED) * 2 + 1e-3 + 5e-7 * rows


class Screen:
    """The Gauss-Newton model of the loss over `features` (N, k), each feeding every row.

    The network's own parameters are eliminated, so a feature earns only what they cannot.
    """

    def __init__(self, network: Network, batch: Batch, temper: Temper, features: Floats) -> None:
        self._rows, count = len(network.linear), features.shape[1]
        # The kernel sees the features as further known columns, whose weights are zero.
        wide = network.replace(
            linear=np.pad(network.linear, ((0, 0), (0, count))),
            projection=np.pad(network.projection, ((0, 0), (0, count))),
        )
        learnt = wide.spans["offsets"].stop
        likelihood = Likelihood(wide, batch, learnt, known=np.c_[batch.known(network), features])
        gram = likelihood.grams(wide.theta, likelihood.first)[0]
        gram += np.tril(gram, -1).T
        places = np.arange(wide.linear.size).reshape(wide.linear.shape)
        new = places[:, -count:].T.ravel()
        old = np.setdiff1d(np.arange(learnt), new)
        own = gram[np.ix_(old, old)]
        prior = prior_for(network, likelihood, own, temper)
        precision = prior.precision[: len(old), : len(old)]
        slope = gram[old, -1] - precision @ (network.theta - prior.mean)[: len(old)]
        cross = np.c_[gram[np.ix_(old, new)], slope]
        own += precision + 1e-10 * np.diag(np.diag(own))
        outer = np.append(new, learnt)
        self._left = gram[np.ix_(outer, outer)] - cross.T @ np.linalg.solve(own, cross)
        self._left[:-1, :-1] += np.kron(np.eye(count), prior.row_precision)
        self._left += 1e-9 * np.diag(np.diag(gram)[outer])

    def gains(self, group: int = 1) -> Floats:
        """The fall in the loss for each `group` of consecutive features."""
        places = np.arange(len(self._left) - 1).reshape(-1, group * self._rows)
        slopes = self._left[places, -1][..., None]
        blocks = self._left[places[:, :, None], places[:, None, :]]
        return np.asarray(np.sum(slopes * np.linalg.solve(blocks, slopes), axis=(1, 2)))

    def best(self, count: int) -> list[int]:
        """Single features, chosen greedily."""
        chosen: list[int] = []
        for _ in range(count):
            gains = self.gains()
            gains[chosen] = -np.inf
            chosen.append(int(gains.argmax()))
            span = slice(chosen[-1] * self._rows, (chosen[-1] + 1) * self._rows)
            block = self._left[span, span].copy()
            self._left -= self._left[:, span] @ np.linalg.solve(block, self._left[span])
            self._left[span, span] = block
        return chosen
