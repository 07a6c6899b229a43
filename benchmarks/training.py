"""Training speed beside NumPy, Numba, fastcan and SysIdentPy: `python -m benchmarks.training`.

Name parts to run only those: selection, shapes, noise, gradient, growth. All run on one thread.
The noise part needs `pip install --no-deps sysidentpy`; without the flag pip downgrades NumPy.
"""

import sys
import tracemalloc
from functools import partial

import numpy as np
from fastcan import FastCan
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from benchmarks import training_peers as peers
from benchmarks.common import best_times, show
from rbfedge.runtime.descent import Descent
from rbfedge.trainer import fit
from rbfedge.trainer.centres import k_means
from rbfedge.trainer.grid import Grid
from rbfedge.trainer.lags import TapTable
from rbfedge.trainer.noise import NoiseModel, add_noise_model, estimate
from rbfedge.trainer.selection import forward_selection

# rows, taps, outputs, units
SHAPES = [
    (200, 2, 1, 3),
    (2_000, 6, 1, 13),
    (20_000, 2, 1, 3),
    (20_000, 16, 8, 13),
    (20_000, 60, 1, 13),
    (20_000, 60, 3, 32),
    (5_000, 10, 1, 500),
]


def plant(rows, outputs=1):
    """One input through a saturation and a resonance per output, with coloured noise."""
    rng = np.random.default_rng(0)
    u = lfilter([0.6], [1, -0.8], rng.normal(size=rows))
    drive = np.tanh(np.outer(u, 1 + np.arange(outputs)))
    noise = lfilter([0.05, 0.04], [1], rng.normal(size=drive.shape), axis=0)
    return u[:, None], lfilter([0, 1], [1, -1.2, 0.5], drive + noise, axis=0)


def lags(taps, outputs):
    output_lags = max(taps // 3 // outputs, 1)
    return {"output_lags": output_lags, "input_lags": taps - output_lags * outputs}


def problem(rows, taps, outputs):
    """A model that reads these taps, their values (taps, rows) and the targets (outputs, rows)."""
    u, y = plant(rows + taps, outputs)
    model = fit(u, y, method="linear", **lags(taps, outputs))
    table = TapTable([(u, y)], model)
    used = table.rows[-rows:]
    return model, table.taps(model.taps, used), table.outputs.take(used, axis=1)


def grid_of(model, v):
    """2,000 candidates."""
    centres = k_means(v.T, 80, np.random.default_rng(0))
    return Grid(centres, 4 * np.ptp(v, axis=1), len(model.taps.columns("output")), (5, 5), 2.0)


def select(grid, v, targets, count):
    return [index for index, _ in forward_selection(grid.dictionary(v), targets, count)]


def select_densely(grid, v, targets, count):
    return peers.numpy_selection(peers.dense_dictionary(grid, v), targets, count)


def residual(columns, targets):
    """The mean squared error that these candidates leave."""
    return float(np.mean((targets.T - columns.T @ np.linalg.lstsq(columns.T, targets.T)[0]) ** 2))


def centred(lines):
    """`lines` with one more value each, reflected so that their means are 0.

    Their products do not change, so fastcan, which takes the means off, gets the same problem.
    """
    n, sums = lines.shape[1] + 1, lines.sum(axis=1, keepdims=True)
    return np.hstack([lines - sums / (n - n**0.5), sums / n**0.5])


def peak_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6)


def selection():
    """Choosing 30 of 2,000 candidates on 50,000 rows, given the centres"""
    model, v, targets = problem(50_000, 6, 1)
    grid = grid_of(model, v)
    sides = {
        "rbfedge": partial(select, grid, v, targets, 30),
        "NumPy": partial(select_densely, grid, v, targets, 30),
    }
    times = best_times(*sides.values(), rounds=3)
    dense = peers.dense_dictionary(grid, v)
    table = [
        [
            name,
            time,
            time / times[0],
            f"{residual(dense[side()], targets):.6f}",
            peak_megabytes(side),
        ]
        for (name, side), time in zip(sides.items(), times, strict=True)
    ]
    selector = FastCan(30, verbose=0)
    (time,) = best_times(partial(selector.fit, centred(dense).T, centred(targets)[0]), rounds=1)
    error, size = (
        f"{residual(dense[selector.indices_], targets):.6f}",
        f"over {dense.nbytes // 10**6}",
    )
    table.append(["fastcan, given the dictionary", time, time / times[0], error, size])
    show(["", "seconds", "ratio", "residual", "MB"], table)


def shapes():
    """Selection from 2,000 candidates, on other shapes"""
    table = []
    for rows, taps, outputs, units in SHAPES:
        model, v, targets = problem(rows, taps, outputs)
        job = grid_of(model, v), v, targets, units
        sides = partial(select, *job), partial(select_densely, *job)
        ours, theirs = best_times(*sides, rounds=2 if rows > 2000 else 7)
        table.append([rows, taps, outputs, units, 1e3 * ours, theirs / ours])
    show(["rows", "taps", "outputs", "units", "ms", "NumPy / ours"], table)


def noise():
    """A linear noise model of 5 lags, with as many rounds of re-estimation on every side"""
    table = []
    for rows, taps, outputs, units in [(50_000, 6, 1, 30), *SHAPES]:
        u, y = plant(rows, outputs)
        options = {"units": units, "scales": (5, 5), "centres": 80, **lags(taps, outputs)}
        model = fit(u, y, method="multiscale", **options)
        wanted = NoiseModel(((1, 2, 3, 4, 5),) * outputs, 1, None)
        whole = partial(add_noise_model, model, [(u, y)], wanted, joint=True, seed=0)
        data, extended = TapTable([(u, y)], model), whole().taps
        ours = partial(estimate, model, data, extended, wanted, joint=True, seed=0)
        job = model, data, 5, len(ours().mean_squares) - 1
        sides = [whole, ours, partial(peers.numpy_noise_model, *job)]
        if outputs == 1:
            sides.append(partial(peers.sysidentpy_noise_model, *job))
        total, first, *others = best_times(*sides, rounds=3 if rows > 2000 else 50)
        ratios = [time / first for time in others] + ["-"] * (outputs > 1)
        table.append([rows, taps, outputs, units, 1e3 * first, *ratios, 1e3 * total])
    header = ["ms", "NumPy / ours", "SysIdentPy / ours", "ms, record to Model"]
    show(["rows", "taps", "outputs", "units", *header], table)


def gradient():
    """An epoch of AP#1"""
    table = []
    for rows, taps, outputs, units in [(10_000, 6, 1, 32), *SHAPES]:
        u, y = plant(rows + taps, outputs)
        model = fit(u, y, method="gradient", units=units, epochs=1, **lags(taps, outputs))
        x, targets = (np.ascontiguousarray(a.T) for a in problem(rows, taps, outputs)[1:])
        start = model.centres, model.widths[:, 0], model.weights, model.bias
        few = min(rows, 1000)
        ours, numba, numpy = best_times(
            partial(Descent(model, "full", 0.01).epoch, x, targets),
            partial(peers.numba_epoch, x, targets, *map(np.array, start), 0.01),
            partial(peers.numpy_epoch, x[:few], targets[:few], *map(np.array, start), 0.01),
        )
        ratios = numba / ours, numpy * rows / few / ours
        table.append([rows, taps, outputs, units, 1e9 * ours / rows, *ratios])
    show(["rows", "taps", "outputs", "units", "ns a row", "Numba / ours", "NumPy / ours"], table)


def growth():
    """The whole of `fit` as the record grows"""
    table = []
    for name, options in {
        "multiscale": {"method": "multiscale"},
        "multiscale, 60 taps": {"method": "multiscale", **lags(60, 1)},
        "multiscale, 5 noise lags": {"method": "multiscale", "noise_lags": 5},
        "gradient, 10 epochs": {"method": "gradient", "epochs": 10},
        "linear": {"method": "linear"},
    }.items():
        jobs = [partial(fit, *plant(rows), **options) for rows in (20_000, 200_000, 2_000_000)]
        memory = [peak_megabytes(job) for job in jobs[1:]]
        times = best_times(*jobs, rounds=1)
        steepest = max(times[1] / times[0], times[2] / times[1])
        table.append([name, *times, steepest, *memory])
    header = [
        "s, 20,000 rows",
        "s, 200,000",
        "s, 2 million",
        "steepest",
        "MB, 200,000",
        "MB, 2 million",
    ]
    show(["", *header], table)


PARTS = {part.__name__: part for part in (selection, shapes, noise, gradient, growth)}

if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[1:] or PARTS:
            print(PARTS[name].__doc__, end="\n\n")
            PARTS[name]()
