import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfedge.cython_ext.dispatch import available, kernel

BUILDS = available("selection")


def dense(x, centres, split, scales, alpha):
    """Equation 12, a candidate at a time."""
    lines = []
    for centre, i, j in itertools.product(centres, range(scales[0]), range(scales[1])):
        widths = np.where(np.arange(len(x)) < split, alpha**-i, alpha**-j)
        lines.append(np.exp(-(((x.T - centre) / widths) ** 2).sum(axis=1)))
    return np.array(lines)


@pytest.mark.parametrize("build", BUILDS)
@given(
    rows=st.sampled_from([1, 7, 256, 257, 700]),
    taps=st.integers(1, 5),
    split=st.integers(0, 5),
    scales=st.tuples(st.integers(1, 7), st.integers(1, 7)),
    alpha=st.sampled_from([2.0, 1.5, 3.0]),
    memory=st.sampled_from([0, 20_000, 1 << 20]),
)
def test_products_equal_those_with_the_dense_dictionary(
    build, rows, taps, split, scales, alpha, memory
):
    rng = np.random.default_rng(rows)
    x, centres = rng.normal(0, 0.2, (taps, rows)), rng.normal(0, 0.2, (3, taps))
    shape = x, centres, min(split, taps), scales, alpha
    dictionary, expected = kernel("selection", build).Dictionary(*shape, memory), dense(*shape)
    vectors, index = rng.normal(size=(2, rows)), int(rng.integers(len(expected)))
    assert dictionary.correlate(vectors) == pytest.approx(vectors @ expected.T, abs=1e-8)
    assert dictionary.norms() == pytest.approx((expected**2).sum(axis=1), rel=1e-9)
    assert dictionary.column(index) == pytest.approx(expected[index], abs=1e-9)


@pytest.mark.parametrize("build", BUILDS)
def test_gaussians(build):
    rng = np.random.default_rng(0)
    x, centres = rng.normal(size=(3, 300)), rng.normal(size=(5, 3))
    widths, out = rng.uniform(0.1, 3, (5, 3)), np.empty((5, 300))
    kernel("selection", build).gaussians(x, centres, widths, out)
    expected = np.exp(-(((x - centres[..., None]) / widths[..., None]) ** 2).sum(axis=1))
    assert out == pytest.approx(expected, abs=1e-13)
