"""The compiled header against Python, on random models of every shape."""

import re
import subprocess

import numpy as np
import pytest

from rbfedge.firmware_export import build_header, export_header
from rbfedge.runtime import Predictor, Status
from tests.support import require

from .compiled import Library, compile_c, drivers, plant

RULES = {
    "float": [
        ("sgd", "none"),
        ("off", "none"),
        ("rls", "none"),
        ("sgd", "full"),
        ("rls", "centres"),
    ],
    "fixed": [("sgd", "none"), ("off", "none"), ("sgd", "none")],
}


def cases(precision, count):
    for seed in range(count):
        model, u, y = plant(seed, one_width=seed % 4 == 0)
        adapt, move = RULES[precision][seed % len(RULES[precision])]
        options = {"adapt": adapt, "move": move, "self_test": seed % 3 == 0}
        yield build_header(model, f"{precision}{seed}", precision=precision, **options), u, y


def with_faults(u, y):
    u, y = u.copy(), y.copy()
    y[60], u[90], y[120, 0] = np.nan, np.inf, -np.inf
    y[150] += 5
    return u, y


def test_float_matches_the_predictor_under_fast_math(tmp_path):
    made = list(cases("float", 10))
    library = Library(tmp_path, [header for header, _, _ in made], "-O1", "-ffast-math")
    for header, u, y in made:
        # The covariance of rls is ill-conditioned, and magnifies rounding.
        near = (1e-3 if header.adapt == "rls" else 1e-4) * y.std(axis=0)
        first = header.model.warmup
        faulty = with_faults(u, y)
        expected = Predictor(header.model, header.adapt, header.rule.move).trace(*faulty)
        predicted, status = library.run(header, *faulty)
        assert np.isfinite(predicted).all()
        assert (np.abs(predicted - expected.predicted)[first:] < near).all(), header
        assert (status == expected.status).all()
        assert status[60] & status[90] & status[120] & Status.MISSING

        predictor = Predictor(header.model, header.adapt, header.rule.move)
        predictor.run(u[:250], y[:250])
        forecast = predictor.forecast(50, u[250:]).reshape(50, -1)
        assert (np.abs(library.run(header, u, y, 250)[0][250:] - forecast) < near).all(), header


def test_fixed_gives_the_bits_of_the_extension_through_both_interfaces(tmp_path):
    made = list(cases("fixed", 12))
    library = Library(tmp_path, [header for header, _, _ in made], "-ffast-math")
    for header, u, y in made:
        build, faulty = header.build, with_faults(u, y)
        integers = build.encode(*faulty)
        np.testing.assert_equal(library.run(header, *integers), build.run_encoded(*integers))
        np.testing.assert_equal(library.run(header, *faulty), build.run(*faulty))
        np.testing.assert_equal(library.run(header, u, y, 250)[0][250:], build.free_run(u, y, 250))


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc",
        "g++",
        "clang",
        "clang++",
        "avr-gcc -mmcu=atmega328p",
        "avr-g++ -mmcu=atmega328p",
        "avr-gcc -mmcu=attiny85",
        "arm-none-eabi-gcc -mcpu=cortex-m0",
    ],
)
def test_every_shape_compiles_without_a_warning(tmp_path, many, compiler):
    program, *flags = compiler.split()
    compile_c(tmp_path, drivers(tmp_path, many), "-fsyntax-only", *flags, compiler=program)


@pytest.fixture(scope="module")
def many():
    return [header for precision in RULES for header, _, _ in cases(precision, 20)]


def test_a_header_holds_only_what_its_model_uses(many):
    for header in many:
        code = re.sub(r"/\*.*?\*/", "", header.text, flags=re.DOTALL)
        assert not re.search(r"\b(double|malloc|math\.h|rbf_\w*|RBF[_(]\w*|if \([01]\))\b", code)
        assert not re.search(r"^static (?!const|inline|__attribute__)", code, re.MULTILINE)
        assert ("learnt" in code) == (header.adapt != "off")
        assert ("covariance" in code) == (header.adapt == "rls")
        assert ("_add_units" in code) == (header.model.units > 0)
        assert ("_add_terms" in code) == bool(header.model.terms)


OTHER_FILE = """
#include "motor.h"
#include "other.h"
void restart(motor_state *s) { motor_init(s); }
int foreign(motor_saved *saved) { other_state s; other_init(&s);
    return other_restore(&s, (const other_saved *)(const void *)saved); }
"""
PROGRAM = """
#include <assert.h>
#include <string.h>
#include "motor.h"
#include "motor.h"
void restart(motor_state *s);
int foreign(motor_saved *saved);
int motor_start, motor_update, motor_read, MOTOR_STATES; /* the header leaves such names free */

static float feed(motor_state *s, int rows)
{
    float y_hat = 0, early, plan[2];
    for (int t = 0; t < rows; t++) {
        const float u[2] = {(float)(t / 7 % 3 - 1), 0}, y = 0.4f * u[0];
        const int status = motor_predict(s, u, &early);
        motor_forecast(s, 2, u, &y, plan);
        assert(((motor_step(s, u, &y, &y_hat) ^ status) & MOTOR_WARMING_UP) == 0);
        assert(status & MOTOR_WARMING_UP || (y_hat == early && y_hat == plan[0]));
    }
    return y_hat;
}

int main(void)
{
    motor_state taught, fresh, resumed;
    motor_saved saved, blank;
    restart(&taught), restart(&fresh), restart(&resumed);
    feed(&taught, 300);
    motor_save(&taught, &saved);

    for (int byte = 0; byte <= 255; byte += 255)
        assert(!motor_restore(&resumed, memset(&blank, byte, sizeof blank)));
    for (size_t bit = 0; bit < 8 * sizeof saved; bit++) {
        blank = saved;
        ((unsigned char *)&blank)[bit / 8] ^= (unsigned char)(1 << bit % 8);
        assert(!motor_restore(&resumed, &blank));
    }
    assert(!foreign(&saved));
    assert(motor_restore(&resumed, &saved));

    motor_interrupt(&taught);
    taught.learning = fresh.learning = resumed.learning = 0;
    const float learnt = feed(&taught, 30);
    assert(feed(&resumed, 30) == learnt && feed(&fresh, 30) != learnt);
    return motor_self_test(&fresh) ? 0 : 3;
}
"""


@pytest.mark.parametrize("precision", RULES)
def test_instances_saving_and_the_self_test_across_two_files(tmp_path, precision):
    def exit_code():
        compile_c(tmp_path, PROGRAM, "other.c", "-o", "program")
        return subprocess.run([tmp_path / "program"]).returncode

    model = plant(1, inputs=1, outputs=1, states=1, units=8, integrating=False, limits=False)[0]
    header = export_header(model, tmp_path / "motor.h", precision=precision, self_test=True)
    export_header(model.replace(bias=model.bias + 1e-3), tmp_path / "other.h", precision=precision)
    (tmp_path / "other.c").write_text(OTHER_FILE)
    assert exit_code() == 0

    damaged = re.sub(r"(motor_rbf_bias\[\d\] MOTOR_RBF_FLASH = \{)", r"\1-", header.text)
    (tmp_path / "motor.h").write_text(damaged.replace("{--", "{"))
    assert exit_code() == 3


def test_the_integer_interface_links_no_floating_point(tmp_path):
    require("arm-none-eabi-nm")
    model = plant(2, states=3, units=8, terms=2)[0]
    export_header(model, tmp_path / "m.h", precision="fixed", self_test=True)

    def symbols(source):
        flags = ("-mcpu=cortex-m0", "-c", "-o", "m.o")
        compile_c(tmp_path, f'#include "m.h"\n{source}\n', *flags, compiler="arm-none-eabi-gcc")
        return subprocess.check_output(["arm-none-eabi-nm", "-u", tmp_path / "m.o"], text=True)

    use = "int use(m_state *s, {0} *x) {{ return m_self_test(s) + m_predict{1}(s, x, x); }}"
    assert "__aeabi_f" in symbols(use.format("float", ""))
    assert not re.search(r"__aeabi_(f|d|.*2f)", symbols(use.format("int32_t", "_fixed")))
