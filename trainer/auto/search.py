"""The search: many lineages grow from linear starts, and the poorer ones are dropped in rounds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from rbfedge.runtime.signals import Taps

from ..refine.network import Network
from ..refine.objective import work_of
from .candidate import Candidate, Task, fitted
from .lineage import evolve, grow_guided
from .problem import LagSets, Problem
from .starts import arx, reductions
from .workers import Job, Workers

__all__ = ["ROUNDS", "Search"]

ORDERS = (1, 2, 3, 4, 5, 6, 8, 10)
# Per round: its share of the budget, the share of the lineages that take part, and its rows.
ROUNDS = ((0.35, 1.0, 6_000), (0.25, 0.6, 9_000), (0.2, 0.4, 14_000), (0.2, 0.4, 30_000))
BEHIND = 0.4  # in log RMSE: a lineage further behind the best than this is dropped
INTEGRATOR_PRICE = 0.05  # in log RMSE: taking a plant for an integrator is the costlier mistake


@dataclass
class Search:
    """The state of a search, which can be read at any time: `pool` is best first."""

    problem: Problem
    budget: float
    lineages: int
    rng: Generator
    run: Workers
    pool: list[Candidate] = field(default_factory=list)
    linear: list[Candidate] = field(default_factory=list)
    tried: list[Candidate] = field(default_factory=list)

    def explore(self, forms: Sequence[Problem]) -> None:
        """Run all the rounds. The first one decides between the `forms` of the problem."""
        results = [self._open(form, len(forms)) for form in forms]
        merits = [pool[0].merit + INTEGRATOR_PRICE * k for k, (_, pool) in enumerate(results)]
        chosen = int(np.argmin(merits))
        self.problem, (self.linear, self.pool) = forms[chosen], results[chosen]
        for share, kept, rows in ROUNDS[1:]:
            close = sum(c.merit < self.pool[0].merit + BEHIND for c in self.pool)
            count = max(2, min(close, 2 * round(kept * self.lineages / 2)))
            parents = [self.pool[k % close] for k in range(count + count % 2)] if close else []
            task, budget = self.problem.task(rows), share * self.budget / max(len(parents), 1)
            jobs = [(evolve, c, task, budget, *self.rng.spawn(1)) for c in parents]
            self.pool = self._gather("refining the best candidates", jobs) or self.pool

    def _open(self, problem: Problem, forms: int) -> tuple[list[Candidate], list[Candidate]]:
        """The linear candidates, and the lineages after the first round."""
        share, _, rows = ROUNDS[0]
        task = problem.task(rows)
        starts = list(_affordable(_starts(problem, task), task, 0.1 * self.budget))
        linear = self._gather("fitting linear models", [(_settle, n, task) for n in starts])
        if not self.pool:
            self.problem, self.linear, self.pool = problem, linear, linear[:1]
        count = max(2, self.lineages * 3 // (2 + forms))
        budget, jobs = share * self.budget / self.lineages, list[Job]()
        lagged = [network for network in starts if not network.states]
        for k, rng in enumerate(self.rng.spawn(count)):
            strength = 0.3 * float(np.exp(rng.uniform(-1.5, 1.5)))
            if k % 4 == 3 and problem.inputs:
                network = lagged[rng.integers(len(lagged))]
                jobs.append((grow_guided, network, task, strength, budget, rng))
            else:
                start = replace(_choose(linear, k, rng), strength=strength)
                jobs.append((evolve, start, task, budget, rng))
        return linear, self._gather("growing networks", jobs) or linear[:1]

    def _gather(self, text: str, jobs: Sequence[Job]) -> list[Candidate]:
        found = [c for c in self.run(text, jobs) if np.isfinite(c.score)]
        self.tried += found
        return sorted(found, key=lambda candidate: candidate.merit)


def _choose(linear: Sequence[Candidate], k: int, rng: Generator) -> Candidate:
    """The best start under a random price on size: much of a linear misfit may be nonlinear."""
    price = 0 if k == 0 else float(np.exp(rng.uniform(np.log(0.002), np.log(0.4))))
    sizes = np.array([c.network.carried + len(c.network.places("input")) / 2 for c in linear])
    merits = np.array([c.merit for c in linear]) + price * (sizes + rng.normal(0, 0.7, len(sizes)))
    return linear[int(merits.argmin())]


def _settle(network: Network, task: Task) -> Candidate:
    return fitted(network, task, 0.3, 25)[0]


def _affordable(starts: Iterable[Network], task: Task, budget: float) -> Iterator[Network]:
    for network in starts:
        yield network
        if (budget := budget - 20 * work_of(network, len(task.batch))) < 0:
            return


def _starts(problem: Problem, task: Task) -> list[Network]:
    """Linear networks over lags and over hidden states, the simplest first."""
    outputs = len(problem.outputs)
    plain = (problem.first_lag,) * len(problem.inputs)
    found: list[Network] = []
    for delays in dict.fromkeys([problem.dead_times or plain, plain]):

        def input_lags(count: int, delays: tuple[int, ...] = delays) -> LagSets:
            return problem.input_lags or tuple(
                tuple(range(d, d + count + (d == 0))) for d in delays
            )

        orders = (1,) if problem.output_lags else (1, 2, 3) if problem.inputs else (*ORDERS, 14)
        for order in orders:
            lags = problem.output_lags or (tuple(range(1, order + 1)),) * outputs
            found.append(arx(task.batch, Taps(lags, input_lags(order)), task.radius))
        if task.hides:
            orders = [order + outputs - 1 for order in ORDERS]
            found += reductions(task.batch, input_lags(1), orders, task.radius)
    small = [n for n in found if n.carried * 12 * (1 + n.carried / 8) <= len(task.batch) * outputs]
    return sorted(small or found[:1], key=lambda network: network.carried)
