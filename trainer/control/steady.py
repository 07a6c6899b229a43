"""Where a model comes to rest."""

import dataclasses
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rbfedge.runtime import Model, RbfEdgeError, Signal
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.options import check_choice, check_count

from .dynamics import Dynamics, each, vector
from .solver import find_rests, parts

__all__ = ["Equilibrium", "StaticCurve", "equilibrium", "static_curve"]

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
    points, found, stable = find_rests(dynamics, guesses, free)
    if not found.any():
        raise RbfEdgeError(
            "the model has no equilibrium there; an integrating output rests only under one "
            "input, so give y and leave u to be solved for"
            if each(model.outputs, "integrating").any() and not free[:n_u].any()
            else "the model has no equilibrium there; choose a point within the training range"
        )
    distance = (np.abs(points[:, :n_u] - guesses[0, :n_u]) / each(model.inputs, "scale")).sum(1)
    best = np.where(found, distance.round(6), np.inf).argmin()
    inputs, outputs, hidden = parts(model, points[best])
    x = dynamics.at_rest(inputs, outputs, hidden)
    return Equilibrium(x, inputs, outputs, bool(stable[best]))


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
    guesses = np.hstack([u, np.tile(y, (len(u), 1))])
    rests, found, stable = find_rests(dynamics, guesses, np.arange(guesses.shape[1]) >= u.shape[1])
    return StaticCurve(u, np.where(found[:, None], parts(model, rests)[1], np.nan), stable)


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
