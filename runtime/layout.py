"""A model as the sizes and tables that the C step core reads, on the host and in firmware."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Floats
from .learning import Rule

if TYPE_CHECKING:
    from .model import Model

__all__ = ["INDEX_TABLES", "Layout", "lay_out", "regressor_places"]

RANGE_MARGIN = 0.05  # of the training range: a signal further out than this is out of range
INDEX_TABLES = ("heads", "sources", "tap_inputs", "subset", "terms", "integrating")
LOG2E = math.log2(math.e)
_UNBOUNDED = (-math.inf, math.inf)
_SLACK = 64  # the least number of samples between two copies of the host's sliding lags
_NOWHERE = 1e100  # the centre of the units that fill up the last lanes


@dataclass(frozen=True)
class Layout:
    """What the core calls `RBF(NAME)` and `RBF(name)`. Tables are flat, of doubles or of int32."""

    sizes: dict[str, int]
    tables: dict[str, NDArray[Any]]


def lay_out(model: Model, rule: Rule, lanes: int = 1) -> Layout:
    """Arrange `model`, learning by `rule`, for a core that takes `lanes` values at a time."""
    sizes: dict[str, int] = {}
    tables: dict[str, NDArray[Any]] = {}
    for part in (_signals(model, lanes), _lags(model), _network(model, lanes)):
        sizes |= part.sizes
        tables |= part.tables
    learning = _learning(model, rule, sizes, lanes)
    return Layout(sizes | learning.sizes, tables | learning.tables)


def _reals(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64).ravel()


def _indices(values: ArrayLike) -> NDArray[np.int32]:
    return np.asarray(values, dtype=np.int32)


def _room(count: int, lanes: int) -> int:
    return -(-count // lanes) * lanes


def _banded(matrix: Floats, lanes: int, fill: ArrayLike = 0.0) -> Floats:
    """The matrix in bands of `lanes` rows, each band column by column."""
    rows, columns = matrix.shape
    padded = np.full((_room(rows, lanes), columns), fill)
    padded[:rows] = matrix
    return padded.reshape(len(padded) // lanes, lanes, columns).transpose(0, 2, 1).ravel()


def _windows(rows: ArrayLike, lanes: int, fill: ArrayLike = 0.0) -> Floats:
    """For each row, the band of `lanes` rows that starts with it."""
    matrix = np.asarray(rows, dtype=np.float64)
    padded = np.vstack([matrix, np.full((lanes, matrix.shape[1]), fill)])
    return _banded(padded[np.add.outer(range(len(matrix)), range(lanes)).ravel()], lanes)


def _signals(model: Model, lanes: int) -> Layout:
    signals, outputs = (*model.inputs, *model.outputs), model.outputs
    margins = [RANGE_MARGIN * (s.high - s.low) for s in signals]
    ranges = [(s.low - m, s.high + m) for s, m in zip(signals, margins, strict=True)]
    # A model that was never measured on data learns as if it fitted badly.
    noise = [y.noise or 1e-3 * y.residual_bound for y in outputs]
    # The core calls 8 times this a spike. What training saw is not one.
    quiet = np.maximum(noise, [y.noise_peak / 8 for y in outputs])
    return Layout(
        {
            "INPUTS": len(model.inputs),
            "OUTPUTS": len(outputs),
            "OUTPUT_ROOM": _room(len(outputs), lanes),
            "INTEGRATORS": sum(y.integrating for y in outputs),
            "LIMITED": sum(y.limits != _UNBOUNDED for y in outputs),
        },
        {
            "scaling": _windows([(s.offset, s.scale, 1 / s.scale) for s in signals], lanes),
            "ranges": _windows(ranges, lanes, _UNBOUNDED),
            "limits": _banded(np.array([y.limits for y in outputs]), lanes, _UNBOUNDED),
            "integrating": _indices([y.integrating for y in outputs]),
            "bounds": _reals([y.residual_bound for y in outputs]),
            "noise": _banded(np.array(noise)[:, None], lanes),
            "quiet": _banded(quiet[:, None], lanes, 1.0),
        },
    )


def _lags(model: Model) -> Layout:
    """An input keeps lag 0 onwards and an output lag 1 onwards; so do residuals, in the memory."""
    taps, n_u = model.taps, len(model.inputs)
    lengths = [1 + max((1, *lags)) for lags in taps.inputs]
    lengths += [max((1, *lags)) for lags in taps.outputs]
    heads = np.cumsum([0, *lengths]).tolist()
    residual_lags = max((lag for lags in taps.residuals for lag in lags), default=0)
    past = residual_lags * len(model.outputs)
    first = {
        "input": heads,
        "output": [head - 1 for head in heads[n_u:]],
        "residual": [r * residual_lags - 1 for r in range(len(model.outputs))],
    }
    sources = [first[kind][signal] + lag for kind, signal, lag in taps.all]
    signal_taps = len(taps.columns("output", "input"))
    return Layout(
        {
            "WARMUP": model.warmup,
            "LAGS": heads[-1],
            "LAG_ROOM": 2 * heads[-1] + _SLACK,
            "RESIDUAL_LAGS": residual_lags,
            "STATES": model.states,
            "MEMORY": past + model.states,
            "MEMORY_ROOM": len(taps) + past + model.states,
            "MEMORY_IN_ORDER": int(sources[signal_taps:] == list(range(past))),
            "TAPS": len(taps) + model.states,
            "OUTPUT_TAPS": len(taps.columns("output")),
            "SIGNAL_TAPS": signal_taps,
        },
        {
            "heads": _indices(heads),
            "sources": _indices([*sources, *range(past, past + model.states)]),
            "tap_inputs": _indices([tap.signal for tap in taps.all if tap.kind == "input"]),
        },
    )


def _has_flat_unit(model: Model, lanes: int) -> bool:
    """Whether psi's 1 comes from a unit of no sharpness in a spare lane, which saves a band.

    The 1 that the core writes after the units then falls in the spare lanes of its array.
    """
    return model.units % lanes > 0 and not model.linear.size


def _network(model: Model, lanes: int) -> Layout:
    rows, n_z = len(model.bias), model.centres.shape[1]
    projected = bool(model.units and model.projection.size)
    picked = bool(model.units) and not projected and model.subset != tuple(range(n_z))
    one_width = bool((model.widths == model.widths[:, :1]).all())
    sharpness = LOG2E / (model.widths[:, :1] if one_width else model.widths) ** 2
    centres = model.centres
    if _has_flat_unit(model, lanes):
        centres, sharpness = (np.pad(table, [(0, 1), (0, 0)]) for table in (centres, sharpness))
    start = [_banded(gains, lanes) for gains in model.start] if model.states else []
    return Layout(
        {
            "ROWS": rows,
            "ROW_ROOM": _room(rows, lanes),
            "UNITS": _room(model.units, lanes),
            "Z": n_z,
            "Z_ROOM": _room(n_z, lanes) if projected or picked else 0,
            "PROJECTED": int(projected),
            "PICKED": int(picked),
            "ONE_WIDTH": int(one_width),
            "LINEAR": int(model.linear.size > 0),
            "TERMS": len(model.terms),
            "START": len(start),
            "START_STRIDE": len(start[0]) if start else 0,
            "FACTORS": max(len(model.terms), model.start.shape[2] if start else 0),
            "MATRICES": int(
                projected or model.linear.size > 0 or len(model.terms) + len(start) > 0
            ),
        },
        {
            "bias": _banded(model.bias[:, None], lanes),
            "linear": _banded(model.linear, lanes),
            "projection": _banded(model.projection, lanes),
            "subset": _indices(model.subset),
            "centres": _banded(centres, lanes, _NOWHERE),
            "sharpness": _banded(sharpness, lanes, 1.0),
            "weights": _banded(model.weights.T, lanes),
            "terms": _indices([k for term in model.terms for k in (len(term), *term)]),
            "term_weights": _banded(model.term_weights, lanes),
            "start": _reals(start),
        },
    )


def regressor_places(model: Model, lanes: int) -> NDArray[np.intp]:
    """Where the units, the bias and the learnt input taps stand in the core's psi."""
    taps = len(model.taps.columns("input")) if model.linear.size else 0
    one = model.units if _has_flat_unit(model, lanes) else _room(model.units, lanes)
    return np.concatenate([np.arange(model.units), one + np.arange(1 + taps)])


def _prior(model: Model, rule: Rule, places: NDArray[np.intp], lanes: int) -> Floats:
    """The covariance, each row up to the lanes that hold its diagonal, and then 3 spare rows."""
    size = int(places[-1]) + 1
    full = np.zeros((size, _room(size, lanes)))
    full[np.ix_(places, places)] = rule.covariance(model, len(places))
    bands = np.arange(full.shape[1]) // lanes
    return np.concatenate([full[bands <= bands[:size, None]], np.zeros(3 * len(bands))])


def _learning(model: Model, rule: Rule, sizes: dict[str, int], lanes: int) -> Layout:
    on, n_y = rule.adapt != "off", len(model.outputs)
    places = regressor_places(model, lanes)
    regressors = _room(int(places[-1]) + 1, lanes)
    gains = model.sensitivity.shape[1] if on and model.sensitivity.size else 0
    shifts = sizes["UNITS"] * sizes["Z"] if on and rule.move != "none" else 0
    # Without a twin, the trained model's error is read off the adapting model's own units.
    twins = 1 + gains if on and (gains or shifts or sizes["MEMORY"]) else 0
    first_shift = n_y * regressors + gains
    prior = _prior(model, rule, places, lanes) if rule.adapt == "rls" else np.zeros(0)
    return Layout(
        {
            "LEARNT": first_shift + shifts + (sizes["UNITS"] if shifts else 0) if on else 0,
            "LEARNT_TAPS": len(places) - model.units - 1,
            "REGRESSORS": regressors,
            "USED_REGRESSORS": int(places[-1]) + 1,
            "EXCITERS": len(model.inputs) or n_y,
            "PLACES": 2 * (len(model.inputs) or n_y),
            "GAINS": gains,
            "FIRST_GAIN": n_y * regressors,
            "SHIFTS": shifts,
            "FIRST_SHIFT": first_shift,
            "STRETCHING": int(rule.move == "full"),
            "FIRST_STRETCH": first_shift + shifts,
            "TWINS": twins,
            "TWIN_ROWS": sizes["OUTPUT_ROOM"] * max(twins, 1),
            "TWIN_MEMORY": twins * sizes["MEMORY"],
            "COVARIANCE": prior.size,
        },
        {
            "rates": _reals(rule.rates(model)),
            "gain_scales": _reals(rule.gain_scales(model) if gains else []),
            "prior": prior,
        },
    )
