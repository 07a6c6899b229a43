"""Model files that a release wrote must open in every later one, and predict what they did then.

Never write the files in tests/fixtures again: a new format gets a folder of its own.
"""

import dataclasses

import msgpack
import numpy as np
import pytest

from rbfedge.runtime import Predictor, load
from rbfedge.runtime.model_file import FORMAT_VERSION
from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
released = pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("format-*/*.msgpack")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)


def test_the_present_format_has_a_model_of_each_kind():
    models = map(load, (FIXTURES / f"format-{FORMAT_VERSION}").glob("*.msgpack"))
    methods = {model.provenance.get("method") for model in models}
    assert methods >= {"auto", "multiscale", "gradient", "linear"}


@released
def test_it_predicts_what_it_did_when_it_was_saved(path):
    """Beside each model is a table: its inputs, outputs, one-step predictions and free run."""
    model, table = load(path), np.loadtxt(path.with_suffix(".csv"), delimiter=",")
    u, rest = np.hsplit(table, [len(model.inputs)])
    y, one_step, free_run = np.hsplit(rest, 3)
    np.testing.assert_allclose(model.predict(u, y), one_step, rtol=1e-8)
    np.testing.assert_allclose(model.simulate(u, y[:20]), free_run, rtol=1e-8)
    assert np.isfinite(Predictor(model, "rls").run(u, y)[model.warmup :]).all()


@released
def test_nothing_that_it_holds_is_lost(path):
    stored = msgpack.unpackb(msgpack.unpackb(path.read_bytes())["model"], strict_map_key=False)
    model = load(path)
    assert (model.note, model.provenance) == (stored["note"], stored["provenance"])
    assert stored["inputs"] == [dataclasses.asdict(signal) for signal in model.inputs]
    for name, value in stored.items():
        if isinstance(value, dict) and "float64" in value:
            assert getattr(model, name).astype("<f8").tobytes() == value["float64"], name
