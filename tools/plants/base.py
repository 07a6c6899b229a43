"""What every simulated plant has: sensor noise, drift, and a way to log it."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from rbfedge.runtime.arrays import Floats, as_columns
from rbfedge.runtime.errors import RbfEdgeError

from .excitation import excite

__all__ = ["Plant"]


class Plant(ABC):
    """A plant with one output. y(t) is measured as u(t) is applied, so u(t) first moves y(t+1).

    Parameters
    ----------
    noise
        The sensor's standard deviation, in the output's unit. By default, a good sensor's.
    drift, drift_start, drift_samples
        The first input loses the fraction `drift` of its effect, as a pump wears. The loss grows
        evenly over `drift_samples` samples, from sample `drift_start` on.
    seed
        Fixes the noise and the plant's own excitation.

    Examples
    --------
    >>> from rbfedge.tools.plants import Tank
    >>> u, y = Tank(seed=1).log(600)
    >>> u.shape, y.shape
    ((600, 1), (600, 1))
    """

    input_names: ClassVar[tuple[str, ...]]
    output_name: ClassVar[str] = "y"
    limits: ClassVar[tuple[tuple[float, float], ...]]  # each input's working range
    sample_time: ClassVar[float]  # seconds
    hold: ClassVar[int]  # samples for which an input must stand to show its effect
    sensor_noise: ClassVar[float]

    def __init__(
        self,
        *,
        noise: float | None = None,
        drift: float = 0.0,
        drift_start: int = 0,
        drift_samples: int = 1000,
        seed: int = 0,
    ) -> None:
        self.noise = self.sensor_noise if noise is None else noise
        if not (0 <= self.noise < math.inf and -1 <= drift < 1):
            raise RbfEdgeError("the noise must be 0 or more, and the drift from -1 to under 1")
        self.drift, self.drift_start, self.drift_samples = drift, drift_start, drift_samples
        self.seed = seed
        self.samples = 0
        self._rng = np.random.default_rng([seed, 1])
        self._settle([(low + high) / 2 for low, high in self.limits])

    def measure(self) -> float:
        """The sensor's reading now."""
        return self._output() + self.noise * self._rng.standard_normal()

    def apply(self, u: Sequence[float]) -> None:
        """Hold the inputs `u` for one sample time. A flow cannot be negative."""
        worn = (self.samples - self.drift_start) / max(self.drift_samples, 1)
        flows = [max(value, 0.0) for value in u]
        flows[0] *= 1 - self.drift * min(max(worn, 0.0), 1.0)
        self._advance(flows)
        self.samples += 1

    def respond(self, u: ArrayLike) -> Floats:
        """The readings (N, 1) while the inputs `u` (N, inputs) are applied."""
        readings = []
        for row in as_columns(u, "inputs", len(self.limits)).tolist():
            readings.append(self.measure())
            self.apply(row)
        return np.array(readings).reshape(-1, 1)

    def excitation(self, signal: str = "levels") -> Iterator[tuple[float, ...]]:
        """Endless inputs that cover the working range."""
        return excite(signal, self.limits, hold=self.hold, seed=self.seed)

    def log(self, samples: int, signal: str = "levels") -> tuple[Floats, Floats]:
        """An experiment: inputs (N, inputs) and readings (N, 1)."""
        rows = list(itertools.islice(self.excitation(signal), samples))
        u = np.array(rows).reshape(samples, len(self.limits))
        return u, self.respond(u)

    @abstractmethod
    def _settle(self, flows: Sequence[float]) -> None:
        """Put the state where these flows would bring it to rest."""

    @abstractmethod
    def _advance(self, flows: Sequence[float]) -> None:
        """Move the state on by one sample time."""

    @abstractmethod
    def _output(self) -> float:
        """The output, without noise."""
