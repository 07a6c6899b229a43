"""Watching a stream: a panel on the terminal, and a chart."""

from .views import Views

__all__ = ["Views"]
