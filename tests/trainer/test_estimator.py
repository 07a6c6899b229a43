import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rbfedge.runtime import RbfEdgeError
from rbfedge.tools.plants import Tank

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from rbfedge.trainer.estimator import RbfRegressor

U, Y = Tank(seed=0).log(900)
X, y = pd.DataFrame({"pump": U[:, 0]}), pd.Series(Y[:, 0], name="level")


def test_predict_is_the_free_run_that_follows_training():
    fitted = RbfRegressor("multiscale", units=12).fit(X[:600], y[:600])
    expected = fitted.model_.simulate(U, Y[:600, 0])[600:]
    np.testing.assert_allclose(fitted.predict(X[600:]), expected)
    assert fitted.score(X[600:], y[600:]) == r2_score(y[600:], expected) > 0.9
    assert (fitted.model_.input_names, fitted.model_.output_names) == (("pump",), ("level",))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).predict(X[600:]), expected)


def test_outputs_that_the_inputs_do_not_explain_score_badly():
    walk = np.random.default_rng(0).normal(size=len(U)).cumsum()  # easy one step ahead
    assert cross_val_score(RbfRegressor("linear"), U, walk, cv=TimeSeriesSplit(3)).mean() < 0.2


def test_a_grid_search_over_a_pipeline_prefers_enough_units():
    pipeline = make_pipeline(StandardScaler(), RbfRegressor("multiscale", output_lags=1))
    grid = {"rbfregressor__units": np.array([1, 12]), "rbfregressor__options": [{"centres": 20}]}
    search = GridSearchCV(pipeline, grid, cv=TimeSeriesSplit(2), error_score="raise").fit(X, y)
    assert search.best_estimator_[-1].model_.units == 12
    assert search.best_score_ > 0.8


def test_a_clone_has_the_parameters_and_not_the_model():
    original = RbfRegressor("linear", input_lags=[1, 2], start="rest").fit(U, Y)
    assert clone(original).get_params() == original.get_params()
    with pytest.raises(NotFittedError):
        clone(original).predict(U)


def test_another_record_starts_from_rest_or_from_given_outputs():
    fitted = RbfRegressor("linear", start="rest").fit(U, Y)
    held = np.full((50, 1), 0.7)
    assert np.ptp(fitted.predict(held)) < 1e-6
    np.testing.assert_allclose(fitted.predict(U, y0=Y[:5]), fitted.model_.simulate(U, Y[:5]))


def test_a_jump_in_the_index_splits_the_record_and_a_shuffle_is_refused():
    kept = np.r_[:300, 600:900]
    assert RbfRegressor("linear").fit(X.iloc[kept], y.iloc[kept]).model_.provenance["runs"] == 2
    shuffled_X, _, shuffled_y, _ = train_test_split(X, y, random_state=0)
    with pytest.raises(RbfEdgeError, match="shuffled"):
        RbfRegressor("linear").fit(shuffled_X, shuffled_y)


def test_a_time_series_has_no_input_columns():
    waves = np.sin(0.3 * np.arange(250)[:, None] * [1.0, 1.7])
    nothing = np.empty((250, 0))
    fitted = RbfRegressor("linear", output_lags=2).fit(nothing[:200], waves[:200])
    np.testing.assert_allclose(fitted.predict(nothing[200:]), waves[200:], atol=1e-3)


def test_without_scikit_learn_the_error_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import rbfedge.trainer.estimator"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "rbfedge[sklearn]" in done.stderr


def test_the_checks_of_scikit_learn_pass_where_they_apply():
    excused = {
        "check_methods_sample_order_invariance": "the rows are in time order",
        "check_methods_subset_invariance": "a prediction depends on the rows before it",
        "check_estimators_empty_data_messages": "a time series has no input columns",
        "check_regressor_multioutput": "it gives fewer rows than the model has taps",
    }
    estimator = RbfRegressor("linear", output_lags=1, input_lags=[0])
    check_estimator(estimator, expected_failed_checks=excused, on_skip=None)
