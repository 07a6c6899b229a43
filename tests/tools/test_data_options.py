import argparse

import pytest

from rbfedge.runtime import RbfEdgeError
from rbfedge.tools.commands.data_options import add_data_options, read_records
from tests.trainer.reading.logs import assert_exact, text

LOG = text("ms,pwm,rpm [1/min],\x1b[2Jnote", "{ms},{u},{y},x")
ROLES = ["--inputs", "pwm", "--outputs", "rpm"]


def records(folder, contents, options):
    paths = [folder / f"{k}.csv" for k in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_text(content)
    parser = argparse.ArgumentParser()
    add_data_options(parser)
    return read_records(paths, parser.parse_args(options))


def test_it_says_what_was_read_on_stderr(tmp_path, capsys):
    records(tmp_path, [LOG], ROLES)
    out, err = capsys.readouterr()
    assert out == ""
    assert "120 samples, one every 0.25 s: pwm -> rpm [1/min]" in err
    assert r"columns not used: \x1b[2Jnote" in err


def test_several_files_are_read_alike(tmp_path):
    _, second = records(tmp_path, [LOG, text("RPM,PWM", "{y},{u}")], ROLES)
    assert_exact(second)
    assert second.output_names == ("rpm",)


@pytest.mark.parametrize(
    ("other", "message"),
    [(text("ms,rpm,pwm", "{ms},{y},{u}"), "has rpm -> pwm"), (LOG.replace("ms", "us"), "sampled")],
    ids=["columns", "rate"],
)
def test_unlike_files_are_refused(tmp_path, other, message):
    with pytest.raises(RbfEdgeError, match=message):
        records(tmp_path, [LOG, other], ["--inputs", "2", "--outputs", "3"])
