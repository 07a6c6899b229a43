"""Inputs that the plant might meet but the record does not hold."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from rbfedge.runtime.arrays import Floats

from ..refine.batch import FOLDS, Batch
from ..refine.network import Network
from .survey import pace

__all__ = ["LEAST_ROWS", "answered", "probes"]

LEAST_ROWS, MOST_ROWS = 400, 2000  # of each probe


def probes(batch: Batch, rng: Generator, most: int = MOST_ROWS) -> Batch:
    """The record's input reversed, shuffled, enlarged, slowed, hurried, stepped and disturbed.

    Every segment starts as the record does. The targets are zero.
    """
    u, reach = batch.u[batch.rows], int(batch.rows[0])
    count = max(LEAST_ROWS, int(min(len(u) // 2, most / batch.target.shape[1])))
    time, hold = np.arange(count), pace(batch.target)

    def anywhere(holds: int) -> np.ndarray:
        return rng.integers(len(u), size=count)[time // holds]

    def stepped(holds: int) -> Floats:
        return np.array([column[anywhere(holds)] for column in u.T]).T.reshape(count, u.shape[1])

    def replay(places: np.ndarray) -> Floats:
        return np.asarray(u[places % len(u)])

    signals = [
        replay(anywhere(count // 3) - time),
        replay(anywhere(3 * hold) + time),
        replay(anywhere(count // 3) + time) * 1.3,
        replay(anywhere(count // 2) + time // 4),
        replay(anywhere(count // 4) + time * 2),
        replay(anywhere(2 * hold)),
        replay(anywhere(count // 3) + time) * 0.7 + stepped(5 * hold) * 1.5,
        stepped(6 * hold) * 0.7 + stepped(1 + hold // 8) * 0.5,
        replay(time) + stepped(1 + hold // 8) * 0.4,
    ]
    rules = batch.rules
    rows = count * len(signals)
    return Batch(
        u=np.vstack([part for signal in signals for part in (batch.u[:reach], signal)]),
        rows=np.concatenate([k * (reach + count) + reach + time for k in range(len(signals))]),
        target=np.zeros((rows, len(rules))),
        edges=np.arange(0, rows + 1, count, dtype=np.intc),
        cues=np.tile(batch.cues[0], (len(signals), 1)),
        rules=rules,
        weight=np.ones((rows, len(rules))),
        measured=np.zeros(rows, dtype=np.uint8),
        fold=(np.arange(rows) * FOLDS // rows).astype(np.uint8),
    )


def answered(plants: Sequence[Network], record: Batch, probes: Batch) -> Batch:
    """The probes as if logged: each from one of `plants` in turn, with its errors on the record."""
    probes, places = probes.lasting(0), np.arange(len(probes))
    logs = [
        record.lasting(0).trace(plant)[0][places % len(record)] - probes.trace(plant)[0]
        for plant in plants
    ]
    turn = np.cumsum(probes.age == 0) % len(plants)
    return probes.logged(np.array(logs)[turn, places])
