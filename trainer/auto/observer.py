"""Makes a good simulator a good one-step predictor, by feeding its residuals back.

Residual taps correct the states, and further hidden states, which only residuals drive, follow
slow disturbances. Neither takes part in a long free run.
"""

from collections.abc import Sequence

import numpy as np

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.signals import Taps

from ..refine.batch import Batch
from ..refine.marquardt import Term, descend
from ..refine.network import Network
from .candidate import Task
from .starts import arx
from .states import observability_root, transformed
from .survey import arx_errors

__all__ = ["with_observer"]

ORDERS = (0, 1, 2, 4, 8)
MAX_NOISE_STATES = 12
WORTH = 0.012  # in log RMSE: what each further order must gain
SLACK = 0.02  # in log RMSE: how far the one-step error may lie above that of a long ARX model
STRENGTH = 0.3


def with_observer(
    network: Network, task: Task, free_run: Sequence[Term], iterations: int
) -> Network:
    """`network` with the noise model that pays best. `free_run` is what it was fitted to."""
    stepwise = task.batch.ahead(1)
    stepwise = stepwise.replace(
        weight=stepwise.weight * (stepwise.age >= _settling(stepwise))[:, None]
    )
    first_lags = [min(lags, default=1) for lags in network.taps.inputs]
    goal = _log_rmse(arx_errors(stepwise, first_lags), stepwise) + SLACK
    best, least, order_kept = network, np.inf, 0
    for order in ORDERS:
        if order and (order * network.outputs > MAX_NOISE_STATES or 15 * order > len(stepwise)):
            break
        trial = (
            _noise_states(network, task, order) if task.hides else _residual_taps(network, order)
        )
        noise = [*range(network.states, trial.states), *trial.places("residual")]
        if noise:
            free = trial.mask(noise)
            options = {"strength": STRENGTH, "radius": task.radius, "free": free}
            trial = descend(trial, [Term(stepwise)], iterations, **options).network
        price = WORTH * order + 1.5 * len(noise) * len(trial.linear) / stepwise.target.size
        if (error := _log_rmse(stepwise.trace(trial)[0], stepwise) + price) < least or not order:
            best, least, order_kept = trial, error, order
        elif order > 2 * order_kept + 1 and least < goal:
            break
    # Errors of the simulator that are too fast to matter in a free run can still spoil one step.
    for share in (0.03, 0.3, 3):
        if _log_rmse(stepwise.trace(best)[0], stepwise) > goal:
            terms = [Term(stepwise, share), *free_run]
            best = descend(best, terms, iterations, strength=STRENGTH, radius=task.radius).network
    return _output_normal(best, network.states)


def _settling(batch: Batch) -> int:
    return int(min(10, batch.age.max() // 4))


def _log_rmse(errors: Floats, batch: Batch) -> float:
    error = float(np.log(np.mean((errors * batch.weight) ** 2, axis=0) + 1e-10).mean()) / 2
    return error if np.isfinite(error) else np.inf


def _residual_taps(network: Network, order: int) -> Network:
    lags = (tuple(range(1, order + 1)),) * network.outputs
    return network.widened(Taps(network.taps.outputs, network.taps.inputs, lags), network.states)


def _noise_states(network: Network, task: Task, order: int) -> Network:
    """Adds an autoregression of the free-run error r, whose past values the new states hold.

    The newest, r(t-1), is a state plus the residual e(t-1).
    """
    n, plant = network.outputs, network.states
    wide = _residual_taps(network, 1)
    wide = wide.widened(wide.taps, plant + n * order)
    past = np.eye(len(wide.columns))[plant : plant + n * max(order, 1)] * (order > 0)
    past[np.arange(n), wide.places("residual")] = 1
    # An output tap now holds the measured value; the plant's part of it is that less r(t-1).
    for k in wide.places("output"):
        for matrix in (wide.linear, wide.projection):
            matrix -= np.outer(matrix[:, k], past[wide.columns[k][1]])
    if order:
        rules = task.batch.rules * [1, 1, 1, 0]
        errors = task.batch.replace(rules=rules).trace(network)[0]
        rules[:, :3] = -np.inf, np.inf, np.inf
        series = task.batch.replace(target=errors / (errors.std() + 1e-12), rules=rules)
        taps = Taps((tuple(range(1, order + 1)),) * n, ((),) * len(network.taps.inputs))
        by_signal = arx(series, taps, min(task.radius, 0.998)).linear[:, :-1]
        foreseen = by_signal.reshape(n, n, order).transpose(0, 2, 1).reshape(n, -1) @ past
        wide.linear[:n] += foreseen
        wide.linear[n + plant :] = np.vstack([foreseen, past[:-n]])
    return wide.replace()


def _output_normal(network: Network, plant: int) -> Network:
    """The noise states in coordinates where their feedback is a contraction, which rounds well."""
    noise, n = slice(plant, network.states), network.outputs
    if plant == network.states:
        return network
    seen = observability_root(
        network.linear[n:][noise, noise], network.linear[: n + plant, noise]
    ).T
    forward = np.eye(network.states)
    forward[noise, noise] = seen / np.linalg.norm(seen, 2)
    return transformed(network, forward, np.linalg.inv(forward), np.zeros(network.states))
