"""Samples from a source, for as long as it lasts."""

import time
from collections.abc import Callable, Iterator

from ..arrays import Floats
from ..errors import RbfEdgeError
from .columns import Request
from .decoder import Decoder, Marks
from .sources import LinkLost, Source
from .watch import Watch

__all__ = ["Receiver"]


class Receiver:
    """Iterating gives (values, marks) after every read, and so empty ones while nothing comes.

    `arrived` is the `time.perf_counter()` of the last read. See `Decoder` and `Watch` for the rest.
    """

    def __init__(
        self,
        source: Source,
        request: Request,
        *,
        period: float | None = None,
        timeout: float | None = None,
        notify: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.source = source
        self.decoder = Decoder(request, live=source.live, period=period, notify=notify)
        self.decoder.text.mid_sample = source.mid_sample
        self.watch = Watch(source, self.decoder, period, timeout, notify)
        self.arrived = 0.0
        self._stopped = False

    def stop(self) -> None:
        """End the iteration soon. This is safe in a signal handler or another thread."""
        self._stopped = True

    def __iter__(self) -> Iterator[tuple[Floats, Marks]]:
        while not self._stopped:
            try:
                data = self.source.read()
            except LinkLost:
                self.decoder.interrupt()
                continue
            except EOFError:
                break
            self.arrived = time.perf_counter()
            values, marks = self.decoder.feed(data)
            yield values, marks
            self.watch.check(data, len(marks))  # after the rows are out, so that it delays none
        yield self.decoder.finish(whole=not (self._stopped or self.source.live))
        if not (self.decoder.samples or self._stopped):
            raise RbfEdgeError(self.watch.diagnosis())
