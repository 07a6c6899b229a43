"""Keeps the free run of an integrating output from drifting off. Its level shows a bias best."""

from ..refine.batch import Batch
from ..refine.marquardt import Term, descend
from ..refine.network import Network
from ..refine.objective import Temper

__all__ = ["without_drift"]


def without_drift(network: Network, batch: Batch, radius: float, *blocks: str) -> Network:
    """The simulator with its bias refitted, and these `blocks` of its parameters."""
    if not batch.rules[:, 3].any():
        return network
    free = network.mask([-1], *blocks)
    free[network.spans["projection"]] = False
    return descend(network, [Term(batch)], 4, Temper(0.1, radius), free).network
