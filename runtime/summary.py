"""A model described in a few lines, for the terminal, notebooks and reports."""

import html
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .signals import Output, Signal
from .text import printable

if TYPE_CHECKING:
    from .model import Model

__all__ = ["describe", "html_table"]


def describe(model: Model) -> list[tuple[str, str]]:
    """Rows of a label and its plain text."""
    return [(label, printable(text)) for label, text in _rows(model) if text]


def html_table(model: Model) -> str:
    """`describe` as an HTML table. The classes keep a notebook from reading `$` as mathematics."""
    cell = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {cell}>{label}</th><td {cell}>{html.escape(text)}</td></tr>"
        for label, text in describe(model)
    )
    return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'


def _rows(model: Model) -> Iterator[tuple[str, str]]:
    for signal, lags in zip(model.inputs, model.taps.inputs, strict=True):
        yield "Input", _signal(signal, lags)
    for k, output in enumerate(model.outputs):
        yield "Output", _signal(output, model.taps.outputs[k], model.taps.residuals[k])
    yield "Parts", _parts(model)
    yield "Free run", _stability(model)
    yield "Sample time", f"{model.sample_time:.4g} s" if model.sample_time else ""
    yield "Decimation", f"{model.decimation} rows a sample" if model.decimation > 1 else ""
    yield "Method", str(model.provenance.get("method", ""))
    yield "Training rows", str(model.provenance.get("rows", ""))
    yield "Note", model.note


def _parts(model: Model) -> str:
    counts = {"unit": model.units, "hidden state": model.states, "noise term": len(model.terms)}
    parts = [f"{n} {what}{'s' * (n > 1)}" for what, n in counts.items() if n]
    return ", ".join(parts + ["a linear part"] * bool(model.linear.size)) or "a constant"


def _signal(signal: Signal, lags: Sequence[int], residual_lags: Sequence[int] = ()) -> str:
    parts = [_lags(lags)]
    if residual_lags:
        parts.append(f"residual {_lags(residual_lags)}")
    if math.isfinite(signal.high - signal.low):
        parts.append(f"trained from {signal.low:.4g} to {signal.high:.4g} {signal.unit}".strip())
    if isinstance(signal, Output) and signal.integrating:
        parts.append("integrating")
    if isinstance(signal, Output) and any(map(math.isfinite, signal.limits)):
        parts.append("limited to {:.4g} to {:.4g}".format(*signal.limits))
    return f"{signal.name}: {'; '.join(parts)}"


def _lags(lags: Sequence[int]) -> str:
    if len(lags) < 2:
        return f"lag {lags[0]}" if lags else "no lags"
    groups = np.split(np.array(lags), np.flatnonzero(np.diff(lags) != 1) + 1)
    spans = (f"{g[0]} to {g[-1]}" if len(g) > 2 else ", ".join(map(str, g)) for g in groups)
    return f"lags {', '.join(spans)}"


def _stability(model: Model) -> str:
    radius = abs(model.poles()).max(initial=0)
    if radius >= 1:
        return f"may diverge: a linear pole has radius {radius:.4g}"
    integrates = any(output.integrating for output in model.outputs)
    return f"bounded {'in rate ' if integrates else ''}for bounded inputs"
