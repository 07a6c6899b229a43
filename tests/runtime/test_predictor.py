import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfedge.runtime import Predictor, RbfEdgeError, Status
from rbfedge.runtime.descent import Descent
from rbfedge.trainer.calibration import calibrate
from tests import oracle

seeds = st.integers(0, 10_000)
rules = st.sampled_from([("sgd", "none"), ("rls", "none"), ("sgd", "full"), ("rls", "centres")])


def drifted(seed, **shape):
    """A calibrated random model, and a record of it with another input gain."""
    model, rng = oracle.random_model(seed, **shape), np.random.default_rng(seed)
    u = rng.normal(size=(200, len(model.inputs)))
    noise = rng.normal(0, 0.01, (200, len(model.outputs)))
    model = calibrate(model, [(u, model.simulate(u, noise[:1]) + noise)])
    return model, u, model.simulate(1.3 * u, noise[:1]) + 2 * noise


@given(seeds, rules)
def test_step_run_and_predict_agree(seed, rule):
    model, u, y = drifted(seed)
    expected = Predictor(model, *rule).run(u, y)
    predictor = Predictor(model, *rule)
    for t in range(len(y)):
        predictor.forecast(3, y_now=y[t] + 1)
        early = predictor.predict(u[t])
        np.testing.assert_array_equal(predictor.step(u[t], y[t]), expected[t])
        np.testing.assert_allclose(early, expected[t], atol=1e-12)
    predictor.reset()
    np.testing.assert_array_equal(predictor.run(u, y), expected)


@given(seeds)
def test_a_forecast_continues_the_free_run(seed):
    model, u, y = drifted(seed)
    predictor = Predictor(model, "off")
    predictor.run(u[:50], y[:50])
    for y_now, rows in ((None, 50), (y[50], 51)):
        forecast = predictor.forecast(10, u[50:60], y_now).reshape(10, -1)
        np.testing.assert_allclose(forecast, oracle.run(model, u[:60], y[:rows])[50:], atol=1e-10)
    np.testing.assert_array_equal(predictor.forecast(4), predictor.forecast(4, u[[49] * 4]))


@given(seeds, rules)
def test_a_snapshot_is_what_was_learnt_and_can_be_resumed(seed, rule):
    model, u, y = drifted(seed, states=0)
    predictor, resumed = Predictor(model, *rule), Predictor(model, *rule)
    predictor.run(u, y)
    snapshot = predictor.snapshot()
    resumed.restore(snapshot)
    for each in (predictor, resumed):
        each.learning = False
        each.interrupt()
        np.testing.assert_allclose(each.run(u, y), snapshot.predict(u, y), atol=1e-9)
    np.testing.assert_array_equal(snapshot.poles(), model.poles())


@given(seeds, rules, st.sampled_from([copy.copy, lambda p: pickle.loads(pickle.dumps(p))]))
def test_a_copy_goes_on_as_the_original_does(seed, rule, duplicate):
    model, u, y = drifted(seed)
    predictor = Predictor(model, *rule)
    predictor.trace(u[:100], y[:100], horizon=2)
    twin = duplicate(predictor)
    np.testing.assert_equal(*(tuple(p.trace(u[100:], y[100:], 2)) for p in (predictor, twin)))


def test_misuse_raises_and_cannot_reach_the_core():
    model, u, y = drifted(0, units=37)
    predictor = Predictor(model, "rls")
    with pytest.raises(AttributeError):
        predictor.model = oracle.random_model(1)
    with pytest.raises(RuntimeError, match="no model"):
        Predictor.__new__(Predictor).predict()

    def step_during(running):
        while not running.done():
            predictor.predict()

    with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeError, match="another thread"):
        step_during(pool.submit(predictor.run, np.tile(u, (2000, 1)), np.tile(y, (2000, 1))))


def test_masked_values_are_missing():
    model, u, y = drifted(0)
    masked = np.ma.masked_greater(y, np.quantile(y, 0.9))
    np.testing.assert_equal(*(Predictor(model).run(u, x) for x in (masked, masked.filled(np.nan))))


def test_another_models_checkpoint_is_refused():
    with pytest.raises(RbfEdgeError, match="another model"):
        Predictor(oracle.random_model(1)).restore(Predictor(oracle.random_model(2)).snapshot())


@given(seeds, rules, st.lists(st.tuples(st.integers(0, 199), st.floats()), max_size=20))
def test_no_sample_can_poison_the_model(seed, rule, faults):
    model, u, y = drifted(seed, integrating=False)
    for k, (row, value) in enumerate(faults):
        (u, y)[k % 2][row] = value
    predictor = Predictor(model, *rule)
    assert np.isfinite(predictor.run(u, y)[model.warmup :]).all()
    assert np.abs(predictor.snapshot().weights - model.weights).max(initial=0) < 100


def test_missing_values_are_held_and_bridged():
    model, u, y = drifted(0, inputs=1, outputs=1, units=8)
    gappy_u, gappy_y = u.copy(), y.copy()
    gappy_u[50], gappy_y[80] = np.nan, np.inf
    trace = Predictor(model, "off").trace(gappy_u, gappy_y)
    u[50], y[80] = u[49], trace.predicted[80]
    np.testing.assert_allclose(trace.predicted, model.predict(u, y), atol=1e-12)
    assert np.flatnonzero(trace.status & Status.MISSING).tolist() == [50, 80]
    assert np.flatnonzero(trace.status & Status.WARMING_UP).tolist() == [*range(model.warmup)]


def test_step_takes_numbers_of_any_kind_and_answers_in_kind():
    model = oracle.random_model(0, inputs=1, outputs=1, units=3)

    def last(wrap):
        predictor = Predictor(model)
        return [predictor.step(wrap(t % 3), wrap(t % 2)) for t in range(20)][-1]

    for wrap in (int, np.float32, np.int64, np.array):
        assert isinstance(last(wrap), float)
        assert last(wrap) == last(float)
    for wrap in (lambda x: [x], lambda x: (x,), lambda x: np.full(3, x, np.float32)[::3]):
        assert last(wrap).tolist() == [last(float)]


def test_results_that_are_kept_are_never_overwritten():
    model, u, y = drifted(0, outputs=2)
    predictor = Predictor(model)
    views = [predictor.step(u[t], y[t])[:1] for t in range(len(y))]
    np.testing.assert_array_equal(views, Predictor(model).run(u, y)[:, :1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.step(1.0, 1.0), "has 2 inputs but got 1"),
        (lambda p: p.step([1, 2], [1, 2]), "has 1 output but got 2"),
        (lambda p: p.step([1, 2], "3"), "text"),
        (lambda p: p.step([1, 2j], 3), "real numbers"),
        (lambda p: p.forecast(5, np.zeros((4, 2))), "has 4 rows"),
        (lambda p: p.forecast(4, np.zeros(8)), "has 2 inputs but got 1"),
        (lambda p: p.forecast(-1), "whole number"),
        (lambda p: Predictor(p.model, adapt="lms"), "sgd, rls, off"),
        (lambda p: Predictor("model.msgpack"), "load"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(RbfEdgeError, match=message):
        call(Predictor(oracle.random_model(0, inputs=2, outputs=1)))


@pytest.mark.parametrize("signals", [{"outputs": 2}, {"inputs": 1, "outputs": 1}])
def test_a_descent_step_follows_the_gradient_of_the_squared_error(signals):
    model = oracle.random_model(
        5, **signals, units=5, states=0, linear=False, terms=0, projection=0
    )
    model = model.replace(widths=np.broadcast_to(model.widths[:, :1], model.widths.shape))
    v, target = np.linspace(-1, 1, len(model.taps)), np.array([0.5, -1.0])[: signals["outputs"]]
    descent = Descent(model, "full", rate=0.01)
    descent.epoch(v[None], target[None])

    def slope(name, place):
        nudge = np.zeros_like(getattr(model, name))
        nudge[place] = 1e-6
        ends = [model.replace(**{name: getattr(model, name) + side * nudge}) for side in (-1, 1)]
        return np.diff([((target - oracle.network(m, v)) ** 2).sum() / 2 for m in ends])[0] / 2e-6

    centres = ("centres", (3, 1)), ("centres", (4, 1))  # in the first band of 4 lanes, and past it
    for name, place in (("bias", -1), ("weights", (-1, 2)), *centres, ("widths", 3)):
        change = (getattr(descent.snapshot(), name) - getattr(model, name))[place]
        assert change == pytest.approx(-0.01 * slope(name, place), rel=1e-5)
