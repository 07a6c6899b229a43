"""Training epochs on the same update that a running model learns with."""

import numpy as np

from .arrays import Floats, as_columns
from .core import best_build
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
        self._taps = len(model.taps) + model.states
        stepper, lanes = best_build(model)
        layout = lay_out(model, Rule("sgd", move), lanes)
        self._core = stepper(layout.sizes, layout.tables)
        self._learnt = Learnt(model, layout, lanes, self._core._bytes("learnt").view(np.float64))

    def epoch(self, taps: Floats, targets: Floats) -> float:
        """One step for each row. Returns the mean squared error.

        `taps` holds v(t) in each row and `targets` holds y(t), both scaled. A rate that diverges
        gives an error that is huge or NaN.
        """
        taps = as_columns(taps, "taps", self._taps)
        targets = as_columns(targets, "outputs", len(self._model.outputs))
        if not 0 < len(taps) == len(targets):
            raise RbfEdgeError("an epoch needs one or more rows of taps, and a target for each")
        return self._core._descend(taps, targets, self.rate) / targets.size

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
