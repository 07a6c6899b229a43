"""Runs the commands and the code that the docs show, and follows their links."""

import doctest
import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from rbfedge.tools.plants import Tank
from rbfedge.trainer import fit, read_record
from tests.support import COMMAND, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCES = [
    path
    for name in ("runtime", "trainer", "firmware_export", "tools")
    for path in sorted((ROOT / name).rglob("*.py"))
]


def blocks(page):
    """A page's runnable blocks. Those that need hardware or a long time are fenced `console`."""
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def short_name(path):
    return path.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The files that the docs take for granted, and an `rbfedge` for the shell to find."""
    folder = tmp_path_factory.mktemp("docs")
    rows = np.column_stack([Tank.sample_time * np.arange(600), *Tank().log(600)])
    np.savetxt(folder / "log.csv", rows, "%.6g", ",", header="time,u,y", comments="")
    fit(read_record(folder / "log.csv"), effort="quick").save(folder / "tank.msgpack")
    (folder / "bin").mkdir()
    (folder / "bin/rbfedge").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    (folder / "bin/rbfedge").chmod(0o755)
    return folder


@pytest.mark.skipif(os.name != "posix", reason="the docs' commands are for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=short_name)
def test_what_a_page_shows_works(page, examples, tmp_path):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    script = "import subprocess as _shell\n" + "".join(
        code if language == "python" else f"_shell.run(['sh', '-ec', {code!r}], check=True)\n"
        for language, code in blocks(page)
    )
    (tmp_path / "page.py").write_text(script, "utf-8")
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "source", [path for path in SOURCES if ">>> " in path.read_text("utf-8")], ids=short_name
)
def test_the_examples_in_docstrings_work(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = short_name(source.with_suffix("")).replace("/", ".").removesuffix(".__init__")
    assert doctest.testmod(importlib.import_module(f"rbfedge.{name}")).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=short_name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
