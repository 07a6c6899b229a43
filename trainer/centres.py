"""Placing centres by k-means."""

import warnings

import numpy as np

from rbfedge.runtime.arrays import Floats

from .lags import Rows

__all__ = ["k_means", "sample", "spread"]

POINTS_PER_CENTRE = 100
MOST_POINTS = 20_000


def sample(rows: Rows, most: int, rng: np.random.Generator) -> Rows:
    """At most `most` of `rows`, in order. A random draw, as a stride could alias with the input."""
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def k_means(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """`count` centres of `points` (N, taps), or every distinct point if there are fewer.

    Lloyd's iterations from `spread`, on a sample of the points.
    """
    from scipy.cluster.vq import kmeans2

    points = _thinned(points, count, rng)
    seeds = spread(points, count, rng)
    with warnings.catch_warnings(action="ignore"):  # an emptied cluster keeps its centre
        centres, _ = kmeans2(points, seeds, iter=10, minit="matrix", check_finite=False)
    return np.asarray(centres, dtype=np.float64)


def spread(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Up to `count` distinct points, drawn to lie far apart (Arthur and Vassilvitskii, 2007).

    SciPy's version takes time in proportion to the square of `count`.
    """
    points = _thinned(points, count, rng)
    columns = np.ascontiguousarray(points.T)
    chosen = [int(rng.integers(len(points)))]
    nearest = np.full(len(points), np.inf)
    while len(chosen) < count:
        offsets = columns - columns[:, chosen[-1], None]
        nearest = np.minimum(nearest, np.einsum("kt,kt->t", offsets, offsets))
        odds = nearest.cumsum()
        if odds[-1] == 0:
            break
        chosen.append(int(odds.searchsorted(rng.random() * odds[-1], side="right")))
    return points[chosen]


def _thinned(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    return points[sample(np.arange(len(points)), min(POINTS_PER_CENTRE * count, MOST_POINTS), rng)]
