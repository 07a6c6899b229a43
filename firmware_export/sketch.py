"""What an Arduino sketch must know of a model: its pace, and the labels of its serial lines."""

import math
import re
from typing import Any, NamedTuple

from rbfedge.runtime import Model, Signal
from rbfedge.runtime.names import name_key
from rbfedge.runtime.stream.ports import BAUD
from rbfedge.runtime.text import printable

from .ctext import c_string

__all__ = ["sketch_values"]

GUESSED_PERIOD = 0.1  # seconds, for a model that does not know its own
MILLIS_FROM = 10.0  # seconds; micros() wraps too soon for the longest periods
LINK_SHARE = 0.8  # of the link's capacity that the lines may fill
BITS_PER_BYTE = 10
DIGITS = 5  # printed of a signal's standard deviation
NUMBER_BYTES = 16  # the longest number from the host, with room to spare


class _Column(NamedTuple):
    label: str  # a C string, with its colon
    decimals: int


def sketch_values(model: Model) -> dict[str, Any]:
    """The values for templates/arduino."""
    seconds = (model.sample_time or GUESSED_PERIOD) / model.decimation
    clock, unit, tick = ("millis", "ms", 1e-3) if seconds >= MILLIS_FROM else ("micros", "us", 1e-6)
    taken = {name_key(name) for name in (*model.input_names, *model.output_names)}
    time, status = (
        next(name for name in names if name not in taken)
        for names in ((unit, f"time_{unit}", clock), ("status", "model_status", "step_status"))
    )
    # The host sends an input under its plain name, which a label may have had to quote.
    commands = [f"{printable(name)}:" for name in model.input_names]
    readings = [_column(signal) for signal in (*model.inputs, *model.outputs)]
    predictions = [_column(output, "_pred") for output in model.outputs]
    line = f"{time}:{2**32},{status}:31\r\n"
    line_bytes = len(line) + sum(len(c.label) + c.decimals + 4 for c in readings + predictions)
    return {
        "baud": BAUD,
        "timed": model.sample_time is not None,
        "clock": clock,
        "period": min(max(round(seconds / tick), 1), 2**31),
        "print_every": math.ceil(line_bytes * BITS_PER_BYTE / (LINK_SHARE * BAUD * seconds)),
        "silence": min(round(1000 * max(1.0, 3 * seconds)), 2**31),
        "time_label": c_string(f"{time}:"),
        "status_label": c_string(f"{status}:"),
        "commands": [c_string(command) for command in commands],
        "field_size": max((len(command.encode()) for command in commands), default=0)
        + NUMBER_BYTES,
        "readings": readings,
        "predictions": predictions,
    }


def _column(signal: Signal, suffix: str = "") -> _Column:
    name = printable(signal.name).replace('"', "'") + suffix
    label = f'"{name}"' if re.search(r"[:=,;|{}]|^\W", name) else name
    decimals = max(DIGITS - 1 - math.floor(math.log10(signal.scale)), 0)
    return _Column(c_string(f"{label}:"), decimals)
