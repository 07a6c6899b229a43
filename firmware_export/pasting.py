"""Pastes the step core behind one model's sizes and tables."""

import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbfedge.runtime.layout import INDEX_TABLES

from .ctext import c_array
from .pruning import prune, replace_calls

__all__ = ["core_text", "render_code"]

ARITHMETIC = {
    "float": ("single", "order", "floating"),
    "fixed": ("products", "fixed", "order", "saturating"),
}
KERNELS = {"float": "kernels", "fixed": "fixed_kernels"}
STEP = ("network", "track", "watch", "twins", "update", "learn", "step", "saving", "self_test")
PUBLIC = {
    f"RBF_{name}"
    for name in ("WARMING_UP", "MISSING", "OUTLIER", "OUT_OF_RANGE", "DRIFT", "NO_VALUE")
}

TABLE_NOTES = {
    "scaling": "Each signal's offset and scale: the inputs, then the outputs",
    "ranges": "Each signal's lowest and highest value in training, with a margin",
    "limits": "Each output's physical limits",
    "heads": "Where each signal starts in the lags",
    "sources": "Where each tap is found in the lags or the memory",
    "bias": "b",
    "linear": "A, row by row",
    "projection": "P, row by row",
    "centres": "The centres, unit by unit",
    "sharpness": "log2(e) / width^2",
    "weights": "W, unit by unit",
    "term_weights": "G, row by row",
    "bounds": "The bound on each residual",
    "noise": "The mean size of each residual in training",
    "test_vectors": "For each sample of the self-test: the inputs, the outputs, the predictions",
}


def render_code(
    precision: str, sizes: Mapping[str, int], tables: Mapping[str, NDArray[Any]], name: str
) -> str:
    """The part of a header below its interface macros, with `name` as the prefix."""
    tables, index_reader = _narrow_indices(tables)
    parts = [
        *map(core_text, ("firmware", "bits", *ARITHMETIC[precision])),
        index_reader,
        _data(sizes, tables),
        *map(core_text, ("state", KERNELS[precision], *STEP)),
    ]
    text = "\n".join(parts)
    if precision == "fixed":
        text = re.sub(r"\brbf_(step|forecast|predict)\(", r"rbf_\1_fixed(", text)
        text += "\n" + core_text("fixed_floats")
    text = prune(_one_lane(text), sizes, PUBLIC)
    text = re.sub(r"\bRBF_(INLINE|RARE|PUBLIC)\b", "static inline", text)
    text = re.sub(r"\b(rbf|RBF)_", lambda m: f"{name if m[1] == 'rbf' else name.upper()}_", text)
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def core_text(name: str) -> str:
    """One file of the step core."""
    return files("rbfedge.cython_ext").joinpath(f"core/{name}.h").read_text(encoding="ascii")


def _narrow_indices(tables: Mapping[str, NDArray[Any]]) -> tuple[dict[str, NDArray[Any]], str]:
    """The tables with indices of as few bytes as will do, and the C that reads one."""
    largest = max(tables[name].max(initial=0) for name in INDEX_TABLES)
    kind = np.min_scalar_type(largest)
    word = {1: "byte", 2: "word", 4: "dword"}[kind.itemsize]
    return (
        {**tables, **{name: tables[name].astype(kind) for name in INDEX_TABLES}},
        f"typedef {kind.name}_t rbf_index;\n"
        f"#define rbf_read_index(place) ((int)RBF_FROM_FLASH({word}, place))\n",
    )


def _data(sizes: Mapping[str, int], tables: Mapping[str, NDArray[Any]]) -> str:
    lines = ["/* This model's sizes and data. */\n"]
    lines += [
        f"#define RBF_{name} {f'0x{size:08X}u' if name.endswith('_ID') else size}"
        for name, size in sizes.items()
        if name not in ("INPUTS", "OUTPUTS", "WARMUP")
    ]
    lines.append("")
    for name, table in tables.items():
        if table.size:
            lines += [f"/* {TABLE_NOTES[name]}. */"] if name in TABLE_NOTES else []
            lines.append(c_array(f"rbf_{name}", table))
    return "\n".join(lines) + "\n"


def _one_lane(text: str) -> str:
    """Write out the macros that let the host work on several values at once, in its own memory."""
    calls = {
        "RBF_LANE": lambda at: "{}[{}]".format(*at.split(" + ", 1)) if " + " in at else f"*{at}",
        "rbf_splat": str,
        "rbf_sum": str,
        "RBF_ARRAY": "{} {}[{}]".format,
        "RBF_WORK": "rbf_work work, *const {} = &work".format,
        "RBF_TRACK_COPY": "rbf_track track = s->track, *const {} = &track".format,
    }
    for name, rewrite in calls.items():
        text = replace_calls(text, name, rewrite)
    for old, new in (
        (r" \+= RBF_LANES\b", "++"),
        (r" \* RBF_LANES\b|, RBF_LANES values at a time| in bands of RBF_LANES rows", ""),
        (r"\brbf_lane_(min|max)\b", r"rbf_\1"),
        (r"\brbf_read_lane\b", "rbf_read"),
        (r"\brbf_lane\b", "rbf_real"),
    ):
        text = re.sub(old, new, text)
    return text
