"""The ready projects build as their users would build them, and run."""

import dataclasses
import json
import subprocess

import numpy as np
import pytest

from rbfedge.firmware_export import build_header, projects
from rbfedge.firmware_export.projects import write_project
from rbfedge.firmware_export.sketch import sketch_values
from rbfedge.firmware_export.targets import TARGETS, Board, emulate
from rbfedge.firmware_export.verification import verify
from rbfedge.runtime import Predictor, RbfEdgeError
from rbfedge.runtime.stream.encoding import labelled_line
from tests.firmware_export.trained import trained, worn_tank
from tests.oracle import random_model
from tests.support import rbfedge, require

UNO = TARGETS["atmega328p"]
SENSOR = "y[i] = analogRead(A0);"
SIMULATED_SENSOR = "{ static float level; y[i] = level = 0.9f * level + 6 * host.asked(0); }"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def build_sketch(tmp_path_factory):
    """Builds an example of the library in `folder` for the Uno, and returns the program."""
    require("arduino-builder", "avr-gcc")
    cache = tmp_path_factory.mktemp("cores")

    def build(folder, example):
        out = tmp_path_factory.mktemp("build")
        done = run(
            *("arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", "-warnings", "all"),
            *(
                "-hardware",
                "/usr/share/arduino-builder",
                "-hardware",
                "/usr/share/arduino/hardware",
            ),
            *("-tools", "/usr/bin", "-libraries", folder.parent),
            *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
            *("-build-path", out, "-build-cache", cache),
            folder / "examples" / example / f"{example}.ino",
        )
        lines = (done.stdout + done.stderr).splitlines()
        assert not [line for line in lines if "warning" in line and str(folder) in line]
        return out / f"{example}.ino.elf"

    return build


def test_the_uno_sketch_is_driven_predicts_and_is_read_by_stream(tmp_path, build_sketch):
    model, folder = trained("gradient"), tmp_path / "libraries" / "tank"
    folder.parent.mkdir()
    write_project(build_header(model, "tank", self_test=True), folder, "arduino")
    sketch = folder / "examples/Predict/Predict.ino"
    sketch.write_text(sketch.read_text().replace(SENSOR, SIMULATED_SENSOR))

    with emulate(UNO, build_sketch(folder, "Predict")) as port:
        port.timeout = 60
        assert port.readline() == b"# self-test passed\r\n"
        lines = []
        for level in (0.5, 0.9, 0.7):
            # The emulator may be any number of lines ahead, so read until it obeys.
            obeyed = 0
            while obeyed < 20:
                port.write(labelled_line(["other", "u"], [1, level]))
                lines.append(port.readline().decode())
                obeyed += f",u:{level}0" in lines[-1]
                assert len(lines) < 20_000

    rows = [dict(field.split(":") for field in line.split(",")) for line in lines]
    us, u, y, y_pred = (np.array([float(r[k]) for r in rows]) for k in ("us", "u", "y", "y_pred"))
    assert (np.diff(us) == 20_000).all()
    expected = Predictor(model).run(u, y)
    np.testing.assert_allclose(y_pred, expected, atol=2e-3 * model.outputs[0].scale)

    model.save(tmp_path / "tank.msgpack")
    streamed = rbfedge("stream", tmp_path / "tank.msgpack", "-", input="".join(lines))
    table = np.genfromtxt(streamed.stdout.splitlines(), delimiter=",", names=True)
    np.testing.assert_allclose(table["y_pred"], expected, rtol=1e-4)


def test_awkward_names_and_averaged_rows_work_in_the_sketch(tmp_path, build_sketch):
    model = trained("gradient")
    model = model.replace(
        inputs=[dataclasses.replace(model.inputs[0], name="pump: 1, */ ??/\\")],
        outputs=[dataclasses.replace(model.outputs[0], name="Höhe %d")],
        decimation=2,
        sample_time=0.1,
    )
    folder = tmp_path / "libraries" / "class"
    folder.parent.mkdir()
    write_project(build_header(model, "class", precision="fixed"), folder, "arduino")
    with emulate(UNO, build_sketch(folder, "Predict")) as port:
        port.timeout = 60
        lines = [port.readline().decode() for _ in range(20)]
    waiting = ["_pred:nan" in line for line in lines]
    assert waiting == [row <= 2 * model.warmup for row in range(20)]

    model.save(tmp_path / "model.msgpack")
    streamed = rbfedge("stream", tmp_path / "model.msgpack", "-", input="".join(lines))
    assert len(streamed.stdout.splitlines()) == 1 + 10, streamed.stderr


def test_a_sketch_that_cannot_keep_up_says_so_and_predicts_nothing(tmp_path, build_sketch):
    model, folder = trained("gradient").replace(sample_time=0.001), tmp_path / "libraries" / "tank"
    folder.parent.mkdir()
    write_project(build_header(model, "tank"), folder, "arduino")
    with emulate(UNO, build_sketch(folder, "Predict")) as port:
        port.timeout = 60
        lines = [port.readline().decode() for _ in range(40)]
    samples = [line for line in lines if not line.startswith("# late")]
    assert 0 < len(samples) < 20
    assert all("y_pred:nan" in line for line in samples)


@pytest.mark.parametrize(
    ("sample_time", "clock", "period", "thinned"),
    [
        (None, "micros", 100_000, False),
        (1e-3, "micros", 1000, True),
        (3600, "millis", 3_600_000, False),
    ],
)
def test_the_pace_of_a_sketch_follows_the_model(sample_time, clock, period, thinned):
    values = sketch_values(trained("gradient").replace(sample_time=sample_time))
    assert (values["clock"], values["period"], values["print_every"] > 1) == (
        clock,
        period,
        thinned,
    )


def test_verify_talks_to_a_flashed_uno_and_catches_a_wrong_model(tmp_path, build_sketch):
    folder, log = tmp_path / "libraries" / "tank", tmp_path / "log.csv"
    folder.parent.mkdir()
    np.savetxt(log, np.hstack(worn_tank(40)), delimiter=",", header="u,y", comments="")
    for method in ("gradient", "multiscale"):
        trained(method).save(tmp_path / method)
    options = ("--project", "arduino", "--precision", "fixed")
    assert rbfedge("export", tmp_path / "gradient", "-o", folder, *options).returncode == 0

    with emulate(UNO, build_sketch(folder, "Verify")) as port:
        right = rbfedge("verify", tmp_path / "gradient", log, "--port", port.name, "--json")
        wrong = rbfedge("verify", tmp_path / "multiscale", log, "--port", port.name)
    assert right.returncode == 0, right.stderr
    (report,) = json.loads(right.stdout)["targets"]
    assert (report["precision"], report["agrees"]) == ("fixed", True)
    assert report["cost"]["unit"] == "microseconds"
    assert 100 < report["cost"]["mean"] < 5000
    assert wrong.returncode == 1
    assert "holds another model" in wrong.stderr


def test_a_time_series_sketch_is_plain_cpp_as_platformio_takes_it(tmp_path):
    require("avr-g++", "arduino-builder")
    model = random_model(1, inputs=0, outputs=2, units=3)
    write_project(build_header(model, "series"), tmp_path, "arduino")
    core = "/usr/share/arduino/hardware/arduino/avr"
    for example in ("Predict", "Verify"):
        run(
            *("avr-g++", "-mmcu=atmega328p", "-DF_CPU=16000000L", "-DDECIMAL_DIG=9", "-Os"),
            *("-std=gnu++11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-Isrc", "-xc++"),
            *(f"-I{core}/cores/arduino", f"-I{core}/variants/standard"),
            f"examples/{example}/{example}.ino",
            cwd=tmp_path,
        )


def test_the_cmake_project_builds_alone_and_inside_firmware(tmp_path):
    require("cmake", "arm-none-eabi-gcc")
    model, (u, y) = trained("multiscale"), worn_tank(50)
    write_project(build_header(model, "tank"), tmp_path / "tank", "cmake")
    strict = "-DCMAKE_C_FLAGS=-Wall -Wextra -Wpedantic -Wconversion -Werror"
    run("cmake", "-S", "tank", "-B", "alone", strict, cwd=tmp_path)
    run("cmake", "--build", "alone", cwd=tmp_path)
    rows = "u,y\n" + "".join(f"{a},{b}\r\n" for a, b in np.hstack([u, y]))
    printed = np.loadtxt(run(tmp_path / "alone/predict", input=rows).stdout.split(), delimiter=",")
    first = model.warmup
    np.testing.assert_allclose(printed[first:, :1], Predictor(model).run(u, y)[first:], rtol=1e-4)
    with emulate(TARGETS["host"], tmp_path / "alone/verify") as port:
        assert verify(build_header(model, "tank"), Board(port, "it", 60), u, y).agrees

    (tmp_path / "app.c").write_text('#include "tank.h"\nvoid go(tank_state *s) { tank_init(s); }')
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_subdirectory(tank)\n"
        "add_library(app app.c)\ntarget_link_libraries(app PRIVATE tank::model)\n"
    )
    cross = ("SYSTEM_NAME=Generic", "C_COMPILER=arm-none-eabi-gcc")
    cross += ("TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",)
    run("cmake", "-S", ".", "-B", "cross", *(f"-DCMAKE_{s}" for s in cross), cwd=tmp_path)
    run("cmake", "--build", "cross", cwd=tmp_path)


@pytest.mark.parametrize(
    ("kind", "edited", "held"),
    [
        ("arduino", "examples/Predict/Predict.ino", "src/tank.h"),
        ("cmake", "CMakeLists.txt", "include/tank.h"),
    ],
)
def test_exporting_again_replaces_the_model_and_keeps_the_users_work(tmp_path, kind, edited, held):
    write_project(build_header(trained("gradient"), "tank"), tmp_path, kind)
    for path in (edited, "notes.txt"):
        (tmp_path / path).write_text("mine")
    newer = build_header(trained("multiscale"), "tank")
    written = write_project(newer, tmp_path, kind)
    assert (tmp_path / held).read_text() == newer.text
    assert (tmp_path / edited).read_text() == (tmp_path / "notes.txt").read_text() == "mine"
    assert tmp_path / held in written
    assert tmp_path / edited not in written


def test_a_folder_in_other_use_is_left_alone(tmp_path):
    header = build_header(trained("gradient"), "tank")
    write_project(build_header(trained("gradient"), "pump"), tmp_path / "pump", "arduino")
    write_project(header, tmp_path / "cmake", "cmake")
    (tmp_path / "file").write_text("mine")
    before = contents(tmp_path)
    for place in ("pump", "cmake", "file", "."):
        with pytest.raises(RbfEdgeError, match="is in use"):
            write_project(header, tmp_path / place, "arduino")
    with pytest.raises(RbfEdgeError, match="cannot write"):
        write_project(header, tmp_path / "no" / "such", "arduino")
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_no_half_project(tmp_path, monkeypatch):
    def write(path, data):
        if path.suffix == ".ino":
            raise OSError(28, "No space left on device")
        path.write_bytes(data)

    monkeypatch.setattr(projects, "write_atomically", write)
    with pytest.raises(RbfEdgeError, match="No space"):
        write_project(build_header(trained("gradient"), "tank"), tmp_path / "tank", "arduino")
    assert not list(tmp_path.iterdir())
