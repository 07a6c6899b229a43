import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rbfedge.runtime.stream import output
from rbfedge.runtime.stream.encoding import csv_header

ROWS = 30_000


@pytest.fixture(autouse=True)
def small_buffers(monkeypatch):
    monkeypatch.setattr(output, "BACKLOG", 10_000)
    monkeypatch.setattr(output, "PIPE", 65_536)


@pytest.mark.parametrize("lossy", [False, True])
def test_a_slow_reader_gets_whole_rows_in_order_and_the_rest_are_counted(lossy):
    reading, writing = os.pipe()
    rows = output.RowOutput(writing, lossy)

    def write():
        for first in range(0, ROWS, 10):
            rows.write(b"".join(b"%09d\n" % i for i in range(first, first + 10)))

    with ThreadPoolExecutor(2) as pool, open(reading, "rb") as pipe:
        writer = pool.submit(write)
        if lossy:
            writer.result(60)  # with nobody reading
        time.sleep(0.1)
        received = pool.submit(pipe.read)
        writer.result(60)
        rows.flush()
        os.close(writing)
        numbers = list(map(int, received.result(60).split()))
    assert numbers == sorted(set(numbers))
    assert len(numbers) + rows.dropped == ROWS
    assert (rows.dropped > 0) == lossy


@pytest.mark.parametrize("size", [100, 2049, 4097, 15_000])
def test_batches_that_fill_a_pipe_unevenly_never_block(size, monkeypatch):
    monkeypatch.setattr(output, "CATCH_UP", 0)
    reading, writing = os.pipe()
    rows = output.RowOutput(writing, lossy=True)
    with ThreadPoolExecutor(1) as pool, open(reading, "rb"):
        batch = b"1" * (size - 1) + b"\n"
        pool.submit(lambda: [rows.write(batch) for _ in range(200_000 // size)]).result(60)
    os.close(writing)
    assert rows.dropped > 0


def test_a_reader_that_pauses_during_a_burst_loses_nothing(monkeypatch):
    monkeypatch.setattr(output, "CATCH_UP", 60)
    reading, writing = os.pipe()
    rows = output.RowOutput(writing, lossy=True)
    with ThreadPoolExecutor(1) as pool, open(reading, "rb") as pipe:
        received = pool.submit(lambda: time.sleep(0.1) or pipe.read())
        for _ in range(100):
            rows.write(b"123456789\n" * 500)
        rows.flush()
        os.close(writing)
        assert (len(received.result(60)), rows.dropped) == (500_000, 0)


def test_names_stay_text_in_a_header():
    assert csv_header(["=cmd()", 'a,"b"', "c\x1b\n"]) == b'\'=cmd(),"a,""b""",c\\x1b\\n\n'
