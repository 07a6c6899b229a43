"""Show what a model holds: its structure, units, weights, provenance and size on a board."""

import argparse
import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rbfedge.firmware_export import estimate_cost
from rbfedge.runtime import Model, RbfEdgeError, load
from rbfedge.tools.display import print_json, print_lines, print_table
from rbfedge.tools.parameters import linear_table, noise_table, unit_table
from rbfedge.trainer.multiscale import weight_sum

EXAMPLES = """\
rbfedge inspect tank.msgpack
rbfedge inspect tank.msgpack --json
"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("model", metavar="MODEL", help="a file from rbfedge train")
    parser.add_argument("--json", action="store_true", help="print it all as JSON")


def run(args: argparse.Namespace) -> None:
    """Print the model."""
    model = load(args.model)
    tables = {
        "signals": _signal_table(model),
        "linear": linear_table(model),
        "units": unit_table(model),
        "noise_terms": noise_table(model),
        "on_target": _cost_table(model),
    }
    if args.json:
        facts = ("sample_time", "decimation", "warmup", "states", "provenance", "note")
        print_json(
            {"structure": structure(model), "lags": dataclasses.asdict(model.taps)}
            | {name: getattr(model, name) for name in facts}
            | {"poles": [[pole.real, pole.imag] for pole in model.poles()]}
            | tables
        )
        return
    print_lines(*structure(model), *_facts(model))
    for rows in filter(None, tables.values()):
        print_table(list(rows[0]), [list(row.values()) for row in rows], digits=6)


def structure(model: Model) -> list[str]:
    """The model's parts and what it reads, in a few lines."""
    counts = {"unit": model.units, "hidden state": model.states, "noise term": len(model.terms)}
    parts = [f"{n} {what}{'s' * (n > 1)}" for what, n in counts.items() if n]
    parts += ["a linear part"] * bool(model.linear.size)
    names = (*model.output_names, *model.input_names, *(f"e[{y}]" for y in model.output_names))
    lags = (*model.taps.outputs, *model.taps.inputs, *model.taps.residuals)
    reads = [f"{name} {_ranges(own)}" for name, own in zip(names, lags, strict=True) if own]
    method = model.provenance.get("method")
    return [
        f"Model of {', '.join(model.output_names)}"
        + (f" from {', '.join(model.input_names)}" if model.inputs else "")
        + (f", by method {method}" if method else ""),
        f"  parts: {', '.join(parts) or 'a constant'}",
        f"  lags: {'; '.join(reads) or 'none'}",
    ]


def _ranges(lags: Sequence[int]) -> str:
    groups = np.split(np.array(lags), np.flatnonzero(np.diff(lags) != 1) + 1)
    return ",".join(f"{g[0]}-{g[-1]}" if len(g) > 1 else f"{g[0]}" for g in groups)


def _facts(model: Model) -> list[str]:
    facts: dict[str, Any] = {"warm-up": f"{model.warmup} samples"}
    if model.sample_time:
        facts["sample time"] = f"{model.sample_time:g} s"
    if model.decimation > 1:
        facts["decimation"] = f"{model.decimation} rows to a sample"
    radius = np.abs(model.poles()).max(initial=0)
    if radius:
        facts["largest pole"] = f"{radius:.6g}" + " (a free run may diverge)" * bool(radius >= 1)
    if model.units:
        facts["sum of weights"] = f"{weight_sum(model):.3g} times the output's scale"
    facts |= {name: _brief(value) for name, value in model.provenance.items() if name != "method"}
    facts["note"] = model.note
    return [f"  {name}: {text}" for name, text in facts.items() if text]


def _brief(value: Any) -> str:
    """An entry of the provenance on one line. Long ones are left to --json."""
    if isinstance(value, Mapping):
        entries = {key: _brief(item) for key, item in value.items()}
        return "" if not all(entries.values()) else ", ".join(map("=".join, entries.items()))
    if isinstance(value, list | tuple):
        items = [_brief(item) for item in value]
        return ",".join(items) if len(items) <= 8 and all(items) else ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _cost_table(model: Model) -> list[dict[str, Any]]:
    """What a header that learns by SGD would take, in each precision that can hold the model."""
    rows = []
    for precision in ("float", "fixed"):
        with contextlib.suppress(RbfEdgeError):
            cost = estimate_cost(model, precision=precision)
            steps = "; ".join(cost.lines()[1:])
            sizes = {"flash bytes": cost.flash, "RAM bytes": cost.ram}
            rows.append({"estimate for": precision, **sizes, "time": steps})
    return rows


def _signal_table(model: Model) -> list[dict[str, Any]]:
    roles = ["input"] * len(model.inputs)
    roles += ["integrating output" if output.integrating else "output" for output in model.outputs]
    return [
        {"signal": s.name, "role": role, "unit": s.unit, "trained from": s.low, "to": s.high}
        | {"offset": s.offset, "scale": s.scale}
        for s, role in zip((*model.inputs, *model.outputs), roles, strict=True)
    ]
