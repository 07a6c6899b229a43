"""Showing users' text without letting it act."""

__all__ = ["printable"]


def printable(text: str) -> str:
    """`text` on one line, with control characters (terminal escapes among them) spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
