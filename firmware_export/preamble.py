"""The top of a header: what the model is, how to call it, and the macros of its interface."""

import textwrap

import numpy as np

from rbfedge.runtime import Model, __version__
from rbfedge.runtime.learning import Rule
from rbfedge.runtime.learnt import fingerprint

from .accuracy import Accuracy
from .build import Build
from .ctext import WIDTH, c_comment, c_number, c_string
from .quantising import FixedBuild

__all__ = ["preamble"]


def preamble(
    model: Model, rule: Rule, build: Build, accuracy: Accuracy, name: str
) -> tuple[str, str]:
    """The opening comment, and the macros."""
    lines = [f"{name}: a plant model, exported by rbfedge {__version__}."]
    lines += textwrap.wrap(c_comment(model.note), WIDTH - 4)
    comment = "/* " + "\n * ".join(lines) + "\n */"
    return comment, _macros(model, build, name.upper())


def _macros(model: Model, build: Build, prefix: str) -> str:
    values = {
        "INPUTS": str(len(model.inputs)),
        "OUTPUTS": str(len(model.outputs)),
        "INPUT_NAMES": ", ".join(map(c_string, model.input_names)),
        "OUTPUT_NAMES": ", ".join(map(c_string, model.output_names)),
        "SAMPLE_TIME": c_number(np.float32(model.sample_time)) if model.sample_time else "",
        "DECIMATION": str(model.decimation),
        "WARMUP": str(model.warmup),
        "MODEL_ID": f"0x{fingerprint(model):08X}u",
    }
    if isinstance(build, FixedBuild):
        values |= {
            f"{label}_BITS": f"({bits})" if bits < 0 else str(bits)
            for label, bits in zip(_labels(model), build.bits, strict=True)
        }
    return "\n".join(f"#define {prefix}_{key} {value}" for key, value in values.items() if value)


def _labels(model: Model) -> list[str]:
    return [f"U{i}" for i in range(len(model.inputs))] + [
        f"Y{r}" for r in range(len(model.outputs))
    ]
