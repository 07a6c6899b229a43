"""Reading records, fitting models and checking them."""

from .fitting import fit
from .reading import read_record
from .record import Record
from .validation import Evaluation, evaluate

__all__ = ["Evaluation", "Record", "evaluate", "fit", "read_record"]
