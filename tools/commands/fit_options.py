"""The options of `fit`, as the command line spells them."""

import argparse
import re
import warnings
from typing import Any

import numpy as np

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.signals import MAX_LAG
from rbfedge.trainer.fitting import DEFAULT_METHOD, METHODS

__all__ = ["add_fit_options", "fit_options"]

LAGS_HELP = (
    "LAGS is a count (3: lags 1 to 3), a list or range (1,2,5 or 0-3 or 4-4), or none.\n"
    "Write NAME=LAGS, once for each signal, to give them different lags."
)


def _counts(text: str) -> int | list[int]:
    counts = [int(part) for part in text.split(",")]
    return counts if len(counts) > 1 else counts[0]


_counts.__name__ = "count"  # argparse names the type in its message

_LAGS = {"action": "append", "metavar": "LAGS"}
_COUNT = {"type": int, "metavar": "N"}
_NUMBER = {"type": float, "metavar": "X"}
_SWITCH = {"action": argparse.BooleanOptionalAction}

# Title -> keyword of `fit` -> how it is parsed, and its help. One left out keeps fit's default.
GROUPS: dict[str, dict[str, tuple[dict[str, Any], str]]] = {
    "any method": {
        "method": ({"choices": METHODS}, f"how to train (default: {DEFAULT_METHOD})"),
        "output_lags": (_LAGS, "past outputs to read (default: 3, or auto's choice)"),
        "input_lags": (_LAGS, "inputs to read; 0 is the present one (default: as above)"),
        "max_units": (_COUNT, "the most units when their number is chosen (default: 32)"),
        "seed": (_COUNT, "the same data and seed give the same model (default: 0)"),
        "note": ({"metavar": "TEXT"}, "your own words, kept with the model"),
    },
    "--method auto": {
        "effort": ({"choices": ("quick", "normal", "thorough")}, "how long to search (normal)"),
        "jobs": (_COUNT, "workers, on which the model does not depend (one per core)"),
        "direct": (_SWITCH, "read the present input (only if the data rules out feedback)"),
    },
    "--method multiscale": {
        "centres": ({"metavar": "N|all|FILE"}, "k-means centres (50), every row, or a CSV of them"),
        "scales": ({"type": _counts, "metavar": "I,J"}, "widths for outputs and inputs (3,4)"),
        "beta": (_NUMBER, "the widest width, in ranges of its signal (4)"),
        "alpha": (_NUMBER, "the ratio of one width to the next (2)"),
        "width": (_NUMBER, "one width for all, in the data's units: a conventional network"),
        "stop": ({"choices": ("holdout", "gcv")}, "how the size is chosen (holdout)"),
        "rho": (_NUMBER, "the cost of a unit in --stop gcv (0.005)"),
        "ridge": (_NUMBER, "the cost of large weights (default: enough to export well)"),
    },
    "--method gradient": {
        "variant": ({"choices": ("full", "centres", "weights")}, "what learns (full)"),
        "epochs": (_COUNT, "the most passes over the data (200)"),
        "rate": (_NUMBER, "the first learning rate (default: chosen, up to 0.25)"),
        "restarts": (_COUNT, "random starts, of which the best is kept (1)"),
        "patience": (_COUNT, "epochs to wait for a better held-back error; 0: run all (40)"),
        "shuffle": (_SWITCH, "take the rows in random order (on)"),
        "gradients": ({"choices": ("analytic", "numerical")}, "how to differentiate (analytic)"),
    },
    "--method multiscale, gradient or linear": {
        "units": (_COUNT, "the number of units (default: chosen; 20 for gradient)"),
        "refine": (_SWITCH, "then tune every parameter on the free-run error (off)"),
        "noise_lags": (_LAGS, "past residuals for a noise model to read (none)"),
        "noise_degree": (_COUNT, "the degree of its polynomial (1)"),
        "noise_terms": (_COUNT, "its number of terms (default: chosen; every lag at degree 1)"),
    },
}


def add_fit_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    for title, options in GROUPS.items():
        group = parser.add_argument_group(title, LAGS_HELP if "input_lags" in options else None)
        for name, (parsing, text) in options.items():
            group.add_argument(f"--{name.replace('_', '-')}", help=text, **parsing)


def fit_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `fit` that the user gave."""
    names = [name for options in GROUPS.values() for name in options]
    given = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    for name, value in given.items():
        if name.endswith("_lags"):
            given[name] = _lags_by_signal(name, value)
        elif name == "centres":
            given[name] = _centres(value)
    return given


def _lags_by_signal(option: str, texts: list[str]) -> Any:
    pairs = [text.rpartition("=") for text in texts]
    if all(equals for _, equals, _ in pairs):
        return {name: _lags(option, lags) for name, _, lags in pairs}
    if len(texts) > 1:
        raise RbfEdgeError(f"give {option} once, or as NAME=LAGS for each signal")
    return _lags(option, texts[0])


def _lags(option: str, text: str) -> int | list[int]:
    if text == "none":
        return 0
    if text == "0" and option == "input_lags":
        return [0]
    if text.isdecimal():
        return int(text)
    lags: list[int] = []
    for part in text.replace(" ", "").strip("[],").split(","):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        if not (match and int(match[1]) <= int(match[2] or match[1]) <= MAX_LAG):
            raise RbfEdgeError(
                f"cannot read {option} {text}; write a count such as 3, or lags of up to "
                f"{MAX_LAG} such as 1,2,5 or 1-4"
            )
        lags += range(int(match[1]), int(match[2] or match[1]) + 1)
    return lags


def _centres(text: str) -> Any:
    if text == "all":
        return text
    if text.lstrip("-").isdecimal():
        return int(text)
    try:
        with warnings.catch_warnings(action="error"):  # an empty file only warns
            return np.loadtxt(text, delimiter=",", ndmin=2, encoding="utf-8-sig")
    except OSError, UserWarning, ValueError:
        raise RbfEdgeError(
            f"cannot use --centres {text}; give a count, all, or a CSV file without a header, "
            "with a row per centre and the outputs' taps first"
        ) from None
