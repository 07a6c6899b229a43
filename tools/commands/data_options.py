"""The options that say how to read a log, shared by the commands that take one."""

import argparse
from collections.abc import Sequence

from rbfedge.runtime import Model
from rbfedge.trainer.reading import read_record
from rbfedge.trainer.record import Record

__all__ = ["add_data_options", "read_records"]


def add_data_options(parser: argparse.ArgumentParser, *, for_model: bool = False) -> None:
    """Declare the options. With `for_model`, leave out those that a trained model settles."""
    group = parser.add_argument_group("reading the data")
    for role in ("inputs", "outputs"):
        group.add_argument(f"--{role}", type=lambda text: text.split(","), metavar="COLUMNS")
    group.add_argument("--sample-time", type=float, metavar="SECONDS")


def read_records(
    paths: Sequence[str], args: argparse.Namespace, model: Model | None = None
) -> list[Record]:
    """One record per path, for a new model or to match `model`."""
    return [
        read_record(path, args.inputs, args.outputs, model=model, sample_time=args.sample_time)
        for path in paths
    ]
