"""Running a model from Python, beside Numba, NumPy, padasip, fastcan and SysIdentPy.

python -m benchmarks.stepping            the headline shape on each instruction set, then the rest
python -m benchmarks.stepping headline   one row, on the instruction set in RBFEDGE_ISA
"""

import functools
import os
import subprocess
import sys

import numpy as np
import padasip
from fastcan.narx import make_narx

from benchmarks import peers
from benchmarks.common import best_times, show
from rbfedge.cython_ext.dispatch import available
from rbfedge.runtime import Predictor
from rbfedge.tools.plants import Tank
from rbfedge.trainer import fit

SHAPES = [(6, 32, 1), (2, 3, 1), (12, 13, 1), (24, 13, 8), (60, 500, 1), (20, 500, 4)]


def stepping(predictor, u, y):
    def loop(step=predictor.step):
        for u_t, y_t in zip(u, y, strict=False):
            step(u_t, y_t)

    return loop


def pairs(taps, units, outputs, rows):
    """For each job, our way and Numba's, over `rows` samples or calls."""
    model, u, y = peers.network(taps, units, outputs, rows)
    network = _, centres, sharpness, weights = peers.parameters(model)
    x, phi, gain, covariance = np.zeros(taps), *np.zeros((2, units + 1)), np.eye(units + 1)
    first, inputs, targets = weights[0].copy(), u[:, 0].tolist(), y[:, 0].tolist()
    samples = inputs, targets if outputs == 1 else list(y)
    live, plan = Predictor(model), u[:20]
    live.run(u, y)

    def sgd(step=peers.sgd_step):
        for _, y_t in zip(inputs, targets, strict=False):
            step(x, y_t, centres, sharpness, first, phi)

    def rls(step=peers.rls_step):
        for _, y_t in zip(inputs, targets, strict=False):
            step(x, y_t, centres, sharpness, first, phi, covariance, gain)

    def forecasts(forecast=peers.forecast, lags=network[0]):
        for _ in range(rows):
            forecast(x, plan, lags, centres, sharpness, weights)

    def our_forecasts(forecast=live.forecast):
        for _ in range(rows):
            forecast(20, plan)

    return {
        "`step`, SGD": (stepping(Predictor(model), *samples), sgd),
        "`step`, RLS": (stepping(Predictor(model, "rls"), *samples), rls),
        "`run`": (lambda: live.run(u, y), lambda: peers.run(u, y, *network, 0.1)),
        "`predict`": (lambda: model.predict(u, y), lambda: peers.run(u, y, *network, 0.0)),
        "`predict`, 50": (
            lambda: model.predict(u, y, 50),
            lambda: peers.predict_ahead(u, y, 50, *network),
        ),
        "`simulate`": (
            lambda: model.simulate(u, y[: model.warmup]),
            lambda: peers.forecast(x, u, *network),
        ),
        "`forecast`, 20": (our_forecasts, forecasts),
    }


def cell(pair, rows, rounds):
    ours, theirs = best_times(*pair, rounds=rounds)
    return f"{ours / rows * 1e9:,.0f} ns, **{theirs / ours:.1f}x**"


def headline():
    jobs = pairs(6, 32, 1, 20_000)
    cells = (cell(jobs[job], 20_000, 15) for job in ("`step`, SGD", "`step`, RLS", "`run`"))
    print(*cells, sep=" | ")


def instruction_sets():
    rows = []
    for build in available("stepper"):
        command = [sys.executable, "-m", "benchmarks.stepping", "headline"]
        output = subprocess.check_output(command, env=os.environ | {"RBFEDGE_ISA": build})
        rows.append([build, output.decode().strip()])
    show(["Instruction set", "`step`, SGD", "`step`, RLS", "`run`"], rows)


def shapes():
    table = []
    for shape in SHAPES:
        rows = 20_000 if shape[1] < 100 else 1000
        jobs = pairs(*shape, rows)
        table.append([", ".join(map(str, shape)), *(cell(p, rows, 5) for p in jobs.values())])
    show(["Taps, units, outputs", *jobs], table)


def argument_types():
    model, u, y = peers.network(6, 32)
    numba_loop = pairs(6, 32, 1, len(y))["`step`, SGD"][1]
    kinds = {
        "float": lambda x: x[:, 0].tolist(),
        "int": lambda x: x[:, 0].astype(int).tolist(),
        "NumPy float64": lambda x: list(x[:, 0]),
        "NumPy float32": lambda x: list(x[:, 0].astype(np.float32)),
        "list": lambda x: x.tolist(),
        "array": list,
        "float32 array": lambda x: list(x.astype(np.float32)),
    }
    loops = (stepping(Predictor(model), kind(u), kind(y)) for kind in kinds.values())
    show(list(kinds), [[cell((loop, numba_loop), len(y), 7) for loop in loops]])


def record_sizes():
    table = []
    for rows in (200, 20_000, 2_000_000):
        model, u, y = peers.network(6, 32, 1, rows)
        network, cells = peers.parameters(model), []
        for kind in (np.asarray, np.float32, np.int32, lambda x: np.repeat(x, 2, axis=1)[:, :1]):
            a, b = kind(u), kind(y)
            pair = (
                lambda model=model, a=a, b=b: model.predict(a, b),
                lambda network=network, a=a, b=b: peers.run(a, b, *network, 0.0),
            )
            cells.append(cell(pair, rows, 3 if rows > 1e5 else 30))
        table.append([f"{rows:,}", *cells])
    show(["`predict`, rows", "float64", "float32", "integer", "strided"], table)


def interpreted():
    model, u, y = peers.network(6, 32, 1, 2000)
    _, centres, sharpness, weights = peers.parameters(model)
    taps, table = np.random.default_rng(0).normal(size=(len(y), 6)), []
    filters = {"sgd": padasip.filters.FilterNLMS(32), "rls": padasip.filters.FilterRLS(32, mu=1)}
    for adapt, peer in filters.items():

        def loop(peer=peer):
            for x, y_t in zip(taps, y[:, 0], strict=False):
                peer.adapt(y_t, np.exp(-((x - centres) ** 2).sum(axis=1) * sharpness))

        ours = stepping(Predictor(model, adapt), u[:, 0].tolist(), y[:, 0].tolist())
        table.append([f"`step`, {adapt.upper()}", "padasip", cell((ours, loop), len(y), 5)])

    def vectorised():
        squares = (taps**2).sum(axis=1)[:, None] - 2 * taps @ centres.T + (centres**2).sum(axis=1)
        return np.exp(-squares * sharpness) @ weights[0, :-1]

    pair = lambda: model.predict(u, y), vectorised
    table.append(["`predict`", "NumPy, all rows at once", cell(pair, len(y), 30)])
    show(["Job", "Peer", "Ours"], table)


def free_runs():
    """The default model of the tank and the 32-unit network, beside polynomials of 20 terms."""
    from sysidentpy.basis_function import Polynomial  # pip install --no-deps sysidentpy
    from sysidentpy.model_structure_selection import FROLS

    u, y = Tank().log(5000)
    narx = make_narx(u, y[:, 0], n_terms_to_select=20, max_delay=3, poly_degree=3, verbose=0)
    narx.fit(u, y[:, 0])
    frols = FROLS(order_selection=False, n_terms=20, xlag=3, ylag=3, basis_function=Polynomial(3))
    frols.fit(X=u, y=y)
    theirs = lambda: narx.predict(u, y_init=y[:3, 0]), lambda: frols.predict(X=u, y=y[:3])
    models = {
        "6 taps, 32 units": fit(u, y, method="multiscale", units=32),
        "the default model": fit(u[:1500], y[:1500]),
    }
    table = []
    for name, model in models.items():
        ours = functools.partial(model.simulate, u, y[:10])
        table.append([name, *(cell((ours, peer), len(y), 5) for peer in theirs)])
    show(["`simulate`", "fastcan", "SysIdentPy"], table)


if __name__ == "__main__":
    every = [instruction_sets, shapes, argument_types, record_sizes, interpreted, free_runs]
    for part in [globals()[name] for name in sys.argv[1:]] or every:
        part()
