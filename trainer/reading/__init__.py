"""Reading logs as they were saved.

A file becomes a `Table` (formats.py and the readers it calls), its columns get roles (clock.py,
roles.py), and the chosen ones are put on an even time base (timing.py, timeline.py).
"""

from .reader import DECIMAL_MARKS, read_record
from .timing import DATE_ORDERS, TIME_UNITS

__all__ = ["DATE_ORDERS", "DECIMAL_MARKS", "TIME_UNITS", "read_record"]
