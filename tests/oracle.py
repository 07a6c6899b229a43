"""The model form, stated slowly and plainly in NumPy. The core is tested against it."""

import numpy as np

from rbfedge.runtime import Model, Output, Signal, Taps


def network(model, v):
    """[y_hat(t), s(t+1)] on scaled signals."""
    z = model.projection @ v if model.projection.size else v[list(model.subset)]
    phi = np.exp(-(((z - model.centres) / model.widths) ** 2).sum(axis=1))
    monomials = np.array([v[list(term)].prod() for term in model.terms])
    linear = model.linear @ v if model.linear.size else 0
    return model.bias + linear + model.weights @ phi + model.term_weights @ monomials


def run(model, u, y):
    """Predictions for every row of `u` (N, inputs), on the user's scale.

    They are one step ahead while `y` (n, outputs) lasts, and a free run from there on. Before the
    first row, every signal is taken to have stood at its first value.
    """

    def each(signals, name):
        return np.array([getattr(signal, name) for signal in signals])

    offset, scale, integrating, bound = (
        each(model.outputs, name) for name in ("offset", "scale", "integrating", "residual_bound")
    )
    low, high = each(model.outputs, "limits").T
    n_y = len(model.outputs)
    past = {
        "input": (u - each(model.inputs, "offset")) / each(model.inputs, "scale"),
        "output": np.zeros((len(u), n_y)),
        "residual": np.zeros((len(u), n_y)),
    }
    previous = y[0]
    past["output"][0] = (y[0] - integrating * previous - offset) / scale
    state = np.zeros(model.states)
    predictions = np.zeros((len(u), n_y))
    for t in range(len(u)):
        taps = [past[kind][max(t - lag, 0), signal] for kind, signal, lag in model.taps.all]
        rows = network(model, np.array([*taps, *state]))
        base = integrating * previous + offset
        predictions[t] = np.clip(base + scale * rows[:n_y], low, high)
        previous = y[t] if t < len(y) else predictions[t]
        past["output"][t] = (previous - base) / scale
        error = (previous - predictions[t]) / scale
        if t >= model.warmup:
            past["residual"][t] = np.clip(error, -bound, bound)
        state = rows[n_y:]
        if t < min(len(model.start), len(y)):
            state = state + model.start[t] @ [1, *past["input"][t], *past["output"][t], *error]
    return predictions


def random_model(seed, **shape):
    """A stable model with random parts. `shape` fixes any of the choices made below."""
    rng = np.random.default_rng(seed)
    choice = {
        "inputs": rng.integers(0, 4),
        "outputs": rng.integers(1, 4),
        "states": rng.choice([0, 0, 1, 3]),
        "units": rng.choice([0, 1, 3, 8, 13, 32, 37]),
        "linear": rng.random() < 0.6,
        "projection": rng.choice([0, 0, 1, 3]),
        "terms": rng.choice([0, 0, 2, 5]),
        "integrating": rng.random() < 0.25,
        "limits": rng.random() < 0.3,
    } | shape
    n_u, n_y, states, units = (int(choice[k]) for k in ("inputs", "outputs", "states", "units"))

    def lags(count, least):
        span = np.arange(least, rng.choice([4, 4, 12]))
        return [sorted(rng.choice(span, rng.integers(1, 4), replace=False)) for _ in range(count)]

    taps = Taps(lags(n_y, 1), lags(n_u, 0), lags(n_y, 1) if choice["terms"] else ())
    rows, n_v = n_y + states, len(taps) + states
    residuals = taps.columns("residual")
    n_z = choice["projection"] or n_v - len(residuals)
    return Model(
        inputs=[Signal(f"u{i + 1}", rng.normal(), rng.uniform(0.5, 2)) for i in range(n_u)],
        outputs=[
            Output(
                f"y{i + 1}",
                rng.normal() * (0.01 if choice["integrating"] else 1),
                rng.uniform(0.5, 2),
                integrating=bool(choice["integrating"] and i == 0),
                limits=(-1.5, 2.0) if choice["limits"] else (-np.inf, np.inf),
                residual_bound=rng.uniform(0.3, 2),
            )
            for i in range(n_y)
        ],
        taps=taps,
        states=states,
        bias=rng.normal(0, 0.1, rows),
        linear=rng.uniform(-0.7, 0.7, (rows, n_v)) / n_v if choice["linear"] else [],
        projection=rng.normal(0, n_v**-0.5, (choice["projection"], n_v)),
        centres=rng.normal(size=(units, n_z)),
        widths=rng.uniform(1, 3, (units, n_z)) * np.sqrt(n_z),
        weights=rng.normal(0, 0.5 / np.sqrt(units + 1), (rows, units)),
        terms=[
            (rng.choice(residuals), *rng.integers(0, n_v, rng.integers(0, 3)))
            for _ in range(choice["terms"])
        ],
        term_weights=rng.normal(0, 0.05, (rows, choice["terms"])),
        start=rng.normal(0, 0.1, (3 if states else 0, states, 1 + n_u + 2 * n_y)),
    )
