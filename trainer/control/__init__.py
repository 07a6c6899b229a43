"""A model in the forms that control design needs."""

from .dynamics import Dynamics, Jacobians
from .steady import Equilibrium, StaticCurve, equilibrium, static_curve
from .systems import control_system, linearize

__all__ = [
    "Dynamics",
    "Equilibrium",
    "Jacobians",
    "StaticCurve",
    "control_system",
    "equilibrium",
    "linearize",
    "static_curve",
]
