"""Describes the modules `target_float` and `target_fixed`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Target:
    def __init__(self, sizes: Mapping[str, int], tables: Mapping[str, NDArray[Any]]) -> None: ...
    def run(self, u: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.uint8]]: ...
    def forecast(self, u: NDArray[Any]) -> NDArray[Any]: ...
