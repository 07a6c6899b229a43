"""The Gaussian units in 16 or 32 bits, as core/fixed_kernels.h reads them."""

import math

import numpy as np

from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.layout import LOG2E, Layout

from .conditioning import tap_peaks
from .probe import probe_taps

__all__ = ["FAR", "REAL_BITS", "bits_for", "narrow_units", "wide_units"]

# As in core/fixed.h.
REAL_BITS = 24
FAR = 30

Z_ROOM = 2  # z may go this many times as far as it did in training before it saturates
REACH = 3.4  # widths from the centre at which phi rounds to zero
_INT16, _UINT16 = 2**15 - 1, 2**16 - 1
_KINDS = {
    "round_units": np.int16,
    "slopes": np.int16,
    "intercepts": np.int32,
    "weights": np.int16,
    "row_shifts": np.int32,
    "wide_units": np.int32,
}
_SIZES = ("NARROW", "Z_FRACTION", "Z_REACH", "SLOPE_BITS", "STEEPNESS")
_Parts = tuple[dict[str, int], dict[str, Floats]]


def bits_for(peak: float, most: float) -> int:
    """The largest n for which `peak * 2**n` is at most `most`."""
    return math.floor(math.log2(most / max(peak, 1e-100)))


def narrow_units(model: Model, headroom: int) -> Layout:
    """The sizes and tables of the units in 16 bits, for rows that are 2^headroom too small."""
    v = probe_taps(model)
    peaks = tap_peaks(model, v)
    if model.projection.size:
        z = v @ model.projection.T
        # The probe record may not go as far as the rest of the training did.
        peaks = np.abs(z).max(axis=0) * (peaks / np.abs(v).max(axis=0).clip(0.1)).max(initial=1)
    else:
        z, peaks = v[:, list(model.subset)], peaks[list(model.subset)]
    live = (np.abs(model.centres) + REACH * model.widths).max(axis=0)
    reach = np.clip(np.minimum(Z_ROOM * peaks.clip(2), live).max(), 1, FAR)
    sizes, shapes = _round_units(model, reach) or _oval_units(model, reach, z.mean(axis=0))
    tables = shapes | _weights(model.weights / 2**headroom)
    return _layout(sizes | {"NARROW": z.shape[1]}, tables)


def wide_units(model: Model, headroom: int) -> Layout:
    """The same in 32 bits. The slopes are 2^STEEPNESS too small, if they must be to fit."""
    slopes = math.sqrt(LOG2E) / model.widths
    steepness = min(max(-bits_for(slopes.max(initial=1), 4 * FAR), 0), REAL_BITS)
    points = model.centres.clip(-FAR, FAR)
    values = (slopes * (points - model.centres)).clip(-FAR, FAR)
    lines = np.stack([points, slopes / 2**steepness, values], axis=2)
    table = np.hstack(
        [lines.reshape(model.units, 3 * slopes.shape[1]), model.weights.T / 2**headroom]
    )
    table = np.ldexp(table.clip(-4 * FAR, 4 * FAR), REAL_BITS)
    return _layout({"STEEPNESS": steepness}, {"wide_units": table})


def _layout(sizes: dict[str, int], tables: dict[str, Floats]) -> Layout:
    """These sizes and tables, and empty ones for the kinds of unit that are absent."""
    return Layout(
        dict.fromkeys(_SIZES, 0) | sizes,
        {name: np.rint(tables.get(name, [])).astype(kind).ravel() for name, kind in _KINDS.items()},
    )


def _round_units(model: Model, reach: float) -> _Parts | None:
    """Units of one width each, which take half the multiplications; None if that will not do."""
    if (model.widths != model.widths[:, :1]).any() or np.abs(model.centres).max() > 2 * reach:
        return None
    gaps, count = reach + np.abs(model.centres), model.centres.shape[1]
    bits = min(
        bits_for(gaps.max(), _INT16 - 1),
        bits_for(np.linalg.norm(gaps, axis=1).max(), _UINT16 - count),
    )
    sharpness = LOG2E / model.widths[:, 0] ** 2 * 2.0 ** (32 - 2 * bits)
    n = np.array([min(bits_for(value, _INT16), 31) for value in sharpness])
    if n.min() < 0 or bits < 8 or count > 255:
        return None
    centres = np.rint(np.ldexp(model.centres, bits))
    # The furthest that z can go while each unit's sum of squared gaps fits 32 bits.
    mean = np.abs(centres).mean(axis=1)
    room = np.sqrt(mean**2 + (_UINT16**2 - (centres**2).sum(axis=1)) / count) - mean
    furthest = int(min(room.min(), _INT16 - np.abs(centres).max()))
    return (
        {"ONE_WIDTH": 1, "Z_FRACTION": 1 << (bits - 8), "Z_REACH": furthest},
        {"round_units": np.column_stack([centres, np.ldexp(sharpness, n), n])},
    )


def _oval_units(model: Model, reach: float, middle: Floats) -> _Parts:
    """The lines that give 2^13 sqrt(log2(e)) (z - centre) / width. They are exact at `middle`."""
    z_bits = bits_for(reach, _INT16)
    steepness = 2**13 * math.sqrt(LOG2E) / model.widths
    bits = min(
        bits_for(steepness.max(), (_INT16 - 1) * 2.0**z_bits),
        bits_for(np.abs(steepness * model.centres).max(), 2**29),
    )
    bits = int(np.clip(bits, 0, 16))
    slopes = np.rint(np.ldexp(steepness, bits - z_bits)).clip(0, _INT16)
    intercepts = np.ldexp(steepness * (middle - model.centres) + 0.5, bits)
    intercepts -= slopes * np.ldexp(middle, z_bits)
    return (
        {"ONE_WIDTH": 0, "Z_FRACTION": 1 << (z_bits - 8), "Z_REACH": _INT16, "SLOPE_BITS": bits},
        {"slopes": slopes, "intercepts": intercepts.clip(-(2**30), 2**30)},
    )


def _weights(weights: Floats) -> dict[str, Floats]:
    """Each row times 2^bits. The kernel sums weight times phi in steps of 2^-(bits + 8)."""
    fitting = [min(bits_for(row.max(), _INT16), bits_for(row.sum(), 2**21)) for row in abs(weights)]
    bits = np.clip(fitting, 16 - REAL_BITS, 40)
    integers = np.ldexp(weights, bits[:, None]).clip(-_INT16, _INT16)
    return {"weights": integers.T, "row_shifts": REAL_BITS - 8 - bits}
