import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

class Dictionary:
    def __init__(
        self,
        x: _Floats,
        centres: _Floats,
        split: int,
        scales: tuple[int, int],
        alpha: float,
        memory: int = ...,
    ) -> None: ...
    def norms(self) -> _Floats: ...
    def correlate(self, vectors: _Floats) -> _Floats: ...
    def column(self, index: int) -> _Floats: ...

def gaussians(x: _Floats, centres: _Floats, widths: _Floats, out: _Floats) -> None: ...
