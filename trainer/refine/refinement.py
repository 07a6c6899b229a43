"""`refine`: turns a model fitted one step ahead into a good simulator."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from rbfedge.runtime import Model, RbfEdgeError, Taps

from ..record import Run
from .batch import gather, windows
from .convert import to_model, to_network
from .marquardt import Term, descend
from .network import Network
from .objective import Temper, work_of

__all__ = ["refine"]

HORIZONS = (1, 4, 16, 64, None)  # None is the free run
MAX_ROWS = 50_000
MAX_PARAMETERS = 2000
WORK = 20.0  # nominal seconds, at most
STRENGTH = 0.03


def refine(model: Model, runs: Sequence[Run], iterations: int = 30) -> Model:
    """`model` with the same structure, refitted by Levenberg-Marquardt over growing horizons.

    Weights, centres and widths all move, and the bias and the linear part if it has them. A noise
    model is dropped, since it belongs to the old parameters. `iterations` is per horizon.
    """
    if model.states:
        raise RbfEdgeError(
            "a model with hidden states is refined already; train it with more effort"
        )
    stretches = windows(runs, 1, MAX_ROWS)
    batch = gather(runs, stretches, model.inputs, model.outputs, model.taps.depth)
    taps = Taps(model.taps.outputs, model.taps.inputs)
    network = to_network(model, batch.cues.shape[1]).widened(taps, 0)
    if len(network.theta) > MAX_PARAMETERS:
        raise RbfEdgeError(
            f"refinement takes up to {MAX_PARAMETERS} parameters and this model has "
            f"{len(network.theta)}; use fewer units or lags"
        )
    network = batch.settled(network)
    free = _free(network, model)
    temper = Temper(STRENGTH, max(0.9999, network.radius()))
    affordable = WORK / len(HORIZONS) / work_of(network, len(batch))
    iterations = int(min(iterations, max(affordable, 3)))
    # Without inputs, a long free run only finds the mean.
    stages = [batch.ahead(h) if h else batch for h in HORIZONS[: None if model.inputs else 2]]
    with threadpool_limits(1, user_api="blas"), np.errstate(all="ignore"):
        found = [network]
        for stage in stages:
            found.append(descend(found[-1], [Term(stage)], iterations, temper, free).network)
        best = min(
            found, key=lambda n: np.nan_to_num(np.mean(stages[-1].trace(n)[0] ** 2), nan=np.inf)
        )
    refined = to_model(best, model.inputs, model.outputs)
    return model.replace(
        taps=taps,
        bias=refined.bias,
        linear=refined.linear if model.linear.size else model.linear[:, :0],
        projection=refined.projection if model.projection.size else (),
        centres=refined.centres,
        widths=refined.widths,
        weights=refined.weights,
        terms=(),
        term_weights=(),
    )


def _free(network: Network, model: Model) -> NDArray[np.bool_]:
    """Parts that the model lacks stay absent, and its projection stays as it is."""
    columns = [k for k, column in enumerate(network.columns) if column in model.taps.all]
    columns = columns * bool(model.linear.size) + [-1] * bool(model.bias.any())
    free = network.mask(columns, "weights", "origin", "slopes", "offsets")
    free[network.spans["projection"]] = False
    return free
