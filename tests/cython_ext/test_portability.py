"""The step core under other compilers, on Arm, and on an x86 CPU with no AVX."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from rbfedge.runtime import Predictor
from rbfedge.runtime.layout import lay_out
from rbfedge.runtime.learning import Rule
from tests import oracle
from tests.support import ROOT, require

# A compiler with its flags, and what runs its output.
BUILDS = {
    "aarch64": (["aarch64-linux-gnu-gcc", "-O2", "-static"], ["qemu-aarch64"]),
    "clang": (["clang", "-O2"], []),
    "plain C99": (["gcc", "-std=c99", "-pedantic-errors", "-DRBF_PLAIN"], []),
    "sanitized": (["gcc", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"], []),
}


@pytest.fixture(scope="module", params=BUILDS)
def run_core(request, tmp_path_factory):
    compiler, emulator = BUILDS[request.param]
    require(compiler[0], *emulator)
    program = tmp_path_factory.mktemp("core") / "step"
    source = ROOT / "tests/cython_ext/step_main.c"
    subprocess.run([*compiler, f"-I{ROOT}/cython_ext", source, "-lm", "-o", program], check=True)

    def execute(*args, data=b""):
        env = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
        return subprocess.check_output([*emulator, program, *args], input=data, env=env)

    lanes, *names = execute("fields").decode().split()

    def run(model, rule, u, y):
        layout = lay_out(model, rule, int(lanes))
        parts = []
        for name in names:
            table = layout.tables.get(name)
            parts += (
                [np.int32(layout.sizes.get(name, 0))]
                if table is None
                else [np.int32(table.size), table]
            )
        parts += [np.int32(len(y)), np.int32(len(u) - len(y)), u, y]
        return np.frombuffer(execute(data=b"".join(p.tobytes() for p in parts))).reshape(len(u), -1)

    return run


def test_the_core_matches_the_oracle_and_learns_as_the_host_does(run_core):
    for seed, shape in enumerate([{}] * 24 + [{"outputs": n} for n in (5, 8, 9, 17)]):
        model, rng = oracle.random_model(seed, **shape), np.random.default_rng(seed)
        n_u, n_y = len(model.inputs), len(model.outputs)
        u, y = rng.normal(size=(80, n_u)), rng.normal(size=(60, n_y))
        frozen = run_core(model, Rule("off"), u, y)
        np.testing.assert_allclose(frozen, oracle.run(model, u, y), rtol=0, atol=1e-10)

        model = model.replace(sensitivity=np.ones((n_y, 2 * n_u)))
        rule = ["sgd", "rls"][seed % 2], ["none", "centres", "full"][seed % 3]
        learnt, expected = (
            run_core(model, Rule(*rule), u, y),
            Predictor(model, *rule).run(u[:60], y),
        )
        np.testing.assert_allclose(learnt[model.warmup : 60], expected[model.warmup :], atol=1e-9)


@pytest.mark.parametrize("build", ["aarch64", "clang", "plain C99"])
def test_a_shaped_core_compiles_without_a_warning(build):
    compiler = BUILDS[build][0]
    require(compiler[0])
    shape = ["-DRBF_SHAPE=RBF_TINY_NETWORK", "-DRBF_LOOPS=rbf_loops_TINY_NETWORK"]
    flags = ["-Wall", "-Werror", "-Wno-unused", "-fsyntax-only", f"-I{ROOT}/cython_ext", "-xc"]
    subprocess.run([*compiler, *shape, *flags, ROOT / "cython_ext/shaped.h"], check=True)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is about x86 CPUs")
def test_the_build_runs_on_a_cpu_without_avx():
    require("qemu-x86_64")
    script = """
import numpy as np
from rbfedge.cython_ext.dispatch import available, kernel
from tests import oracle
assert available("stepper") == ["base"]
kernel("selection"), kernel("sensitivity")
model, u = oracle.random_model(1, inputs=1, outputs=1, units=13), np.linspace(0, 1, 30)[:, None]
assert np.allclose(model.simulate(u, u[:1])[1:], oracle.run(model, u, u[:1])[1:])
"""
    # A BLAS kernel that the environment forces would not run there.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("OPENBLAS", "RBFEDGE_ISA"))}
    command = ["qemu-x86_64", "-cpu", "Nehalem", sys.executable, "-c", script]
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
