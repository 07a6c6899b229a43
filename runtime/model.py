"""The one model form that every trainer produces."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import model_file, offline, summary
from .arrays import Floats
from .errors import RbfEdgeError
from .signals import Output, Signal, Taps

__all__ = ["MAX_SIGNALS", "MAX_STATES", "MAX_TAPS", "MAX_UNITS", "Model", "load"]

MAX_SIGNALS = 64  # inputs, and outputs
MAX_STATES = 64
MAX_TAPS = 1024
MAX_UNITS = 4096


def _absent() -> Floats:
    return np.zeros(0)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A radial-basis-function model of a dynamic plant.

    On scaled signals, with v(t) the taps followed by the hidden state s(t)::

        z                  = projection @ v, or v[subset] without a projection
        phi_j              = exp(-sum_k ((z_k - centres_jk) / widths_jk)^2)
        [y_hat(t), s(t+1)] = bias + linear @ v + weights @ phi + term_weights @ p(v)
        e(t)               = clamp(y(t) - y_hat(t))

    An empty array is an absent part. Arrays are read-only; `replace` makes a changed copy.

    Attributes
    ----------
    inputs, outputs, taps, states
        The signals, the lags that are read, and the number of hidden states.
    bias : (rows,), where rows is outputs + states
    linear : (rows, len(v))
    projection : (len(z), len(v))
    subset
        By default, all of v but the residual taps.
    centres, widths : (units, len(z))
    weights : (rows, units)
    terms, term_weights : (rows, len(terms))
        The noise model. A term lists the places in v of its factors; one must be a residual.
    start : (samples, states, 1 + inputs + 2 outputs)
        Works the state out from the first samples: after sample k, s(k+1) is corrected by
        `start[k] @ [1, u(k), y(k), y(k) - y_hat(k)]`.
    sample_time, decimation
        Seconds per model sample, and how many of the board's rows are averaged into one.
    probe_u, probe_y
        A short stretch of the training record, on the user's scale.
    information : (learnt, learnt)
        The training mean of psi psi', where psi is what online learning regresses on.
    sensitivity : (outputs, 2 inputs)
        How much each output's prediction answers to each input's gain and offset, as an RMS in
        training. Online learning adapts the gains and offsets of a model that has it.
    intervals : (horizons, 1 + outputs)
        Rows of a horizon and the half-width of the 95% interval there, on the user's scale.
    provenance, note
        How the model was made (plain numbers, text, lists and dicts), and the user's own words.

    Examples
    --------
    >>> model = Model.from_units([[0.0, 0.0]], 2.0, [1.0], output_lags=[1], input_lags=[1])
    >>> model.predict([0.0, 0.0], [0.0, 0.0])
    array([nan,  1.])
    """

    inputs: tuple[Signal, ...]
    outputs: tuple[Output, ...]
    taps: Taps
    states: int = 0
    bias: Floats = field(default_factory=_absent)
    linear: Floats = field(default_factory=_absent)
    projection: Floats = field(default_factory=_absent)
    subset: tuple[int, ...] = ()
    centres: Floats = field(default_factory=_absent)
    widths: Floats = field(default_factory=_absent)
    weights: Floats = field(default_factory=_absent)
    terms: tuple[tuple[int, ...], ...] = ()
    term_weights: Floats = field(default_factory=_absent)
    start: Floats = field(default_factory=_absent)
    sample_time: float | None = None
    decimation: int = 1
    probe_u: Floats = field(default_factory=_absent)
    probe_y: Floats = field(default_factory=_absent)
    information: Floats = field(default_factory=_absent)
    sensitivity: Floats = field(default_factory=_absent)
    intervals: Floats = field(default_factory=_absent)
    provenance: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""

    def __post_init__(self) -> None:
        self._check_structure()
        n_u, n_y = len(self.inputs), len(self.outputs)
        rows, n_v = n_y + self.states, len(self.taps) + self.states
        units, n_z = len(self.centres), len(self.projection) or len(self.subset)
        if not len(self.bias):
            self._set("bias", np.zeros(rows))
        shapes = {
            "bias": (rows,),
            "linear": (rows if np.size(self.linear) else 0, n_v),
            "projection": (len(self.projection), n_v),
            "centres": (units, n_z),
            "widths": (units, n_z),
            "weights": (rows, units),
            "term_weights": (rows, len(self.terms)),
            "start": (len(self.start), self.states, 1 + n_u + 2 * n_y),
            "probe_u": (len(self.probe_y), n_u),
            "probe_y": (len(self.probe_y), n_y),
            "information": (len(self.information),) * 2,
            "sensitivity": (n_y if np.size(self.sensitivity) else 0, 2 * n_u),
            "intervals": (len(self.intervals), 1 + n_y),
        }
        for name, shape in shapes.items():
            self._set(name, _checked(name, getattr(self, name), shape))
        if (self.widths <= 0).any() or (units and not n_z):
            raise RbfEdgeError("units need at least one tap to read, and positive widths")

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _check_structure(self) -> None:
        self._set("inputs", tuple(self.inputs))
        self._set("outputs", tuple(self.outputs))
        for what, count, least, most in (
            ("inputs", len(self.inputs), 0, MAX_SIGNALS),
            ("outputs", len(self.outputs), 1, MAX_SIGNALS),
            ("hidden states", self.states, 0, MAX_STATES),
            ("taps", len(self.taps), 0, MAX_TAPS),
            ("units", len(self.centres), 0, MAX_UNITS),
            ("noise terms", len(self.terms), 0, MAX_UNITS),
        ):
            if not least <= count <= most:
                raise RbfEdgeError(f"a model has {least} to {most} {what}, not {count}")
        counts = [len(lags) for lags in (self.taps.inputs, self.taps.outputs, self.taps.residuals)]
        if counts != [len(self.inputs), len(self.outputs), len(self.outputs)]:
            raise RbfEdgeError("give one list of lags for each input and each output")
        if self.decimation < 1 or not (self.sample_time is None or 0 < self.sample_time < np.inf):
            raise RbfEdgeError("the sample time and the decimation must be positive")

        places = range(len(self.taps) + self.states)
        residuals = set(self.taps.columns("residual"))
        subset = self.subset if len(self.subset) else (k for k in places if k not in residuals)
        self._set("subset", () if len(self.projection) else tuple(map(int, subset)))
        self._set("terms", tuple(tuple(map(int, term)) for term in self.terms))
        if any(k not in places for group in (self.subset, *self.terms) for k in group):
            raise RbfEdgeError(f"subset and terms must name places in v, 0 to {len(places) - 1}")
        if any(residuals.isdisjoint(term) for term in self.terms):
            raise RbfEdgeError("every noise term needs a residual tap among its factors")

    @classmethod
    def from_units(
        cls,
        centres: ArrayLike,
        widths: ArrayLike,
        weights: ArrayLike,
        *,
        output_lags: Sequence[int],
        input_lags: Sequence[int] = (),
        inputs: Sequence[str] = ("u",),
        outputs: Sequence[str] = ("y",),
        bias: ArrayLike = 0.0,
    ) -> Self:
        """A network from given centres, widths and weights, all on the user's scale.

        `centres` is (units, taps), with the outputs' taps first; `widths` is one number, one per
        unit or one per unit and tap; `weights` is (units,) or (outputs, units).
        """
        centres, widths = np.atleast_2d(centres), np.asarray(widths, dtype=float)
        if widths.ndim < 2 and widths.size in (1, len(centres)):
            widths = np.broadcast_to(widths.reshape(-1, 1), centres.shape)
        names = inputs if len(input_lags) else ()
        return cls(
            inputs=tuple(map(Signal, names)),
            outputs=tuple(map(Output, outputs)),
            taps=Taps((tuple(output_lags),) * len(outputs), (tuple(input_lags),) * len(names)),
            bias=np.zeros(len(outputs)) + np.asarray(bias),
            centres=centres,
            widths=widths,
            weights=np.atleast_2d(weights),
        )

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    @property
    def units(self) -> int:
        """The number of Gaussian units."""
        return len(self.centres)

    @property
    def input_names(self) -> tuple[str, ...]:
        """The inputs' names, in the order that arrays take."""
        return tuple(signal.name for signal in self.inputs)

    @property
    def output_names(self) -> tuple[str, ...]:
        """The outputs' names, in the order that arrays take."""
        return tuple(signal.name for signal in self.outputs)

    @property
    def warmup(self) -> int:
        """The number of samples that pass before the first prediction."""
        increments = any(output.integrating for output in self.outputs)
        return max(self.taps.depth + increments, len(self.start))

    def predict(self, u: ArrayLike | None, y: ArrayLike, horizon: int = 1) -> Any:
        """Predict each `y[t]` from the outputs up to `t - horizon` and the inputs up to `t`.

        The result has the shape of `y`. It is NaN until the lags are full, at the start and again
        after each row with a missing value.
        """
        return offline.predict(self, u, y, horizon)

    def simulate(self, u: ArrayLike, y: ArrayLike) -> Any:
        """Run freely over all of `u`, started from the first outputs `y`.

        The result begins with `y`. Give at least `warmup` outputs; with fewer, the signals are
        taken to have stood still before. For a model without inputs, `u` is the number of rows.
        """
        return offline.simulate(self, u, y)

    def interval(self, horizon: int = 1) -> Floats:
        """For each output, the half-width that held 95% of held-input forecasts in training."""
        if not len(self.intervals):
            return np.array([output.scale * output.residual_bound for output in self.outputs])
        horizons, *widths = self.intervals.T
        return np.array([np.interp(horizon, horizons, column) for column in widths])

    def __repr__(self) -> str:
        counts = {
            "units": self.units,
            "taps": len(self.taps),
            "hidden states": self.states,
            "noise terms": len(self.terms),
        }
        parts = [f"{n} {what[:-1] if n == 1 else what}" for what, n in counts.items() if n]
        signals = f"{list(self.input_names)} -> {list(self.output_names)}"
        return f"<Model {signals}: {', '.join(parts) or 'a constant'}>"

    def _repr_html_(self) -> str:
        return summary.html_table(self)

    def poles(self) -> np.ndarray[Any, np.dtype[np.complex128]]:
        """The poles of the linear feedback in a free run, structural integrators left out.

        When all lie inside the unit circle, bounded inputs give a bounded free run.
        """
        if not self.linear.size:
            return np.zeros(0, dtype=complex)
        n_y = len(self.outputs)
        first = np.cumsum([0, *(max(lags, default=0) for lags in self.taps.outputs)])
        size = first[-1] + self.states
        feedback = np.zeros((n_y + self.states, size))
        feedback[:, first[-1] :] = self.linear[:, len(self.taps) :]
        for k in self.taps.columns("output"):
            tap = self.taps.all[k]
            feedback[:, first[tap.signal] + tap.lag - 1] = self.linear[:, k]
        transition = np.eye(size, k=-1)
        transition[first[-1] :] = feedback[n_y:]
        for i in np.flatnonzero(np.diff(first)):
            transition[first[i]] = feedback[i]
        return np.linalg.eigvals(transition).astype(complex)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. The path holds either its old content or the whole new model."""
        model_file.write(path, {f.name: getattr(self, f.name) for f in dataclasses.fields(self)})


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. A damaged, foreign or newer one is refused with the reason."""
    fields = model_file.read(path)
    try:
        inputs = tuple(Signal(**signal) for signal in fields.pop("inputs"))
        outputs = tuple(Output(**s | {"limits": tuple(s["limits"])}) for s in fields.pop("outputs"))
        return Model(inputs, outputs, Taps(**fields.pop("taps")), **fields)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise RbfEdgeError(f"{path} holds no valid model ({error}); train it again") from None


def _checked(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = np.array(values, dtype=np.float64, order="C")
    if array.size == 0 and 0 in shape:
        array = array.reshape(shape)
    if array.shape != shape:
        raise RbfEdgeError(f"{name} has shape {array.shape} but this model needs {shape}")
    if not np.isfinite(array).all():
        raise RbfEdgeError(f"{name} must be finite")
    array.flags.writeable = False
    return array
