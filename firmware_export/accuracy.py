"""How far a build strays from the double-precision model, and whether that is too far."""

from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import numpy as np

from rbfedge.runtime import Model, Predictor
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.learning import Rule

from .build import Build
from .probe import probe, restarts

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
    def share(self) -> float:
        """How much of what is allowed the build takes. Up to 1 passes."""
        return self.apart / self.allowed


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
        lines = [f"RMS distance from Python, in std(y): {apart}"]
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
            if found and found.share > 1:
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
    """One step ahead and in a free run, for a build that does not learn, from its worst start."""
    first, one_step, free_run = max(model.warmup, 1), [], []
    compare = partial(_deviation, model, frozen.precision)
    for u, y in restarts(model):
        one_step.append(compare(frozen.run(u, y)[0], model.predict(u, y), y))
        rows = _predictable_rows(model, u, y[:first])
        built, exact = (
            frozen.free_run(u[:rows], y[:rows], first),
            model.simulate(u[:rows], y[:first]),
        )
        free_run.append(compare(built, exact, y[:rows]))
    return max(one_step, key=attrgetter("share")), max(free_run, key=attrgetter("share"))


def _predictable_rows(model: Model, u: Floats, start: Floats) -> int:
    """All rows, unless the free run is chaotic. No precision follows such a run for long, so then
    it counts only until a nudge to its start has grown tenfold."""
    nudge = 1e-10 * np.array([output.scale for output in model.outputs])
    with np.errstate(all="ignore"):
        apart = np.abs(model.simulate(u, start + nudge) - model.simulate(u, start))
    growth = (apart / nudge).max(axis=1)
    return len(u) if growth.max() < 1e6 else max(int(np.argmax(growth > 10)), len(start) + 1)


def _deviation(model: Model, precision: str, built: Floats, exact: Floats, y: Floats) -> Deviation:
    """How far a build's predictions of `y` lie from the model's, after warm-up."""
    spread = probe(model)[1].std(axis=0)
    spread = np.where(spread > 0, spread, [output.scale for output in model.outputs])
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
