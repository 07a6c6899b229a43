"""From whatever `fit` and `evaluate` are given to checked records."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from rbfedge.runtime import Model, Output, RbfEdgeError, Signal
from rbfedge.runtime.arrays import Floats, as_columns
from rbfedge.runtime.model import MAX_SIGNALS
from rbfedge.runtime.offline import by_name

from .frames import with_index
from .reading.timing import is_same_rate
from .record import Record, Run

__all__ = ["as_records", "common_sample_time", "describe_signals", "records_for"]

MAX_VALUES = 200_000_000  # rows times signals

Names = tuple[str, ...]


def as_records(u: Any, y: Any) -> list[Record]:
    """One record for each run given, all with the signals of the first, in its order."""
    records = _records(u, y, (), ())
    names = records[0].input_names, records[0].output_names
    return [_aligned(record, *names, "the first") for record in records]


def records_for(model: Model, u: Any, y: Any) -> list[Record]:
    """One record for each run given, with the model's signals in its order.

    Columns go by name where they bear any of the model's names, and otherwise by position.
    """
    if not isinstance(model, Model):
        raise RbfEdgeError(f"got {type(model).__name__} for the model; pass one from fit or load")
    names = model.input_names, model.output_names
    records = []
    for record in _records(u, y, *names):
        as_columns(record.u, "inputs", len(model.inputs))
        as_columns(record.y, "outputs", len(model.outputs))
        if swapped := set(record.output_names) & set(model.input_names):
            raise RbfEdgeError(f"{min(swapped)!r} is an input of the model; pass u first, then y")
        found = zip((record.input_names, record.output_names), names, strict=True)
        inputs, outputs = (wanted if set(has).isdisjoint(wanted) else has for has, wanted in found)
        named = dataclasses.replace(record, input_names=inputs, output_names=outputs)
        records.append(_aligned(named, *names, "the model"))
    _agree([model.sample_time, *(record.sample_time for record in records)], "model and the data")
    return records


def _records(u: Any, y: Any, input_names: Names, output_names: Names) -> list[Record]:
    given = list(u) if isinstance(u, list | tuple) else [u]
    if given and all(isinstance(item, Record) for item in given):
        if y is not None:
            raise RbfEdgeError("a record holds its own outputs; pass it without y")
        return given
    if isinstance(u, str | os.PathLike):
        raise RbfEdgeError("got a file's name for the data; pass read_record(path)")
    if y is None:
        raise RbfEdgeError("the outputs are missing; pass a Record, or u and y (u may be None)")
    if not _is_several(y):
        if _is_several(u) and np.shape(y)[:1] != (len(u),):
            raise RbfEdgeError(
                f"u is a list of {len(u)} runs but y is one run; "
                "for several inputs, pass numpy.column_stack(u)"
            )
        return [_record(u, y, input_names, output_names)]
    inputs = [None] * len(y) if u is None else u
    if not isinstance(inputs, list | tuple) or len(inputs) != len(y):
        raise RbfEdgeError(f"y is a list of {len(y)} runs; give u as a list of as many")
    return [_record(*pair, input_names, output_names) for pair in zip(inputs, y, strict=True)]


def _is_several(y: Any) -> bool:
    """Whether `y` lists runs. Short plain lists, as `tolist` makes them, are the rows of one."""
    if not (isinstance(y, list | tuple) and y and np.ndim(y[0])):
        return False
    return hasattr(y[0], "shape") or np.ndim(y[0]) > 1 or len(y[0]) > MAX_SIGNALS


def _check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise RbfEdgeError(
            f"the data has {values:,} values (rows times signals), over the limit of "
            f"{MAX_VALUES:,}; decimate the record or train on a part"
        )


def _record(u: Any, y: Any, input_names: Names, output_names: Names) -> Record:
    if output_names:  # those of a model, which picks its columns from a larger table
        u, y = by_name(u, input_names), by_name(y, output_names)
    _check_size(getattr(u, "size", 0) + getattr(y, "size", 0))  # before they are copied as doubles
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
    names = _names(u, inputs, input_names, "u"), _names(y, outputs, output_names, "y")
    return with_index(Record(inputs, outputs, *names), u, y)


def _names(given: Any, columns: Floats, expected: Names, letter: str) -> Names:
    """The labels of a pandas object, else the `expected` names, else u, or u1, u2 and so on."""
    labels = list(getattr(given, "columns", [getattr(given, "name", None)]))
    count = columns.shape[1]
    if len(labels) == count and all(isinstance(label, str) for label in labels):
        return tuple(labels)
    if len(expected) == count:
        return expected
    return (letter,) if count == 1 else tuple(f"{letter}{i + 1}" for i in range(count))


def _aligned(record: Record, inputs: Names, outputs: Names, owner: str) -> Record:
    found = record.input_names, record.output_names
    if found == (inputs, outputs):
        return record
    if list(map(sorted, found)) != [sorted(inputs), sorted(outputs)]:
        raise RbfEdgeError(
            f"{record.source or 'a record'} has {list(record.input_names)} -> "
            f"{list(record.output_names)} but {owner} has {list(inputs)} -> {list(outputs)}; "
            "give the same signals"
        )
    u = record.u.take([record.input_names.index(name) for name in inputs], axis=1)
    y = record.y.take([record.output_names.index(name) for name in outputs], axis=1)
    return dataclasses.replace(record, u=u, y=y, input_names=inputs, output_names=outputs)


def common_sample_time(records: Sequence[Record]) -> float | None:
    """The sample time of those records that know theirs. They must agree."""
    if len({record.decimation for record in records}) > 1:
        raise RbfEdgeError("the records are decimated differently; read them the same way")
    return _agree([record.sample_time for record in records], "records")


def _agree(sample_times: Sequence[float | None], what: str) -> float | None:
    times = [time for time in sample_times if time]
    if times and not is_same_rate(min(times), max(times)):
        raise RbfEdgeError(
            f"the {what} have different sample times, {min(times):.4g} s and {max(times):.4g} s; "
            "resample to one of them"
        )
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
    _check_size(rows * len(names))
    inputs = _describe(Signal, record.input_names, record.input_units, [u for u, _ in runs])
    outputs = _describe(Output, record.output_names, record.output_units, [y for _, y in runs])
    return inputs, outputs


def _describe[S: Signal](
    kind: type[S], names: Sequence[str], units: Sequence[str], parts: Sequence[Floats]
) -> tuple[S, ...]:
    signals, constants = [], {}
    for i, name in enumerate(names):
        values = np.concatenate([part[:, i] for part in parts])
        low, high = float(values.min()), float(values.max())
        size = max(-low, high)
        if high - low <= 1e-14 * size:
            constants[name] = low
            continue
        if not 1e-100 < size < 1e100:
            raise RbfEdgeError(f"{name!r} reaches {size:g}; rescale it to within 1e-100 to 1e100")
        unit = units[i] if units else ""
        signals.append(kind(name, float(values.mean()), float(values.std()), low, high, unit))
    if constants:
        raise RbfEdgeError(_constant_message(constants, kind is Output, bool(signals)))
    return tuple(signals)


def _constant_message(constants: dict[str, float], are_outputs: bool, others_vary: bool) -> str:
    found = " and ".join(f"{name!r} is constant at {level:g}" for name, level in constants.items())
    if others_vary:
        cure = f"leave {'them' if len(constants) > 1 else 'it'} out"
    elif are_outputs:
        cure = "choose another output"
    else:
        cure = "train a time series with --inputs none (in Python, inputs=[] or u=None)"
    return (
        f"{found}, which teaches the model nothing; {cure}, "
        "or log while it varies (in a step test, from before the step)"
    )
