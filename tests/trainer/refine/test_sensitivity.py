import numpy as np
import pytest

from rbfedge.cython_ext.dispatch import available, kernel
from rbfedge.runtime import Output, Signal, Taps
from rbfedge.trainer.refine import batch as batches
from rbfedge.trainer.refine.batch import FOLDS, gather, windows
from rbfedge.trainer.refine.convert import to_model, to_network
from rbfedge.trainer.refine.network import Network
from tests import oracle


@pytest.fixture(params=available("sensitivity"))
def _build(request, monkeypatch):
    monkeypatch.setattr(batches, "sensitivity", kernel("sensitivity", request.param))


def random_network(rng, units):
    taps = Taps(((1, 2), (1,)), ((0, 1), (2,)), ((1,), (1, 2)))
    network = Network.blank(taps, states=2, cues=2)
    network = network.replace(
        weights=np.zeros((4, units)),
        slopes=np.zeros((2, units)),
        offsets=np.zeros((2, units)),
        projection=np.zeros((2, len(network.columns))),
    )
    return network.with_theta(rng.normal(0, 0.2, len(network.theta)))


@pytest.mark.usefixtures("_build")
@pytest.mark.parametrize(("units", "horizon"), [(3, 1), (9, 5), (1, 1000)])
@pytest.mark.parametrize("colour", [np.zeros(2), np.array([0.9, 0.4])], ids=["plain", "whitened"])
def test_gram_matrices_match_finite_differences(units, horizon, colour):
    rng = np.random.default_rng(units)
    run = rng.normal(size=(200, 2)), rng.normal(size=(200, 2))
    outputs = Output("level", integrating=True), Output("flow", limits=(-0.3, 0.4))
    batch = gather([run], [(0, 1, 90), (0, 100, 200)], [Signal("a"), Signal("b")], outputs, 2)
    batch, network = batch.lasting(0.9).ahead(horizon, lead=3), random_network(rng, units)
    size, weight = len(network.theta), rng.choice([0, 0.5, 1], batch.weight.shape)

    def errors(step):
        plain = batch.trace(network.with_theta(network.theta + step))[0]
        return weight * batch.whitened(plain, colour)

    columns = np.array([*((errors(-h) - errors(h)) / 2e-7 for h in 1e-7 * np.eye(size)), errors(0)])
    grams = np.zeros((FOLDS + 1, size + 1, size + 1))
    batch.simulator(network, size).accumulate(network.theta, weight, colour, batch.fold, grams)
    for fold, gram in enumerate(grams):
        rows = columns[:, batch.fold == fold].reshape(size + 1, -1)
        np.testing.assert_allclose(gram, np.tril(rows @ rows.T), atol=1e-5)


@pytest.mark.usefixtures("_build")
@pytest.mark.parametrize("seed", range(6))
def test_a_converted_model_runs_as_the_oracle_does(seed):
    model = oracle.random_model(seed, terms=0, integrating=False).replace(start=())
    rng = np.random.default_rng(seed)
    u = rng.normal(size=(60, len(model.inputs)))
    y = rng.normal(size=(60, len(model.outputs)))
    batch = gather([(u, y)], [(0, 0, 60)], model.inputs, model.outputs, 12).ahead(1)
    network = batch.settled(to_network(model, cues=1))
    expected = oracle.run(model, u, y)
    scales = [output.scale for output in model.outputs]
    np.testing.assert_allclose(y - scales * batch.trace(network)[0], expected, atol=1e-9)
    back = to_model(network, model.inputs, model.outputs)
    np.testing.assert_allclose(oracle.run(back, u, y), expected, atol=1e-9)
    assert network.radius() == pytest.approx(np.abs(model.poles()).max(initial=0), abs=1e-4)


@pytest.mark.parametrize("lengths", [[500_000], [40] * 3000, [90_000, 30, 5000]])
def test_windows_keep_to_the_row_limit_and_inside_their_runs(lengths):
    runs = [(np.empty((n, 0)), np.empty((n, 1))) for n in lengths]
    stretches = windows(runs, skip=2, most=20_000)
    assert 15_000 < sum(end - first for _, first, end in stretches) < 21_000
    assert all(2 <= first < end <= lengths[k] for k, first, end in stretches)
