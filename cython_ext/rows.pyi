import numpy as np
from numpy.typing import NDArray

def format_rows(
    blocks: tuple[NDArray[np.float64], ...],
    codes: NDArray[np.uint8] | None = ...,
    words: tuple[bytes, ...] = ...,
) -> bytes: ...
