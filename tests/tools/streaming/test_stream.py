import io
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from rbfedge.runtime import Predictor, load
from tests.runtime.stream.rig import Cable, csv_of, needs_pty, tank_model, wait_for, worn_tank
from tests.support import rbfedge

U, Y = worn_tank(2000)
SMALLEST_INSTALL = """
import sys
for name in ["rich", "matplotlib", "scipy", "pandas", "charset_normalizer", "jinja2", "joblib"]:
    sys.modules[name] = None
from rbfedge.tools.cli import main
sys.exit(main())
"""

pytestmark = needs_pty


def table(data):
    return np.genfromtxt(io.BytesIO(data), delimiter=",", names=True)


@pytest.mark.parametrize("header", [b"u,y\n", b""])
def test_a_file_sent_through_a_pty_gives_exactly_the_predictor_s_numbers(model, start, header):
    with Cable() as cable:
        process = start(
            "stream", model, cable.name, "--samples", 2000, "--horizon", 3, "--interval"
        )
        threading.Thread(target=cable.send, args=[csv_of(U, Y, header)], daemon=True).start()
        rows = table(process.communicate(timeout=60)[0])
    trace = Predictor(tank_model()).trace(U, Y, 3)
    assert rows.dtype.names == ("u", "y", "y_pred", "y_next", "y_low", "y_high", "status")
    np.testing.assert_array_equal(rows["y_pred"], Predictor(tank_model()).run(U, Y)[:, 0])
    np.testing.assert_array_equal(rows["y_high"], (trace.ahead + trace.margin)[:, 0])
    assert process.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_rows_come_at_once_and_a_signal_saves(model, start, tmp_path, number):
    with Cable() as cable:
        process = start("stream", model, cable.name, "--save", tmp_path / "learnt", "--json")
        cable.send(b"u,y\n")
        for t in range(200):
            cable.send(csv_of(U[t : t + 1], Y[t : t + 1], b""))
            if t == 0:
                process.stdout.readline()
            assert float(process.stdout.readline().split(b",")[1]) == Y[t, 0]
        process.send_signal(number)
        assert json.loads(process.communicate(timeout=60)[1])["rows"] == 200
    predictor = Predictor(tank_model())
    predictor.run(U[:200], Y[:200])
    np.testing.assert_array_equal(load(tmp_path / "learnt").weights, predictor.snapshot().weights)
    assert process.returncode == 0


def test_a_kill_at_any_moment_leaves_a_checkpoint_that_resumes(model, start, tmp_path):
    saved, rng = tmp_path / "learnt", random.Random(0)
    for attempt in range(5):
        with Cable() as cable:
            process = start(
                "stream",
                model,
                cable.name,
                "--save",
                saved,
                "--save-every",
                1e-6,
                stdout=subprocess.DEVNULL,
            )
            cable.send(b"u,y\n")
            wait_for(saved.exists)
            first = saved.stat().st_mtime_ns
            while saved.stat().st_mtime_ns == first or rng.random() < 0.95:
                cable.send(csv_of(U[:3], Y[:3], b""))
                time.sleep(0.001)
            process.kill()
            assert (b"resumed" in process.communicate()[1]) == (attempt > 0)
        Predictor(tank_model()).restore(load(saved))


def test_a_stalled_reader_costs_rows_but_no_sample_and_no_shutdown(model, start):
    with Cable() as cable:
        process = start("stream", model, cable.name, "--json")
        cable.send(b"u,y\n" + csv_of(U, Y, b"") * 50)
        process.terminate()
        process.wait(60)
        counts = json.loads(process.stderr.read())
    assert counts["rows"] > 99_000
    assert counts["dropped_rows"] > 50_000
    assert counts["gaps"] == 0


def test_a_reader_that_leaves_ends_the_stream_quietly(model, start, tmp_path):
    (tmp_path / "log.csv").write_bytes(csv_of(U, Y))
    process = start("stream", model, tmp_path / "log.csv")
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_rows_are_never_appended_to_their_own_source(model, start, tmp_path):
    (log := tmp_path / "log.csv").write_bytes(csv_of(U, Y))
    with log.open("ab") as file:
        assert start("stream", model, log, "--samples", 5, stdout=file).wait(60) == 1
    assert log.read_bytes() == csv_of(U, Y)


def on_a_terminal(command):
    """The standard output of `command`, and what it showed on its terminal."""
    with Cable() as screen, open(screen.name, "wb") as terminal:
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
        options = {"stdout": subprocess.PIPE, "stderr": terminal, "env": environment}
        done = subprocess.run(command, input=csv_of(U[:300], Y[:300]), timeout=120, **options)
        assert done.returncode == 0
        time.sleep(0.1)
        return done.stdout, b"".join(iter(screen.heard, b"")).decode()


def test_the_panel_and_chart_leave_the_rows_as_the_smallest_install_gives_them(model, tmp_path):
    plain, shown = on_a_terminal([sys.executable, "-c", SMALLEST_INSTALL, "stream", model, "-"])
    assert shown == "300 rows from 301 lines (300 used, 1 text, 0 damaged)\n"
    chart = tmp_path / "chart.png"
    rows, shown = on_a_terminal(
        [sys.executable, "-m", "rbfedge.tools", "stream", model, "-", "--plot-file", chart]
    )
    assert rows == plain
    for adapt in ("off", "sgd"):
        errors = Y[:300] - Predictor(tank_model(), adapt).run(U[:300], Y[:300])
        assert f"{np.sqrt(np.nanmean(errors**2)):#.5g}" in shown
    assert chart.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no port or file nowhere"),
        (["-"], "standard input is empty"),
        (["-", "--save", "tank.msgpack"], "is an input of this command"),
        (["-", "--write-back"], "is no port"),
        (["tank.msgpack"], "neither text nor frames"),
    ],
)
def test_bad_input_gets_one_line(model, arguments, message):
    done = rbfedge("stream", model, *arguments, input="", cwd=model.parent)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr
