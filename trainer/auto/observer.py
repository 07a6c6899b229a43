"""Makes a good simulator a good one-step predictor, by feeding its residuals back.

Residual taps correct the states, and further hidden states, which the residuals drive, follow
slow disturbances. Neither takes part in a long free run. Where that leaves the model behind ARX,
the noise states also read the inputs' changes.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..refine.marquardt import descend
from ..refine.network import Network
from ..refine.objective import Temper, work_of
from .candidate import Task, log_rmse, run_error
from .drill import BOUNDS, Drill, safe_bound
from .noise_states import output_normal, with_noise_states, with_residual_taps
from .survey import arx_errors

__all__ = ["with_observer"]

ORDERS = (0, 1, 2, 4, 8)
MAX_NOISE_STATES = 8
WORTH = 0.012  # in log RMSE: what each further order must gain
RISK = 0.05  # in log RMSE: what a fitted or a driven noise model must gain over a plain one
SLACK = 0.04  # in log RMSE: how far the one-step error may lie above that of a long ARX model
SACRIFICE = 2.0  # how much dearer a loss in the free run is than one a step ahead
CHANGES = 4  # of each input, that a noise model may read
SLOWEST = 0.97  # noise pole, unless the plant itself is slower
STRENGTH = 0.3


def with_observer(network: Network, task: Task, drill: Drill, budget: float) -> Network:
    """`network` with the noise model that pays best, in about `budget` nominal seconds."""
    # What the first samples leave in a slow noise state would bias the whole free run.
    task = replace(task, radius=min(task.radius, max(SLOWEST, (1 + network.radius()) / 2)))
    rows, first_lags = task.batch.stepwise(), [min(lags, default=1) for lags in network.taps.inputs]
    goal = log_rmse(arx_errors(rows, first_lags), rows) + SLACK
    free_run = run_error(network, task.batch)
    most = min(MAX_NOISE_STATES // network.outputs, len(rows) // 15)
    best, least, order_kept, enough = network, (True, np.inf), 0, False
    for order in (order for order in ORDERS if order <= most):
        options, work = _options(network, task, drill, order, budget, eager=not enough)
        budget -= work
        for option, price in options:
            # Caution is for fresh records: it must not lose to ARX on this one.
            behind = np.maximum(log_rmse(rows.trace(option)[0], rows) - goal, 0).sum()
            lost = max(run_error(option, task.batch) - free_run, 0)
            priced = drill.error(option) + WORTH * order + price + behind + SACRIFICE * lost
            bound = safe_bound(option, task.batch)
            rank, needless_risk = (not bound, priced), enough and bound != BOUNDS[0]
            if best is network or (rank < least and not needless_risk):
                best, least, order_kept, enough = option, rank, order, bool(bound and not behind)
        if order > 2 * order_kept + 1 and enough:
            break
    return output_normal(best, network.states)


def _options(
    network: Network, task: Task, drill: Drill, order: int, budget: float, eager: bool
) -> tuple[list[tuple[Network, float]], float]:
    """Noise models of this order, each with a price in log RMSE; and the work that they took."""
    plant = drill.wrong.restarted(drill.period, network)
    if task.hides:
        plain = with_noise_states(network, plant, task.batch, order, task.radius)
    else:
        plain = with_residual_taps(network, order)
    free = _noise_parameters(plain, network.states)
    price = int(free.sum()) / plant.target.size
    options, work = [(plain, price)], 0.0
    if eager and order and task.hides and task.input_lags:
        firsts = (max(min(lags) - 1, task.input_lags.start) for lags in network.taps.inputs)
        changes = [range(first, first + CHANGES) for first in firsts]
        driven = with_noise_states(network, plant, task.batch, order, task.radius, changes)
        options.append((driven, price + RISK))
    if free.any() and budget >= 0:
        terms = drill.terms(plain)
        affordable = budget / 4 / work_of(plain, sum(len(term.batch) for term in terms))
        iterations = int(np.clip(affordable, 4, 20))
        descent = descend(plain, terms, iterations, Temper(STRENGTH, task.radius), free)
        options.append((descent.network, price + RISK * task.hides))
        work = descent.work
    return options, work


def _noise_parameters(network: Network, plant: int) -> NDArray[np.bool_]:
    """The residuals' columns, and the noise states' own.

    Noise states reach neither the first `plant` states nor the units, which would learn the drill
    by heart.
    """
    noise = list(range(plant, network.states))
    marks = network.with_theta(network.mask([*noise, *network.places("residual")]).astype(float))
    marks.projection[:, noise] = marks.linear[network.outputs :][:plant, noise] = 0
    return marks.theta.astype(bool)
