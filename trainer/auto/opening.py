"""Fits the model's `start`: how the hidden state is worked out from the first samples.

From many starting rows at once, the network steps forward from a zero state. After each sample,
least squares finds the correction that brings it closest to where the settled observer is.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.model import Model

from ..record import Run
from ..refine.batch import Batch
from ..refine.network import Network
from .probes import answered
from .survey import regress

__all__ = ["start_gains", "with_start"]

SHORT, LONG = 10, 30  # samples, unless the taps take longer to fill
WORTH_WAITING = 0.7  # what a long start must leave of the free-run error
TRIALS, TRIAL_ROWS = 40, 200  # free runs that it is tried on
POINTS = 1000  # starting rows in the record, and again in the probes
PROBE_STARTS = 2.0  # their weight, beside the record's
RUN_STARTS = 0.1  # the weight of the segments' own starts: logs tend to begin alike, at rest


def with_start(model: Model, gains: Floats, runs: Sequence[Run]) -> Model:
    """The model with the first few gains, or with all if its state takes that long to tell."""
    short = model.replace(start=gains[: max(SHORT, model.warmup)])
    long = model.replace(start=gains)
    u, y = max(runs, key=lambda run: len(run[1]))
    if short.warmup == long.warmup or len(y) < 2 * TRIAL_ROWS:
        return short
    given, scales = long.warmup, [output.scale for output in model.outputs]
    firsts = np.linspace(0, len(y) - TRIAL_ROWS, TRIALS).astype(int)
    trials = [(u[k : k + TRIAL_ROWS], y[k : k + TRIAL_ROWS]) for k in firsts]
    brief, patient = (
        np.median([np.linalg.norm((m.simulate(u, y[:given]) - y) / scales) for u, y in trials])
        for m in (short, long)
    )
    return long if patient < WORTH_WAITING * brief else short


def start_gains(network: Network, record: Batch, probes: Batch, rng: Generator) -> Floats:
    """The corrections, as (samples, states, 1 + inputs + 2 outputs).

    Starts in the probes keep them from leaning on the habits of the record's input.
    """
    samples = min(max(LONG, network.taps.depth + 1), int(record.age.max()) // 3)
    if not network.states or not samples:
        return np.zeros(0)
    parts = []
    for batch, share in ((record, 1.0), (answered([network], record, probes), PROBE_STARTS)):
        rows = np.flatnonzero(batch.age[samples:] >= samples)
        first = batch.age[rows] == 0
        rows = np.r_[rows[first][:POINTS], rng.permutation(rows[~first])[:POINTS]]
        own = (batch.age[rows] == 0) & (batch is record)
        shares = np.where(own, RUN_STARTS / (own.sum() or 1), share / len(rows))
        weight = np.sqrt(shares * POINTS)[:, None]
        parts.append((*_stretches(network, batch, rows, samples), weight))
    v, u, y, weight = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    y[:, 0] *= record.rules[:, 3] == 0  # an integrator's first increment is not known

    state, gains = np.zeros((len(v), network.states)), []
    for k in range(samples):
        now = _taps(network, v, y, k)
        now[:, : network.states] = state
        result = now @ network.linear.T + network.activations(now) @ network.weights.T
        error = y[:, k] - np.clip(result[:, : network.outputs], *record.rules[:, :2].T)
        seen = np.column_stack([np.ones(len(v)), u[:, k], y[:, k], error])
        lack = v[:, k + 1, : network.states] - result[:, network.outputs :]
        gains.append(_robust_gain(seen, lack, weight))
        state = result[:, network.outputs :] + seen @ gains[-1].T
    return np.array(gains)


def _robust_gain(seen: Floats, lack: Floats, weight: Floats) -> Floats:
    """Least squares that gives little say to the few starts whose state cannot be told."""
    say = weight
    for _ in range(3):
        gain = regress(seen * say, lack * say, 1e-6)[0]
        left = np.linalg.norm(lack - seen @ gain, axis=1, keepdims=True)
        say = weight / np.hypot(1, left / (np.median(left) + 1e-12))
    return gain.T


def _stretches(
    network: Network, batch: Batch, rows: np.ndarray, samples: int
) -> tuple[Floats, Floats, Floats]:
    """The observer's v, the inputs and the targets, as (starts, samples + 1, ...).

    Input taps that reach back before a start hold the first input, as they do at run time.
    """
    span = rows[:, None] + np.arange(samples + 1)
    v, u = batch.ahead(1).trace(network)[1][span], batch.u[batch.rows[span]]
    for place in network.places("input"):
        _, signal, lag = network.columns[place]
        v[:, :, place] = u[:, np.maximum(np.arange(samples + 1) - lag, 0), signal]
    return v, u, batch.target[span]


def _taps(network: Network, v: Floats, y: Floats, k: int) -> Floats:
    """v at sample k of a warm-up, in which residuals are zero."""
    now = v[:, k].copy()
    now[:, network.places("residual")] = 0
    for place in network.places("output"):
        _, signal, lag = network.columns[place]
        now[:, place] = y[:, max(k - lag, 0), signal]
    return now
