"""The default trainer: it finds the lags, states and size, and returns one small stable network."""

from .training import EFFORTS, fit_auto
from .wording import verdict

__all__ = ["EFFORTS", "fit_auto", "verdict"]
