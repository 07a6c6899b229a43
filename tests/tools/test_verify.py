"""`rbfedge verify` as a user runs it."""

import json
import os
import threading

import numpy as np
import pytest
import serial

from rbfedge.firmware_export import build_header
from rbfedge.firmware_export.targets import TARGETS, Board, emulate
from rbfedge.firmware_export.targets.building import build_firmware
from rbfedge.firmware_export.targets.harness import _encode
from rbfedge.runtime import RbfEdgeError
from rbfedge.tools.cli import main
from tests.firmware_export.trained import trained, worn_tank
from tests.oracle import random_model
from tests.support import rbfedge, require


@pytest.fixture
def files(tmp_path):
    """A model, and a log with a hole at its start and one in its middle."""
    require("cc")
    rows = np.hstack(worn_tank(80))
    rows[[1, 40], 1] = np.nan
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header="u,y", comments="")
    trained("gradient").save(tmp_path / "tank.msgpack")
    return [str(tmp_path / "tank.msgpack"), str(tmp_path / "log.csv")]


def test_the_host_is_the_default_target(files):
    done = rbfedge("verify", *files)
    assert done.returncode == 0, done.stderr
    (row,) = (line.split() for line in done.stdout.splitlines() if line.startswith("host"))
    assert row[-1] == "agrees"
    assert 0 < float(row[1]) < 1e-4


def test_costs_are_reported_for_each_target(files, capsys):
    require("avr-gcc", "arm-none-eabi-gcc", "qemu-system-arm")
    targets = ["--target", "cortex-m0", "--target", "atmega328p"]
    assert main(["verify", *files, *targets, "--precision=fixed", "--samples=30", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["agrees"], result["samples"]) == (True, 30)
    assert [report["cost"]["unit"] for report in result["targets"]] == ["instructions", "cycles"]
    for report in result["targets"]:
        cost, sizes = report["cost"], report["bytes"]
        assert 200 < cost["mean"] <= cost["most"]
        assert 300 < sizes["flash"] <= sizes["flash_with_libraries"]
        assert sizes["ram"] == sizes["state"] + sizes["stack"] > sizes["state"]
        assert report["one_step"]["apart"] == report["one_step"]["expected"]


def test_a_model_too_large_for_one_chip_is_still_run_on_the_rest(files, capsys):
    require("avr-gcc")
    random_model(0, inputs=1, outputs=1, states=0, units=300).save(files[0])
    options = ["--target=atmega328p", "--target=host", "--inputs=u", "--outputs=y", "--force"]
    assert main(["verify", *files, *options]) == 1
    printed = capsys.readouterr()
    assert "agrees" in printed.out
    assert "error: the model does not fit the ATmega328P" in printed.err


def test_a_step_longer_than_the_sample_time_is_pointed_out(files, capsys):
    require("avr-gcc")
    trained("gradient").replace(sample_time=0.001).save(files[0])
    assert main(["verify", *files, "--target=atmega328p", "--samples=10"]) == 0
    assert "Too slow on atmega328p" in capsys.readouterr().out


def test_a_board_with_other_settings_disagrees(files, tmp_path, capsys):
    header = build_header(trained("gradient"), "tank", rate=3)
    with emulate(TARGETS["host"], build_firmware(header, TARGETS["host"], tmp_path, [])) as port:
        assert main(["verify", *files, "--port", port.name]) == 1
        assert "DISAGREES" in capsys.readouterr().out
        assert main(["verify", *files, "--port", port.name, "--rate", "3"]) == 0


def test_a_missing_toolchain_names_its_packages(files, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["verify", *files, "--target", "cortex-m0"]) == 1
    assert capsys.readouterr().err.endswith(f"apt install {TARGETS['cortex-m0'].packages}\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--samples", "3"], "at least 4 unbroken samples"),
        (["--port", "no-such-port"], "there is no port"),
        (["--port", "loop://", "--cflags=-O1"], "cannot change a flashed board"),
        (["--cflags=-no-such-flag"], "cc failed"),
    ],
)
def test_bad_options_get_one_line(files, capsys, options, message):
    assert main(["verify", *files, *options]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_a_port_that_only_echoes_is_no_board():
    with serial.serial_for_url("loop://") as port, pytest.raises(RbfEdgeError, match="no answer"):
        Board(port, "the board", 0.3)


def test_boot_text_is_skipped_and_a_damaged_answer_is_not_believed():
    def board(uart):
        uart.readline(), uart.readline()  # the first greeting is lost to the boot loader
        uart.write(b"\xff\xfe ets Jun 8\r\nlen:4\r\n")
        answers = {
            b"?": _encode("?", [1, 7, 0, 1, 1, 1]),
            b"i": _encode("i", []),
            b"s": _encode("s", [0, 0, 0, 0x3F800000]).replace(b"3f8", b"3f9"),
        }
        while (letter := uart.readline()[:1]) != b"s":
            uart.write(answers.get(letter, b""))
        uart.write(answers[letter])

    master, slave = os.openpty()
    with open(master, "r+b", 0) as uart, open(slave), serial.Serial(os.ttyname(slave)) as port:
        threading.Thread(target=board, args=[uart], daemon=True).start()
        link = Board(port, "the board", 60)
        assert link.identity == (7, "float", "sgd", 1, 1)
        with pytest.raises(RbfEdgeError, match="was damaged"):
            link.run(np.ones((1, 1)), np.ones((1, 1)))
