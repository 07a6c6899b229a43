import numpy as np
from numpy.typing import NDArray

class FrameScanner:
    frames: int
    used: int
    width: int
    def feed(self, data: bytes) -> tuple[NDArray[np.float64], NDArray[np.uint8]]: ...
    def cut(self) -> None: ...
