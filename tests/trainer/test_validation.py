import numpy as np
import pandas as pd
import pytest

from rbfedge.runtime import RbfEdgeError
from rbfedge.trainer import evaluate, fit
from rbfedge.trainer.correlation import correlation_tests, residual_verdict
from tests import oracle
from tests.trainer.small_plants import saturating, two_by_two

U, Y = saturating(300)


@pytest.fixture(scope="module")
def model():
    return fit(U, Y, method="linear", sample_time=1)


def test_scores_follow_their_definitions(model):
    output = evaluate(model, U, Y, horizon=4, init=10).outputs[0]
    errors = (Y - oracle.run(model, U[:, None], Y[:10, None])[:, 0])[10:]
    assert output.free_run.mse == pytest.approx(np.mean(errors**2))
    spread = np.linalg.norm(Y[10:] - Y[10:].mean())
    assert output.free_run.fit == pytest.approx(1 - np.linalg.norm(errors) / spread)
    assert output.k_step.mse == pytest.approx(np.mean((Y - model.predict(U, Y, 4))[10:] ** 2))
    assert output.persistence_k_step.mse == pytest.approx(np.mean((Y[10:] - Y[6:-4]) ** 2))


def test_each_run_starts_afresh(model):
    once, twice = evaluate(model, U, Y), evaluate(model, [U, U[:2], U], [Y, Y[:2], Y])
    assert (twice.runs, twice.rows) == (2, 2 * once.rows)
    for kind in ("one_step", "k_step", "free_run", "persistence_k_step"):
        first, second = (getattr(result.outputs[0], kind) for result in (once, twice))
        assert second.mse == pytest.approx(first.mse)


def test_columns_go_by_name():
    u, y = two_by_two()
    u, y = pd.DataFrame(u, columns=["u2", "u1"]), pd.DataFrame(y, columns=["a", "b"])
    model = fit(u, y, method="linear")
    swapped = evaluate(model, u[["u1", "u2"]], y[["b", "a"]])
    assert swapped.as_dict() == evaluate(model, u.to_numpy(), y.to_numpy()).as_dict()


def test_what_cannot_be_scored_is_nan(model):
    output = evaluate(model, U[:8], np.ones(8)).outputs[0]
    assert np.isnan([output.one_step.fit, output.k_step.mse]).all()
    assert output.passed is None


def test_bad_records(model):
    with pytest.raises(RbfEdgeError, match="has 1 input but got 2"):
        evaluate(model, np.c_[U, U], Y)
    with pytest.raises(RbfEdgeError, match="smaller init"):
        evaluate(model, U, Y, init=300)
    timed = pd.Series(Y, pd.to_timedelta(2 * np.arange(300), "s"))
    with pytest.raises(RbfEdgeError, match="different sample times"):
        evaluate(model, U, timed)


def test_white_residuals_seldom_fail():
    rng = np.random.default_rng(0)
    trials = (correlation_tests(U[:, None], rng.normal(size=300), ["u"]) for _ in range(100))
    assert sum(not all(test.passed for test in tests) for tests in trials) <= 10


@pytest.mark.parametrize(
    ("name", "lag", "fault"),
    [
        ("e,e", 2, lambda u, e: e + 0.5 * np.roll(e, 2)),
        ("u,e", 3, lambda u, e: e + 0.5 * np.roll(u, 3)),
        ("e,eu", 1, lambda u, e: e + 0.5 * np.roll(e * u, 1)),
        ("u^2,e", 4, lambda u, e: e + 0.5 * np.roll(u**2, 4)),
        ("u^2,e^2", 0, lambda u, e: e * u),
    ],
)
def test_each_fault_shows_in_its_test_at_its_lag(name, lag, fault):
    rng = np.random.default_rng(0)
    u, e = rng.uniform(-2, 2, 3000), rng.normal(size=3000)
    tests = correlation_tests(u[:, None], fault(u, e), ["pwm"])
    worst = max(tests, key=lambda test: test.peak)
    assert (worst.name, worst.lags[np.argmax(worst.values)], worst.passed) == (name, lag, False)
    assert "fails" in residual_verdict(tests)


@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_the_correlation_tests_do_not_depend_on_the_scale(scale):
    u = np.random.default_rng(0).normal(size=(300, 1))
    usual, scaled = (correlation_tests(k * u, k * u[:, 0] ** 2, ["u"]) for k in (1, scale))
    assert [t.peak for t in scaled] == pytest.approx([t.peak for t in usual])


def test_persistence_is_scored_on_the_rows_of_the_model():
    u, y = np.random.default_rng(0).normal(size=(2, 100))
    output = evaluate(fit(u, y, method="linear"), u, y, init=1).outputs[0]
    assert output.persistence_one_step.rows == output.one_step.rows == 97
