"""One small record, and ways to save it."""

import numpy as np

ROWS = 120
_rng = np.random.default_rng(0)
U = _rng.normal(0, 3, ROWS).round(3)
Y = _rng.uniform(900, 4000, ROWS).round(2)
U[5], Y[7] = 2, 1200


def lines(pattern, u=U, y=Y):
    """A line per sample. The pattern sees k, u and y, and t and ms at 0.25 s a sample."""
    rows = enumerate(zip(u.tolist(), y.tolist(), strict=True))
    return [pattern.format(k=k, t=k / 4, ms=250 * k, u=a, y=b) for k, (a, b) in rows]


def text(header, pattern, end="\n"):
    return end.join([*([header] if header else []), *lines(pattern), ""])


def stamped(stamps, name="time"):
    """The record beside these time stamps."""
    rows = (f"{stamp},{line}" for stamp, line in zip(stamps, lines("{u},{y}"), strict=True))
    return "\n".join([f"{name},u,y", *rows, ""])


def assert_exact(record):
    np.testing.assert_array_equal(record.u, U[:, None])
    np.testing.assert_array_equal(record.y, Y[:, None])


def assert_runs(record, *stretches):
    """The record's unbroken stretches are these rows of the original, as (start, stop)."""
    found = [(u[:, 0].tolist(), y[:, 0].tolist()) for u, y in record.runs()]
    assert found == [(U[a:b].tolist(), Y[a:b].tolist()) for a, b in stretches]
