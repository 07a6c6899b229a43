"""Show what a model holds: its structure, units, weights, provenance and size on a board."""

import argparse
import contextlib
import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from rbfedge.firmware_export import estimate_cost
from rbfedge.runtime import Model, RbfEdgeError, load
from rbfedge.runtime.summary import describe
from rbfedge.tools.display import print_facts, print_json, print_table
from rbfedge.tools.parameters import linear_table, noise_table, projection_table, unit_table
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
        "projection": projection_table(model),
        "units": unit_table(model),
        "noise_terms": noise_table(model),
        "on_target": _cost_table(model),
    }
    if args.json:
        facts = ("sample_time", "decimation", "warmup", "states", "provenance", "note")
        print_json(
            {"structure": describe(model), "lags": dataclasses.asdict(model.taps)}
            | {name: getattr(model, name) for name in facts}
            | {"poles": [[pole.real, pole.imag] for pole in model.poles()]}
            | tables
        )
        return
    print_facts([*describe(model), *_details(model)])
    for rows in filter(None, tables.values()):
        print_table(list(rows[0]), [list(row.values()) for row in rows], digits=6)


def _details(model: Model) -> list[tuple[str, str]]:
    """What the summary leaves out."""
    facts = {"warm-up": f"{model.warmup} samples"}
    if radius := np.abs(model.poles()).max(initial=0):
        facts["largest pole"] = f"{radius:.6g}"
    if model.units:
        facts["sum of weights"] = f"{weight_sum(model):.3g} times the output's scale"
    facts |= {k: _brief(v) for k, v in model.provenance.items() if k not in ("method", "rows")}
    return [(name.capitalize().replace("_", " "), text) for name, text in facts.items() if text]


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
