"""Makes a good simulator a good one-step predictor, by feeding its residuals back.

Residual taps correct the states, and further hidden states, which only residuals drive, follow
slow disturbances. Neither takes part in a long free run.
"""

from dataclasses import dataclass, replace

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import Batch
from ..refine.marquardt import Temper, Term, descend
from ..refine.network import Network
from ..refine.objective import work_of
from .candidate import Task
from .noise_states import output_normal, with_noise_states, with_residual_taps
from .survey import arx_errors

__all__ = ["BOUNDS", "safe_bound", "with_observer"]

ORDERS = (0, 1, 2, 4, 8)
MAX_NOISE_STATES = 8
WORTH = 0.012  # in log RMSE: what each further order must gain
SLACK = 0.04  # in log RMSE: how far the one-step error may lie above that of a long ARX model
SACRIFICE = 0.15  # in log RMSE: how much of the free run may be given up for that
SLOWEST = 0.97  # noise pole, unless the plant itself is slower
STRENGTH = 0.3
BOUNDS = (2.0, 1e4)  # on residuals, in spreads of the output


@dataclass(frozen=True, eq=False)
class _Drill:
    """The record as observers are fitted to it: restarted often, and with the plant a bit wrong.

    On its own record a network errs too little to learn how firmly it should be corrected, and
    without restarts an unstable observer can look good.
    """

    task: Task
    batch: Batch
    period: int
    iterations: int

    @classmethod
    def of(cls, network: Network, task: Task, doubt: float, iterations: int) -> "_Drill":
        """The gain and the offset are wrong in another way in each period."""
        batch, period = task.batch, int(np.clip(len(task.batch) // 10, 50, 300))
        errors = batch.lasting(0).trace(network)[0]
        response, count = batch.target - errors, np.cumsum(batch.age % period == 0)[:, None]
        wrong = response / (response.std(axis=0) + 1e-9) * (-1) ** count + (-1) ** (count // 2)
        target = batch.target + doubt * errors.std(axis=0) * wrong / np.sqrt(2)
        return cls(task, batch.replace(target=target), period, iterations)

    def rows(self, network: Network) -> Batch:
        return _stepwise(self.batch.restarted(self.period, network))

    def error(self, network: Network) -> float:
        """The log RMSE here or, if worse, on the unbroken record; infinite if it is unsafe."""
        batches = self.rows(network), _stepwise(self.task.batch)
        worst = max(_log_rmse(batch.trace(network)[0], batch) for batch in batches)
        return worst if safe_bound(network, self.task.batch) else np.inf

    def fit(self, network: Network, terms: list[Term], columns: list[int] | None = None) -> Network:
        """A descent over these columns, or over everything."""
        free = None if columns is None else network.mask(columns)
        temper = Temper(STRENGTH, self.task.radius)
        return descend(network, terms, self.iterations, temper, free).network


def with_observer(
    network: Network, task: Task, free_run: Batch, doubt: float, budget: float
) -> Network:
    """`network` with the noise model that pays best.

    `free_run` is what it was fitted to. `doubt` is the error that it is expected to add on a fresh
    record, as a multiple of its error on this one. `budget` is in nominal seconds.
    """
    # What the first samples leave in a slow noise state would bias the whole free run.
    task = replace(task, radius=min(task.radius, max(SLOWEST, (1 + network.radius()) / 2)))
    iterations = int(np.clip(budget / 10 / work_of(network, len(task.batch)), 4, 20))
    drill = _Drill.of(network, task, doubt, iterations)
    rows, first_lags = drill.rows(network), [min(lags, default=1) for lags in network.taps.inputs]
    goal = _log_rmse(arx_errors(rows, first_lags), rows) + SLACK
    best, richest = _best_order(network, drill, goal)
    # Errors of the simulator that are too fast to matter in a free run can still spoil one step.
    trial = richest if drill.error(best) > goal + 0.2 else best
    affordable = _log_rmse(task.batch.trace(network)[0], task.batch) + SACRIFICE
    for share in (0.03, 0.1, 0.3, 1, 3):
        budget -= iterations * work_of(trial, len(free_run) + len(rows))
        if budget < 0 or drill.error(best) <= goal:
            break
        trial = drill.fit(trial, [Term(free_run), Term(drill.rows(trial), share)])
        if _log_rmse(task.batch.trace(trial)[0], task.batch) > affordable:
            break
        best = min(best, trial, key=drill.error)
    return output_normal(best, network.states)


def _best_order(network: Network, drill: _Drill, goal: float) -> tuple[Network, Network]:
    """Noise models of growing order, the simulator held fixed: the best, and the last one tried."""
    task, plant = drill.task, drill.batch.restarted(drill.period, network)
    most = min(MAX_NOISE_STATES // network.outputs, len(plant) // 15)
    best, trial, least, order_kept = network, network, np.inf, 0
    for order in (order for order in ORDERS if order <= most):
        if task.hides:
            first = with_noise_states(network, plant, order, task.radius)
        else:
            first = with_residual_taps(network, order)
        noise = [*range(network.states, first.states), *first.places("residual")]
        trial = drill.fit(first, [Term(drill.rows(first))], noise) if noise else first
        price = WORTH * order + len(noise) * len(first.linear) / plant.target.size
        for option in (first, trial):
            needless_risk = least < goal and safe_bound(option, task.batch) != BOUNDS[0]
            priced = drill.error(option) + price
            if best is network or (priced < least and not needless_risk):
                best, least, order_kept = option, priced, order
        if order > 2 * order_kept + 1 and least < goal:
            break
    return best, trial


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


def _stepwise(batch: Batch) -> Batch:
    """One step ahead, with each segment's first rows left to settle."""
    settled = batch.age >= min(10, batch.age.max() // 4)
    return batch.ahead(1).replace(weight=batch.weight * settled[:, None])


def _log_rmse(errors: Floats, batch: Batch) -> float:
    error = float(np.log(np.mean((errors * batch.weight) ** 2, axis=0) + 1e-10).mean()) / 2
    return error if np.isfinite(error) else np.inf
