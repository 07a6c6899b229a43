"""Rescales a model's insides to suit fixed point, without changing what it predicts."""

import dataclasses

import numpy as np

from rbfedge.runtime import Model, Output, Signal
from rbfedge.runtime.arrays import Floats

from .probe import probe, probe_taps, restarts

__all__ = ["condition", "tap_peaks"]

# A largest value below the first of these or above the last is brought to about the middle one.
# Learning is tuned to signals in deviations, so they are changed as little as can be.
SIGNAL_PEAKS = (1 / 256, 14, 24)
STATE_PEAKS = (1, 3, 6)
PROJECTION_PEAKS = (2, 3, 4)


def tap_peaks(model: Model, v: Floats) -> Floats:
    """The largest size of each of v(t), in these rows of it and over the training ranges."""
    peaks: Floats = np.abs(v).max(axis=0)
    for k, tap in enumerate(model.taps.all):
        if tap.kind != "residual":
            signal = (model.inputs if tap.kind == "input" else model.outputs)[tap.signal]
            peaks[k] = max(peaks[k], _range_peak(signal))
    return peaks


def _range_peak(signal: Signal) -> float:
    if getattr(signal, "integrating", False) or not np.isfinite([signal.low, signal.high]).all():
        return 0
    return max(signal.high - signal.offset, signal.offset - signal.low) / signal.scale


def condition(model: Model) -> Model:
    """`model` with its signals, states and projection of a size that fixed point holds well."""
    u, y = probe(model)
    increments = np.diff(y, axis=0, prepend=y[:1])
    read = np.where([output.integrating for output in model.outputs], increments, y)
    peaks = [
        max(np.abs(column - signal.offset).max() / signal.scale, _range_peak(signal))
        for signal, column in zip((*model.inputs, *model.outputs), (*u.T, *read.T), strict=True)
    ]
    v = probe_taps(model)
    inputs, outputs = np.split(_gains(np.array(peaks), SIGNAL_PEAKS), [len(model.inputs)])
    states = _gains(_state_peaks(model), STATE_PEAKS)
    if model.projection.size:
        z = _gains(np.abs(v @ model.projection.T).max(axis=0), PROJECTION_PEAKS)
        model = model.replace(
            projection=model.projection / z[:, None],
            centres=model.centres / z,
            widths=model.widths / z,
        )
    return _rescaled(model, inputs, outputs, states)


def _state_peaks(model: Model) -> Floats:
    """A state that residuals correct may be tiny in training, so the probe is also spiked."""
    u, y = probe(model)
    spiked = y.copy()
    spiked[model.warmup :: 50] += [_spike(output) * output.scale for output in model.outputs]
    records = [(u, spiked), *restarts(model)]
    v = np.vstack([probe_taps(model.replace(probe_u=u, probe_y=y)) for u, y in records])
    peaks: Floats = np.abs(v[:, len(model.taps) :]).max(axis=0)
    return peaks


def _spike(output: Output) -> float:
    """The largest residual to expect. A very wide bound is there only to be out of the way."""
    return output.residual_bound if output.residual_bound < 10 else 100 * output.noise


def _gains(peaks: Floats, wanted: tuple[float, float, float]) -> Floats:
    low, aim, high = wanted
    left = (peaks < 1e-30) | ((low <= peaks) & (peaks <= high))
    gains: Floats = np.exp2(np.round(np.log2(np.where(left, aim, peaks) / aim)))
    return gains


def _rescaled(model: Model, inputs: Floats, outputs: Floats, states: Floats) -> Model:
    """The same model with each scaled signal and each state divided by its gain."""
    taps = [(inputs if tap.kind == "input" else outputs)[tap.signal] for tap in model.taps.all]
    v, rows = np.concatenate([taps, states]), np.concatenate([outputs, states])[:, None]
    z = 1 if model.projection.size else v[list(model.subset)]
    answers = np.column_stack([np.ones_like(inputs), inputs]).ravel() / outputs[:, None]
    return model.replace(
        inputs=[
            dataclasses.replace(signal, scale=signal.scale * gain)
            for signal, gain in zip(model.inputs, inputs, strict=True)
        ],
        outputs=[
            dataclasses.replace(
                signal,
                scale=signal.scale * gain,
                residual_bound=signal.residual_bound / gain,
                noise=signal.noise / gain,
                noise_peak=signal.noise_peak / gain,
            )
            for signal, gain in zip(model.outputs, outputs, strict=True)
        ],
        bias=model.bias / rows[:, 0],
        linear=model.linear * v / rows[: len(model.linear)],
        projection=model.projection * v,
        centres=model.centres / z,
        widths=model.widths / z,
        weights=model.weights / rows,
        term_weights=model.term_weights * [v[list(term)].prod() for term in model.terms] / rows,
        start=model.start * np.concatenate([[1], inputs, outputs, outputs]) / states[:, None],
        sensitivity=model.sensitivity * answers[: len(model.sensitivity)],
    )
