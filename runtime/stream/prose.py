"""Telling a board's messages from samples that were damaged on the way.

A message is skipped and the lags go on; after a damaged line they refill. Taking a sample for a
message would shift the lags silently, so every doubt counts as damage.
"""

import re
from collections.abc import Sequence

from rbfedge.cython_ext.lines import split

from .layout import LABELLED, Layout

__all__ = ["Prose", "is_readable", "tells_of_boot", "tells_of_failure"]

_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_STAMP = re.compile(rb"^(\d\d:\d\d:\d\d[.\d]* -?> |\[[-\d:. ]+\] ?)")
_BOOT = re.compile(rb"(?i)^ets |^rst:|\b(re)?boot|\breset\b|\brestart")
_FAILURE = re.compile(rb"(?i)\b(err(or)?\b|fail|fault|time(d )?out|invalid|no data|skip)")
_READING = re.compile(rb"[A-Za-z_\"']\s*[:=]\s*[-+]?\.?\d")  # such as a controller's `error:0.3`
_COMMENT = re.compile(rb"(#|%|//)( |[A-Za-z]+ |$)|[-=*_#]{5,}+[A-Za-z \-=*_#]*$")
_STYLED = re.compile(
    r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?|-?[1-9]\d{0,2}([.'\s]\d{3})+(,\d+)?"  # thousands
    r"|\u2212[\d.,]+|\([\d.,]+\)|[\d.,]+-"  # a typographer's or an accountant's minus
)
_SENTENCE = re.compile(r"""(?=.*[^\W\d]{2})[\[(<]?[^\W\d][\w\s.,:;!?'"()\[\]<>/=%+°-]*""")


def is_readable(line: bytes) -> bool:
    """Whether `line` is text, as it is not at a wrong baud rate."""
    text = _COLOUR.sub(b"", line).decode(errors="replace").replace("\t", " ")
    return text.isprintable() and "\N{REPLACEMENT CHARACTER}" not in text


def tells_of_boot(line: bytes) -> bool:
    """Whether `line` is what a board prints as it starts."""
    return _BOOT.search(line) is not None


def tells_of_failure(line: bytes) -> bool:
    """Whether the message `line` may stand in place of a sample, as `Failed to read` does."""
    return _FAILURE.search(line) is not None and not (_COMMENT.match(line) or _READING.search(line))


class Prose:
    """Judges the lines that do not fit `layout`, of which the columns `fields` are read."""

    def __init__(self, layout: Layout, fields: Sequence[int]) -> None:
        self._layout, self._fields = layout, fields
        if layout.separator == LABELLED:
            labels = b"|".join(re.escape(layout.labels[i]) for i in fields)
            self._piece = re.compile(rb"""(?<![A-Za-z])(%b)["']?\s*[:=]""" % labels)
            self._tail = re.compile(rb"[:=]\s*[-+.\d]+\}?$")
        else:
            alone = layout.separator == b" " or len(layout.rows[0]) == 1
            separator = re.escape(layout.separator)
            self._piece = re.compile(rb"\d\s*%b\s*[-+.\d]" % separator)
            self._tail = re.compile(rb"\d$" if alone else rb"%b\s*[-+.\d]+$" % separator)

    def styled_number(self, line: bytes) -> str | None:
        """A number in a spreadsheet's style, if that is what kept `line` from being read."""
        cells = split(line, self._layout.separator)
        if self._layout.separator == LABELLED or len(cells) != len(self._layout.rows[0]):
            return None
        mark = self._layout.grouping
        unread = (
            cell
            for cell, value in map(cells.__getitem__, self._fields)
            if value is None or (mark and mark in cell)
        )
        texts = (cell.decode(errors="replace") for cell in unread)
        return next(filter(_STYLED.fullmatch, texts), None)

    def is_message(self, line: bytes) -> bool:
        """Whether `line` is surely no sample, nor a piece of one."""
        text = _STAMP.sub(b"", _COLOUR.sub(b"", line)).strip()
        if not is_readable(text):
            return False
        if not text or _COMMENT.match(text):
            return True
        if self._piece.search(text):
            return False
        cells = split(text, self._layout.separator)
        if self._layout.separator == LABELLED:
            known = all(label in self._layout.labels for label, _ in cells)
            if cells and (known or (len(self._fields) > 1 and text[:1] in b">{")):
                return True  # other signals
        elif self._layout.separator != b" " and 1 < len(cells) == len(self._layout.rows[0]):
            return False
        return not self._tail.search(text) and _SENTENCE.fullmatch(text.decode()) is not None
