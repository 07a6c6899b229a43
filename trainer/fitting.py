"""`fit`: one way in to every trainer."""

import difflib
import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rbfedge.runtime import Model, Output, RbfEdgeError, Signal, __version__
from rbfedge.runtime.options import check_choice, check_count, check_number, check_switch
from rbfedge.runtime.text import printable

from .calibration import calibrate
from .intake import as_records, common_sample_time, describe_signals
from .lags import Lags, lags_per_signal
from .noise import MAX_DEGREE, MAX_TERMS, NoiseModel, add_noise_model
from .progress import Progress
from .record import Run

__all__ = ["DEFAULT_METHOD", "METHODS", "fit", "method_options"]

# The module of each name holds the trainer `fit_<name>`, and is imported when it is needed.
METHODS = ("auto", "multiscale", "gradient", "linear")
DEFAULT_METHOD = "auto"


def fit(
    u: Any,
    y: Any = None,
    *,
    method: str = DEFAULT_METHOD,
    seed: int = 0,
    sample_time: float | None = None,
    note: str = "",
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """Train a model of a plant.

    Parameters
    ----------
    u, y
        A `Record` or a list of them; or inputs and outputs, as (N,) or (N, k) arrays or pandas
        objects, or lists of those for several runs. `u` is None for a plain time series. A row
        with a NaN splits a run, and no lag reaches from one run into the next.
    method : "auto", "multiscale", "gradient" or "linear"
    seed
        The same data, options and seed give the same model.
    sample_time
        Seconds per sample, if the data does not say.
    note
        Your own words, kept with the model.
    progress
        Called with the steps done, the steps in all, and what is being done.
    **options
        Those of the method: see `fit_auto`, `fit_multiscale`, `fit_gradient` and `fit_linear`.
        The last three also take `refine=True`, which then tunes every parameter on the free-run
        error, and a noise model: `noise_lags`, `noise_degree` and `noise_terms`.

    Examples
    --------
    >>> u = np.random.default_rng(0).normal(size=500)
    >>> y = np.tanh(np.convolve(u, [0, 0.5, 0.3])[:500])
    >>> fit(u, y, method="multiscale", output_lags=1, input_lags=2, units=8).units
    8
    """
    check_choice("method", method, METHODS)
    _check_keywords(method, options)
    # None leaves the choice to the method.
    options = {name: value for name, value in options.items() if value is not None}
    seed = check_count("seed", seed, 0, 2**32 - 1)
    if not isinstance(note, str):
        raise RbfEdgeError(f"note must be text, not a {type(note).__name__}")
    if not (progress is None or callable(progress)):
        raise RbfEdgeError("progress must be a function of (done, total, text), such as print")
    records = as_records(u, y)
    logged_time = common_sample_time(records)
    if sample_time is not None:
        sample_time = check_number("sample_time", sample_time, 1e-15, 1e12)
    runs = [run for record in records for run in record.runs()]
    inputs, outputs = describe_signals(records[0], runs)

    train = _fit_auto if method == "auto" else _fit_in_stages
    model = train(method, runs, inputs, outputs, seed=seed, progress=progress, **options)
    provenance = {
        "method": method,
        "version": __version__,
        "seed": seed,
        "options": {name: _plain(value) for name, value in options.items()},
        "sources": [printable(record.source) for record in records if record.source],
        "rows": sum(len(y) for _, y in runs),
        "runs": len(runs),
    }
    model = model.replace(
        sample_time=sample_time or logged_time,
        decimation=records[0].decimation,
        provenance=provenance | dict(model.provenance),
        note=note.encode(errors="backslashreplace").decode(),  # a shell may pass any bytes
    )
    return calibrate(model, runs)


def method_options(method: str) -> dict[str, Any]:
    """The options that `fit` takes for this method, with their defaults."""
    functions = [_trainer(method)] if method == "auto" else [_trainer(method), _fit_in_stages]
    return {
        p.name: p.default
        for function in functions
        for p in inspect.signature(function).parameters.values()
        if p.kind is p.KEYWORD_ONLY and p.name not in ("seed", "progress")
    }


def _fit_auto(
    method: str,
    runs: Sequence[Run],
    inputs: Sequence[Signal],
    outputs: Sequence[Output],
    **options: Any,
) -> Model:
    for name, signals, least in (("output_lags", outputs, 1), ("input_lags", inputs, 0)):
        if name in options:
            options[name] = lags_per_signal(name, options[name], signals, least)
    return _trainer(method)(runs, inputs, outputs, **options)


def _fit_in_stages(
    method: str,
    runs: Sequence[Run],
    inputs: Sequence[Signal],
    outputs: Sequence[Output],
    *,
    seed: int,
    refine: bool = False,
    noise_lags: Lags = 0,
    noise_degree: int = 1,
    noise_terms: int | None = None,
    **options: Any,
) -> Model:
    """The method's own model, refined on the free-run error if asked, then its noise model."""
    noise = NoiseModel(
        lags_per_signal("noise_lags", noise_lags, outputs, 1),
        check_count("noise_degree", noise_degree, 1, MAX_DEGREE),
        None if noise_terms is None else check_count("noise_terms", noise_terms, 1, MAX_TERMS),
    )
    check_switch("refine", refine)
    if not any(noise.lags) and (noise.terms or noise.degree > 1):
        raise RbfEdgeError("a noise model needs past residuals to read; give noise_lags too")
    model = _trainer(method)(runs, inputs, outputs, seed=seed, **options)
    if refine:
        from .refine import refine as refined

        model = refined(model, runs)
    if any(noise.lags):
        # Least squares on the one-step error would undo what descent or refinement found.
        joint = method != "gradient" and not refine
        model = add_noise_model(model, runs, noise, joint=joint, seed=seed)
    return model


def _trainer(method: str) -> Callable[..., Model]:
    module = importlib.import_module(f"{__package__}.{method}")
    trainer: Callable[..., Model] = getattr(module, f"fit_{method}")
    return trainer


def _check_keywords(method: str, given: Iterable[str]) -> None:
    known = list(method_options(method))
    for name in given:
        if name in known:
            continue
        options = {other: method_options(other) for other in METHODS}
        if owners := [other for other in METHODS if name in options[other]]:
            cure = f"choose method {' or '.join(owners)}"
            cure += f", or give max_{name}" if f"max_{name}" in known else ""
        else:
            names = {"method", "seed", "sample_time", "note", "progress"}.union(*options.values())
            close = difflib.get_close_matches(name, names, 1)
            cure = f"did you mean {close[0]}?" if close else f"it takes {', '.join(known)}"
        raise RbfEdgeError(f"method {method} has no option {name}; {cure}")


def _plain(option: Any) -> Any:
    """An option as a model file can hold it."""
    if isinstance(option, Mapping):
        return {str(name): _plain(value) for name, value in option.items()}
    if option is None or isinstance(option, str):
        return option
    if np.iterable(option):
        return [_plain(item) for item in option]
    return option.item() if isinstance(option, np.generic) else option
