import json
import re
import shlex

import numpy as np
import pytest

from rbfedge.runtime import load
from rbfedge.tools.cli import main
from rbfedge.tools.commands.fit_options import GROUPS
from rbfedge.trainer import evaluate, fit
from rbfedge.trainer.fitting import METHODS, method_options
from tests.oracle import random_model
from tests.support import public
from tests.trainer.small_plants import saturating

U, Y = saturating(300)
Y = 20 + 5 * Y


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside log.csv, and returns its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)
    np.savetxt("log.csv", np.c_[U, Y], delimiter=",", header="u,y", comments="")
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def test_train_then_evaluate_equal_the_library(run):
    options = "--output-lags 2 --input-lags u=0-1,3 --units 7 --scales 2,3 --noise-lags 2 --seed 4"
    code, out, _ = run(f"train log.csv -o m --method multiscale {options}")
    assert (code, "7 units, 2 noise terms" in out) == (0, True)
    same = {"output_lags": 2, "input_lags": [0, 1, 3], "units": 7, "scales": (2, 3), "seed": 4}
    model = fit(U, Y, method="multiscale", noise_lags=2, **same)
    assert load("m").weights == pytest.approx(model.weights)
    scores = json.loads(run("evaluate m log.csv --init 20 --horizon 3 --json")[1])["outputs"][0]
    expected = evaluate(model, U, Y, init=20, horizon=3).outputs[0]
    assert scores["k_step"]["rmse"] == pytest.approx(expected.k_step.rmse)
    assert "u^2,e^2" in run("evaluate m log.csv --tests")[1]


def test_every_option_of_fit_has_a_flag():
    flags = {name for options in GROUPS.values() for name in options}
    assert flags - {"method", "seed", "note"} == set().union(*map(method_options, METHODS))


def test_train_tells_of_a_rate_that_diverged(run):
    out = run("train log.csv -o m --method gradient --rate 50 --epochs 3 --json")[1]
    assert "diverged" in json.loads(out)["verdict"][-1]


def test_the_unit_table_rebuilds_the_prediction(run):
    run("train log.csv -o m --method multiscale --output-lags 1 --input-lags 0 --units 5")
    units = json.loads(run("inspect m --json")[1])["units"]
    total = 0
    for unit in units:
        from_y, from_u = Y[8] - unit["y(t-1)"], U[9] - unit["u(t)"]
        reach = (from_y / unit["width y"]) ** 2 + (from_u / unit["width u"]) ** 2
        total += unit["weight y"] * np.exp(-reach)
    assert total == pytest.approx(load("m").predict(U, Y)[9])
    assert units[-1]["ESR"] == load("m").provenance["selection"]["esr"][-1]


def test_the_projection_table_says_what_the_units_read(run):
    linear = fit(U, Y, method="linear", output_lags=1, input_lags=1)
    unit = {"centres": [[0.3]], "widths": [[1.5]], "weights": [[2.0]]}
    linear.replace(projection=[[0.5, -2.0]], **unit).save("m")
    tables = json.loads(run("inspect m --json")[1])
    z = np.dot([term["in z1"] for term in tables["projection"]], [1, Y[8], U[8]])
    (unit,) = tables["units"]
    added = unit["weight y"] * np.exp(-(((z - unit["z1"]) / unit["width z1"]) ** 2))
    assert added == pytest.approx(load("m").predict(U, Y)[9] - linear.predict(U, Y)[9])


def test_the_linear_table_rebuilds_the_prediction(run):
    run("train log.csv -o m --method linear --output-lags 1 --input-lags 1")
    row = [term["in y"] for term in json.loads(run("inspect m --json")[1])["linear"]]
    assert np.dot(row, [1, Y[8], U[8]]) == pytest.approx(load("m").predict(U, Y)[9])


@pytest.mark.parametrize("seed", range(8))
def test_inspect_shows_any_model_and_keeps_text_harmless(run, seed):
    random_model(seed).replace(note="\x1b[2Jmine").save("m")
    code, out, _ = run("inspect m")
    assert (code, "\x1b" in out, "mine" in out) == (0, False, True)
    facts = json.loads(run("inspect m --json")[1])
    assert len(facts["units"]) == load("m").units
    assert facts["on_target"][0]["flash bytes"] > 4 * load("m").centres.size


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train log.csv -o ./log.csv", "is an input"),
        ("train log.csv -o nowhere/m", "no such folder"),
        ("train log.csv -o m --input-lags 4-1", "cannot read --input-lags"),
        ("train log.csv -o m --units 4", "or give --max-units"),
        ("train log.csv -o m --method multiscale --centres many", "give a count"),
        ("train log.csv -o m --method linear --output-lags 299", "too few rows"),
        ("evaluate log.csv log.csv", "not an rbfedge model"),
        ("inspect m", "cannot read m"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(run, tmp_path, line, message):
    before = (tmp_path / "log.csv").read_bytes()
    code, out, err = run(line)
    assert (code, out) == (1, "")
    assert message in err.splitlines()[-1]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_train_replaces_a_model_but_no_other_log(run, tmp_path):
    (tmp_path / "a.csv").write_text("u,y\n1,2\n")
    code, _, err = run("train -o a.csv log.csv --method linear")  # as from `train -o *.csv`
    assert (code, "is no model" in err) == (1, True)
    assert (tmp_path / "a.csv").read_text() == "u,y\n1,2\n"
    assert [run("train log.csv -o m --method linear")[0] for _ in range(2)] == [0, 0]


def _suggested(run, path):
    """The command that the error for a log of unclear roles shows."""
    return re.search(r"rbfedge (train .*msgpack)", run(f"train {path} -o m")[2])[1]


def test_the_errors_for_a_step_logged_too_late_show_what_works(run):
    np.savetxt("step.csv", np.c_[Y, 0 * U + 50], delimiter=",", header="T1,Q1", comments="")
    assert run(_suggested(run, "step.csv") + " --method linear")[0] == 0
    assert load("model.msgpack").output_names == ("T1",)
    assert "--inputs none" in run("train step.csv --inputs Q1 --outputs T1 -o m")[2]


@pytest.mark.parametrize(
    "name",
    [
        "arduino_motor_pulses.csv",
        "cascaded_tanks.mat",
        "cascaded_tanks_two_records.csv",
        "heat_exchanger.dat",
        "tclab_sine_test_5min_period.csv",
        "tclab_step_test.csv",
    ],
)
def test_the_command_suggested_for_a_public_log_works(run, name):
    path = shlex.quote(str(public(f"logs/{name}")))
    assert run(_suggested(run, path) + " --method linear")[0] == 0
    assert run(f"evaluate model.msgpack {path}")[0] == 0


def test_a_name_that_cannot_be_typed_is_suggested_by_position(run):
    np.savetxt("odd.csv", np.c_[U, Y], delimiter=",", header="-a,b\x1bc", comments="")
    assert run(_suggested(run, "odd.csv") + " --method linear")[0] == 0
