"""Models, their file, and running them live. Needs only numpy, msgpack and pyserial."""

from .errors import RbfEdgeError
from .model import Model, load
from .predictor import Predictor, Status, Trace
from .signals import Output, Signal, Taps
from .version import __version__

__all__ = [
    "Model",
    "Output",
    "Predictor",
    "RbfEdgeError",
    "Signal",
    "Status",
    "Taps",
    "Trace",
    "__version__",
    "load",
]
