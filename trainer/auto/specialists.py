"""Gives an output a network of its own where the shared one neglects it.

Outputs that share their dynamics are best fitted together. But a shared search tends to settle on
the outputs that it found first, and can miss a nonlinearity that only one of them has.
"""

from dataclasses import replace
from itertools import cycle

import numpy as np
from scipy.linalg import block_diag

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.signals import Taps

from ..refine.network import Network
from .candidate import Candidate, log_rmse
from .committee import members
from .search import Search
from .states import hidden
from .survey import regress
from .teaching import agree

__all__ = ["grafted", "with_specialists"]

MOST = 2  # specialists: each adds to the search and to every step
SHARE = 0.2  # of the shared search's budget, for each
MOST_UNITS = 8  # of each
GAIN = 0.35  # in held-back log RMSE: what pays for the further states and units


def with_specialists(search: Search, chosen: Candidate) -> Candidate:
    """`chosen`, with specialists for its worst outputs for as long as they do clearly better.

    The search's committee gets them too.
    """
    problem, task = search.problem, search.problem.task()
    if len(problem.outputs) == 1 or problem.controlled or not task.hides:
        return chosen
    errors = log_rmse(task.batch.trace(chosen.network)[0], task.batch) + chosen.score - chosen.fit
    for output in np.argsort(-errors)[:MOST].tolist():
        units = min(MOST_UNITS, problem.max_units - chosen.network.units)
        alone = Search(
            problem.only(output, units),
            SHARE * search.budget,
            search.lineages,
            search.rng,
            search.workers,
        )
        alone.explore()
        own = alone.problem.task()
        if alone.problem.controlled or alone.pool[0].score - own.log_scale > errors[output] - GAIN:
            break
        pairs = zip(
            [chosen, *members(search.pool)],
            cycle([agree(alone), *members(alone.pool)]),
            strict=False,
        )
        cues = regress(task.batch.cues, own.batch.cues)[0]
        chosen, *search.pool = (
            replace(c, network=grafted(c.network, part.network, output, cues, task.limited))
            for c, part in pairs
        )
    return chosen


def grafted(
    shared: Network, part: Network, output: int, cues: Floats, limited: tuple[bool, ...]
) -> Network:
    """The two networks side by side, with `part` alone deciding that output.

    `cues` takes the shared network's cues to the part's. `limited` marks outputs with limits.
    """
    n = shared.outputs
    shared = hidden(shared, tuple(keep and i != output for i, keep in enumerate(limited)))
    part = hidden(part, (limited[output],))
    outputs = [
        part.taps.outputs[0] if i == output else lags for i, lags in enumerate(shared.taps.outputs)
    ]
    inputs = [
        tuple(sorted({*a, *b})) for a, b in zip(shared.taps.inputs, part.taps.inputs, strict=True)
    ]
    both = shared.widened(Taps(tuple(outputs), tuple(inputs)), shared.states + part.states)
    both.linear[output] = both.weights[output] = 0

    shift = {"state": shared.states, "output": output}
    places = [
        both.columns.index((kind, i + shift.get(kind, 0), lag)) for kind, i, lag in part.columns
    ]
    columns = np.eye(len(both.columns))[places]
    rows = np.eye(len(both.linear))[:, [output, *range(n + shared.states, n + both.states)]]
    both.origin[places[: part.carried]] = part.origin[: part.carried] @ cues.T
    return both.replace(
        linear=both.linear + rows @ part.linear @ columns,
        weights=np.hstack([both.weights, rows @ part.weights]),
        slopes=block_diag(shared.slopes, part.slopes),
        offsets=block_diag(shared.offsets, part.offsets),
        projection=np.vstack([both.projection, part.projection @ columns]),
    )
