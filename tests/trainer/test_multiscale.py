import tracemalloc

import numpy as np
import pytest

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.trainer import evaluate, fit
from rbfedge.trainer.grid import Grid
from rbfedge.trainer.multiscale import MAX_WEIGHT_SUM, error_reduction, weight_sum
from rbfedge.trainer.selection import forward_selection
from tests.support import public
from tests.trainer.small_plants import saturating, two_by_two

U, Y = saturating()


def multiscale(u=U, y=Y, **options):
    return fit(u, y, method="multiscale", **{"output_lags": 1, "input_lags": 1} | options)


def furnace(name="all"):
    return np.loadtxt(public(f"data/gas_furnace/{name}.csv"), delimiter=",", skiprows=1)


@pytest.mark.parametrize("penalty", [0, 0.5])
def test_each_step_takes_what_trying_every_candidate_would(penalty):
    rng = np.random.default_rng(0)
    v, targets = rng.normal(size=(3, 80)), rng.normal(size=(2, 80))
    grid = Grid(v.T[:6].copy(), np.full(3, 4.0), 1, (2, 3), 2.0)

    def cost(chosen):
        centres, widths = grid.units(chosen)
        x = np.exp(-(((v - centres[..., None]) / widths[..., None]) ** 2).sum(axis=1))
        w = np.linalg.solve(x @ x.T + penalty * np.eye(len(x)), x @ targets.T)
        return ((targets - w.T @ x) ** 2).sum() + penalty * (w**2).sum()

    chosen, left = [], (targets**2).sum()
    for index, explained in forward_selection(grid.dictionary(v), targets, 8, penalty):
        costs = {m: cost([*chosen, m]) for m in range(len(grid)) if m not in chosen}
        chosen.append(index)
        left -= explained.sum()
        assert index == min(costs, key=costs.get)
        assert left == pytest.approx(costs[index])
    assert len(chosen) == 8


def test_the_papers_units_give_its_esr_column():
    paper, data = furnace("paper_table2"), furnace()
    widths = np.repeat(paper[:, 7:9], [2, 4], axis=1)
    lags = {"output_lags": [1, 2], "input_lags": [1, 2, 3, 4]}
    model = Model.from_units(paper[:, 1:7], widths, paper[:, 9], **lags)
    esr = error_reduction(model, [(data[:, :1], data[:, 1:])])["esr"]
    assert 1e4 * np.array(esr) == pytest.approx(paper[:, 10], abs=6e-5)


def test_the_papers_recipe_reaches_its_errors():
    u, y = furnace().T
    recipe = {"output_lags": 2, "input_lags": 4, "scales": (5, 6), "units": 17, "noise_lags": 10}
    found = [evaluate(multiscale(u, y, seed=s, **recipe), u, y).outputs[0] for s in range(9)]
    assert np.median([output.one_step.mse for output in found]) <= 0.062
    assert np.median([output.free_run.mse for output in found]) <= 0.75


def test_there_is_no_bias_and_the_ratios_are_of_the_uncentred_output():
    y = Y + 10
    model = multiscale(y=y, units=9)
    ratios, errors = model.provenance["selection"], (y - model.predict(U, y))[1:]
    assert ratios["esr"][-1] == pytest.approx(errors @ errors / (y[1:] @ y[1:]))
    assert np.cumsum(ratios["err"]) == pytest.approx(ratios["serr"])
    assert model.predict([1e6, 1e6], [1e6, 1e6])[1] == pytest.approx(0, abs=1e-9)


def test_an_output_far_from_zero_needs_no_huge_weights():
    model = multiscale(y=Y + 1e5)
    assert weight_sum(model) <= MAX_WEIGHT_SUM
    assert evaluate(model, U, Y + 1e5).outputs[0].free_run.fit > 0.9


def test_default_weights_stay_small_where_plain_least_squares_does_not():
    y = np.convolve(U, [0, 1, 0.5])[: len(U)]
    options = {"y": y, "output_lags": 0, "input_lags": 2, "scales": 1, "beta": 20, "units": 5}
    assert weight_sum(multiscale(**options)) <= MAX_WEIGHT_SUM
    assert weight_sum(multiscale(ridge=0, **options)) > 2 * MAX_WEIGHT_SUM


def test_given_centres_are_on_the_users_scale_with_outputs_first():
    y = 100 + 50 * Y
    model = multiscale(y=y, centres=[[120, -1]], scales=(1, 2), alpha=3, beta=2, units=2)
    offsets, scales = np.array([(s.offset, s.scale) for s in model.outputs + model.inputs]).T
    assert offsets + scales * model.centres == pytest.approx(np.array([[120, -1]] * 2))
    widths = np.sort(model.widths * scales / [np.ptp(y), np.ptp(U)], axis=0)
    assert widths == pytest.approx(np.array([[2, 2 / 3], [2, 2]]))


def test_all_centres_and_a_single_width():
    model = multiscale(U[:100], Y[:100], centres="all", width=1.5, units=6)
    assert model.provenance["candidates"] == 99
    assert model.widths * [Y[:100].std(), U[:100].std()] == pytest.approx(np.full((6, 2), 1.5))


def test_gcv_stops_at_the_least_of_equation_22():
    u, y = saturating(noise=0.3)
    esr = np.array(multiscale(u, y, units=32, ridge=0).provenance["selection"]["esr"])
    score = (1 + 2 * 0.01 * np.arange(1, 33)) * esr
    assert multiscale(u, y, stop="gcv", rho=0.01, ridge=0).units == score.argmin() + 1 < 32


def test_the_default_size_follows_the_noise():
    noisy, clean = multiscale(*saturating(200, noise=1)), multiscale(*saturating(200, noise=0.001))
    assert noisy.units <= 10 < clean.units
    assert evaluate(clean, *saturating(noise=0, seed=1)).outputs[0].free_run.fit > 0.95


def test_outputs_share_the_units():
    model = multiscale(*two_by_two(1500), max_units=60)
    assert all(o.free_run.fit > 0.8 for o in evaluate(model, *two_by_two(seed=1)).outputs)


def test_a_static_map_reads_only_the_present_input():
    model = multiscale(y=np.sin(2 * U), output_lags=0, input_lags=[0])
    assert model.predict(U, 0 * U) == pytest.approx(np.sin(2 * U), abs=0.05)


def test_the_dense_dictionary_is_never_held():
    u, y = saturating(20_000)
    tracemalloc.start()
    model = multiscale(u, y, scales=(6, 7), units=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(y) * model.provenance["candidates"] / 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"centres": [[1, 2, 3]]}, "row of 2 finite numbers"),
        ({"centres": [[1e9, 1e9]]}, "no unit responds"),
        ({"centres": "some"}, "a count"),
        ({"centres": 2, "scales": 1, "units": 5}, "only 2 of the 2 candidates"),
        ({"centres": "all", "scales": 12, "max_units": 4000, "stop": "gcv"}, "over the limit"),
        ({"scales": (1, 2, 3)}, "one count, or two"),
        ({"alpha": 1}, "alpha must be"),
        ({"stop": "never"}, "holdout, gcv"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(RbfEdgeError, match=message):
        multiscale(**options)
