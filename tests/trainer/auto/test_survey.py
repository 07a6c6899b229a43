import numpy as np
import pytest

from benchmarks.simulated import PLANTS, lag
from rbfedge.runtime import Output, Signal
from rbfedge.trainer.auto import survey
from rbfedge.trainer.auto.problem import Problem, pose


def posed(u, y, direct=None):
    inputs = (Signal("u", u.mean(), u.std()),)
    outputs = (Output("y", y.mean(), y.std()),)
    run = u.reshape(-1, 1), y.reshape(-1, 1)
    return pose(Problem([run], inputs, outputs, 32, None, None), direct)


def test_dead_time_is_found():
    assert posed(*PLANTS["dead time"].records()[0]).dead_times == (38,)


def test_lag_0_is_not_read_under_feedback_unless_asked_for():
    record = PLANTS["closed loop"].records()[0]
    assert (posed(*record).feedback, posed(*record).first_lag) == (True, 1)
    assert posed(*record, direct=True).first_lag == 0


def test_a_smooth_input_in_open_loop_is_not_taken_for_feedback():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        spectrum = np.zeros(513, complex)
        spectrum[1:60] = np.exp(2j * np.pi * rng.random(59)) / (1 + (np.arange(1, 60) / 18) ** 3)
        u = np.fft.irfft(spectrum)
        u = np.maximum(u / u.std(), -2)
        assert not posed(u, lag(np.tanh(lag(u, 0.95)), 0.9) + rng.normal(0, 0.003, 1024)).feedback


def test_lag_0_is_read_where_the_input_acts_at_once():
    u, y = PLANTS["linear"].records()[0]
    assert (posed(u, y).feedback, posed(u, y).first_lag) == (False, 1)
    assert posed(u, y + u).first_lag == 0
    assert posed(u, y + u, direct=False).first_lag == 1


def test_an_overflow_is_a_limit_but_a_rest_is_not():
    u = np.random.default_rng(0).uniform(0, 1, 100).repeat(10)
    assert posed(u, np.minimum(lag(u, 0.8), 0.7)).outputs[0].limits == (-np.inf, 0.7)
    u[:200] = 0
    assert posed(u, lag(u, 0.8)).outputs[0].limits == (-np.inf, np.inf)


@pytest.mark.parametrize(("repeats", "period"), [(1, 0), (4, 300)])
def test_a_repeated_input_is_folded_by_phase(repeats, period):
    u = np.tile(np.random.default_rng(0).normal(size=1200 // repeats), repeats)
    assert survey.period(u[:, None]) == period
    fold = posed(u, lag(u, 0.5)).batch().fold
    assert np.array_equal(fold[100:400], fold[400:700]) == bool(period)
