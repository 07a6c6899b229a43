"""Averaging a board's rows into the model's samples, as they come."""

import numpy as np

from ..arrays import Floats
from ..decimation import block_means
from .decoder import Marks, stretches

__all__ = ["Blocks"]


class Blocks:
    """Each `factor` rows become one. No block reaches across a break."""

    def __init__(self, factor: int) -> None:
        self._factor = factor
        self._waiting: list[Floats] = []
        self._mark = 0

    def average(self, values: Floats, marks: Marks) -> tuple[Floats, Marks]:
        """The blocks that these rows complete, and their marks."""
        means, block_marks = [], []
        for rows in stretches(marks):
            if marks[rows.start]:
                self._waiting, self._mark = [], max(self._mark, int(marks[rows.start]))
            joined = np.concatenate([*self._waiting, values[rows]])
            means.append(block_means(joined, self._factor))
            block_marks.append(np.zeros(len(means[-1]), np.uint8))
            self._waiting = [joined[len(means[-1]) * self._factor :]]
            if len(means[-1]):
                block_marks[-1][0], self._mark = self._mark, 0
        return np.concatenate(means), np.concatenate(block_marks)
