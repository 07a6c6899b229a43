"""How far a build strays from the double-precision model, and whether that is too far."""

from dataclasses import dataclass

import numpy as np

from rbfedge.runtime import Model, Predictor
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.learning import Rule

from .build import Build

__all__ = ["Accuracy", "Deviation", "measure", "probe"]

# A build may raise the model's own error by this fraction, or else stray by this many std(y).
TOLERANCE = {"float": (0.01, 1e-4), "fixed": (0.05, 2e-3)}
PROBE_ROWS = 400  # when a model has no probe record of its own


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

    @property
    def fault(self) -> str | None:
        """Why the precision cannot carry the model, or None if it can."""
        if self.pole < 1 <= self.rounded_pole:
            return f"rounding moves a pole from radius {self.pole:.9f} out of the unit circle"
        for what, deviation in (
            ("one-step predictions are", self.one_step),
            ("the free run is", self.free_run),
            ("predictions while learning are", self.learning),
        ):
            if deviation and not deviation.passes:
                return (
                    f"{what} off by {deviation.apart:.2g} std(y), "
                    f"where {deviation.allowed:.2g} would pass"
                )
        return None


def probe(model: Model) -> tuple[Floats, Floats]:
    """The model's probe record or, without one, its own answer to steps across its inputs' range."""
    if len(model.probe_y) > model.warmup + 1:
        return model.probe_u, model.probe_y
    rng, rows = np.random.default_rng(0), PROBE_ROWS + model.warmup
    low, high = np.array([_span(model, i) for i in range(len(model.inputs))]).reshape(-1, 2).T
    u = np.repeat(rng.uniform(low, high, (rows, len(model.inputs))), 10, axis=0)[:rows]
    y = model.simulate(u, [[0 if y.integrating else y.offset for y in model.outputs]])
    y = np.nan_to_num(y).clip(-1e30, 1e30)
    return u, y + rng.normal(size=y.shape) * [0.01 * output.scale for output in model.outputs]


def _span(model: Model, i: int) -> tuple[float, float]:
    """Input i's range in training, or else where the units lie, or else two deviations."""
    signal = model.inputs[i]
    if np.isfinite([signal.low, signal.high]).all():
        return signal.low, signal.high
    taps = [k for k in model.taps.columns("input") if model.taps.all[k].signal == i]
    centres = model.centres[:, np.isin(model.subset, taps)] if model.subset else np.zeros(0)
    low, high = (centres.min() - 1, centres.max() + 1) if centres.size else (-2, 2)
    return signal.offset + signal.scale * low, signal.offset + signal.scale * high


def measure(model: Model, rule: Rule, build: Build, frozen: Build) -> Accuracy:
    """Compare `build`, which learns by `rule`, and `frozen`, which does not, with `model`."""
    u, y = probe(model)
    first = max(model.warmup, 1)
    spread = np.where(y.std(axis=0) > 0, y.std(axis=0), [output.scale for output in model.outputs])
    growth, floor = TOLERANCE[build.precision]

    def deviation(built: Floats, exact: Floats) -> Deviation:
        with np.errstate(all="ignore"):
            apart, own = (
                np.sqrt(((x - exact) ** 2).mean(axis=0)) / spread for x in (built, y[first:])
            )
        # Rounding is unrelated to the model's own error, so their squares add.
        allowed = np.maximum(np.minimum(own, 1) * np.sqrt((1 + growth) ** 2 - 1), floor)
        apart, allowed = np.nan_to_num(apart, nan=np.inf), np.nan_to_num(allowed, nan=floor)
        worst = np.argmax(apart / allowed)
        return Deviation(float(apart[worst]), float(allowed[worst]))

    learning = None
    if rule.adapt != "off":
        adapted = Predictor(model, rule.adapt, rule.move, rule.rate).run(u, y)
        learning = deviation(build.run(u, y)[0][first:], adapted[first:])
    return Accuracy(
        rows=len(y),
        one_step=deviation(frozen.run(u, y)[0][first:], model.predict(u, y)[first:]),
        free_run=deviation(frozen.free_run(u, y, first), model.simulate(u, y[:first])[first:]),
        learning=learning,
        pole=float(np.abs(model.poles()).max(initial=0)),
        rounded_pole=float(np.abs(build.model.poles()).max(initial=0)),
    )
