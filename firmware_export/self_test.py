"""The stored samples with which a board can check itself."""

import numpy as np

from rbfedge.runtime import Model
from rbfedge.runtime.layout import Layout

from .build import Build
from .probe import probe

__all__ = ["self_test_layout"]

ROWS = 32  # after warm-up
SLACK = 1e-3  # in std(y), because compilers may round floats in more than one way


def self_test_layout(model: Model, build: Build) -> Layout:
    """The sizes and tables of core/self_test.h. Fixed point must match to the bit."""
    u, y = probe(model)
    rows = model.warmup + ROWS
    inputs, outputs = build.encode(u[:rows], y[:rows])
    vectors = np.hstack([inputs, outputs, build.run_encoded(inputs, outputs)[0]])
    slack = (SLACK * y.std(axis=0) + 1e-6 * np.abs(y).max(axis=0)) * (build.precision == "float")
    tables = {"test_vectors": vectors.ravel(), "test_slack": slack.astype(vectors.dtype)}
    return Layout({"TEST_ROWS": len(vectors)}, tables)
