"""Forward selection by error reduction ratio (Chen, Billings and Luo, 1989)."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from rbfedge.runtime.arrays import Floats

__all__ = ["Dictionary", "forward_selection"]

# A candidate with less than this share of its energy left is a blend of those already chosen.
DEPENDENT = 1e-12


class Dictionary(Protocol):
    """Candidate regressors, known only through products with them."""

    def norms(self) -> Floats:
        """phi' phi of every candidate."""

    def correlate(self, vectors: Floats) -> Floats:
        """vector' phi of every candidate, as (vectors, candidates)."""

    def column(self, index: int) -> Floats:
        """One candidate's values."""


def forward_selection(
    dictionary: Dictionary, targets: Floats, most: int, penalty: float = 0.0
) -> Iterator[tuple[int, Floats]]:
    """Yield up to `most` candidates, each with what it takes off every target's sum of squares.

    Each step takes the candidate whose part orthogonal to those already chosen explains most of
    `targets` (outputs, rows), with a ridge of `penalty` times the squared weights. As in
    Korenberg's fast orthogonal search, no candidate is ever orthogonalised: one pass over the
    dictionary per step updates every candidate's energy and its correlation with the residual.
    """
    norms = dictionary.norms()
    energies = norms + penalty
    correlations = dictionary.correlate(targets)
    projections = np.empty((most, len(norms)))  # q_k' phi, for each orthonormal q_k so far
    open_ = norms > DEPENDENT * max(norms.max(), DEPENDENT)
    for step in range(most):
        open_ &= energies > DEPENDENT * norms
        if not open_.any():
            return
        explained = np.square(correlations).sum(axis=0) / np.where(open_, energies, np.inf)
        best = int(np.where(open_, explained, -1).argmax())
        length = np.sqrt(energies[best])
        gains = correlations[:, best] / length
        yield best, gains**2

        if step + 1 < most:
            products = dictionary.correlate(dictionary.column(best)[None])[0]
            projections[step] = (products - projections[:step, best] @ projections[:step]) / length
            energies -= projections[step] ** 2
            correlations -= np.outer(gains, projections[step])
            open_[best] = False
