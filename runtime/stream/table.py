"""A stream's batches as CSV."""

from rbfedge.cython_ext.rows import format_rows

from .encoding import STATUS_WORDS, csv_header
from .engine import Batch, Stream

__all__ = ["Table"]


class Table:
    """The rows of `stream`, under a header. With `interval`, they bound each forecast too."""

    def __init__(self, stream: Stream, interval: bool = False) -> None:
        self._stream, self._interval = stream, interval
        self._headed = False

    def rows(self, batch: Batch) -> bytes:
        """A line for each sample. Every number reads back exactly, and NaN is an empty cell."""
        blocks = batch[:5]
        bounds = (batch.ahead - batch.margin, batch.ahead + batch.margin) if self._interval else ()
        rows = format_rows(blocks + bounds, batch.status, STATUS_WORDS)
        if self._headed:
            return rows
        self._headed = True
        return self._header() + rows

    def _header(self) -> bytes:
        choice, outputs = self._stream.receiver.decoder.choice, self._stream.model.output_names
        assert choice is not None
        endings = ("pred", "next", "low", "high") if self._interval else ("pred", "next")
        results = (f"{name}_{ending}" for ending in endings for name in outputs)
        return csv_header([*choice.names, *results, "status"])
