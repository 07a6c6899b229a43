"""Time columns: the sample time, gaps, resampling and decimation."""

import numpy as np
import pandas as pd
import pytest

from rbfedge.runtime import RbfEdgeError

from .logs import ROWS, U, Y, assert_exact, assert_runs, lines, stamped, text

K = np.arange(ROWS)
NOISE = np.random.default_rng(1).random(ROWS)


def dates(pattern, start="2024-03-04 23:58", step="2s", **options):
    return pd.date_range(start, periods=ROWS, freq=step, **options).strftime(pattern)


EVEN = {
    "seconds": ("Time", K * 0.01, 0.01),
    "millis": ("millis", 5000 + 20 * K, 0.02),
    "unit in the name": ("t_us", 50 * K, 5e-5),
    "unit in brackets": ("Elapsed [min]", K / 2, 30),
    "camel case": ("timeMs", 20 * K, 0.02),
    "another language": ("czas", K * 0.5, 0.5),
    "an index": ("sample", K + 1, None),
    "millis wrap": ("ms", (2**32 - 1000 + 20 * K) % 2**32, 0.02),
    "epoch": ("timestamp", 1.7e9 + K / 10, 0.1),
    "epoch ms": ("timestamp", 1_700_000_000_000 + 100 * K, 0.1),
    "epoch ns": ("time", 1_700_000_000 * 10**9 + 10**8 * K, 0.1),
    "day numbers": ("time", (45355.5 + K / 288).round(10), 300),
    "jitter": ("t", K + 0.6 * NOISE, 1),
    "a late stamp": ("t", K + 0.9 * (K == 40), 1),
    "a missing stamp": ("t", np.where(K == 40, np.nan, K), 1),
    "coarse": ("t", (K + 3) // 10, 0.1),
    "rounded": ("t", (K * 1.5).astype(int), 1.5),
    "batches": ("t", K // 4 * 0.016 + K % 4 * 1e-5, 0.004),
    "iso": ("when", dates("%Y-%m-%dT%H:%M:%S.%fZ", step="20ms"), 0.02),
    "day first": ("when", dates("%d/%m/%Y %H:%M:%S"), 2),
    "month first": ("when", dates("%m/%d/%y %I:%M:%S %p"), 2),
    "dots": ("when", dates("%d.%m.%Y %H:%M", step="5min"), 300),
    "month name": ("when", dates("%d-%b-%Y %H:%M:%S"), 2),
    "ctime": ("when", dates("%a %b %d %H:%M:%S %Y"), 2),
    "days": ("date", dates("%m/%d/%Y", step="D"), 86400),
    "a date and no more": ("date", dates("%Y-%m-%d"), None),
    "date beside time": ("date,time", dates("%d.%m.%Y,%H:%M:%S"), 2),
    "over midnight": ("time", dates("%H:%M:%S"), 2),
    "stopwatch": ("time", dates("%M:%S.%f", step="1500ms"), 1.5),
    "durations": ("time", pd.to_timedelta(K, "h"), 3600),
    "summer time": ("time", dates("%d/%m/%Y %H:%M%z", "2024-03-31", "5min", tz="CET"), 300),
}


@pytest.mark.parametrize("case", EVEN)
def test_even_stamps_give_the_sample_time(read, case):
    name, stamps, period = EVEN[case]
    record = read(stamped(stamps, name))
    assert_exact(record)
    assert record.sample_time == (period and pytest.approx(period, rel=3e-3))


@pytest.mark.parametrize(
    "stamps",
    [
        K + (K >= 50),
        K + (K >= 50) + 0.2 * NOISE,
        K + 1e6 * (K >= 50),
        K % 50 + 50 * (K >= 100),
        K - (K >= 50),
        K // 10 + 5 * (K >= 50),
        dates("%Y-%m-%d %H:%M", "2024-10-27 02:10", "min", tz="UTC")[:50].append(
            dates("%Y-%m-%d %H:%M", "2024-10-27 02:00", "min")[:70]
        ),
    ],
    ids=["lost", "lost in jitter", "pause", "reboot", "repeat", "coarse", "clocks go back"],
)
def test_a_gap_splits_the_record(read, stamps):
    record = read(stamped(stamps))
    assert_runs(record, (0, 50), (50, ROWS))
    assert any("after sample 50" in note for note in record.notes)


def test_an_index_shows_dropped_rows(read):
    assert_runs(read(stamped(K + 3 * (K >= 50), "")), (0, 50), (50, ROWS))


def test_stamps_tell_that_an_empty_row_lost_nothing(read):
    rows = lines("{t},{u},{y}")
    assert_exact(read(["time,u,y", *rows[:50], ",,", *rows[50:]]))


def test_newest_first(read):
    assert_exact(read(["time,u,y", *lines("{t},{u},{y}")[::-1]]))


def test_shuffled_rows_are_refused(read):
    with pytest.raises(RbfEdgeError, match="sort the rows"):
        read(stamped(np.argsort(NOISE)))


def test_options_override_the_file(read):
    content = stamped(20 * K)
    assert "--time-unit" in read(content).notes[0]
    assert read(content, time_unit="ms").sample_time == 0.02
    assert read(content, sample_time=3).sample_time == 3
    assert read(content, "u", "y", time="none").sample_time is None
    assert read(text("u,y,clk", "{u},{y},{t}"), time="clk").sample_time == 0.25


def test_ambiguous_dates_are_asked_about(read):
    rows = ["date,y", *(f"{k:02}/01/2024,{Y[k]}" for k in range(1, 13))]
    with pytest.raises(RbfEdgeError, match="--date-order"):
        read(rows)
    assert read(rows, date_order="dmy").sample_time == 86400


def test_uneven_rows_are_resampled_on_request(read):
    t = np.append(0, np.cumsum(0.1 + 3 * NOISE**2))
    rows = ["time,u,y", *(f"{a},{k},{2 * a}" for k, a in enumerate(t))]
    with pytest.raises(RbfEdgeError, match=r"unevenly.*--resample"):
        read(rows)
    record = read(rows, resample=0.5)
    grid = np.arange(0, t[-1], 0.5)
    np.testing.assert_allclose(record.y[:, 0], 2 * grid, atol=1e-9)
    np.testing.assert_array_equal(record.u[:, 0], np.searchsorted(t, grid, "right") - 1)
    assert record.sample_time == 0.5


def test_resampling_invents_nothing_across_a_pause(read):
    assert_runs(read(stamped(K + 1e6 * (K >= 50)), resample=1), (0, 50), (50, ROWS))


def test_resampling_joins_signals_logged_in_turn(read):
    rows = ["time,u,y", *(f"{k},{k},\n{k + 0.5},,{k + 0.5}" for k in range(30))]
    with pytest.raises(RbfEdgeError, match="--resample"):
        read(rows)
    record = read(rows, resample=1)
    assert record.u[:, 0].tolist() == record.y[:, 0].tolist() == list(range(1, 30))


def test_resampling_needs_times_and_has_a_limit(read):
    with pytest.raises(RbfEdgeError, match="no time column"):
        read(text("u,y", "{u},{y}"), resample=1)
    with pytest.raises(RbfEdgeError, match="limit"):
        read(stamped(K), resample=1e-9)
    assert len(read(text("u,y", "{u},{y}"), sample_time=1, resample=2)) == ROWS // 2


def test_decimation_averages_within_each_stretch(read):
    record = read(stamped(K + 9 * (K >= 50)), decimate=4)
    assert (record.sample_time, record.decimation) == (4, 4)
    (u, _), (_, y) = record.runs()
    np.testing.assert_allclose(u[:, 0], U[:48].reshape(-1, 4).mean(axis=1))
    np.testing.assert_allclose(y[:, 0], Y[50:118].reshape(-1, 4).mean(axis=1))


@pytest.mark.parametrize(
    "options",
    [
        {"decimate": 0},
        {"decimate": 2.5},
        {"decimate": 500},
        {"resample": -1},
        {"sample_time": np.nan},
        {"time_unit": "weeks"},
        {"decimal": ";"},
        {"time": "clock"},
    ],
)
def test_bad_options_are_refused(read, options):
    with pytest.raises(RbfEdgeError):
        read(stamped(K), **options)
