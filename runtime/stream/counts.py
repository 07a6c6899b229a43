"""What became of everything that a stream received."""

from dataclasses import dataclass

__all__ = ["Counts"]


@dataclass
class Counts:
    """Every line (or frame) is one of `used`, `text` and `damaged`, so these add up to `lines`.

    Attributes
    ----------
    used, text, damaged
        Lines that were a sample or part of one; headers, messages and blank lines; and lines
        that were cut, garbled or too long.
    samples
        The samples that the used lines made.
    gaps, reboots, reconnects
        The breaks after which the lags refilled, and how often the port came back.
    """

    lines: int = 0
    used: int = 0
    text: int = 0
    damaged: int = 0
    samples: int = 0
    gaps: int = 0
    reboots: int = 0
    reconnects: int = 0
