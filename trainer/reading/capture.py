"""Terminal captures, which the stream's own parser reads."""

import re
from collections.abc import Sequence

from rbfedge.runtime import RbfEdgeError, stream

from .table import Table
from .text import Text

__all__ = ["is_capture", "read_capture"]

_BOARD_LINE = re.compile(
    r"\s*([>{]|\[[^\]]*:\d\d[^\]]*\] |[\d:.]+ -?> "  # Teleplot, JSON, a terminal's time stamp
    r"|([\d.]+ )?[^\W\d][\w.]*( [^\W\d]\w*)* ?[:=]\s*[-+.\d])"  # a label, maybe timed
)


def is_capture(lines: Sequence[str]) -> bool:
    """Whether these first lines carry labels or a terminal's marks, which no table does."""
    filled = [line for line in lines if line.strip()][-40:]
    marked = sum(_BOARD_LINE.match(line) is not None for line in filled)
    return 2 * marked > len(filled) or "PuTTY log" in lines[0]


def read_capture(text: Text) -> Table:
    """The samples in a capture; an empty table if there are none."""
    try:
        capture = stream.read_capture(text.read().encode())
    except RbfEdgeError:
        return Table(())
    skipped = {"lines of text": capture.counts.text, "damaged lines": capture.counts.damaged}
    return Table.of(
        capture.names if capture.named else (),
        list(capture.values.T),
        notes=tuple(f"skipped {what}: {count}" for what, count in skipped.items() if count),
    )
