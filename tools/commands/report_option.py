"""`--report`, shared by the commands that score a model."""

import argparse
import os

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.trainer.validation import Evaluation

from .paths import check_output

__all__ = ["add_report_option", "check_report", "write_report"]


def add_report_option(parser: argparse.ArgumentParser) -> None:
    """Declare the option."""
    parser.add_argument("--report", metavar="FILE", help="also write an HTML page with plots")


def check_report(args: argparse.Namespace, model_path: str, *others: str | None) -> None:
    """Refuse, before any work is done, a page that could not be written or would replace data."""
    if args.report is None:
        return
    check_output(args.report, [model_path, *args.data, *others])
    if os.path.realpath(args.report) == os.path.realpath(model_path):
        raise RbfEdgeError(f"{args.report} is the model's file; write the report to another")
    # `--report *.csv` would otherwise replace the first log with a page.
    if os.path.isfile(args.report) and not args.report.lower().endswith((".html", ".htm")):
        raise RbfEdgeError(
            f"{args.report} exists and is no .html file; name another for the report"
        )


def write_report(args: argparse.Namespace, model: Model, evaluation: Evaluation) -> None:
    """Write the page, if one was asked for. Only then is matplotlib loaded."""
    if args.report is not None:
        from rbfedge.tools.report import Report

        Report(model, evaluation, args.data).save(args.report)
