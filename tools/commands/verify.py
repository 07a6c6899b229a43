"""Run the exported C over a record, and compare it with Python.

The C is built and run on this computer or under an emulator, or it runs on a board that was flashed
with the Verify program of an exported project. The exit code is 1 if they disagree.
"""

import argparse
import dataclasses
import shlex
from typing import Any

from rbfedge.firmware_export import build_header
from rbfedge.firmware_export.targets import TARGETS, Board, emulated_board, flashed_board
from rbfedge.firmware_export.verification import Verdict, check_model, usable_rows, verify
from rbfedge.runtime import Model, RbfEdgeError, load
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.stream.ports import BAUD
from rbfedge.tools.display import print_json, print_lines, print_table, progress_bar

from .data_options import add_data_options, read_records
from .export import add_header_options, header_options
from .link_options import positive

EXAMPLES = """\
rbfedge verify tank.msgpack log.csv
rbfedge verify tank.msgpack log.csv --target cortex-m0 --target atmega328p --precision fixed
rbfedge verify tank.msgpack log.csv --target all --cflags="-Os -ffast-math"
rbfedge verify tank.msgpack log.csv --port /dev/ttyACM0
"""
NAME = "model"

Report = dict[str, Any]


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.usage = "%(prog)s MODEL DATA [options]"
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from rbfedge train")
    add("data", metavar="DATA", help="a log of the model's signals")
    where = parser.add_mutually_exclusive_group().add_argument
    where(
        "--target",
        action="append",
        choices=[*TARGETS, "all"],
        metavar="TARGET",
        help=f"{', '.join(TARGETS)} or all; may be repeated (default: host)",
    )
    where("--port", help="a flashed board's port or pyserial URL; it tells its precision and rule")
    add("--baud", type=positive(int), default=BAUD, help="for --port (default: %(default)s)")
    add("--cflags", type=shlex.split, default=[], metavar="FLAGS", help="more compiler flags")
    add(
        "--samples",
        type=positive(int),
        default=1000,
        metavar="N",
        help="use at most N samples (default: %(default)s)",
    )
    add("--json", action="store_true", help="print the result as JSON")
    add_header_options(parser)
    add_data_options(parser, for_model=True)


def run(args: argparse.Namespace) -> int:
    """Verify on each target, and report."""
    if args.port and args.cflags:
        raise RbfEdgeError("--cflags cannot change a flashed board; leave out one of the two")
    model = load(args.model)
    (record,) = read_records([args.data], args, model)
    rows = usable_rows(model, record.u, record.y, args.samples)
    u, y = record.u[rows], record.y[rows]
    reports = (_on_port if args.port else _on_targets)(args, model, u, y)
    agrees = all(report["agrees"] for report in reports)
    if args.json:
        print_json({"agrees": agrees, "samples": len(y), "targets": reports})
    else:
        part = "" if len(y) == len(record) else f" of {len(record):,}"
        first = reports[0]
        print_lines(f"Ran {len(y):,}{part} samples: {first['precision']}, adapt {first['adapt']}.")
        _print_agreement(reports)
        _print_costs([report for report in reports if report["cost"]])
    return 0 if agrees else 1


def _on_targets(args: argparse.Namespace, model: Model, u: Floats, y: Floats) -> list[Report]:
    asked = args.target or ["host"]
    targets = [TARGETS[name] for name in (TARGETS if "all" in asked else dict.fromkeys(asked))]
    for target in targets:
        target.require()
    header = build_header(model, NAME, **header_options(args))
    reports = []
    for target in targets:
        with (
            emulated_board(header, target, args.cflags) as (board, sizes),
            progress_bar() as progress,
        ):
            verdict = verify(header, board, u, y, progress)
        report = _report(target.name, board, verdict, target.unit, target.ticks)
        if sizes:
            ram = sizes.state + verdict.stack
            report["bytes"] = sizes._asdict() | {"stack": verdict.stack, "ram": ram}
        reports.append(report)
    return reports


def _on_port(args: argparse.Namespace, model: Model, u: Floats, y: Floats) -> list[Report]:
    with flashed_board(args.port, args.baud) as board, progress_bar() as progress:
        check_model(board, model)
        options = header_options(args)
        options.update(precision=board.identity.precision, adapt=board.identity.adapt, force=True)
        header = build_header(model, NAME, **options)
        verdict = verify(header, board, u, y, progress)
    return [_report(args.port, board, verdict, "microseconds" if verdict.most_ticks else "", 1)]


def _report(name: str, board: Board, verdict: Verdict, unit: str, ticks: float) -> Report:
    cost = {"mean": round(verdict.mean_ticks / ticks), "most": round(verdict.most_ticks / ticks)}
    return {
        "target": name,
        "precision": board.identity.precision,
        "adapt": board.identity.adapt,
        "agrees": verdict.agrees,
        "one_step": dataclasses.asdict(verdict.one_step),
        "free_run": dataclasses.asdict(verdict.free_run),
        "cost": cost | {"unit": unit} if unit else None,
        "bytes": None,
    }


def _print_agreement(reports: list[Report]) -> None:
    rows = [
        [
            report["target"],
            *(
                report[key][part]
                for key in ("one_step", "free_run")
                for part in ("apart", "expected")
            ),
            _result(report),
        ]
        for report in reports
    ]
    print_table(
        ["target", "one step", "expected", "free run", "expected", "result"], rows, digits=2
    )
    print_lines(
        "RMS distances from the Python model, in std(y). Rounding alone gives those expected."
    )


def _result(report: Report) -> str:
    if not report["agrees"]:
        return "DISAGREES"
    return "agrees, bit for bit" if report["precision"] == "fixed" else "agrees"


def _print_costs(reports: list[Report]) -> None:
    if not reports:
        return
    sizes = {
        "flash": "flash",
        "flash_with_libraries": "with libgcc",
        "ram": "RAM",
        "stack": "stack",
    }
    sizes = sizes if reports[0]["bytes"] else {}
    rows = [
        [
            r["target"],
            *map(r["cost"].get, ("mean", "most", "unit")),
            *(r["bytes"][k] for k in sizes),
        ]
        for r in reports
    ]
    print_table(["target", "mean step", "longest", "unit", *sizes.values()], rows)
    if sizes:
        print_lines("Sizes are the bytes that init and step need. RAM includes the stack.")
