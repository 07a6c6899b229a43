import numpy as np
import pytest

from benchmarks.simulated import PLANTS
from rbfedge.runtime import Output, RbfEdgeError, Signal, Taps
from rbfedge.trainer import fit
from rbfedge.trainer.refine import refine
from rbfedge.trainer.refine.batch import gather
from rbfedge.trainer.refine.marquardt import Term, descend
from rbfedge.trainer.refine.network import Network
from rbfedge.trainer.refine.objective import Temper
from tests import oracle

(U, Y), TESTS = PLANTS["heavy noise"].records()


def free_run_error(model):
    u, y, true = TESTS["alike"]
    return np.sqrt(np.mean((model.simulate(u, y[:20]) - true)[20:] ** 2))


@pytest.mark.parametrize("options", [{"method": "linear"}, {"method": "multiscale", "units": 6}])
def test_refinement_improves_the_free_run_and_keeps_the_structure(options):
    model = fit(U, Y, output_lags=2, input_lags=[1, 3], **options)
    refined = refine(model, [(U, Y)], iterations=10)
    assert free_run_error(refined) < 0.95 * free_run_error(model)
    assert (refined.taps, refined.subset, refined.units) == (model.taps, model.subset, model.units)
    assert refined.linear.shape == model.linear.shape
    assert refined.bias.any() == model.bias.any()
    assert np.abs(refined.poles()).max(initial=0) < 1


def test_a_descent_leaves_a_network_whose_sensitivities_overflow():
    batch = gather([(U, Y)], [(0, 1, len(U))], [Signal("u")], [Output("y")], 1)
    resting = Network.blank(Taps(((1,),), ((1,),)), states=0, cues=1)
    resting.linear[0, 0] = 5  # stays at zero, but any change would grow without end
    with np.errstate(all="ignore"):
        assert descend(resting, [Term(batch)], 5, Temper(1.0, 0.99)).network is resting


def test_hidden_states_are_refused():
    model = oracle.random_model(0, inputs=1, outputs=1, states=2)
    with pytest.raises(RbfEdgeError, match="hidden states"):
        refine(model, [(U, Y)])
