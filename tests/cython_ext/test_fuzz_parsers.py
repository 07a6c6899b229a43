"""The parsers under the address and undefined-behaviour sanitizers."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from rbfedge.tools.plants.formats import frame
from tests.support import ROOT, require

ROUNDS = os.environ.get("RBFEDGE_FUZZ_ROUNDS", "3000")
DIRECTIVES = "binding=False,boundscheck=False,cdivision=True,wraparound=False"


@pytest.mark.skipif(sys.platform != "linux", reason="preloads gcc's sanitizer")
def test_mutated_input_breaks_no_parser(tmp_path):
    require("gcc")

    def run(*command, **options):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout.strip()

    sources = "".join(f'include "{name}.pyx"\n' for name in ("lines", "frames", "clock", "rows"))
    (tmp_path / "sanitized.pyx").write_text(sources)
    run(
        sys.executable,
        "-m",
        "cython",
        "-3",
        "-X",
        DIRECTIVES,
        f"-I{ROOT}/cython_ext",
        "sanitized.pyx",
    )
    flags = (
        "-shared -fPIC -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
    )
    headers = [f"-I{sysconfig.get_path('include')}", f"-I{np.get_include()}"]
    run("gcc", *flags.split(), *headers, "sanitized.c", "-o", "sanitized.so")
    environment = os.environ | {
        "ASAN_OPTIONS": "detect_leaks=0",
        "LD_PRELOAD": run("gcc", "-print-file-name=libasan.so"),
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": str(tmp_path),
    }
    script = Path(__file__).with_name("fuzz_parsers.py")
    found = run(sys.executable, script, ROUNDS, frame(7, [0, 1.5]).hex(), env=environment)
    assert min(map(int, found.split())) > 1000  # so the input reached the code past the checks
