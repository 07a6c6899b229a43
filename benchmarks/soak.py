"""Ten million faulty lines through a pseudo-terminal and `rbfedge stream`. Needs Linux.

Every row is checked against what was sent, the port is unplugged now and then, and checkpoints
are written all along. The plant is a worn tank, so the model has something to learn.
`--quick` sends a tenth as many.
"""

import io
import json
import math
import os
import select
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas

from benchmarks.common import show
from rbfedge.runtime import load
from tests.runtime.stream.faults import FaultyBoard
from tests.runtime.stream.rig import Cable, tank_model, worn_tank
from tests.support import COMMAND

BLOCK = 20_000  # samples that are sent before their rows are checked
PLUGS = 5
FAULTY_SHARE = 0.002


class TankBoard(FaultyBoard):
    """Repeats a record, in hundredths. The next eight decimals of each value number the sample."""

    def __init__(self, form, u, y):
        super().__init__(form, seed=0, share=FAULTY_SHARE)
        self.hundredths = np.rint(100 * np.hstack([u, y])).astype(np.int64)
        self._texts = [(b"%.2f" % a, b"%.2f" % b) for a, b in self.hundredths / 100]

    def sample(self, k):
        u, y = self._texts[k % len(self._texts)]
        return b"%b%08d" % (u, k), b"%b%08d" % (y, k)

    def identify(self, values):
        """The sample number of each row of `values` (N, 2), and whether it is that sample."""
        digits = np.rint(values * 1e10)
        k = (digits[:, 0] % 10**8).astype(np.int64)
        sent = self.hundredths[k % len(self.hundredths)] * 10**8 + k[:, None]
        return k, ((digits == sent) | np.isnan(digits)).all(axis=1)


class Soak:
    """One process on one line format."""

    def __init__(self, board, folder):
        self.board, self.port = board, folder / "port"
        self.lines = self.rows = self.wrong = self.unmarked = self.false_breaks = 0
        self.board.skip_to_wrap()
        self.memory, self._last, self._process = [], -1.0, None
        tank_model().replace(sample_time=1.0).save(folder / "model")
        options = ["--json", "--save", folder / "learnt", "--save-every", "0.2"]
        self._command = [*COMMAND, "stream", folder / "model", self.port, *options]

    def run(self, samples):
        """Send at least so many `samples`, and return the counts that the stream reports."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
        for _ in range(PLUGS):
            with Cable(self.port) as cable:
                os.set_blocking(cable.fd, False)
                if self._process:
                    self._exchange(cable, self.board.end_of_a_line(), 0)
                self._process = self._process or subprocess.Popen(self._command, **pipes)
                for _ in range(math.ceil(samples / PLUGS / BLOCK)):
                    self._check(
                        self._exchange(cable, self.board.emit(BLOCK), self.board.intact - self.rows)
                    )
                self.memory.append(self._resident())
        self._process.terminate()
        return json.loads(self._process.communicate()[1].splitlines()[-1])

    def _exchange(self, cable, data, rows):
        self.lines += data.count(b"\n")
        out, data, received = self._process.stdout, memoryview(data), []
        rows += rows > 0 and self.rows == 0  # the header
        while data or rows > 0:
            readable, writable, _ = select.select([out], [cable.fd] * bool(data), [], 60)
            if readable:
                received.append(out.read(1 << 20) or sys.exit("the stream ended early"))
                rows -= received[-1].count(b"\n")
            elif writable:
                data = data[os.write(cable.fd, data[:65536]) :]
            else:
                sys.exit(f"{rows} rows never came")
        return b"".join(received)

    def _check(self, text):
        table = pandas.read_csv(io.BytesIO(text), header=None, skiprows=int(self.rows == 0))
        k, right = self.board.identify(table.iloc[:, -5:-3].to_numpy())
        status = table.iloc[:, -1]
        lost = np.diff(k, prepend=self._last) != 1
        marked = status.isin(
            [word for word in status.unique() if "gap" in word or "reboot" in word]
        )
        self.wrong += int((~right).sum())
        self.unmarked += int((lost & ~marked).sum())
        self.false_breaks += int((marked & ~lost).sum())
        self.rows, self._last = self.rows + len(table), k[-1]

    def _resident(self):
        pages = int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def error(model, u, y):
    return np.sqrt(np.nanmean((model.predict(u, y) - y) ** 2))


def main():
    scale = 0.1 if "--quick" in sys.argv else 1
    plan = {"timed csv": 6e6, "csv": 1e6, "labelled": 1e6, "json": 1e6, "teleplot": 1e6}
    rows, sound, record = [], True, worn_tank(5000)
    for form, samples in plan.items():
        with tempfile.TemporaryDirectory() as folder:
            soak = Soak(TankBoard(form, *record), Path(folder))
            counts = soak.run(samples * scale)
            learnt = error(load(Path(folder, "learnt")), *record) / error(tank_model(), *record)
        unaccounted = soak.lines - counts["used"] - counts["text"] - counts["damaged"]
        errors = [
            unaccounted,
            soak.board.intact - soak.rows,
            soak.wrong,
            soak.unmarked,
            soak.false_breaks,
        ]
        growth = soak.memory[-1] - soak.memory[0]
        sound &= not any(errors) and growth < 5 and learnt < 1 and counts["reconnects"] >= PLUGS - 1
        sent = [f"{soak.lines:,}", f"{soak.board.faults.total():,}"]
        memory = f"{soak.memory[0]:.1f} to {soak.memory[-1]:.1f}"
        rows.append([form, *sent, *errors, memory, f"{learnt:.2f}"])
    header = ["Format", "Lines", "Faults", "Lines unaccounted", "Intact samples lost"]
    header += ["Wrong samples", "Unmarked losses", "False breaks", "Memory, MB"]
    show([*header, "Error, learnt / trained"], rows)
    return not sound


if __name__ == "__main__":
    sys.exit(main())
