"""Scoring a model on a record: one step ahead, k steps ahead and in free run."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.arrays import Floats, finite_runs
from rbfedge.runtime.options import check_count

from .correlation import CorrelationTest, correlation_tests, residual_verdict
from .intake import records_for
from .lags import join_runs
from .record import Run

__all__ = ["Evaluation", "OutputEvaluation", "Scores", "evaluate", "free_run_error"]

DEFAULT_HORIZON = 10
MAX_HORIZON = 1000


@dataclass(frozen=True)
class Scores:
    """Errors on the user's scale, over `rows` samples; NaN where they are not defined.

    `nrmse` is the RMSE over the output's standard deviation, and `fit` is 1 - nrmse: 1 is
    perfect, and 0 is no better than the mean.
    """

    mse: float
    rmse: float
    nrmse: float
    fit: float
    rows: int

    @classmethod
    def of(cls, measured: Floats, predicted: Floats) -> Self:
        """The scores of one output, on the rows where neither is NaN."""
        errors = measured - predicted
        known = ~np.isnan(errors)
        if not known.any():
            return cls(math.nan, math.nan, math.nan, math.nan, 0)
        with np.errstate(over="ignore"):
            mse = float(np.mean(errors[known] ** 2))
        values = measured[known]
        nrmse = math.sqrt(mse) / float(values.std()) if np.ptp(values) else math.nan
        return cls(mse, math.sqrt(mse), nrmse, 1 - nrmse, len(values))


@dataclass(frozen=True)
class OutputEvaluation:
    """One output's scores, those of repeating its last value, and the tests of its residual."""

    name: str
    one_step: Scores
    k_step: Scores
    free_run: Scores
    persistence_one_step: Scores
    persistence_k_step: Scores
    tests: tuple[CorrelationTest, ...]
    searched: bool = False  # did the default trainer choose the model's lags and size?

    @property
    def passed(self) -> bool | None:
        """Whether the residual passes every correlation test; None if there were too few rows."""
        return all(test.passed for test in self.tests) if self.tests else None

    @property
    def verdict(self) -> str:
        """The correlation tests in a sentence."""
        return residual_verdict(self.tests, self.searched)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found.

    Attributes
    ----------
    outputs
        The scores and tests of each output.
    horizon, init
        The k of `k_step`, and the samples at the start of each run that were given, not scored.
    rows, runs, outside
        The rows scored, the unbroken runs that they lie in, and the share of all rows at which a
        signal is outside its training range.
    u, y, one_step, k_step, free_run : (N, signals)
        The records, with a row of NaN between two, and the predictions; NaN where there are none.
    """

    outputs: tuple[OutputEvaluation, ...]
    horizon: int
    init: int
    rows: int
    runs: int
    outside: float
    u: Floats = dataclasses.field(repr=False)
    y: Floats = dataclasses.field(repr=False)
    one_step: Floats = dataclasses.field(repr=False)
    k_step: Floats = dataclasses.field(repr=False)
    free_run: Floats = dataclasses.field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        """All but the arrays, as plain numbers, text, lists and dicts."""
        plain = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.repr}
        plain["outputs"] = [
            dataclasses.asdict(output)
            | {"passed": output.passed, "verdict": output.verdict}
            | {"tests": [dataclasses.asdict(t) | {"passed": t.passed} for t in output.tests]}
            for output in self.outputs
        ]
        return plain


def evaluate(
    model: Model, u: Any, y: Any = None, *, horizon: int = DEFAULT_HORIZON, init: int | None = None
) -> Evaluation:
    """Score `model` on data, given in any form that `fit` takes. The model does not learn.

    Each unbroken run starts afresh. Its first `init` outputs (by default, as few as the model
    needs) start the free run and are left out of every score.

    Examples
    --------
    >>> model = Model.from_units([[0.0]], 1.0, [1.0], output_lags=[], input_lags=[0])
    >>> u = np.linspace(-1, 1, 50)
    >>> round(evaluate(model, u, np.exp(-(u**2))).outputs[0].free_run.fit, 6)
    1.0
    """
    horizon = check_count("horizon", horizon, 1, MAX_HORIZON)
    u, y = join_runs([(record.u, record.y) for record in records_for(model, u, y)])
    least = max(model.warmup, 1)
    init = least if init is None else check_count("init", init, 1, 10**9)
    runs = [run for run in finite_runs(u, y) if run.stop - run.start > max(init, least)]
    if not runs:
        raise RbfEdgeError(
            f"too few rows: no unbroken run is longer than the {max(init, least)} that start the "
            "model; give a longer record" + (", or a smaller init" if init > least else "")
        )

    scored, free_run, last, earlier = (np.full(y.shape, np.nan) for _ in range(4))
    for run in runs:
        free_run[run] = model.simulate(u[run], y[run][:init])
        scored[run][init:] = y[run][init:]
        last[run][1:], earlier[run][horizon:] = y[run][:-1], y[run][:-horizon]
    one_step, k_step = model.predict(u, y), model.predict(u, y, horizon)
    last[np.isnan(one_step)] = earlier[np.isnan(k_step)] = np.nan  # scored on the model's rows
    outputs = tuple(
        OutputEvaluation(
            name=name,
            one_step=Scores.of(measured, one_step[:, i]),
            k_step=Scores.of(measured, k_step[:, i]),
            free_run=Scores.of(measured, free_run[:, i]),
            persistence_one_step=Scores.of(measured, last[:, i]),
            persistence_k_step=Scores.of(measured, earlier[:, i]),
            tests=correlation_tests(u, measured - one_step[:, i], model.input_names),
            searched="search" in model.provenance,
        )
        for i, (name, measured) in enumerate(zip(model.output_names, scored.T, strict=True))
    )
    rows, outside = outputs[0].free_run.rows, _outside(model, u, y)
    return Evaluation(
        outputs, horizon, init, rows, len(runs), outside, u, y, one_step, k_step, free_run
    )


def free_run_error(model: Model, runs: Sequence[Run]) -> float:
    """The mean squared error of the free runs, on the model's scale; infinite if one diverges."""
    scales, given = [output.scale for output in model.outputs], max(model.warmup, 1)
    with np.errstate(over="ignore"):
        errors = [((model.simulate(u, y[:given]) - y) / scales)[given:] ** 2 for u, y in runs]
        error = float(np.concatenate(errors).mean())
    return error if math.isfinite(error) else math.inf


def _outside(model: Model, u: Floats, y: Floats) -> float:
    outside = np.zeros(len(y), dtype=bool)
    for signal, column in zip((*model.inputs, *model.outputs), (*u.T, *y.T), strict=True):
        outside |= (column < signal.low) | (column > signal.high)
    return float(outside.mean())
