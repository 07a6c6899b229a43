"""A model described in a few lines, for notebooks and reports."""

import html
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .signals import Output, Signal
from .text import printable

if TYPE_CHECKING:
    from .model import Model

__all__ = ["describe", "html_table"]


def describe(model: "Model") -> list[tuple[str, str]]:
    """Rows of a label and its plain text."""
    return [(label, printable(text)) for label, text in _rows(model) if text]


def html_table(model: "Model") -> str:
    """`describe` as an HTML table. The classes keep a notebook from reading `$` as mathematics."""
    cell = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {cell}>{label}</th><td {cell}>{html.escape(text)}</td></tr>"
        for label, text in describe(model)
    )
    return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'


def _rows(model: "Model") -> Iterator[tuple[str, str]]:
    for signal, lags in zip(model.inputs, model.taps.inputs, strict=True):
        yield "Input", _signal(signal, lags)
    for output, lags in zip(model.outputs, model.taps.outputs, strict=True):
        yield "Output", _signal(output, lags)
    yield "Gaussian units", str(model.units)
    yield "Hidden states", str(model.states or "")
    yield "Noise terms", str(len(model.terms) or "")
    yield "Free run", _stability(model)
    yield "Sample time", f"{model.sample_time:.4g} s" if model.sample_time else ""
    yield "Decimation", f"{model.decimation} rows a sample" if model.decimation > 1 else ""
    yield "Method", str(model.provenance.get("method", ""))
    yield "Training rows", str(model.provenance.get("rows", ""))
    yield "Note", model.note


def _signal(signal: Signal, lags: Sequence[int]) -> str:
    parts = [_lags(lags)]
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
    if len(lags) > 2 and max(lags) - min(lags) == len(lags) - 1:
        return f"lags {min(lags)} to {max(lags)}"
    return f"lags {', '.join(map(str, lags))}"


def _stability(model: "Model") -> str:
    radius = abs(model.poles()).max(initial=0)
    if radius >= 1:
        return f"may diverge: a linear pole has radius {radius:.4g}"
    integrates = any(output.integrating for output in model.outputs)
    return f"bounded {'in rate ' if integrates else ''}for bounded inputs"
