"""Users' names and notes give valid C, and stay text."""

import dataclasses
import re
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfedge.firmware_export import export_header
from rbfedge.firmware_export.ctext import c_comment, c_number, c_prefix

from .compiled import compile_c, plant

TEXTS = [
    'flow "in" */ int x; /*',
    "/*/ \\",
    "what??/",
    "two\nlines\r#error here",
    "température °C 流量 \u202e\x1b[31m",
    "rbf_step RBF(UNITS) {{ name }} {% raw %} %s\\u0041",
    "x" * 95 + "*/" + " y\\ " * 60,
]
STEMS = [
    "my motor-2",
    "2nd",
    "int",
    "class",
    "_Hidden",
    "Größe",
    "流量",
    "温度",
    "a.b",
    "rbf",
    "x" * 80,
]


def test_names_and_notes_stay_text(tmp_path):
    model = plant(0, inputs=1, outputs=1)[0]
    source, calls = "#include <stdio.h>\n", ""
    for i, text in enumerate(TEXTS):
        named = dataclasses.replace(model.outputs[0], name=text, unit=text)
        export_header(model.replace(outputs=[named], note=text), tmp_path / f"m{i}.h")
        source += f'#include "m{i}.h"\n'
        calls += f"fputs(M{i}_OUTPUT_NAMES, stdout);"
    compile_c(tmp_path, f"{source}int main(void) {{ {calls} return 0; }}\n", "-o", "names")
    assert subprocess.check_output([tmp_path / "names"]).decode() == "".join(TEXTS)


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_any_stem_gives_a_prefix(tmp_path, compiler):
    model, source = plant(0, inputs=1, outputs=1)[0], ""
    for stem in STEMS:
        name = export_header(model, tmp_path / f"{stem}.h").name
        source += f'#include "{stem}.h"\nvoid use_{name}({name}_state *s) {{ {name}_init(s); }}\n'
    compile_c(tmp_path, source, "-fsyntax-only", compiler=compiler)
    assert [c_prefix(stem) for stem in STEMS[:3]] == ["my_motor_2", "model_2nd", "int"]


@given(st.text(alphabet=st.sampled_from("*/?\\ \nx") | st.characters()))
def test_any_text_is_one_harmless_line(text):
    comment = c_comment(text)
    assert re.fullmatch(r"[ -~]*", comment)
    assert not re.search(r"\*/|/\*|\?\?|\\( |$)", comment)
    assert re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", c_prefix(f"{text}x"))


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_floats_are_written_exactly(value):
    literal = c_number(np.float32(value))
    assert re.fullmatch(r"-?\d+(\.\d+(e[-+]\d+)?|e[-+]\d+)f", literal)
    assert np.float32(literal[:-1]) == value
