"""Refinement of a model's parameters on its free-run error."""

from .refinement import refine

__all__ = ["refine"]
