"""How a trainer says how far it has come."""

from collections.abc import Callable

__all__ = ["Progress"]

Progress = Callable[[int, int, str], None]
"""Called with the steps done, the steps in all, and what is being done."""
