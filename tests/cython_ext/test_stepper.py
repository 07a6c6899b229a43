"""The step core against the oracle, on every instruction set that this machine has."""

import numpy as np
import pytest

from rbfedge.cython_ext.dispatch import available, kernel
from rbfedge.runtime import Status, Taps
from rbfedge.runtime.layout import lay_out
from rbfedge.runtime.learning import Rule
from rbfedge.trainer.calibration import calibrate
from tests import oracle


def bound(build, model, rule):
    module = kernel("stepper", build)
    layout = lay_out(model, rule, module.LANES)
    return module.Stepper(layout.sizes, layout.tables)


def signals(model, seed, rows):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, len(model.inputs))), rng.normal(size=(rows, len(model.outputs)))


@pytest.mark.parametrize("build", available("stepper"))
@pytest.mark.parametrize("adapt", ["off", "sgd"])
def test_steps_and_free_run_match_the_oracle(build, adapt):
    for seed in range(120):
        model = oracle.random_model(seed)
        u, y = signals(model, seed, 40)
        core = bound(build, model, Rule(adapt))
        core.learning = False
        got = np.empty_like(y)
        got[:25] = core._run(u[:25], y[:25])[0]
        got[25:] = core.forecast(15, u[25:]).reshape(15, -1)
        expected = oracle.run(model, u, y[:25])
        expected[: model.warmup] = np.nan
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-10, err_msg=f"seed {seed}")


PLAIN = {"states": 0, "linear": False, "projection": 0, "terms": 0}
PLAIN |= {"integrating": False, "limits": False}
ONE_EACH = {"inputs": 1, "outputs": 1}
# One for each of shapes.h, and counts that leave every size of tile and of last band.
SHAPES = [
    *(PLAIN | ONE_EACH | {"units": units} for units in (2, 3, 8, 13, 24, 32, 55)),
    *(PLAIN | {"outputs": outputs, "units": 13} for outputs in (2, 3, 4, 5, 7, 8)),
    *(
        PLAIN | ONE_EACH | {"linear": True, "projection": 2, "units": units, "states": states}
        for units, states in ((2, 1), (3, 1), (7, 0), (7, 3), (13, 6))
    ),
    ONE_EACH | {"states": 9, "units": 13},
    {"outputs": 9, "units": 3, "limits": True, "integrating": True, "terms": 2},
    {"outputs": 19, "units": 37, "states": 3},
]


@pytest.mark.parametrize("build", available("stepper"))
@pytest.mark.parametrize("one_width", [False, True])
def test_each_shape_matches_the_oracle(build, one_width):
    for seed, shape in enumerate(SHAPES):
        model = oracle.random_model(seed, **shape)
        if one_width:
            model = model.replace(widths=np.broadcast_to(model.widths[:, :1], model.widths.shape))
        u, y = signals(model, seed, 220)  # long enough for the lags to slide out of their room
        core, got = bound(build, model, Rule("off")), np.empty((110, len(model.outputs)))
        core._predict_ahead(u[:110], y[:110], 1, got)
        got = np.vstack([got, core._simulate(u, y[:110])[110:]])[model.warmup :]
        expected = oracle.run(model, u, y[:110])[model.warmup :]
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-10, err_msg=str(shape))


@pytest.mark.parametrize("build", available("stepper"))
@pytest.mark.parametrize("horizon", [2, 100])
def test_forecasts_made_in_turns_do_not_disturb_each_other(build, horizon):
    for seed, shape in enumerate(SHAPES):
        model = oracle.random_model(seed, **shape)
        first = model.warmup + horizon - 1
        u, y = signals(model, seed, first + 7)  # one full turn, and part of another
        core, got = bound(build, model, Rule("off")), np.empty_like(y)
        core._predict_ahead(u, y, horizon, got)
        alone = [core._simulate(u, y[: t + 1 - horizon])[t] for t in range(first, len(y))]
        assert np.isnan(got[:first]).all()
        np.testing.assert_allclose(got[first:], alone, rtol=0, atol=1e-10, err_msg=str(shape))


@pytest.mark.parametrize("build", available("stepper"))
@pytest.mark.parametrize("lags", [(1, 2, 3), (3, 1, 2), (1, 2, 4)], ids=str)
def test_lags_may_be_listed_in_any_order(build, lags):
    model = oracle.random_model(0, **PLAIN | ONE_EACH, units=0).replace(
        taps=Taps([lags], [lags], [lags]), linear=[np.linspace(-0.2, 0.3, 9)], subset=()
    )
    u, y = signals(model, 0, 40)
    got = bound(build, model, Rule("off"))._run(u, y)[0][model.warmup :]
    np.testing.assert_allclose(got, oracle.run(model, u, y)[model.warmup :], rtol=0, atol=1e-10)


@pytest.mark.parametrize("build", available("stepper"))
@pytest.mark.parametrize("outputs", [1, 2, 3, 8, 11])
def test_each_output_is_guarded_whichever_lane_it_is_in(build, outputs):
    model = oracle.random_model(0, **PLAIN, inputs=1, outputs=outputs, units=5)
    u = signals(model, 0, 300)[0]
    y = model.simulate(u, np.zeros((1, outputs)))
    model = calibrate(model, [(u, y + np.random.default_rng(0).normal(0, 0.01, y.shape))])
    assert not bound(build, model, Rule())._run(u, y)[2][20:].any()
    for r in range(outputs):
        for fault, rows, flags in (
            (np.nan, 100, Status.MISSING),
            (np.inf, 100, Status.MISSING),
            (1e3, 100, Status.OUTLIER | Status.OUT_OF_RANGE),
            (0.1 * model.outputs[r].scale, slice(100, None), Status.DRIFT),
        ):
            faulty = y.copy()
            faulty[rows, r] += fault
            predicted, _, status = bound(build, model, Rule())._run(u, faulty)
            assert np.isfinite(predicted[20:]).all()
            assert status[-1] & flags if flags == Status.DRIFT else status[100] == flags


@pytest.mark.parametrize("rule", [Rule("sgd"), Rule("rls"), Rule("sgd", "full")], ids=str)
def test_instruction_sets_learn_alike(rule):
    for seed in range(20):
        model = oracle.random_model(seed)
        model = model.replace(sensitivity=np.ones((len(model.outputs), 2 * len(model.inputs))))
        u, y = signals(model, seed, 400)
        frozen = bound("base", model, Rule("off"))._run(u, y)[0]
        first, *others = (bound(b, model, rule)._run(u, y)[0] for b in available("stepper"))
        assert np.nanmax(np.abs(first - frozen)) > 1e-6
        for other in others:
            np.testing.assert_allclose(other, first, rtol=0, atol=1e-9)
