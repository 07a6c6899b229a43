"""A record made ready for the search."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rbfedge.runtime.signals import Output, Signal

from ..record import Run
from ..refine.batch import FOLDS, Batch, gather, windows
from . import survey
from .candidate import Task

__all__ = ["LagSets", "Problem", "pose"]

LagSets = tuple[tuple[int, ...], ...]

MAX_DEAD_TIME = 100
MAX_STATES = 16
MAX_DIRECTIONS = 5
MAX_ROWS = 150_000  # a longer record is sampled in stretches
SURVEY_ROWS = 20_000
CLEAN = 0.04  # one-step error, as a share of the spread, below which outputs can serve as states
# The outputs help to foretell a very smooth input even in open loop, but by less than this.
CLEAR_FEEDBACK = 3e-3
SOME_GAIN, CLEAR_GAIN = 0.01, 0.1  # of the present inputs, one step ahead
SERIES_HORIZON = 3  # without inputs a long free run only finds the mean


@dataclass(frozen=True, eq=False)
class Problem:
    """The runs, and all that is settled before candidates are fitted."""

    runs: Sequence[Run]
    inputs: tuple[Signal, ...]
    outputs: tuple[Output, ...]
    max_units: int
    input_lags: LagSets | None  # the user's
    output_lags: LagSets | None
    first_lag: int = 1
    clearly_direct: bool = False  # is lag 0 asked for, or of much use?
    feedback: bool = False
    dead_times: tuple[int, ...] = ()
    period: int = 0  # of the inputs, if they repeat
    slowness: float = 1.0  # an oversampled record needs this many times the rows

    @property
    def rows(self) -> int:
        """How many rows are fitted."""
        return min(MAX_ROWS, sum(len(y) for _, y in self.runs))

    @property
    def longest(self) -> int:
        return max(len(y) for _, y in self.runs)

    @property
    def controlled(self) -> bool:
        """May a controller have been at work? Integrators are seldom logged any other way."""
        return self.feedback or any(output.integrating for output in self.outputs)

    @property
    def lag_range(self) -> range:
        """The input lags that a candidate may read."""
        return range(self.first_lag, max(self.dead_times, default=0) + 9)

    def batch(self, rows: int = MAX_ROWS) -> Batch:
        """About that many rows at most. Batches of any size start their segments alike."""
        given = [lag for lags in self.input_lags or () for lag in lags]
        skip = min(max([1, *given, *self.dead_times]), self.longest // 2)
        stretches = windows(self.runs, skip, MAX_ROWS, min(1, rows * self.slowness / self.rows))
        reach = max([MAX_DEAD_TIME, *given]) + 24
        batch = gather(self.runs, stretches, self.inputs, self.outputs, reach)
        if not self.period:
            return batch
        # A block that is left out must take its repeats with it, or they would give it away.
        time = np.concatenate([np.arange(first, end) for _, first, end in stretches])
        phase = time % self.period * FOLDS // self.period
        return batch.replace(fold=np.where(batch.fold == FOLDS, FOLDS, phase).astype(np.uint8))

    def runs_from_start(self) -> Batch:
        """The record as a user would simulate it, with no run cut into stretches if it fits."""
        whole = len(self.runs) == 1 and self.longest <= MAX_ROWS
        return self.batch().unbroken() if whole else self.batch()

    def task(self, rows: int = MAX_ROWS) -> Task:
        """What candidates are fitted to."""
        batch = self.batch(rows)
        return Task(
            batch if self.inputs else batch.ahead(SERIES_HORIZON),
            radius=1 - float(np.clip(0.5 / self.longest, 2e-5, 2e-3)),
            max_units=self.max_units,
            max_states=MAX_STATES,
            max_directions=MAX_DIRECTIONS + len(self.outputs) - 1,
            input_lags=None if self.input_lags else self.lag_range,
            fixed_output_lags=self.output_lags is not None,
            repeats=max(1, len(batch) / self.period) if self.period else 1,
            log_scale=float(np.mean(np.log([output.scale for output in self.outputs]))),
        )

    def search_task(self, rows: int) -> Task:
        """The task, with measured outputs fed back now and then if a controller may be at work.

        Under control the input betrays the output, and a long free run rewards a network for
        reading it. Noisy outputs would mislead more.
        """
        task = self.task(rows)
        # Summed for ever, an integrator's errors would show its drift and hide all else.
        task = dataclasses.replace(
            task, batch=task.batch.lasting(1 - 1 / max(30, self.longest / 200))
        )
        if (
            not self.controlled
            or survey.arx_errors(task.batch, [1] * len(self.inputs)).std() > CLEAN
        ):
            return task
        horizon = int(np.clip(survey.pace(task.batch.target) // 8, 4, 60))
        return dataclasses.replace(
            task, batch=task.batch.lasting(0).ahead(horizon), fixed_output_lags=True
        )

    def only(self, output: int, max_units: int) -> Problem:
        """The problem of one output alone."""
        runs = [(u, y[:, [output]]) for u, y in self.runs]
        return dataclasses.replace(
            self, runs=runs, outputs=(self.outputs[output],), max_units=max_units
        )

    def integrating(self, which: Sequence[bool]) -> Problem:
        """The problem in which these outputs are modelled by their increments.

        They were probably logged under control, which would explain a slight gain from lag 0.
        """
        outputs = list(self.outputs)
        for i in np.flatnonzero(which):
            steps = np.concatenate([np.diff(y[:, i]) for _, y in self.runs])
            scale = float(np.sqrt(np.mean(steps**2))) or 1.0
            outputs[i] = dataclasses.replace(outputs[i], integrating=True, offset=0.0, scale=scale)
        first = 0 if self.clearly_direct else 1
        delays = tuple(max(delay, first) for delay in self.dead_times)
        return dataclasses.replace(self, outputs=tuple(outputs), first_lag=first, dead_times=delays)


def pose(problem: Problem, direct: bool | None) -> Problem:
    """`problem` with the outputs' limits, the first input lag and the dead times worked out."""
    u, y = (np.concatenate(side)[: MAX_ROWS * 4] for side in zip(*problem.runs, strict=True))
    outputs = tuple(
        dataclasses.replace(output, limits=survey.limits(u, column), residual_bound=1e3)
        for output, column in zip(problem.outputs, y.T, strict=True)
    )
    problem = dataclasses.replace(problem, outputs=outputs)
    batch = problem.batch(SURVEY_ROWS)
    suspected = survey.has_feedback(batch)
    gain = survey.present_gain(batch) if direct is None and not suspected else float(bool(direct))
    first = 0 if gain > SOME_GAIN else 1
    most = max(first, min(MAX_DEAD_TIME, problem.longest // 5))
    dead_times = () if problem.input_lags else survey.dead_times(batch, first, most)
    period = survey.period(max((u for u, _ in problem.runs), key=len)[:MAX_ROWS])
    slowness = float(np.clip(survey.pace(y[:MAX_ROWS] / (y.std(axis=0) + 1e-300)) / 100, 1, 5))
    return dataclasses.replace(
        problem,
        first_lag=first,
        clearly_direct=gain > CLEAR_GAIN,
        feedback=suspected and survey.has_feedback(batch, CLEAR_FEEDBACK),
        period=period,
        dead_times=dead_times,
        slowness=slowness,
    )
