"""The loops that an engineer would write instead of `rbfedge stream`.

Run as `python -m benchmarks.streaming_peers LOOP PORT WEIGHTS.npz`. Each reads `u,y` lines and
prints a row for each. None has a guard, a forecast, or a check on its lines.
"""

import os
import select
import sys

import numpy as np
import serial


def echo(port, _):
    """The least that any program can do: pass the bytes on."""
    while True:
        os.write(1, port.read(1) + port.read(port.in_waiting))


def bare_echo(port, _):
    """The same without pyserial's reads."""
    fd = port.fileno()
    while select.select([fd], [], [])[0]:
        os.write(1, os.read(fd, 65536))


def readline_numpy(port, arrays):
    lags, centres, sharpness, (weights,) = arrays
    x = np.zeros(centres.shape[1])
    while True:
        u, y = map(float, port.readline().split(b","))
        phi = np.append(np.exp(-((x - centres) ** 2).sum(axis=1) * sharpness), 1.0)
        y_hat = weights @ phi
        weights += 0.1 * (y - y_hat) / (phi @ phi) * phi
        x[1:] = x[:-1]
        x[0], x[lags] = y, u
        print(u, y, y_hat, sep=",", flush=True)


def bulk_numba(port, arrays):
    """Reads all that waits, parses it with NumPy, steps in one compiled loop, writes once."""
    from benchmarks.peers import run

    lags, *parameters = arrays
    unfinished = b""
    while True:
        text, _, unfinished = (unfinished + port.read(max(port.in_waiting, 1))).rpartition(b"\n")
        if text:
            rows = np.fromstring(text.replace(b"\n", b","), sep=",").reshape(-1, 2)
            y_hat = run(rows[:, :1], rows[:, 1:], int(lags), *parameters, 0.1)
            cells = np.hstack([rows, y_hat]).ravel().tolist()
            sys.stdout.write("%r,%r,%r\n" * len(rows) % tuple(cells))
            sys.stdout.flush()


if __name__ == "__main__":
    loop, name, weights = sys.argv[1:]
    port = serial.Serial(name)
    print("ready", flush=True)
    globals()[loop](port, list(np.load(weights).values()))
