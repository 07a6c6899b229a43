"""A logged experiment: inputs and outputs sampled together."""

from dataclasses import dataclass

from rbfedge.runtime.arrays import Floats, finite_runs
from rbfedge.runtime.errors import RbfEdgeError

__all__ = ["Record", "Run"]

Run = tuple[Floats, Floats]
"""Inputs (N, inputs) and outputs (N, outputs) with no sample missing."""


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """Inputs `u` (N, inputs) and outputs `y` (N, outputs), with their names.

    A row that holds a NaN is a break: a missing cell, or a marker for a gap or a reboot. No lag
    reaches across one. `sample_time` is in seconds, `decimation` counts the logged rows that were
    averaged into one, and `notes` say what was read and what was left out.
    """

    u: Floats
    y: Floats
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    input_units: tuple[str, ...] = ()
    output_units: tuple[str, ...] = ()
    sample_time: float | None = None
    decimation: int = 1
    source: str = ""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.u) != len(self.y):
            raise RbfEdgeError(
                f"the inputs have {len(self.u)} rows and the outputs {len(self.y)}; "
                "give both for every sample"
            )

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return (
            f"<Record of {len(self)} rows: {list(self.input_names)} -> {list(self.output_names)}>"
        )

    def runs(self) -> list[Run]:
        """The unbroken stretches."""
        return [(self.u[rows], self.y[rows]) for rows in finite_runs(self.u, self.y)]
