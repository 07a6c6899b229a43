"""What online learning does to the default models: on unchanged plants, after a change, at rest.

The models are those of `benchmarks.accuracy`, trained if they are not in its cache. One-step errors
with learning are taken from a `Stream`, with the record sent through a pseudo-terminal.
The rest lasts 100,000 samples, or with `--full` ten million.
"""

import io
import os
import sys
import threading
import tty

import numpy as np

from benchmarks.accuracy import (
    default_model,
    entries,
    free_run,
    geometric_mean,
    one_step,
    read,
    rmse,
)
from benchmarks.common import show
from rbfedge.runtime import Predictor
from rbfedge.runtime.stream import Stream

RULES = ("sgd", "rls")


def streamed(predictor, u, y):
    """The predictions, with the record sent as lines of text through a pseudo-terminal."""
    text, names = io.BytesIO(), predictor.model.input_names + predictor.model.output_names
    np.savetxt(text, np.hstack([u, y]), "%.17g", ",", header=",".join(names), comments="")
    board, port = os.openpty()
    tty.setraw(port)
    with Stream(predictor, os.ttyname(port), samples=len(y)) as stream, open(board, "wb") as wire:
        threading.Thread(target=lambda: (wire.write(text.getvalue()), wire.flush())).start()
        predicted = np.concatenate([batch.predicted for batch in stream])
    os.close(port)
    return predicted


def unchanged(model, u, y, init, adapt):
    """One-step error with learning, and the snapshot's free-run error, each over the frozen."""
    predictor = Predictor(model, adapt)
    step = rmse(streamed(predictor, u, y), y, init) / one_step(model, u, y, init)
    return step, free_run(predictor.snapshot(), u, y, init) / free_run(model, u, y, init)


def forecasts(predictor, u, y, steps=10):
    """Each row's prediction from `steps` rows back, given the inputs, by a model that learns."""
    ahead = np.full_like(y, np.nan)
    for t in range(len(y) - steps + 1):
        ahead[t + steps - 1] = predictor.forecast(steps, u[t : t + steps])[-1]
        predictor.step(u[t], y[t])
    return ahead


def gain_change(model, u, y, adapt, gain=1.3):
    """The share of the added one-step error that learning removes, and the 10-step error ratio.

    From a quarter of the way in, the plant answers `gain` times more to the input that is logged.
    """
    logged, half = u.copy(), len(y) // 2
    logged[len(y) // 4 :] /= gain
    before, after = (one_step(model, x, y, half) for x in (u, logged))
    if len(y) < 1000 or after < 1.2 * before:
        return np.nan, np.nan
    learnt = rmse(streamed(Predictor(model, adapt), logged, y), y, half)
    ahead = rmse(forecasts(Predictor(model, adapt), logged, y), y, half)
    return (after - learnt) / (after - before), ahead / rmse(model.predict(logged, y, 10), y, half)


def rest(model, u, y, adapt, samples):
    """One-step error over the record, after a rest at its last sample over before the rest."""
    predictor, rng = Predictor(model, adapt), np.random.default_rng(0)
    predictor.run(u, y)
    before = one_step(predictor.snapshot(), u, y, 0)
    noise = [output.noise * output.scale for output in model.outputs]
    still_u = u[-1] + 0.01 * u.std(axis=0) * rng.normal(size=(100_000, u.shape[1]))
    for _ in range(samples // len(still_u)):
        predictor.run(still_u, y[-1] + noise * rng.normal(size=(len(still_u), y.shape[1])))
    return one_step(predictor.snapshot(), u, y, 0) / before


def coverage(model, u, y, horizon):
    trace = Predictor(model).trace(u, y, horizon)
    misses = np.abs(y[horizon:] - trace.ahead[:-horizon]) - trace.margin[:-horizon]
    return float((misses[np.isfinite(misses)] <= 0).mean())


def main():
    samples = 10_000_000 if "--full" in sys.argv else 100_000
    cases = [
        (f"{entry['set']}/{file[:-4]}", default_model(entry), read(entry, file), entry["init"])
        for entry in entries()
        for file in entry["rmse"]
    ]
    summary = []
    for adapt in RULES:
        rows = [
            [
                *unchanged(model, test.u, test.y, init, adapt),
                *gain_change(model, test.u, test.y, adapt),
                rest(model, test.u, test.y, adapt, samples),
            ]
            for _, model, test, init in cases
        ]
        header = ["One step", "Free run", "Removed", "10 steps", "After rest"]
        show([adapt, *header], [[case[0], *row] for case, row in zip(cases, rows, strict=True)])
        step, free, removed, ahead, rested = np.array(rows).T
        summary.append(
            [
                *(f"{geometric_mean(x):.2f}, at worst {x.max():.2f}" for x in (step, free)),
                f"{np.nanmedian(removed):.0%}, over {np.isfinite(removed).sum()} records",
                f"{np.nanmedian(ahead):.2f}",
                f"{np.median(rested):.2f}, at worst {rested.max():.2f}",
            ]
        )
    show(["", *RULES], zip(header, *summary, strict=True))

    table = []
    for horizon in (1, 10, 50):
        covered = [coverage(model, test.u, test.y, horizon) for _, model, test, _ in cases]
        table.append([horizon, *(f"{x:.1%}" for x in np.quantile(covered, [0.5, 0, 1]))])
    show(["Horizon", "Median coverage", "Least", "Most"], table)


if __name__ == "__main__":
    main()
