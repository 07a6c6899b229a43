import numpy as np
import pytest
from scipy.spatial.distance import pdist

from rbfedge.trainer import evaluate, fit
from tests.trainer.small_plants import saturating, two_by_two

U, Y = saturating(800)


def gradient(u=U, y=Y, **options):
    usual = {"output_lags": 1, "input_lags": 1, "units": 8, "epochs": 40}
    return fit(u, y, method="gradient", **usual | options)


def unseen_fit(model):
    return evaluate(model, *saturating(seed=1)).outputs[0].one_step.fit


def test_moving_the_units_beats_k_means():
    full, centres, fixed = (gradient(variant=v) for v in ("full", "centres", "weights"))
    assert min(unseen_fit(full), unseen_fit(centres)) > max(unseen_fit(fixed), 0.9)
    assert np.ptp(full.widths[:, 0]) > 0.01
    for model in (centres, fixed):
        assert model.widths == pytest.approx(np.full((8, 2), pdist(model.centres).max() / 8**0.5))


@pytest.mark.parametrize("variant", ["full", "centres"])
def test_numerical_gradients_give_the_analytic_model(variant):
    options = {"variant": variant, "epochs": 3, "rate": 0.02, "patience": 0}
    exact, numerical = (
        gradient(*two_by_two(), gradients=kind, **options) for kind in ("analytic", "numerical")
    )
    assert exact.provenance["descent"]["best_epoch"] == 3
    assert not np.array_equal(exact.centres, numerical.centres)
    for part in ("centres", "widths", "weights", "bias"):
        assert getattr(numerical, part) == pytest.approx(getattr(exact, part), abs=1e-6)


@pytest.mark.parametrize("gradients", ["analytic", "numerical"])
@pytest.mark.parametrize("rate", [1, 5, 1000])
def test_a_rate_that_diverges_is_cut(rate, gradients):
    model = gradient(rate=rate, gradients=gradients)
    assert model.provenance["descent"]["divergences"] >= 1
    assert unseen_fit(model) > 0.8


def test_it_stops_early_and_keeps_the_best_epoch():
    facts = gradient(*saturating(200, noise=1), epochs=1000, patience=5).provenance
    assert len(facts["epoch_errors"]) - 1 == facts["descent"]["best_epoch"] + 5 < 1000
    assert facts["descent"]["best_epoch"] == np.argmin(facts["epoch_errors"])


def test_restarts_keep_the_best_and_report_progress():
    calls = []
    one, several = (
        gradient(epochs=5, seed=1),
        gradient(epochs=5, seed=1, restarts=6, progress=lambda *c: calls.append(c)),
    )
    assert min(several.provenance["epoch_errors"]) < min(one.provenance["epoch_errors"])
    assert [call[:2] for call in calls] == [(k, 30) for k in range(1, 31)]


def test_one_unit_in_time_order():
    assert unseen_fit(gradient(units=1, variant="centres", shuffle=False)) > 0.3
