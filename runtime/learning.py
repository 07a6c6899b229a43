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

# Step sizes for a model that also learns its inputs' gains, and for one that has only weights.
# The first kind's weights move slowly, because fitting them one step ahead spoils the free run.
_SGD_STEP = {True: 0.006, False: 0.125}
_RLS_PRIOR = {True: 0.005, False: 0.06}
_GAIN_STEP = {"sgd": 0.02, "rls": 0.03}
_RIDGE = 1e-3  # of the mean information: it keeps the covariance within float's precision
_FAINT = 4.0  # a gain that moves the output by less than this many residuals learns more slowly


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
        if not 0 < self.rate <= 8:
            raise RbfEdgeError(f"rate={self.rate} is out of range; use 0 to 8, where 1 is usual")

    def rates(self, model: Model) -> list[float]:
        """The core's table of rates, in the order of the enum in core/state.h."""
        held = max((model.warmup, *(tap.lag for tap in model.taps.all)))
        step = self.rate * _SGD_STEP[model.sensitivity.size > 0]
        strength = (model.weights[: len(model.outputs)].T ** 2).sum(axis=1, keepdims=True)
        steepness = (strength / model.widths**2).max(axis=1, initial=0).sum()
        gain_step = self.rate * _GAIN_STEP.get(self.adapt, 0)
        return [1 / (held + 1), step, gain_step, step / (1 + steepness)]

    def gain_scales(self, model: Model) -> Floats:
        """What turns each output's answer to each gain and offset into a number near 1."""
        noise = np.array([[output.noise or 1.0] for output in model.outputs])
        clearness = ((model.sensitivity / noise) ** 2).sum(axis=0)
        scales: Floats = np.minimum(1 / (noise * np.sqrt(clearness + _FAINT**2)), 100)
        return scales

    def covariance(self, model: Model, size: int) -> Floats:
        """Where RLS starts and what it forgets towards: the inverse of the training information."""
        information = model.information if len(model.information) == size else np.eye(size)
        ridge = _RIDGE * np.trace(information) / size * np.eye(size)
        inverse = np.linalg.inv(information + ridge)
        symmetric: Floats = (inverse + inverse.T) / 2
        return self.rate * _RLS_PRIOR[model.sensitivity.size > 0] * symmetric
