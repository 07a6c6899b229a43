"""A model as a system of SciPy or of python-control."""

from typing import Any

from numpy.typing import ArrayLike

from rbfedge.runtime import Model, RbfEdgeError

from .dynamics import Dynamics
from .steady import equilibrium

__all__ = ["control_system", "linearize"]


def linearize(
    model: Model,
    u: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    x: ArrayLike | None = None,
) -> Any:
    """The discrete `scipy.signal.StateSpace` for small deviations from an operating point.

    The point is `equilibrium(model, u, y)`, or the state `x` of `Dynamics` under the input `u`.
    `dt` is the model's sample time, or 1 if it has none.
    """
    from scipy.signal import StateSpace

    if x is None:
        x, u, *_ = equilibrium(model, u, y)
    elif y is not None:
        raise RbfEdgeError("the state x settles the outputs; give x and u, without y")
    matrices = Dynamics(model).jacobians(x, () if u is None else u)
    return StateSpace(*matrices, dt=model.sample_time or 1.0)


def control_system(model: Model, name: str | None = None) -> Any:
    """The model as a discrete `control.NonlinearIOSystem`, over the state of `Dynamics`."""
    try:
        import control
    except ImportError:
        raise RbfEdgeError(
            "python-control is not installed; run pip install 'rbfedge[control]'"
        ) from None

    dynamics = Dynamics(model)
    return control.nlsys(
        lambda t, x, u, params: dynamics.update(x, u),
        lambda t, x, u, params: dynamics.output(x, u),
        inputs=_labels(model.input_names),
        outputs=_labels(model.output_names),
        states=_labels(dynamics.state_names),
        dt=model.sample_time or 1.0,
        name=name,
    )


def _labels(names: tuple[str, ...]) -> list[str]:
    """python-control reserves the dot for `system.signal`."""
    return [name.replace(".", "_") for name in names]
