"""Running a model live: predicting and learning, sample by sample."""

import enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Floats, as_columns
from .core import LANES, Stepper, track_margins
from .errors import RbfEdgeError
from .layout import lay_out
from .learning import Rule
from .learnt import Learnt, fingerprint
from .model import Model
from .offline import (
    MAX_HORIZON,
    by_name,
    checked_inputs,
    checked_signals,
    shaped_like,
)
from .options import check_count

__all__ = ["Predictor", "Status", "Trace"]

MAX_FORECAST = 100_000_000


class Status(enum.IntFlag):
    """What was unusual about a sample. The values are those of the exported header."""

    OK = 0
    WARMING_UP = 1
    MISSING = 2
    OUTLIER = 4
    OUT_OF_RANGE = 8
    DRIFT = 16


class Trace(NamedTuple):
    """What `Predictor.trace` gives for each row; the first three are (N, outputs)."""

    predicted: Floats
    ahead: Floats
    margin: Floats
    status: NDArray[np.uint8]


class Predictor(Stepper):
    """Runs a model sample by sample, and lets it follow a plant that changes.

    Parameters
    ----------
    model
        The trained model. It is never changed; `snapshot` gives the adapted one.
    adapt : "sgd", "rls" or "off"
        Normalised gradient descent, recursive least squares, or no learning.
    move : "none", "centres" or "full"
        Also move the centres, or the centres and the widths, along the gradient.
    rate
        Multiplies the step sizes.

    Examples
    --------
    >>> model = Model.from_units([[0.0, 0.0]], 2.0, [1.0], output_lags=[1], input_lags=[1])
    >>> predictor = Predictor(model)
    >>> predictor.step(0.0, 0.0), round(predictor.step(0.0, 0.9), 6)
    (nan, 1.0)
    """

    def __init__(
        self, model: Model, adapt: str = "sgd", move: str = "none", rate: float | None = None
    ) -> None:
        if not isinstance(model, Model):
            raise RbfEdgeError("a Predictor needs a Model; read a model file with load(path)")
        self._model = model
        self._inputs_act_later = all(tap.lag for tap in model.taps.all)
        self._rule = Rule(adapt, move, 1.0 if rate is None else rate)
        self._layout = lay_out(model, self.rule, LANES)
        super().__init__(self._layout.sizes, self._layout.tables)
        self.reset()

    def __repr__(self) -> str:
        return f"Predictor({self.model!r}, adapt={self.rule.adapt!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.model, self.rule.adapt, self.rule.move, self.rule.rate
        intervals = self._pending.copy(), self._margin.copy(), self._rows
        return type(self), arguments, (self._dump(), intervals)

    def __setstate__(self, state: tuple[object, tuple[Floats, Floats, int]]) -> None:
        core, (self._pending, self._margin, self._rows) = state
        self._load(core)

    @property
    def model(self) -> Model:
        """The trained model. To run another, make another predictor."""
        return self._model

    @property
    def rule(self) -> Rule:
        """How it learns."""
        return self._rule

    @property
    def status(self) -> Status:
        """The status of the last sample."""
        return Status(self._status)

    def reset(self) -> None:
        """Go back to the model as trained, with empty lags."""
        learning = self.learning
        self._reset()
        self.learning = learning
        self._expect(0)

    def _expect(self, horizon: int) -> None:
        """Start the intervals afresh, for forecasts that fall due after `horizon` samples."""
        self._pending = np.full((horizon, len(self.model.outputs)), np.nan)
        self._margin, self._rows = self.model.interval(max(horizon, 1)), 0

    def interrupt(self) -> None:
        """Refill the lags from the next sample on, as after a gap. What was learnt stays."""
        super().interrupt()
        self._pending[:] = np.nan

    def run(self, u: ArrayLike | None, y: ArrayLike) -> Any:
        """`step` over whole arrays. Returns the predictions, in the shape of `y`."""
        return shaped_like(self.model, y, self._run(*checked_signals(self.model, u, y))[0])

    def trace(self, u: ArrayLike | None, y: ArrayLike, horizon: int = 0) -> Trace:
        """Like `run`, with each row's status and, if `horizon` is given, a forecast.

        `ahead[t]` is the forecast of `y[t + horizon]` made after row t with the input held, and
        `margin[t]` is the half-width of its 95% interval.
        """
        horizon = check_count("horizon", horizon, 0, MAX_HORIZON)
        return self._trace(*checked_signals(self.model, u, y), horizon)

    def _trace(self, inputs: Floats, outputs: Floats, horizon: int) -> Trace:
        """`trace` on C-ordered doubles of the right shapes, which a stream need not check."""
        next_is_forecast = horizon == 1 and self._inputs_act_later
        predicted, ahead, status = self._run(inputs, outputs, horizon, next_is_forecast)
        if len(self._pending) != horizon:
            self._expect(horizon)
        if not horizon:
            return Trace(predicted, ahead, ahead, status)
        margin = track_margins(ahead, outputs, self._pending, self._rows, self._margin)
        self._rows += len(outputs)
        return Trace(predicted, ahead, margin, status)

    def snapshot(self) -> Model:
        """The model with what has been learnt so far."""
        if self.rule.adapt == "off":
            return self.model
        provenance = {**self.model.provenance, "adapted_from": fingerprint(self.model)}
        return self._learnt().model().replace(provenance=provenance)

    def restore(self, snapshot: Model) -> None:
        """Take up what an earlier predictor of the same trained model had learnt."""
        if not isinstance(snapshot, Model):
            raise RbfEdgeError("restore needs a Model; read a checkpoint with load(path)")
        if fingerprint(snapshot) != fingerprint(self.model):
            if snapshot.provenance.get("adapted_from") != fingerprint(self.model):
                raise RbfEdgeError("the checkpoint comes from another model; remove or rename it")
            if self.rule.adapt == "off":
                raise RbfEdgeError("without learning, run the checkpoint itself as the model")
        if self.rule.adapt != "off":
            self._learnt().match(snapshot)
            self._resume()

    def _learnt(self) -> Learnt:
        return Learnt(self.model, self._layout, LANES, self._bytes("learnt").view(np.float64))

    # The core calls these two for arguments that it cannot use as they are.

    def _checked_sample(self, value: Any, count: int, what: str) -> Floats:
        if isinstance(value, str | bytes):
            raise RbfEdgeError(f"the {what} are text; convert them to numbers first")
        if hasattr(value, "iloc"):
            names = self.model.input_names if what == "inputs" else self.model.output_names
            value = by_name(value, names, value.keys())
        sample = as_columns(value if np.iterable(value) else [value], what)
        return as_columns(sample.reshape(1, -1), what, count).ravel()

    def _checked_plan(self, n: Any, future_u: Any) -> tuple[int, Floats | None]:
        n = check_count("n", n, 0, MAX_FORECAST)
        if future_u is None:
            return n, None
        if np.isscalar(future_u):
            future_u = np.full(n, future_u)
        plan = checked_inputs(self.model, future_u)
        if len(plan) < n:
            raise RbfEdgeError(f"future_u has {len(plan)} rows; a forecast of {n} needs {n}")
        return n, plan
