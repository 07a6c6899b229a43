"""What a trained model must know about its training data in order to run live."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from rbfedge.runtime import Model, Predictor
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.core import LANES
from rbfedge.runtime.layout import regressor_places

from .record import Run

__all__ = ["calibrate", "sampled"]

PROBE_ROWS = 1000
HORIZONS = (1, 2, 5, 10, 20, 50, 100)
_STRETCH = 1000  # a long record is sampled in stretches of this many rows
_NUDGE = 1 / 16  # RBF_NUDGE in the core


def calibrate(model: Model, runs: Sequence[Run]) -> Model:
    """`model` with its ranges, noise levels, probe record, information and intervals filled in."""
    runs = [(u, y) for u, y in runs if len(y) > model.warmup]
    sample = sampled(runs, 20, model.warmup)
    probe_u, probe_y = _probe(runs, PROBE_ROWS + model.warmup)
    model = _with_noise(_with_ranges(model, runs), sample)
    return _with_information(model, sample).replace(
        probe_u=probe_u,
        probe_y=probe_y,
        intervals=_intervals(model, sampled(runs, 4, model.warmup)),
    )


def sampled(runs: Sequence[Run], stretches: int, warmup: int) -> Sequence[Run]:
    """The runs, or that many evenly spaced stretches of them if they are longer."""
    if sum(len(y) for _, y in runs) <= stretches * _STRETCH:
        return runs
    pieces = [
        (u[start : start + _STRETCH + warmup], y[start : start + _STRETCH + warmup])
        for u, y in runs
        for start in range(0, len(y) - warmup, _STRETCH)
    ]
    mean_rows = sum(len(y) for _, y in pieces) / len(pieces)
    return pieces[:: max(1, int(len(pieces) * mean_rows / (stretches * _STRETCH)))]


def _probe(runs: Sequence[Run], rows: int) -> Run:
    """The stretch of the longest run in which the outputs move most."""
    u, y = max(runs, key=lambda run: len(run[1]))
    starts = np.linspace(0, max(len(y) - rows, 0), 20).astype(int)
    start = max(starts, key=lambda start: y[start : start + rows].std(axis=0).prod())
    return u[start : start + rows], y[start : start + rows]


def _with_ranges(model: Model, runs: Sequence[Run]) -> Model:
    changes = {}
    for side, name in enumerate(("inputs", "outputs")):
        changes[name] = [
            dataclasses.replace(
                signal,
                low=min(float(run[side][:, i].min()) for run in runs),
                high=max(float(run[side][:, i].max()) for run in runs),
            )
            for i, signal in enumerate(getattr(model, name))
        ]
    return model.replace(**changes)


def _with_noise(model: Model, runs: Sequence[Run]) -> Model:
    sizes = np.abs(np.concatenate([(y - model.predict(u, y))[model.warmup :] for u, y in runs]))
    least = 1e-6  # a noiseless simulation still needs a scale to judge residuals on
    outputs = [
        dataclasses.replace(
            output,
            noise=max(float(size.mean()) / output.scale, least),
            noise_peak=float(np.quantile(size, 0.999)) / output.scale,
        )
        for output, size in zip(model.outputs, sizes.T, strict=True)
    ]
    return model.replace(outputs=outputs)


def _with_information(model: Model, runs: Sequence[Run]) -> Model:
    """A plain network follows its inputs' gains with its weights; other models learn them."""
    n_u, n_y = len(model.inputs), len(model.outputs)
    gains = 2 * n_u if model.states or model.linear.size else 0
    predictor = Predictor(model.replace(sensitivity=np.ones((n_y, gains))))
    predictor.learning = False
    places = regressor_places(model, LANES)
    information, answers, rows = np.zeros((len(places),) * 2), np.zeros(gains * n_y), 0
    for u, y in runs:
        predictor.interrupt()
        psi, apart = predictor._regressors(np.ascontiguousarray(u), np.ascontiguousarray(y))
        psi = psi[model.warmup :, places]
        information += psi.T @ psi
        answers += (apart[model.warmup :, n_y:] ** 2).sum(axis=0)
        rows += len(psi)
    sensitivity = np.sqrt(answers / rows).reshape(gains, n_y).T / _NUDGE
    return model.replace(information=information / rows, sensitivity=sensitivity)


def _intervals(model: Model, runs: Sequence[Run]) -> Floats:
    predictor, table = Predictor(model, adapt="off"), []
    for horizon in HORIZONS:
        misses = []
        for u, y in runs:
            predictor.interrupt()
            ahead = predictor.trace(u, y, horizon).ahead
            misses.append(np.abs(y[horizon:] - ahead[:-horizon])[model.warmup :])
        sizes = np.concatenate(misses)
        if len(sizes) >= 10:
            table.append([horizon, *np.quantile(sizes, 0.95, axis=0)])
    return np.array(table)
