import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Ints = NDArray[np.intp]

def recurse(
    misses: _Floats,
    terms: _Floats,
    factors: _Ints,
    weights: _Floats,
    bounds: _Floats,
    rows: _Ints,
    ages: _Ints,
    residuals: _Floats,
) -> float: ...
