"""A model as x(t+1) = f(x(t), u(t)) and y(t) = g(x(t), u(t)), on the user's scale."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbfedge.runtime import Model, RbfEdgeError, Signal
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.offline import checked_signals
from rbfedge.runtime.signals import Tap

from .network import Network

__all__ = ["MAX_ORDER", "Dynamics", "Jacobians", "each", "order", "vector"]

MAX_ORDER = 2048  # the matrices are dense


class Jacobians(NamedTuple):
    """The derivatives of `update` (A, B) and of `output` (C, D) by the state and the input."""

    A: Floats
    B: Floats
    C: Floats
    D: Floats


class Dynamics:
    """A model as pure functions of one explicit state vector.

    The state lists past outputs, past inputs and past residuals, each newest first and on the
    user's scale, and then the hidden states; `state_names` labels it. An integrating output is
    kept as levels. Leading axes of `x` and `u` are a batch, and a lone input may be a number.

    Examples
    --------
    >>> model = Model.from_units([[0.0, 0.0]], 2.0, [1.0], output_lags=[1], input_lags=[1])
    >>> dynamics = Dynamics(model)
    >>> dynamics.state_names
    ('y[t-1]', 'u[t-1]')
    >>> dynamics.update([0.0, 0.0], 0.5)
    array([1. , 0.5])
    """

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise RbfEdgeError("this needs a Model; read a model file with load(path)")
        self.model = model
        self._lags = _stored_lags(model)
        self.order = order(model)
        if self.order > MAX_ORDER:
            raise RbfEdgeError(
                f"the state would have {self.order} entries, and the limit is {MAX_ORDER}; "
                "train with shorter lags"
            )
        self._network = Network(model)
        self._offset, self._scale = each(model.outputs, "offset"), each(model.outputs, "scale")
        self._low, self._high = each(model.outputs, "limits").T
        self._bound = self._scale * each(model.outputs, "residual_bound")

        # All but the network is affine in w = [x, u], and is held as matrices.
        n_u, n_y = len(model.inputs), len(model.outputs)
        present = [Tap("input", i, 0) for i in range(n_u)]
        places = {tap: k for k, tap in enumerate(self._lags)}
        places |= {tap: self.order + k for k, tap in enumerate(present)}
        self._to_taps, self._tap_offsets = _tap_map(model, places)
        self._levels = np.zeros((n_y, self.order + n_u))
        for i in np.flatnonzero(each(model.outputs, "integrating")).tolist():
            self._levels[i, places[Tap("output", i, 1)]] = 1

        # Each entry of the next state is one entry of [x, u, y, e, s(t+1)].
        first = self.order + n_u
        places |= {Tap("output", i, 0): first + i for i in range(n_y)}
        places |= {Tap("residual", i, 0): first + n_y + i for i in range(n_y)}
        newer = [places[tap._replace(lag=tap.lag - 1)] for tap in self._lags]
        self._sources = np.array([*newer, *(first + 2 * n_y + np.arange(model.states))], dtype=int)

    @property
    def state_names(self) -> tuple[str, ...]:
        """A label for each entry of the state."""
        names = {
            "input": self.model.input_names,
            "output": self.model.output_names,
            "residual": [f"residual({name})" for name in self.model.output_names],
        }
        lags = (f"{names[kind][i]}[t-{lag}]" for kind, i, lag in self._lags)
        return (*lags, *(f"hidden[{k}]" for k in range(self.model.states)))

    def output(self, x: ArrayLike, u: ArrayLike = ()) -> Floats:
        """The prediction of y(t)."""
        return self._predict(self._joined(x, u))[0]

    def update(self, x: ArrayLike, u: ArrayLike = (), y: ArrayLike | None = None) -> Floats:
        """x(t+1) in a free run or, given the measured `y`, corrected by it as by an observer."""
        w = self._joined(x, u)
        predicted, hidden = self._predict(w)
        seen = predicted if y is None else vector(y, len(self._scale), "y")
        return self._next(w, seen, seen - predicted, hidden)

    def jacobians(self, x: ArrayLike, u: ArrayLike = ()) -> Jacobians:
        """The analytic derivatives of a free run. An output held at a limit has none."""
        w, n, n_y = self._joined(x, u), self.order, len(self._scale)
        y = self._predict(w)[0]
        rows = self._network.slope(self._taps(w)) @ self._to_taps
        free = ((self._low < y) & (y < self._high))[..., None]
        output = free * (self._levels + self._scale[:, None] * rows[..., :n_y, :])
        itself = np.broadcast_to(np.eye(w.shape[-1]), (*w.shape, w.shape[-1]))
        stacked = np.concatenate([itself, output, 0 * output, rows[..., n_y:, :]], axis=-2)
        update = stacked[..., self._sources, :]
        return Jacobians(update[..., :n], update[..., n:], output[..., :n], output[..., n:])

    def at_rest(self, u: ArrayLike, y: ArrayLike, hidden: ArrayLike | None = None) -> Floats:
        """The state in which the inputs have always been `u` and the outputs `y`."""
        n_u, n_y, n_s = len(self.model.inputs), len(self._scale), self.model.states
        hidden = np.zeros(n_s) if hidden is None else vector(hidden, n_s, "the hidden state")
        values = _side_by_side(vector(u, n_u, "u"), vector(y, n_y, "y"), np.zeros(n_y), hidden)
        first = {"input": 0, "output": n_u, "residual": n_u + n_y}
        places = [first[kind] + i for kind, i, _ in self._lags]
        return values[..., [*places, *range(n_u + 2 * n_y, values.shape[-1])]]

    def state(self, u: ArrayLike | None, y: ArrayLike) -> Floats:
        """The state after the logged rows `u` and `y`, from which `Model.simulate` would go on."""
        model = self.model
        inputs, outputs = checked_signals(model, u, y)
        if not (len(outputs) and np.isfinite(inputs).all() and np.isfinite(outputs).all()):
            raise RbfEdgeError("the state needs one or more rows, with no value missing")
        scaled = (inputs - each(model.inputs, "offset")) / each(model.inputs, "scale")
        x = self.at_rest(inputs[0], outputs[0])
        for t, seen in enumerate(outputs):
            w = np.concatenate([x, inputs[t]])
            predicted, hidden = self._predict(w)
            error = seen - predicted
            if t < len(model.start):
                moved = (seen - self._levels @ w - self._offset) / self._scale
                hidden += model.start[t] @ [1, *scaled[t], *moved, *(error / self._scale)]
            x = self._next(w, seen, error * (t >= max(model.warmup, 1)), hidden)
        return x

    def _joined(self, x: ArrayLike, u: ArrayLike) -> Floats:
        return _side_by_side(vector(x, self.order, "x"), vector(u, len(self.model.inputs), "u"))

    def _taps(self, w: Floats) -> Floats:
        return np.asarray(w @ self._to_taps.T - self._tap_offsets)

    def _predict(self, w: Floats) -> tuple[Floats, Floats]:
        """y_hat(t) and s(t+1)."""
        rows, n_y = self._network(self._taps(w)), len(self._scale)
        y = w @ self._levels.T + self._offset + self._scale * rows[..., :n_y]
        return y.clip(self._low, self._high), rows[..., n_y:]

    def _next(self, w: Floats, y: Floats, error: Floats, hidden: Floats) -> Floats:
        residual = error.clip(-self._bound, self._bound)
        return _side_by_side(w, y, residual, hidden)[..., self._sources]


def order(model: Model) -> int:
    """The length of the state vector."""
    return len(_stored_lags(model)) + model.states


def each(signals: Sequence[Signal], attribute: str) -> Floats:
    """One attribute of every signal."""
    return np.array([getattr(signal, attribute) for signal in signals], dtype=float)


def vector(values: Any, size: int, name: str) -> Floats:
    """`values` with a last axis of length `size`."""
    try:
        array = np.atleast_1d(np.asarray(values, dtype=float))
    except TypeError, ValueError:
        raise RbfEdgeError(f"{name} must be real numbers") from None
    if array.shape[-1] != size:
        raise RbfEdgeError(f"{name} has shape {array.shape}; its last axis must have length {size}")
    return array


def _side_by_side(*parts: Floats) -> Floats:
    """The parts joined along their last axis, the others being broadcast."""
    batches = {part.shape[:-1] for part in parts}
    if len(batches) > 1:
        batch = np.broadcast_shapes(*batches)
        parts = tuple(np.broadcast_to(part, (*batch, part.shape[-1])) for part in parts)
    return np.concatenate(parts, axis=-1)


def _stored_lags(model: Model) -> list[Tap]:
    """Every lag from 1 to the longest read. An increment reaches one level further back."""
    depths = {("output", i): 0 for i in range(len(model.outputs))}
    for kind, i, lag in model.taps.all:
        depths[kind, i] = max(depths.get((kind, i), 0), lag)
    for i, output in enumerate(model.outputs):
        depths["output", i] += output.integrating
    return [
        Tap(kind, i, lag)  # type: ignore[arg-type]
        for (kind, i), depth in depths.items()
        for lag in range(1, depth + 1)
    ]


def _tap_map(model: Model, places: dict[Tap, int]) -> tuple[Floats, Floats]:
    """The matrix and the offsets of v = matrix @ [x, u] - offsets."""
    taps, n = len(model.taps), order(model)
    matrix = np.zeros((taps + model.states, n + len(model.inputs)))
    offsets = np.zeros(len(matrix))
    for k, tap in enumerate(model.taps.all):
        signal = (model.inputs if tap.kind == "input" else model.outputs)[tap.signal]
        matrix[k, places[tap]] = 1 / signal.scale
        if tap.kind != "residual":
            offsets[k] = signal.offset / signal.scale
        if tap.kind == "output" and model.outputs[tap.signal].integrating:
            matrix[k, places[tap._replace(lag=tap.lag + 1)]] = -1 / signal.scale
    matrix[taps:, n - model.states : n] = np.eye(model.states)
    return matrix, offsets
