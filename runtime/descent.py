"""Training epochs on the same update that a running model learns with."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, as_columns
from .core import LANES, Stepper
from .errors import RbfEdgeError
from .layout import lay_out
from .learning import Rule
from .learnt import Learnt
from .model import Model

__all__ = ["Descent"]


class Descent:
    """Per-sample gradient descent on the squared error, with no guards (Oliveira et al.).

    The bias and the weights always learn. `move` adds the "centres", or with "full" each unit's
    width too. `rate` is the paper's alpha, and may be changed between epochs.
    """

    def __init__(self, model: Model, move: str = "full", rate: float = 0.01) -> None:
        self.rate = rate
        self._model = model
        layout = lay_out(model, Rule("sgd", move), LANES)
        self._core = Stepper(layout.sizes, layout.tables)
        self._learnt = Learnt(model, layout, LANES, self._core._bytes("learnt").view(np.float64))

    def epoch(self, taps: Floats, targets: Floats, order: ArrayLike | None = None) -> float:
        """One step for each row, or for the rows in `order`. Returns the mean squared error.

        `taps` holds v(t) in each row and `targets` holds y(t), both scaled. A rate that diverges
        gives an error that is huge or NaN.
        """
        taps = as_columns(taps, "taps", len(self._model.taps) + self._model.states)
        targets = as_columns(targets, "outputs", len(self._model.outputs))
        rows = np.arange(len(taps)) if order is None else np.ascontiguousarray(order, np.intp)
        if not len(rows) or rows.min() < 0 or rows.max() >= min(len(taps), len(targets)):
            raise RbfEdgeError("an epoch needs rows that both the taps and the targets have")
        total = self._core._descend(taps, targets, rows, self.rate)
        return total / (len(rows) * len(self._model.outputs))

    @property
    def centres(self) -> Floats:
        """The centres as they now stand."""
        return self._learnt.centres()

    def set_widths(self, width: float | Floats) -> None:
        """Give the units this width, or these. It needs a `move` other than "none"."""
        self._learnt.stretches[: self._model.units] = width / self._model.widths[:, 0] - 1

    def snapshot(self) -> Model:
        """The model as it now stands."""
        return self._learnt.model()
