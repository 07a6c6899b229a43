"""The running model as an engineer would write it for Numba, and models of any shape to time."""

import numba
import numpy as np

from rbfedge.runtime import Model, Output, Signal, Taps
from rbfedge.trainer.calibration import calibrate

fast = numba.njit(fastmath=True)


def network(taps, units, outputs=1, rows=20_000):
    """A random network with one width per unit, and a record from it with a gain that has drifted.

    The drift keeps every guard open, so that each sample is learnt from.
    """
    rng = np.random.default_rng(0)
    lags = max(taps // 3 // outputs, 1)
    model = Model(
        inputs=[Signal("u")],
        outputs=[Output(f"y{r + 1}") for r in range(outputs)],
        taps=Taps([range(1, lags + 1)] * outputs, [range(1, taps - lags * outputs + 1)]),
        centres=rng.normal(size=(units, taps)),
        widths=np.repeat(rng.uniform(1, 2, (units, 1)) * np.sqrt(taps), taps, axis=1),
        weights=rng.normal(size=(outputs, units)) / np.sqrt(units),
    )
    u = rng.normal(size=(rows, 1))
    start, noise = np.zeros((1, outputs)), rng.normal(0, 0.01, (rows, outputs))
    model = calibrate(model, [(u, model.simulate(u, start) + noise)])
    return model, u, model.simulate(1.3 * u, start) + noise


def parameters(model):
    """What the functions below take: lag counts, centres, 1 / width^2, weights and a bias."""
    weights = np.column_stack([model.weights, model.bias])
    return len(model.taps.outputs[0]), model.centres.copy(), model.widths[:, 0] ** -2.0, weights


@numba.njit(fastmath=True, inline="always")
def activate(x, centres, sharpness, phi):
    for j in range(len(centres)):
        distance = 0.0
        for k in range(len(x)):
            distance += (x[k] - centres[j, k]) ** 2
        phi[j] = np.exp(-distance * sharpness[j])
    phi[-1] = 1.0


@numba.njit(fastmath=True, inline="always")
def dot(a, b):
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@numba.njit(fastmath=True, inline="always")
def push(x, lags, u, y):
    for k in range(len(x) - 1, 0, -1):
        x[k] = x[k - 1]
    for r in range(len(y)):
        x[r * lags] = y[r]
    x[len(y) * lags] = u


@fast
def sgd_step(x, y, centres, sharpness, weights, phi):
    """Predict and update for one output. The caller keeps the lags; there are no guards."""
    activate(x, centres, sharpness, phi)
    y_hat = dot(weights, phi)
    step = 0.1 * (y - y_hat) / dot(phi, phi)
    for j in range(len(phi)):
        weights[j] += step * phi[j]
    return y_hat


@fast
def rls_step(x, y, centres, sharpness, weights, phi, covariance, gain):
    """The same with recursive least squares."""
    activate(x, centres, sharpness, phi)
    y_hat = dot(weights, phi)
    for i in range(len(phi)):
        gain[i] = dot(covariance[i], phi)
    scale = 1 / (0.99999 + dot(gain, phi))
    for i in range(len(phi)):
        weights[i] += scale * gain[i] * (y - y_hat)
        for j in range(len(phi)):
            covariance[i, j] = (covariance[i, j] - scale * gain[i] * gain[j]) * (1 / 0.99999)
    return y_hat


@fast
def run(u, y, lags, centres, sharpness, weights, rate):
    """One-step predictions over a record, learning by normalised SGD unless `rate` is 0."""
    x, phi, out = np.zeros(centres.shape[1]), np.empty(weights.shape[1]), np.empty(y.shape)
    for t in range(len(y)):
        activate(x, centres, sharpness, phi)
        for r in range(y.shape[1]):
            out[t, r] = dot(weights[r], phi)
        if rate:
            norm = rate / dot(phi, phi)
            for r in range(y.shape[1]):
                step = norm * (y[t, r] - out[t, r])
                for j in range(len(phi)):
                    weights[r, j] += step * phi[j]
        push(x, lags, u[t, 0], y[t])
    return out


@numba.njit(fastmath=True, inline="always")
def run_freely(x, u, lags, centres, sharpness, weights, phi, out):
    for t in range(len(u)):
        activate(x, centres, sharpness, phi)
        for r in range(len(weights)):
            out[t, r] = dot(weights[r], phi)
        push(x, lags, u[t, 0], out[t])


@fast
def forecast(x, u, lags, centres, sharpness, weights):
    """A free run over `u` from the taps `x`."""
    out = np.empty((len(u), len(weights)))
    run_freely(x.copy(), u, lags, centres, sharpness, weights, np.empty(weights.shape[1]), out)
    return out


@fast
def predict_ahead(u, y, horizon, lags, centres, sharpness, weights):
    """Each row's prediction from the outputs `horizon` rows before it."""
    x, phi = np.zeros(centres.shape[1]), np.empty(weights.shape[1])
    out, path, spare = np.zeros_like(y), np.empty((horizon, y.shape[1])), x.copy()
    for t in range(len(y) - horizon + 1):
        spare[:] = x
        run_freely(spare, u[t : t + horizon], lags, centres, sharpness, weights, phi, path)
        out[t + horizon - 1] = path[-1]
        push(x, lags, u[t, 0], y[t])
    return out
