"""From time stamps to evenly spaced rows: the sample time, gaps and resampling."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.arrays import Floats

from .limits import check_shape

__all__ = ["Spacing", "find_spacing", "resampled"]

JITTER = 0.499  # of a period: a step that is off by less is regular
SLIP = 0.6  # of a period: a lasting shift of this much is a lost or a repeated sample
MOST_GAPS = 0.2  # of the steps; with more, the record is uneven
LONGEST_BRIDGE = 5  # long steps: resampling bridges no more
_NEIGHBOURS = 8
_WINDOW = 64


class Spacing(NamedTuple):
    """The period, the steps that are gaps, and whether the stamps are coarser than the samples."""

    period: float
    gaps: NDArray[np.intp]
    coarse: bool = False

    def is_even(self, steps: int) -> bool:
        """Whether the rows between the gaps can serve as they are."""
        return self.period > 0 and len(self.gaps) <= max(MOST_GAPS * steps, 2)


def find_spacing(steps: Floats) -> Spacing:
    """How rows are spaced, from the steps between their stamps. A reboot is a negative step."""
    usual = float(np.median(steps[:: len(steps) // 4096 | 1]))
    low, high = steps.min(), steps.max()
    if (1 - JITTER) * usual < low and high < (1 + JITTER) * usual:
        return Spacing(_rounded(steps.mean(), (high - low) / len(steps)), np.zeros(0, np.intp))
    odd = np.abs(steps - usual) >= JITTER * usual
    if odd.mean() > 0.1 and (coarse := _coarse_spacing(steps)):
        return coarse
    gaps = _slips(steps, np.flatnonzero(odd), usual)
    kept = np.delete(steps, gaps)
    if not len(kept):
        return Spacing(usual, gaps)
    return Spacing(_rounded(kept.mean(), np.ptp(kept) * (len(gaps) + 1) / len(kept)), gaps)


def _slips(steps: Floats, odd: NDArray[np.intp], period: float) -> NDArray[np.intp]:
    """Those of the `odd` steps that the stamps never make up for, as they do for a late one."""
    far = _NEIGHBOURS * period
    lateness = np.cumsum(np.where(steps < -period, far, np.minimum(steps - period, far)))
    padded = np.pad(np.append(0, lateness), _NEIGHBOURS - 1, mode="edge")
    windows = sliding_window_view(padded, _NEIGHBOURS)
    shift = windows[odd + _NEIGHBOURS].min(axis=1) - windows[odd].min(axis=1)
    # A repeated row also lowers the minimum for the steps before it, so the signs must agree.
    slipped = shift * np.sign(steps[odd] - period) >= SLIP * period
    return np.compress(slipped | (steps[odd] < -period), odd)


def _coarse_spacing(steps: Floats) -> Spacing | None:
    """The spacing of even samples whose stamps come from a slow clock or arrive in batches.

    Such stamps stay within one tick of a straight line, while uneven ones wander from it.
    """
    size = min(_WINDOW, max(len(steps) // 5, 8), len(steps))

    def windows(values: Floats) -> Floats:
        return values[: len(values) // size * size].reshape(-1, size)

    longest = windows(steps).max(axis=1)
    if longest.max() <= 0:
        return None
    tick = np.median(longest[longest > 0])
    is_gap = (steps > 1.5 * tick) | (steps < 0)
    # The first and last ticks may hold only some of their rows.
    ticks = np.flatnonzero(~is_gap & (steps > tick / 2))
    if len(ticks) < 3:
        return None
    whole = slice(ticks[0], ticks[-1])
    period = steps[whole][~is_gap[whole]].mean()
    wander = np.ptp(windows(np.cumsum(np.where(is_gap, 0, steps - period))), axis=1)
    if np.median(wander) > 1.1 * tick:
        return None
    error = (tick * is_gap.sum() + period) / (ticks[-1] - ticks[0])
    return Spacing(_rounded(period, error), np.flatnonzero(is_gap), coarse=True)


def _rounded(period: float, error: float) -> float:
    """The shortest decimal that the stamps cannot tell from `period`."""
    error = min(max(error, 1e-7 * period), 0.01 * period)
    roundings = (float(f"{period:.{digits}g}") for digits in range(1, 9))
    return next((value for value in roundings if abs(value - period) <= error), float(period))


def resampled(steps: Floats, signals: list[Floats], held: int, period: float) -> list[Floats]:
    """`signals` every `period`. The first `held` keep their last value; the rest are interpolated.

    Each signal is taken from its own filled cells, and is NaN across their long gaps. Only the
    first rows of such a gap are kept.
    """
    longest = LONGEST_BRIDGE * max(np.quantile(steps, 0.9), period)
    gaps = (steps > longest) | (steps < 0)
    stretches = np.split(np.arange(len(steps) + 1), np.flatnonzero(gaps) + 1)
    check_shape(steps[~gaps].sum() / period + 2 * len(stretches), len(signals))
    parts: list[list[Floats]] = [[] for _ in signals]
    for rows in stretches:
        times = np.append(0, np.cumsum(steps[rows[:-1]]))
        grid = np.arange(int(times[-1] / period + 1e-6) + 1, dtype=np.float64) * period
        for k, signal in enumerate(signals):
            values = _at(grid, times, signal[rows], k < held, period)
            parts[k].append(np.append(values, np.nan))
    if all(np.isnan(part).all() for part in parts[-1]):
        raise RbfEdgeError("resampling leaves no samples; check --time and --time-unit")
    return [np.concatenate(part)[:-1] for part in parts]


def _at(grid: Floats, times: Floats, signal: Floats, hold: bool, period: float) -> Floats:
    known = ~np.isnan(signal)
    times, signal = times[known], signal[known]
    if len(times) < 2:
        return np.full(len(grid), np.nan)
    slack = 1e-6 * period
    before = np.searchsorted(times, grid + slack) - 1
    values = signal[before] if hold else np.interp(grid, times, signal)
    spans = np.diff(times, append=np.inf)
    longest = LONGEST_BRIDGE * max(np.quantile(spans[:-1], 0.9), period)
    bridged = (spans[before] <= longest) | (grid - times[before] < slack)
    return np.where((before >= 0) & bridged, values, np.nan)
