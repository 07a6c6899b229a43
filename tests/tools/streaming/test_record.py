import numpy as np
import pytest

from rbfedge.tools.cli import main
from rbfedge.tools.plants import Tank
from tests.runtime.stream.rig import Cable, needs_pty, wait_for

pytestmark = needs_pty


def record(*args):
    return main(["record", *map(str, args)])


def test_record_drives_the_simulated_plant(start, tmp_path):
    port = start("plant", "--rate", 500, "--noise", 0).stdout.readline().decode().strip()
    log = tmp_path / "log.csv"
    assert record(port, "-o", log, "--drive", "u=0.2:0.4", "--hold", 5, "--samples", 300) == 0
    rows = np.genfromtxt(log, delimiter=",", names=True)
    assert np.array_equal(rows["ms"], 5000 * np.arange(300))
    driven = rows["u"][np.argmax(rows["u"] <= 0.4) :]
    assert driven.min() >= 0.2
    assert driven.max() <= 0.4
    assert np.ptp(driven) > 0
    np.testing.assert_allclose(rows["y"], Tank(noise=0).respond(rows["u"])[:, 0], atol=0.01)


@pytest.mark.parametrize(("limits", "rest"), [("-1:1", b"0"), ("2:3", b"2"), ("2:3:0.5", b"0.5")])
def test_a_signal_keeps_the_log_and_leaves_the_input_at_rest(start, tmp_path, limits, rest):
    log = tmp_path / "log.csv"
    with Cable() as cable:
        process = start("record", cable.name, "-o", log, "--drive", f"u={limits}")
        cable.send(b"u,y\n1,2\n3,4\n5\xff\n6,7\n8,")
        wait_for(lambda: log.exists() and b"7" in log.read_bytes())
        process.terminate()
        assert process.wait(60) == 0
        *_, driven, last = cable.heard().splitlines()
    assert driven != last == b"u:" + rest
    assert log.read_bytes() == b"u,y\n1,2\n3,4\n,\n6,7\n"


def test_an_input_that_the_board_does_not_report_is_not_driven(tmp_path, capsys):
    with Cable() as cable:
        cable.send(b"u:1,y:2\n" * 5)
        assert record(cable.name, "-o", tmp_path / "log.csv", "--drive", "pwm=0:9") == 1
        assert set(cable.heard().split()) == {b"pwm:0"}
    assert "reports u, y but no pwm" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_no_file_is_replaced_unasked_or_for_nothing(tmp_path):
    log, empty = tmp_path / "log.csv", tmp_path / "empty.txt"
    log.write_text("u,y\n1,2\n")
    empty.touch()
    assert record(empty, "-o", log) == record(empty, "-o", log, "--force") == 1
    assert record(log, "-o", log, "--force") == 1
    assert log.read_text() == "u,y\n1,2\n"


def test_a_full_disk_leaves_whole_rows(start, tmp_path):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    log = tmp_path / "log.csv"
    with Cable() as cable:
        process = start("record", cable.name, "-o", log, preexec_fn=limit)
        cable.send(b"u,y\n" + b"1,234\n" * 5)
        wait_for(lambda: log.exists() and log.stat().st_size == 34)
        cable.send(b"1,234\n" * 50)
        assert b"it keeps 5 samples" in process.communicate(timeout=60)[1]
    assert log.read_bytes() == b"u,y\n" + b"1,234\n" * 5
