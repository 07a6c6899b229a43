"""Column names: which are the same, which hold a unit, and which stand for time."""

import re
import unicodedata
from functools import lru_cache

__all__ = [
    "folded",
    "is_count",
    "is_time",
    "name_key",
    "seconds_in",
    "seconds_per_tick",
    "split_unit",
]

_BRACKETED = re.compile(r"(.*\S)\s*(?:\[([^\[\]]*)\]|[(\uff08]([^()]*)[)\uff09])")
_SECONDS = {
    "ns": 1e-9,
    **dict.fromkeys(["us", "\N{GREEK SMALL LETTER MU}s", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["min", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hours"], 3600.0),
    **dict.fromkeys(["d", "days"], 86400.0),
}
_TIME = re.compile(
    r"(?:time(?:stamp)?|t|datetime|elapsed|uptime|unixtime|epoch|zeit|temps|tiempo)"
    r"(?:[ _/]?(?P<unit>" + "|".join(_SECONDS) + "))?|(?P<bare>ms|us|millis|micros|seconds)"
)


def split_unit(label: str) -> tuple[str, str]:
    """The name and the unit in `Temp [C]` or `Temp (C)`. The unit is empty if there is none."""
    match = _BRACKETED.fullmatch(label.strip())
    return (match[1], (match[2] or match[3] or "").strip()) if match else (label.strip(), "")


@lru_cache(maxsize=4096)
def name_key(label: str) -> str:
    """What two labels share if they name the same column: case, spacing and unit aside."""
    return folded(split_unit(label)[0])


def is_count(label: str) -> bool:
    """Whether a column of this name numbers the samples."""
    return name_key(label) in ("sample", "index", "counter")


def is_time(label: str) -> bool:
    """Whether a column of this name holds a time, or a count of samples."""
    name, unit = split_unit(label)
    if name[:1] == "T" and len(name) <= 2:  # T and Th are temperatures, unless a unit says not
        return folded(unit) in _SECONDS
    return is_count(label) or _TIME.fullmatch(folded(name)) is not None


def seconds_per_tick(label: str) -> float | None:
    """The unit of a time column, if its label tells."""
    name, unit = split_unit(label)
    match = _TIME.fullmatch(folded(name))
    return seconds_in(unit or (match and (match["unit"] or match["bare"])) or "")


def seconds_in(unit: str) -> float | None:
    """The length of a unit of time such as `ms`; None for any other unit."""
    return _SECONDS.get(folded(unit))


def folded(text: str) -> str:
    """`text` without the differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
