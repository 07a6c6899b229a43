"""What a reader should know before trusting the model, in sentences."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .drawing import shortened

if TYPE_CHECKING:
    from .report import Report

__all__ = ["Finding", "findings"]

POOR_FIT = 0.5
CLEAR_GAIN = 1.1  # a baseline within this factor of the model's error is as good
NOTABLE_SHARE = 0.01


class Finding(NamedTuple):
    """A sentence, whether it is good news, and the section of the page that shows it."""

    good: bool
    section: str
    text: str


def findings(report: Report) -> Iterator[Finding]:
    """The findings, the most basic first."""
    outputs = report.evaluation.outputs
    if report.trained_on:
        yield Finding(
            False,
            "fit",
            "The model was trained on this data, so these scores flatter it. "
            "Evaluate it on another record.",
        )
    if abs(report.model.poles()).max(initial=0) >= 1:
        yield Finding(False, "model", "The linear feedback is unstable: a free run can diverge.")
    if poor := [o.name for o in outputs if o.free_run.fit < POOR_FIT]:
        yield Finding(False, "fit", f"The free run follows {_listed(poor)} poorly.")
    yield from _against_linear(report)
    if failed := [output.name for output in outputs if output.passed is False]:
        yield Finding(False, "residuals", f"The residual of {_listed(failed)} is not only noise.")
    elif all(output.passed for output in outputs):
        yield Finding(True, "residuals", "The residual tests find nothing left to predict.")
    if report.evaluation.outside >= NOTABLE_SHARE:
        names = _listed([row.signal.name for row in report.coverage if row.outside])
        share = f"{report.evaluation.outside:.1%} of the rows"
        yield Finding(False, "range", f"{share} leave the training range, in {names}.")


def _against_linear(report: Report) -> Iterator[Finding]:
    if not (report.linear and report.model.units):
        return
    pairs = zip(report.evaluation.outputs, report.linear.evaluation.outputs, strict=True)
    errors = [(ours.name, ours.free_run.rmse, its.free_run.rmse) for ours, its in pairs]
    if worse := [name for name, ours, its in errors if ours > CLEAR_GAIN * its]:
        yield Finding(False, "horizon", f"In free run a linear model beats it on {_listed(worse)}.")
    elif level := [name for name, ours, its in errors if not its > CLEAR_GAIN * ours]:
        yield Finding(False, "horizon", f"A linear model does about as well on {_listed(level)}.")
    else:
        yield Finding(True, "horizon", "In free run the model beats the linear baseline.")


def _listed(names: Sequence[str]) -> str:
    quoted = [f"“{shortened(name)}”" for name in names]
    *first, last = quoted if len(names) <= 4 else [*quoted[:3], f"{len(names) - 3} more"]
    return f"{', '.join(first)} and {last}" if first else last
