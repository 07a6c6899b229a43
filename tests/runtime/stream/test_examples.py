"""The C frame sender and the example sketches."""

import ctypes
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfedge.firmware_export.targets.building import build_simavr
from rbfedge.firmware_export.targets.catalogue import target_named
from rbfedge.runtime.stream import read_capture
from rbfedge.tools.cli import main
from rbfedge.tools.plants.formats import frame
from tests.runtime.stream.rig import Cable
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


def record_an_uno(name, folder, *options):
    """The log of an example sketch that runs on a simulated ATmega328P."""
    require("arduino-builder", "simavr")
    sketch = ROOT / "examples" / name / f"{name}.ino"
    command = ["arduino-builder", *ARDUINO.split(), "-build-path", folder, sketch]
    subprocess.run(command, check=True, timeout=300)
    command = [build_simavr(target_named("atmega328p"), folder), folder / f"{name}.ino.elf"]
    with Cable() as cable, subprocess.Popen(command, stdin=cable.fd, stdout=cable.fd) as uno:
        try:
            arguments = [cable.name, "-o", str(folder / "log.csv"), "--timeout", "60", *options]
            assert main(["record", *arguments]) == 0
        finally:
            uno.kill()
    return np.genfromtxt(folder / "log.csv", delimiter=",", names=True)


def test_the_logging_sketch_keeps_time_and_obeys(tmp_path):
    log = record_an_uno("arduino_logger", tmp_path, "--drive=u=40:220", "--hold=2", "--samples=60")
    assert set(np.diff(log["ms"])) == {20}
    driven = log["u"][log["u"] > 0]
    assert 40 <= driven.min() < driven.max() <= 220


def test_the_frame_sketch_loses_no_frame(tmp_path):
    log = record_an_uno("frame_sender", tmp_path, "--columns=u,y", "--samples=200")
    assert np.isfinite(log["y"]).sum() == len(log) == 200
