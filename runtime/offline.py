"""Running a frozen model over whole records."""

import sys
import weakref
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .arrays import Floats, as_columns, finite_runs
from .core import Stepper, best_build
from .errors import RbfEdgeError
from .layout import lay_out
from .learning import Rule
from .options import check_count

if TYPE_CHECKING:
    from .model import Model

__all__ = [
    "MAX_HORIZON",
    "by_name",
    "checked_inputs",
    "checked_signals",
    "predict",
    "shaped_like",
    "simulate",
]

MAX_HORIZON = 100_000
MAX_ROWS = 1 << 30  # of a free run


class _Idle(NamedTuple):
    cores: list[Stepper]
    model: weakref.ref[Model]  # its callback drops this entry before the id can be used again


# Binding a model takes longer than predicting a few hundred rows, so idle cores are kept, under
# the model's id for as long as it lives.
_idle: dict[int, _Idle] = {}


def predict(model: Model, u: Any, y: Any, horizon: int) -> Any:
    """See `Model.predict`."""
    horizon = check_count("horizon", horizon, 1, MAX_HORIZON)
    inputs, outputs = checked_signals(model, u, y)
    predicted = np.full_like(outputs, np.nan)
    core = _borrow(model)
    for rows in finite_runs(inputs, outputs):
        core._reset()
        core._predict_ahead(inputs[rows], outputs[rows], horizon, predicted[rows])
    _idle[id(model)].cores.append(core)
    return shaped_like(model, y, predicted)


def simulate(model: Model, u: Any, y: Any) -> Any:
    """See `Model.simulate`."""
    core = _borrow(model)
    simulated = core._simulate(u, y)  # checks in Python take as long as a thousand rows
    if simulated is None:
        y = [y] if np.isscalar(y) else y
        simulated = shaped_like(model, y, core._simulate(*_checked_start(model, u, y)), rows_of=u)
    _idle[id(model)].cores.append(core)
    return simulated


def _checked_start(model: Model, u: Any, y: Any) -> tuple[Floats, Floats]:
    """The inputs and the first outputs of a free run."""
    first = as_columns(by_name(y, model.output_names), "outputs", len(model.outputs))
    if isinstance(u, int) and not model.inputs:
        u = np.zeros((check_count("the number of rows", u, 0, MAX_ROWS), 0))
    if u is None:
        raise RbfEdgeError("simulate needs u; for a model without inputs give the number of rows")
    inputs, given = checked_inputs(model, u), len(first)
    if not 0 < given <= len(inputs):
        raise RbfEdgeError(
            f"got {given} starting outputs for {len(inputs)} rows of input; "
            f"give the first few, such as y[:{max(model.warmup, 1)}]"
        )
    check_count("the number of rows", len(inputs), 0, MAX_ROWS)
    return np.require(inputs, requirements="A"), np.require(first, requirements="A")


def _borrow(model: Model) -> Stepper:
    """A core for this caller alone, so that threads can share a model."""
    try:
        return _idle[id(model)].cores.pop()
    except KeyError:  # weakref.finalize would not do: it stops working as the program exits
        _idle.setdefault(id(model), _Idle([], weakref.ref(model, partial(_idle.pop, id(model)))))
    except IndexError:
        pass
    stepper, lanes = best_build(model)
    layout = lay_out(model, Rule("off"), lanes)
    return stepper(layout.sizes, layout.tables)


def checked_inputs(model: Model, u: Any) -> Floats:
    """`u` as (N, inputs)."""
    return as_columns(by_name(u, model.input_names), "inputs", len(model.inputs))


def checked_signals(model: Model, u: Any, y: Any) -> tuple[Floats, Floats]:
    """`u` and `y` as (N, inputs) and (N, outputs)."""
    outputs = as_columns(by_name(y, model.output_names), "outputs", len(model.outputs))
    inputs = checked_inputs(model, np.zeros((len(outputs), 0)) if u is None else u)
    if len(inputs) != len(outputs):
        raise RbfEdgeError(
            f"u has {len(inputs)} rows and y has {len(outputs)}; give both for every sample"
        )
    return inputs, outputs


def by_name(values: Any, names: tuple[str, ...], labels: Any = None) -> Any:
    """A table that has columns of these names gives those; one with none of them goes by position.

    For a single row of a table, pass its `labels`.
    """
    labels = getattr(values, "columns", None) if labels is None else labels
    if labels is None:
        return values
    missing = [name for name in names if name not in labels]
    if 0 < len(missing) < len(names):
        raise RbfEdgeError(
            f"there is no column {missing[0]!r} among {list(labels)}; "
            f"name the columns {list(names)}, or pass an array in that order"
        )
    return values if missing else values[list(names)]


def shaped_like(model: Model, y: Any, values: Floats, rows_of: Any = None) -> Any:
    """`values` (N, outputs) in the form of `y`. A pandas result has the index of `rows_of` or y."""
    if type(y) is np.ndarray:
        return values[:, 0] if y.ndim == 1 else values
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(y, pandas.Series | pandas.DataFrame):
        return values[:, 0] if np.ndim(y) < 2 else values
    labelled = y if rows_of is None else rows_of
    index = labelled.index if isinstance(labelled, pandas.Series | pandas.DataFrame) else None
    if y.ndim == 1:
        return pandas.Series(values[:, 0], index=index, name=y.name)
    return pandas.DataFrame(values, index=index, columns=by_name(y, model.output_names).columns)
