"""Where a model comes to rest."""

import dataclasses
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rbfedge.runtime import Model, RbfEdgeError, Signal
from rbfedge.runtime.arrays import Floats
from rbfedge.trainer.options import check_choice, check_count

from .dynamics import Dynamics, each, vector

__all__ = ["Equilibrium", "StaticCurve", "equilibrium", "static_curve"]

SETTLING_STEPS = 300  # enough to pick the basin; the solver does the rest
SOLVER_STEPS = 60
TOLERANCE = 1e-9  # on the change in one step, on the model's scale
GUESSES = 9


class Equilibrium(NamedTuple):
    """A state `x` that the input `u` leaves as it is, its output `y`, and whether it attracts."""

    x: Floats
    u: Floats
    y: Floats
    stable: bool


class StaticCurve(NamedTuple):
    """Held inputs `u` (points, inputs) and the outputs `y` at rest, NaN where there is no rest."""

    u: Floats
    y: Floats
    stable: NDArray[np.bool_]


def equilibrium(
    model: Model, u: ArrayLike | None = None, y: ArrayLike | None = None
) -> Equilibrium:
    """The rest under the inputs `u`, or the one that holds the outputs at `y`.

    Give either, or both with NaN for each value to be solved for. Of several equilibria, this
    is the one that a free run from the training mean finds or, where inputs are solved for, the one
    whose inputs are nearest their training mean.
    """
    dynamics, n_u = Dynamics(model), len(model.inputs)
    given = np.concatenate([_given(u, n_u, "u"), _given(y, len(model.outputs), "y")])
    free = np.isnan(given)
    signals = (*model.inputs, *model.outputs)
    spread = np.array([np.linspace(*_span(signal), GUESSES) for signal in signals]).T
    guesses = np.vstack([[_middle(signal) for signal in signals], spread])
    guesses = np.where(free, guesses, given)
    points = _settled(dynamics, guesses[:, :n_u], guesses[:, n_u:], hold=~free[n_u:])
    points, found = _solved(dynamics, points, np.append(free, np.ones(model.states, dtype=bool)))
    if not found.any():
        raise RbfEdgeError(
            "the model has no equilibrium there; an integrating output rests only under one "
            "input, so give y and leave u to be solved for"
            if each(model.outputs, "integrating").any() and not free[:n_u].any()
            else "the model has no equilibrium there; choose a point within the training range"
        )
    points = points[found]
    distance = np.abs(points[:, :n_u] - guesses[0, :n_u])
    point = points[(distance / each(model.inputs, "scale")).sum(axis=1).round(6).argmin()]
    inputs, outputs, hidden = _parts(model, point)
    x = dynamics.at_rest(inputs, outputs, hidden)
    return Equilibrium(x, inputs, outputs, _is_stable(dynamics, point))


def static_curve(
    model: Model,
    along: str | None = None,
    points: int | ArrayLike = 41,
    *,
    hold: Mapping[str, float] | None = None,
    start: ArrayLike | None = None,
) -> StaticCurve:
    """The outputs at rest as one input moves. An integrating output gives its change per sample.

    Parameters
    ----------
    along
        The input's name; by default the first.
    points
        Its values, or how many to spread over its training range.
    hold
        Values of the other inputs by name; by default their training means.
    start
        The outputs to settle from, which matters if there are several equilibria.
    """
    dynamics = Dynamics(_in_increments(model))
    u = _sweep(model, along, points, hold or {})
    y = each(model.outputs, "offset")
    if start is not None:
        y = np.where(each(model.outputs, "integrating"), y, vector(start, len(y), "start"))
    settled = _settled(dynamics, u, np.tile(y, (len(u), 1)), hold=np.zeros(len(y), dtype=bool))
    rests, found = _solved(dynamics, settled, np.arange(settled.shape[1]) >= u.shape[1])
    stable = [ok and _is_stable(dynamics, rest) for rest, ok in zip(rests, found, strict=True)]
    outputs = np.where(found[:, None], _parts(model, rests)[1], np.nan)
    return StaticCurve(u, outputs, np.array(stable, dtype=bool))


def _given(values: ArrayLike | None, size: int, name: str) -> Floats:
    array = np.full(size, np.nan) if values is None else vector(values, size, name)
    if array.ndim > 1 or np.isinf(array).any():
        raise RbfEdgeError(f"{name} must be one finite value per signal, or NaN to solve for it")
    return array


def _span(signal: Signal) -> tuple[float, float]:
    """The training range, or a guess at it for a model that was not trained."""
    if math.isfinite(signal.high - signal.low):
        return signal.low, signal.high
    return signal.offset - 2 * signal.scale, signal.offset + 2 * signal.scale


def _middle(signal: Signal) -> float:
    """A typical value. An integrating output's offset is not one, being that of its increment."""
    return sum(_span(signal)) / 2 if getattr(signal, "integrating", False) else signal.offset


def _in_increments(model: Model) -> Model:
    """The same model, with each integrating output replaced by its increment."""
    unlimited = (-math.inf, math.inf)
    outputs = [
        dataclasses.replace(o, integrating=False, limits=unlimited) if o.integrating else o
        for o in model.outputs
    ]
    return model.replace(outputs=outputs)


def _sweep(
    model: Model, along: str | None, points: int | ArrayLike, hold: Mapping[str, float]
) -> Floats:
    names = model.input_names
    if not names:
        raise RbfEdgeError("a model without inputs has no static curve; use equilibrium(model)")
    along = names[0] if along is None else along
    for name in (along, *hold):
        check_choice("the input", name, names)
    k = names.index(along)
    if np.ndim(points) == 0:
        points = np.linspace(*_span(model.inputs[k]), check_count("points", points, 2, 10_000))
    values = np.ravel(points)
    u = np.tile([hold.get(s.name, s.offset) for s in model.inputs], (len(values), 1)).astype(float)
    u[:, k] = values
    if not np.isfinite(u).all():
        raise RbfEdgeError("points and hold must be finite numbers")
    return u


def _parts(model: Model, points: Floats) -> list[Floats]:
    """A point is [u, y, s]: all that it takes to state a rest."""
    return np.split(points, np.cumsum([len(model.inputs), len(model.outputs)]), axis=-1)


def _settled(dynamics: Dynamics, u: Floats, y: Floats, hold: NDArray[np.bool_]) -> Floats:
    """The points that runs from `y` reach. Outputs to `hold`, and integrating ones, stay put."""
    hold = hold | each(dynamics.model.outputs, "integrating").astype(bool)
    x = dynamics.at_rest(u, y)
    with np.errstate(all="ignore"):  # an unstable model may overflow
        for _ in range(SETTLING_STEPS):
            seen = np.where(hold, y, dynamics.output(x, u)) if hold.any() else None
            x = dynamics.update(x, u, seen)
        reached = np.where(hold, y, dynamics.output(x, u))
    points = np.hstack([u, reached, x[:, dynamics.order - dynamics.model.states :]])
    unmoved = np.hstack([u, y, np.zeros((len(u), dynamics.model.states))])
    bounded = (np.abs(points - unmoved) < 1e3 * _scales(dynamics.model)).all(axis=1, keepdims=True)
    return np.where(bounded, points, unmoved)


def _scales(model: Model) -> Floats:
    return np.append(each((*model.inputs, *model.outputs), "scale"), np.ones(model.states))


def _drift(dynamics: Dynamics, point: Floats) -> Floats:
    """How far y and s move in one step from this point, on the model's scale."""
    model = dynamics.model
    u, y, hidden = _parts(model, point)
    x = dynamics.at_rest(u, y, hidden)
    moved = dynamics.update(x, u)[dynamics.order - model.states :] - hidden
    return np.append((dynamics.output(x, u) - y) / each(model.outputs, "scale"), moved)


def _drift_slope(dynamics: Dynamics, point: Floats) -> Floats:
    """The derivative of `_drift` by the point."""
    model, n_u = dynamics.model, len(dynamics.model.inputs)
    u, y, hidden = _parts(model, point)
    A, B, C, D = dynamics.jacobians(dynamics.at_rest(u, y, hidden), u)
    itself, last = np.eye(len(point)), slice(dynamics.order - model.states, None)
    x_by_point = dynamics.at_rest(*_parts(model, itself)).T  # at_rest is linear
    reached = np.vstack([C, A[last]]) @ x_by_point + np.vstack([D, B[last]]) @ itself[:n_u]
    slope: Floats = (reached - itself[n_u:]) / _scales(model)[n_u:, None]
    return slope


def _solved(
    dynamics: Dynamics, points: Floats, free: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.bool_]]:
    """The points with their `free` entries moved to a rest, and which of them found one."""
    points = np.array([_newton(dynamics, point, free) for point in points])
    return points, np.array([np.abs(_drift(dynamics, p)).max() < TOLERANCE for p in points])


def _newton(dynamics: Dynamics, point: Floats, free: NDArray[np.bool_]) -> Floats:
    """Newton's method with step halving. Least squares covers too many unknowns, or too few."""
    scales = _scales(dynamics.model) * free
    drift, step = _drift(dynamics, point), None
    for _ in range(SOLVER_STEPS):
        if np.abs(drift).max() < 1e-4 * TOLERANCE:
            break
        if step is None:
            step = scales * np.linalg.lstsq(_drift_slope(dynamics, point) * scales, -drift)[0]
        tried = _drift(dynamics, point + step)
        if tried @ tried < drift @ drift:
            point, drift, step = point + step, tried, None
        else:
            step = step / 2
    return point


def _is_stable(dynamics: Dynamics, point: Floats) -> bool:
    """Whether every pole is inside the unit circle, which an integrator's is not."""
    u, y, hidden = _parts(dynamics.model, point)
    poles = np.linalg.eigvals(dynamics.jacobians(dynamics.at_rest(u, y, hidden), u).A)
    return bool((np.abs(poles) < 1 - TOLERANCE).all())
