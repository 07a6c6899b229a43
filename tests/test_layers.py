"""Each folder imports only those that it builds on, and the runtime stays light."""

import ast
import importlib.util
import subprocess
import sys

import pytest

from tests.oracle import random_model
from tests.support import ROOT

BUILDS_ON = {
    "cython_ext": set(),
    "runtime": {"cython_ext"},
    "trainer": {"runtime", "cython_ext"},
    "firmware_export": {"runtime", "cython_ext"},
    "tools": {"trainer", "firmware_export", "runtime", "cython_ext"},
}
RUNTIME_LIBRARIES = {"numpy", "msgpack", "serial"}


def imports(folder):
    """The absolute name of everything that the folder's modules import, anywhere in them."""
    for path in (ROOT / folder).rglob("*.py"):
        package = ".".join(["rbfedge", *path.parent.relative_to(ROOT).parts])
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", BUILDS_ON)
def test_a_folder_imports_only_what_it_builds_on(folder):
    used = {name.split(".")[1] for name in imports(folder) if name.startswith("rbfedge.")}
    assert used - {folder} == BUILDS_ON[folder]


def test_the_runtime_needs_three_libraries():
    used = {name.split(".")[0] for name in imports("runtime")}
    assert used - sys.stdlib_module_names - {"rbfedge"} == RUNTIME_LIBRARIES


def test_streaming_a_file_loads_no_other_library_and_no_posix_module(tmp_path):
    random_model(0, inputs=1, outputs=1).save(tmp_path / "model.msgpack")
    (tmp_path / "log.csv").write_text("u1,y1\n" + "1,2\n" * 30)
    script = f"""
import sys
import numpy, serial  # they choose their own system modules
for name in ("fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"):
    sys.modules[name] = None
sys.platform = "elsewhere"
before = set(sys.modules)
from rbfedge.tools.cli import main
assert main(["stream", "model.msgpack", "log.csv"]) == 0
files = {{name: getattr(sys.modules[name], "__file__", None) for name in set(sys.modules) - before}}
loaded = {{name.split(".")[0] for name, file in files.items() if file}} - sys.stdlib_module_names
assert loaded <= {RUNTIME_LIBRARIES | {"rbfedge"}}, loaded
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert len(done.stdout.splitlines()) == 31


def test_a_linear_fit_loads_no_library_that_it_does_not_use(tmp_path):
    rows = (f"{k / 10},{k % 7},{k % 5}\n" for k in range(100))
    (tmp_path / "log.csv").write_text("time,u,y\n" + "".join(rows))
    script = """
import sys
from rbfedge.tools.cli import main
assert main(["train", "log.csv", "-o", "model.msgpack", "--method", "linear"]) == 0
assert not (loaded := {"joblib", "matplotlib", "scipy"} & set(sys.modules)), loaded
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
