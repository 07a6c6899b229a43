"""The search: many lineages grow from linear starts, and the leading ones get further rounds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from ..refine.network import Network
from ..refine.objective import Temper, work_of
from .candidate import COLOUR, Candidate, Task
from .committee import members, votes_of
from .lineage import branch, evolve, grow, grow_guided, settle
from .problem import Problem
from .starts import cautious_arx, linear_starts
from .survey import forgets, remembers
from .widening import ITERATIONS, broadened
from .workers import Job, Workers

__all__ = ["ROUNDS", "Search"]

# Per round: its share of the budget, the share of the lineages that take part, and its rows.
ROUNDS = ((0.35, 1.0, 6_000), (0.3, 0.6, 6_000), (0.2, 0.4, 9_000), (0.15, 0.3, 12_000))
WIDENING = (0.2, 24_000)  # the same for the last stage, beyond the budget: its share and its rows
STRENGTH = 1.3  # of the prior, typically
LINEAR_SHARE = 0.12  # of the budget, at most
VETO_ROWS = 20_000
LEAST_ITERATIONS = 120  # that a lineage must be able to afford


@dataclass
class Search:
    """The state of a search, which can be read at any time. Lists have the best first."""

    problem: Problem
    budget: float
    lineages: int
    rng: Generator
    workers: Workers
    linear: list[Candidate] = field(default_factory=list)
    pool: list[Candidate] = field(default_factory=list)
    tried: list[Candidate] = field(default_factory=list)

    def explore(self) -> None:
        """Run all the rounds."""
        share, _, rows = ROUNDS[0]
        starts = self._fit_linear(self.problem, rows)
        # A linear fit shows most integrators, and the first networks show the rest.
        integrators = self._integrators()
        if not any(integrators):
            self._grow(self.problem.search_task(rows), share * self.budget, starts)
            integrators = self._integrators()
        if any(integrators):
            starts = self._fit_linear(self.problem.integrating(integrators), rows)
            self._grow(self.problem.search_task(rows), share * self.budget, starts)
        for share, kept, rows in ROUNDS[1:]:
            self._continue(self.problem.search_task(rows), share * self.budget, kept)
        share, rows = WIDENING
        self._widen(self.problem.search_task(rows), share * self.budget)

    def _integrators(self) -> list[bool]:
        """The outputs that, by most of the best candidates, never forget an input.

        A free run can also follow a drift that way. A fit one step ahead does not, and has a veto.
        """
        batch, best = self.problem.task().batch, members(self.pool)[:3]
        found = np.mean([remembers(c.network, batch) for c in best], axis=0) > 0.5
        if found.any():
            found &= ~forgets(cautious_arx(self.problem, self.problem.task(VETO_ROWS)), batch)
        return list(found)

    def _fit_linear(self, problem: Problem, rows: int) -> list[Network]:
        """Refine the linear starts that the budget allows, and return them as they began."""
        task = problem.search_task(rows)
        starts = list(_affordable(linear_starts(problem, task), task, LINEAR_SHARE * self.budget))
        jobs = [(settle, Candidate(start, Temper(STRENGTH, task.radius)), task) for start in starts]
        linear = _ranked(self.workers("fitting linear models", jobs))
        self.problem, self.linear, self.pool = problem, linear, linear[:1]
        self.tried = [c for c in linear if np.isfinite(c.score)]
        return starts

    def _grow(self, task: Task, budget: float, starts: Sequence[Network]) -> None:
        """The first round: lineages of several temperaments, each from a linear start."""
        typical = work_of(self.linear[0].network, len(task.batch), extra=40)
        typical *= len(self.problem.outputs)  # each needs moves of its own
        wanted, self.lineages = (
            self.lineages,
            2 * int(np.clip(budget / LEAST_ITERATIONS / typical, 4, self.lineages) / 2),
        )
        budget /= self.lineages
        misfit = 0.6 * min(1.0, float(np.exp(self.linear[0].fit - task.log_scale)))
        lagged = [network for network in starts if not network.states] or starts
        jobs: list[Job] = []
        for k, rng in enumerate(self.rng.spawn(self.lineages)):
            guided = k % 4 == 3 and bool(self.problem.inputs)
            start = _choose(self.linear, misfit, wanted / self.lineages, k, rng)
            if guided:
                start = replace(start, network=lagged[int(rng.integers(len(lagged)))])
            start = replace(start, temper=self._temper(start.network, task, k % 3 > 0, rng))
            affine, colour = self.problem.controlled and k % 4 != 1, COLOUR * (k % 3 == 1)
            start = replace(start, temper=start.temper._replace(affine=affine, colour=colour))
            # Some are kept plain, with no further states or with one direction.
            bounds = replace(task, max_states=0) if k % 5 == 2 else task
            bounds = replace(bounds, max_directions=start.network.outputs) if k % 5 == 4 else bounds
            jobs.append(
                (grow_guided if guided else grow if k else evolve, start, bounds, budget, rng)
            )
        self._gather("growing networks", jobs, parents=[])

    def _temper(self, start: Network, task: Task, brisk: bool, rng: Generator) -> Temper:
        """A prior of random strength. A `brisk` lineage has no pole far slower than linear fits."""
        slowest = max(self.linear[0].network.radius(), 0.85)
        radius = max(1 - (1 - slowest) / 4, (1 + start.radius()) / 2) if brisk else 1
        strength = STRENGTH * float(np.exp(rng.uniform(-1.8, 1.8)))
        return Temper(strength, min(radius, task.radius))

    def _continue(self, task: Task, budget: float, kept: float) -> None:
        """The leading lineages go on. If few are close to the best, those also branch."""
        count = 2 * max(1, round(kept * self.lineages / 2))
        committee = members(self.pool)
        leaders = committee[: min(count, int(np.sum(votes_of(committee) > 0.4)))]
        count = min(count, 2 * len(leaders) + 2)
        jobs: list[Job] = [
            (
                evolve if k < len(leaders) else branch,
                leaders[k % len(leaders)],
                task,
                budget / count,
                rng,
            )
            for k, rng in enumerate(self.rng.spawn(count))
        ]
        self._gather("refining the best candidates", jobs, parents=leaders)

    def _widen(self, task: Task, budget: float) -> None:
        """As many of the committee as the budget allows get wider units."""
        committee = members(self.pool)
        work = np.cumsum([ITERATIONS * work_of(c.network, len(task.batch)) for c in committee])
        jobs: list[Job] = [(broadened, c, task) for c in committee[: int(np.sum(work < budget))]]
        for k, found in enumerate(self.workers("widening the units", jobs)):
            self.pool[k] = found
        self.pool = _ranked(self.pool)

    def _gather(self, text: str, jobs: Sequence[Job], parents: Sequence[Candidate]) -> None:
        """Each result joins the pool as it comes, the first few in place of their `parents`."""
        for k, found in enumerate(self.workers(text, jobs)):
            if np.isfinite(found.score):
                gone = [c for c in parents[k : k + 1] if c is not self.linear[0]]
                self.pool = _ranked([found, *(c for c in self.pool if c not in gone)])
                self.tried.append(found)


def _ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: candidate.merit)


def _choose(
    linear: Sequence[Candidate], misfit: float, thrift: float, k: int, rng: Generator
) -> Candidate:
    """The best start under a random price on size: much of a linear misfit may be nonlinear.

    The larger the `misfit`, the more is left to luck; the more `thrift`, the smaller the start.
    """
    price = 0 if k < 2 else float(np.exp(rng.uniform(np.log(0.002), np.log(0.12))))
    price += 0.04 * (thrift - 1) * (k > 0)
    sizes = np.array([c.network.carried + len(c.network.places("input")) / 2 for c in linear])
    luck = rng.normal(0, 0.7, len(sizes)) * (price + misfit * (k > 1))
    return linear[int(np.argmin(np.array([c.score for c in linear]) + price * sizes + luck))]


def _affordable(starts: Iterable[Network], task: Task, budget: float) -> Iterator[Network]:
    for network in starts:
        yield network
        if (budget := budget - 15 * work_of(network, len(task.batch))) < 0:
            return
