"""A model in a firmware's arithmetic: its tables, and the same C run inside Python."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rbfedge.cython_ext.dispatch import kernel
from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.layout import INDEX_TABLES, Layout, lay_out
from rbfedge.runtime.learning import Rule
from rbfedge.runtime.offline import checked_signals

if TYPE_CHECKING:
    from rbfedge.cython_ext.target import Target

__all__ = ["Build", "float_build"]

Statuses = NDArray[np.uint8]
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Build:
    """A model as the header computes it. `model` is the model with its parameters rounded."""

    model: Model
    layout: Layout
    precision = "float"

    @property
    def table_bytes(self) -> int:
        """About how much flash the model's data takes."""
        tables = self.layout.tables
        return sum(t.size if name in INDEX_TABLES else t.nbytes for name, t in tables.items())

    def encode(self, u: ArrayLike | None, y: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        """Inputs and outputs, (N, signals), as the C functions take them."""
        inputs, outputs = checked_signals(self.model, u, y)
        with np.errstate(over="ignore"):
            return inputs.astype(np.float32), outputs.astype(np.float32)

    def decode(self, y: NDArray[Any]) -> Floats:
        """Predictions from the C functions, on the user's scale."""
        return y.astype(np.float64)

    def run_encoded(self, u: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], Statuses]:
        """The predictions and statuses of the C step from a fresh state, for encoded signals."""
        checked_signals(self.model, u, y)
        kind = self.layout.tables["scaling"].dtype
        u, y = (np.ascontiguousarray(x, kind) for x in (u, y))
        return self._target().run(u, y)

    def run(self, u: ArrayLike | None, y: ArrayLike) -> tuple[Floats, Statuses]:
        """Like `run_encoded`, on the user's scale."""
        predicted, status = self.run_encoded(*self.encode(u, y))
        return self.decode(predicted), status

    def free_run(self, u: ArrayLike | None, y: ArrayLike, given: int) -> Floats:
        """Step through the first `given` rows, and return the forecast of the rest."""
        inputs, outputs = self.encode(u, y)
        target = self._target()
        target.run(inputs[:given], outputs[:given])
        return self.decode(target.forecast(inputs[given:]))

    def _target(self) -> Target:
        module = kernel("target", self.precision)
        target: Target = module.Target(self.layout.sizes, self.layout.tables)
        return target


def float_build(model: Model, rule: Rule) -> Build:
    """`model` in single precision."""
    layout = lay_out(model, rule)
    tables = {
        name: _single(table) if table.dtype.kind == "f" else table
        for name, table in layout.tables.items()
    }
    return Build(model.replace(linear=_single(model.linear)), Layout(layout.sizes, tables))


def _single(values: Floats) -> NDArray[np.float32]:
    return np.clip(values, -_LARGEST, _LARGEST).astype(np.float32)
