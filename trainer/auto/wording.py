"""The search's findings in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rbfedge.runtime import Model

__all__ = ["verdict"]

INPUT_FAULTS = {
    "few_changes": "hardly moves, so the dynamics are poorly known; log it with more steps",
    "two_levels": "keeps to two levels, so the model guesses between them; log it at more levels",
    "one_tone": "is close to a single sine, so other speeds are a guess; log it with steps",
}


def verdict(model: Model) -> list[str]:
    """What `fit_auto` chose, how well it does, and what is wrong with the data, as sentences.

    Empty for a model from another trainer.
    """
    facts = model.provenance.get("search")
    if not facts:
        return []
    if facts.get("too_wide"):
        return [
            "With this many signals only a linear model was fitted; "
            "train on fewer outputs at a time for a network."
        ]
    return [*_choice(model, facts), *_accuracy(model, facts), *_warnings(model, facts)]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _choice(model: Model, facts: Mapping[str, Any]) -> Iterator[str]:
    if facts["stopped"]:
        yield "The search was stopped early; this is the best model it had found."
    kind = f"a network of {_count(model.units, 'unit')}" if model.units else "a linear model"
    memory = (
        _count(model.states, "hidden state") if model.states else _count(len(model.taps), "tap")
    )
    yield f"Chose {kind} with {memory}, out of {facts['candidates']} candidates."
    for signal, lags in zip(model.inputs, model.taps.inputs, strict=True):
        if min(lags, default=0) > 5:
            yield f"{signal.name} acts after a dead time of {min(lags)} samples."
    for output in model.outputs:
        if output.integrating:
            yield f"{output.name} integrates, so the model predicts its change per sample."
        for side, limit in zip(("below", "above"), output.limits, strict=True):
            if np.isfinite(limit):
                yield f"{output.name} never goes {side} {limit:g}, and nor will its predictions."
    if facts["feedback"] and not any(0 in lags for lags in model.taps.inputs):
        yield "The inputs seem to follow the outputs, as in a control loop, so lag 0 is not read."


def _accuracy(model: Model, facts: Mapping[str, Any]) -> Iterator[str]:
    for i, name in enumerate(model.output_names):
        error = {kind: values[i] for kind, values in facts["errors"].items()}
        if model.inputs:
            linear = f"{error['free_run_linear']:.3g} for the best linear model and " * (
                model.units > 0
            )
            yield (
                f"On held-back blocks, the free run of {name} is off by {error['free_run']:.3g} "
                f"(RMSE), against {linear}{error['free_run_held']:.3g} "
                "for repeating the last value."
            )
        yield (
            f"One step ahead, on the record itself, {name} is off by {error['one_step']:.3g}, "
            f"against {error['one_step_held']:.3g} for repeating the last value."
        )
        if model.inputs and error["free_run"] > 0.7 * facts["spreads"][i]:
            yield f"The inputs explain little of {name}: noise or an unlogged input drives it."


def _warnings(model: Model, facts: Mapping[str, Any]) -> Iterator[str]:
    for fault, inputs in facts["plain_inputs"].items():
        for i in inputs:
            yield f"Too little excitation: {model.inputs[i].name} {INPUT_FAULTS[fault]}."
    if facts["oversampling"] >= 8:
        yield (
            f"The record is oversampled: averaging every {facts['oversampling']} rows would lose "
            "little, and the model would look further ahead for the same work."
        )
    for i in facts["late_range"]:
        yield (
            f"{model.outputs[i].name} ends the record in a range that it had not visited; if the "
            "plant drifts or was still settling, log for longer."
        )
