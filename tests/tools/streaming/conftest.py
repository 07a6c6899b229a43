import subprocess

import pytest

from tests.runtime.stream.rig import tank_model
from tests.support import COMMAND


@pytest.fixture
def model(tmp_path):
    tank_model().save(tmp_path / "tank.msgpack")
    return tmp_path / "tank.msgpack"


@pytest.fixture
def start():
    """Starts the command, and kills it after the test if it still runs."""
    started = []

    def start(*args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        started.append(subprocess.Popen([*COMMAND, *map(str, args)], **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
