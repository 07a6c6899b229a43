"""Input signals for an identification experiment. Each is endless and stays within 0 to 1."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rbfedge.runtime.errors import RbfEdgeError

__all__ = ["SIGNALS", "excite"]

MAX_HOLD = 100_000
STAIRS = 5
LEVELS = 8
TONES = 40


def steps(hold: int, rng: np.random.Generator) -> Iterator[float]:
    """A staircase, up and down again, `hold` samples a stair."""
    stairs = [*range(STAIRS), *range(STAIRS, 0, -1)]
    while True:
        for stair in stairs:
            yield from itertools.repeat(stair / STAIRS, hold)


def levels(hold: int, rng: np.random.Generator) -> Iterator[float]:
    """Random levels, each held for a random time of about `hold` samples.

    Every few levels visit each part of the range once, so a short record covers it too.
    """
    while True:
        for part in rng.permutation(LEVELS).tolist():
            length = int(rng.integers(max(hold // 4, 1), 2 * hold - hold // 4, endpoint=True))
            yield from itertools.repeat((part + rng.random()) / LEVELS, length)


def multisine(hold: int, rng: np.random.Generator) -> Iterator[float]:
    """Sines with periods of `hold` samples and more, their phases drawn anew each period."""
    period = TONES * max(hold, 3)
    while True:
        spectrum = np.exp(2j * np.pi * rng.random(TONES))
        wave = np.fft.irfft([0, *spectrum], period)
        yield from ((wave - wave.min()) / np.ptp(wave)).tolist()


SIGNALS: dict[str, Callable[[int, np.random.Generator], Iterator[float]]] = {
    "levels": levels,
    "steps": steps,
    "multisine": multisine,
}


def excite(
    signal: str, limits: Sequence[tuple[float, float]], *, hold: int = 20, seed: int = 0
) -> Iterator[tuple[float, ...]]:
    """Endless rows of inputs, one value for each (low, high) of `limits` and never outside it."""
    if signal not in SIGNALS:
        raise RbfEdgeError(f"there is no signal {signal!r}; choose from {', '.join(SIGNALS)}")
    if not 1 <= hold <= MAX_HOLD:
        raise RbfEdgeError(f"hold each level for 1 to {MAX_HOLD} samples, not {hold}")
    if not all(low < high and math.isfinite(high - low) for low, high in limits):
        raise RbfEdgeError("an input's limits must be two finite numbers, the lower first")

    def one_input(i: int, low: float, high: float) -> Iterator[float]:
        # Staircases that moved together could not be told apart, so each waits for the one before.
        length = hold * (2 * STAIRS) ** i if signal == "steps" else hold
        for share in SIGNALS[signal](length, np.random.default_rng([seed, 0, i])):
            yield min(low + share * (high - low), high)

    return zip(*(one_input(i, *pair) for i, pair in enumerate(limits)), strict=True)
