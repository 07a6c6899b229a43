"""One self-contained C header that predicts and learns."""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.runtime.atomic import write_atomically
from rbfedge.runtime.layout import Layout
from rbfedge.runtime.learning import Rule
from rbfedge.runtime.learnt import fingerprint

from .accuracy import Accuracy, measure
from .build import Build, float_build
from .ctext import c_prefix
from .pasting import render_code
from .preamble import preamble
from .probe import probe
from .quantising import fixed_build

__all__ = ["PRECISIONS", "Header", "build_header", "export_header"]

PRECISIONS = {"float": float_build, "fixed": fixed_build}
TEST_ROWS = 32  # after warm-up
TEST_SLACK = 1e-3  # in std(y): compilers are free to round float in more than one way


@dataclass(frozen=True, repr=False)
class Header:
    """A rendered header, and what is known about it. `name` is the prefix of its C names."""

    name: str
    text: str
    model: Model
    rule: Rule
    build: Build
    accuracy: Accuracy

    @property
    def precision(self) -> str:
        """Either "float" or "fixed"."""
        return self.build.precision

    @property
    def adapt(self) -> str:
        """The learning rule: "sgd", "rls" or "off"."""
        return self.rule.adapt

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
    if not isinstance(model, Model):
        raise RbfEdgeError("a header is made from a Model; read a model file with load(path)")
    if precision not in PRECISIONS:
        raise RbfEdgeError(f"precision={precision!r} is unknown; use {' or '.join(PRECISIONS)}")
    name, rule = c_prefix(name), Rule(adapt, move, 1.0 if rate is None else rate)
    build, frozen = (PRECISIONS[precision](model, each) for each in (rule, Rule("off")))
    accuracy = measure(model, rule, build, frozen)
    if accuracy.fault and not force:
        raise RbfEdgeError(
            f"{precision} precision cannot carry this model: {accuracy.fault}; {_cure(precision)}"
        )
    test = _self_test(model, build) if self_test else Layout({}, {})
    identity = f"{fingerprint(model)} {precision} {build.layout.sizes['LEARNT']}"
    sizes = build.layout.sizes | test.sizes | {"SAVED_ID": zlib.crc32(identity.encode())}
    code = render_code(precision, sizes, build.layout.tables | test.tables, name)
    guard = f"RBFEDGE_{name.upper()}_H"
    comment, macros = preamble(model, rule, build, accuracy, name)
    text = f"{comment}\n#ifndef {guard}\n#define {guard}\n\n{macros}\n\n{code.strip()}\n\n#endif\n"
    return Header(name, text, model, rule, build, accuracy)


def _cure(precision: str) -> str:
    if precision == "fixed":
        return "export it in float, or train it with fewer units"
    return "subtract any large offset from the signals, or train it with fewer units"


def _self_test(model: Model, build: Build) -> Layout:
    u, y = probe(model)
    slack = TEST_SLACK * y.std(axis=0) + 1e-6 * np.abs(y).max(axis=0)
    rows = model.warmup + TEST_ROWS
    inputs, outputs = build.encode(u[:rows], y[:rows])
    vectors = np.hstack([inputs, outputs, build.run_encoded(inputs, outputs)[0]])
    slack = (slack * (build.precision == "float")).astype(vectors.dtype)
    return Layout(
        {"TEST_ROWS": len(vectors)}, {"test_vectors": vectors.ravel(), "test_slack": slack}
    )
