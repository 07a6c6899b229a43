"""A small model, its samples, and a pseudo-terminal to send them through."""

import contextlib
import dataclasses
import functools
import os
import time

import numpy as np
import pytest

from rbfedge.tools.plants import Tank
from rbfedge.trainer import fit

needs_pty = pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs pseudo-terminals")


@functools.cache
def tank_model():
    u, y = Tank().log(400)
    model = fit(u, y, method="multiscale", output_lags=2, input_lags=2, centres=10, units=6)
    return model.replace(
        inputs=[dataclasses.replace(model.inputs[0], name="u")],
        outputs=[dataclasses.replace(model.outputs[0], name="y")],
        sample_time=Tank.sample_time,
    )


def worn_tank(samples):
    return Tank(seed=1, drift=0.2, drift_samples=50).log(samples)


def csv_of(u, y, header=b"u,y\n"):
    rows = (",".join(map(repr, row)) + "\n" for row in np.hstack([u, y]).tolist())
    return header + "".join(rows).encode()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Cable:
    """The board's end of a pseudo-terminal that keeps what is sent before a host opens it."""

    def __init__(self, link=None):
        import tty

        self.fd, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.name, self._link = os.ttyname(self._slave), link
        if link:
            link.symlink_to(self.name)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self._link:
            self._link.unlink()
        os.close(self.fd)
        os.close(self._slave)

    def send(self, data):
        while data:
            data = data[os.write(self.fd, data) :]

    def heard(self):
        """What the host has sent since the last call."""
        os.set_blocking(self.fd, False)
        data = b""
        with contextlib.suppress(BlockingIOError):
            data = os.read(self.fd, 65536)
        os.set_blocking(self.fd, True)
        return data
