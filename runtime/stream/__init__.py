"""Running a model on samples as they come from a port, a pipe or a file."""

from rbfedge.cython_ext.clock import GAP, REBOOT

from .columns import Request
from .counts import Counts
from .decoder import Capture, Decoder, read_capture
from .engine import Batch, Stream
from .ports import open_source
from .receiver import Receiver
from .sources import Source

__all__ = [
    "GAP",
    "REBOOT",
    "Batch",
    "Capture",
    "Counts",
    "Decoder",
    "Receiver",
    "Request",
    "Source",
    "Stream",
    "open_source",
    "read_capture",
]
