"""Averaging blocks of a board's rows into one sample, alike in training and in a stream."""

from .arrays import Floats

__all__ = ["block_means"]


def block_means(values: Floats, factor: int) -> Floats:
    """The mean of each `factor` rows of `values` (N, k). A last, short block is left out.

    A block that holds a NaN gives NaN.
    """
    blocks = len(values) // factor
    # A running sum adds in one order whatever the array's size and strides, so a stream that
    # gets its rows a few at a time agrees with the whole record to the last bit.
    sums = values[: blocks * factor].reshape(blocks, factor, values.shape[1]).cumsum(axis=1)
    means: Floats = sums[:, -1] / factor
    return means
