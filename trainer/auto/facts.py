"""What the search found out, as plain values for the model's provenance."""

from typing import Any

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import FOLDS, Batch
from ..refine.network import Network
from .candidate import Candidate
from .search import Search

__all__ = ["gather_facts"]

ROWS = 20_000


def gather_facts(
    search: Search, chosen: Candidate, final: Network, stopped: bool
) -> dict[str, Any]:
    """The entries "search" and "size_curve". `final` is `chosen` with its noise model."""
    problem, batch = search.problem, search.problem.task(ROWS).batch
    spreads = np.sqrt(np.mean([y.var(axis=0) for _, y in problem.runs], axis=0)) + 1e-300
    scales = np.array([output.scale for output in problem.outputs])
    levels, stepwise = batch.levels, batch.stepwise()
    errors = {
        "free_run": _held_back(chosen, batch),
        "free_run_linear": _held_back(search.linear[0], batch),
        "free_run_held": _rms(levels - _held(levels, batch)),
        "one_step": _rms(stepwise.trace(final)[0][stepwise.weight.all(axis=1)]),
        "one_step_held": _rms(np.diff(levels, axis=0)[batch.age[1:] > 0]),
    }
    facts = {
        "candidates": len(search.tried),
        "stopped": stopped,
        "feedback": problem.feedback,
        "errors": {name: (scales * error).tolist() for name, error in errors.items()},
        "plain_inputs": _plain_inputs(batch),
        "oversampling": _oversampling(levels),
        "late_range": _late_range(search),
        "spreads": spreads.tolist(),
    }
    curve = {
        "units": [c.network.units for c in search.tried],
        "error": [float(np.exp(c.score - np.log(spreads).mean())) for c in search.tried],
        "label": ["hidden states" if c.network.states else "lags" for c in search.tried],
        "measure": "held-back free-run RMSE / std",
    }
    return {"search": facts, "size_curve": curve}


def _rms(values: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(values**2, axis=0)))


def _held_back(candidate: Candidate, batch: Batch) -> Floats:
    """Each output's RMSE on the record, enlarged as cross-validation found in the search."""
    errors = _rms(batch.trace(candidate.network)[0] * batch.weight)
    return np.asarray(errors * np.exp(min(candidate.score - candidate.fit, 3)))


def _held(levels: Floats, batch: Batch) -> Floats:
    """The last value before each row's block."""
    starts = (batch.age == 0) | (np.diff(batch.fold, prepend=FOLDS) != 0)
    return levels[np.maximum.accumulate(np.where(starts, np.arange(len(levels)), 0))]


def _plain_inputs(batch: Batch) -> dict[str, list[int]]:
    """Inputs that keep to two levels, change only a few times, or are a single sine or ramp."""
    found: dict[str, list[int]] = {"few_changes": [], "two_levels": [], "one_tone": []}
    for i, u in enumerate(batch.u[batch.rows].T):
        counts = np.sort(np.histogram(u, 10)[0])
        moved = np.abs(np.diff(u)).sum() / (np.ptp(u) + 1e-300)
        power = np.sort(np.abs(np.fft.rfft((u - u.mean()) * np.hanning(len(u)))) ** 2)
        if moved < 3:
            found["few_changes"].append(i)
        elif counts[-2:].sum() > 0.95 * len(u) and counts[-2] > 0.1 * len(u):
            found["two_levels"].append(i)
        elif power[-4:].sum() > 0.99 * power.sum():
            found["one_tone"].append(i)
    return found


def _oversampling(levels: Floats) -> int:
    """By what factor rows could be averaged with the outputs still moving little per sample."""
    factor = 1
    while 200 * factor < len(levels):
        lag = 2 * factor
        if (_rms(levels[lag:] - levels[:-lag]) > 0.1 * levels.std(axis=0)).any():
            break
        factor = lag
    return factor


def _late_range(search: Search) -> list[int]:
    """Outputs that spend most of the record's last fifth outside their range before it."""
    y = np.concatenate([y[:: 1 + len(y) // ROWS] for _, y in search.problem.runs])
    early, late = np.split(y, [len(y) * 4 // 5])
    outside = (late < early.min(axis=0)) | (late > early.max(axis=0))
    return [int(i) for i in np.flatnonzero(outside.mean(axis=0) > 0.3)]
