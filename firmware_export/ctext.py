"""Users' text and numbers as C."""

import re
import textwrap
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbfedge.runtime.errors import RbfEdgeError

__all__ = ["c_array", "c_comment", "c_number", "c_prefix", "c_string"]

WIDTH = 100
MAX_NAME = 32  # with the longest suffix, inside the 63 characters that C tells apart


def c_prefix(name: str) -> str:
    """A prefix for C identifiers that is as near to `name` as it can be."""
    if not name.strip():
        raise RbfEdgeError("the header needs a name; give one such as motor")
    letters = unicodedata.normalize("NFKD", name)
    # Accents go. Other letters are spelled by number, so that two names stay two prefixes.
    spelled = "".join(c if c.isascii() else f"_u{ord(c):x}" if c.isalnum() else "" for c in letters)
    words = "_".join(re.findall("[A-Za-z0-9]+", spelled))
    return (words if words[:1].isalpha() else f"model_{words}")[:MAX_NAME].rstrip("_")


def c_string(text: str) -> str:
    """`text` as a string literal of its UTF-8 bytes, free of trigraphs."""
    plain = set(range(32, 127)) - set(b'"\\?')
    data = text.encode(errors="replace")
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + '"'


def c_comment(text: str) -> str:
    """`text` as one line of ASCII that can neither end a comment, nor open one, nor continue it."""
    line = " ".join(text.split()).encode("unicode_escape").decode().replace("\\\\", "\\")
    line = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line)
    return re.sub(r"\\(?= |$)", r"\\x5c", line)


def c_number(value: np.generic) -> str:
    """The shortest literal that gives back exactly this integer or float32."""
    return f"{value!s}f" if isinstance(value, np.floating) else str(value)


def c_array(name: str, values: NDArray[Any]) -> str:
    """The definition of a constant table in flash."""
    kind = "float" if values.dtype.kind == "f" else f"{values.dtype.name}_t"
    head = f"static const {kind} {name}[{len(values)}] RBF_FLASH = {{"
    numbers = ", ".join(map(c_number, values))
    if len(head) + len(numbers) < WIDTH - 10:
        return f"{head}{numbers}}};"
    lines = textwrap.wrap(numbers, WIDTH - 4, break_on_hyphens=False)
    return "\n    ".join([head, *lines]) + "\n};"
