"""Learning must follow a plant that changes, and never make the model worse."""

import numpy as np
import pytest

from rbfedge.runtime import Model, Output, Predictor, Signal, Status, Taps
from rbfedge.trainer.calibration import calibrate

NOISE = 0.01
rules = pytest.mark.parametrize("adapt", ["sgd", "rls"])
RNG = np.random.default_rng(0)
SIGNALS = [Signal("u")], [Output("y")]
UNITS = {"centres": RNG.normal(size=(8, 2)), "widths": np.full((8, 2), 2.0)}
PLANTS = {
    "network": Model(*SIGNALS, Taps([[1]], [[1]]), weights=RNG.normal(0, 0.5, (1, 8)), **UNITS),
    # The input reaches the output only through a slow hidden state.
    "hidden": Model(
        *SIGNALS,
        Taps([[]], [[1]], [[1]]),
        states=1,
        linear=[[0, 0.2, 1], [0.3, 0.2, 0.9]],
        weights=RNG.normal(0, 0.05, (2, 8)),
        **UNITS,
    ),
}


def logged(plant, u, gain=1.0, seed=1):
    return plant.simulate(gain * u, [0.0]) + np.random.default_rng(seed).normal(0, NOISE, len(u))


def moving(rows, seed=2):
    return np.repeat(np.random.default_rng(seed).normal(size=rows // 5), 5)


def error(predicted, y):
    return np.sqrt(np.nanmean((y - predicted) ** 2))


@pytest.fixture(params=PLANTS)
def model(request):
    plant, u = PLANTS[request.param], moving(3000, seed=0)
    return calibrate(plant, [(u[:, None], logged(plant, u, seed=0)[:, None])])


@rules
def test_an_unchanged_plant_is_left_alone(model, adapt):
    u = moving(5000)
    y, predictor = logged(model, u), Predictor(model, adapt)
    trace = predictor.trace(u, y)
    assert error(trace.predicted[:, 0], y) < 1.01 * error(model.predict(u, y), y)
    assert error(predictor.snapshot().simulate(u, y[:9]), y) < 1.05 * NOISE
    assert not (trace.status & (Status.DRIFT | Status.OUTLIER)).any()


@rules
def test_a_change_of_gain_is_flagged_and_learnt(model, adapt):
    u = moving(5000)
    y, predictor = logged(model, u, 1.3), Predictor(model, adapt)
    learnt, frozen = predictor.run(u, y)[3000:], model.predict(u, y)[3000:]
    assert error(learnt, y[3000:]) < 0.6 * error(frozen, y[3000:])
    assert Status.DRIFT in predictor.status
    assert error(predictor.snapshot().simulate(u, y[:9]), y) < error(model.simulate(u, y[:9]), y)


@rules
@pytest.mark.parametrize("fault", [50.0, np.nan])
def test_a_spike_or_a_hole_is_not_learnt(model, adapt, fault):
    u = moving(1000)
    y, predictor = logged(model, u), Predictor(model, adapt)
    predictor.run(u[:500], y[:500])
    before = predictor.snapshot().weights
    predictor.step(u[500], fault)
    assert predictor.status & (Status.OUTLIER | Status.MISSING)
    predictor.run(u[501 : 501 + model.warmup], y[501 : 501 + model.warmup])
    np.testing.assert_array_equal(predictor.snapshot().weights, before)
    predictor.run(u[501 + model.warmup :], y[501 + model.warmup :])
    assert 0 < np.abs(predictor.snapshot().weights - before).max() < NOISE


@rules
@pytest.mark.parametrize("offset", [0.0, 0.3])
def test_a_plant_at_rest_teaches_nothing(model, adapt, offset):
    """The offset is an error of the model at that one point, which must not spread to the rest."""
    u = moving(2000)
    y, predictor = logged(model, u, 1.3), Predictor(model, adapt)
    predictor.run(u, y)
    before = error(predictor.snapshot().predict(u, y), y)
    still = np.full(100_000, u[-1])
    resting = logged(model, np.concatenate([u, still]), 1.3)[len(u) :] + offset
    noisy = still + np.random.default_rng(3).normal(0, 0.02, len(still))
    noisy[1000::1000] = 5.0  # glitches are not movement
    predictor.run(noisy, resting)
    assert error(predictor.snapshot().predict(u, y), y) < 1.1 * before


@rules
def test_what_no_longer_helps_is_rolled_back(model, adapt):
    u = moving(2000)
    worn, repaired = Predictor(model, adapt), Predictor(model, adapt)
    worn.run(u, logged(model, u, 1.3))
    repaired.restore(worn.snapshot())
    y = logged(model, u)
    repaired.run(u[:300], y[:300])
    assert (worn.rollbacks, repaired.rollbacks) == (0, 1)
    assert error(repaired.snapshot().predict(u, y), y) < 1.05 * NOISE


def test_a_restart_keeps_what_still_helps(model):
    u = moving(1500)
    y, worn = logged(model, u, 1.6), Predictor(model)
    worn.run(u[:500], y[:500])
    for start in range(500, 1300, 7):
        restarted = Predictor(model)
        restarted.restore(worn.snapshot())
        restarted.run(u[start : start + 100], y[start : start + 100])
        assert restarted.rollbacks == 0, start


def test_a_wild_error_of_the_adapting_model_alone_is_rolled_back_at_once(model):
    u = moving(100)
    y, predictor = logged(model, u), Predictor(model)
    predictor.run(u[:50], y[:50])
    predictor._learnt().match(model.replace(bias=model.bias + 1))  # as if learning had gone wrong
    predicted = predictor.run(u[50:], y[50:])
    assert predictor.rollbacks == 1
    assert error(predicted[1:], y[51:]) < 1.5 * NOISE


def test_signals_outside_the_training_range_are_flagged(model):
    predictor = Predictor(model)
    assert Status.OUT_OF_RANGE not in Status(predictor.trace([0.0], [0.0]).status[0])
    for u, y in ((10.0, 0.0), (0.0, -100.0)):
        predictor.step(u, y)
        assert Status.OUT_OF_RANGE in predictor.status


@pytest.mark.parametrize("gain", [1.0, 1.5])
def test_intervals_cover_95_percent(model, gain):
    u = moving(5000)
    y = logged(model, u, gain)
    trace = Predictor(model, "off").trace(u, y, horizon=3)
    inside = np.abs(y[3:] - trace.ahead[:-3, 0]) <= trace.margin[:-3, 0]
    assert inside.mean() == pytest.approx(0.95, abs=0.01)
