"""Past each limit the refusal comes before the work, so it takes little time and memory."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import gzip, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (3 << 30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30,) * 2)
import numpy as np
from rbfedge.firmware_export import build_header
from rbfedge.runtime import Model, Predictor, RbfEdgeError, load
from rbfedge.trainer import evaluate, fit, read_record

u, y = np.random.default_rng(0).normal(size=(2, 3000))
model = fit(u, y, method="linear")

def sparse(name, start, size):
    with open(name, "wb") as file:
        file.write(start)
        file.truncate(size)
    return name

def bomb():
    block = gzip.compress(b"1,2\\n" * (4 << 20))
    with open("bomb.csv.gz", "wb") as file:
        file.write(block * 500)
    return file.name

def wide():
    with open("wide.csv", "w") as file:
        file.write(("1," * 5000 + "1\\n") * 3)
    return file.name

def network(units):
    return Model.from_units(np.zeros((units, 1)), 1, np.ones(units), output_lags=[1])

model.save("model.msgpack")
for call in sys.argv[1:]:
    try:
        eval(call)
    except RbfEdgeError as error:
        print(error)
    else:
        print("accepted")
"""
# A call past a limit, and what its refusal must say.
CALLS = {
    "load(sparse('big.msgpack', open('model.msgpack', 'rb').read(), 8 << 30))": "512 MB",
    "read_record(sparse('big.csv', b'u,y', 8 << 30))": "1024 MiB",
    "read_record(bomb())": "1024 MiB",
    "read_record(wide())": "4,096",
    "network(5000)": "4096",
    "fit(np.broadcast_to(u[0], 10**9), np.broadcast_to(y[0], 10**9))": "200,000,000",
    "fit(np.tile(u, (65, 1)).T, y)": "64",
    "fit(u, y, input_lags=10**9)": "000",
    "fit(u, y, max_units=10**9)": "max_units",
    "fit(u, y, method='multiscale', units=10**9)": "units",
    "fit(u, y, method='multiscale', centres=10**9)": "centres",
    "fit(u, y, method='multiscale', scales=(10**6, 10**6))": "scales",
    "fit(u, y, method='linear', noise_lags=50, noise_degree=8)": "terms",
    "fit(u, y, method='gradient', epochs=10**9)": "epochs",
    "evaluate(model, u, y, horizon=10**9)": "horizon",
    "model.predict(u, y, horizon=10**9)": "100,000",
    "Predictor(model).forecast(10**12)": "100,000,000",
    "build_header(network(4000), 'big', adapt='rls')": "250,000",
}


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_every_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *CALLS],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread reserves address space
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for (call, expected), refusal in zip(CALLS.items(), done.stdout.splitlines(), strict=True):
        assert expected in refusal, call
