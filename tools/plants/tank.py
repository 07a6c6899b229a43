"""The water tank of Oliveira et al.: a cone below, a cylinder above. The sizes are ours."""

import math
from collections.abc import Sequence

from .base import Plant

__all__ = ["Tank"]

RADIUS = 0.15  # m
CONE = 0.5  # m, the height of each half
HEIGHT = 2 * CONE
AREA = math.pi * RADIUS**2
CONE_VOLUME = AREA * CONE / 3
FULL_VOLUME = CONE_VOLUME + AREA * (HEIGHT - CONE)
OUTLET = 1.05e-3  # m^3/s at a level of 1 m
SUBSTEPS = 10


class Tank(Plant):
    """Inflow `u` in L/s, level `y` in cm. By Torricelli's law, dV/dt = u - c sqrt(h(V)).

    The level answers some 20 times faster low in the cone than high in the cylinder.
    """

    input_names = ("u",)
    limits = ((0.45, 1.0),)
    sample_time = 5.0
    hold = 20
    sensor_noise = 0.1

    def _settle(self, flows: Sequence[float]) -> None:
        level = (flows[0] * 1e-3 / OUTLET) ** 2
        self._volume = CONE_VOLUME * min(level / CONE, 1) ** 3 + AREA * max(level - CONE, 0)

    def _advance(self, flows: Sequence[float]) -> None:
        for _ in range(SUBSTEPS):
            net = flows[0] * 1e-3 - OUTLET * math.sqrt(self._level())
            volume = self._volume + net * self.sample_time / SUBSTEPS
            self._volume = min(max(volume, 0.0), FULL_VOLUME)

    def _level(self) -> float:
        if self._volume < CONE_VOLUME:
            return CONE * math.cbrt(self._volume / CONE_VOLUME)
        return CONE + (self._volume - CONE_VOLUME) / AREA

    def _output(self) -> float:
        return 100 * self._level()
