"""Run the exported C over a record, and compare it with Python.

The C is built and run on this computer or under an emulator, or it runs on a
board that was flashed with the Verify program of an exported project.
The exit code is 1 if they disagree.
"""

import argparse
import dataclasses
import shlex
from typing import Any

from rbfedge.firmware_export import Header, build_header
from rbfedge.firmware_export.targets import TARGETS, Target, emulated_board, flashed_board
from rbfedge.firmware_export.verification import Verdict, check_model, usable_rows, verify
from rbfedge.runtime import Model, RbfEdgeError, load
from rbfedge.runtime.arrays import Floats
from rbfedge.runtime.stream.ports import BAUD
from rbfedge.tools.display import print_json, print_lines, print_table, progress_bar
from rbfedge.trainer.reading.timeline import duration

from .data_options import add_data_options, read_records
from .export import add_header_options, header_options
from .link_options import note, positive

EXAMPLES = """\
rbfedge verify tank.msgpack log.csv
rbfedge verify tank.msgpack log.csv --target cortex-m0 --target atmega328p --precision fixed
rbfedge verify tank.msgpack log.csv --target all --cflags="-Os -ffast-math"
rbfedge verify tank.msgpack log.csv --port /dev/ttyACM0
"""
NAME = "model"
COSTS = {"mean": "mean step", "most": "longest", "unit": "unit"}
SIZES = {"flash": "flash", "flash_with_libraries": "with libgcc", "ram": "RAM", "stack": "stack"}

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
    elif ran := [report for report in reports if "error" not in report]:
        part = "" if len(y) == len(record) else f" of {len(record):,}"
        options = f"{ran[0]['precision']}, adapt {ran[0]['adapt']}"
        print_lines(f"Ran {len(y):,}{part} samples: {options}.")
        _print_agreement(ran)
        _print_costs([report for report in ran if report["cost"]], model.sample_time)
    for report in reports:
        if "error" in report:
            note(f"error: {report['error']}")
    return 0 if agrees else 1


def _on_targets(args: argparse.Namespace, model: Model, u: Floats, y: Floats) -> list[Report]:
    asked = args.target or ["host"]
    header = build_header(model, NAME, **header_options(args))
    reports = []
    for name in TARGETS if "all" in asked else dict.fromkeys(asked):
        try:
            reports.append(_on_target(header, TARGETS[name], args.cflags, u, y))
        except RbfEdgeError as error:  # one chip too small must not cost the others' results
            reports.append({"target": name, "agrees": False, "error": str(error)})
    return reports


def _on_target(header: Header, target: Target, flags: list[str], u: Floats, y: Floats) -> Report:
    with emulated_board(header, target, flags) as (board, sizes), progress_bar() as progress:
        verdict = verify(header, board, u, y, progress)
    report = _report(target.name, header, verdict)
    if sizes:
        report["cost"] = _cost(verdict, target.unit, target.ticks, target.seconds)
        ram = sizes.state + verdict.stack
        report["bytes"] = sizes._asdict() | {"stack": verdict.stack, "ram": ram}
    return report


def _on_port(args: argparse.Namespace, model: Model, u: Floats, y: Floats) -> list[Report]:
    with flashed_board(args.port, args.baud) as board, progress_bar() as progress:
        check_model(board, model)
        options = header_options(args)
        options.update(precision=board.identity.precision, adapt=board.identity.adapt, force=True)
        header = build_header(model, NAME, **options)
        verdict = verify(header, board, u, y, progress)
    report = _report(args.port, header, verdict)
    if verdict.most_ticks:
        report["cost"] = _cost(verdict, "microseconds", 1, 1e-6)
    return [report]


def _report(name: str, header: Header, verdict: Verdict) -> Report:
    return {
        "target": name,
        "precision": header.precision,
        "adapt": header.adapt,
        "agrees": verdict.agrees,
        "one_step": dataclasses.asdict(verdict.one_step),
        "free_run": dataclasses.asdict(verdict.free_run),
        "cost": None,
        "bytes": None,
    }


def _cost(verdict: Verdict, unit: str, ticks: float, seconds: float | None) -> Report:
    mean, most = round(verdict.mean_ticks / ticks), round(verdict.most_ticks / ticks)
    return {"unit": unit, "mean": mean, "most": most, "most_seconds": seconds and most * seconds}


def _print_agreement(reports: list[Report]) -> None:
    cells = [(key, part) for key in ("one_step", "free_run") for part in ("apart", "expected")]
    rows = [[r["target"], *(r[key][part] for key, part in cells), _result(r)] for r in reports]
    print_table(["target", "one step", "expected", "free run", "expected", "result"], rows, 2)
    print_lines("RMS distances from the Python model, in std(y). Rounding gives those expected.")


def _result(report: Report) -> str:
    if not report["agrees"]:
        return "DISAGREES"
    return "agrees, bit for bit" if report["precision"] == "fixed" else "agrees"


def _print_costs(reports: list[Report], sample_time: float | None) -> None:
    if not reports:
        return
    sizes = SIZES if reports[0]["bytes"] else {}
    rows = [
        [r["target"], *(r["cost"][key] for key in COSTS), *(r["bytes"][key] for key in sizes)]
        for r in reports
    ]
    print_table(["target", *COSTS.values(), *sizes.values()], rows)
    if sizes:
        print_lines("Sizes are the bytes that init and step need. RAM includes the stack.")
    for report in reports:
        seconds = report["cost"]["most_seconds"]
        if seconds and sample_time and seconds > sample_time:
            print_lines(
                f"Too slow on {report['target']}: a step takes up to {duration(seconds)}, "
                f"and samples come every {duration(sample_time)}."
            )
