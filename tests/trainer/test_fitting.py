import numpy as np
import pandas as pd
import pytest

from rbfedge.runtime import RbfEdgeError, load
from rbfedge.trainer import Record, fit
from tests.trainer.small_plants import saturating, two_by_two

U, Y = saturating(300)


def linear(*data, **options):
    return fit(*data, method="linear", **options)


def record(u=U, y=Y, names=("u",), **fields):
    return Record(u.reshape(len(u), -1), y.reshape(len(y), -1), names, ("y",), **fields)


def test_arx_recovers_a_linear_plant():
    y = np.zeros(300)
    for t in range(2, 300):
        y[t] = 3 + 0.7 * y[t - 1] + 2 * U[t] - U[t - 2]
    model = linear(U[2:], y[2:], output_lags=1, input_lags=[0, 2])
    assert model.simulate(U[2:], y[2:4]) == pytest.approx(y[2:], abs=1e-8)


@pytest.mark.parametrize(
    "form",
    [
        lambda a: a[:, None],
        lambda a: a.astype(np.float32),
        lambda a: a.astype(np.int16),
        lambda a: np.repeat(a, 2)[::2],
        lambda a: a.tolist(),
        lambda a: a[:, None].tolist(),
        lambda a: [a],
        pd.Series,
    ],
)
def test_every_form_of_the_same_numbers_gives_the_same_model(form):
    u, y = np.round(100 * U), np.round(100 * Y)
    assert linear(form(u), form(y)).linear == pytest.approx(linear(u, y).linear)


def test_no_lag_reaches_across_runs():
    u, y = saturating(200, noise=0, seed=1)
    gap = [np.nan]
    models = [
        linear([U, u], [Y, y]),
        linear([u, U], [y, Y]),
        linear(np.r_[U, gap, u], np.r_[Y, 0, y]),
        linear([record(), record(u, y)]),
    ]
    for model in models:
        assert model.linear == pytest.approx(models[0].linear)
        assert model.provenance["runs"] == 2
    assert linear(np.r_[U, u], np.r_[Y, y]).linear != pytest.approx(models[0].linear)


def test_tables_give_names_and_may_differ_in_order():
    u, y = two_by_two()
    u, y = pd.DataFrame(u, columns=["pwm", "load"]), pd.Series(y[:, 0], name="rpm")
    model = linear([u, u[["load", "pwm"]]], [y, y], input_lags={"load": [0, 3], "pwm": 2})
    assert (model.input_names, model.output_names) == (("pwm", "load"), ("rpm",))
    assert model.taps.inputs == ((1, 2), (0, 3))
    assert model.inputs[1].scale == pytest.approx(u["load"].std(ddof=0))


@pytest.mark.parametrize("method", ["multiscale", "gradient", "linear"])
def test_a_time_series_is_seeded_and_saved(method, tmp_path):
    y = np.sin(0.3 * np.arange(300))
    options = {"method": method, "output_lags": np.arange(1, 3), "sample_time": 0.5, "note": "é"}
    fit(None, y, **options).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert model.predict(None, y)[2:] == pytest.approx(y[2:], abs=0.1)
    assert np.array_equal(model.predict(None, y), fit(None, y, **options).predict(None, y), True)
    assert (model.sample_time, model.note) == (0.5, "é")
    assert model.provenance["options"] == {"output_lags": [1, 2]}


def test_none_leaves_an_option_to_the_method():
    assert linear(U, Y, input_lags=None, refine=None).taps == linear(U, Y).taps


def test_a_file_name_or_note_of_any_bytes_is_saved(tmp_path):
    latin = b"caf\xe9".decode(errors="surrogateescape")
    linear(record(source=latin), note=latin + "\n").save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert (model.provenance["sources"], model.note) == (["caf\\udce9"], "caf\\udce9\n")


def test_auto_is_the_default_and_takes_lags():
    model = fit(U, Y, effort="quick", jobs=1, max_units=0, output_lags=1, input_lags={"u": 2})
    assert (model.provenance["method"], model.taps.inputs) == ("auto", ((1, 2),))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((U[:6], Y[:6]), {}, "too few rows: 3 are left"),
        ((U, Y * np.nan), {}, "too few rows: 0"),
        ((U, 0 * Y), {}, "'y' is constant"),
        ((np.c_[U, 0 * U + 2], Y), {}, "'u2' is constant at 2"),
        ((0 * U, Y), {}, "--inputs none"),
        (([U, U], Y), {}, "column_stack"),
        (("log.csv",), {}, "read_record"),
        ((U, Y), {"refine": "no"}, "True or False"),
        ((U, Y), {"progress": True}, "must be a function"),
        ((U, 1e200 * Y), {}, "rescale"),
        ((U[1:], Y), {}, "299 rows"),
        ((U[None], Y[None]), {}, "one row per sample"),
        ((Y,), {}, "outputs are missing"),
        ((U, [Y, Y]), {}, "list of 2 runs"),
        ((["a"] * 300, Y), {}, "real numbers"),
        ((record(), Y), {}, "without y"),
        (([record(), record(names=("v",))],), {}, "same signals"),
        (([record(sample_time=1), record(sample_time=2)],), {}, "different sample times"),
        ((record(names=("y",)),), {}, "names two signals"),
        ((U, Y), {"input_lag": 2}, "did you mean input_lags"),
        ((U, Y), {"epochs": 2}, "choose method gradient"),
        ((U, Y), {"input_lags": {"v": 2}}, r"signals are \['u'\]"),
        ((U, Y), {"input_lags": 0}, r"write \[0\]"),
        ((U, Y), {"output_lags": [0]}, "from 1 to 1,000"),
        ((U, Y), {"output_lags": 2.5}, "whole number"),
        ((U, Y), {"sample_time": -1}, "sample_time must be"),
    ],
)
def test_bad_input_gets_one_line(data, options, message):
    with pytest.raises(RbfEdgeError, match=message) as caught:
        linear(*data, **options)
    assert "\n" not in str(caught.value)
