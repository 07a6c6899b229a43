"""C headers, quantisation and board projects."""

from .header import Header, build_header, estimate_cost, export_header
from .projects import write_project

__all__ = ["Header", "build_header", "estimate_cost", "export_header", "write_project"]
