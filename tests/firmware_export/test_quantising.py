"""Fixed point: its error, its saturation, and what export refuses."""

import subprocess

import numpy as np
import pytest

from rbfedge.firmware_export import build_header, estimate_cost
from rbfedge.firmware_export.conditioning import condition
from rbfedge.firmware_export.targets import measure
from rbfedge.runtime import Model, Output, Predictor, RbfEdgeError, Signal, Taps
from tests.support import require

from .compiled import compile_c, drivers, plant

PLAIN = {"inputs": 1, "outputs": 1, "states": 0, "terms": 0, "projection": 0, "limits": False}


def fixed(model, name="m", **options):
    return build_header(model, name, precision="fixed", **options)


def rms(x):
    return np.sqrt(np.mean(x**2, axis=0))


def first_order(pole, **output):
    return Model(
        [Signal("u")], [Output("y", **output)], Taps([[1]], [[1]]), linear=[[pole, 1 - pole]]
    )


def each_kind_of_unit():
    """Headers with units of one width, of a width per tap, and in 32 bits."""
    shapes = [(True, False), (False, False), (False, True)]
    models = [plant(3, one, units=13, integrating=level, **PLAIN)[0] for one, level in shapes]
    headers = [fixed(model, f"kind{i}") for i, model in enumerate(models)]
    for header, table in zip(headers, ("round_units", "slopes", "wide_units"), strict=True):
        assert header.build.layout.tables[table].size
    return headers


@pytest.mark.parametrize("seed", range(20))
def test_it_follows_the_model_on_another_record(seed):
    model, u, y = plant(seed, one_width=seed % 4 == 0)
    first, frozen = max(model.warmup, 1), fixed(model, adapt="off").build
    near = 2e-3 * y.std(axis=0)
    assert (rms((frozen.run(u, y)[0] - model.predict(u, y))[first:]) < near).all()
    assert (rms(frozen.free_run(u, y, first) - model.simulate(u, y[:first])[first:]) < near).all()
    built, exact = fixed(model).build.run(u, y)[0][first:], Predictor(model).run(u, y)[first:]
    np.testing.assert_allclose(rms(built - y[first:]), rms(exact - y[first:]), rtol=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_conditioning_changes_no_prediction(seed):
    model, u, y = plant(seed, states=3, terms=2, inputs=2)
    model = model.replace(probe_u=100 * model.probe_u, probe_y=300 * model.probe_y + 50)
    scaled = condition(model)
    assert scaled.inputs[0].scale > 4 * model.inputs[0].scale
    np.testing.assert_allclose(scaled.predict(u, y), model.predict(u, y), atol=1e-10)


def test_a_slow_plant_settles_where_it_should():
    model, u, y = first_order(0.9999), np.full(80_000, 0.01), np.zeros(80_000)
    settled = fixed(model, adapt="off").build.free_run(u, y, 1)[-1, 0]
    assert settled == pytest.approx(model.simulate(u, y[:1])[-1], abs=5e-4)


def test_large_parts_that_cancel_do_not_saturate():
    model = Model.from_units([[0, 0]], 12.0, [400.0], output_lags=[1], input_lags=[1], bias=-400)
    model = model.replace(centres=[[0.0, 0.0]], widths=[[400.0, 12.0]])
    header = fixed(model, adapt="off")
    assert header.build.layout.sizes["HEADROOM"] > 0
    u = np.linspace(-1.5, 1.5, 50)
    y = model.simulate(u, [0.0])
    np.testing.assert_allclose(header.build.free_run(u, y, 1)[:, 0], y[1:], atol=2e-3 * y.std())


@pytest.mark.parametrize("scale", [1e-12, 1e-3, 1e12])
def test_signals_of_any_size(scale):
    model = first_order(0.8, offset=100 * scale, scale=scale)
    assert fixed(model).accuracy.free_run.apart < 1e-4


def wild(header, rows):
    """Integers from the whole of int32, held for a while so that learning believes them."""
    rng, count = np.random.default_rng(0), len(header.build.bits)
    values = rng.integers(-(2**31), 2**31, (rows, count)) >> rng.integers(0, 12, (rows, 1))
    values[::9] = rng.choice([-(2**31), 1 - 2**31, 2**31 - 1], values[::9].shape)
    values = values.repeat(rng.choice([1, 1, 1, 30], rows), axis=0)[:rows].astype(np.int32)
    return [np.ascontiguousarray(x) for x in np.hsplit(values, [len(header.model.inputs)])]


def test_no_input_overflows(tmp_path):
    models = [plant(seed, one_width=seed % 4 == 0)[0] for seed in range(8)]
    headers = [fixed(model, f"m{i}", rate=8) for i, model in enumerate(models)]
    headers += each_kind_of_unit()
    rows, calls = 3000, ""
    for header in headers:
        u, y = wild(header, rows)
        (tmp_path / header.name).write_bytes(np.concatenate([u.ravel(), y.ravel()]).tobytes())
        calls += f"""
        if (!fread(x, 1, sizeof x, fopen("{header.name}", "rb"))) return 1;
        run_{header.name}_fixed({rows}, {rows - 100}, x, x + {u.size}, y_hat, status);"""
    source = f"""{drivers(tmp_path, headers)}
    #include <stdio.h>
    static int32_t x[6 * {rows}], y_hat[3 * {rows}];
    static int status[{rows}];
    int main(void) {{ {calls} return 0; }}
    """
    checks = "-fsanitize=signed-integer-overflow,shift,bounds"
    compile_c(tmp_path, source, checks, "-fno-sanitize-recover", "-o", "wild")
    done = subprocess.run([tmp_path / "wild"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_avr_assembly_gives_the_same_bits_on_wild_inputs():
    require("avr-gcc", "simavr")
    for header in each_kind_of_unit():
        u, y = wild(header, 120)
        on_avr = measure(header, "atmega328p", u, y)
        np.testing.assert_equal((on_avr.predicted, on_avr.status), header.build.run_encoded(u, y))


@pytest.mark.parametrize("precision", ["float", "fixed"])
def test_a_pole_that_rounds_onto_the_circle_is_refused(precision):
    with pytest.raises(RbfEdgeError, match="moves a pole"):
        build_header(first_order(1 - 1e-11), "m", precision=precision)
    assert build_header(first_order(1 - 1e-11), "m", precision=precision, force=True).accuracy.fault


def test_an_offset_that_float_cannot_hold_is_refused_with_the_cure():
    with pytest.raises(RbfEdgeError, match=r"off by .* large offset"):
        build_header(first_order(0.8, offset=1e8), "m")


def test_weights_that_fixed_point_cannot_hold_are_refused_with_the_cure():
    centres = [[0, 1e-7], [0, -1e-7]]
    model = Model.from_units(centres, 2.0, [1e7, -1e7], output_lags=[1], input_lags=[1])
    with pytest.raises(RbfEdgeError, match=r"off by .* in float"):
        fixed(model)


@pytest.mark.parametrize("options", [{"adapt": "rls"}, {"move": "centres"}])
def test_what_only_float_can_learn_is_refused(options):
    with pytest.raises(RbfEdgeError, match="or float"):
        fixed(first_order(0.5), **options)


@pytest.mark.parametrize(("precision", "target"), [("float", "cortex-m4f"), ("fixed", "cortex-m0")])
def test_the_cost_estimate_is_near_what_an_emulator_measures(precision, target):
    require("arm-none-eabi-gcc", "qemu-system-arm")
    model, u, y = plant(5, inputs=1, outputs=1, states=3, units=8, projection=3, linear=True)
    header, cost = build_header(model, "m", precision=precision), estimate_cost(model, precision)
    found = measure(header, target, *header.build.encode(u[:40], y[:40]))
    measured = found.cost.max(), found.sizes.flash, found.sizes.state + found.stack
    np.testing.assert_allclose((cost.step[target], cost.flash, cost.ram), measured, rtol=0.35)


@pytest.mark.parametrize("precision", ["float", "fixed"])
def test_a_chaotic_free_run_is_no_reason_to_refuse(precision):
    gauss_map = Model.from_units([[0.0]], 6.2**-0.5, [1.0], output_lags=[1], bias=-0.5)
    assert (
        np.abs(gauss_map.simulate(200, [0.1]) - gauss_map.simulate(200, [0.1 + 1e-9])).max() > 0.3
    )
    assert build_header(gauss_map, "m", precision=precision).accuracy.free_run.apart < 0.01


def test_states_that_saturate_only_at_some_starts_are_refused():
    """The state copies the last input, and the output is a large multiple of their difference."""
    linear = [[0, 80, -80], [1, 0, 0]]
    model = Model([Signal("u")], [Output("y")], Taps([[]], [[0, 1]]), states=1, linear=linear)
    u = np.sin(np.arange(200) / 10)[:, None]
    model = model.replace(start=[[[0, 0, 0, 0.5]]], probe_u=u, probe_y=u)
    build_header(model, "m", adapt="off")
    with pytest.raises(RbfEdgeError, match="off by"):
        fixed(model, adapt="off")
