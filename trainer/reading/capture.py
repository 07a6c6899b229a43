"""Terminal captures, which the stream's own parser reads."""

import re
from collections.abc import Sequence

from rbfedge.runtime import RbfEdgeError

from .table import Table
from .text import Text

__all__ = ["is_capture", "read_capture"]

_BOARD_LINE = re.compile(
    r"\s*(\d\d:\d\d:\d\d\.\d+ ->|[>{]|[^\W\d][\w.]*( [^\W\d]\w*)* ?[:=]\s*[-+.\d])"
)


def is_capture(lines: Sequence[str]) -> bool:
    """Whether these first lines carry labels or a terminal's marks, which no table does."""
    filled = [line for line in lines if line.strip()][-40:]
    marked = sum(_BOARD_LINE.match(line) is not None for line in filled)
    return 2 * marked > len(filled) or "PuTTY log" in lines[0]


def read_capture(text: Text) -> Table:
    """The samples in a capture; an empty table if there are none."""
    from rbfedge.runtime import stream

    try:
        capture = stream.read_capture(text.read().encode())
    except RbfEdgeError:
        return Table(())
    return Table.of(capture.names, list(capture.values.T))
