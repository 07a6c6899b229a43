"""`fit` as a scikit-learn regressor."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.arrays import Floats, as_columns
from rbfedge.runtime.options import check_choice

from .fitting import DEFAULT_METHOD, fit
from .frames import read_index
from .intake import as_records
from .lags import Lags

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "scikit-learn is not installed; run pip install 'rbfedge[sklearn]'"
    ) from error

__all__ = ["RbfRegressor"]

MEMORY = 1000  # rows that lead in to a free run, beyond those that fill the lags


class RbfRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A dynamic model with scikit-learn's interface.

    `X` holds the plant's inputs and `y` its outputs, one row per sample and in time order; the
    model takes its own lags. `predict` is a free run: it is never given the outputs that it is
    scored on. Where a pandas index jumps, a new run begins.

    Parameters
    ----------
    method, units, output_lags, input_lags, seed
        As for `fit`. None leaves the choice to the method.
    options
        A dict of `fit`'s other options.
    start : "continue" or "rest"
        Whether `predict` goes on from the last row of training, as suits `TimeSeriesSplit`, or
        from rest under the first input, as suits a separate experiment.

    Attributes
    ----------
    model_ : Model
        The trained model, to save, stream or export.
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        units: int | None = None,
        output_lags: Lags | None = None,
        input_lags: Lags | None = None,
        seed: int = 0,
        options: Mapping[str, Any] | None = None,
        start: str = "continue",
    ) -> None:
        self.method = method
        self.units = units
        self.output_lags = output_lags
        self.input_lags = input_lags
        self.seed = seed
        self.options = options
        self.start = start

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the inputs `X` (N, inputs) and the outputs `y`. A NaN splits the record."""
        check_choice("start", self.start, ("continue", "rest"))
        if y is None:
            raise RbfEdgeError("RbfRegressor requires y to be passed, but the target y is None")
        self._inputs(X, reset=True)
        # `fit` reads a list as several runs; here it is always the rows of one.
        X, y = (part if hasattr(part, "iloc") else np.asarray(part) for part in (X, y))
        (record,) = as_records(X, y)
        sizes = {name: getattr(self, name) for name in ("units", "output_lags", "input_lags")}
        chosen = {name: value for name, value in sizes.items() if value is not None}
        options = {**(self.options or {}), **chosen}
        self.model_ = fit(record, method=self.method, seed=self.seed, **options)

        last = record.runs()[-1]
        self._last_u, self._last_y = (part[-MEMORY - self.model_.warmup :].copy() for part in last)
        self._flat = np.ndim(y) == 1
        return self

    def predict(self, X: Any, y0: Any = None) -> Floats:
        """The free run under the inputs `X`. `y0`, the outputs of its first rows, starts it."""
        check_is_fitted(self)
        u = self._inputs(X, reset=False)
        first, *later = np.split(u, read_index(X)[0])
        if y0 is not None:
            opening = self.model_.simulate(first, as_columns(y0, "outputs"))
        elif self.start == "continue":
            opening = self._after(self._last_u, self._last_y, first)
        else:
            opening = self._from_rest(first)
        y: Floats = np.concatenate([opening, *map(self._from_rest, later)])
        return y[:, 0] if self._flat else y

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.multi_output = True
        return tags

    def _inputs(self, X: Any, reset: bool) -> Floats:
        u: Floats = validate_data(
            self,
            X,
            reset=reset,
            dtype=float,
            ensure_all_finite="allow-nan",
            ensure_min_features=0,
            ensure_min_samples=2 if reset else 1,
        )
        return u

    def _after(self, past_u: Floats, past_y: Floats, u: Floats) -> Floats:
        y: Floats = self.model_.simulate(np.vstack([past_u, u]), past_y)
        return y[len(past_u) :]

    def _from_rest(self, u: Floats) -> Floats:
        """An integrating output has no level of rest, so it starts from where training ended."""
        drifts = any(output.integrating for output in self.model_.outputs)
        lead_in = np.repeat(u[:1], 1 if drifts else MEMORY, axis=0)
        return self._after(lead_in, self._last_y[-1:], u)
