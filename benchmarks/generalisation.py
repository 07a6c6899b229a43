"""The default trainer on simulated plants, tested with inputs unlike those it was trained on.

    python -m benchmarks.generalisation [--effort quick]

Free-run errors are against the noise-free output, as a share of its spread in training.
"""

import argparse

import numpy as np

from benchmarks.accuracy import best_arx, free_run, geometric_mean, one_step, rmse
from benchmarks.common import show
from benchmarks.simulated import PLANTS, TESTS
from rbfedge.trainer import fit

INIT = 50


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--effort", default="normal")
    effort = parser.parse_args().effort
    rows, ratios = [], []
    for name, plant in PLANTS.items():
        (u, y), tests = plant.records()
        model = fit(u, y, effort=effort)
        simulator, predictor = best_arx(u, y, free_run), best_arx(u, y, one_step)
        cells, steps = [], []
        for test_u, measured, true in tests.values():
            ours, linear = (
                rmse(m.simulate(test_u, measured[:INIT]), true, INIT) for m in (model, simulator)
            )
            ratios.append(ours / linear)
            cells.append(f"{ours / y[:, 0].std():.3f} ({ours / linear:.2f})")
            data = test_u, measured, INIT
            steps.append(one_step(model, *data) / one_step(predictor, *data))
        rows.append([name, model.units, model.states, *cells, max(steps)])
    tests = [f"{test} (/ ARX)" for test in TESTS]
    show(["Plant", "Units", "States", *tests, "Worst one step / ARX"], rows)
    print(
        f"Free run / ARX: {geometric_mean(ratios):.2f} in the mean, {np.max(ratios):.2f} at worst"
    )


if __name__ == "__main__":
    main()
