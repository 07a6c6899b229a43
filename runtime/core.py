"""The build of the step core that suits this CPU."""

from typing import TYPE_CHECKING

from rbfedge.cython_ext.dispatch import kernel

__all__ = ["LANES", "Stepper", "track_margins"]

if TYPE_CHECKING:
    from rbfedge.cython_ext.stepper import LANES, Stepper, track_margins
else:
    _build = kernel("stepper")
    LANES, Stepper, track_margins = _build.LANES, _build.Stepper, _build.track_margins
