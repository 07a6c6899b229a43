"""Running a record through a header on a board, and comparing the result with Python."""

from dataclasses import dataclass

import numpy as np

from rbfedge.runtime import Model, Predictor, RbfEdgeError
from rbfedge.runtime.arrays import Floats, finite_runs
from rbfedge.runtime.learnt import fingerprint

from .header import Header
from .targets import Board, Progress, Steps

__all__ = ["Comparison", "Verdict", "check_model", "usable_rows", "verify"]


# Compilers round floats in more than one way. A board may stray from the model by this many times
# what the same C does inside Python, or else by this many std(y).
ROUNDING_FACTOR, ROUNDING_FLOOR = 10, 1e-3


@dataclass(frozen=True)
class Comparison:
    """One pass over the record. Distances from the double-precision model are RMS, in units of
    std(y), for the output that fares worst: `apart` for the board, `expected` for the same C
    inside Python. In fixed point, the board `agrees` only if it gives that C's very bits."""

    apart: float
    expected: float
    agrees: bool


@dataclass(frozen=True)
class Verdict:
    """Both passes, and what a step took: the board's clock ticks, and bytes of stack."""

    one_step: Comparison
    free_run: Comparison
    mean_ticks: float
    most_ticks: int
    stack: int

    @property
    def agrees(self) -> bool:
        """Whether the board agrees in both passes."""
        return self.one_step.agrees and self.free_run.agrees


def usable_rows(model: Model, u: Floats, y: Floats, most: int) -> slice:
    """Up to `most` rows, from the first stretch that is long enough to start the model."""
    least = _given(model) + 2
    starts = [run.start for run in finite_runs(u, y) if run.stop - run.start >= least]
    if not starts or most < least:
        raise RbfEdgeError(f"this model needs at least {least} unbroken samples; give it more")
    return slice(starts[0], min(starts[0] + most, len(y)))


def check_model(board: Board, model: Model) -> None:
    """Refuse a board that says it holds another model."""
    held, wanted = board.identity, (fingerprint(model), len(model.inputs), len(model.outputs))
    if (held.model_id, held.inputs, held.outputs) != wanted:
        raise RbfEdgeError(
            f"the board holds another model (id {held.model_id:08x}, not {wanted[0]:08x}); "
            "export this one and flash it again"
        )


def verify(
    header: Header, board: Board, u: Floats, y: Floats, progress: Progress | None = None
) -> Verdict:
    """Step `board` over the rows twice: with every output, learning if the header does, and in a
    free run with the outputs withheld."""
    check_model(board, header.model)
    given = _given(header.model)
    withheld = np.where(np.arange(len(y))[:, None] < given, y, np.nan)
    one_step, steps = _compare(header, board, u, y, y, progress)
    free_run, free_steps = _compare(header, board, u, withheld, y, progress)
    return Verdict(
        one_step,
        free_run,
        mean_ticks=float(steps.ticks[given:].mean()),
        most_ticks=int(max(steps.ticks.max(), free_steps.ticks.max())),
        stack=int(max(steps.stack.max(), free_steps.stack.max())),
    )


def _given(model: Model) -> int:
    return max(model.warmup, 1)


def _compare(
    header: Header, board: Board, u: Floats, shown: Floats, y: Floats, progress: Progress | None
) -> tuple[Comparison, Steps]:
    model, rule, build = header.model, header.rule, header.build
    encoded = build.encode(u, shown)
    steps = board.run(*encoded, progress)
    exact = Predictor(model, rule.adapt, rule.move, rule.rate).run(u, shown)
    rows = np.isfinite(exact + y).all(axis=1)
    predicted, status = build.run_encoded(*encoded)
    spread = y[rows].std(axis=0)
    spread = np.where(spread > 0, spread, [output.scale for output in model.outputs])
    with np.errstate(all="ignore"):
        apart, expected = (
            np.sqrt(((build.decode(each) - exact)[rows] ** 2).mean(axis=0)) / spread
            for each in (steps.predicted, predicted)
        )
    if header.precision == "fixed":
        agrees = (steps.predicted == predicted).all() and (steps.status == status).all()
    else:
        agrees = (apart <= np.maximum(ROUNDING_FACTOR * expected, ROUNDING_FLOOR)).all()
    return Comparison(float(apart.max()), float(expected.max()), bool(agrees)), steps
