"""A model's evaluation as matplotlib figures and as one HTML page."""

from .report import Report

__all__ = ["Report"]
