"""The top of a header: what the model is, and the macros of its interface."""

import math
import textwrap
from typing import TYPE_CHECKING

import numpy as np

from rbfedge.runtime import Model, Signal, __version__
from rbfedge.runtime.learning import Rule
from rbfedge.runtime.learnt import fingerprint

from .ctext import WIDTH, c_comment, c_number, c_string
from .quantising import VALUE_FAR, FixedBuild

if TYPE_CHECKING:
    from .header import Header

__all__ = ["preamble_values"]

_RULES = {"sgd": "normalised gradient descent", "rls": "recursive least squares"}
_MOVES = {"none": "", "centres": ", and moves centres", "full": ", and moves centres and widths"}


def preamble_values(header: Header) -> dict[str, object]:
    """What templates/header.h.j2 needs, but for the code."""
    model = header.model
    bits = header.build.bits if isinstance(header.build, FixedBuild) else ()
    return {
        "name": header.name,
        "prefix": header.name.upper(),
        "version": __version__,
        "fixed": bool(bits),
        "learns": header.adapt != "off",
        "self_test": header.self_test,
        "note": textwrap.wrap(c_comment(model.note), WIDTH - 4),
        "signals": _signal_lines(model, bits),
        "timing": _timing(model),
        "structure": _structure(model),
        "learning": _learning(header.rule),
        "accuracy": header.accuracy.lines(),
        "cost": header.cost.lines(),
        "macros": _macros(model, bits),
    }


def _places(model: Model) -> list[tuple[str, int]]:
    """Each signal's array and its place in it."""
    counts = {"u": len(model.inputs), "y": len(model.outputs)}
    return [(array, i) for array, count in counts.items() for i in range(count)]


def _signal_lines(model: Model, bits: tuple[int, ...]) -> list[str]:
    signals = zip(_places(model), (*model.inputs, *model.outputs), strict=True)
    lines = [f"{array}[{i}]  {_described(signal)}" for (array, i), signal in signals]
    for k, count in enumerate(bits):
        lines[k] += f"; saturates by +-{math.ldexp(VALUE_FAR, -count):.6g}"
    return lines


def _described(signal: Signal) -> str:
    label = c_comment(f"{signal.name} [{signal.unit}]" if signal.unit else signal.name)
    if not math.isfinite(signal.high - signal.low):
        return label
    return f"{label}, trained from {signal.low:.6g} to {signal.high:.6g}"


def _timing(model: Model) -> str:
    period = f"every {model.sample_time:.6g} s" if model.sample_time else "at the rate of the log"
    means = f", on the means of {model.decimation} logged rows" if model.decimation > 1 else ""
    return f"Step {period}{means}. Warm-up takes {model.warmup} of those steps."


def _structure(model: Model) -> str:
    return (
        f"Gaussian units: {model.units}, taps: {len(model.taps)}, "
        f"hidden states: {model.states}, noise terms: {len(model.terms)}."
    )


def _learning(rule: Rule) -> str:
    if rule.adapt == "off":
        return "It does not learn."
    return f"It learns by {_RULES[rule.adapt]}{_MOVES[rule.move]}."


def _macros(model: Model, bits: tuple[int, ...]) -> dict[str, str]:
    values = {
        "INPUTS": str(len(model.inputs)),
        "OUTPUTS": str(len(model.outputs)),
        "INPUT_NAMES": ", ".join(map(c_string, model.input_names)),
        "OUTPUT_NAMES": ", ".join(map(c_string, model.output_names)),
        "SAMPLE_TIME": c_number(np.float32(model.sample_time)) if model.sample_time else "",
        "DECIMATION": str(model.decimation),
        "WARMUP": str(model.warmup),
        "MODEL_ID": f"0x{fingerprint(model):08X}u",
    }
    for (array, i), count in zip(_places(model), bits, strict=False):
        values[f"{array.upper()}{i}_BITS"] = f"({count})" if count < 0 else str(count)
    return {key: value for key, value in values.items() if value}
