"""A board's output with faults in it, and what a reader should make of it.

Sample k is (u, y) = (k, k + 0.5), so every row shows which sample it is and whether it is whole.
"""

import random
from collections import Counter

PERIOD = 1000  # ms; large, so that long runs pass the wrap at 2^32
FORMS = {
    "csv": (b"u,y\n", b"%(u)b,%(y)b\n"),
    "timed csv": (b"ms,u,y\r\n", b"%(ms)d,%(u)b,%(y)b\r\n"),
    "labelled": (b"", b"u:%(u)b y:%(y)b\n"),
    "json": (b"", b'{"y":%(y)b,"ms":%(ms)d,"u":%(u)b}\n'),
    "teleplot": (b"", b">u:%(u)b\n>y:%(y)b\n"),
}
BOOT = b"ets Jul 29 2019 12:21:46\nrst:0x1 (POWERON_RESET),boot:0x13\nload:0x3fff0030,len:4\n"
HARMLESS = ["message", "blank", "nan"]
LOSSES = ["noise", "cut", "merged", "overlong", "bad digit", "glued", "reboot"]
NOISE = bytes(set(range(256)) - set(b"\r\n"))


class FaultyBoard:
    """Counts the `faults` it made, and the samples that stayed `intact`."""

    def __init__(self, form, seed, share):
        self._header, self._form = FORMS[form]
        self._rng, self._share = random.Random(seed), share
        self._kinds = HARMLESS + LOSSES + ["dropped"] * (b"ms" in self._form)
        self._number = self._booted = 0
        self._calm = 5  # samples until the next fault may come
        self.faults, self.intact = Counter(), 0

    def sample(self, k):
        """The text of sample k's input and output."""
        return b"%d" % k, b"%d.5" % k

    def emit(self, count):
        """The bytes of the next `count` samples, or faults in their place. The last is whole."""
        pieces = [self._header] if self._number == 0 else []
        for left in reversed(range(count)):
            self._calm -= 1
            if self._calm < 0 < left and self._rng.random() < self._share:
                pieces.append(self._fault(self._rng.choice(self._kinds)))
                self._calm = 3
            else:
                pieces.append(self._whole())
        return b"".join(pieces)

    def end_of_a_line(self):
        """What comes first when a port is plugged in."""
        self._calm = 3
        return self._line()[-4:]

    def skip_to_wrap(self):
        """Set the clock so that it wraps soon."""
        self._booted = self._number - 2**32 // PERIOD + 20

    def _line(self, y=None):
        k, self._number = self._number, self._number + 1
        ms = (k - self._booted) * PERIOD % 2**32
        u, measured = self.sample(k)
        return self._form % {b"ms": ms, b"u": u, b"y": y or measured}

    def _whole(self, y=None):
        self.intact += 1
        return self._line(y)

    def _fault(self, kind):
        self.faults[kind] += 1
        if kind == "nan":
            return self._whole(self._rng.choice([b"nan", b"inf", b"ovf"]))
        if kind in HARMLESS:
            return (b"wifi: still connected\n" if kind == "message" else b"\n") + self._whole()
        if kind == "bad digit":
            return self._line(b"1#.5")
        line = self._line()
        if kind == "reboot":
            self._booted = self._number
            return BOOT + self._header
        if kind == "merged":
            return line.replace(b"\n", b"").replace(b"\r", b"") + self._line()
        return {
            "noise": b"\xfe" + bytes(self._rng.choices(NOISE, k=30)) + b"\n",
            "cut": line[:1] + b"\n",
            "overlong": b"9" * 20_000 + b"\n",
            "glued": line.rstrip(b"}\r\n") + b"wifi: lost\n",
            "dropped": b"",
        }[kind]
