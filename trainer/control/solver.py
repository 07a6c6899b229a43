"""Solving for the points at which a model stands still."""

import numpy as np
from numpy.typing import NDArray

from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats

from .dynamics import Dynamics, each

__all__ = ["find_rests", "parts"]

Flags = NDArray[np.bool_]

SETTLING_STEPS = (300, 3000)  # a free run picks the basin; the longer is for where that fails
SOLVER_STEPS = 25
DAMPINGS = 0.5 ** np.arange(10)
TOLERANCE = 1e-9  # on the change in one step, on the model's scale


def find_rests(dynamics: Dynamics, guesses: Floats, free: Flags) -> tuple[Floats, Flags, Flags]:
    """Move the `free` entries of each guess [u, y] to a rest.

    Returns the points [u, y, s], which of them are at rest, and which of those are stable.
    """
    model = dynamics.model
    u, y, _ = parts(model, guesses)
    hold, free = ~free[u.shape[1] :], np.append(free, np.ones(model.states, dtype=bool))
    points = np.zeros((len(guesses), len(free)))
    found, stable = np.zeros((2, len(guesses)), dtype=bool)
    for steps in SETTLING_STEPS:
        left = np.flatnonzero(~stable)
        for k, settled in zip(left, _settled(dynamics, u[left], y[left], hold, steps), strict=True):
            point = _newton(dynamics, settled, free)
            if np.abs(_drift(dynamics, point)).max() < TOLERANCE:
                points[k], found[k], stable[k] = point, True, _is_stable(dynamics, point)
        if stable.all():
            break
    return points, found, stable


def parts(model: Model, points: Floats) -> list[Floats]:
    """A point is [u, y, s]: all that it takes to state a rest."""
    return np.split(points, np.cumsum([len(model.inputs), len(model.outputs)]), axis=-1)


def _settled(dynamics: Dynamics, u: Floats, y: Floats, hold: Flags, steps: int) -> Floats:
    """The points that runs from `y` reach. Outputs to `hold`, and integrating ones, stay put."""
    hold = hold | each(dynamics.model.outputs, "integrating").astype(bool)
    x = dynamics.at_rest(u, y)
    with np.errstate(all="ignore"):  # an unstable model may overflow
        for _ in range(steps):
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
    u, y, hidden = parts(model, point)
    x = dynamics.at_rest(u, y, hidden)
    moved = dynamics.update(x, u)[dynamics.order - model.states :] - hidden
    return np.append((dynamics.output(x, u) - y) / each(model.outputs, "scale"), moved)


def _drift_slope(dynamics: Dynamics, point: Floats) -> Floats:
    """The derivative of `_drift` by the point."""
    model, n_u = dynamics.model, len(dynamics.model.inputs)
    u, y, hidden = parts(model, point)
    A, B, C, D = dynamics.jacobians(dynamics.at_rest(u, y, hidden), u)
    itself, last = np.eye(len(point)), slice(dynamics.order - model.states, None)
    x_by_point = dynamics.at_rest(*parts(model, itself)).T  # at_rest is linear
    reached = np.vstack([C, A[last]]) @ x_by_point + np.vstack([D, B[last]]) @ itself[:n_u]
    slope: Floats = (reached - itself[n_u:]) / _scales(model)[n_u:, None]
    return slope


def _newton(dynamics: Dynamics, point: Floats, free: Flags) -> Floats:
    """Damped Newton steps. The pseudo-inverse covers too many unknowns, or too few.

    Progress is judged by the length of the next step (Deuflhard's natural monotonicity test): a
    slow mode drifts little even far from rest, so the drift itself is a poor guide.
    """
    scales = _scales(dynamics.model) * free
    for _ in range(SOLVER_STEPS):
        inverse = np.linalg.pinv(_drift_slope(dynamics, point) * scales)
        step = -inverse @ _drift(dynamics, point)
        length = np.linalg.norm(step)
        if length < TOLERANCE:
            return np.asarray(point + scales * step)
        for damping in DAMPINGS:
            tried = point + damping * scales * step
            if np.linalg.norm(inverse @ _drift(dynamics, tried)) < length:
                break
        else:
            break
        point = tried
    return point


def _is_stable(dynamics: Dynamics, point: Floats) -> bool:
    """Whether every pole is inside the unit circle, which an integrator's is not."""
    u, y, hidden = parts(dynamics.model, point)
    poles = np.linalg.eigvals(dynamics.jacobians(dynamics.at_rest(u, y, hidden), u).A)
    return bool((np.abs(poles) < 1 - TOLERANCE).all())
