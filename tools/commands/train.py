"""Fit a model to logged data. Several files train one model; no lag reaches across them."""

import argparse

import numpy as np

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.summary import describe
from rbfedge.tools.display import as_flags, print_facts, print_json, print_lines, progress_bar
from rbfedge.trainer import Evaluation, evaluate, fit

from .data_options import add_data_options, read_records
from .evaluate import print_scores
from .fit_options import add_fit_options, fit_options
from .paths import check_model_output
from .report_option import add_report_option, check_report, write_report

EXAMPLES = """\
rbfedge train log.csv -o tank.msgpack
rbfedge train log.csv -o tank.msgpack --report tank.html
rbfedge train monday.csv tuesday.csv --inputs pwm --outputs rpm -o motor.msgpack
rbfedge train log.csv --method multiscale --output-lags 2 --input-lags 1-4 -o furnace.msgpack
rbfedge train log.csv --method gradient --units 12 --restarts 5 -o m.msgpack
"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.usage = "%(prog)s DATA... -o MODEL [options]"
    parser.add_argument("data", nargs="+", metavar="DATA", help="the logs to learn from")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_report_option(parser)
    add_data_options(parser)
    add_fit_options(parser)


def run(args: argparse.Namespace) -> None:
    """Train, save, and say how the model does."""
    check_model_output(args.output, [*args.data, args.centres])
    check_report(args, args.output, args.centres)
    try:
        options = fit_options(args)
        records = read_records(args.data, args)
        with progress_bar() as progress:
            model = fit(records, progress=progress, **options)
    except RbfEdgeError as error:
        raise RbfEdgeError(as_flags(str(error))) from None
    model.save(args.output)

    result = evaluate(model, records)
    write_report(args, model, result)
    if args.json:
        found = {"structure": describe(model), "verdict": _remarks(model, result)}
        print_json({"model": args.output, **found, "training": result.as_dict()})
    else:
        _print_summary(model, result, args.output)


def _print_summary(model: Model, result: Evaluation, path: str) -> None:
    print_facts(describe(model))
    print_lines("", "On the training data:")
    print_scores(result)
    if remarks := _remarks(model, result):
        print_lines("", *remarks)
    print_lines("", f"Saved {path}. Score it on another log: rbfedge evaluate MODEL DATA")


def _remarks(model: Model, result: Evaluation) -> list[str]:
    """What the user should know of how training went."""
    lines = []
    if model.provenance["method"] == "auto":  # the other methods never load its libraries
        from rbfedge.trainer.auto import verdict

        lines = verdict(model)
    if descent := model.provenance.get("descent"):
        run = len(model.provenance["epoch_errors"]) - 1
        lines.append(f"Kept epoch {descent['best_epoch']} of {run}.")
        if descent["divergences"]:
            lines.append(f"The rate diverged, and was cut {4 ** descent['divergences']}-fold.")
    if np.abs(model.poles()).max(initial=0) >= 1:
        lines.append("The model is unstable, so a free run may diverge; try --method auto.")
    elif model.provenance["method"] != "auto" and model.inputs:
        lines += [
            f"The free run of {output.name} is poor; try --refine, or --method auto."
            for output in result.outputs
            if output.free_run.fit < 0.5 < output.one_step.fit
            and not model.provenance["options"].get("refine")
        ]
    return list(map(as_flags, lines))
