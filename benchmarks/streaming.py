"""Throughput, latency and start-up of `rbfedge stream`, over real pseudo-terminals. Needs Linux.

The model has 6 taps and 32 units, and learns by SGD with every guard on. Name parts
(throughput, formats, latency, start_up) to run only those.
"""

import contextlib
import dataclasses
import os
import select
import subprocess
import sys
import tempfile
import time
import tty
from pathlib import Path

import numpy as np

from benchmarks.common import ROOT, best_times, show
from benchmarks.peers import network, parameters
from rbfedge.tools.plants.formats import FORMATS

STREAM = [sys.executable, "-m", "rbfedge.tools", "stream"]
ROUNDS = 7


class Rig:
    """A program between a pseudo-terminal and a pipe, warmed up and waiting for lines."""

    def __init__(self, command, opening, is_peer):
        self.board, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self.board, False)
        command = [os.ttyname(self._slave) if word == "PORT" else word for word in command]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(command, cwd=ROOT, bufsize=0, **pipes)
        self.rows = self._process.stdout.fileno()
        if is_peer:
            self._process.stdout.readline()  # pyserial drops whatever comes before this
        self.exchange(b"".join(opening), len(opening) + (not is_peer))

    def exchange(self, data, rows):
        """The seconds from sending `data` until `rows` lines have come back."""
        data, start = memoryview(data), time.perf_counter()
        while rows > 0:
            ready = select.select([self.rows], [self.board] * bool(data), [], 60)
            if ready[0]:
                rows -= (os.read(self.rows, 1 << 20) or sys.exit("it ended early")).count(b"\n")
            elif ready[1]:
                data = data[os.write(self.board, data[:65536]) :]
            else:
                sys.exit(f"{rows} rows never came")
        return time.perf_counter() - start

    def round_trip(self, line):
        """The seconds from the last byte of one line to its row."""
        os.write(self.board, line[:-1])
        time.sleep(0.0004)
        while select.select([self.rows], [], [], 0)[0]:  # an echo has passed these bytes on
            os.read(self.rows, 4096)
        start = time.perf_counter()
        os.write(self.board, line[-1:])
        while not os.read(self.rows, 4096).endswith(b"\n"):
            pass
        return time.perf_counter() - start

    def cpu_time(self):
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def close(self):
        self._process.kill()
        self._process.communicate()
        os.close(self.board)
        os.close(self._slave)


class Bench:
    """The model, its files and its samples."""

    def __init__(self, folder):
        model, u, y = network(6, 32)
        self.model, self.weights = str(folder / "model.msgpack"), str(folder / "weights.npz")
        model.replace(outputs=[dataclasses.replace(model.outputs[0], name="y")]).save(self.model)
        np.savez(self.weights, *parameters(model))
        self.samples = np.hstack([u, y]).round(4).tolist()
        self.lines = [b"%r,%r\n" % (u, y) for u, y in self.samples]

    def ours(self, opening=None):
        opening = opening or [b"u,y\n" + self.lines[0], *self.lines[1:50]]
        return contextlib.closing(Rig([*STREAM, self.model, "PORT"], opening, is_peer=False))

    def peer(self, loop):
        command = [sys.executable, "-m", "benchmarks.streaming_peers", loop, "PORT", self.weights]
        return contextlib.closing(Rig(command, self.lines[:50], is_peer=True))


def throughput(bench):
    with (
        bench.ours() as ours,
        bench.peer("bulk_numba") as bulk,
        bench.peer("readline_numpy") as slow,
    ):
        loads = {ours: bench.lines * 50, bulk: bench.lines * 10, slow: bench.lines[:4000]}
        wall, cpu = dict.fromkeys(loads, np.inf), dict.fromkeys(loads, np.inf)
        for _ in range(ROUNDS):
            for rig, lines in loads.items():
                before = rig.cpu_time()
                wall[rig] = min(wall[rig], rig.exchange(b"".join(lines), len(lines)) / len(lines))
                cpu[rig] = min(cpu[rig], (rig.cpu_time() - before) / len(lines))
    names = {ours: "rbfedge stream", bulk: "bulk reads and Numba", slow: "readline() and NumPy"}
    header = [
        "From pty to CSV rows",
        "Lines/s",
        "Its time / ours",
        "CPU µs a line",
        "Its CPU / ours",
    ]
    rows = [
        [
            name,
            f"{1 / wall[rig]:,.0f}",
            wall[rig] / wall[ours],
            cpu[rig] * 1e6,
            cpu[rig] / cpu[ours],
        ]
        for rig, name in names.items()
    ]
    show(header, rows)


def formats(bench):
    rows = []
    for name, encode in FORMATS.items():
        samples = [encode(i, 10 * i, ["u", "y"], row) for i, row in enumerate(bench.samples * 10)]
        with bench.ours(samples[:50]) as rig:
            data, count = b"".join(samples[50:]), len(samples) - 50
            seconds = min(rig.exchange(data, count) for _ in range(ROUNDS))
        rows.append([name, f"{len(data) / count:.0f}", f"{count / seconds:,.0f}"])
    show(["Format, with a time or a counter", "Bytes per sample", "Samples/s"], rows)


def latency(bench, seconds=4):
    with bench.ours() as ours, bench.peer("echo") as echo, bench.peer("bare_echo") as bare:
        times = {ours: [], echo: [], bare: []}
        for block in range(seconds * 10):  # in turns of 0.1 s, so that load hits all alike
            for rig, taken in times.items():
                for line in bench.lines[100 * block : 100 * (block + 1)]:
                    due = time.perf_counter() + 0.001
                    taken.append(rig.round_trip(line))
                    time.sleep(max(due - time.perf_counter() - 6e-5, 0))
    tails = [np.percentile(taken, [50, 99]) * 1e6 for taken in times.values()]
    names = ["rbfedge stream", "echo loop on pyserial", "echo loop on select and os.read"]
    show(
        [
            "Last byte in to row out, at 1 kHz",
            "Median, µs",
            "99th percentile, µs",
            "rbfedge's over it",
        ],
        [
            [n, f"{a:.0f}", f"{b:.0f}", f"{tails[0][1] / b:.2f}x"]
            for n, (a, b) in zip(names, tails, strict=True)
        ],
    )


def start_up(bench):
    def first_prediction():
        start = time.perf_counter()
        with bench.ours():
            first.append(time.perf_counter() - start)

    first = []
    _, numpy = best_times(
        first_prediction, lambda: subprocess.run([sys.executable, "-c", "import numpy"], check=True)
    )
    show(
        ["Start-up", "ms", "Over NumPy's import"],
        [
            ["first streamed prediction", f"{min(first) * 1e3:.0f}", f"{min(first) / numpy:.2f}x"],
            ['python -c "import numpy"', f"{numpy * 1e3:.0f}", "1.00x"],
        ],
    )


if __name__ == "__main__":
    parts = [throughput, formats, latency, start_up]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for part in parts:
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(bench)
