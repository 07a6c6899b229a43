"""Simulated plants, and the signals that excite them or a real one."""

from .base import Plant
from .excitation import SIGNALS, excite
from .neutralisation import Neutralisation
from .tank import Tank

__all__ = ["PLANTS", "SIGNALS", "Neutralisation", "Plant", "Tank", "excite"]

PLANTS: dict[str, type[Plant]] = {"tank": Tank, "ph": Neutralisation}
