"""What one step costs on a microcontroller, beside plain C and emlearn.

    python -m benchmarks.firmware [--quick]

Counts come from emulators and do not depend on this computer or its load. `--quick` leaves out the
default models, which `python -m benchmarks.accuracy --full` trains and keeps.
"""

import argparse
from typing import NamedTuple

import emlearn
import numpy as np

from benchmarks.common import OUTPUT, show
from benchmarks.firmware_peers import LAGS, emlearn_networks, plain_c
from rbfedge.firmware_export import build_header
from rbfedge.firmware_export.probe import probe
from rbfedge.firmware_export.targets import TARGETS, measure
from rbfedge.runtime import RbfEdgeError, load
from rbfedge.tools.plants import Tank
from rbfedge.trainer import fit

UNITS, ROWS = 32, 200
PEER_FLAGS = ("-O2", "-O3", "-O3 -ffast-math", "-O3 -ffast-math -funroll-loops")
DEFAULT = "-normal-0.msgpack"  # the default effort and the first seed
OUR_FLAGS = ("-O2", "-Os")
PLAIN, EMLEARN, BY_HAND = "plain C, expf", "emlearn", "emlearn's layers, called by hand"
M4F, M0, AVR = "cortex-m4f", "cortex-m0", "atmega328p"
BUILDS = ((M4F, "float"), (M0, "fixed"), (AVR, "fixed"), (M0, "float"), (AVR, "float"))


class Cost(NamedTuple):
    """Instructions or cycles per step once the lags are full, and bytes."""

    mean: int
    most: int
    flash: int
    with_libraries: int
    ram: int
    flags: str


def cost_of(source, target, u, y, flags, first):
    """The cost of a step, and its predictions."""
    run = measure(source, target, u, y, [*flags.split(), f"-I{emlearn.includedir}"])
    steps, (flash, with_libraries, state) = run.cost[first:], run.sizes
    cost = Cost(
        round(steps.mean()), int(steps.max()), flash, with_libraries, state + run.stack, flags
    )
    return cost, run.predicted


def check(predicted, expected, y, first):
    """A step that computes something else has no cost worth reporting."""
    if not np.abs(predicted - expected)[first:].max() < 0.02 * y.std():
        raise SystemExit("a build does not predict what Python does")


def best_build(peer, target, u, y):
    """The peer under whichever flags suit it best."""
    runs = [cost_of(peer, target, u, y, flags, LAGS) for flags in PEER_FLAGS]
    cost, predicted = min(runs, key=lambda run: run[0].mean)
    check(predicted, peer.predict(u, y), y, LAGS)
    return cost


def our_cost(header, target, u, y, flags):
    """Fixed point is stepped through its integer interface."""
    first = max(header.model.warmup, 1)
    cost, predicted = cost_of(header, target, *header.build.encode(u, y), flags, first)
    check(header.build.decode(predicted), header.build.run(u, y)[0], y, first)
    return cost


def compare():
    """Costs by (target, peer) and by (target, precision, rule, flags)."""
    record = Tank(seed=1).log(1000)
    model = fit(
        *record, method="gradient", output_lags=LAGS, input_lags=LAGS, units=UNITS, epochs=20
    )
    u, y = Tank(seed=2, drift=0.3, drift_samples=1).log(ROWS)  # a worn pump keeps it learning
    peers = zip(
        (PLAIN, EMLEARN, BY_HAND), (plain_c(model), *emlearn_networks(model, *record)), strict=True
    )
    costs = {
        (target, name): best_build(peer, target, u, y)
        for name, peer in peers
        for target in (M4F, M0, AVR)
    }
    for target, precision in BUILDS:
        for adapt in ("off", "sgd"):
            header = build_header(model, "tank", precision=precision, adapt=adapt)
            for flags in OUR_FLAGS:
                costs[target, precision, adapt, flags] = our_cost(header, target, u, y, flags)
    return costs


def show_costs(costs):
    """A table for each chip."""
    for target in (M4F, M0, AVR):
        print(f"{TARGETS[target].chip}, in {TARGETS[target].unit} and bytes:\n")
        rows = []
        for (where, *key), cost in costs.items():
            if where == target:
                name = key[0] if len(key) == 1 else f"rbfedge {key[0]}, adapt {key[1]}"
                ratios = (costs[target, peer].mean / cost.mean for peer in (PLAIN, EMLEARN))
                rows.append([name, cost.flags, *(f"{n:,}" for n in cost[:5]), *ratios])
        columns = ["mean", "longest", "flash", "with libraries", "RAM"]
        show(["step", "flags", *columns, "plain C / this", "emlearn / this"], rows)


def show_goals(costs):
    """Each goal under the flags that `rbfedge verify` uses. Limits hold for the longest step."""

    def ours(target, adapt="off"):
        return costs[target, dict(BUILDS[:3])[target], adapt, TARGETS[target].optimise]

    rows = []
    for target, peer, least in (
        (M4F, PLAIN, 2),
        (M4F, EMLEARN, 1),
        (M0, PLAIN, 40),
        (M0, EMLEARN, 12),
    ):
        ratio = costs[target, peer].mean / ours(target).mean
        rows.append([target, f"{peer} / ours, frozen", ratio, f"at least {least}", ratio >= least])
    limits = [(AVR, "off", "most", 22_000), (AVR, "sgd", "most", 36_000)]
    for target in (M4F, M0):
        limits += [(target, "off", "flash", 2500), (target, "off", "ram", 192)]
        limits += [(target, "sgd", "flash", 4000), (target, "sgd", "ram", 640)]
    for target, adapt, field, most in limits:
        value = getattr(ours(target, adapt), field)
        what = {"most": "cycles", "flash": "bytes of flash", "ram": "bytes of RAM"}[field]
        rows.append(
            [target, f"{what}, adapt {adapt}", f"{value:,}", f"under {most:,}", value < most]
        )
    rows = [[*row, "yes" if met else "NO"] for *row, met in rows]
    show(["chip", "measure", "result", "goal", "met"], rows)


def default_row(path):
    """A default model with SGD, on its probe record."""
    model = load(path)
    u, y = (signal[: model.warmup + ROWS // 2] for signal in probe(model))
    row = [path.name.removesuffix(DEFAULT), model.units, len(model.taps), model.states]
    for target, precision in BUILDS[:3]:
        try:
            header = build_header(model, "plant", precision=precision)
            cost = our_cost(header, target, u, y, TARGETS[target].optimise)
            row.append(f"{cost.mean:,} / {cost.flash:,} / {cost.ram:,}")
        except RbfEdgeError as error:
            row.append("too large" if "not fit" in str(error) else "refused")
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    costs = compare()
    show_costs(costs)
    show_goals(costs)
    if not quick:
        print("Default models with SGD, as mean step / bytes of flash / bytes of RAM:\n")
        builds = [f"{TARGETS[target].chip} {precision}" for target, precision in BUILDS[:3]]
        rows = map(default_row, sorted(OUTPUT.glob(f"accuracy/*{DEFAULT}")))
        show(["model", "units", "taps", "states", *builds], rows)


if __name__ == "__main__":
    main()
