from rbfedge.runtime import load
from rbfedge.trainer import read_record
from tests.support import rbfedge


def test_the_demo_takes_the_whole_path(tmp_path):
    done = rbfedge("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    errors = {
        words[0]: [float(word) for word in words[2:]]
        for words in map(str.split, done.stdout.splitlines())
        if words[1:2] == ["pump"]
    }
    assert errors["healthy"][1] < 1.05 * errors["healthy"][0]
    assert errors["worn"][1] < 0.5 * errors["worn"][0]

    folder = tmp_path / "demo-output"
    assert load(folder / "tank.msgpack").sample_time == read_record(folder / "tank.csv").sample_time
    assert (folder / "tank.png").read_bytes().startswith(b"\x89PNG")
    assert "tank_step(" in (folder / "tank.h").read_text()
