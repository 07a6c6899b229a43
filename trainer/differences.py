"""Gradient descent with numerical derivatives, as in Oliveira et al."""

import numpy as np

from rbfedge.cython_ext import differences
from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats

__all__ = ["NumericalDescent"]


class NumericalDescent:
    """`Descent` for a `move` of "centres" or "full", by central differences."""

    def __init__(self, model: Model, move: str, rate: float) -> None:
        self.rate = rate
        self.centres = model.centres.copy()
        self._model, self._move_widths = model, move == "full"
        self._widths = model.widths[:, 0].copy()
        self._weights, self._bias = model.weights.copy(), model.bias.copy()

    def epoch(self, taps: Floats, targets: Floats) -> float:
        """One step for each row. Returns the mean squared error."""
        parameters = self.centres, self._widths, self._weights, self._bias
        total = differences.epoch(taps, targets, *parameters, self.rate, self._move_widths)
        return total / targets.size

    def set_widths(self, width: float) -> None:
        """Give every unit this width."""
        self._widths[:] = width

    def snapshot(self) -> Model:
        """The model as it now stands."""
        widths = np.broadcast_to(np.abs(self._widths)[:, None], self.centres.shape)
        return self._model.replace(
            centres=self.centres, widths=widths, weights=self._weights, bias=self._bias
        )
