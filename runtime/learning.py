"""The choice of online learning rule, and the rates that follow from it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .arrays import Floats
from .errors import RbfEdgeError

if TYPE_CHECKING:
    from .model import Model

__all__ = ["ADAPT", "MOVE", "Rule"]

ADAPT = ("sgd", "rls", "off")
MOVE = ("none", "centres", "full")
TUNE = dict(
    w=0.1,
    wg=0.01,
    g=0.02,
    leak=1e-3,
    forget=1e-3,
    lo=1.2,
    hi=2.0,
    idle=0.02,
    c=4.0,
    p=0.1,
    pg=0.01,
    ridge=1e-3,
    grls=2.0,
)


@dataclass(frozen=True)
class Rule:
    """How a running model learns.

    `adapt` is the rule for the weights, `move` says what else follows the gradient (the centres,
    or with "full" the widths too), and `rate` multiplies every step size.
    """

    adapt: str = "sgd"
    move: str = "none"
    rate: float = 1.0

    def __post_init__(self) -> None:
        for name, value, choices in (("adapt", self.adapt, ADAPT), ("move", self.move, MOVE)):
            if value not in choices:
                raise RbfEdgeError(f"{name}={value!r} is unknown; use one of {', '.join(choices)}")
        if not 0 < self.rate <= 10:
            raise RbfEdgeError(f"rate={self.rate} is out of range; use 0 to 10, where 1 is usual")

    def rates(self, model: "Model") -> list[float]:
        """The core's table of rates, in the order of the enum in core/state.h."""
        T = TUNE
        held = max((model.warmup, *(tap.lag for tap in model.taps.all)))
        weights = self.rate * (T["wg"] if model.sensitivity.size else T["w"])
        slopes = (model.weights[: len(model.outputs)].T ** 2).sum(axis=1, keepdims=True)
        steepness = (slopes / model.widths**2).max(axis=1, initial=0).sum()
        return [
            1 / (held + 1),
            weights,
            self.rate * T["g"] * (T["grls"] if self.adapt == "rls" else 1),
            weights / (1 + steepness),
            T["leak"],
            T["forget"],
            T["lo"],
            T["hi"],
            T["idle"],
        ]

    def gain_scales(self, model: "Model") -> Floats:
        """What turns each output's answer to each gain and offset into a number near 1."""
        noise = np.array([[output.noise or 1.0] for output in model.outputs])
        clearness = ((model.sensitivity / noise) ** 2).sum(axis=0)
        scales: Floats = np.minimum(1 / (noise * np.sqrt(clearness + TUNE["c"])), 100)
        return scales

    def covariance(self, model: "Model", size: int) -> Floats:
        """Where RLS starts and what it forgets towards: the inverse of the training information."""
        information = model.information if len(model.information) == size else np.eye(size)
        ridge = TUNE["ridge"] * np.trace(information) / size * np.eye(size)
        inverse = np.linalg.inv(information + ridge)
        return self.rate * TUNE["pg" if model.sensitivity.size else "p"] * (inverse + inverse.T) / 2
