"""Makes a good simulator a good one-step predictor, by feeding its residuals back.

Residual taps correct the states, and further hidden states, which only residuals drive, follow
slow disturbances. Neither takes part in a long free run.
"""

from functools import partial

import numpy as np

from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.signals import Taps

from ..refine.batch import Batch
from ..refine.marquardt import Temper, Term, descend
from ..refine.network import Network
from .candidate import Task
from .starts import arx
from .states import observability_root, transformed
from .survey import arx_errors

__all__ = ["BOUNDS", "safe_bound", "with_observer"]

ORDERS = (0, 1, 2, 4, 8)
MAX_NOISE_STATES = 12
WORTH = 0.012  # in log RMSE: what each further order must gain
SLACK = 0.04  # in log RMSE: how far the one-step error may lie above that of a long ARX model
STRENGTH = 0.3
BOUNDS = (2.0, 1e4)  # on residuals, in spreads of the output


def with_observer(
    network: Network, task: Task, free_run: Batch, doubt: float, iterations: int
) -> Network:
    """`network` with the noise model that pays best.

    `free_run` is what it was fitted to. `doubt` is the error that it is expected to add on a fresh
    record, as a multiple of its error on this one.
    """
    drill = _drill(network, task.batch, doubt)
    whole = _scored(task.batch)
    first_lags = [min(lags, default=1) for lags in network.taps.inputs]

    def stepwise(trial: Network) -> Batch:
        return _scored(drill.restarted(_period(drill), trial))

    def error(trial: Network) -> float:
        """An observer that is slowly unstable shows it only on the unbroken record."""
        worst = max(_log_rmse(b.trace(trial)[0], b) for b in (stepwise(trial), whole))
        return worst if safe_bound(trial, whole) else np.inf

    goal = _log_rmse(arx_errors(stepwise(network), first_lags), stepwise(network)) + SLACK
    fit = partial(descend, iterations=iterations, temper=Temper(STRENGTH, task.radius))
    best, least, order_kept = network, np.inf, 0
    for order in ORDERS:
        if order and (order * network.outputs > MAX_NOISE_STATES or 15 * order > len(drill)):
            break
        trial = (
            _noise_states(network, drill, order, task.radius)
            if task.hides
            else _residual_taps(network, order)
        )
        noise = [*range(network.states, trial.states), *trial.places("residual")]
        trials = [trial]
        if noise:
            trials.append(fit(trial, [Term(stepwise(trial))], free=trial.mask(noise)).network)
        richest = trials[-1]
        price = WORTH * order + 1.0 * len(noise) * len(trial.linear) / drill.target.size
        for trial in trials:
            priced = error(trial) + price
            if safe_bound(trial, whole) != BOUNDS[0] and least < goal:
                continue
            if priced < least or best is network:
                best, least, order_kept = trial, priced, order
        if order > 2 * order_kept + 1 and least < goal:
            break
    # Errors of the simulator that are too fast to matter in a free run can still spoil one step.
    trial = richest if error(best) > goal + 0.2 else best
    for share in (0.03, 0.1, 0.3, 1, 3):
        if error(best) > goal:
            trial = fit(trial, [Term(free_run), Term(stepwise(trial), share)]).network
            best = min(best, trial, key=error)
    return _output_normal(best, network.states)


def safe_bound(network: Network, batch: Batch) -> float | None:
    """The tighter of the residual bounds with which the observer recovers from gross errors.

    The clamp lowers the observer's gain, and a high-gain observer may then never settle again.
    """
    count = min(int(batch.edges[1]), 1000)
    for bound in BOUNDS:
        calm = batch.opening(count).ahead(1)
        calm.rules[:, 2] = bound
        usual = np.abs(calm.trace(network)[0][-count // 5 :]).max()
        shocks = np.zeros((3, count, 1))
        shocks[0, count // 10], shocks[1, count // 10] = 10, -10 - 600 / bound
        shocks[2, count // 10 : count // 5] = 5
        lates = (
            calm.replace(target=calm.target + s).trace(network)[0][-count // 5 :] for s in shocks
        )
        if usual < 50 and all(np.abs(late).max() < 2 * usual + 1 for late in lates):
            return bound
    return None


def _period(batch: Batch) -> int:
    """Rows between restarts. They make the observer prove that it settles quickly."""
    return int(np.clip(len(batch) // 10, 50, 300))


def _drill(network: Network, batch: Batch, doubt: float) -> Batch:
    """The record with the plant's gain and offset a little wrong, differently in each period.

    On its own record a network errs too little to learn how firmly it should be corrected.
    """
    errors = batch.lasting(0).trace(network)[0]
    response = batch.target - errors
    period = np.cumsum(batch.age % _period(batch) == 0)[:, None]
    wrong = response / (response.std(axis=0) + 1e-9) * (-1) ** period + (-1) ** (period // 2)
    return batch.replace(target=batch.target + doubt * errors.std(axis=0) * wrong / np.sqrt(2))


def _scored(batch: Batch) -> Batch:
    """One step ahead, with each segment's first rows left to settle."""
    settled = batch.age >= min(10, batch.age.max() // 4)
    return batch.ahead(1).replace(weight=batch.weight * settled[:, None])


def _log_rmse(errors: Floats, batch: Batch) -> float:
    error = float(np.log(np.mean((errors * batch.weight) ** 2, axis=0) + 1e-10).mean()) / 2
    return error if np.isfinite(error) else np.inf


def _residual_taps(network: Network, order: int) -> Network:
    lags = (tuple(range(1, order + 1)),) * network.outputs
    return network.widened(Taps(network.taps.outputs, network.taps.inputs, lags), network.states)


def _noise_states(network: Network, batch: Batch, order: int, radius: float) -> Network:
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
        series = batch.lasting(0).restarted(_period(batch), network)
        errors = series.trace(network)[0]
        series.rules[:, :3] = -np.inf, np.inf, np.inf
        series = series.replace(target=errors / (errors.std() + 1e-12), firsts=None)
        taps = Taps((tuple(range(1, order + 1)),) * n, ((),) * len(network.taps.inputs))
        by_signal = arx(series, taps, min(radius, 0.998)).linear[:, :-1]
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
