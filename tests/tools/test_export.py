"""The export command, as a user runs it."""

import json

import pytest

from rbfedge.runtime import Model, Output, Signal, Taps
from rbfedge.tools.cli import main


@pytest.fixture
def export(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, pole in (("motor", 0.9), ("brink", 1 - 1e-11)):
        taps = Taps([[1]], [[1]])
        model = Model([Signal("pwm", unit="%")], [Output("rpm")], taps, linear=[[pole, 0.1]])
        model.replace(sample_time=0.01, note="bench B").save(f"{name}.msgpack")
    return lambda line: (main(["export", *line.split()]), *capsys.readouterr())


def test_it_writes_a_described_header_and_reports_on_it(export, tmp_path):
    code, out, _ = export("motor.msgpack -o motor.h")
    assert code == 0
    assert all(words in out for words in ("motor_step", "free run", "pole", "bytes of flash"))
    comment = (tmp_path / "motor.h").read_text().split("*/")[0]
    assert all(words in comment for words in ("pwm [%]", "every 0.01 s", "bench B", "of RAM"))


def test_json_and_options(export, tmp_path):
    _, out, _ = export("motor.msgpack -o m.h --name Fan --precision fixed --adapt off --json")
    report = json.loads(out)
    assert (report["name"], report["precision"], report["files"]) == ("Fan", "fixed", ["m.h"])
    assert report["accuracy"]["learning"] is None
    assert 0 < report["accuracy"]["free_run"]["apart"] < 1e-4
    assert "Fan_step_fixed(" in (tmp_path / "m.h").read_text()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("motor.msgpack -o motor.msgpack", "an input of this command"),
        ("motor.msgpack -o absent/old.h", "cannot write"),
        ("absent.msgpack -o old.h", "absent.msgpack"),
        ("motor.msgpack -o old.h --precision fixed --adapt rls", "or float"),
        ("brink.msgpack -o old.h", "moves a pole"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(export, tmp_path, line, words):
    (tmp_path / "old.h").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, _, error = export(line)
    assert (code, error.count("\n")) == (1, 1)
    assert words in error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_force_exports_with_a_warning(export):
    code, out, _ = export("brink.msgpack -o brink.h --force")
    assert code == 0
    assert "Warning: rounding moves a pole" in out
