"""Building an exported header for a chip, and running it there through a serial port."""

from .catalogue import TARGETS, Target
from .harness import Board, Steps
from .running import Measurement, measure

__all__ = ["TARGETS", "Board", "Measurement", "Steps", "Target", "measure"]
