"""A model's inputs and outputs, and the lags of them that it reads."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from .errors import RbfEdgeError

__all__ = ["MAX_LAG", "Output", "Signal", "Tap", "Taps"]

MAX_LAG = 1000


@dataclass(frozen=True)
class Signal:
    """An input. Inside the model it is `(value - offset) / scale`.

    `low` and `high` are its range in training, on the user's scale, and `unit` is its label.
    """

    name: str
    offset: float = 0.0
    scale: float = 1.0
    low: float = -math.inf
    high: float = math.inf
    unit: str = ""

    def __post_init__(self) -> None:
        if not (math.isfinite(self.offset) and 0 < self.scale < math.inf):
            raise RbfEdgeError(f"signal {self.name!r} needs a finite offset and a positive scale")


@dataclass(frozen=True)
class Output(Signal):
    """An output.

    If it is `integrating`, the model reads and predicts its increment `y(t) - y(t-1)`, and
    `offset` and `scale` apply to that. Predictions are clipped to `limits`, on the user's scale.
    Inside the model the residual is clamped to `residual_bound`, and in training its mean size was
    `noise` and one in a thousand passed `noise_peak` (both 0 if unknown).
    """

    integrating: bool = False
    limits: tuple[float, float] = (-math.inf, math.inf)
    residual_bound: float = 1.0
    noise: float = 0.0
    noise_peak: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.limits[0] < self.limits[1]:
            raise RbfEdgeError(f"the limits of {self.name!r} must be (low, high), low first")
        if not (0 < self.residual_bound < math.inf and 0 <= self.noise < math.inf):
            raise RbfEdgeError(f"output {self.name!r} needs a finite residual bound and noise")


class Tap(NamedTuple):
    """One lag of one signal."""

    kind: Literal["output", "input", "residual"]
    signal: int
    lag: int


@dataclass(frozen=True)
class Taps:
    """The lags of each output, each input and each output's residual, in that order in v(t).

    `residuals` may be left empty when there are none.
    """

    outputs: tuple[tuple[int, ...], ...]
    inputs: tuple[tuple[int, ...], ...]
    residuals: tuple[tuple[int, ...], ...] = ()

    def __post_init__(self) -> None:
        for kind, least in (("outputs", 1), ("inputs", 0), ("residuals", 1)):
            given = getattr(self, kind) or (() if kind != "residuals" else [()] * len(self.outputs))
            lags = tuple(tuple(int(lag) for lag in signal) for signal in given)
            for signal in lags:
                if len(set(signal)) < len(signal) or any(not least <= k <= MAX_LAG for k in signal):
                    raise RbfEdgeError(
                        f"lags of {kind} must be distinct and from {least} to {MAX_LAG}"
                    )
            object.__setattr__(self, kind, lags)

    @cached_property
    def all(self) -> tuple[Tap, ...]:
        """Every tap, in the order of v(t)."""
        return (
            *(Tap("output", i, lag) for i, lags in enumerate(self.outputs) for lag in lags),
            *(Tap("input", i, lag) for i, lags in enumerate(self.inputs) for lag in lags),
            *(Tap("residual", i, lag) for i, lags in enumerate(self.residuals) for lag in lags),
        )

    def __len__(self) -> int:
        return len(self.all)

    def columns(self, *kinds: str) -> list[int]:
        """The places in v(t) of the taps of these kinds."""
        return [k for k, tap in enumerate(self.all) if tap.kind in kinds]

    @property
    def depth(self) -> int:
        """The longest lag of an input or an output."""
        return max((tap.lag for tap in self.all if tap.kind != "residual"), default=0)
