"""What the host writes: rows of CSV, and lines to a board."""

import csv
import io
from collections.abc import Iterable, Sequence

from rbfedge.cython_ext.clock import GAP, REBOOT

from ..predictor import Status
from ..text import printable

__all__ = ["STATUS_NAMES", "STATUS_WORDS", "csv_header", "labelled_line"]

STATUS_NAMES = {flag.value: str(flag.name).lower() for flag in Status} | {
    GAP: "gap",
    REBOOT: "reboot",
}
STATUS_WORDS = tuple(
    "|".join([name for bit, name in STATUS_NAMES.items() if code & bit] or ["ok"]).encode()
    for code in range(256)
)


def csv_header(names: Iterable[str]) -> bytes:
    """One line of names, which no spreadsheet takes for formulas and no terminal obeys."""
    cells = (
        "'" + name if name.startswith(tuple("=+-@")) else name for name in map(printable, names)
    )
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue().encode()


def labelled_line(labels: Sequence[str], values: Iterable[float]) -> bytes:
    """`label:value` pairs, to the precision of a board's float."""
    pairs = (f"{printable(label)}:{value:.7g}" for label, value in zip(labels, values, strict=True))
    return ",".join(pairs).encode() + b"\n"
