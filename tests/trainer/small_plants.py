"""Small simulated records for the tests of the papers' methods."""

import numpy as np
from scipy.signal import lfilter


def saturating(rows=600, *, noise=0.02, colour=0.0, seed=0):
    """y(t) = 0.5 y(t-1) + tanh(u(t-1)) + e(t) + colour e(t-1), as (u, y)."""
    rng = np.random.default_rng(seed)
    u, e = rng.uniform(-2, 2, rows), rng.normal(0, noise, rows)
    drive = lfilter([0, 1], [1], np.tanh(u)) + lfilter([1, colour], [1], e)
    return u, lfilter([1], [1, -0.5], drive)


def two_by_two(rows=600, seed=0):
    """Two inputs and two outputs on very different scales."""
    (u1, y1), (u2, y2) = saturating(rows, seed=2 * seed), saturating(rows, seed=2 * seed + 1)
    return np.c_[u1, 1000 * u2], np.c_[y1 + 0.3 * y2, 5 + 0.01 * y2]
