"""What online learning does to the default models: on unchanged plants, after a change, at rest.

python -m benchmarks.adaptation            on the public test records
python -m benchmarks.adaptation --develop  on the end of each training record, for making choices
"""

import numpy as np

from rbfedge.runtime import Predictor

RULES = ("sgd", "rls")


def rmse(y, predicted, rows):
    return np.sqrt(np.nanmean((y - predicted)[rows, 0] ** 2))


def unchanged(model, u, y, init, adapt):
    """One-step error with learning, and the snapshot's free-run error, each over the frozen."""
    predictor, rows = Predictor(model, adapt), slice(init, None)
    one_step = rmse(y, predictor.run(u, y), rows) / rmse(y, model.predict(u, y), rows)
    learnt, frozen = (rmse(y, m.simulate(u, y[:init]), rows) for m in (predictor.snapshot(), model))
    return one_step, learnt / frozen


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
    logged, scored = u.copy(), slice(len(y) // 2, None)
    logged[len(y) // 4 :] /= gain
    before, after = (rmse(y, model.predict(x, y), scored) for x in (u, logged))
    if len(y) < 1000 or after < 1.2 * before:
        return np.nan, np.nan
    learnt = rmse(y, Predictor(model, adapt).run(logged, y), scored)
    ahead = rmse(y, forecasts(Predictor(model, adapt), logged, y), scored)
    return (after - learnt) / (after - before), ahead / rmse(
        y, model.predict(logged, y, 10), scored
    )


def rest(model, u, y, adapt, samples):
    """One-step error over the record, after a rest at its last sample over before the rest."""
    predictor, rng = Predictor(model, adapt), np.random.default_rng(0)
    predictor.run(u, y)
    before = rmse(y, predictor.snapshot().predict(u, y), slice(None))
    noise = [output.noise * output.scale for output in model.outputs]
    still_u = u[-1] + 0.01 * u.std(axis=0) * rng.normal(size=(100_000, u.shape[1]))
    for _ in range(samples // len(still_u)):
        predictor.run(still_u, y[-1] + noise * rng.normal(size=(len(still_u), y.shape[1])))
    return rmse(y, predictor.snapshot().predict(u, y), slice(None)) / before


def coverage(model, u, y, horizon):
    trace = Predictor(model).trace(u, y, horizon)
    misses = np.abs(y[horizon:] - trace.ahead[:-horizon]) - trace.margin[:-horizon]
    return float((misses[np.isfinite(misses)] <= 0).mean())
