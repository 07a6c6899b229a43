"""What an engineer would run in place of an exported header, behind the same interface.

Each keeps its lags and scales its signals, as the header does, and does nothing else: no check for
missing values, no status and no warm-up.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import emlearn
import emlearn.net
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

LAGS = 3  # of the output, and of the input

STEP = """
#define PEER_INPUTS 1
#define PEER_OUTPUTS 1
#define PEER_MODEL_ID 0
typedef struct {{ float v[2 * {lags}]; }} peer_state;

static inline void peer_init(peer_state *s)
{{
    for (int k = 0; k < 2 * {lags}; k++)
        s->v[k] = 0;
}}

static inline int peer_step(peer_state *s, const float *u, const float *y, float *y_hat)
{{
    *y_hat = network(s->v) * {y.scale!r}f + {y.offset!r}f;
    for (int k = {lags} - 1; k > 0; k--)
        s->v[k] = s->v[k - 1], s->v[{lags} + k] = s->v[{lags} + k - 1];
    s->v[0] = (*y - {y.offset!r}f) * (1 / {y.scale!r}f);
    s->v[{lags}] = (*u - {u.offset!r}f) * (1 / {u.scale!r}f);
    return 0;
}}
"""
PLAIN = """
#include <math.h>
static const float centres[{units}][{taps}] = {centres};
static const float gamma_[{units}] = {gamma}; /* -1 / width^2, so that nothing divides */
static const float weights[{units}] = {weights};

static inline float network(const float *v)
{{
    float sum = {bias!r}f;
    for (int j = 0; j < {units}; j++) {{
        float distance = 0;
        for (int k = 0; k < {taps}; k++)
            distance += (v[k] - centres[j][k]) * (v[k] - centres[j][k]);
        sum += weights[j] * expf(gamma_[j] * distance);
    }}
    return sum;
}}
"""
LOADABLE = """
static inline float network(const float *v) {{ return net_regress1(v, {taps}); }}
"""
# Calling the layers directly skips emlearn's checks, and lets the compiler see their sizes.
DIRECT = """
static inline float network(const float *v)
{{
    float hidden[{units}], out;
    eml_net_forward(v, {taps}, net_layer_0_weights, net_layer_0_biases, EmlNetActivationRelu,
                    hidden, {units});
    eml_net_forward(hidden, {units}, net_layer_1_weights, net_layer_1_biases,
                    EmlNetActivationIdentity, &out, 1);
    return out;
}}
"""


class Peer(NamedTuple):
    """A header for `measure`, and the function from (u, y) to what it should predict."""

    text: str
    predict: Callable
    name: str = "peer"
    precision: str = "float"
    adapt: str = "off"


def plain_c(model):
    """The model's own network as textbook C."""
    network = PLAIN.format(
        units=model.units,
        taps=2 * LAGS,
        centres=_initialiser(model.centres),
        gamma=_initialiser(-1 / model.widths[:, 0] ** 2),
        weights=_initialiser(model.weights[0]),
        bias=float(model.bias[0]),
    )
    return Peer(network + _step(model), model.predict)


def emlearn_networks(model, u, y):
    """A ReLU network with as many parameters, as emlearn calls it and called directly."""
    (source,), (output,) = model.inputs, model.outputs

    def taps(u, y):
        signals = ((y - output.offset) / output.scale, (u - source.offset) / source.scale)
        return np.hstack([np.roll(x, lag, axis=0) for x in signals for lag in range(1, LAGS + 1)])

    def predict(u, y):
        return net.predict(taps(u, y))[:, None] * output.scale + output.offset

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        net = MLPRegressor(hidden_layer_sizes=(model.units,), max_iter=50, random_state=0)
        net.fit(taps(u, y), (y[:, 0] - output.offset) / output.scale)
    code = emlearn.net.c_generate_net_loadable(
        ["relu", "identity"], net.coefs_, net.intercepts_, "net"
    )
    calls = (form.format(taps=2 * LAGS, units=model.units) for form in (LOADABLE, DIRECT))
    return [Peer(code + call + _step(model), predict) for call in calls]


def _step(model):
    return STEP.format(lags=LAGS, u=model.inputs[0], y=model.outputs[0])


def _initialiser(values):
    if np.ndim(values):
        return "{" + ", ".join(map(_initialiser, values)) + "}"
    return f"{values:.9e}f"
