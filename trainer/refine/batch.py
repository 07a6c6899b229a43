"""Stretches of a record, scaled and laid end to end for the kernel."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.signals import Output, Signal, Taps

from ..record import Run
from .kernel import sensitivity
from .network import Network

__all__ = ["FOLDS", "Batch", "Window", "gather", "windows"]

FOLDS = 8
OWN_ORIGINS = 8  # up to this many segments each get a first state of their own
OPENING = 20  # rows at the start of a segment that no fold leaves out
SPLITS = np.array(
    [0, 0.13, 0.31, 0.52, 0.67, 0.86, 1]
)  # uneven, lest they fall in step with a cycle

Window = tuple[int, int, int]
"""A run's number, and the first row and the end of a stretch in it."""


@dataclass(frozen=True, eq=False)
class Batch:
    """N rows in segments. Each segment is run from a first state that its cue decides."""

    u: Floats  # every segment's inputs, each after enough of its past to fill the taps
    rows: NDArray[np.intp]  # (N,): places in u
    target: Floats  # (N, outputs): increments, for an integrating output
    edges: NDArray[np.intc]  # (segments + 1,)
    cues: Floats  # (segments, cues), the first being 1
    rules: Floats  # (outputs, 4): low, high, residual bound, and the share of an error that lasts
    weight: Floats  # (N, outputs): multiplies the errors
    measured: NDArray[np.uint8]  # (N,): is the target fed back, or the prediction?
    fold: NDArray[np.uint8]  # (N,): FOLDS for rows that are never left out
    floor: Floats | float = 0.0  # added to the mean squared errors: what is not worth removing
    firsts: Floats | None = None  # (segments, carried): first states, where cues do not give them

    def __len__(self) -> int:
        return len(self.rows)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    @property
    def age(self) -> NDArray[np.intp]:
        """Each row's place in its segment."""
        return np.arange(len(self)) - np.repeat(self.edges[:-1], np.diff(self.edges))

    def aged(self, lags: int) -> NDArray[np.bool_]:
        """Marks the rows that have this many before them in their segment, or else the oldest."""
        age = self.age
        return age >= min(lags, int(age.max()))

    @property
    def levels(self) -> Floats:
        """The targets, with an integrator's summed as its errors are."""
        n = self.target.shape[1]
        unlimited = self.replace(rules=np.c_[np.zeros((n, 2)), self.rules[:, 2:]], firsts=None)
        return unlimited.trace(Network.blank(Taps(((),) * n, ()), 0, self.cues.shape[1]))[0]

    @cached_property
    def variance(self) -> Floats:
        """Of each output's level, in the scale of its errors: at least 1."""
        return np.asarray(np.maximum(self.levels.var(axis=0), 1))

    def ahead(self, horizon: int, lead: int = 1) -> Self:
        """The same rows, fed `lead` measured outputs and then predicted `horizon` samples on."""
        measured = self.age % (lead + horizon - 1) < lead
        return self.replace(measured=measured.astype(np.uint8))

    def stepwise(self) -> Self:
        """One step ahead, with each segment's first rows left to settle."""
        settled = self.aged(min(10, int(self.age.max()) // 4))
        return self.ahead(1).replace(weight=self.weight * settled[:, None])

    def logged(self, target: Floats) -> Self:
        """The same rows with other targets, cut to the outputs' limits."""
        return self.replace(target=np.clip(target, *self.rules[:, :2].T))

    def whitened(self, errors: Floats, colour: Floats) -> Floats:
        """Each error less `colour` times the one before it in its segment."""
        if not colour.any():
            return errors
        carried = np.empty_like(errors)
        np.multiply(colour, errors[:-1], out=carried[1:])
        carried[self.edges[:-1]] = 0
        return errors - carried

    def known(self, network: Network) -> Floats:
        """The part of v that is not fed back: input taps, and 1."""
        taps = network.columns[network.carried : -1]
        known = np.ones((len(self), len(taps) + 1))
        for k, (_, signal, lag) in enumerate(taps):
            known[:, k] = self.u[self.rows - lag, signal]
        return known

    def settled(self, network: Network) -> Network:
        """`network` with its output taps starting from each segment's first target."""
        origin = network.origin.copy()
        for k in network.places("output"):
            first = self.target[self.edges[:-1], network.columns[k][1]]
            origin[k] = np.linalg.lstsq(self.cues, first, rcond=1e-6)[0]
        return network.replace(origin=origin)

    def lasting(self, share: float) -> Self:
        """The same rows, with this share of an integrator's error carried to the next sample."""
        return self.replace(rules=np.c_[self.rules[:, :3], share * (self.rules[:, 3] > 0)])

    def joined(self, other: Self) -> Self:
        """These segments, and then those of `other`."""
        stacked = ("u", "target", "cues", "weight", "measured", "fold")
        return self.replace(
            rows=np.r_[self.rows, other.rows + len(self.u)],
            edges=np.r_[self.edges, other.edges[1:] + len(self)].astype(np.intc),
            **{
                name: np.concatenate([getattr(self, name), getattr(other, name)])
                for name in stacked
            },
        )

    def unbroken(self) -> Self:
        """One segment, from segments that follow each other in one run."""
        return self.replace(edges=self.edges[[0, -1]], cues=self.cues[:1])

    def opening(self, count: int) -> Self:
        """The first `count` rows, which must lie in the first segment."""
        per_row = ("rows", "target", "weight", "measured", "fold")
        return self.replace(
            edges=np.array([0, count], dtype=np.intc),
            cues=self.cues[:1],
            rules=self.rules.copy(),
            **{name: getattr(self, name)[:count] for name in per_row},
        )

    def restarted(self, every: int, network: Network) -> Self:
        """Cut into segments of that many rows, each starting where the network's run stood."""
        starts = np.flatnonzero(self.age % every == 0)
        return self.replace(
            edges=np.append(starts, len(self)).astype(np.intc),
            cues=np.zeros((len(starts), self.cues.shape[1])),
            firsts=np.ascontiguousarray(self.trace(network)[1][starts, : network.carried]),
        )

    def simulator(
        self, network: Network, learnt: int = 0, known: Floats | None = None
    ) -> sensitivity.Simulator:
        """The kernel, set up for this network's structure."""
        known = self.known(network) if known is None else known
        sizes = network.states, network.units, len(network.projection)
        firsts = np.zeros((len(self.cues), network.carried)) if self.firsts is None else self.firsts
        data = self.target, self.measured, self.edges, self.cues, firsts, self.rules
        return sensitivity.Simulator(known, *data, network.sources, sizes, learnt)

    def trace(self, network: Network) -> tuple[Floats, Floats]:
        """The errors, unweighted, and v at every row."""
        errors, path = np.empty_like(self.target), np.empty((len(self), network.carried))
        known = self.known(network)
        self.simulator(network, known=known).run(network.theta, errors, path)
        return errors, np.hstack([path, known])


def windows(runs: Sequence[Run], skip: int, most: int, share: float = 1.0) -> list[Window]:
    """Stretches of at most `most` rows in all, spread over the runs, from row `skip` of each.

    A smaller `share` shortens them and leaves their starts, so first states stay valid.
    """
    whole = [(k, skip, len(y)) for k, (_, y) in enumerate(runs) if len(y) > skip]
    if len(whole) == 1 and whole[0][2] > 12_000:
        k, first, end = whole[0]
        cuts = (first + SPLITS * (end - first)).astype(int).tolist()
        whole = [(k, a, b) for a, b in pairwise(cuts)]
    total = sum(end - first for _, first, end in whole)
    kept = min(1, most / total) * share
    if len(whole) > OWN_ORIGINS:  # segments share one rule for their first state: drop whole ones
        step = max(1, min(int(1 / kept), len(whole) // (OWN_ORIGINS + 1)))
        whole = sorted(sorted(whole, key=lambda window: window[1] - window[2])[::step])
        kept = min(1, kept * total / sum(end - first for _, first, end in whole))
    return [(k, first, first + int(np.ceil(kept * (end - first)))) for k, first, end in whole]


def gather(
    runs: Sequence[Run],
    stretches: Sequence[Window],
    inputs: Sequence[Signal],
    outputs: Sequence[Output],
    reach: int,
) -> Batch:
    """The free-run batch of these stretches, for input lags of up to `reach`."""
    integrating = np.array([output.integrating for output in outputs])
    us, targets = [], []
    for k, first, end in stretches:
        u, y = runs[k]
        us.append(_scaled(u[np.maximum(np.arange(first - reach, end), 0)], inputs))
        before = y[np.maximum(np.arange(first - 1, end - 1), 0)]
        targets.append(_scaled(y[first:end] - integrating * before, outputs))
    lengths = [len(target) for target in targets]
    edges = np.cumsum([0, *lengths], dtype=np.intc)
    count = int(edges[-1])
    age = np.arange(count) - np.repeat(edges[:-1], lengths)
    opening = age < np.repeat(np.minimum(OPENING, np.array(lengths) // 10 + 1), lengths)
    weight = np.ones((count, len(outputs)))
    if len(stretches) <= OWN_ORIGINS:
        cues = np.eye(len(stretches))
        cues[:, 0] = 1
    else:
        cues = np.array([_cue(u[reach:], y) for u, y in zip(us, targets, strict=True)])
        weight[opening] = 0.3
    return Batch(
        u=np.concatenate(us),
        rows=np.arange(count) + reach * np.repeat(np.arange(1, len(us) + 1), lengths),
        target=np.concatenate(targets),
        edges=edges,
        cues=cues,
        rules=np.array([_rule(output) for output in outputs]),
        weight=weight,
        measured=np.zeros(count, dtype=np.uint8),
        fold=np.where(opening, FOLDS, np.arange(count) * FOLDS // count).astype(np.uint8),
    )


def _scaled(values: Floats, signals: Sequence[Signal]) -> Floats:
    offset, scale = np.array([(s.offset, s.scale) for s in signals]).reshape(-1, 2).T
    return np.asarray((values - offset) / scale)


def _cue(u: Floats, y: Floats) -> Floats:
    """The first few samples of a segment, from which its first state can be told."""
    first = np.minimum([0, 1, 2, 4], len(y) - 1)
    return np.concatenate([[1], y[first].ravel(), u[first[:3]].ravel()])


def _rule(output: Output) -> list[float]:
    if output.integrating:
        return [-np.inf, np.inf, output.residual_bound, 1]
    low, high = ((limit - output.offset) / output.scale for limit in output.limits)
    return [low, high, output.residual_bound, 0]
