"""What each usual export of a model would cost."""

import math
from typing import NamedTuple

from rbfedge.firmware_export import build_header
from rbfedge.firmware_export.cost import Cost
from rbfedge.firmware_export.header import PRECISIONS
from rbfedge.runtime import Model, RbfEdgeError

__all__ = ["Export", "exports"]


class Export(NamedTuple):
    """The options of an export, and its cost or else the reason that it would be refused.

    `rounding` is the RMS distance of its free run from the model's, over the output's deviation.
    """

    precision: str
    adapt: str
    cost: Cost | None
    rounding: float = math.nan
    refusal: str = ""


def exports(model: Model) -> list[Export]:
    """Each precision, learning and frozen."""
    return [_export(model, p, adapt) for p in PRECISIONS for adapt in ("sgd", "off")]


def _export(model: Model, precision: str, adapt: str) -> Export:
    try:
        header = build_header(model, "model", precision=precision, adapt=adapt)
    except RbfEdgeError as error:
        return Export(precision, adapt, None, refusal=str(error))
    return Export(precision, adapt, header.cost, header.accuracy.free_run.apart)
