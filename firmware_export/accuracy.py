"""How far a build strays from the double-precision model, and whether that is too far."""

from dataclasses import dataclass

import numpy as np

from rbfedge.runtime import Model, Predictor
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.learning import Rule

from .build import Build
from .probe import probe

__all__ = ["Accuracy", "Deviation", "frozen_deviations", "measure"]

# A build may raise the model's own error by this fraction, or else stray by this many std(y).
TOLERANCE = {"float": (0.01, 1e-4), "fixed": (0.05, 2e-3)}
_HOPELESS = 1e30  # stands for a deviation that is infinite or NaN


@dataclass(frozen=True)
class Deviation:
    """For the output that fares worst, as an RMS in units of std(y).

    `apart` is the distance between the build and the model, and `allowed` is the most that passes.
    """

    apart: float
    allowed: float

    @property
    def passes(self) -> bool:
        """Whether the build is near enough."""
        return self.apart <= self.allowed


@dataclass(frozen=True)
class Accuracy:
    """A build against the model on its probe record, and the largest pole's radius in each."""

    rows: int
    one_step: Deviation
    free_run: Deviation
    learning: Deviation | None
    pole: float
    rounded_pole: float

    def lines(self) -> list[str]:
        """The findings in words."""
        runs = {"one-step": self.one_step, "free run": self.free_run, "learning": self.learning}
        apart = ", ".join(f"{what} {found.apart:.2g}" for what, found in runs.items() if found)
        lines = [f"RMS difference from double precision, in std(y): {apart}"]
        if self.pole:
            lines.append(f"Largest pole radius: {self.pole:.7g}, rounded {self.rounded_pole:.7g}")
        return lines

    @property
    def fault(self) -> str | None:
        """Why the precision cannot carry the model, or None if it can."""
        if self.pole < 1 <= self.rounded_pole:
            return f"rounding moves a pole from radius {self.pole:.9f} out of the unit circle"
        for what, found in (
            ("one-step predictions are", self.one_step),
            ("the free run is", self.free_run),
            ("predictions while learning are", self.learning),
        ):
            if found and not found.passes:
                return (
                    f"{what} off by {found.apart:.2g} std(y), where {found.allowed:.2g} would pass"
                )
        return None


def measure(model: Model, rule: Rule, build: Build, frozen: Build) -> Accuracy:
    """Compare `build`, which learns by `rule`, and `frozen`, which does not, with `model`."""
    u, y = probe(model)
    learning = None
    if rule.adapt != "off":
        exact = Predictor(model, rule.adapt, rule.move, rule.rate).run(u, y)
        learning = _deviation(model, build.precision, build.run(u, y)[0], exact, y)
    poles = (float(np.abs(each.poles()).max(initial=0)) for each in (model, build.model))
    return Accuracy(len(y), *frozen_deviations(model, frozen), learning, next(poles), next(poles))


def frozen_deviations(model: Model, frozen: Build) -> tuple[Deviation, Deviation]:
    """One step ahead and in a free run, for a build that does not learn."""
    u, y = probe(model)
    first, precision = max(model.warmup, 1), frozen.precision
    return (
        _deviation(model, precision, frozen.run(u, y)[0], model.predict(u, y), y),
        _deviation(model, precision, frozen.free_run(u, y, first), model.simulate(u, y[:first]), y),
    )


def _deviation(model: Model, precision: str, built: Floats, exact: Floats, y: Floats) -> Deviation:
    """How far a build's predictions of `y` lie from the model's, after warm-up."""
    spread = np.where(y.std(axis=0) > 0, y.std(axis=0), [output.scale for output in model.outputs])
    scored = slice(max(model.warmup, 1) - len(y), None)
    growth, floor = TOLERANCE[precision]
    with np.errstate(all="ignore"):
        apart, own = (
            np.sqrt(((x[scored] - exact[scored]) ** 2).mean(axis=0)) / spread for x in (built, y)
        )
    # Rounding is unrelated to the model's own error, so their squares add.
    allowed = np.fmax(np.minimum(own, 1) * np.sqrt((1 + growth) ** 2 - 1), floor)
    apart = np.fmin(apart, _HOPELESS)
    worst = np.argmax(apart / allowed)
    return Deviation(float(apart[worst]), float(allowed[worst]))
