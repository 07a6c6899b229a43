import gc
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rbfedge.runtime import Model, Output, RbfEdgeError, Taps, offline
from tests import oracle

RNG = np.random.default_rng(0)
U, Y = RNG.normal(size=(2, 60))
MODEL = oracle.random_model(3, inputs=1, outputs=1, states=2, units=5, terms=2)


def test_given_units_are_on_the_users_scale_with_output_taps_first():
    model = Model.from_units([[50, 1]], [[4, 2]], [3], output_lags=[1], input_lags=[1], bias=7)
    assert model.predict([2, 0], [52, 0])[1] == pytest.approx(7 + 3 * np.exp(-0.5))


@pytest.mark.parametrize("horizon", [1, 2, 7])
def test_k_step_prediction_is_a_free_run_from_k_rows_back(horizon):
    predicted = MODEL.predict(U, Y, horizon)
    first = MODEL.warmup + horizon - 1
    assert np.isnan(predicted[:first]).all()
    for t in range(first, len(Y)):
        free_run = oracle.run(MODEL, U[: t + 1, None], Y[: t + 1 - horizon, None])
        assert predicted[t] == pytest.approx(free_run[t, 0], abs=1e-10)


def test_no_lag_reaches_across_a_missing_row():
    y = Y.copy()
    y[30] = np.nan
    np.testing.assert_array_equal(MODEL.predict(U, y)[31:], MODEL.predict(U[31:], Y[31:]))


@pytest.mark.parametrize("given", [1, 20])
def test_a_free_run_begins_with_the_outputs_given(given):
    expected = oracle.run(MODEL, U[:, None], Y[:given, None])[:, 0]
    expected[:given] = Y[:given]
    np.testing.assert_allclose(MODEL.simulate(U, Y[:given]), expected, atol=1e-10)


def test_results_have_the_shape_of_y_for_any_array_type():
    u, y = np.round(U * 3), np.round(Y * 3)
    expected = MODEL.predict(u, y)
    assert MODEL.predict(u, y[:, None]).shape == (60, 1)
    for convert in (list, np.float32, np.int16, lambda x: np.repeat(x, 2)[::2]):
        np.testing.assert_array_equal(MODEL.predict(convert(u), convert(y)), expected)


def test_a_time_series_runs_for_a_number_of_rows():
    model = oracle.random_model(0, inputs=0, outputs=1)
    assert model.predict(None, Y).shape == model.simulate(60, Y[:20]).shape == (60,)


def test_poles_follow_the_output_feedback():
    model = Model((), [Output("y")], Taps([[1, 3]], []), linear=[[0.5, -0.2]])
    assert np.sort(model.poles()) == pytest.approx(np.sort(np.roots([1, -0.5, 0, 0.2])))


def test_threads_can_share_a_model():
    u, y = RNG.normal(size=(2, 20_000))
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: MODEL.predict(u, y), range(8)):
            np.testing.assert_array_equal(result, MODEL.predict(u, y))


def test_a_free_run_is_the_same_however_its_arrays_are_stored():
    expected = MODEL.simulate(U, Y[:9])

    def unaligned(x):
        return np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)

    for store in (np.asfortranarray, np.ndarray.tolist, unaligned, lambda x: x.astype(">f8")):
        np.testing.assert_array_equal(MODEL.simulate(store(U), store(Y[:9])), expected)


def test_a_used_model_pickles_and_is_freed():
    MODEL.predict(U, Y)
    copy = pickle.loads(pickle.dumps(MODEL))
    np.testing.assert_array_equal(copy.predict(U, Y), MODEL.predict(U, Y))
    reference, key = weakref.ref(copy), id(copy)
    assert key in offline._idle
    del copy
    gc.collect()
    assert reference() is None
    assert key not in offline._idle  # or a later model at the same address would get its core


def test_models_that_come_and_go_in_an_exit_handler_keep_their_own_cores():
    script = """
import atexit

def report():
    for weight in range(50):
        model = Model.from_units([[0.0]], 1.0, [weight], output_lags=[1])
        print(round(model.predict(None, [0.0, 0.0])[1]))

atexit.register(report)
from rbfedge.runtime import Model
report()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert [*map(int, done.stdout.split())] == 2 * [*range(50)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MODEL.predict(np.ones((60, 2)), Y), "has 1 input but got 2"),
        (lambda: MODEL.predict(None, Y), "has 1 input but got 0"),
        (lambda: MODEL.predict(U[1:], Y), "59 rows and y has 60"),
        (lambda: MODEL.predict(["a"], [1]), "real numbers"),
        (lambda: MODEL.predict(U, Y, 0), "horizon must be"),
        (lambda: MODEL.simulate(U, []), "starting outputs"),
        (lambda: MODEL.replace(weights=np.ones((3, 4))), "weights has shape"),
        (lambda: MODEL.replace(widths=-MODEL.widths), "positive widths"),
        (lambda: MODEL.replace(bias=[np.nan] * 3), "finite"),
        (lambda: Taps([[0]], []), "from 1 to 1000"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(RbfEdgeError, match=message):
        call()
