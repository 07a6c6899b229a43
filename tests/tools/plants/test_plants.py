import itertools

import numpy as np
import pytest

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.stream import Stream
from rbfedge.tools.plants import PLANTS, SIGNALS, Neutralisation, Tank, excite
from rbfedge.tools.plants.board import Board
from rbfedge.tools.plants.formats import FORMATS
from tests.runtime.stream.rig import tank_model


def settled(plant, u):
    return plant.respond(np.tile(u, (600, 1)))[-1, 0]


def test_the_tank_settles_by_torricelli_s_law_and_overflows():
    assert settled(Tank(noise=0), 0.9) == pytest.approx(4 * settled(Tank(noise=0), 0.45), rel=1e-4)
    assert settled(Tank(noise=0), 5.0) == pytest.approx(100)
    assert settled(Tank(noise=0), -1.0) == 0


def test_a_worn_pump_acts_as_a_smaller_flow():
    worn = Tank(noise=0, drift=0.3, drift_samples=10)
    assert settled(worn, 1.0) == pytest.approx(settled(Tank(noise=0), 0.7))


def test_half_neutralised_acid_is_at_its_pka():
    assert settled(Neutralisation(noise=0), [1.0, 0.5]) == pytest.approx(4.745, abs=0.02)
    assert settled(Neutralisation(noise=0), [0.5, 1.5]) == pytest.approx(11.70, abs=0.01)


@pytest.mark.parametrize("plant", PLANTS.values())
def test_the_seed_fixes_a_log(plant):
    first, again, other = (np.hstack(plant(seed=seed).log(50)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("signal", SIGNALS)
def test_signals_fill_their_limits_keep_within_them_and_differ(signal):
    u = np.array(list(itertools.islice(excite(signal, [(0.1, 0.7), (-5, 5)], hold=3), 3000)))
    assert np.all((u >= [0.1, -5]) & (u <= [0.7, 5]))
    assert np.all(np.ptp(u, axis=0) > [0.57, 9.5])
    assert abs(np.corrcoef(u.T)[0, 1]) < 0.3


def test_limits_must_be_in_order():
    with pytest.raises(RbfEdgeError, match="lower first"):
        excite("steps", [(1, 0)])


@pytest.mark.parametrize(("form", "socket"), [*((form, False) for form in FORMATS), ("csv", True)])
def test_a_board_delivers_every_sample(form, socket):
    with (
        Board(Tank(), rate=0, samples=700, form=form, socket=socket) as board,
        Stream(tank_model(), board.port, samples=700, timeout=60) as stream,
    ):
        y = np.concatenate([batch.y for batch in stream])
    np.testing.assert_allclose(y, Tank().log(700)[1], atol=0.02)
    assert stream.counts.gaps == stream.counts.damaged == 0
