"""Models of a simulated tank from each trainer, and a record of that tank as its pump wears."""

import functools

from rbfedge.tools.plants import Tank
from rbfedge.trainer import fit

OPTIONS = {
    "auto": {"max_units": 8, "jobs": 1},
    "multiscale": {"output_lags": 2, "input_lags": 2, "units": 12, "noise_lags": 3},
    "gradient": {"output_lags": 2, "input_lags": 2, "units": 10, "epochs": 20},
}


@functools.cache
def trained(method):
    return fit(*Tank(seed=1).log(600), method=method, sample_time=0.02, **OPTIONS[method])


def worn_tank(rows=200):
    return Tank(seed=2, drift=0.3, drift_samples=1).log(rows)
