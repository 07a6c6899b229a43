"""pandas in, pandas out."""

import numpy as np
import pandas as pd
import pytest

from rbfedge.runtime import Predictor, RbfEdgeError
from rbfedge.trainer import evaluate, fit
from rbfedge.trainer.frames import read_index

ROWS = 200
TIMES = pd.date_range("2024-03-31", periods=ROWS, freq="60s", tz="Europe/Berlin")  # clocks change
U = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)), TIMES, ["pump", "valve"])
Y = (U.shift(fill_value=0) * [1, -2]).set_axis(["level", "flow"], axis=1)
LOG = pd.concat([Y, U], axis=1).assign(remark="ok")


@pytest.fixture(scope="module")
def model():
    return fit(U, Y, method="linear", output_lags=0, input_lags=1)


CALLS = {
    "predict": lambda model, u, y: model.predict(u, y),
    "simulate": lambda model, u, y: model.simulate(u, y[:1]),
    "run": lambda model, u, y: Predictor(model, adapt="off").run(u, y),
}


def test_fit_takes_the_names_and_the_sample_time(model):
    assert (model.input_names, model.output_names) == (("pump", "valve"), ("level", "flow"))
    assert model.sample_time == 60


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("u", "y"),
    [(U, Y), (U.iloc[:, ::-1], Y.iloc[:, ::-1]), (LOG, LOG), (U.convert_dtypes(), Y)],
    ids=["same", "reversed", "whole log", "nullable"],
)
def test_columns_go_by_name_and_the_index_comes_back(model, call, u, y):
    pd.testing.assert_frame_equal(call(model, u, y)[1:], Y[1:], atol=1e-5)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_series_gives_a_series(call):
    single = fit(U["pump"], Y["level"], method="linear", output_lags=0, input_lags=1)
    pd.testing.assert_series_equal(
        call(single, U["pump"], Y["level"])[1:], Y["level"][1:], atol=1e-5
    )


def test_a_row_goes_by_name(model):
    predictor = Predictor(model, adapt="off")
    predicted = [predictor.step(row, row) for _, row in LOG.iloc[:5, ::-1].iterrows()]
    np.testing.assert_allclose(predicted[1:], Y[1:5], atol=1e-5)


def test_a_table_with_only_some_of_the_names_is_refused(model):
    with pytest.raises(RbfEdgeError, match="pump"):
        model.predict(U[["valve", "pump"]].rename(columns={"pump": "Pump"}), Y)


def test_na_is_a_missing_value(model):
    y = Y.convert_dtypes()
    y.iloc[50, 0] = pd.NA
    assert np.flatnonzero(model.predict(U, y)["flow"].isna()).tolist() == [0, 50, 51]


def test_no_lag_reaches_across_dropped_rows():
    u, y = U.drop(TIMES[80:90]), Y.drop(TIMES[80:90])
    result = evaluate(fit(u, y, method="linear", output_lags=0, input_lags=1), u, y)
    assert result.runs == 2
    assert result.outputs[0].one_step.rmse < 1e-5


@pytest.mark.parametrize(
    ("index", "jumps", "sample_time"),
    [
        (pd.RangeIndex(0, 500, 5), [], None),
        (pd.Index([*range(50), *range(50)]), [50], None),
        (pd.Index([0] * 50), [], None),
        (pd.Index(list("abcdef")), [], None),
        (pd.bdate_range("2024", periods=50), [], None),
        (pd.timedelta_range(0, periods=50, freq="2ms").delete(20), [20], 0.002),
    ],
)
def test_indexes_of_each_kind(index, jumps, sample_time):
    found = read_index(pd.Series(0.0, index))
    assert (found[0].tolist(), found[1]) == (jumps, sample_time)


@pytest.mark.parametrize(
    "rows", [np.random.default_rng(0).permutation(ROWS), slice(None, None, -1)]
)
def test_rows_out_of_order_are_refused(rows):
    with pytest.raises(RbfEdgeError, match="time order"):
        fit(U.iloc[rows], Y.iloc[rows], method="linear")


@pytest.mark.parametrize(
    ("u", "y", "message"),
    [
        (U.sample(frac=1, random_state=0), Y, "shuffled"),
        (U.drop(TIMES[50]), Y.drop(TIMES[150]), "differ in their gaps"),
        (U[::2], Y[: ROWS // 2], "their rate"),
    ],
)
def test_inputs_out_of_step_with_the_outputs_are_refused(u, y, message):
    with pytest.raises(RbfEdgeError, match=message):
        fit(u, y, method="linear")


def test_evaluate_picks_its_columns_from_the_whole_log(model):
    assert evaluate(model, LOG, LOG).outputs[1].free_run.rmse < 1e-5


def test_evaluate_refuses_arguments_in_the_wrong_order(model):
    with pytest.raises(RbfEdgeError, match="u first"):
        evaluate(model, Y, U)
    with pytest.raises(RbfEdgeError, match="for the model"):
        evaluate(U, Y, model)
