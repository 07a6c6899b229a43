"""A model's parameters as tables, on the user's scale wherever they have one."""

from typing import Any

import numpy as np

from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats
from rbfedge.trainer.lags import tap_signals

__all__ = ["linear_table", "noise_table", "projection_table", "unit_table"]

Table = list[dict[str, Any]]


def unit_table(model: Model) -> Table:
    """Each unit's centre, widths and weights, and the ERR, SERR and ESR of its selection."""
    if model.projection.size:
        names = groups = [f"z{k + 1}" for k in range(len(model.projection))]
        offsets, scales = np.zeros(len(names)), np.ones(len(names))
    else:
        subset = list(model.subset)
        names = [_place_names(model)[k] for k in subset]
        groups = [name.rpartition("(")[0] for name in names]
        offsets, scales = _place_scaling(model)[:, subset]
    widths = dict(zip(groups, (model.widths * scales).T, strict=True))
    if any((widths[g] != w).any() for g, w in zip(groups, (model.widths * scales).T, strict=True)):
        widths = dict(zip(names, (model.widths * scales).T, strict=True))
    columns = {
        "unit": np.arange(1, model.units + 1),
        **dict(zip(names, (offsets + model.centres * scales).T, strict=True)),
        **{f"width {name}": values for name, values in widths.items()},
        **_by_row("weight", model, model.weights * _row_scales(model)),
    }
    for name, values in model.provenance.get("selection", {}).items():
        if len(values) == model.units:
            columns[name.upper()] = values
    return _rows(columns)


def linear_table(model: Model) -> Table:
    """The constant, and the coefficient of each tap and hidden state."""
    offsets, scales = _place_scaling(model)
    levels = np.array([output.offset for output in model.outputs] + [0] * model.states)
    constant = levels[:, None] + model.bias[:, None] * _row_scales(model)
    if not model.linear.size:
        constant[np.abs(constant) < 1e-12 * np.abs(levels[:, None])] = 0  # what rounding leaves
        return _rows({"term": ["1"], **_by_row("in", model, constant)}) if constant.any() else []
    slopes = model.linear * _row_scales(model) / scales
    values = np.hstack([constant - slopes @ offsets[:, None], slopes])
    used = values.any(axis=0)
    names = np.array(["1", *_place_names(model)])[used]
    return _rows({"term": names, **_by_row("in", model, values[:, used])})


def projection_table(model: Model) -> Table:
    """The constant and the coefficients of z1, z2 and so on, if the units read a projection."""
    if not model.projection.size:
        return []
    offsets, scales = _place_scaling(model)
    slopes = model.projection / scales
    values = np.column_stack([-slopes @ offsets, slopes])
    used = values.any(axis=0)
    columns = {f"in z{k + 1}": row[used] for k, row in enumerate(values)}
    return _rows({"term": np.array(["1", *_place_names(model)])[used], **columns})


def noise_table(model: Model) -> Table:
    """Each noise term's coefficients. A starred tap counts from its signal's offset."""
    names, (offsets, scales) = _place_names(model), _place_scaling(model)
    labels = [" ".join(names[k] + "*" * bool(offsets[k]) for k in term) for term in model.terms]
    sizes = np.array([scales[list(term)].prod() for term in model.terms])
    values = model.term_weights * _row_scales(model) / sizes
    return _rows({"noise term": labels, **_by_row("in", model, values)})


def _place_names(model: Model) -> list[str]:
    """The name of each place in v(t)."""
    names = []
    for (kind, i, lag), signal in zip(model.taps.all, tap_signals(model), strict=True):
        name = f"e[{signal.name}]" if kind == "residual" else signal.name
        if kind == "output" and model.outputs[i].integrating:
            name = f"d[{name}]"
        names.append(f"{name}(t-{lag})" if lag else f"{name}(t)")
    return names + [f"s{k + 1}(t)" for k in range(model.states)]


def _place_scaling(model: Model) -> Floats:
    """The offset and the scale of each place in v(t), as (2, places)."""
    taps = zip(model.taps.all, tap_signals(model), strict=True)
    pairs = [(0 if tap.kind == "residual" else signal.offset, signal.scale) for tap, signal in taps]
    return np.array(pairs + [(0, 1)] * model.states, dtype=float).reshape(-1, 2).T


def _row_scales(model: Model) -> Floats:
    return np.array([output.scale for output in model.outputs] + [1] * model.states)[:, None]


def _by_row(word: str, model: Model, values: Floats) -> dict[str, Floats]:
    names = [f"d[{y.name}]" if y.integrating else y.name for y in model.outputs]
    names += [f"s{k + 1}(t+1)" for k in range(model.states)]
    return {f"{word} {name}": row for name, row in zip(names, values, strict=True)}


def _rows(columns: dict[str, Any]) -> Table:
    plain = [np.asarray(values).tolist() for values in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*plain, strict=True)]
