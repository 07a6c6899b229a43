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
    return np.sqrt(np.mean((predicted - y) ** 2, axis=-2))


def predictions(frozen, learning, u, y, init):
    """One step, free run and learning: the header's predictions, and Python's."""
    model = frozen.model
    return [
        (frozen.build.run(u, y)[0], model.predict(u, y)),
        (frozen.build.free_run(u, y, init), model.simulate(u, y[:init])),
        (learning.build.run(u, y)[0], Predictor(model).run(u, y)),
    ]


def row(entry, model, precision):
    """The worst over the entry's test records and outputs."""
    frozen, learning = (
        build_header(model, "model", precision=precision, adapt=adapt, force=True)
        for adapt in ("off", "sgd")
    )
    growth, floor = TOLERANCE[precision]
    changes, furthest, met = [], 0, True
    for file in entry["rmse"]:
        test = read(entry, file)
        y, spread = test.y[max(entry["init"], model.warmup) :], test.y.std(axis=0)
        pairs = predictions(frozen, learning, test.u, test.y, entry["init"])
        built, exact = (np.array([x[-len(y) :] for x in side]) for side in zip(*pairs, strict=True))
        change = np.abs(rmse(built, y) - rmse(exact, y))
        changes.append((change / rmse(exact, y)).max(axis=1))
        furthest = max(furthest, (np.abs(built - exact)[::2] / spread).max())
        near = (precision == "fixed") & (change <= floor * spread)
        met &= ((change <= growth * rmse(exact, y)) | near).all()
    verdict = "refused" if learning.accuracy.fault else "met" if met else "MISSED"
    percents = (f"{100 * change:.3f}%" for change in np.max(changes, axis=0))
    wide = frozen.build.layout.sizes.get("NARROW") == 0
    units = f"{model.units}{', in 32 bits' * wide}"
    return [name_of(entry), units, *percents, f"{furthest:.0e}", verdict]


def main():
    entries = json.loads(record_path("peers.json").read_text())
    models = [default_model(entry) for entry in entries]
    for precision in TOLERANCE:
        columns = [precision, "units", "one step", "free run", "learning", "furthest", "goal"]
        show(columns, (row(*pair, precision) for pair in zip(entries, models, strict=True)))


if __name__ == "__main__":
    main()
