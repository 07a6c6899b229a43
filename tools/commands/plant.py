"""Put a simulated plant behind a serial port, and print the port's name.

tank: inflow u (0.45 to 1 L/s) to level y (cm), in a tank that is half cone and half cylinder.
ph: acid flow u1 (0.5 to 1.5 L/s) and base flow u2 (0.3 to 1.5 L/s) to the pH y of their mix.
The plant moves its own inputs until the host sends some, as `rbfedge record --drive` does.
"""

import argparse
import math
import sys

from rbfedge.runtime import RbfEdgeError

from ..plants import PLANTS, SIGNALS
from ..plants.board import Board
from ..plants.formats import FORMATS
from .link_options import note, positive, stopping_on_signals

EXAMPLES = """\
rbfedge plant
rbfedge plant ph --rate 200 --format csv
rbfedge plant --drift 0.3 --samples 5000
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("plant", nargs="?", choices=PLANTS, default="tank", help="which plant (default: tank)")
    add(
        "--rate",
        type=float,
        default=50.0,
        metavar="HZ",
        help="samples per second; 0 is as fast as they are read (default: 50)",
    )
    add("--samples", type=positive(int), metavar="N", help="hang up after N samples")
    add("--noise", type=float, metavar="STD", help="the sensor's noise (default: 0.1 cm, 0.02 pH)")
    add(
        "--drift",
        type=float,
        nargs="?",
        const=0.3,
        default=0.0,
        metavar="SHARE",
        help="the pump loses this share of its flow (alone: 0.3)",
    )
    add(
        "--drift-samples",
        type=positive(int),
        default=1000,
        metavar="N",
        help="samples over which it does (default: 1000)",
    )
    add("--signal", choices=SIGNALS, default="levels", help="its own input (default: levels)")
    add("--format", choices=FORMATS, default="labelled", help="of a sample (default: labelled)")
    add("--seed", type=int, default=0, help="another number gives other noise and input")
    add("--socket", action="store_true", help="use a socket:// URL, as where there are no ptys")


def run(args: argparse.Namespace) -> None:
    if not 0 <= args.rate < math.inf:
        raise RbfEdgeError(f"--rate must be 0 or more, not {args.rate}")
    plant = PLANTS[args.plant](
        noise=args.noise, drift=args.drift, drift_samples=args.drift_samples, seed=abs(args.seed)
    )
    board = Board(
        plant,
        rate=args.rate,
        samples=args.samples,
        signal=args.signal,
        form=args.format,
        socket=args.socket,
    )
    with stopping_on_signals(board.stop):
        print(board.port, flush=True)
        if sys.stderr.isatty():
            note(f"In another terminal, try: rbfedge record {board.port} -o log.csv --samples 1000")
        board.run()
