"""The record that an export is scaled for and checked on."""

import numpy as np

from rbfedge.runtime import Model, Predictor
from rbfedge.runtime.arrays import Floats

__all__ = ["probe", "probe_taps", "restarts"]

PROBE_ROWS = 400  # when a model has no probe record of its own
MAX_RESTARTS = 8


def probe(model: Model) -> tuple[Floats, Floats]:
    """The model's probe record or, without one, its own answer to steps of its inputs."""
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


def restarts(model: Model) -> list[tuple[Floats, Floats]]:
    """The probe record and, for a model with hidden states, what follows each signal's extremes.

    Working the states out at start-up passes through the largest numbers that a model meets.
    """
    u, y = probe(model)
    early = np.hstack([u, y])[: len(y) - 2 * model.warmup]
    starts = {0}
    if model.states and len(early):
        extremes = [*early.argmax(axis=0), *early.argmin(axis=0)]
        starts |= set(extremes[:MAX_RESTARTS])
    return [(u[start:], y[start:]) for start in sorted(starts)]


def probe_taps(model: Model) -> Floats:
    """v(t) for each row of the probe record."""
    taps = Predictor(model, adapt="off")._taps(*map(np.ascontiguousarray, probe(model)))
    return np.nan_to_num(taps).clip(-1e30, 1e30)
