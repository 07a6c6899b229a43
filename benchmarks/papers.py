"""The experiments of both papers, with plots in benchmarks/output: `python -m benchmarks.papers`.

Name parts to run only those: table, furnace, widths, descent, bias.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import lfilter

from benchmarks.common import OUTPUT, record_path, show
from rbfedge.runtime import Model
from rbfedge.tools.plants import Tank
from rbfedge.trainer import evaluate, fit, read_record
from rbfedge.trainer.multiscale import error_reduction, weight_sum
from rbfedge.trainer.validation import Scores

FURNACE = {"output_lags": 2, "input_lags": 4, "centres": 50, "scales": (5, 6), "beta": 4}
FOAM = {"output_lags": 0, "input_lags": range(4), "centres": 100, "scales": 7, "beta": 5}
DST = {"output_lags": 4, "input_lags": 2, "centres": 50, "scales": 5, "beta": 1}
SPANS = (0.125, 0.25, 0.5, 1, 2, 4)  # the single widths tried, in ranges of the widest signal
MOST_UNITS = 60
VARIANTS = {"AP#1": "full", "AP#2": "centres", "k-means": "weights"}


def read(name):
    record = read_record(record_path(name))
    return record.u, record.y


def panels(rows, columns):
    figure = Figure(figsize=(11, 1 + 3 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def save(figure, name):
    OUTPUT.mkdir(exist_ok=True)
    figure.savefig(OUTPUT / f"papers_{name}.png", dpi=100)


def table():
    """Table 2 of Billings et al.: ESR x 10^4 of the paper's own 17 units, in order"""
    paper = np.loadtxt(record_path("gas_furnace/paper_table2.csv"), delimiter=",", skiprows=1)
    widths = np.repeat(paper[:, 7:9], [2, 4], axis=1)
    lags = {"output_lags": [1, 2], "input_lags": [1, 2, 3, 4]}
    model = Model.from_units(paper[:, 1:7], widths, paper[:, 9], **lags)
    esr = 1e4 * np.array(error_reduction(model, [read("gas_furnace/all.csv")])["esr"])
    columns = {"paper": paper[:, 10], "rbfedge": esr}
    show(["step", *range(1, 18)], [[k, *(f"{x:.4f}" for x in v)] for k, v in columns.items()])
    print(f"Largest difference: {np.abs(esr - paper[:, 10]).max():.5f}\n")


def furnace():
    """The gas furnace recipe on all 296 rows, median of 9 seeds"""
    u, y = read("gas_furnace/all.csv")
    rows = [["paper", 17, "0.0588", "0.7078"]]
    for name, options in {
        "17 units, 10 noise lags": {"units": 17, "noise_lags": 10},
        "17 units, no noise model": {"units": 17},
        "size by GCV, up to 100": {"stop": "gcv", "max_units": 100, "ridge": 0, "noise_lags": 10},
        "size by the default rule": {"noise_lags": 10},
    }.items():
        models = [fit(u, y, method="multiscale", seed=s, **FURNACE, **options) for s in range(9)]
        results = [evaluate(model, u, y) for model in models]
        errors = [[r.outputs[0].one_step.mse, r.outputs[0].free_run.mse] for r in results]
        units = int(np.median([model.units for model in models]))
        rows.append([name, units, *(f"{mse:.4f}" for mse in np.median(errors, axis=0))])
        if len(rows) == 2:
            _plot_furnace(results[np.argsort(errors, axis=0)[4, 1]])
    show(["", "units", "one-step MSE", "free-run MSE"], rows)


def _plot_furnace(result):
    figure, axes = panels(2, 1)
    for ax, name, line in zip(
        axes, ("one step", "free run"), (result.one_step, result.free_run), strict=True
    ):
        ax.plot(result.y, color="black", linewidth=1, label="measured")
        ax.plot(line, "--", color="tab:red", label=name)
        ax.set(xlabel="sample", ylabel="% CO2")
        ax.legend()
    save(figure, "furnace")


def widths():
    """Units that one common width needs to match multiscale in training, median of 5 seeds"""
    experiments = [
        ("mr_damper_sim", "test", FOAM, 26, 1),
        ("gas_furnace", "test", FURNACE, 17, 1),
        ("dst", "test_2002", DST, 16, 2),
    ]
    figure, axes = panels(1, 3)
    rows = []
    for ax, (name, test, recipe, size, horizon) in zip(axes, experiments, strict=True):
        data, unseen = read(f"{name}/train.csv"), read(f"{name}/{test}.csv")
        span = max(np.ptp(part, axis=0).max() for part in data[: 1 + bool(recipe["output_lags"])])
        found = []
        for seed in range(5):
            options = {"method": "multiscale", "ridge": 0, "seed": seed, **recipe}
            curve = _error_curve(data, options)
            singles = {k * span: _error_curve(data, options | {"width": k * span}) for k in SPANS}
            needed = {width: _units_for(c, curve[size - 1]) for width, c in singles.items()}
            best = min(needed, key=needed.get)
            models = [
                fit(*data, units=size, **options),
                fit(*data, units=min(needed[best], len(singles[best])), width=best, **options),
            ]
            scores = [evaluate(model, *unseen, horizon=horizon).outputs[0] for model in models]
            errors = [*(s.k_step.rmse for s in scores), scores[0].persistence_k_step.rmse]
            found.append([*needed.values(), *errors, *map(weight_sum, models)])
        for k, single in zip(SPANS, singles.values(), strict=True):
            ax.semilogy(np.arange(len(single)) + 1, single, linewidth=1, label=f"{k:g} x range")
        ax.semilogy(np.arange(len(curve)) + 1, curve, color="black", label="multiscale")
        ax.set(title=name, xlabel="units", ylabel="training ESR")
        ax.legend(fontsize=8)
        rows.append([name, size, *np.median(found, axis=0)])
    counts = [[*row[:2], *("-" if n > MOST_UNITS else int(n) for n in row[2:-5])] for row in rows]
    show(["", "multiscale", *(f"{k:g} x range" for k in SPANS)], counts)
    header = "RMSE, multiscale", "best single width", "persistence", "weights, multiscale", "single"
    show(["test record", *header], [[row[0], *row[-5:]] for row in rows])
    save(figure, "widths")


def _error_curve(data, options):
    """The ESR at each size, until the units run out or stop helping."""
    model = fit(*data, stop="gcv", rho=0, max_units=MOST_UNITS, **options)
    return np.array(model.provenance["selection"]["esr"])


def _units_for(curve, goal):
    return int(np.argmax(curve <= goal)) + 1 if curve[-1] <= goal else MOST_UNITS + 1


def descent():
    """Oliveira et al.: one-step fit in % against units, training / test, mean of 20 runs"""
    u, y = Tank(seed=0).log(10_000)
    sizes = (2, 4, 7, 12, 20)
    figure, axes = panels(2, 2)
    # The simulated tank's level is read as the flow is set, so its first lag is 1, not 0.
    for pair, (name, parts, first, count) in zip(
        axes.reshape(2, 2),
        [
            ("tank", [(u[:8000], y[:8000]), (u[8000:], y[8000:])], 1, 3),
            ("ph", [read("ph/train.csv"), read("ph/test.csv")], 0, 4),
        ],
        strict=True,
    ):
        arx = _fits(parts, method="linear", input_lags=range(first, first + count))
        curves = {"ARX": np.array([arx] * len(sizes))}
        for label, variant in VARIANTS.items():
            options = {
                "method": "gradient",
                "variant": variant,
                "input_lags": [first],
                "epochs": 100,
            }
            runs = [[_fits(parts, units=m, seed=s, **options) for s in range(20)] for m in sizes]
            curves[label] = np.mean(runs, axis=1)
        cells = [[k, *(f"{a:.1f} / {b:.1f}" for a, b in curve)] for k, curve in curves.items()]
        show([name, *(f"{m} units" for m in sizes)], cells)
        for side, ax in enumerate(pair):
            for label, curve in curves.items():
                ax.plot(sizes, curve[:, side], "--" if label == "ARX" else "o-", label=label)
            ax.set(
                title=f"{name}, {('training', 'test')[side]}",
                xlabel="units",
                ylabel="fit, %",
                xticks=sizes,
            )
            ax.legend()
    save(figure, "descent")


def _fits(parts, **options):
    model = fit(*parts[0], output_lags=1, **options)
    return [100 * Scores.of(y, model.predict(u, y)).fit for u, y in parts]


def bias():
    """y(t) = 0.5 y(t-1) + tanh(u(t-1)) + e(t) + 0.8 e(t-1), on 5,000 rows"""
    rng = np.random.default_rng(0)
    u, e = rng.uniform(-2, 2, 5000), rng.normal(0, 0.3, 5000)
    drive = lfilter([0, 1], [1], np.tanh(u))
    clean, y = (lfilter([1], [1, -0.5], drive + k * lfilter([1, 0.8], [1], e)) for k in (0, 1))
    figure, axes = panels(2, 3)
    rows = [["the plant", 0.5, 0.0, 0.3, "-"]]
    options = {"method": "multiscale", "output_lags": 1, "input_lags": 1, "units": 16}
    for row, (name, lags) in zip(
        axes.reshape(2, 3), {"NARX": 0, "three stages": 2}.items(), strict=True
    ):
        model = fit(u, y, noise_lags=lags, **options)
        simulated = model.simulate(u, clean[:1])
        # The slope on y(t-1) of what the model does without noise.
        pole = np.linalg.lstsq(np.c_[simulated[:-1], drive[1:]], simulated[1:])[0][0]
        output = evaluate(model, u, y).outputs[0]
        failed = sum(not test.passed for test in output.tests)
        error = Scores.of(clean, simulated).rmse
        rows.append([name, pole, error, output.one_step.rmse, f"{failed} of 5"])
        for ax, test in zip(row, output.tests, strict=False):
            ax.axhspan(-test.band, test.band, color="0.85")
            ax.plot(test.lags, test.values, ".-")
            ax.set(
                title=f"{name}: {test.name}",
                xlabel="lag",
                ylim=(-0.25, 0.55),
                xticks=range(-20 * (test.lags[0] < 0), 21, 10),
            )
    show(
        ["", "pole", "free-run RMSE from the noiseless plant", "one-step RMSE", "tests failed"],
        rows,
    )
    save(figure, "bias")


PARTS = {part.__name__: part for part in (table, furnace, widths, descent, bias)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(PARTS[name].__doc__, end="\n\n")
        PARTS[name]()
