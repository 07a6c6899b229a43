"""Firmware runs under emulators, fed through its UART, and agrees with Python."""

import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

from rbfedge.firmware_export import build_header
from rbfedge.firmware_export.targets import TARGETS, emulated_board, measure
from rbfedge.firmware_export.verification import verify
from rbfedge.runtime import Predictor, RbfEdgeError
from rbfedge.runtime.learnt import fingerprint
from tests.firmware_export.trained import OPTIONS, trained, worn_tank
from tests.oracle import random_model
from tests.support import require

CHIPS = ["cortex-m4f", "cortex-m0", "atmega328p"]
EMULATED = [*CHIPS, "rv32"]
ECHO = """
#define ECHO_INPUTS 1
#define ECHO_OUTPUTS 1
#define ECHO_MODEL_ID 0
typedef struct {{ float kept[10]; }} echo_state;
static inline void echo_init(echo_state *s) {{ ((volatile float *)s->kept)[0] = 0; }}
static inline int echo_step(echo_state *s, const float *u, const float *y, float *y_hat)
{{
    {work};
    *y_hat = *u;
    return 5;
}}
"""
# Takes all the free stack at run time, so that only running it can tell.
OVERFLOW = "volatile char *deep = __builtin_alloca(SP - (int)__heap_start); deep[-1] = 1"
ROWS = np.array([[0.1], [-3e38], [1e-45], [np.inf], [-0.0]], np.float32)


def installed(name):
    require(TARGETS[name].compiler, *TARGETS[name].qemu[:1])
    return name


def echo(work=""):
    return SimpleNamespace(name="echo", text=ECHO.format(work=work), precision="float", adapt="off")


def rms(x):
    return np.sqrt(np.nanmean(x**2))


@pytest.mark.parametrize("precision", ["float", "fixed"])
@pytest.mark.parametrize(
    ("method", "target"),
    [*((method, chip) for method in OPTIONS for chip in CHIPS), ("auto", "rv32")],
)
def test_trained_models_learn_on_the_chip_as_on_the_host(method, target, precision):
    model, (u, y) = trained(method), worn_tank()
    u[120], y[150] = np.nan, np.nan
    header = build_header(model, "tank", precision=precision)
    encoded = header.build.encode(u, y)
    run = measure(header, installed(target), *encoded)

    learning, frozen = (Predictor(model, adapt).run(u, y) for adapt in ("sgd", "off"))
    on_chip = np.where(np.isnan(learning), np.nan, header.build.decode(run.predicted))
    assert rms(on_chip - learning) < 0.3 * rms(learning - frozen), "the learning must show"
    if precision == "float":
        assert rms(on_chip - learning) < 1e-4 * np.nanstd(y)
    else:
        # Rounding can send learning along another path, so the promise is about the error.
        assert rms(on_chip - y) == pytest.approx(rms(learning - y), rel=0.05)
        predicted, status = header.build.run_encoded(*encoded)
        assert np.array_equal(run.predicted, predicted)
        assert np.array_equal(run.status, status)


def test_the_multiscale_model_has_a_noise_model():
    assert trained("multiscale").terms


@pytest.mark.parametrize(
    ("target", "flags", "options"),
    [
        ("cortex-m4f", ["-O3", "-ffast-math"], {"adapt": "rls", "move": "full"}),
        ("atmega328p", ["-ffast-math"], {}),
        ("atmega328p", [], {"precision": "fixed"}),
        ("cortex-m0", ["-Os"], {"precision": "fixed"}),
    ],
)
def test_every_part_of_the_model_form_runs(target, flags, options):
    shape = {"inputs": 2, "outputs": 2, "states": 1, "units": 3, "projection": 3, "terms": 2}
    model = random_model(4, **shape, linear=True, integrating=True, limits=True)
    u = np.random.default_rng(0).normal(size=(60, 2))
    y = model.simulate(u, np.zeros((1, 2))) + np.random.default_rng(1).normal(0, 0.05, (60, 2))
    header = build_header(model, "plant", **options)
    with emulated_board(header, TARGETS[installed(target)], flags) as (board, _):
        assert verify(header, board, u, y).agrees


@pytest.mark.parametrize("target", EMULATED)
def test_known_work_is_measured_exactly(target):
    nops = '__asm__ volatile(".rept {}\\nnop\\n.endr"); volatile char scratch[{}] = {{1}}'
    little, more = (
        measure(echo(nops.format(count, 1)), installed(target), ROWS, ROWS) for count in (0, 100)
    )
    assert little.predicted.tobytes() == ROWS.tobytes()
    assert (little.status == 5).all()
    assert (more.cost - little.cost == 100).all()
    assert more.sizes.flash - little.sizes.flash == 200
    assert little.sizes.state == 40
    deep = measure(echo("volatile char deep[400]; deep[0] = 1"), target, ROWS, ROWS)
    assert 392 <= deep.stack <= 420


@pytest.mark.parametrize(
    ("target", "work", "message"),
    [
        ("atmega328p", "static volatile char big[3000]; big[0] = 1", "bytes of RAM out of 2,048"),
        ("atmega328p", "volatile char deep[1980]; deep[0] = 1", "bytes of RAM out of 2,048"),
        ("atmega328p", OVERFLOW, "its stack ran into its state"),
        ("atmega328p", '__asm__(".fill 20000, 2, 0")', "bytes of flash out of 32,768"),
        ("cortex-m0", "static volatile char big[20000]; big[0] = 1", "RAM out of 16,384"),
        ("cortex-m0", "__builtin_trap()", "crashed on the cortex-m0"),
        ("rv32", "__builtin_trap()", "crashed on the rv32"),
        ("host", "__builtin_exit(0)", "lost the connection"),
        ("host", "nonsense", "cc failed: .*nonsense"),
    ],
)
def test_firmware_that_cannot_run_says_why(target, work, message):
    with pytest.raises(RbfEdgeError, match=message):
        measure(echo(work), installed(target), ROWS, ROWS)


@pytest.mark.parametrize("precision", ["float", "fixed"])
def test_firmware_with_other_numbers_is_caught(precision):
    model = trained("gradient")
    right = build_header(model, "tank", precision=precision)
    wrong = build_header(model.replace(weights=model.weights * 1.02), "tank", precision=precision)
    with emulated_board(wrong, TARGETS[installed("host")]) as (board, _):
        with pytest.raises(RbfEdgeError, match="holds another model"):
            verify(right, board, *worn_tank())
        # Even if it gave the right model's id, its predictions give it away.
        board.identity = board.identity._replace(model_id=fingerprint(model))
        assert not verify(right, board, *worn_tank()).one_step.agrees


def emulators_of(program):
    lines = subprocess.run(
        ["ps", "-eww", "-o", "args"], capture_output=True, text=True, check=True
    ).stdout
    return [line for line in lines.splitlines() if line.startswith("qemu") and program in line]


def test_an_emulator_ends_with_its_owner_even_if_that_is_killed(tmp_path):
    require("setpriv", "ps")
    script = f"""
from rbfedge.firmware_export.targets import TARGETS, emulated_board
from types import SimpleNamespace as namespace
with emulated_board({echo()!r}, TARGETS[{installed("cortex-m0")!r}]):
    input("running\\n")
"""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **options) as owner:
        try:
            assert owner.stdout.readline() == "running\n"
            assert emulators_of(str(tmp_path))
        finally:
            owner.kill()
    deadline = time.monotonic() + 60
    while emulators_of(str(tmp_path)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
