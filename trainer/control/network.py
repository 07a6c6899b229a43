"""The map v -> [y_hat(t), s(t+1)] on scaled signals, and its derivative."""

import numpy as np

from rbfedge.runtime import Model
from rbfedge.runtime.arrays import Floats

__all__ = ["Network"]


class Network:
    """A model's static part. Leading axes of `v` are a batch."""

    def __init__(self, model: Model) -> None:
        size = len(model.taps) + model.states
        self._model = model
        self._linear = model.linear if model.linear.size else np.zeros((len(model.bias), size))
        self._projection = (
            model.projection if model.projection.size else np.eye(size)[list(model.subset)]
        )
        # With the square multiplied out, a batch needs only matrix products.
        self._precision = model.widths**-2.0
        self._pull = self._precision * model.centres
        self._rest = (self._pull * model.centres).sum(axis=1)

    def __call__(self, v: Floats) -> Floats:
        model = self._model
        phi = self._gaussians(v @ self._projection.T)
        rows: Floats = model.bias + v @ self._linear.T + phi @ model.weights.T
        for term, weights in zip(model.terms, model.term_weights.T, strict=True):
            rows += v[..., term].prod(axis=-1, keepdims=True) * weights
        return rows

    def slope(self, v: Floats) -> Floats:
        """The derivative by v, of shape (..., rows, len(v))."""
        model = self._model
        z = v @ self._projection.T
        shares = model.weights * self._gaussians(z)[..., None, :]
        by_z = 2 * (shares @ self._pull - z[..., None, :] * (shares @ self._precision))
        slope: Floats = self._linear + by_z @ self._projection
        for term, weights in zip(model.terms, model.term_weights.T, strict=True):
            for k, place in enumerate(term):
                others = list(term[:k] + term[k + 1 :])
                slope[..., place] += v[..., others].prod(axis=-1, keepdims=True) * weights
        return slope

    def _gaussians(self, z: Floats) -> Floats:
        phi: Floats = np.exp(2 * z @ self._pull.T - z**2 @ self._precision.T - self._rest)
        return phi
