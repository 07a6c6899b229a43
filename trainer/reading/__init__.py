"""Reading logs as they were saved."""

from .reader import read_record

__all__ = ["read_record"]
