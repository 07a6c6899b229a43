from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

MAX_LINE: int

def split(line: bytes, separator: bytes) -> list[tuple[bytes, float | None]]: ...

class LineScanner:
    lines: int
    blank: int
    used: int
    abandoned: int
    def __init__(self, other: Callable[[bytes], None]) -> None: ...
    def configure(
        self,
        separator: bytes,
        labels: Sequence[bytes],
        places: Sequence[int],
        spread: bool = ...,
        grouping: bytes = ...,
    ) -> None: ...
    def feed(self, data: bytes) -> None: ...
    def offer(self, line: bytes) -> bool: ...
    def cut(self) -> bytes: ...
    def mark(self, mark: int) -> None: ...
    def take(self) -> tuple[NDArray[np.float64], NDArray[np.uint8]]: ...
