"""Write a model as one self-contained C header that predicts and learns."""

import argparse
import dataclasses
import os
from pathlib import Path
from typing import Any

from rbfedge.firmware_export.header import PRECISIONS, Header, build_header, export_header
from rbfedge.firmware_export.projects import PROJECTS, write_project
from rbfedge.runtime import load
from rbfedge.runtime.learning import ADAPT, MOVE

from ..display import print_json, print_lines
from .paths import check_output

EXAMPLES = """\
rbfedge export motor.msgpack -o motor.h
rbfedge export motor.msgpack -o motor.h --precision fixed --adapt off
rbfedge export motor.msgpack -o motor --project arduino
"""


def add_header_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options that shape a header."""
    add = parser.add_argument
    add(
        "--precision",
        choices=PRECISIONS,
        default="float",
        help="fixed needs no FPU (default: float)",
    )
    add("--adapt", choices=ADAPT, default="sgd", help="how the board learns (default: sgd)")
    add("--move", choices=MOVE, default="none", help="also learn centres, or centres and widths")
    add("--rate", type=float, metavar="X", help="multiplies the learning rates")
    add("--self-test", action="store_true", help="add stored samples that the board can check")
    add("--force", action="store_true", help="go on though the precision cannot carry the model")


def header_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those options, as keywords of `build_header`."""
    keys = ("precision", "adapt", "move", "rate", "self_test", "force")
    return {key: getattr(args, key) for key in keys}


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("model", metavar="MODEL", help="a trained model file")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the header to write")
    parser.add_argument("--name", help="the prefix of the C names (default: the file's stem)")
    parser.add_argument(
        "--project", choices=PROJECTS, help="write a ready project; -o is its folder"
    )
    add_header_options(parser)
    parser.add_argument("--json", action="store_true", help="report as JSON")


def run(args: argparse.Namespace) -> None:
    """Export, and report the error and the cost."""
    model = load(args.model)
    if args.project:
        name = Path(os.path.abspath(args.output)).stem if args.name is None else args.name
        header = build_header(model, name, **header_options(args))
        files = write_project(header, args.output, args.project)
    else:
        check_output(args.output, [args.model])
        header = export_header(model, args.output, name=args.name, **header_options(args))
        files = [Path(args.output)]
    (_print_json if args.json else _print_text)(header, [str(path) for path in files])


def _print_json(header: Header, files: list[str]) -> None:
    print_json(
        {
            "files": files,
            "name": header.name,
            "precision": header.precision,
            "adapt": header.adapt,
            "accuracy": dataclasses.asdict(header.accuracy) | {"fault": header.accuracy.fault},
            "cost": dataclasses.asdict(header.cost),
        }
    )


def _print_text(header: Header, files: list[str]) -> None:
    name, fault = header.name, header.accuracy.fault
    print_lines(
        *(f"Wrote {path}" for path in files),
        f"Precision {header.precision}, adapt {header.adapt}: call {name}_init, then {name}_step",
        "",
        f"Checked on {header.accuracy.rows} samples:",
        *(f"  {line}" for line in header.accuracy.lines()),
        *([f"  Warning: {fault}"] if fault else []),
        "",
        "Estimated cost (rbfedge verify measures it):",
        *(f"  {line}" for line in header.cost.lines()),
    )
