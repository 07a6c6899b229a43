"""C headers, quantisation and board projects."""

from .header import Header, build_header, export_header

__all__ = ["Header", "build_header", "export_header"]
