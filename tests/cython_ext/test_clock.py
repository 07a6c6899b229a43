import numpy as np
import pytest

from rbfedge.cython_ext.clock import GAP, REBOOT, Clock


def marked(times, expected=np.nan, given=()):
    marks = np.zeros(len(times), np.uint8)
    marks[list(given)] = GAP
    Clock(expected).check(np.array(times, dtype=float)[:, None], marks)
    return {int(i): int(marks[i]) for i in np.flatnonzero(marks)}


@pytest.mark.parametrize(
    ("times", "marks"),
    [
        ([0, 10, 21, 30, 39, 50], {}),
        ([0, 10, 20, 40, 50], {3: GAP}),
        ([0, 10, 20, 20, 30], {3: GAP}),
        ([0, 20, 30, 40], {2: GAP}),  # only the second step shows that the first was long
        ([500, 510, 520, 0, 10], {3: REBOOT}),
        ([2**32 - 25, 2**32 - 15, 2**32 - 5, 5, 15], {}),
        ([86398, 86399, 0, 1], {}),
        ([0, 10, 20, np.nan, 40], {}),
        ([0, 10, 20, np.nan, 50], {4: GAP}),
    ],
)
def test_gaps_reboots_and_wraps(times, marks):
    assert marked(times) == marks


def test_a_regular_step_clears_a_doubt():
    assert marked([0, 10, 20, 30, 50], given=[3, 4]) == {4: GAP}


@pytest.mark.parametrize("period", [0.2, 1.2, 1.5])
def test_a_clock_that_is_coarser_than_the_samples_keeps_the_doubt(period):
    assert marked(np.floor(np.arange(200) * period), period, given=[50]) == {50: GAP}


@pytest.mark.parametrize("per_tick", [2, 10])
def test_times_that_repeat_all_along_show_only_long_gaps(per_tick):
    times = np.arange(200) // per_tick * 60.0
    times[100:] += 600
    assert marked(times) == {100: GAP}


def test_losing_every_other_sample_is_no_new_rate():
    times = [*range(0, 200, 10), *range(210, 1000, 20)]
    assert marked(times, 10) == dict.fromkeys(range(20, len(times)), GAP)


def test_another_rate_than_expected_has_no_gaps():
    assert marked(range(0, 1000, 25), 10) == {}
