"""The build of the step core that suits this CPU."""

from typing import TYPE_CHECKING

from rbfedge.cython_ext.dispatch import kernel

__all__ = ["LANES", "Stepper", "best_build", "track_margins"]

if TYPE_CHECKING:
    from rbfedge.cython_ext.stepper import LANES, Stepper, track_margins

    from .model import Model
else:
    _build = kernel("stepper")
    LANES, Stepper, track_margins = _build.LANES, _build.Stepper, _build.track_margins


def best_build(model: Model) -> tuple[type[Stepper], int]:
    """The stepper that runs `model` fastest, and its lanes.

    A small model leaves most of 8 lanes idle, and a sum across 4 takes less time.
    """
    most_units = 8 if model.projection.size else 4
    if LANES > 4 and len(model.bias) <= 4 and model.units <= most_units:
        narrow = kernel("stepper", "avx2")
        return narrow.Stepper, narrow.LANES
    return Stepper, LANES
