import dataclasses
import pickle

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfedge.runtime import RbfEdgeError, load, model_file
from tests.oracle import random_model


@pytest.fixture
def path(tmp_path):
    random_model(1, units=1, inputs=1, outputs=1).save(tmp_path / "model.msgpack")
    return tmp_path / "model.msgpack"


@given(seed=st.integers(0, 1000), note=st.text())
def test_a_saved_model_opens_whole(tmp_path_factory, seed, note):
    model = random_model(seed).replace(note=note, sample_time=0.1, provenance={"a": [1, {"b": 2}]})
    path = tmp_path_factory.mktemp("saved") / "model.msgpack"
    model.save(path)
    opened = load(path)
    for field in dataclasses.fields(model):
        np.testing.assert_equal(getattr(opened, field.name), getattr(model, field.name))


def test_every_flipped_bit_is_refused(path):
    data = path.read_bytes()
    for place in range(len(data)):
        for bit in range(8) if place < 64 else [place % 8]:
            path.write_bytes(data[:place] + bytes([data[place] ^ 1 << bit]) + data[place + 1 :])
            with pytest.raises(RbfEdgeError):
                load(path)


def test_every_truncation_is_refused(path):
    data = path.read_bytes()
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(RbfEdgeError, match="truncated"):
            load(path)


@pytest.mark.parametrize("data", [b"u,y\n1,2\n", msgpack.packb({"a": 1}), pickle.dumps([1, 2])])
def test_a_foreign_file_is_refused(path, data):
    path.write_bytes(data)
    with pytest.raises(RbfEdgeError, match="not an rbfedge model"):
        load(path)


def test_a_newer_file_asks_for_an_upgrade(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        random_model(0).save(path)
    with pytest.raises(RbfEdgeError, match="upgrade rbfedge"):
        load(path)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(RbfEdgeError, match="No space left"):
        random_model(2).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
