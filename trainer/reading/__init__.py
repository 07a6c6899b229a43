"""Reading logs as they were saved.

A file becomes a `Table` (formats.py and the readers it calls), its columns get roles (clock.py,
roles.py), and the chosen ones are put on an even time base (timeline.py).
"""

from .clock import TIME_UNITS
from .reader import DATE_ORDERS, DECIMAL_MARKS, read_record

__all__ = ["DATE_ORDERS", "DECIMAL_MARKS", "TIME_UNITS", "read_record"]
