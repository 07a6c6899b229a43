"""Keeps the free run of an integrating output from drifting off. Its level shows a bias best."""

from ..refine.batch import Batch
from ..refine.marquardt import Term, descend
from ..refine.network import Network
from ..refine.objective import Temper

__all__ = ["anchored", "without_drift"]

LEAD = 20  # measured rows that start a run


def without_drift(network: Network, batch: Batch, radius: float) -> Network:
    """The simulator with its bias and its segments' starts refitted."""
    return _refitted(network, batch, radius, "origin")


def anchored(network: Network, runs: Batch, radius: float) -> Network:
    """The observer with its bias refitted to runs that start as in `simulate`.

    The starts are not free here, or they would take up some of the drift as an offset.
    """
    led = runs.ahead(len(runs), min(LEAD, int(runs.age.max()) // 4))
    led = led.replace(weight=led.weight * (1 - led.measured)[:, None])
    refitted = _refitted(network.replace(origin=0 * network.origin), led, radius)
    return refitted.replace(origin=network.origin)


def _refitted(network: Network, batch: Batch, radius: float, *blocks: str) -> Network:
    if not batch.rules[:, 3].any():
        return network
    free = network.mask([-1], *blocks)
    free[network.spans["projection"]] = False
    return descend(network, [Term(batch)], 4, Temper(0.1, radius), free).network
