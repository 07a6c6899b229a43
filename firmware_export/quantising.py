"""A model in fixed point. Every scale is a power of two, derived from the model itself."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.layout import INDEX_TABLES, Layout, lay_out
from rbfedge.runtime.learning import Rule

from .accuracy import frozen_deviations
from .build import Build
from .conditioning import condition
from .fixed_units import FAR, REAL_BITS, bits_for, narrow_units, wide_units
from .probe import probe

__all__ = ["VALUE_FAR", "FixedBuild", "fixed_build"]

# As in core/fixed.h.
NO_VALUE = -(2**31)
VALUE_FAR = 2**29

LEVEL_ROOM = 32  # an integrating output may go this many times as far as it did in training
NARROW_SHARE = 0.5  # of the allowed deviation, which leaves a margin for other records
_INT32 = 2**31 - 1


@dataclass(frozen=True)
class FixedBuild(Build):
    """A build in integers. Signal i, inputs first, is passed as its value times `2**bits[i]`."""

    bits: tuple[int, ...]
    precision = "fixed"

    def encode(self, u: ArrayLike | None, y: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        """Inputs and outputs, (N, signals), as the integer interface takes them."""
        values = np.hstack(super().encode(u, y)).astype(np.float64)
        steps = np.ldexp(values, self.bits).clip(-2 * VALUE_FAR, 2 * VALUE_FAR)
        integers = np.where(np.isfinite(values), steps, NO_VALUE).astype(np.int32)
        inputs, outputs = np.hsplit(integers, [len(self.model.inputs)])
        return np.ascontiguousarray(inputs), np.ascontiguousarray(outputs)

    def decode(self, y: NDArray[Any]) -> Floats:
        """Predictions from the integer interface, as the float interface gives them."""
        bits = np.array(self.bits[len(self.model.inputs) :])
        values: Floats = np.ldexp(super().decode(y.astype(np.float32)), -bits)
        return values


def fixed_build(model: Model, rule: Rule) -> FixedBuild:
    """`model` in fixed point, with its units in 16 bits if that is ample, or else in 32."""
    if rule.adapt == "rls" or rule.move != "none":
        raise RbfEdgeError(
            "fixed point has no rls and moves no units; use adapt sgd with move none, or float"
        )
    u, y = probe(model)
    model = model.replace(probe_u=u, probe_y=y)
    scaled = condition(model)
    # An integrator adds up the least bias for longer than any probe record can show.
    narrow = bool(model.units) and not any(output.integrating for output in model.outputs)
    if narrow:
        trial = _quantised(scaled, Rule("off"), narrow)
        found = frozen_deviations(model, trial)
        narrow = all(each.share <= NARROW_SHARE for each in found)
    return _quantised(scaled, rule, narrow)


def _quantised(model: Model, rule: Rule, narrow: bool) -> FixedBuild:
    layout, bits, headroom = lay_out(model, rule), _signal_bits(model), _headroom(model)
    units = (narrow_units if narrow else wide_units)(model, headroom)
    linear = _matrix(model.linear / 2**headroom)
    tables = {
        name: table if name in INDEX_TABLES else _integers(table, REAL_BITS)
        for name, table in layout.tables.items()
        if name not in ("centres", "sharpness")
    }
    tables |= units.tables | _signal_tables(layout, bits)
    tables |= {
        "bias": _integers(model.bias, REAL_BITS - headroom, FAR << REAL_BITS),
        "bounds": _integers(layout.tables["bounds"], REAL_BITS, FAR << REAL_BITS),
        "linear": linear.ravel(),
        "term_weights": _matrix(model.term_weights / 2**headroom).ravel(),
        "projection": _matrix(model.projection).ravel(),
        "start": _matrix(model.start).ravel(),
    }
    stride = model.states * (1 + model.start.shape[2])
    sizes = layout.sizes | units.sizes | {"HEADROOM": headroom, "START_STRIDE": stride}
    rounded = np.ldexp(linear[:, 1:], linear[:, :1] + headroom - 32)
    return FixedBuild(model.replace(linear=rounded), Layout(sizes, tables), tuple(bits.tolist()))


def _matrix(values: Floats) -> NDArray[np.int32]:
    """Each row as n and then its entries times 2^(32 - n), whose sizes add up to under 2^31."""
    total = np.abs(values).sum(axis=-1, keepdims=True)
    n = np.clip(np.frexp(total)[1] + 1, 1, 22)
    entries = np.ldexp(values, 32 - n) / np.maximum(np.ldexp(total, 1 - n), 1)
    return np.concatenate([n, np.rint(entries).clip(-_INT32, _INT32)], axis=-1).astype(np.int32)


def _integers(values: ArrayLike, bits: ArrayLike, most: int = _INT32) -> NDArray[np.int32]:
    scaled = np.rint(np.asarray(values) * np.exp2(np.asarray(bits)))
    return np.asarray(scaled.clip(-most, most).astype(np.int32).ravel())


def _headroom(model: Model) -> int:
    """Bits to spare in the rows, so that no partial sum saturates while the whole is small."""
    rise, fall = model.weights.clip(min=0).sum(axis=1), model.weights.clip(max=0).sum(axis=1)
    largest = np.maximum(FAR / 2 + np.maximum(rise, -fall), np.abs(model.bias)).max()
    return min(max(-bits_for(largest, FAR), 0), REAL_BITS) if model.units else 0


def _signal_bits(model: Model) -> NDArray[np.int_]:
    peaks = [abs(signal.offset) + 32 * signal.scale for signal in (*model.inputs, *model.outputs)]
    for r, output in enumerate(model.outputs):
        if output.integrating:
            levels = np.abs([output.low, output.high, *model.probe_y[:, r]])
            peaks[len(model.inputs) + r] += LEVEL_ROOM * levels[np.isfinite(levels)].max()
    bits = np.array([bits_for(peak, VALUE_FAR) for peak in peaks])
    if np.abs(bits).max() > 90:
        raise RbfEdgeError("a signal is too large or too small for a board; log it in other units")
    return bits


def _signal_tables(layout: Layout, bits: NDArray[np.int_]) -> dict[str, NDArray[Any]]:
    """The tables on the user's scale. The integer scale is m / 2^n, with m from 1/2 to 1."""
    offset, scale, _ = layout.tables["scaling"].reshape(-1, 3).T
    n = np.array([min(bits_for(step, 2**REAL_BITS), REAL_BITS) for step in np.ldexp(scale, bits)])
    m = np.ldexp(scale, bits + n - REAL_BITS)
    scaling = _integers(offset, bits), _integers(m, REAL_BITS), _integers(1 / m, REAL_BITS), n
    output_bits = bits[layout.sizes["INPUTS"] :]
    return {
        "scaling": np.column_stack(scaling).astype(np.int32).ravel(),
        "ranges": _integers(layout.tables["ranges"], bits.repeat(2), VALUE_FAR),
        "limits": _integers(layout.tables["limits"], output_bits.repeat(2), VALUE_FAR),
        "to_integers": np.exp2(bits).astype(np.float32),
        "to_floats": np.exp2(-output_bits).astype(np.float32),
    }
