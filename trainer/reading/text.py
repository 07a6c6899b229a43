"""A text file, of which only the beginning is decoded until more is asked for."""

import io
import re
from collections.abc import Iterable
from typing import BinaryIO, Self

__all__ = ["Text"]

HEAD_BYTES = 1 << 17
HEAD_LINES = 400
TAIL_BYTES = 1 << 13

_LINE_END = re.compile(r"\r\n?|\n")


class Text:
    """The text in a seekable `file`, in UTF-8, UTF-16 or a Western code page."""

    def __init__(self, file: BinaryIO) -> None:
        from charset_normalizer import from_bytes

        self.file = file
        self.size = file.seek(0, io.SEEK_END)
        file.seek(0)
        head = file.read(2 * HEAD_BYTES)
        # The sample must end between two characters.
        end = next((k for k in range(HEAD_BYTES, len(head), 2) if head[k] < 0x80), len(head))
        # Columns of numbers are no prose: take the first encoding that fits, and rate no text.
        encodings = ["utf_8", "utf_16", "cp1252", "latin_1"]
        match = from_bytes(
            head[:end], steps=1, chunk_size=1, threshold=100, cp_isolation=encodings
        ).best()
        assert match is not None
        self.encoding = match.encoding
        self.head = str(match)
        lines = _LINE_END.split(self.head, HEAD_LINES)
        self.first_lines = lines[:HEAD_LINES] if end == self.size else lines[:-1] or lines
        ends = max(self.head.count("\n"), self.head.count("\r"))
        self.line_count = ends * self.size / max(end, 1)  # an estimate

    @classmethod
    def of(cls, lines: Iterable[str]) -> Self:
        """These lines, as if a file held them."""
        return cls(io.BytesIO("\n".join([*lines, ""]).encode()))

    def read(self, start: int = 0) -> str:
        """The text from byte `start` on."""
        self.file.seek(start)
        return self.file.read().decode(self.encoding, "replace").removeprefix("\ufeff")

    def lines(self) -> list[str]:
        """Every line, up to the last that is not empty."""
        return self.read().replace("\r\n", "\n").replace("\r", "\n").rstrip("\n").split("\n")

    def last_lines(self) -> list[str]:
        """The last few lines. The very last is empty if the text ends with a line end."""
        return _LINE_END.split(self.read(max(self.size - TAIL_BYTES, 0)))[1:] or [""]
