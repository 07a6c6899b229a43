"""Picks, at run time, the build of a kernel that suits this CPU."""

import functools
import importlib
import importlib.util
import os
from types import ModuleType

from .cpu import instruction_sets

__all__ = ["available", "kernel"]


@functools.cache
def available(name: str) -> list[str]:
    """The instruction sets that kernel `name` was built for and this CPU runs, widest first."""
    return [
        build
        for build in instruction_sets()
        if importlib.util.find_spec(f"{__package__}.{name}_{build}") is not None
    ]


def kernel(name: str, build: str | None = None) -> ModuleType:
    """Import one build of kernel `name`: by default the widest, or that in `RBFEDGE_ISA`."""
    if build is None:
        builds = available(name)
        build = os.environ.get("RBFEDGE_ISA") or builds[0]
        if build not in builds:
            raise ImportError(f"RBFEDGE_ISA={build} cannot run here; use {' or '.join(builds)}")
    return importlib.import_module(f"{__package__}.{name}_{build}")
