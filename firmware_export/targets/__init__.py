"""Building an exported header for a chip, and running it there through a serial port."""

from .building import Sizes
from .catalogue import TARGETS, Target
from .harness import Board, Progress, Steps
from .running import Measurement, emulate, emulated_board, flashed_board, measure

__all__ = [
    "TARGETS",
    "Board",
    "Measurement",
    "Progress",
    "Sizes",
    "Steps",
    "Target",
    "emulate",
    "emulated_board",
    "flashed_board",
    "measure",
]
