"""What float and fixed point add to the test error of the default model of every public record.

    python -m benchmarks.precision

The models are those that `python -m benchmarks.accuracy --full` keeps. Any that are missing are
trained first, which takes minutes.
"""

import json

import numpy as np

from benchmarks.accuracy import CACHE, name_of, read, result_of
from benchmarks.common import record_path, show
from rbfedge.firmware_export import build_header
from rbfedge.firmware_export.accuracy import TOLERANCE
from rbfedge.runtime import Predictor, load


def default_model(entry):
    result_of(entry, 0, "normal", False)
    return load(CACHE / f"{name_of(entry)}-normal-0.msgpack")


def rmse(predicted, y):
    return np.sqrt(np.mean((predicted[-len(y) :] - y) ** 2, axis=0))


def errors(model, frozen, learning, u, y, init):
    """One step, free run and learning: each output's RMSE in the header, and in Python."""
    scored = y[max(init, model.warmup) :]
    pairs = [
        (frozen.build.run(u, y)[0], model.predict(u, y)),
        (frozen.build.free_run(u, y, init), model.simulate(u, y[:init])),
        (learning.build.run(u, y)[0], Predictor(model).run(u, y)),
    ]
    return np.array([[rmse(predicted, scored) for predicted in pair] for pair in pairs])


def row(entry, model, precision):
    """The largest change of RMSE over the entry's test records and outputs."""
    frozen, learning = (
        build_header(model, "model", precision=precision, adapt=adapt, force=True)
        for adapt in ("off", "sgd")
    )
    growth, floor = TOLERANCE[precision]
    changes, met = [], True
    for file in entry["rmse"]:
        test = read(entry, file)
        built, exact = errors(model, frozen, learning, test.u, test.y, entry["init"]).swapaxes(0, 1)
        change = np.abs(built - exact)
        changes.append((change / exact).max(axis=1))
        near = (precision == "fixed") & (change <= floor * test.y.std(axis=0))
        met &= ((change <= growth * exact) | near).all()
    verdict = "refused" if learning.accuracy.fault else "met" if met else "MISSED"
    percents = (f"{100 * change:.3f}%" for change in np.max(changes, axis=0))
    return [name_of(entry), model.units, model.states, *percents, verdict]


def main():
    entries = json.loads(record_path("peers.json").read_text())
    models = [default_model(entry) for entry in entries]
    for precision in TOLERANCE:
        columns = [precision, "units", "states", "one step", "free run", "learning", "goal"]
        show(columns, (row(*pair, precision) for pair in zip(entries, models, strict=True)))


if __name__ == "__main__":
    main()
