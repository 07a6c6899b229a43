"""`fit_auto`: the default trainer, from the runs to the model."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from rbfedge.runtime import Model, Output, RbfEdgeError, Signal
from rbfedge.runtime.options import check_choice, check_count

from ..progress import Progress
from ..record import Run
from ..refine.convert import to_model
from .facts import gather_facts
from .finishing import finish
from .problem import LagSets, Problem, pose
from .search import ROUNDS, Search
from .specialists import with_specialists
from .starts import plain_arx
from .teaching import agree
from .workers import Workers

__all__ = ["EFFORTS", "fit_auto"]

# Nominal seconds of work on one core for 1,000 rows, and the number of lineages.
EFFORTS = {"quick": (0.6, 4), "normal": (4.6, 24), "thorough": (28.0, 40)}
LEAST_ROWS = 20
WIDEST = 400  # parameters of the smallest candidate, past which a search would take hours


def fit_auto(
    runs: Sequence[Run],
    inputs: Sequence[Signal],
    outputs: Sequence[Output],
    *,
    seed: int = 0,
    progress: Progress | None = None,
    max_units: int = 32,
    effort: str = "normal",
    jobs: int | None = None,
    direct: bool | None = None,
    input_lags: LagSets | None = None,
    output_lags: LagSets | None = None,
) -> Model:
    """Search for the small, stable model that simulates and predicts these runs best.

    Ctrl-C ends the search early, with the best model so far.

    Parameters
    ----------
    max_units
        The most Gaussian units that the model may have. 0 asks for a linear model.
    effort : "quick", "normal" or "thorough"
    jobs
        How many workers run candidates; by default, one per core. The model does not depend on it.
    direct
        May the present input (lag 0) be read? By default, only if the data rules out feedback.
    input_lags, output_lags
        Lags to use instead of searching for them. With `output_lags`, there are no hidden states.
    """
    check_choice("effort", effort, EFFORTS)
    max_units = check_count("max_units", max_units, 0, 256)
    jobs = None if jobs is None else check_count("jobs", jobs, 1, 4096)
    if direct not in (None, True, False):
        raise RbfEdgeError(f"direct must be True, False or None, not {direct!r}")
    problem = Problem(runs, tuple(inputs), tuple(outputs), max_units, input_lags, output_lags)
    _check_size(problem)
    if len(outputs) * (len(outputs) + 2 * len(inputs)) > WIDEST:
        return _linear_only(pose(problem, direct))
    seconds, lineages = EFFORTS[effort]
    thousands = max(problem.rows / 1000, 0.5)
    # Several outputs keep some of the time for specialists, and overrun their share by more.
    share, growth = (1.0, 0.7) if len(outputs) == 1 else (0.6, 0.55)
    budget = share * seconds * min(thousands**growth, 1.9 * thousands**0.4)
    rng = np.random.default_rng(seed)
    with threadpool_limits(1, user_api="blas"), np.errstate(all="ignore"):
        problem = pose(problem, direct)
        workers = Workers(jobs, progress, stages=len(ROUNDS) + 5)
        search = Search(problem, budget, lineages, rng, workers)
        try:
            search.explore()
            chosen, stopped = with_specialists(search, agree(search)), False
        except KeyboardInterrupt:
            if not search.pool:
                raise
            chosen, stopped, search.budget = search.pool[0], True, 0
        workers.report("fitting the noise model", 0)
        model, chosen, network = finish(search, chosen)
        facts = gather_facts(search, chosen, network, stopped)
    workers.close()
    return model.replace(provenance=facts)


def _linear_only(problem: Problem) -> Model:
    """A stable ARX model, for a record with too many signals to search."""
    task = problem.task()
    network = plain_arx(problem, task, 4)
    model = to_model(network, problem.inputs, problem.outputs)
    return model.replace(provenance={"search": {"too_wide": True}})


def _check_size(problem: Problem) -> None:
    given = [
        lag for lags in (*(problem.input_lags or ()), *(problem.output_lags or ())) for lag in lags
    ]
    needed = LEAST_ROWS + 2 * max(given, default=0)
    if problem.longest < needed:
        raise RbfEdgeError(
            f"too few rows: the longest unbroken stretch has {problem.longest}, and {needed} are "
            "needed; log for longer"
        )
