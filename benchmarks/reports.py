"""The time and the size of a report, beside those of scoring the record alone."""

from functools import partial

import numpy as np
from scipy.signal import lfilter

from benchmarks.common import best_times, show
from rbfedge.tools.report import Report
from rbfedge.trainer import evaluate, fit

SHAPES = [(200, 1), (10_000, 1), (1_000_000, 1), (10_000, 8)]  # rows, outputs


def record(rows, outputs, seed):
    """Steps through lags of different speeds, each saturated and measured with noise."""
    rng = np.random.default_rng(seed)
    u = np.repeat(rng.uniform(-1, 1, rows // 20), 20)
    y = [np.tanh(lfilter([0, 1.5 - 1.5 * a], [1, -a], u)) for a in np.linspace(0.9, 0.5, outputs)]
    return u, np.transpose(y) + rng.normal(0, 0.01, (rows, outputs))


def page(model, evaluation):
    return Report(model, evaluation).html()


def main():
    table = []
    for rows, outputs in SHAPES:
        model = fit(*record(2000, outputs, 0), method="multiscale", units=20)
        scoring = partial(evaluate, model, *record(rows, outputs, 1))
        drawing = partial(page, model, scoring())
        size = len(drawing().encode()) // 1000
        table.append([f"{rows:,}", outputs, *best_times(scoring, drawing, rounds=2), size])
    first = table[0][3]
    header = [
        "rows",
        "outputs",
        "evaluate (s)",
        "page (s)",
        "page (kB)",
        "time over the first row's",
    ]
    show(header, [[*row, row[3] / first] for row in table])


if __name__ == "__main__":
    main()
