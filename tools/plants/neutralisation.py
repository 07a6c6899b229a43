"""Acetic acid and sodium hydroxide, mixed in a stirred tank."""

import math
from collections.abc import Sequence

from .base import Plant

__all__ = ["Neutralisation"]

VOLUME = 100.0  # L
ACID = BASE = 0.01  # mol/L in the feeds
ACID_CONSTANT = 1.8e-5
WATER_CONSTANT = 1e-14


class Neutralisation(Plant):
    """Acid flow `u1` and base flow `u2` in L/s, and the pH `y` of the mix.

    The acetate and sodium concentrations mix linearly, V dx/dt = feed - (u1 + u2) x, and the pH
    is where the charges balance. It leaps from 6 to 10 as the base overtakes the acid.
    """

    input_names = ("u1", "u2")
    limits = ((0.5, 1.5), (0.3, 1.5))
    sample_time = 10.0
    hold = 12
    sensor_noise = 0.02

    def _settle(self, flows: Sequence[float]) -> None:
        self._acetate, self._sodium = _feed(flows)

    def _advance(self, flows: Sequence[float]) -> None:
        if sum(flows) > 0:
            replaced = -math.expm1(-sum(flows) * self.sample_time / VOLUME)
            acetate, sodium = _feed(flows)
            self._acetate += replaced * (acetate - self._acetate)
            self._sodium += replaced * (sodium - self._sodium)

    def _output(self) -> float:
        low, high = 0.0, 14.0
        while high - low > 1e-8:
            ph = (low + high) / 2
            low, high = (ph, high) if self._charge(10**-ph) > 0 else (low, ph)
        return low

    def _charge(self, hydrogen: float) -> float:
        dissociated = self._acetate * ACID_CONSTANT / (ACID_CONSTANT + hydrogen)
        return self._sodium + hydrogen - dissociated - WATER_CONSTANT / hydrogen


def _feed(flows: Sequence[float]) -> tuple[float, float]:
    acid, base = flows
    return ACID * acid / (acid + base), BASE * base / (acid + base)
