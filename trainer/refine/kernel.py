"""The build of the sensitivity kernel that suits this CPU."""

from typing import TYPE_CHECKING

from rbfedge.cython_ext.dispatch import kernel

if TYPE_CHECKING:
    from rbfedge.cython_ext import sensitivity
else:
    sensitivity = kernel("sensitivity")

__all__ = ["sensitivity"]
