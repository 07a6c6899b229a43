"""The model form as the optimiser sees it: one vector of parameters over labelled columns."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.signals import Taps

from .kernel import sensitivity

__all__ = ["ONE", "Column", "Network", "columns_of"]

Column = tuple[str, int, int]
"""An entry of v: its kind ("state", "output", "residual", "input" or "one"), signal and lag."""

ONE: Column = ("one", 0, 0)
BLOCKS = ("linear", "weights", "origin", "slopes", "offsets", "projection")


def columns_of(taps: Taps, states: int) -> list[Column]:
    """The entries of v. Values that are fed back come first, with no lag left out."""
    return [
        *(("state", i, 0) for i in range(states)),
        *(
            (kind, i, lag)
            for kind, signals in (("output", taps.outputs), ("residual", taps.residuals))
            for i, lags in enumerate(signals)
            for lag in range(1, max(lags, default=0) + 1)
        ),
        *(("input", i, lag) for i, lags in enumerate(taps.inputs) for lag in lags),
        ONE,
    ]


@dataclass(frozen=True, eq=False)
class Network:
    """On scaled signals, with v as `columns` lists it::

        phi_j              = exp(-sum_k (slopes_kj (projection @ v)_k - offsets_kj)^2)
        [y_hat(t), s(t+1)] = linear @ v + weights @ phi

    A slope is an inverse width, so a unit can smoothly come to ignore a direction. `origin` maps
    a segment's cue to the carried part of its first v, and to each integrator's first error.
    """

    taps: Taps
    linear: Floats
    weights: Floats
    origin: Floats
    slopes: Floats
    offsets: Floats
    projection: Floats

    @classmethod
    def blank(cls, taps: Taps, states: int, cues: int) -> Self:
        """A linear network of zeros."""
        outputs, width = len(taps.outputs), len(columns_of(taps, states))
        carried = width - 1 - sum(map(len, taps.inputs))
        return cls(
            taps,
            linear=np.zeros((outputs + states, width)),
            weights=np.zeros((outputs + states, 0)),
            origin=np.zeros((carried + outputs, cues)),
            slopes=np.zeros((0, 0)),
            offsets=np.zeros((0, 0)),
            projection=np.zeros((0, width)),
        )

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    @property
    def outputs(self) -> int:
        return len(self.taps.outputs)

    @property
    def states(self) -> int:
        return len(self.linear) - self.outputs

    @property
    def units(self) -> int:
        return int(self.weights.shape[1])

    @property
    def carried(self) -> int:
        """How many entries of v are fed back."""
        return len(self.origin) - self.outputs

    @cached_property
    def columns(self) -> list[Column]:
        return columns_of(self.taps, self.states)

    def places(self, *kinds: str) -> list[int]:
        """Where in v the columns of these kinds are."""
        return [k for k, column in enumerate(self.columns) if column[0] in kinds]

    @cached_property
    def theta(self) -> Floats:
        """All parameters, in the kernel's order."""
        return np.concatenate([getattr(self, name).ravel() for name in BLOCKS])

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where in `theta` each array is."""
        ends = np.cumsum([0, *(getattr(self, name).size for name in BLOCKS)]).tolist()
        return {name: slice(*ends[k : k + 2]) for k, name in enumerate(BLOCKS)}

    def with_theta(self, theta: Floats) -> Self:
        """The same structure with other parameters."""
        shaped = {k: theta[span].reshape(getattr(self, k).shape) for k, span in self.spans.items()}
        return self.replace(**shaped)

    def mask(self, columns: list[int], *blocks: str) -> NDArray[np.bool_]:
        """Marks these columns of `linear` and `projection`, and the whole of `blocks`."""
        marks = self.with_theta(np.zeros(len(self.theta)))
        marks.linear[:, columns] = marks.projection[:, columns] = 1
        for name in blocks:
            getattr(marks, name)[:] = 1
        return marks.theta.astype(bool)

    def activations(self, v: Floats) -> Floats:
        """phi for each row of `v`."""
        distance = np.zeros((len(v), self.units))
        for z, slopes, offsets in zip(
            self.projection @ v.T, self.slopes, self.offsets, strict=True
        ):
            distance += (z[:, None] * slopes - offsets) ** 2
        return np.exp(-distance)

    def widened(self, taps: Taps, states: int) -> Self:
        """The same function over other columns: new ones are zero, and missing ones dropped."""
        new = self.blank(taps, states, self.origin.shape[1])
        carry = np.array([[a == b for b in new.columns] for a in self.columns], dtype=float)
        rows = np.eye(len(new.linear), len(self.linear))
        origin = carry[: self.carried, : new.carried].T @ self.origin[: self.carried]
        return self.replace(
            taps=taps,
            linear=rows @ self.linear @ carry,
            weights=rows @ self.weights,
            origin=np.vstack([origin, self.origin[self.carried :]]),
            projection=self.projection @ carry,
        )

    @cached_property
    def sources(self) -> NDArray[np.intc]:
        """What feeds each carried tap: a place in [outputs, residuals], or -1 to shift."""
        taps = self.columns[self.states : self.carried]
        feeds = [
            -1 if lag > 1 else i + self.outputs * (kind == "residual") for kind, i, lag in taps
        ]
        return np.array(feeds, dtype=np.intc)

    @cached_property
    def loop(self) -> tuple[Floats, Floats]:
        """(feed, shift), such that the transition is feed @ linear[:, :len(shift)] + shift."""
        size = self.states + len(self.places("output"))
        feed, shift = np.zeros((size, len(self.linear))), np.zeros((size, size))
        for k, (kind, i, lag) in enumerate(self.columns[:size]):
            if lag > 1:
                shift[k, k - 1] = 1
            else:
                feed[k, i + self.outputs * (kind == "state")] = 1
        return feed, shift

    def transition(self, theta: Floats | None = None) -> Floats:
        """The linear feedback of a free run, at this network's parameters or at `theta`."""
        feed, shift = self.loop
        linear = self.linear if theta is None else theta[: self.linear.size]
        return np.asarray(feed @ linear.reshape(self.linear.shape)[:, : len(shift)] + shift)

    def radius(self, theta: Floats | None = None) -> float:
        """The size of the outermost pole."""
        return sensitivity.spectral_radius(self.transition(theta))
