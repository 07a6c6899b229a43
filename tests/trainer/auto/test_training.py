from functools import cache

import joblib
import numpy as np
import pytest
from scipy.signal import butter, lfilter

from benchmarks.simulated import PLANTS, lag
from rbfedge.runtime import RbfEdgeError, load
from rbfedge.trainer import evaluate, fit
from rbfedge.trainer.auto import hedging, search, verdict

(U, Y), TESTS = PLANTS["saturation"].records()


def quick(u, y, **options):
    return fit(u, y, method="auto", effort="quick", **{"jobs": 1} | options)


@cache
def trained(name):
    (u, y), _ = PLANTS[name].records()
    return quick(u[:800], y[:800])


@cache
def small():
    return quick(U[:200], Y[:200])


def rms(values):
    return np.sqrt(np.mean(values[50:] ** 2))


def same(a, b):
    return all(np.array_equal(getattr(a, k), getattr(b, k)) for k in ("linear", "weights", "start"))


@pytest.mark.parametrize("name", ["saturation", "resonance", "dead time"])
def test_it_beats_arx_on_a_fresh_record(name):
    (u, y), tests = PLANTS[name].records()
    arx = fit(u[:800], y[:800], method="linear", output_lags=8, input_lags=45)
    model, (u, y, true) = trained(name), tests["alike"]
    assert rms(model.simulate(u, y[:50]) - true) < 0.4 * rms(arx.simulate(u, y[:50]) - true)
    assert rms(model.predict(u, y) - y) < rms(arx.predict(u, y) - y)
    assert len(model.taps) < 12


def test_the_free_run_stays_bounded_far_outside_the_record():
    model = trained("resonance")
    assert np.abs(model.poles()).max() < 1 - 1e-5
    assert np.abs(model.simulate(np.tile(100 * U, (10, 1)), Y[:10])).max() < 1e4


def test_one_step_prediction_recovers_from_a_spike_and_follows_a_gain_change():
    model, (u, y, _) = trained("resonance"), PLANTS["resonance"].records()[1]["alike"]
    spiked = y.copy()
    spiked[100] += 10 * y.std()
    np.testing.assert_allclose(model.predict(u, spiked)[600:], model.predict(u, y)[600:], atol=1e-2)
    assert rms(model.predict(u / 1.3, y) - y) < rms(model.simulate(u / 1.3, y[:10]) - y)


def test_a_model_with_dead_time_uses_its_whole_warm_up_to_find_its_state():
    model = trained("dead time")
    assert len(model.start) == model.warmup == model.taps.depth > 10


def test_only_a_plant_of_many_modes_waits_longer_for_its_state():
    rng = np.random.default_rng(0)
    u = rng.normal(size=2000)
    y = sum(lfilter([0, w], [1, -1.98 * np.cos(w), 0.98], u) for w in (0.2, 0.35, 0.5))
    y += rng.normal(0, 0.03 * y.std(), len(y))
    model = quick(u[:1500], y[:1500], max_units=0)
    assert (model.warmup, trained("saturation").warmup) == (30, 10)
    assert rms(model.simulate(u[1500:], y[1500:1530]) - y[1500:]) < 0.05 * y.std()


def test_a_short_linear_record_of_many_signals_is_not_learnt_by_heart(monkeypatch):
    rng = np.random.default_rng(0)
    u = rng.normal(size=(600, 5))
    clean = np.column_stack([lag(u @ rng.normal(size=5), pole) for pole in (0.7, 0.8, 0.9)])
    y = clean + clean.std(axis=0) * lfilter([0.2], [1, -0.9], rng.normal(size=(600, 3)), axis=0)

    def error():
        return rms(quick(u[:120], y[:120]).simulate(u, clean[:10]) - clean)

    hedged = error()
    monkeypatch.setattr(hedging, "MOST", 0)
    assert hedged < 0.9 * error()


def test_evaluate_does_not_ask_for_lags_that_the_search_chose():
    u, y, _ = TESTS["30% larger"]
    advice = evaluate(small(), u, y).outputs[0].verdict
    assert "longer log" in advice
    assert "lags" not in advice


def test_an_integrator_is_found():
    model = trained("integrator")
    assert model.outputs[0].integrating
    assert not trained("saturation").outputs[0].integrating
    assert any("integrates" in sentence for sentence in verdict(model))


def test_a_drifting_disturbance_is_not_taken_for_an_integrator(monkeypatch):
    monkeypatch.setattr(search, "remembers", lambda network, batch: np.ones(1))
    drift = np.linspace(0, Y.std(), 400)[:, None]
    assert not quick(U[:400], Y[:400] + drift).outputs[0].integrating


def test_an_integrator_does_not_drift_over_its_own_record():
    (u, y), _ = PLANTS["integrator"].records()
    errors = trained("integrator").simulate(u[:800], y[:20]) - y[:800]
    early, late = errors[20:120].mean(), errors[-100:].mean()
    assert abs(early) < 0.02 * y[:800].std()  # the noise in the first samples leaves an offset
    assert abs(late - early) < 0.01 * y[:800].std()


def test_one_step_keeps_up_with_arx_on_a_clean_oversampled_plant():
    rng = np.random.default_rng(0)
    u = lfilter(*butter(8, 0.2), rng.normal(size=1200))
    y = lfilter(*butter(7, 0.25), np.r_[0, u[:-1]]) + rng.normal(0, 1e-5, 1200)
    y += 0.01 * lfilter(*butter(8, 0.1), rng.normal(size=1200))  # a smooth disturbance
    arx = fit(u[:800], y[:800], method="linear", output_lags=10, input_lags=10)
    ours, theirs = (
        rms(m.predict(u[800:], y[800:]) - y[800:]) for m in (quick(u[:800], y[:800]), arx)
    )
    assert ours < 1.15 * theirs


def test_a_linear_plant_gets_next_to_no_units():
    assert trained("linear").units <= 1


def test_outputs_with_nonlinearities_of_their_own_are_all_fitted_within_max_units():
    u = np.repeat(np.random.default_rng(0).uniform(-1, 1, (150, 3)), 8, axis=0)
    a, b, c = (lag(u[:, i], pole) for i, pole in enumerate([0.5, 0.8, 0.7]))
    y = np.c_[np.tanh(2 * a), b + a, np.abs(c - b)]
    y += np.random.default_rng(1).normal(0, 0.005, y.shape)
    models = [quick(u[:800], y[:800], max_units=14, seed=seed) for seed in range(3)]
    assert max(model.units for model in models) <= 14
    errors = [(model.simulate(u, y[:10]) - y)[800:].std(axis=0) for model in models]
    assert (np.median(errors, axis=0) < 0.3 * y.std(axis=0)).all()


def test_the_model_depends_on_the_seed_and_not_on_the_workers():
    assert same(small(), quick(U[:200], Y[:200], jobs=3))
    assert not same(small(), quick(U[:200], Y[:200], seed=1))


def test_a_dask_cluster_gives_the_same_model():
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "processes": False,
        "dashboard_address": None,
    }
    with distributed.Client(**options) as client, joblib.parallel_config(backend="dask"):
        with distributed.get_task_stream(client) as stream:
            model = quick(U[:200], Y[:200], jobs=None)
        assert stream.data
    assert same(model, small())


def test_ctrl_c_keeps_the_best_model_so_far():
    def interrupt(done, total, text):
        if text.startswith("refining"):
            raise KeyboardInterrupt

    model = quick(U[:400], Y[:400], progress=interrupt)
    assert "stopped early" in verdict(model)[0]
    assert rms(model.simulate(U, Y[:10]) - Y) < 0.2 * Y.std()


def test_progress_only_moves_forward_and_ends_full():
    steps = []
    quick(U[:100], Y[:100], progress=lambda done, total, text: steps.append(done / total))
    assert steps == sorted(steps)
    assert steps[-1] == 1


def test_budgets_and_given_lags_are_kept():
    assert quick(U[:200], Y[:200], max_units=0).units == 0
    model = quick(U[:300], Y[:300], max_units=2, output_lags=[1, 3], input_lags=[2])
    assert (model.taps.outputs, model.taps.inputs, model.states) == (((1, 3),), ((2,),), 0)
    assert model.units <= 2


def test_a_time_series_is_predicted_better_than_by_its_last_value():
    y = np.full(400, 0.3)
    for t in range(1, 400):
        y[t] = 3.8 * y[t - 1] * (1 - y[t - 1])
    assert rms(quick(None, y[:300]).predict(None, y) - y) < 0.1 * rms(np.diff(y))


@pytest.mark.parametrize(
    "shape",
    ["30 rows", "many runs", "exact", "idle input", "six by three", "forty by thirty"],
)
def test_awkward_records_give_a_useful_stable_model(shape):
    rng = np.random.default_rng(0)
    sizes = {"30 rows": (30, 1, 1), "six by three": (300, 6, 3), "forty by thirty": (600, 40, 30)}
    rows, inputs, outputs = sizes.get(shape, (400, 2, 1))
    u = rng.normal(size=(rows, inputs))
    if shape == "idle input":
        u[:, 1] = np.arange(rows) == rows - 1
    y = np.column_stack([lag(u[:, i], 0.7) for i in range(outputs)])
    logged = y + (shape != "exact") * rng.normal(0, 0.01, y.shape)
    if shape == "many runs":
        logged[::25] = np.nan
    model = quick(u, logged)
    assert np.abs(model.poles()).max() < 1
    assert np.std(model.simulate(u, y[:10]) - y) < 0.3 * y.std()


def test_the_verdict_survives_the_file_and_names_poor_excitation(tmp_path):
    u = np.sign(U[:300])
    quick(u, lag(u[:, 0], 0.8) + 0.1 * np.sin(np.arange(300) ** 2)).save(tmp_path / "m.msgpack")
    text = " ".join(verdict(load(tmp_path / "m.msgpack")))
    assert "two levels" in text
    assert "repeating the last value" in text
    assert verdict(fit(U, Y, method="linear")) == []


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (12, {}, "too few rows"),
        (99, {"effort": "huge"}, "effort must be one of"),
        (99, {"max_units": -1}, "max_units"),
        (99, {"jobs": 0}, "jobs"),
        (99, {"direct": "yes"}, "direct"),
    ],
)
def test_bad_requests_are_refused(rows, options, words):
    with pytest.raises(RbfEdgeError, match=words):
        fit(U[:rows], Y[:rows], method="auto", **options)
