"""Binary and packed files, and the limits of size."""

import bz2
import gzip
import io
import lzma
import pickle
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from rbfedge.runtime import RbfEdgeError
from rbfedge.trainer import read_record
from rbfedge.trainer.reading import formats, limits

from .logs import ROWS, U, Y, assert_exact, text

CLEAN = text("u,y", "{u},{y}").encode()
FRAME = pd.DataFrame({"u": U, "y": Y}, pd.date_range("2024-03-04 23:59", periods=ROWS, freq="2s"))
CLUTTER = {"cell": np.array(["a", np.zeros(2)], object), "z": 1j * U, "image": np.eye(300)}


def saved(write, *args, **options):
    file = io.BytesIO()
    write(file, *args, **options)
    return file.getvalue()


def zipped(file, **members):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def matlab_73(file, **arrays):
    h5py = pytest.importorskip("h5py")
    with h5py.File(file, "w", userblock_size=512) as root:
        for name, array in arrays.items():
            root.create_dataset(name, data=np.atleast_2d(array), compression="gzip")


def workbook(file, **sheets):
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, startrow=2, startcol=1)


FORMS = {
    "gzip": (lambda: gzip.compress(CLEAN), None),
    "bzip2": (lambda: bz2.compress(CLEAN), None),
    "xz": (lambda: lzma.compress(CLEAN), None),
    "zip": (lambda: saved(zipped, log=CLEAN), None),
    "npz": (lambda: saved(np.savez_compressed, u=U, y=Y[:, None], dt=0.5), 0.5),
    "structured npy": (lambda: saved(np.save, FRAME.to_records()), 2),
    "mat rows": (lambda: saved(savemat, {"u": U, "y": Y, "fs": 4, "who": "me"}), 0.25),
    "mat struct": (
        lambda: saved(savemat, {"log": {"t": np.arange(ROWS) / 2, "u": U, "y": Y}}),
        0.5,
    ),
    "mat packed": (
        lambda: saved(savemat, {"u": U, "y": Y, "K": [1, 2]}, do_compression=True),
        None,
    ),
    "mat workspace": (lambda: saved(savemat, {"u": U, "y": Y} | CLUTTER), None),
    "mat 7.3": (lambda: saved(matlab_73, u=U, y=Y, Ts=3.0), 3),
    "parquet": (lambda: saved(FRAME.to_parquet), 2),
    "xlsx": (lambda: saved(workbook, about=FRAME[:2], log=FRAME), 2),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_numbers(read, form):
    make, period = FORMS[form]
    record = read(make())
    assert_exact(record)
    assert record.sample_time == period


@pytest.mark.parametrize("form", FORMS)
def test_half_a_file_is_refused(read, form):
    content = FORMS[form][0]()
    with pytest.raises(RbfEdgeError, match="damaged"):
        read(content[: len(content) // 2])


@pytest.mark.parametrize("matrix", [np.array([U, Y]), np.array([U, Y]).T])
def test_time_runs_along_the_longer_axis(read, matrix):
    assert_exact(read(saved(np.save, matrix), 1, 2))
    assert read(saved(savemat, {"u": matrix, "y": Y})).input_names == ("u1", "u2")


def test_sheets_are_chosen_by_name_or_position(read):
    content = saved(workbook, first=2 * FRAME, second=FRAME)
    with pytest.raises(RbfEdgeError, match=r"first, second .*--sheet"):
        read(content)
    with pytest.raises(RbfEdgeError, match="no sheet 'third'"):
        read(content, sheet="third")
    assert_exact(read(content, sheet="Second"))
    assert_exact(read(content, sheet=2))


def test_pickles_are_never_loaded(read):
    for content in (pickle.dumps(FRAME), saved(np.save, np.array([{}, {}]))):
        with pytest.raises(RbfEdgeError, match="pickle"):
            read(content)


def test_a_missing_reader_names_its_extra(read, monkeypatch):
    content = saved(FRAME.to_parquet)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(RbfEdgeError, match=r"rbfedge\[parquet\]"):
        read(content)


@pytest.mark.parametrize("content", [b"", b"\n\n", b"u,y\n", b"Dear reader,\nhello.\n"])
def test_a_file_without_samples_is_refused(read, content):
    with pytest.raises(RbfEdgeError, match="no rows of numbers"):
        read(content)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(RbfEdgeError, match="cannot open"):
            read_record(path)


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"0,0\n" * 300_000,
        lambda: gzip.compress(b"0,0\n" * 300_000),
        lambda: saved(zipped, log=b"0,0\n" * 300_000),
        lambda: saved(np.savez_compressed, y=np.zeros(200_000)),
        lambda: saved(savemat, {"log": {"y": np.zeros(200_000)}}, do_compression=True),
        lambda: saved(matlab_73, y=np.zeros(200_000)),
    ],
)
def test_the_size_limit_counts_unpacked_bytes(read, monkeypatch, make):
    monkeypatch.setattr(limits, "MAX_BYTES", 1 << 20)
    with pytest.raises(RbfEdgeError, match="over 1 MiB"):
        read(make())


@pytest.mark.parametrize("form", ["gzip", "zip"])
def test_a_packed_file_that_had_to_be_measured_is_read_whole(read, monkeypatch, form):
    monkeypatch.setattr(formats, "_TRUSTED_BYTES", 100)
    assert_exact(read(FORMS[form][0]()))


@pytest.mark.parametrize("form", ["gzip", "npz", "parquet", "xlsx"])
def test_the_limit_of_cells(read, monkeypatch, form):
    monkeypatch.setattr(limits, "MAX_CELLS", ROWS)
    with pytest.raises(RbfEdgeError, match="limit of 120 cells"):
        read(FORMS[form][0]())


def test_a_log_pasted_into_one_column_of_a_sheet(tmp_path):
    pasted = pd.DataFrame(text("u,y", "{u},{y}").splitlines())
    pasted.to_excel(tmp_path / "log.xlsx", header=False, index=False)
    assert_exact(read_record(tmp_path / "log.xlsx"))
