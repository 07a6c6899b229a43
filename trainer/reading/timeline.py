"""Putting a table's signals on an even time base, with a NaN row at each break."""

from dataclasses import dataclass, field

import numpy as np

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.arrays import Floats, finite_runs
from rbfedge.runtime.decimation import block_means

from .clock import Clock
from .sampling import find_spacing, resampled

__all__ = ["Timeline", "duration"]


def duration(seconds: float) -> str:
    """A time span as people say it."""
    return f"{seconds * 1e3:.6g} ms" if seconds < 0.1 else f"{seconds:.6g} s"


@dataclass
class Timeline:
    """Signals, inputs first, the seconds between their rows if known, and what was done to them."""

    signals: list[Floats]
    inputs: int
    period: float | None
    notes: list[str] = field(default_factory=list)

    def follow(self, clock: Clock, label: str, resample: float | None) -> None:
        """Split the signals at the clock's gaps, or resample them, and take its period."""
        if resample and not clock.scale:
            raise RbfEdgeError("it has no time column to resample by; add --time or --sample-time")
        steps = self._steps(clock, label)
        if np.count_nonzero(steps) < max(min(3, len(steps)), 1):  # a date and no more
            return
        spacing = find_spacing(steps)
        even = spacing.is_even(len(steps))
        if resample:
            if even and spacing.coarse:
                steps = np.full(len(steps), spacing.period)
                steps[spacing.gaps] = -1
            self.signals = resampled(steps, self.signals, self.inputs, resample)
            self.period = resample
            self.notes.append(f"resampled to {duration(resample)}")
            return
        if not even:
            low, usual, high = np.quantile(steps, [0.05, 0.5, 0.95])
            cure = f"add --resample {usual or high:.3g}" if low >= 0 else "sort the rows by time"
            raise RbfEdgeError(
                f"its rows are unevenly spaced: column {label} steps by {low:.3g} to {high:.3g} s; "
                f"{cure}, or add --time none to take them as evenly spaced"
            )
        if clock.scale:
            self.period = spacing.period
        if len(spacing.gaps):
            self.signals = [np.insert(s, spacing.gaps + 1, np.nan) for s in self.signals]
            self.notes.append(
                f"split at gaps or restarts in {label}: {len(spacing.gaps)}, "
                f"the first after sample {spacing.gaps[0] + 1}"
            )

    def _steps(self, clock: Clock, label: str) -> Floats:
        """The steps between rows, once every row has a stamp and the oldest comes first."""
        stamps = clock.stamps
        if (unstamped := np.isnan(stamps)).any():
            if unstamped.all():
                raise RbfEdgeError(f"column {label} holds no times; add --time none to ignore it")
            # An empty row holds no sample: the stamps around it tell whether one was lost.
            kept = ~(unstamped & np.isnan(np.array(self.signals)).all(axis=0))
            known = np.flatnonzero(~unstamped[kept])
            inner = np.arange(known[0], known[-1] + 1)
            if lost := kept.sum() - len(inner):
                self.notes.append(f"left out rows with no time at the start or the end: {lost}")
            stamps = np.interp(inner, known, stamps[kept][known])
            self.signals = [signal[kept][inner] for signal in self.signals]
        if len(stamps) < 2:
            return np.zeros(0)
        if np.sign(np.diff(stamps[:2000])).sum() < 0:
            stamps, self.signals = stamps[::-1], [signal[::-1] for signal in self.signals]
            self.notes.append("reversed the rows, which ran from newest to oldest")
        return clock._replace(stamps=stamps).steps()

    def decimate(self, factor: int) -> None:
        """Average blocks of rows as the stream does, starting afresh after each break."""
        values = np.column_stack(self.signals)
        runs = (values[rows] for rows in finite_runs(values, values[:, :0]))
        blocks = [block_means(run, factor) for run in runs if len(run) >= factor]
        if not blocks:
            raise RbfEdgeError(f"it has no {factor} unbroken rows to average; decimate less")
        gap = np.full((1, len(self.signals)), np.nan)
        self.signals = list(np.vstack([part for block in blocks for part in (gap, block)])[1:].T)
        self.period = self.period and float(f"{self.period * factor:.12g}")
        self.notes.append(f"averaged every {factor} rows into one")
