"""Array types, and the conversion of users' signals to them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import RbfEdgeError

__all__ = ["Floats", "as_columns", "finite_runs"]

Floats = NDArray[np.float64]


def as_columns(values: Any, what: str, count: int | None = None) -> Floats:
    """`values`, of shape (N,) or (N, k), as C-ordered doubles of shape (N, k).

    `what` names the signals in errors ("inputs"); `count` is the k that is required.
    """
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":  # complex numbers, durations and dates
            raise TypeError
        if array.dtype == object and hasattr(values, "iloc"):
            array = values.astype(float)  # only pandas can turn its NA into NaN
        if hasattr(values, "filled"):
            array = values.astype(float).filled(np.nan)  # a masked value is a missing one
        array = np.asarray(array, dtype=np.float64, order="C")
    except OverflowError, TypeError, ValueError:
        raise RbfEdgeError(f"the {what} must be real numbers, one row per sample") from None
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2:
        raise RbfEdgeError(f"the {what} have shape {array.shape}; give (N,) or (N, k)")
    if count is not None and array.shape[1] != count:
        raise RbfEdgeError(
            f"the model has {count} {what if count != 1 else what.removesuffix('s')} but got "
            f"{array.shape[1]}; give one column per signal and one row per sample"
        )
    return array


def finite_runs(u: Floats, y: Floats) -> list[slice]:
    """The stretches of rows in which no input or output is missing."""
    if np.isfinite(u).all() and np.isfinite(y).all():
        return [slice(0, len(y))] if len(y) else []
    whole = np.isfinite(u).all(axis=1) & np.isfinite(y).all(axis=1)
    edges = np.flatnonzero(np.diff(whole, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
