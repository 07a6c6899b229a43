"""Pastes the step core behind one model's sizes and tables."""

import re
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rbfedge.runtime.layout import INDEX_TABLES

from .ctext import WIDTH, c_array
from .notes import SIZE_NOTES, TABLE_NOTES
from .pruning import prune, replace_calls

__all__ = ["core_text", "render_code"]

ARITHMETIC = {
    "float": ("single", "order", "floating"),
    "fixed": ("products", "fixed", "order", "saturating"),
}
KERNELS = {"float": "kernels", "fixed": "fixed_kernels"}
STEP = ("network", "track", "watch", "twins", "update", "learn", "step", "saving", "self_test")
DECLARED_ABOVE = {"RBF_INPUTS", "RBF_OUTPUTS", "RBF_WARMUP"}
PUBLIC_MACROS = {
    f"RBF_{name}"
    for name in ("WARMING_UP", "MISSING", "OUTLIER", "OUT_OF_RANGE", "DRIFT", "NO_VALUE")
}
PUBLIC_TYPES = {"rbf_state", "rbf_saved"}
_DATA = "/* This model's sizes and data. */\n"


def render_code(
    precision: str, sizes: Mapping[str, int], tables: Mapping[str, NDArray[Any]], name: str
) -> str:
    """The part of a header below its interface macros, with `name` as the prefix."""
    tables, index_reader = _narrow_indices(tables)
    above = map(core_text, ("firmware", "bits", *ARITHMETIC[precision]))
    below = map(core_text, ("state", KERNELS[precision], *STEP))
    text = "\n".join([*above, index_reader, _DATA, *below])
    if precision == "fixed":
        text = re.sub(r"\brbf_(step|forecast|predict)\(", r"rbf_\1_fixed(", text)
        text += "\n" + core_text("fixed_floats")
    text = prune(_one_lane(text), sizes, PUBLIC_MACROS)
    data = _data(sizes, tables, set(re.findall(r"\w+", text)) - DECLARED_ABOVE)
    return _tidied(_renamed(text.replace(_DATA, f"{_DATA}\n{data}"), name))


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


def _data(sizes: Mapping[str, int], tables: Mapping[str, NDArray[Any]], used: set[str]) -> str:
    lines = [_define(name, size) for name, size in sizes.items() if f"RBF_{name}" in used]
    for name, table in tables.items():
        if f"rbf_{name}" in used:
            lines += ["", f"/* {TABLE_NOTES[name]}. */", c_array(f"rbf_{name}", table)]
    return "\n".join(lines) + "\n"


def _define(name: str, size: int) -> str:
    line = f"#define RBF_{name} " + (f"0x{size:08X}u" if name.endswith("_ID") else str(size))
    return f"{line:31} /* {SIZE_NOTES[name]} */" if name in SIZE_NOTES else line


def _renamed(text: str, name: str) -> str:
    """Private names keep their rbf, or motor.h would take names such as motor_start for itself."""
    functions = re.findall(r"^RBF_PUBLIC \w+ (\w+)", text, re.MULTILINE)
    public = {*functions, *PUBLIC_TYPES, *PUBLIC_MACROS, *DECLARED_ABOVE}

    def rename(word: re.Match[str]) -> str:
        prefix = name if word[1] == "rbf" else name.upper()
        return f"{prefix}_{word[2] if word[0] in public else word[0]}"

    text = re.sub(r"\bRBF_(INLINE|RARE|PUBLIC)\b", "static inline", text)
    return re.sub(r"\b(rbf|RBF)_(\w+)", rename, text)


def _tidied(text: str) -> str:
    """Break each function's parameters anew, since their names and their number have changed."""

    def signature(found: re.Match[str]) -> str:
        lines = [""]
        for piece in re.split(r"(?<=,)\s+", found[0]):
            if lines[-1] and len(lines[-1]) + len(piece) >= WIDTH:
                lines.append("   ")
            lines[-1] += f" {piece}" if lines[-1] else piece
        return "\n".join(lines)

    text = re.sub(r"^\w[^(\n]*\([^)]*\)(?=\n\{)", signature, text, flags=re.MULTILINE)
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _one_lane(text: str) -> str:
    """Write out the macros that let the host work on several values at once, in its own memory."""

    def item(place: str, _count: str = "") -> str:
        return "{}[{}]".format(*place.split(" + ", 1)) if " + " in place else f"*{place}"

    unchanged = "splat", "sum", "first", "for_first", "leading", "total", "largest"
    calls: dict[str, Callable[..., str]] = {
        **{f"rbf_{name}": "{}".format for name in unchanged},
        "RBF_LANE": item,
        "rbf_load": item,
        "rbf_store": lambda place, _count, x: f"{item(place)} = {x}",
        "rbf_less": "{} < {}".format,
        "rbf_at_least": "{} >= {}".format,
        "rbf_beyond": "{0} < {1} || {0} > {2}".format,
        "rbf_both": "{} && {}".format,
        "rbf_unless": "!{} && {}".format,
        "rbf_merge": "{1}".format,
        "rbf_pick": "{} ? {} : {}".format,
        "rbf_lane_missing": "rbf_missing({})".format,
        "rbf_lane_dot": "rbf_dot({}, {}, {})".format,
        "RBF_ARRAY": "{} {}[{}]".format,
        "RBF_WORK": "rbf_work work, *const {} = &work".format,
        "RBF_TRACK_COPY": "rbf_track track = s->track, *const {} = &track".format,
    }
    for name, rewrite in calls.items():
        text = replace_calls(text, name, rewrite)
    for old, new in (
        (r" \+= RBF_LANES\b", "++"),
        (r" \* RBF_LANES\b|, RBF_LANES values at a time| in bands of RBF_LANES rows", ""),
        (r"\bRBF_LANES\b", "1"),
        (r"\brbf_place\b", "int"),
        (r"\bUSED_REGRESSORS\b", "REGRESSORS"),
        (r"\bOUTPUT_ROOM\b", "OUTPUTS"),
        (r"\brbf_lane_(min|max|abs|clamp)\b", r"rbf_\1"),
        (r"\b(rbf_(read|read_value|value))_lane\b", r"\1"),
        (r"\brbf_lane\b", "rbf_real"),
    ):
        text = re.sub(old, new, text)
    return text
