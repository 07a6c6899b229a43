"""Checks of the options that users give."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from .errors import RbfEdgeError

__all__ = ["check_choice", "check_count", "check_number", "check_switch"]


def check_count(name: str, value: Any, least: int, most: int) -> int:
    """`value` as an int from `least` to `most`."""
    whole = isinstance(value, (int, np.integer)) and not isinstance(value, bool)
    if not (whole and least <= value <= most):
        raise RbfEdgeError(
            f"{name} must be a whole number from {least} to {most:,}, not {_brief(value)}"
        )
    return int(value)


def check_number(name: str, value: Any, least: float, most: float) -> float:
    """`value` as a float from `least` to `most`."""
    if not (isinstance(value, numbers.Real) and least <= float(value) <= most):
        raise RbfEdgeError(
            f"{name} must be a number from {least:g} to {most:g}, not {_brief(value)}"
        )
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a `value` that is not among `choices`."""
    if not (isinstance(value, str) and value in choices):
        raise RbfEdgeError(f"{name} must be one of {', '.join(choices)}, not {_brief(value)}")


def check_switch(name: str, value: Any) -> None:
    """Refuse a `value` such as "no", which would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise RbfEdgeError(f"{name} must be True or False, not {_brief(value)}")


def _brief(value: Any) -> str:
    return " ".join(repr(value).split())[:40]
