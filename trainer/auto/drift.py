"""Keeps the free run of an integrating output from drifting off."""

from ..refine.batch import Batch
from ..refine.marquardt import Temper, Term, descend
from ..refine.network import Network

__all__ = ["without_drift"]


def without_drift(network: Network, batch: Batch, radius: float) -> Network:
    """With its bias and first states refitted to an integrator's level, which shows them best.

    The level starts with no error, as it does in `simulate`.
    """
    if not batch.rules[:, 3].any():
        return network
    origin = network.origin.copy()
    origin[network.carried :] = 0
    network = network.replace(origin=origin)
    free = network.with_theta(network.mask([-1], "origin").astype(float))
    free.projection[:] = free.origin[network.carried :] = 0
    return descend(network, [Term(batch)], 4, Temper(0.1, radius), free.theta.astype(bool)).network
