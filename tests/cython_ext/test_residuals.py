"""Each build of the noise model's recursion, against the same in plain NumPy."""

import numpy as np
import pytest

from rbfedge.cython_ext.dispatch import available, kernel

RIDGE = 1e-3


def plain_run(theta, factors, bounds, v, x, y):
    """The terms and the unclamped errors."""
    p, errors = np.ones((theta.shape[1] - len(x), y.shape[1])), np.zeros(y.shape)
    for t in range(y.shape[1]):
        for m, source, lag in factors:
            past = np.clip(errors[:, t - lag], -bounds, bounds) * (lag <= t)
            p[m, t] *= past[source] if lag else v[source, t]
        errors[:, t] = y[:, t] - theta @ np.append(x[:, t], p[:, t])
    return p, errors


@pytest.mark.parametrize("build", available("residuals"))
@pytest.mark.parametrize(("known", "outputs"), [(0, 1), (3, 2), (21, 11)])
def test_a_round_of_extended_least_squares(build, known, outputs):
    rng, rows = np.random.default_rng(0), 301
    v, x, y = (rng.normal(size=(count, rows)) for count in (2, known, outputs))
    factors = [(0, 0, 1), (1, 1, 0), (1, outputs - 1, 2), (2, 0, 1), (2, 0, 3)]
    theta, bounds = rng.normal(0, 0.2, (outputs, known + 3)), rng.uniform(1, 2, outputs)
    ages = np.arange(rows)
    recursion = kernel("residuals", build).Recursion(
        x @ x.T / rows, x @ y.T / rows, rows, factors, bounds, ages, RIDGE, 0
    )
    blocks = [[a[..., part].copy() for a in (ages, v, x, y)] for part in np.split(ages, [150])]
    p, errors = plain_run(theta, factors, bounds, v, x, y)
    error, both = np.square(errors).sum() / rows, np.vstack([x, p])

    assert error / 10 < recursion.run(blocks, theta, error / 10) < 0.9 * error  # it gave up
    assert recursion.run(blocks, theta, np.inf) == pytest.approx(error)
    gram = both @ both.T / rows + RIDGE * np.eye(len(both))
    assert recursion.solve() == pytest.approx(np.linalg.solve(gram, both @ y.T / rows).T)
