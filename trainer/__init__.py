"""Reading records, fitting models and checking them."""

from .fitting import fit
from .reading import read_record
from .record import Record

__all__ = ["Record", "fit", "read_record"]
