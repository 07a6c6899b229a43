import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def solve(matrix: _Floats, vector: _Floats) -> bool: ...
def spectral_radius(matrix: _Floats) -> float: ...

class Simulator:
    def __init__(
        self,
        known: _Floats,  # (N, k): the part of v that does not depend on the parameters
        target: _Floats,  # (N, outputs)
        measured: NDArray[np.uint8],  # (N,): is the target fed back, or the prediction?
        edges: NDArray[np.intc],  # (segments + 1,): where the segments start and end
        cues: _Floats,  # (segments, cues)
        firsts: _Floats,  # (segments, carried): added to the first x that the cues give
        rules: _Floats,  # (outputs, 4): low, high, residual bound, share of an error that lasts
        sources: NDArray[np.intc],  # per tap: a place in [outputs, residuals], or -1 to shift
        sizes: tuple[int, int, int],  # states, units, len(z)
        learnt: int,  # how much of theta is differentiated: all, or up to a or up to P
    ) -> None: ...
    def run(self, theta: _Floats, errors: _Floats, path: _Floats | None = None) -> None: ...
    def accumulate(
        self,
        theta: _Floats,
        weight: _Floats,
        colour: _Floats,
        fold: NDArray[np.uint8],
        grams: _Floats,
    ) -> None: ...
