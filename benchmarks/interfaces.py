"""Start-up, the commands from end to end, export, and the exported C on this computer."""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import emlearn
import numpy as np

from benchmarks.common import best_times, show
from benchmarks.firmware_peers import LAGS, emlearn_networks, plain_c
from rbfedge.firmware_export import build_header
from rbfedge.tools.plants import Tank
from rbfedge.trainer import fit

LOOP = """
void run(long rows, const float *u, const float *y, float *y_hat)
{
    peer_state s;
    peer_init(&s);
    for (long t = 0; t < rows; t++)
        peer_step(&s, u + t, y + t, y_hat + t);
}
"""
FLAGS = ("-O2", "-O3 -march=native -ffast-math")
COMMANDS = (
    "--help",
    "train {log} --method linear -o linear.msgpack",
    "train {log} --method multiscale -o multiscale.msgpack",
    "evaluate model.msgpack {log}",
    "stream model.msgpack {log}",
    "inspect model.msgpack",
    "export model.msgpack -o model.h",
    "export model.msgpack -o model.h --precision fixed",
)


def python(folder, *args):
    return lambda: subprocess.run(
        [sys.executable, *args], cwd=folder, check=True, capture_output=True
    )


def commands(folder, model, u, y):
    """Whole commands, beside starting NumPy and beside only loading the log with pandas."""
    model.save(folder / "model.msgpack")
    for rows in (1000, 1_000_000):
        table = np.resize(np.hstack([u, y]), (rows, 2))
        np.savetxt(folder / f"{rows}.csv", table, "%.5g", ",", header="u,y", comments="")
    lines = []
    for command in COMMANDS:
        for rows in (1000, 1_000_000) if "{log}" in command else [None]:
            ours = python(folder, "-m", "rbfedge.tools", *command.format(log=f"{rows}.csv").split())
            peer = f"import pandas; pandas.read_csv('{rows}.csv')" if rows else "import numpy"
            seconds, base = best_times(ours, python(folder, "-c", peer), rounds=3)
            name = command.split(" -o ")[0].replace(" model.msgpack", "").replace(" {log}", "")
            name += " --precision fixed" * command.endswith("fixed")
            beside = "`pandas.read_csv`" if rows else "`import numpy`"
            lines.append(
                [f"`{name}`", f"{rows:,}" if rows else "", seconds, beside, seconds / base]
            )
    show(["Command", "Rows", "Seconds", "Beside a process that only runs", "Ours / its"], lines)


def compiled(folder, text, flags):
    """The loop over a header's step, as a function of float32 arrays."""
    source = Path(tempfile.mkdtemp(dir=folder)) / "loop.c"
    source.write_text(text + LOOP)
    library = source.with_suffix(".so")
    command = ["cc", *flags.split(), f"-I{emlearn.includedir}", "-shared", "-fPIC", source]
    subprocess.run([*command, "-o", library, "-lm"], check=True, capture_output=True)
    run = ctypes.CDLL(str(library)).run
    run.argtypes = [ctypes.c_long, *[np.ctypeslib.ndpointer(np.float32)] * 3]
    return run


def c_on_the_host(folder, model, u, y):
    """Nanoseconds a step."""
    sources = {
        "plain C, expf": plain_c(model),
        "emlearn, a ReLU network": emlearn_networks(model, u, y)[0],
        "rbfedge float, adapt off": build_header(model, "peer", adapt="off"),
        "rbfedge float, adapt sgd": build_header(model, "peer"),
    }
    arrays = [u.astype(np.float32), y.astype(np.float32), np.empty(len(y), np.float32)]
    columns = []
    for flags in FLAGS:
        loops = [compiled(folder, source.text, flags) for source in sources.values()]
        seconds = best_times(*(lambda run=run: run(len(y), *arrays) for run in loops), rounds=15)
        columns.append([round(each / len(y) * 1e9) for each in seconds])
    show(["Step", *(f"ns, `{flags}`" for flags in FLAGS)], zip(sources, *columns, strict=True))


def main():
    u, y = Tank().log(5000)
    model = fit(u, y, method="gradient", output_lags=LAGS, input_lags=LAGS, units=32, epochs=20)
    with tempfile.TemporaryDirectory() as name:
        commands(Path(name), model, u, y)
        c_on_the_host(Path(name), model, u, y)


if __name__ == "__main__":
    main()
