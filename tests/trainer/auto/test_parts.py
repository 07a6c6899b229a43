"""Parts of the default trainer, on small networks whose answers are known."""

import numpy as np
import pytest
from scipy.signal import lfilter

from rbfedge.runtime import Output, Signal, Taps
from rbfedge.trainer.auto.candidate import Task, fitted, run_error
from rbfedge.trainer.auto.drift import without_drift
from rbfedge.trainer.auto.folds import departure, refits
from rbfedge.trainer.auto.noise_states import with_noise_states
from rbfedge.trainer.auto.problem import Problem, pose
from rbfedge.trainer.auto.specialists import grafted
from rbfedge.trainer.auto.starts import arx
from rbfedge.trainer.auto.states import detached
from rbfedge.trainer.auto.tapered import tapered_arx
from rbfedge.trainer.auto.widening import broadened
from rbfedge.trainer.refine.batch import gather
from rbfedge.trainer.refine.marquardt import Term, descend
from rbfedge.trainer.refine.network import Network
from rbfedge.trainer.refine.objective import Temper

ROWS = 400
U, Y = np.random.default_rng(0).normal(size=(2, ROWS, 2))


def batch_of(u, y):
    inputs = [Signal(f"u{i}") for i in range(u.shape[1])]
    outputs = [Output(f"y{i}") for i in range(y.shape[1])]
    return gather([(u, y)], [(0, 0, ROWS)], inputs, outputs, 8)


def network_of(taps, states, units, seed):
    blank = Network.blank(taps, states, cues=1)
    blank = blank.replace(
        weights=np.zeros((len(blank.linear), units)),
        slopes=np.zeros((2, units)),
        offsets=np.zeros((2, units)),
        projection=np.zeros((2, len(blank.columns))),
    )
    return blank.with_theta(np.random.default_rng(seed).normal(0, 0.2, len(blank.theta)))


@pytest.mark.parametrize("limited", [(False, False), (True, True)])
@pytest.mark.parametrize("output", [0, 1])
def test_a_graft_decides_its_output_and_leaves_the_other(output, limited):
    shared = network_of(Taps(((1, 2), (1,)), ((1,), (2,))), states=2, units=3, seed=1)
    part = network_of(Taps(((1,),), ((0, 1), (3,))), states=1, units=2, seed=2)
    expected = batch_of(U, Y).trace(shared)[0]
    expected[:, [output]] = batch_of(U, Y[:, [output]]).trace(part)[0]
    both = grafted(shared, part, output, np.eye(1), limited)
    np.testing.assert_allclose(batch_of(U, Y).trace(both)[0], expected, atol=1e-12)


def test_states_lose_what_the_taps_hold_and_the_run_stays_the_same():
    network = network_of(Taps(((1,),), ((0, 1, 2, 4),)), states=2, units=3, seed=4)
    network.linear[1, network.columns.index(("input", 0, 0))] = 5  # the first state copies lag 1
    batch = gather([(U[:, :1], Y[:, :1])], [(0, 9, ROWS)], [Signal("u")], [Output("y")], 8)
    (errors, v), (same, new) = (batch.trace(n) for n in (network, detached(network, batch)))
    np.testing.assert_allclose(same, errors, atol=1e-8)
    assert new[:, 0].std() < 0.2 * v[:, 0].std()


def test_widening_carries_a_smooth_curve_on_and_spares_a_sharp_one():
    u = np.random.default_rng(1).uniform(-1, 1, (ROWS, 1))
    narrow = Network.blank(Taps(((),), ((0,),)), 0, cues=1).replace(
        weights=np.zeros((1, 4)),
        slopes=np.full((1, 4), 2.5),
        offsets=2.5 * np.linspace(-1, 1, 4)[None],
        projection=np.array([[1.0, 0.0]]),
    )

    def before_and_after(curve):
        batch = batch_of(u, curve(u) + 0.02 * Y[:, :1])
        task = Task(batch, 0.99, 4, 0, 1, None, True, 1, 0)
        before = fitted(narrow, task, Temper(0.1, 0.99), 100)[0]
        return before, broadened(before, task)

    beyond = batch_of(1.6 * u, (1.6 * u) ** 3)
    before, after = (run_error(c.network, beyond) for c in before_and_after(lambda x: x**3))
    assert after < before - np.log(1.5)
    before, after = before_and_after(lambda x: np.sin(9 * x))
    assert after is before


def test_whitening_makes_a_fit_surer_under_a_slow_disturbance():
    blank, misses = Network.blank(Taps(((),), ((0,),)), 0, cues=1), []
    for seed in range(8):
        u, noise = np.random.default_rng(seed).normal(size=(2, ROWS, 1))
        terms = [Term(batch_of(u, 0.5 * u + lfilter([0.1], [1, -0.98], noise, axis=0)))]
        fits = [descend(blank, terms, 20, Temper(1e-3, 0.99, colour=c)) for c in (0, 0.97)]
        misses.append([fit.network.linear[0, 0] - 0.5 for fit in fits])
    plain, whitened = np.linalg.norm(misses, axis=0)
    assert whitened < plain / 2


def test_departures_match_real_refits_of_a_linear_model():
    u, y = U[:, :1], U[:, :1] + Y[:, :1]
    batch, regressors = batch_of(u, y), np.c_[u, np.ones(ROWS)]
    network = Network.blank(Taps(((),), ((0,),)), 0, cues=1)
    network.linear[:] = np.linalg.lstsq(regressors, y)[0].T
    found = departure(network, refits(network, batch, Temper(1e-6, 1)).steps, batch)
    others, middle = batch.fold != 3, slice(165, 185)
    refitted = np.linalg.lstsq(regressors[others], y[others])[0]
    expected = regressors @ (network.linear.T - refitted)
    np.testing.assert_allclose(found[middle], expected[middle], rtol=1e-3, atol=1e-6)


def test_a_noise_model_can_mend_a_fast_response_and_keeps_the_steady_state():
    network = network_of(Taps(((),), ((1,),)), states=1, units=2, seed=3)
    u, nothing = U[:, :1], np.zeros((ROWS, 1))
    y = -batch_of(u, nothing).trace(network)[0] + 0.01 * Y[:, :1]
    y[2:] += 0.3 * np.diff(u, axis=0)[:-1]
    batch = batch_of(u, y)
    wrong = batch_of(u, y + np.linspace(-1, 1, ROWS)[:, None])
    plain, driven = (
        with_noise_states(network, wrong, batch, 1, 0.97, c) for c in ((), [range(1, 3)])
    )
    errors = [batch.ahead(1).trace(n)[0][10:].std() for n in (plain, driven)]
    assert errors[1] < 0.1 * errors[0]
    steady = batch_of(np.ones((ROWS, 1)), nothing)
    assert steady.trace(driven)[0][-1] == pytest.approx(steady.trace(network)[0][-1])


def test_an_integrators_bias_is_refitted_and_nothing_else():
    u = U[:, :1]
    y = np.cumsum(u + 0.02, axis=0)
    batch = gather([(u, y)], [(0, 1, ROWS)], [Signal("u")], [Output("y", integrating=True)], 8)
    network = Network.blank(Taps(((),), ((0,),)), 0, cues=1)
    network.linear[:] = [1, 0.05]
    assert without_drift(network, batch, 0.999).theta == pytest.approx([1, 0.02, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("share", "direct", "first_lags"), [(0.2, None, (0, 1)), (0.2, True, (0, 0)), (1, None, (0, 0))]
)
def test_an_integrator_reads_the_present_input_only_on_clear_grounds(share, direct, first_lags):
    u, noise = np.random.default_rng(0).normal(size=(2, 4000, 1))
    y = np.cumsum(share * u + np.roll(u, 1) + noise, axis=0)
    problem = pose(Problem([(u, y)], (Signal("u"),), (Output("y"),), 4, None, None), direct)
    assert (problem.first_lag, problem.integrating([True]).first_lag) == first_lags


def test_a_tapered_fit_finds_a_response_that_least_squares_buries_in_noise():
    response, lags = 0.3 * 0.8 ** np.arange(60), range(1, 61)
    batch = batch_of(U[:, :1], lfilter(np.r_[0, response], 1, U[:, :1], axis=0) + Y[:, :1])
    fits = tapered_arx(batch, 1, [lags]), arx(batch, Taps(((1,),), (tuple(lags),)), 0.99)
    tapered, plain = (np.linalg.norm(fit.linear[0, 1:-1] - response) for fit in fits)
    assert tapered < 0.4 * plain


def test_a_tapered_fit_is_exact_without_noise_and_ignores_an_idle_input():
    y = lfilter([0, 0.5], [1, -0.7], U[:, :1], axis=0)
    network = tapered_arx(batch_of(U, y), 1, [[1], [1, 2, 3]])
    np.testing.assert_allclose(network.linear[0], [0.7, 0.5, 0, 0, 0, 0], atol=1e-4)
