"""Fit a model to logged data. Several files train one model."""

import argparse

from rbfedge.trainer.fitting import DEFAULT_METHOD, METHODS, fit

from .data_options import add_data_options, read_records

EXAMPLES = """\
rbfedge train log.csv -o tank.msgpack
"""


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("data", nargs="+", metavar="DATA", help="the logs to learn from")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--method", choices=METHODS, default=DEFAULT_METHOD)
    parser.add_argument("--units", type=int, metavar="N", help="the number of Gaussian units")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    """Train and save."""
    options = {} if args.units is None else {"units": args.units}
    model = fit(read_records(args.data, args), method=args.method, seed=args.seed, **options)
    model.save(args.output)
    print(f"saved a model of {model.units} units")
