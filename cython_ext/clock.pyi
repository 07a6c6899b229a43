import numpy as np
from numpy.typing import NDArray

GAP: int
REBOOT: int

class Clock:
    period: float
    steps: int
    def __init__(self, expected: float = ...) -> None: ...
    def check(self, values: NDArray[np.float64], marks: NDArray[np.uint8]) -> None: ...
