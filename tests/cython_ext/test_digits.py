"""Numbers are read correctly rounded, and written so that they read back."""

import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfedge.cython_ext.lines import LineScanner, split
from rbfedge.cython_ext.rows import format_rows


def read(text):
    return split(text.encode(), b";")[0][1]


def written(values):
    return format_rows((np.array(values, dtype=float).reshape(-1, 1),)).decode().splitlines()


def awkward_doubles(count):
    rng = np.random.default_rng(0)
    tens = [float(f"1e{power}") for power in range(-25, 25)]
    edges = np.concatenate([tens, 2.0 ** np.arange(-60, 60), [5e-324, 1.7e308]])
    spread = rng.normal(size=count) * 10 ** rng.uniform(-9, 18, count)
    return np.concatenate([spread, edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf)])


def test_written_numbers_read_back_exactly():
    values = awkward_doubles(100_000).tolist()
    assert list(map(float, written(values))) == values


@given(st.decimals(-(10**6), 10**6, places=5))
def test_a_short_number_stays_short(number):
    assert Decimal(written([float(number)])[0]) == number


def test_rows_hold_blocks_side_by_side_and_no_nan():
    left, right = np.array([[1.5, np.nan], [-0.25, np.inf]]), np.array([[100.0], [1e-7]])
    words = (b"ok", b"odd") * 128
    rows = format_rows((left, np.zeros((2, 0)), right), np.array([0, 1], np.uint8), words)
    assert rows == b"1.5,,100,ok\n-0.25,,1e-07,odd\n"


def test_a_block_that_partly_repeats_its_neighbour_keeps_its_own_numbers():
    values = awkward_doubles(100)[:200].reshape(-1, 2)
    left, right = values[:-1], values[1:].copy()
    right[::3] *= -1
    rows = format_rows((left, right)).decode().splitlines()
    np.testing.assert_array_equal(np.loadtxt(rows, delimiter=","), np.hstack([left, right]))


@given(st.lists(st.text("0123456789" * 3 + "+-.eE", min_size=1), min_size=2, max_size=2))
def test_a_plain_line_reads_as_it_does_with_blanks(cells):
    found = []
    for separator in (",", ", "):
        scanner = LineScanner(lambda line: None)
        scanner.configure(b",", (), (1, 0))
        scanner.feed(separator.join(cells).encode() + b"\n")
        found.append(scanner.take()[0])
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("form", ["%r", "%.18e", "%.17g", "%.6f", "%.25g"])
def test_reading_rounds_as_python_does(form):
    texts = [form % value for value in awkward_doubles(10_000).tolist() if abs(value) < 1e40]
    assert list(map(read, texts)) == list(map(float, texts))


def test_reading_near_the_middle_of_two_doubles():
    for value in awkward_doubles(5000)[:5000].tolist():
        middle = (Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2
        assert read(f"{middle:.18e}") == float(f"{middle:.18e}")
    assert read("9007199254740993.00") == 9007199254740992.0


@pytest.mark.parametrize(
    "text", ["1_0", "0x10", "1e", "1e+", "1.2.3", "-", ".", "--1", "1 2", "1,"]
)
def test_what_is_no_number(text):
    assert read(text) is None


@pytest.mark.parametrize(
    "text", ["nan", "-NaN", "inf", "-inf", "ovf", "null", "#N/A", "1e999", " "]
)
def test_what_is_missing(text):
    assert math.isnan(read(text))
