"""The steps after the search, on small networks whose answers are known."""

import numpy as np
import pytest

from rbfedge.runtime import Output, Signal, Taps
from rbfedge.trainer.auto.drift import anchored
from rbfedge.trainer.auto.folds import departure, refits
from rbfedge.trainer.auto.noise_states import with_noise_states
from rbfedge.trainer.auto.specialists import grafted
from rbfedge.trainer.refine.batch import gather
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
    plain, driven = (with_noise_states(network, batch, 1, 0.97, c) for c in ((), [range(1, 3)]))
    errors = [batch.ahead(1).trace(n)[0][10:].std() for n in (plain, driven)]
    assert errors[1] < 0.1 * errors[0]
    steady = batch_of(np.ones((ROWS, 1)), nothing)
    assert steady.trace(driven)[0][-1] == pytest.approx(steady.trace(network)[0][-1])


def test_an_integrators_bias_is_refitted_whatever_its_fitted_start():
    u = U[:, :1]
    y = np.cumsum(u + 0.02, axis=0)
    batch = gather([(u, y)], [(0, 1, ROWS)], [Signal("u")], [Output("y", integrating=True)], 8)
    network = Network.blank(Taps(((),), ((0,),)), 0, cues=1)
    network.linear[:], network.origin[:] = [1, 0.05], -5
    assert anchored(network, batch, 0.999).linear[0] == pytest.approx([1, 0.02], abs=1e-4)
