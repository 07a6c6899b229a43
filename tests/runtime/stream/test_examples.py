"""The C frame sender and the example sketches."""

import ctypes
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfedge.runtime.stream import read_capture
from rbfedge.tools.plants.formats import frame
from tests.support import ROOT, require

STRICT = "-std=c99 -Wall -Wextra -Wpedantic -Wconversion -Werror"
ARDUINO = (
    "-compile -fqbn arduino:avr:uno -hardware /usr/share/arduino/hardware "
    "-hardware /usr/share/arduino-builder -tools /usr/bin "
    "-prefs compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"
)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    require("gcc")
    library = tmp_path_factory.mktemp("frames") / "pack.so"
    source = '#include "rbf_frame.h"\nsize_t pack(uint8_t *f, uint16_t c, float *v, uint8_t n) '
    source += "{ return rbf_frame_pack(f, c, v, n); }\n"
    command = ["gcc", *STRICT.split(), "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(
        [*command, f"-I{ROOT}/examples/frame_sender"], input=source, text=True, check=True
    )
    return ctypes.CDLL(str(library)).pack


@given(st.integers(0, 65535), st.lists(st.floats(-1e9, 1e9, width=32), min_size=1, max_size=60))
def test_the_c_sender_makes_the_documented_frame(pack, counter, values):
    out = ctypes.create_string_buffer(256)
    size = pack(out, counter, (ctypes.c_float * len(values))(*values), len(values))
    assert out.raw[:size] == frame(counter, values)
    assert np.array_equal(read_capture(out.raw[:size]).values, [values])


@pytest.mark.parametrize("name", ["arduino_logger", "frame_sender"])
def test_the_sketches_compile_for_an_uno(name, tmp_path):
    require("arduino-builder")
    sketch = ROOT / "examples" / name / f"{name}.ino"
    command = ["arduino-builder", *ARDUINO.split(), "-build-path", tmp_path, sketch]
    subprocess.run(command, check=True, timeout=300)
    assert (tmp_path / f"{name}.ino.hex").stat().st_size > 1000
