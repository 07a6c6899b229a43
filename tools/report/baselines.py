"""What a model must beat: a linear model, and repeating the last value."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rbfedge.runtime import Model, Output, RbfEdgeError, Taps
from rbfedge.runtime.arrays import Floats, finite_runs
from rbfedge.trainer.calibration import sampled
from rbfedge.trainer.lags import TapTable, join_runs
from rbfedge.trainer.linear import arx
from rbfedge.trainer.record import Run
from rbfedge.trainer.validation import Evaluation, Scores, evaluate, free_run_error

__all__ = ["HorizonErrors", "LinearBaseline", "horizon_errors", "linear_baseline", "was_trained_on"]

ORDERS = (1, 2, 3, 5, 10, 20)
MAX_TAPS = 200
ROWS_PER_TAP = 5
TOLERANCE = 1.1  # a smaller ARX model is preferred within this factor of the least mean square
HORIZONS = (1, 2, 3, 5, 10, 20, 30, 50, 100)
STRETCHES = 10  # of a long record, about 1000 rows each


class LinearBaseline(NamedTuple):
    """An ARX model, its scores, the rows it was fitted on, and whether those are being scored."""

    model: Model
    evaluation: Evaluation
    rows: int
    saw_record: bool


class HorizonErrors(NamedTuple):
    """Each predictor's RMSE, of shape (horizons, outputs), all over the same `rows`."""

    horizons: list[int]
    rmse: dict[str, Floats]
    rows: int


def was_trained_on(model: Model, evaluation: Evaluation) -> bool:
    """Whether the scored record holds the stretch of training data that the model keeps."""
    return bool(model.probe_y.size) and model.probe_y.tobytes() in evaluation.y.tobytes()


def linear_baseline(model: Model, evaluation: Evaluation) -> LinearBaseline | None:
    """The ARX model that runs freely best on the model's training data, as far as that is at hand.

    That is the scored record if the model was trained on it, and else the model's probe record.
    """
    saw_record = was_trained_on(model, evaluation) or not model.probe_y.size
    scored = _excerpt(model, evaluation)
    runs = scored if saw_record else [(model.probe_u, model.probe_y)]
    deepest = min(_typical_length(scored), _typical_length(runs)) // 4
    candidates = list(_arx_models(model, runs, deepest))
    if not candidates:
        return None
    errors = np.array([free_run_error(candidate, runs) for candidate in candidates])
    best = candidates[np.argmax(errors <= TOLERANCE * errors.min())]
    with contextlib.suppress(RbfEdgeError):
        init = max(evaluation.init, best.warmup)  # a start on half-empty lags would be unfair
        scores = evaluate(best, evaluation.u, evaluation.y, horizon=evaluation.horizon, init=init)
        return LinearBaseline(best, scores, sum(len(y) for _, y in runs), saw_record)
    return None


def horizon_errors(model: Model, linear: Model | None, evaluation: Evaluation) -> HorizonErrors:
    """The errors of "model", "linear" and "persistence" as they look further ahead."""
    runs = _excerpt(model, evaluation)
    models = {"model": model} | ({"linear": linear} if linear else {})
    warmup = max(m.warmup for m in models.values())
    horizons = [h for h in HORIZONS if h <= max((_typical_length(runs) - warmup) // 4, 1)]
    u, y = join_runs(runs)
    scored = y.copy()
    for run in finite_runs(u, y):
        scored[run][: warmup + horizons[-1]] = np.nan

    def errors(predictions: Iterator[Floats]) -> Floats:
        pairs = (zip(scored.T, p.T, strict=True) for p in predictions)
        return np.array([[Scores.of(*pair).rmse for pair in outputs] for outputs in pairs])

    rmse = {name: errors(m.predict(u, y, h) for h in horizons) for name, m in models.items()}
    rmse["persistence"] = errors(np.roll(y, h, axis=0) for h in horizons)
    return HorizonErrors(horizons, rmse, int(np.isfinite(scored[:, 0]).sum()))


def _excerpt(model: Model, evaluation: Evaluation) -> Sequence[Run]:
    u, y = evaluation.u, evaluation.y
    runs = [(u[run], y[run]) for run in finite_runs(u, y) if run.stop - run.start > model.warmup]
    return sampled(runs, STRETCHES, model.warmup)


def _typical_length(runs: Sequence[Run]) -> int:
    """The length of the run that the median row lies in."""
    lengths = [len(y) for _, y in runs]
    return int(np.median(np.repeat(lengths, lengths)))


def _arx_models(model: Model, runs: Sequence[Run], deepest: int) -> Iterator[Model]:
    """ARX fits of rising order, and one on the model's own lags, which may span a dead time.

    Where the model predicts an output's increment, so do they.
    """
    integrating = np.array([output.integrating for output in model.outputs])
    if integrating.any():
        runs = [(u[1:], y[1:] - integrating * y[:-1]) for u, y in runs]
    y = np.concatenate([y for _, y in runs])
    outputs = tuple(
        Output(o.name, float(column.mean()), float(column.std()) or 1.0, integrating=o.integrating)
        for o, column in zip(model.outputs, y.T, strict=True)
    )
    first = [0 if 0 in lags else 1 for lags in model.taps.inputs]
    structures = [Taps(model.taps.outputs, model.taps.inputs)] + [
        Taps(
            (tuple(range(1, order + 1)),) * len(outputs),
            tuple(tuple(range(lag, order + 1)) for lag in first),
        )
        for order in ORDERS
    ]
    for taps in sorted(structures, key=len):
        if 0 < len(taps) <= min(MAX_TAPS, len(y) / ROWS_PER_TAP) and taps.depth <= deepest:
            blank = Model(model.inputs, outputs, taps)
            table = TapTable(runs, blank)
            yield arx(blank, table, table.rows)[0]
