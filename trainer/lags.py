"""From the user's lag options to taps, and from runs to the taps' values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbfedge.runtime import Model, Output, RbfEdgeError, Signal, Taps
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.model import MAX_TAPS
from rbfedge.runtime.options import check_count
from rbfedge.runtime.signals import MAX_LAG

from .record import Run

__all__ = [
    "DEFAULT_LAGS",
    "Lags",
    "Rows",
    "TapTable",
    "blank_model",
    "blocks",
    "join_runs",
    "lags_per_signal",
    "tap_signals",
]

Lags = int | Iterable[int] | Mapping[str, int | Iterable[int]]
"""A count n for lags 1 to n, the lags themselves, or either by signal name."""
Rows = NDArray[np.intp]

DEFAULT_LAGS = 3
BLOCK_ROWS = 4096
HELD_STRETCHES = 8
LEAST_STRETCH = 25


def lags_per_signal(
    option: str, lags: Lags, signals: Sequence[Signal], least: int
) -> tuple[tuple[int, ...], ...]:
    """Each signal's lags. A dict must name every signal, so that none is dropped unnoticed."""
    if not isinstance(lags, Mapping):
        return (_expand(option, lags, least),) * len(signals)
    names = [signal.name for signal in signals]
    if set(lags) != set(names):
        raise RbfEdgeError(
            f"{option} names {list(lags)} but the signals are {names}; give lags for each"
        )
    return tuple(_expand(option, lags[name], least) for name in names)


def _expand(option: str, lags: Any, least: int) -> tuple[int, ...]:
    if isinstance(lags, str) or not np.iterable(lags):
        return tuple(range(1, check_count(option, lags, 0, MAX_LAG) + 1))
    checked = (check_count(f"each lag in {option}", lag, least, MAX_LAG) for lag in lags)
    return tuple(dict.fromkeys(checked))


def blank_model(
    inputs: Sequence[Signal], outputs: Sequence[Output], output_lags: Lags, input_lags: Lags
) -> Model:
    """A model with these signals and taps, and nothing fitted yet."""
    taps = Taps(
        lags_per_signal("output_lags", output_lags, outputs, 1),
        lags_per_signal("input_lags", input_lags, inputs, 0),
    )
    if len(taps) > MAX_TAPS:
        raise RbfEdgeError(f"{len(taps):,} taps are over the limit of {MAX_TAPS:,}; use fewer lags")
    if not len(taps):
        raise RbfEdgeError("the model would read nothing; give output_lags or input_lags")
    if inputs and not taps.columns("input"):
        raise RbfEdgeError("input_lags reads no input; write [0] for lag 0, or give no inputs")
    return Model(tuple(inputs), tuple(outputs), taps)


def tap_signals(model: Model) -> list[Signal]:
    """The signal behind each tap. A residual's is its output."""
    return [
        (model.inputs if kind == "input" else model.outputs)[i] for kind, i, _ in model.taps.all
    ]


class TapTable:
    """Runs laid end to end, from which taps are read on demand. No lag reaches across two runs.

    Attributes
    ----------
    u, y
        The runs on the user's scale, with a row of NaN between two.
    ages
        How many rows of its own run lie before each row.
    rows
        The rows whose input and output lags all lie within their own run.
    outputs, residuals : (outputs, len(y))
        On the model's scale. The residuals are zero until a trainer sets them.
    """

    def __init__(self, runs: Sequence[Run], model: Model) -> None:
        self.u, self.y = join_runs(runs)
        self.inputs = _scaled(self.u, model.inputs)
        self.outputs = _scaled(self.y, model.outputs)
        self.residuals = np.zeros(self.outputs.shape)
        self.ages = np.concatenate([np.append(np.arange(len(y)), -1) for _, y in runs])[:-1]
        self._depth = model.taps.depth
        self.rows: Rows = np.flatnonzero(self.ages >= self._depth)

    def require(self, needed: int, purpose: str) -> None:
        """Refuse to go on with fewer than `needed` usable rows."""
        if len(self.rows) < needed:
            raise RbfEdgeError(
                f"too few rows: {len(self.rows)} are left after lags of up to {self._depth}, and "
                f"{needed} are needed for {purpose}; log more, or ask for a smaller model"
            )

    def split(self) -> tuple[Rows, Rows]:
        """Rows to fit, and a quarter to hold back: stretches from all along the record."""
        stretches = 4 * int(np.clip(len(self.rows) // (4 * LEAST_STRETCH), 1, HELD_STRETCHES))
        held = np.arange(len(self.rows)) * stretches // len(self.rows) % 4 == 2
        return self.rows[~held], self.rows[held]

    def stretches(self, rows: Rows) -> list[Run]:
        """These rows as runs, each led by the rows that its lags read."""
        groups = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        spans = [slice(group[0] - self._depth, group[-1] + 1) for group in groups]
        return [(self.u[span], self.y[span]) for span in spans]

    def taps(self, taps: Taps, rows: Rows) -> Floats:
        """v(t) at these rows, which must ascend, as (taps, rows)."""
        signals = {"output": self.outputs, "input": self.inputs, "residual": self.residuals}
        values = np.empty((len(taps), len(rows)))
        unbroken = rows[-1] - rows[0] + 1 == len(rows)
        for line, (kind, signal, lag) in zip(values, taps.all, strict=True):
            if unbroken and rows[0] >= lag:
                line[:] = signals[kind][signal, rows[0] - lag : rows[-1] + 1 - lag]
            else:
                signals[kind][signal].take(rows - lag, out=line, mode="clip")
            if lag > self._depth:
                line[self.ages[rows] < lag] = 0
        return values


def blocks(rows: Rows) -> list[Rows]:
    """`rows` in parts whose regressors fit in the cache."""
    return [rows[start : start + BLOCK_ROWS] for start in range(0, len(rows), BLOCK_ROWS)]


def join_runs(runs: Sequence[Run]) -> tuple[Floats, Floats]:
    """Inputs and outputs end to end, with a row of NaN between two runs."""

    def join(parts: Sequence[Floats]) -> Floats:
        gap = np.full((1, parts[0].shape[1]), np.nan)
        return np.concatenate([piece for part in parts for piece in (gap, part)][1:])

    return runs[0] if len(runs) == 1 else (join([u for u, _ in runs]), join([y for _, y in runs]))


def _scaled(values: Floats, signals: Sequence[Signal]) -> Floats:
    scaled = np.empty(values.shape[::-1])
    for line, column, signal in zip(scaled, values.T, signals, strict=True):
        line[:] = (column - signal.offset) / signal.scale
    return scaled
