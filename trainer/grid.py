"""The candidates of a multiscale network: every centre at every pair of widths."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbfedge.cython_ext.dispatch import kernel
from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.arrays import Floats, as_columns
from rbfedge.runtime.options import check_count

from .centres import k_means
from .lags import tap_signals
from .selection import Dictionary

__all__ = ["Grid", "candidate_centres", "scale_counts"]

MAX_CENTRES = 10_000
MAX_SCALES = 12


@dataclass(frozen=True)
class Grid:
    """Equation 12 of Billings, Wei and Balikhin, on the model's scale.

    Candidate (m, i, j) lies at `centres[m]`. Its widths are `widest` divided by alpha^i on the
    first `split` taps, which are the outputs', and by alpha^j on the others.
    """

    centres: Floats
    widest: Floats
    split: int
    scales: tuple[int, int]
    alpha: float

    def __len__(self) -> int:
        return len(self.centres) * self.scales[0] * self.scales[1]

    def dictionary(self, v: Floats) -> Dictionary:
        """The candidates over the taps `v` (taps, rows)."""
        x = np.ascontiguousarray(v / self.widest[:, None])
        centres = np.ascontiguousarray(self.centres / self.widest)
        dictionary: Dictionary = kernel("selection").Dictionary(
            x, centres, self.split, self.scales, self.alpha
        )
        return dictionary

    def units(self, chosen: Sequence[int]) -> tuple[Floats, Floats]:
        """The centres and the widths of these candidates."""
        m, i, j = np.unravel_index(np.array(chosen, dtype=int), (len(self.centres), *self.scales))
        steps = np.where(np.arange(len(self.widest)) < self.split, i[:, None], j[:, None])
        return self.centres[m], self.widest / self.alpha**steps


def scale_counts(scales: Any, model: Model) -> tuple[int, int]:
    """The widths per centre for output taps and for input taps: 1 for a kind that is not read."""
    pair = list(scales) if np.iterable(scales) else [scales] * 2
    if len(pair) != 2:
        raise RbfEdgeError("scales takes one count, or two: for output taps and for input taps")
    on_outputs, on_inputs = (check_count("scales", count, 1, MAX_SCALES) for count in pair)
    return (
        on_outputs if model.taps.columns("output") else 1,
        on_inputs if model.taps.columns("input") else 1,
    )


def candidate_centres(centres: Any, model: Model, v: Floats, rng: np.random.Generator) -> Floats:
    """Centres on the model's scale from a count, "all", or an array on the user's scale."""
    if isinstance(centres, str):
        if centres != "all":
            raise RbfEdgeError(f'centres must be a count, "all" or an array, not {centres!r}')
        found = np.unique(v.T, axis=0)
    elif np.iterable(centres):
        found = _given(centres, model)
    else:
        found = k_means(v.T, check_count("centres", centres, 1, MAX_CENTRES), rng)
    if len(found) > MAX_CENTRES:
        raise RbfEdgeError(
            f"{len(found):,} centres are over the limit of {MAX_CENTRES:,}; give centres as a count"
        )
    return found


def _given(centres: Any, model: Model) -> Floats:
    given = as_columns(centres, "centres")
    if given.shape[1] != len(model.taps) or not (given.size and np.isfinite(given).all()):
        raise RbfEdgeError(
            f"centres has shape {given.shape}; give a row of {len(model.taps)} finite numbers "
            "for each centre, one per tap, the outputs' taps first"
        )
    offsets, scales = np.array([(s.offset, s.scale) for s in tap_signals(model)]).T
    return np.asarray((given - offsets) / scales)
