"""Score a model on a record: one step ahead, k steps ahead and in free run.

Fit is 1 - RMSE / std: 100% is perfect, 0% no better than the mean. Correlation tests then say
whether anything predictable is left in the one-step residual.
"""

import argparse

from rbfedge.runtime import load
from rbfedge.tools.display import print_json, print_lines, print_table
from rbfedge.trainer.validation import DEFAULT_HORIZON, Evaluation, evaluate

from .data_options import add_data_options, read_records
from .report_option import add_report_option, check_report, write_report

EXAMPLES = """\
rbfedge evaluate tank.msgpack log.csv
rbfedge evaluate tank.msgpack log.csv --horizon 50 --init 20 --tests
rbfedge evaluate tank.msgpack log.csv --json
rbfedge evaluate tank.msgpack log.csv --report tank.html
"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.usage = "%(prog)s MODEL DATA... [options]"
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from rbfedge train")
    add("data", nargs="+", metavar="DATA", help="logs that the model was not trained on")
    add(
        "--horizon",
        type=int,
        default=DEFAULT_HORIZON,
        metavar="K",
        help="the steps of the k-step prediction (default: %(default)s)",
    )
    add(
        "--init",
        type=int,
        metavar="N",
        help="outputs that start the free run and are not scored (default: the fewest needed)",
    )
    add("--tests", action="store_true", help="list each correlation test")
    add("--json", action="store_true", help="print the result as JSON")
    add_report_option(parser)
    add_data_options(parser, for_model=True)


def run(args: argparse.Namespace) -> None:
    """Score and print."""
    check_report(args, args.model)
    model = load(args.model)
    records = read_records(args.data, args, model)
    result = evaluate(model, records, horizon=args.horizon, init=args.init)
    write_report(args, model, result)
    if args.json:
        print_json(result.as_dict())
        return
    runs = "" if result.runs == 1 else f" of each of {result.runs:,} unbroken runs"
    print_lines(f"Scored {result.rows:,} samples, after the first {result.init}{runs}.")
    print_scores(result)
    if args.tests:
        _print_tests(result)
    print_lines("", *(f"{output.name}: {output.verdict}" for output in result.outputs))
    if result.outside >= 0.005:
        print_lines(f"{result.outside:.0%} of the samples lie outside the training range.")


def print_scores(result: Evaluation) -> None:
    """The table of scores, with the RMSE of repeating the last measured value beside them."""
    rows = []
    for output in result.outputs:
        kinds = {
            "1 step": (output.one_step, output.persistence_one_step.rmse),
            f"{result.horizon} step" + "s" * (result.horizon > 1): (
                output.k_step,
                output.persistence_k_step.rmse,
            ),
            "free run": (output.free_run, float("nan")),
        }
        rows += [
            [output.name, kind, s.mse, s.rmse, s.nrmse, round(100 * s.fit, 2), repeated]
            for kind, (s, repeated) in kinds.items()
        ]
    print_table(["output", "ahead", "MSE", "RMSE", "NRMSE", "fit %", "RMSE of last value"], rows)


def _print_tests(result: Evaluation) -> None:
    rows = [
        [output.name, t.name, t.input, t.peak, t.band, t.limit, "pass" if t.passed else "FAIL"]
        for output in result.outputs
        for t in output.tests
    ]
    print_table(["output", "test", "input", "peak", "95% band", "limit", "result"], rows, digits=3)
