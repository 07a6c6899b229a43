import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def epoch(
    taps: _Floats,
    targets: _Floats,
    centres: _Floats,
    widths: _Floats,
    weights: _Floats,
    bias: _Floats,
    rate: float,
    move_widths: bool,
) -> float: ...
