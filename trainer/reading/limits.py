"""How much is read. Each limit is checked before the memory is spent."""

from rbfedge.runtime import RbfEdgeError

__all__ = ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS", "check_bytes", "check_shape"]

MAX_BYTES = 1 << 30
MAX_CELLS = 100_000_000
MAX_COLUMNS = 4096


def check_bytes(size: int) -> None:
    """Refuse a file that is too large, as stored or once unpacked."""
    if size > MAX_BYTES:
        raise RbfEdgeError(
            f"it holds over {MAX_BYTES >> 20} MiB of data, which is the limit; save a shorter part"
        )


def check_shape(rows: float, columns: int) -> None:
    """Refuse a table that is too large."""
    if columns > MAX_COLUMNS:
        raise RbfEdgeError(
            f"it has {columns:,} columns and the limit is {MAX_COLUMNS:,}; "
            "save one signal per column and one sample per row"
        )
    if rows * columns > MAX_CELLS:
        raise RbfEdgeError(
            f"about {rows:,.0f} rows of {columns} columns are over the limit of "
            f"{MAX_CELLS:,} cells; use fewer rows or columns"
        )
