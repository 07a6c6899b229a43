from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Places = NDArray[np.intp]

class Recursion:
    def __init__(
        self,
        gram: _Floats,
        cross: _Floats,
        rows: int,
        factors: list[tuple[int, int, int]],
        bounds: _Floats,
        ages: _Places,
        ridge: float,
        floor: float,
    ) -> None: ...
    def run(
        self,
        blocks: Iterable[tuple[_Places, _Floats, _Floats, _Floats]],
        theta: _Floats,
        limit: float,
    ) -> float: ...
    def solve(self) -> _Floats: ...
