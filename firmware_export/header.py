"""One self-contained C header that predicts and learns."""

import os
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.atomic import write_atomically
from rbfedge.runtime.layout import Layout
from rbfedge.runtime.learning import Rule
from rbfedge.runtime.learnt import fingerprint

from .accuracy import Accuracy, measure
from .build import Build, float_build
from .cost import Cost, estimate
from .ctext import c_prefix
from .pasting import render_code
from .preamble import preamble_values
from .quantising import fixed_build
from .rendering import render
from .self_test import self_test_layout

__all__ = ["PRECISIONS", "Header", "build_header", "estimate_cost", "export_header"]

PRECISIONS = {"float": float_build, "fixed": fixed_build}
MAX_NUMBERS = 250_000  # a megabyte of flash
_NAMES = {"float": "float", "fixed": "fixed point"}
_CURES = {
    "float": "take any large offset out of the signals, or train with fewer units",
    "fixed": "export it in float, or train with fewer units",
}


@dataclass(frozen=True, repr=False, eq=False)
class Header:
    """A model's header and what is known about it. `name` is the prefix of its C names.

    `build` runs the same C inside Python, and `accuracy` compares that with the model.
    """

    name: str
    model: Model
    rule: Rule
    build: Build
    accuracy: Accuracy
    self_test: bool

    @property
    def precision(self) -> str:
        """Either "float" or "fixed"."""
        return self.build.precision

    @property
    def adapt(self) -> str:
        """The learning rule: "sgd", "rls" or "off"."""
        return self.rule.adapt

    @cached_property
    def cost(self) -> Cost:
        """Estimates of flash, RAM and the length of a step."""
        return estimate(self.build)

    @cached_property
    def text(self) -> str:
        """The C source, in ASCII."""
        layout = self.build.layout
        test = self_test_layout(self.model, self.build) if self.self_test else Layout({}, {})
        identity = f"{fingerprint(self.model)} {self.precision} {layout.sizes['LEARNT']}"
        sizes = layout.sizes | test.sizes | {"SAVED_ID": zlib.crc32(identity.encode())}
        code = render_code(self.precision, sizes, layout.tables | test.tables, self.name)
        return render("header.h.j2", code=code, **preamble_values(self))

    def __repr__(self) -> str:
        return f"<Header {self.name}: {self.precision}, adapt={self.adapt}>"


def export_header(
    model: Model, path: str | os.PathLike[str], *, name: str | None = None, **options: Any
) -> Header:
    """Write `model` as a C header. `name` is the file's stem unless given; see `build_header`."""
    header = build_header(model, Path(path).stem if name is None else name, **options)
    write_atomically(path, header.text.encode("ascii"))
    return header


def build_header(
    model: Model,
    name: str,
    *,
    precision: str = "float",
    adapt: str = "sgd",
    move: str = "none",
    rate: float | None = None,
    self_test: bool = False,
    force: bool = False,
) -> Header:
    """Render `model` as a C header, and check it against the model in double precision.

    Parameters
    ----------
    name
        The prefix of every C name. What C does not allow in a name is replaced.
    precision : "float" or "fixed"
        Fixed point uses integers only, and gives the same bits on every target.
    adapt, move, rate
        Online learning, as in `Predictor`. Fixed point takes "sgd" or "off", and moves no units.
    self_test
        Add stored samples and a function that checks the board's predictions for them.
    force
        Do not refuse when the precision cannot carry the model.
    """
    rule = Rule(adapt, move, 1.0 if rate is None else rate)
    build = _build(model, precision, rule)
    frozen = build if adapt == "off" else _build(model, precision, Rule("off"))
    accuracy = measure(model, rule, build, frozen)
    if accuracy.fault and not force:
        only_learning = not replace(accuracy, learning=None).fault
        cure = "export it with adapt off" if only_learning else _CURES[precision]
        raise RbfEdgeError(f"{_NAMES[precision]} cannot carry this model: {accuracy.fault}; {cure}")
    return Header(c_prefix(name), model, rule, build, accuracy, self_test)


def estimate_cost(model: Model, precision: str = "float", adapt: str = "sgd") -> Cost:
    """What the header of `model` would cost. It neither renders the header nor checks it."""
    return estimate(_build(model, precision, Rule(adapt)))


def _build(model: Model, precision: str, rule: Rule) -> Build:
    if not isinstance(model, Model):
        raise RbfEdgeError("a header is made from a Model; read a model file with load(path)")
    if precision not in PRECISIONS:
        raise RbfEdgeError(f"precision={precision!r} is unknown; use {' or '.join(PRECISIONS)}")
    if not len(model.taps):
        raise RbfEdgeError("the model reads no signal, so a board has nothing to do; give it lags")
    numbers = model.centres.size + model.weights.size + model.units**2 * (rule.adapt == "rls")
    if numbers > MAX_NUMBERS:
        raise RbfEdgeError(
            f"the header would hold {numbers:,} numbers and the limit is {MAX_NUMBERS:,}; "
            "train with fewer units, or do without rls"
        )
    return PRECISIONS[precision](model, rule)
