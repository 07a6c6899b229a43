"""The correlation tests of Billings and Voon (1986): is anything predictable left in a residual?"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rbfedge.runtime.arrays import Floats

__all__ = ["CorrelationTest", "correlation_tests", "residual_verdict"]

LAGS = 20
LEAST_ROWS = 30
FALSE_ALARMS = 0.05  # the chance that a right model fails any test of one output

# The name of each test, what its failure shows, and a cure. That names no option, as those differ
# between methods, and between Python and the command line.
MEANINGS = {
    "e,e": ("its own past", "try more output lags, or a noise model"),
    "u,e": ("{input}", "try more input lags"),
    "e,eu": ("its past times {input}", "try a noise model of degree 2"),
    "u^2,e": ("the square of {input}", "try more units"),
    "u^2,e^2": ("the size of {input}", "try more units; or the noise varies with it"),
}
SEARCHED_CURE = "if the errors are too large, train on a longer log, or with more effort"


@dataclass(frozen=True, eq=False)
class CorrelationTest:
    """The correlation of a(t - lag) with b(t), for the two series in `name`; e is the residual.

    A right model keeps 95% of `values` within `band`. As some values leave it by chance, a test
    fails only past `limit`, which allows for their number. Negative lags are shown but not
    judged: there a correlation means feedback, not a fault of the model.
    """

    name: str
    input: str
    lags: tuple[int, ...]
    values: tuple[float, ...]
    band: float
    limit: float

    @property
    def peak(self) -> float:
        """The largest correlation, in size, among the lags that are judged."""
        return max(abs(v) for lag, v in zip(self.lags, self.values, strict=True) if lag >= 0)

    @property
    def passed(self) -> bool:
        """Whether chance can explain the peak."""
        return self.peak <= self.limit


def correlation_tests(
    u: Floats, residual: Floats, input_names: Sequence[str]
) -> tuple[CorrelationTest, ...]:
    """The five tests of one output's one-step `residual` (N,) against each input of `u` (N, k).

    Rows where the residual is NaN are left out, and no lag reaches across them. With too few rows
    there are no tests.
    """
    known = np.flatnonzero(np.isfinite(residual))
    if len(known) < LEAST_ROWS:
        return ()
    # A gap becomes zeros, as many as the longest lag.
    places = np.arange(len(known)) + LAGS * np.cumsum(np.diff(known, prepend=known[0]) > 1)

    def spaced(values: Floats) -> Floats:
        centred = _centred(values)
        series = np.zeros(places[-1] + 1)
        series[places] = centred / (np.linalg.norm(centred) or 1)
        return series

    errors = _centred(residual[known])
    e, e2 = spaced(errors), spaced(errors**2)
    past, around = range(1, LAGS + 1), range(-LAGS, LAGS + 1)
    found = [("e,e", "", past, _correlate(e, e, past))]
    for name, column in zip(input_names, u.T, strict=True):
        x = _centred(column[known])
        x2 = spaced(x**2)
        found += [
            ("u,e", name, around, _correlate(spaced(x), e, around)),
            ("e,eu", name, past, _correlate(spaced(errors * x), e, past)),
            ("u^2,e", name, around, _correlate(x2, e, around)),
            ("u^2,e^2", name, around, _correlate(x2, e2, around)),
        ]
    judged = sum(lag >= 0 for _, _, lags, _ in found for lag in lags)
    chance = NormalDist(sigma=len(known) ** -0.5)
    band, limit = chance.inv_cdf(0.975), chance.inv_cdf(1 - FALSE_ALARMS / 2 / judged)
    return tuple(
        CorrelationTest(test, name, tuple(lags), values, band, limit)
        for test, name, lags, values in found
    )


def _centred(values: Floats) -> Floats:
    """Less their mean, and at most 1 in size, so that their powers stay within a double's range."""
    centred: Floats = values - values.mean()
    return centred / (np.abs(centred).max() or 1)


def _correlate(a: Floats, b: Floats, lags: range) -> tuple[float, ...]:
    n = len(a)
    return tuple(float(a[: n - k] @ b[k:] if k >= 0 else a[-k:] @ b[:k]) for k in lags)


def residual_verdict(tests: Sequence[CorrelationTest], searched: bool = False) -> str:
    """What one output's tests say, in a sentence. A `searched` model chose its lags and size."""
    if not tests:
        return f"Too few rows for the correlation tests, which need {LEAST_ROWS}."
    failed = [test for test in tests if not test.passed]
    if not failed:
        return "The residual passes every correlation test: nothing predictable is left in it."
    worst = max(failed, key=lambda test: test.peak)
    cause, cure = MEANINGS[worst.name]
    return (
        f"The residual fails {len(failed)} of {len(tests)} correlation tests. It correlates most "
        f"({worst.peak:.2f}) with {cause.format(input=worst.input)} "
        f"({SEARCHED_CURE if searched else cure})."
    )
