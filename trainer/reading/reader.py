"""From a file to a Record."""

import os
import re
from collections.abc import Sequence

from rbfedge.runtime import Model, RbfEdgeError

from ..record import Record

__all__ = ["read_record"]


def read_record(
    path: str | os.PathLike[str],
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    *,
    model: Model | None = None,
    sample_time: float | None = None,
) -> Record:
    """Read the named columns of a CSV file."""
    import pandas as pd

    table = pd.read_csv(path, float_precision="round_trip")
    if model:
        inputs, outputs = inputs or model.input_names, outputs or model.output_names
    if inputs is None:
        inputs = [name for name in table.columns if re.fullmatch(r"u\d*", name)]
    if outputs is None:
        outputs = [name for name in table.columns if re.fullmatch(r"y\d*", name)]
    if not outputs or not {*inputs, *outputs} <= set(table.columns):
        raise RbfEdgeError(f"give --inputs and --outputs from {', '.join(table.columns)}")
    u, y = (table[list(names)].to_numpy(float).copy() for names in (inputs, outputs))
    return Record(u, y, tuple(inputs), tuple(outputs), sample_time=sample_time, source=str(path))
