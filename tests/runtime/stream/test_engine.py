import itertools
import time

import numpy as np
import pytest

from rbfedge.runtime import Predictor, RbfEdgeError, Status, load
from rbfedge.runtime.decimation import block_means
from rbfedge.runtime.stream import GAP, Batch, Source, Stream, watch
from tests.oracle import random_model
from tests.runtime.stream.rig import Cable, csv_of, needs_pty, tank_model, wait_for, worn_tank

U, Y = worn_tank(300)


class Pieces(Source):
    name = "pieces"

    def __init__(self, data, size=10**6, live=False):
        self.live, self._pieces = live, [data[i : i + size] for i in range(0, len(data), size)]

    def read(self):
        if not self._pieces:
            raise EOFError
        return self._pieces.pop(0)

    def close(self):
        pass


def whole(batches):
    return Batch(*map(np.concatenate, zip(*batches, strict=True)))


def streamed(data, model=None, size=10**6, **options):
    with Stream(model or tank_model(), Pieces(data, size), **options) as stream:
        return whole(stream)


@pytest.mark.parametrize("size", [13, 1000])
def test_batches_equal_a_trace_of_the_whole_record(size):
    got = streamed(csv_of(U, Y), size=size, horizon=5)
    for ours, theirs in zip(got[3:], Predictor(tank_model()).trace(U, Y, 5), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("inputs", [0, 3])
def test_several_signals_in_another_order(inputs):
    model, rng = random_model(1, inputs=inputs, outputs=2), np.random.default_rng(0)
    u, y = rng.normal(size=(40, inputs)), rng.normal(size=(40, 2))
    header = ",".join(model.output_names + model.input_names).encode() + b"\n"
    got = streamed(csv_of(y, u, header), model)
    np.testing.assert_array_equal(got.predicted, Predictor(model).run(u, y))


def test_the_lags_refill_after_a_damaged_line():
    got = streamed(csv_of(U[:100], Y[:100]) + b"0.7\xff\n" + csv_of(U[101:], Y[101:], b""))
    predictor = Predictor(tank_model())
    predictor.run(U[:100], Y[:100])
    predictor.interrupt()
    assert got.status[100] == GAP | Status.WARMING_UP
    np.testing.assert_array_equal(got.predicted[100:], predictor.run(U[101:], Y[101:]))


@pytest.mark.parametrize("size", [17, 10**6])
def test_a_decimated_model_gets_block_means_that_span_no_break(size):
    data = csv_of(U[:100], Y[:100]) + b"?\n" + csv_of(U[100:], Y[100:], b"")
    got = streamed(data, tank_model().replace(decimation=9), size)
    np.testing.assert_array_equal(
        got.y, np.vstack([block_means(Y[:100], 9), block_means(Y[100:], 9)])
    )
    np.testing.assert_allclose(got.y[1], Y[9:18].mean())
    assert np.flatnonzero(got.status & GAP).tolist() == [11]


def test_utf16_and_a_limit_on_samples(tmp_path):
    (tmp_path / "log.txt").write_text(csv_of(U, Y).decode(), encoding="utf-16")
    with Stream(tank_model(), tmp_path / "log.txt", samples=7) as stream:
        np.testing.assert_array_equal(whole(stream).y, Y[:7])


@pytest.mark.parametrize(
    ("name", "step", "note"),
    [
        ("ms", 5000, None),
        ("time", 5, None),
        ("time", 5e6, None),
        ("sample", 1, None),
        ("ms", 2500, "every 2.5 s"),
    ],
)
def test_a_rate_unlike_the_model_s_is_reported(name, step, note):
    notes, times = [], np.arange(300.0)[:, None] * step
    got = streamed(csv_of(np.hstack([times, U]), Y, name.encode() + b",u,y\n"), notify=notes.append)
    assert not (got.status & GAP).any()
    assert [note in text for text in notes] == [True] * bool(note)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is silent"),
        (b"\xf8\x80x\xe0\n" * 50, "wrong baud rate"),
        (b"hello\n" * 9, "such as 'hello'"),
        (b"u,z\n1,2\n", "needs y"),
    ],
)
@needs_pty
def test_a_port_without_samples_says_why(data, cause, monkeypatch):
    monkeypatch.setattr(watch, "PATIENCE", 0.1)
    notes = []
    with (
        Cable() as cable,
        Stream(tank_model(), cable.name, timeout=0.4, notify=notes.append) as stream,
    ):
        cable.send(data)
        with pytest.raises(RbfEdgeError, match=cause):
            list(stream)
    assert all(cause in note for note in notes)


@needs_pty
def test_replugging_reconnects_and_keeps_the_layout(tmp_path):
    notes, port = [], tmp_path / "board"
    with Cable(port) as cable:
        stream = Stream(tank_model(), port, notify=notes.append)
        cable.send(b"y,u\n40,0.7\n41,0.")
        assert next(iter(stream)).y.tolist() == [[40]]
    list(itertools.islice(stream.poll(), 2))
    with Cable(port) as cable, stream:
        cable.send(b"2,0.7\n43,0.7\n")
        batch = next(iter(stream))
    assert (batch.y.tolist(), batch.status[0] & GAP, stream.counts.reconnects) == ([[43]], GAP, 1)
    assert [note.split()[0] for note in notes] == ["lost", str(port)]


@needs_pty
def test_forecasts_go_back_to_the_board_and_never_block():
    with Cable() as cable, Stream(tank_model(), cable.name, write_back=True) as stream:
        cable.send(csv_of(U[:9], Y[:9]))
        last = next(batch for batch in stream if stream.rows == 9).ahead[-1, 0]
        heard = []
        wait_for(
            lambda: heard.append(cable.heard()) or b"".join(heard).endswith(b"y_next:%.7g\n" % last)
        )
        for _ in range(5000):
            cable.send(b"0.7,40\n" * 50)
            next(iter(stream))
            if stream.unsent > 100:
                break
        assert stream.unsent > 100


def test_a_restart_resumes_from_the_checkpoint(tmp_path):
    path, notes = tmp_path / "learnt.msgpack", []
    first = streamed(csv_of(U, Y), save=path)
    learnt = load(path)
    second = streamed(csv_of(U, Y), save=path, notify=notes.append)
    assert notes == [f"resumed from {path}"]
    predictor = Predictor(tank_model())
    predictor.restore(learnt)
    np.testing.assert_array_equal(second.predicted, predictor.run(U, Y))
    assert not np.array_equal(second.predicted[10:20], first.predicted[10:20])


def test_checkpoints_come_on_a_timer_and_a_failure_stops_nothing(tmp_path):
    path, notes = tmp_path / "disk" / "learnt.msgpack", []
    path.parent.mkdir()
    stream = Stream(
        tank_model(), Pieces(csv_of(U, Y), 40), save=path, save_every=1e-3, notify=notes.append
    )
    batches, trained = iter(stream), load(path).weights
    wait_for(lambda: next(batches) and not np.array_equal(load(path).weights, trained))
    path.parent.rename(tmp_path / "gone")
    wait_for(lambda: next(batches) and notes)
    time.sleep(0.01)
    list(batches)
    assert stream.rows == 300
    assert len(notes) == 1


def test_a_trained_model_is_never_taken_for_a_checkpoint(tmp_path):
    tank_model().save(path := tmp_path / "tank.msgpack")
    before = path.read_bytes()
    with pytest.raises(RbfEdgeError, match="trained model"):
        streamed(csv_of(U, Y), save=path)
    assert path.read_bytes() == before
