"""From a simulator to a model that is ready to run."""

from dataclasses import replace

import numpy as np

from rbfedge.runtime.model import Model

from ..refine.convert import to_model
from ..refine.marquardt import Term, descend
from ..refine.network import Network
from ..refine.objective import Temper
from .candidate import Candidate, Task, fitted, run_error, validated
from .committee import likely_errors, members
from .drift import without_drift
from .drill import BOUNDS, Drill, safe_bound
from .observer import with_observer
from .opening import start_gains, with_start
from .probes import LEAST_ROWS, probes
from .problem import Problem
from .search import Search
from .starts import plain_arx
from .states import detached, hidden, standardised
from .teaching import TEACHING_ROWS

__all__ = ["finish"]

OBSERVER_ROWS = 20_000
LONG_ARX = 10  # lags
BEHIND = 0.1  # in log RMSE, one step ahead


def finish(search: Search, chosen: Candidate) -> tuple[Model, Candidate, Network]:
    """The model with its observer, its start and its residual bounds.

    Also the simulator inside it, which is `chosen` unless ARX serves better, and its network.
    """
    problem, task = search.problem, search.problem.task(OBSERVER_ROWS)
    network = chosen.network
    if any(output.integrating for output in problem.outputs):
        # The starts stay as they are, or they would take up some of the drift as an offset.
        network = without_drift(network, problem.runs_from_start(), task.radius)
    network = _observed(search, network, task)
    if rival := _better_arx(problem, task, network, chosen):
        chosen, network = rival, rival.network
    # A resonance magnifies the rounding of its coefficients, so they are given as a chip has them.
    network = network.replace(linear=network.linear.astype(np.float32).astype(float))
    bound = safe_bound(network, task.batch) or BOUNDS[0]
    outputs = [replace(output, residual_bound=bound) for output in problem.outputs]
    gains = start_gains(network, task.batch, probes(task.batch, search.rng), search.rng)
    model = with_start(to_model(network, problem.inputs, outputs), gains, problem.runs)
    return model, chosen, network


def _observed(search: Search, network: Network, task: Task) -> Network:
    if task.hides:
        network = hidden(network, task.limited)
    network = detached(network, task.batch)
    network = standardised(network, task.batch.trace(network)[1])
    searched = search.problem.search_task(TEACHING_ROWS).batch
    likely = likely_errors(search.pool, searched, task.batch.lasting(0))
    short_probes = probes(task.batch, search.rng, most=LEAST_ROWS)
    drill = Drill.of(network, members(search.pool), task.batch, short_probes, likely)
    return with_observer(network, task, drill, 0.3 * search.budget / network.outputs)


def _better_arx(
    problem: Problem, task: Task, network: Network, chosen: Candidate
) -> Candidate | None:
    """A long ARX model, if it gains more one step ahead than it loses in a held-back free run.

    That happens with a nearly linear plant and next to no noise, where the slightest ripple from a
    unit is larger than ARX's whole error.
    """
    stepwise, arx = task.batch.stepwise(), plain_arx(problem, task, LONG_ARX)
    # ARX was fitted to these very errors, and by this much it will do worse on others.
    one_step = run_error(network, stepwise) - len(arx.columns) / len(stepwise)
    if one_step < run_error(arx, stepwise) + BEHIND:
        return None
    temper = Temper(chosen.temper.strength, task.radius)
    arx = descend(arx, [Term(task.batch)], 5, temper, arx.mask([], "origin")).network
    arx = descend(arx, [Term(stepwise), Term(task.batch)], 20, temper).network
    rival = validated(fitted(arx, task, temper, iterations=0)[0], task)
    ours = run_error(network, task.batch) + task.log_scale + chosen.score - chosen.fit
    gain = one_step - run_error(arx, stepwise)
    return rival if gain > rival.score - ours else None
