import numpy as np
from numpy.typing import NDArray

def format_rows(
    blocks: tuple[NDArray[np.float64], ...],
    codes: NDArray[np.uint8] | None = ...,
    words: tuple[bytes, ...] = ...,
) -> bytes: ...
def split_columns(
    values: NDArray[np.float64], first: int, second: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
def any_marked(marks: NDArray[np.uint8]) -> bool: ...
