"""Reading records, fitting models and checking them."""

from .reading import read_record
from .record import Record

__all__ = ["Record", "read_record"]
