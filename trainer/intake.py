"""From whatever `fit` and `evaluate` are given to checked records."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from rbfedge.runtime import Output, RbfEdgeError, Signal
from rbfedge.runtime.arrays import Floats, as_columns
from rbfedge.runtime.model import MAX_SIGNALS

from .record import Record, Run

__all__ = ["as_records", "common_sample_time", "describe_signals"]

MAX_VALUES = 200_000_000  # rows times signals
SAMPLE_TIME_TOLERANCE = 0.05

S = TypeVar("S", bound=Signal)


def as_records(u: Any, y: Any) -> list[Record]:
    """One record for each run given, all with the signals of the first, in its order."""
    given = list(u) if isinstance(u, list | tuple) and y is None else [u]
    if given and all(isinstance(item, Record) for item in given):
        if y is not None:
            raise RbfEdgeError("a record holds its own outputs; pass it without y")
        records = given
    elif y is None:
        raise RbfEdgeError("the outputs are missing; pass a Record, or u and y (u may be None)")
    elif _is_several(y):
        inputs = [None] * len(y) if u is None else u
        if not isinstance(inputs, list | tuple) or len(inputs) != len(y):
            raise RbfEdgeError(f"y is a list of {len(y)} runs; give u as a list of as many")
        records = [_record(*pair) for pair in zip(inputs, y, strict=True)]
    else:
        records = [_record(u, y)]
    return [_aligned(record, records[0], i) for i, record in enumerate(records, 1)]


def _is_several(y: Any) -> bool:
    """Whether `y` lists runs. Short plain lists, as `tolist` makes them, are the rows of one."""
    if not (isinstance(y, list | tuple) and y and np.ndim(y[0])):
        return False
    return hasattr(y[0], "shape") or np.ndim(y[0]) > 1 or len(y[0]) > MAX_SIGNALS


def _record(u: Any, y: Any) -> Record:
    outputs = as_columns(y, "outputs")
    inputs = np.zeros((len(outputs), 0)) if u is None else as_columns(u, "inputs")
    for what, columns in (("inputs", inputs), ("outputs", outputs)):
        if columns.shape[1] > MAX_SIGNALS:
            raise RbfEdgeError(
                f"the {what} have {columns.shape[1]} columns, and the limit is {MAX_SIGNALS}; "
                "give one row per sample and one column per signal"
            )
    if not outputs.shape[1]:
        raise RbfEdgeError("there is no output; give y at least one column")
    return Record(inputs, outputs, _names(u, inputs, "u"), _names(y, outputs, "y"))


def _names(given: Any, columns: Floats, letter: str) -> tuple[str, ...]:
    """The labels of a pandas object, or else u, or u1, u2 and so on."""
    labels = list(getattr(given, "columns", [getattr(given, "name", None)]))
    count = columns.shape[1]
    if len(labels) == count and all(isinstance(label, str) for label in labels):
        return tuple(labels)
    return (letter,) if count == 1 else tuple(f"{letter}{i + 1}" for i in range(count))


def _aligned(record: Record, first: Record, number: int) -> Record:
    ours = record.input_names, record.output_names
    wanted = first.input_names, first.output_names
    if ours == wanted:
        return record
    if [sorted(names) for names in ours] != [sorted(names) for names in wanted]:
        raise RbfEdgeError(
            f"{record.source or f'record {number}'} has {list(ours[0])} -> {list(ours[1])} but "
            f"the first has {list(wanted[0])} -> {list(wanted[1])}; give all the same signals"
        )
    u = record.u[:, [record.input_names.index(name) for name in first.input_names]]
    y = record.y[:, [record.output_names.index(name) for name in first.output_names]]
    return dataclasses.replace(record, u=u, y=y, input_names=wanted[0], output_names=wanted[1])


def common_sample_time(records: Sequence[Record]) -> float | None:
    """The sample time of those records that know theirs. They must agree."""
    times = [record.sample_time for record in records if record.sample_time]
    if times and not math.isclose(min(times), max(times), rel_tol=SAMPLE_TIME_TOLERANCE):
        raise RbfEdgeError(
            f"the records are sampled every {min(times):.4g} s and every {max(times):.4g} s; "
            "resample them to one period"
        )
    if len({record.decimation for record in records}) > 1:
        raise RbfEdgeError("the records are decimated differently; read them the same way")
    return times[0] if times else None


def describe_signals(
    record: Record, runs: Sequence[Run]
) -> tuple[tuple[Signal, ...], tuple[Output, ...]]:
    """The record's signals, scaled to zero mean and unit variance over `runs`."""
    names = record.input_names + record.output_names
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise RbfEdgeError(f"{twice[0]!r} names two signals; give each its own name")
    rows = sum(len(y) for _, y in runs)
    if rows < 3:
        raise RbfEdgeError(
            f"too few rows: {rows} have a value for every signal; log more, or leave out a column "
            "that is empty"
        )
    if rows * len(names) > MAX_VALUES:
        raise RbfEdgeError(
            f"{rows:,} rows of {len(names)} signals are over the limit of {MAX_VALUES:,} values; "
            "decimate the record or train on a part"
        )
    inputs = _describe(Signal, record.input_names, record.input_units, [u for u, _ in runs])
    outputs = _describe(Output, record.output_names, record.output_units, [y for _, y in runs])
    return inputs, outputs


def _describe(
    kind: type[S], names: Sequence[str], units: Sequence[str], parts: Sequence[Floats]
) -> tuple[S, ...]:
    signals = []
    for i, name in enumerate(names):
        values = np.concatenate([part[:, i] for part in parts])
        low, high = float(values.min()), float(values.max())
        size = max(-low, high)
        if high - low <= 1e-14 * size:
            raise RbfEdgeError(
                f"{name!r} is constant at {low:g}, so nothing can be learnt of it; "
                "leave it out, or log while it varies"
            )
        if not 1e-100 < size < 1e100:
            raise RbfEdgeError(f"{name!r} reaches {size:g}; rescale it to within 1e-100 to 1e100")
        unit = units[i] if units else ""
        signals.append(kind(name, float(values.mean()), float(values.std()), low, high, unit))
    return tuple(signals)
