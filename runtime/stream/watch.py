"""Noticing that a link is not what it should be, and saying so once."""

import math
import time
from collections.abc import Callable

from ..errors import RbfEdgeError
from ..names import is_count, seconds_per_tick
from .decoder import Decoder
from .prose import is_readable
from .sources import Source

__all__ = ["Watch"]

PATIENCE = 3.0  # seconds without a sample; an Arduino takes two to boot
RATE_TOLERANCE = 0.1
LONGEST_PREAMBLE = 20_000  # lines of a file before its first sample
_TICKS = (1.0, 1e-3, 1e-6)  # what a time column that names no unit may count in


class Watch:
    """Reports silence, noise, lines that are no samples, a wrong rate and constant breaks.

    `period` is the seconds between samples that the model expects. After `timeout` seconds
    without a sample, `check` raises the report instead.
    """

    def __init__(
        self,
        source: Source,
        decoder: Decoder,
        period: float | None,
        timeout: float | None,
        notify: Callable[[str], None],
    ) -> None:
        self._source, self._decoder, self._notify = source, decoder, notify
        self._period, self._timeout = period, timeout or math.inf
        self._unused = b""  # the last bytes since the last sample
        self._said: set[str] = set()
        self._sample_at = self._next_look = time.monotonic()
        self._spacing = 0.0
        self._first: tuple[float, int] | None = None

    def check(self, data: bytes, samples: int) -> None:
        """Take note of a read, which brought `data` and completed `samples`."""
        now = time.monotonic()
        if samples:
            self._spacing = now - self._sample_at if self._decoder.samples > samples else 0.0
            self._sample_at, self._unused = now, b""
            self._first = self._first or (now, self._decoder.samples)
            self._said.discard("stall")
        else:
            self._unused = (self._unused + data)[-256:]
        if now >= self._next_look:
            self._next_look = now + 0.25
            self._check_stall(now - self._sample_at)
            self.check_timing()

    def check_timing(self) -> None:
        """Compare the rate with the model's, and the breaks with the samples."""
        choice, counts = self._decoder.choice, self._decoder.counts
        if self._period and choice and choice.timed and not is_count(choice.names[0]):
            found = self._period_by_clock(self._period)
        else:
            found = self._period_by_arrival()
        if found and self._period and abs(found / self._period - 1) > RATE_TOLERANCE:
            self._say(
                "rate",
                f"samples come every {found:.3g} s but the model was trained on one every "
                f"{self._period:.3g} s; match the board's rate, or train again at this one",
            )
        if counts.samples >= 50 and 4 * (counts.gaps + counts.reboots) > counts.samples:
            cure = "check the link, and start the board's messages with #"
            if choice and choice.timed:
                cure = f"if {choice.names[0]} is not the time, give --time none"
            self._say("breaks", f"over a quarter of the samples follow a break; {cure}")

    def diagnosis(self) -> str:
        """Why no sample has come, and what to do about it."""
        name, live = self._source.name, self._source.live
        lines = self._unused.splitlines()[1:] or self._unused.splitlines()
        if 2 * sum(len(line) for line in lines if not is_readable(line)) > len(self._unused):
            if not live:
                return f"{name} is neither text nor frames; save it as CSV"
            return f"{name} sends noise, as at a wrong baud rate; give the board's rate with --baud"
        if self._decoder.text.objection:
            return str(self._decoder.text.objection)
        if live and not self._source.connected:
            return f"{name} is gone; check the cable and the board's power"
        if live and not self._unused:
            return f"{name} is silent; check that the board runs and prints"
        if not self._unused:
            return f"{name} is empty"
        line = self._decoder.text.last_refused or self._unused
        return (
            f"no line from {name} is a sample, such as {line[:60].decode(errors='replace')!r}; "
            "each needs columns of numbers or label:value pairs, and a line end"
        )

    def _check_stall(self, waited: float) -> None:
        if waited > self._timeout:
            raise RbfEdgeError(f"no sample for {waited:.3g} s: {self.diagnosis()}")
        if not self._source.live:
            if not self._decoder.samples and self._decoder.counts.lines > LONGEST_PREAMBLE:
                raise RbfEdgeError(self.diagnosis())
            return
        usual = max(self._period or 0.0, self._spacing) if self._decoder.samples else 0.0
        # A slow board takes a while to show its layout.
        if waited > max(PATIENCE, 3 * usual) and not self._decoder.text.promising:
            self._say("stall", f"no sample for {waited:.0f} s: {self.diagnosis()}")
            self._first = None  # a stall is no part of the rate

    def _period_by_clock(self, expected: float) -> float | None:
        clock, choice = self._decoder.clock, self._decoder.choice
        if not (clock and choice and clock.steps >= 8 and clock.period > 0):
            return None
        likeliest = min(_TICKS, key=lambda unit: abs(math.log(clock.period * unit / expected)))
        tick = seconds_per_tick(choice.names[0]) or likeliest
        # A clock of whole milliseconds shows 2.5 of them as 2 or as 3.
        rounded = clock.period.is_integer() and abs(clock.period - expected / tick) < 0.99
        return expected if rounded and tick < 1 else clock.period * tick

    def _period_by_arrival(self) -> float | None:
        """Arrival times are rough, so this is a long mean."""
        if not (self._source.live and self._first):
            return None
        seconds, samples = self._sample_at - self._first[0], self._decoder.samples - self._first[1]
        return seconds / samples if seconds >= PATIENCE and samples >= 20 else None

    def _say(self, topic: str, text: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self._notify(text)
