import itertools

import numpy as np
import pytest

from rbfedge.runtime import Predictor, RbfEdgeError
from rbfedge.trainer import evaluate, fit, noise
from rbfedge.trainer.monomials import Monomials
from tests.trainer.small_plants import saturating, two_by_two

U, Y = saturating(4000, noise=0.3, colour=0.8)
LAGS = {"output_lags": 1, "input_lags": 1}


def multiplicative():
    """A linear plant whose noise is e(t) + 0.4 u(t-1) e(t-1)."""
    e, y = np.random.default_rng(1).normal(0, 0.1, len(U)), np.zeros(len(U))
    for t in range(1, len(U)):
        y[t] = 0.5 * y[t - 1] + U[t - 1] + e[t] + 0.4 * U[t - 1] * e[t - 1]
    return y


def test_stage_three_removes_the_bias_and_the_tests_tell():
    narx, narmax = (fit(U, Y, method="multiscale", units=16, noise_lags=n, **LAGS) for n in (0, 2))
    clean = saturating(noise=0, seed=1)
    biased, unbiased = (evaluate(m, *clean).outputs[0].free_run.rmse for m in (narx, narmax))
    assert unbiased < biased / 2
    assert [evaluate(m, U, Y).outputs[0].passed for m in (narx, narmax)] == [False, True]


def test_the_true_term_is_selected():
    model = fit(U, multiplicative(), method="linear", noise_lags=3, noise_degree=3, **LAGS)
    assert model.terms[0] == (1, 2)  # u(t-1) e(t-1)
    assert len(model.terms) <= 3
    assert model.term_weights[0, 0] / U.std() == pytest.approx(0.4, abs=0.04)


def test_monomials_are_those_with_a_residual_factor():
    rng = np.random.default_rng(0)
    v, q = rng.normal(size=(5, 40)), rng.normal(size=(1, 40))
    monomials = Monomials(v, 3, 3, np.zeros((0, 40)))
    products = (itertools.combinations_with_replacement(range(5), n) for n in (1, 2, 3))
    assert sorted(monomials.terms) == sorted(t for t in itertools.chain(*products) if max(t) >= 3)
    values = np.array([v[list(term)].prod(axis=0) for term in monomials.terms])
    assert monomials.correlate(q) == pytest.approx(q @ values.T)
    assert monomials.norms() == pytest.approx((values**2).sum(axis=1))


@pytest.mark.parametrize("method", ["multiscale", "gradient", "linear"])
def test_training_ran_the_recursion_that_the_model_runs(method, monkeypatch):
    monkeypatch.setattr(noise, "KEPT_VALUES", 0)
    u, y = two_by_two(5000)
    y[[300, 303, 2000]] = np.nan
    y[1000] += [3, 0]  # past the clamp
    options = {"epochs": 3} if method == "gradient" else {}
    model = fit(u, y, method=method, noise_lags=4, noise_degree=2, noise_terms=7, **LAGS, **options)
    errors = (y - model.predict(u, y)) / [output.scale for output in model.outputs]
    assert len(model.terms) == 7
    last = model.provenance["noise"]["mean_squares"][-1]
    assert np.nanmean(errors**2, axis=0).sum() == pytest.approx(last)


def test_the_recursion_recovers_from_an_outlier():
    y = multiplicative()
    model = fit(U, y, method="multiscale", noise_lags=3, noise_degree=3, noise_terms=20, **LAGS)
    spiked = y.copy()
    spiked[500] = 1e6
    hit, calm = (Predictor(model, adapt="off").run(U, values) for values in (spiked, y))
    assert np.isfinite(hit[1:]).all()
    assert hit[600:] == pytest.approx(calm[600:], abs=1e-6)


def test_refinement_survives_the_noise_model():
    u, y = U[:500], Y[:500]
    plain, refined, both = (
        fit(u, y, method="multiscale", units=5, **LAGS, **options)
        for options in ({}, {"refine": True}, {"refine": True, "noise_lags": 2})
    )
    before, after = (evaluate(m, u, y).outputs[0].free_run.rmse for m in (plain, refined))
    assert after < before
    assert both.terms
    assert both.weights == pytest.approx(refined.weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise_degree": 2}, "give noise_lags"),
        ({"noise_lags": 2, "noise_terms": 3}, "only 2 candidate"),
        ({"noise_lags": 50, "noise_degree": 6}, "over the limit"),
        ({"noise_lags": [0]}, "noise_lags must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(RbfEdgeError, match=message):
        fit(U, Y, method="linear", **options)
