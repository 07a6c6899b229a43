import runpy
import sys

import numpy as np
import pytest
from scipy import signal

from rbfedge.runtime import Model, Output, RbfEdgeError, Signal, Taps
from rbfedge.tools.plants import Tank
from rbfedge.trainer import fit
from rbfedge.trainer.control import Dynamics, control_system, equilibrium, linearize, static_curve
from tests.oracle import random_model
from tests.support import ROOT

SEEDS = range(60)


@pytest.fixture(scope="module")
def tank():
    return fit(*Tank(seed=0).log(2000), method="multiscale", sample_time=Tank.sample_time)


def signals(model, rows, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, len(model.inputs))), rng.normal(size=(rows, len(model.outputs)))


def first_order(pole, gain, **output):
    """y(t) = pole y(t-1) + gain u(t-1) - 1."""
    return Model(
        [Signal("u")],
        [Output("y", **output)],
        Taps([[1]], [[1]]),
        bias=[-1.0],
        linear=[[pole, gain]],
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("given", [1, 20])
def test_the_trajectory_is_that_of_simulate(seed, given):
    model = random_model(seed)
    u, y = signals(model, 50, seed)
    dynamics = Dynamics(model)
    x, outputs = dynamics.state(u[:given], y[:given]), []
    for row in u[given:]:
        outputs.append(dynamics.output(x, row))
        x = dynamics.update(x, row)
    np.testing.assert_allclose(outputs, model.simulate(u, y[:given])[given:], atol=1e-7)
    assert len(set(dynamics.state_names)) == len(x) == dynamics.order


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_update_with_measurements_predicts_one_step(seed):
    model = random_model(seed)
    u, y = signals(model, 40, seed)
    dynamics = Dynamics(model)
    x = dynamics.state(u[:20], y[:20])
    for row, seen in zip(u[20:-1], y[20:-1], strict=True):
        x = dynamics.update(x, row, seen)
    np.testing.assert_allclose(dynamics.output(x, u[-1]), model.predict(u, y)[-1], atol=1e-7)


@pytest.mark.parametrize("seed", SEEDS)
def test_jacobians_match_finite_differences(seed):
    dynamics = Dynamics(random_model(seed))
    n = dynamics.order
    w = np.random.default_rng(seed).normal(size=n + len(dynamics.model.inputs))
    A, B, C, D = dynamics.jacobians(w[:n], w[n:])
    above, below = w + 1e-6 * np.eye(len(w)), w - 1e-6 * np.eye(len(w))
    for function, slope in ((dynamics.update, (A, B)), (dynamics.output, (C, D))):
        change = function(above[:, :n], above[:, n:]) - function(below[:, :n], below[:, n:])
        np.testing.assert_allclose(np.hstack(slope), change.T / 2e-6, atol=1e-7)


def test_a_batch_is_its_rows_and_nothing_is_changed():
    dynamics = Dynamics(random_model(3, inputs=2, states=2, terms=3, units=8))
    x = np.random.default_rng(0).normal(size=(4, dynamics.order))
    x.flags.writeable = False
    for k, row in enumerate(x):
        np.testing.assert_allclose(dynamics.update(x, [1, 2])[k], dynamics.update(row, [1, 2]))
        np.testing.assert_allclose(
            dynamics.jacobians(x, [1, 2]).A[k], dynamics.jacobians(row, [1, 2]).A, atol=1e-12
        )


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_an_equilibrium_is_where_a_free_run_ends(seed):
    model = random_model(seed, integrating=False)
    u, y = signals(model, 1, seed)
    rest = equilibrium(model, u[0])
    np.testing.assert_allclose(Dynamics(model).update(rest.x, rest.u), rest.x, atol=1e-8)
    np.testing.assert_allclose(model.simulate(np.repeat(u, 999, axis=0), y)[-1], rest.y, atol=1e-6)
    assert rest.stable


def test_an_unstable_equilibrium_is_found_and_marked():
    rest = equilibrium(first_order(20.0, 1.0), 20.0)
    assert (rest.y, rest.stable) == (pytest.approx([-1.0]), False)


def test_an_integrator_rests_under_one_input_and_its_curve_is_a_rate():
    model = first_order(0.5, 2.0, integrating=True)
    rest = equilibrium(model, y=7.0)
    assert (*rest.u, *rest.y) == pytest.approx((0.5, 7.0))
    assert sorted(np.linalg.eigvals(linearize(model, y=7.0).A)) == pytest.approx([0, 0.5, 1])
    assert static_curve(model, points=[0.0, 1.0]).y[:, 0] == pytest.approx([-2, 2])
    with pytest.raises(RbfEdgeError, match="integrating"):
        equilibrium(model, u=1.0)


def test_the_start_picks_between_equilibria():
    latch = Model.from_units([[2, 0], [-2, 0]], 2.0, [2, -2], output_lags=[1], input_lags=[1])
    low, high = (static_curve(latch, points=[0.0], start=y).y.item() for y in (-3, 3))
    assert high == pytest.approx(-low)
    assert high > 1.9


def test_a_slow_passage_is_not_taken_for_rest():
    latch = Model.from_units([[2], [-2]], 2.0, [2, -2], output_lags=[1])
    y = np.linspace(-2, 0, 2001)
    fold = np.max(y - 2 * np.exp(-((y - 2) ** 2) / 4) + 2 * np.exp(-((y + 2) ** 2) / 4))
    pushed = latch.replace(inputs=[Signal("u")], taps=Taps([[1]], [[1]]), linear=[[0, 1]])
    curve = static_curve(pushed, points=[fold - 1e-5, fold + 1e-5], start=-2.0)
    assert curve.y[0] < 0 < curve.y[1]


def test_other_inputs_are_held_by_name():
    model = random_model(1, inputs=2, units=8, integrating=False, limits=False)
    curve = static_curve(model, "u2", [0.3], hold={"u1": -1.0})
    np.testing.assert_allclose(curve.y[0], equilibrium(model, [-1.0, 0.3]).y, atol=1e-8)
    trimmed = equilibrium(model, [-1.0, np.nan], curve.y[0])
    assert trimmed.u == pytest.approx([-1.0, 0.3], abs=1e-4)


def test_the_tank_follows_torricelli(tank):
    curve = static_curve(tank, points=[0.55, 0.65, 0.75])
    np.testing.assert_allclose(curve.y, 100 * (curve.u / 1.05) ** 2, rtol=0.05)
    assert equilibrium(tank, y=50.0).u == pytest.approx([1.05 * 0.5**0.5], rel=0.02)


def test_the_linear_system_gives_the_answer_to_a_small_step(tank):
    system, rest = linearize(tank, 0.7), equilibrium(tank, 0.7)
    u = np.append(np.zeros(10), np.full(60, 1e-5))
    response = tank.simulate(0.7 + u, np.repeat(rest.y, 5)) - rest.y
    assert (isinstance(system, signal.StateSpace), system.dt) == (True, 5.0)
    np.testing.assert_allclose(signal.dlsim(system, u)[1][:, 0], response, rtol=2e-3, atol=1e-6)


def test_python_control_simulates_and_linearises_the_same():
    control = pytest.importorskip("control")
    model = random_model(4, inputs=2, outputs=2, states=1, units=8, terms=2, limits=False)
    model = model.replace(sample_time=0.5, inputs=[Signal("pump.a"), Signal("b (V)")])
    u, y = signals(model, 40, 0)
    x, system = Dynamics(model).state(u[:15], y[:15]), control_system(model)
    response = control.input_output_response(system, 0.5 * np.arange(25), u[15:].T, x)
    np.testing.assert_allclose(response.outputs.T, model.simulate(u, y[:15])[15:], atol=1e-7)
    np.testing.assert_allclose(
        system.linearize(x, u[0]).A, linearize(model, u[0], x=x).A, atol=1e-5
    )


def test_without_python_control_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "control", None)
    with pytest.raises(RbfEdgeError, match=r"rbfedge\[control\]"):
        control_system(random_model(0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: Dynamics("tank.msgpack"), "load"),
        (lambda m: Dynamics(m).update([1.0], 0.0), "length 2"),
        (lambda m: Dynamics(m).state([0, np.nan], [0, 0]), "missing"),
        (lambda m: equilibrium(m, np.inf), "finite"),
        (lambda m: equilibrium(m, 1.0, 5.0), "no equilibrium"),
        (lambda m: static_curve(m, "pump"), "one of u"),
        (lambda m: static_curve(random_model(0, inputs=0)), "without inputs"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(RbfEdgeError, match=message):
        call(first_order(0.5, 1.0))


def test_the_example_controller_tracks_while_the_pump_wears(tank):
    example = runpy.run_path(str(ROOT / "examples" / "mpc_tank.py"))
    setpoints = example["SETPOINTS"]
    worn = Tank(seed=1, drift=0.15, drift_samples=len(setpoints))
    flows, levels = example["control"](tank, worn, setpoints)
    settled = (levels - setpoints).reshape(-1, example["HOLD"])[:, -30:]
    assert np.abs(settled).max() < 1.0
    assert Tank.limits[0][0] <= flows.min() <= flows.max() <= Tank.limits[0][1]
