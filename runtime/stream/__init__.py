"""Running a model on samples as they come from a port, a pipe or a file."""

from .columns import Request
from .counts import Counts
from .decoder import Capture, Decoder, read_capture

__all__ = ["Capture", "Counts", "Decoder", "Request", "read_capture"]
