"""Files of named arrays: NumPy, MATLAB, HDF5, Parquet and JSON."""

import importlib
import io
import json
import math
import struct
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from rbfedge.runtime import RbfEdgeError

from .header import stated_period
from .limits import check_bytes, check_shape
from .table import Cells, Table

__all__ = ["read_hdf5", "read_json", "read_mat", "read_numpy", "read_parquet"]


def read_numpy(file: BinaryIO) -> Table:
    """A .npy or .npz file. Arrays of objects are pickles, and are never loaded."""
    try:
        loaded = np.load(file, allow_pickle=False)
        return _table({"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded))
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise RbfEdgeError("it holds pickled objects, which can run code; save numbers") from None


def read_mat(file: BinaryIO) -> Table:
    """A MATLAB file up to version 7."""
    from scipy.io import loadmat

    check_bytes(sum(_mat_sizes(file)))
    file.seek(0)
    variables = loadmat(file, simplify_cells=True)
    table = _table({name: v for name, v in variables.items() if not name.startswith("__")})
    if not table.columns:
        raise RbfEdgeError(
            "it holds no numeric arrays; save the columns of a table, timeseries or iddata "
            "object as plain variables"
        )
    return table


def read_hdf5(file: BinaryIO) -> Table:
    """An HDF5 file, which is also what MATLAB's version 7.3 writes."""
    h5py = _extra("h5py", "hdf5", "HDF5 and MATLAB 7.3 files")
    found = {}

    def collect(name: str, item: Any) -> None:
        is_data = isinstance(item, h5py.Dataset) and not item.external and not name.startswith("#")
        if is_data and item.attrs.get("MATLAB_class") != b"char":
            found[name.replace("/", ".")] = item

    with h5py.File(file, "r") as root:
        root.visititems(collect)
        check_bytes(sum(item.nbytes for item in found.values()))
        return _table({name: item[()] for name, item in found.items()})


def read_parquet(file: BinaryIO) -> Table:
    """A Parquet file."""
    stored = _extra("pyarrow.parquet", "parquet", "Parquet files").ParquetFile(file)
    about = stored.metadata
    check_shape(about.num_rows, about.num_columns)
    check_bytes(sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups)))
    data = stored.read()
    return Table.of(data.column_names, [_plain(column.to_numpy()) for column in data.columns])


def read_json(text: str) -> Table:
    """One JSON document: a list of rows, or lists by name."""
    return _table({"": json.loads(text)})


def _extra(module: str, extra: str, what: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise RbfEdgeError(f"{what} need an extra: pip install 'rbfedge[{extra}]'") from None


def _mat_sizes(file: BinaryIO) -> Iterator[int]:
    """The unpacked size of each variable, which its first bytes state."""
    compressed = 15
    order = "<" if file.read(128).endswith(b"IM") else ">"
    while len(tag := file.read(8)) == 8:
        kind, size = struct.unpack(order + "II", tag)
        start = file.read(min(size, 1024))
        inner = zlib.decompressobj().decompress(start, 8) if kind == compressed else tag
        yield struct.unpack(order + "II", inner)[1]
        file.seek(size - len(start), io.SEEK_CUR)


def _arrays(name: str, value: Any) -> Iterator[tuple[str, Cells]]:
    """The arrays within `value`, each under its dotted path."""
    if isinstance(value, list) and value and all(isinstance(row, Mapping) for row in value):
        keys = dict.fromkeys(key for row in value for key in row)
        value = {key: [row.get(key) for row in value] for key in keys}
    if isinstance(value, Mapping) and value and all(str(key).isdigit() for key in value):
        value = list(value.values())  # pandas' JSON keys each cell by its row
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {field: value[field] for field in value.dtype.names}
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _arrays(f"{name}.{key}" if name else str(key), inner)
        return
    array = np.squeeze(np.array(value, dtype=object) if isinstance(value, list) else value)
    if array.ndim <= 2 and array.size:
        yield name, _plain(array)


def _plain(array: Cells) -> Cells:
    """Numbers, times or text as they are; anything else, such as nested arrays, as empty cells."""
    nested = array.dtype == object and {list, dict, np.ndarray} & set(map(type, array.flat))
    if nested or array.dtype.kind not in "biufmMOU":
        return np.full(array.shape, np.nan)
    return array.astype(object) if array.dtype.kind == "U" else array


def _table(variables: Mapping[str, Any]) -> Table:
    """Vectors and matrices side by side. Time runs along a matrix's longer axis."""
    found = dict(_arrays("", variables))
    leaves = Counter(path.rpartition(".")[2] for path in found)
    found = {
        leaf if leaves[leaf := path.rpartition(".")[2]] == 1 else path: array
        for path, array in found.items()
    }
    scalars = (f"{name} {array.item()}" for name, array in found.items() if array.ndim == 0)
    period = next(filter(None, map(stated_period, scalars)), None)
    signals = {name: array for name, array in found.items() if array.ndim}
    # A saved workspace may hold an image or a covariance beside the log.
    signals = {name: a for name, a in signals.items() if a.size <= 256 * max(a.shape)} or signals
    rows = max((max(array.shape) for array in signals.values()), default=0)
    check_shape(rows, sum(array.size // max(array.shape) for array in signals.values()))

    titles: list[str] = []
    cells: list[Cells] = []
    for name, array in signals.items():
        columns = np.atleast_2d(array.T if len(array) == max(array.shape) else array)
        numbered = [f"{name}{k + 1}" if len(signals) > 1 else "" for k in range(len(columns))]
        titles += [name] if len(columns) == 1 else numbered
        cells += [column if len(column) == rows else _padded(column, rows) for column in columns]
    return Table.of(titles, cells, period=period)


def _padded(column: Cells, rows: int) -> Cells:
    padded = np.full(rows, math.nan, dtype=float if column.dtype.kind in "biuf" else object)
    padded[: len(column)] = column
    return padded
