"""Rows of samples: written as CSV that reads back exactly, and taken apart.

A slow board's samples come one at a time, and then NumPy's overheads are most of the latency.
"""

cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from digits cimport NUMBER_ROOM, Decimal, find_decimal, write_decimal
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

cnp.import_array()

cdef enum:
    LONGEST_WORD = 96
    STRETCH = 32  # rows whose digits are found before any is written


def format_rows(tuple blocks not None, cnp.ndarray codes=None, tuple words=()):
    """One line per row of the `blocks`, each (N, k), side by side. NaN is an empty cell.

    With `codes` (N,), line t ends in the cell `words[codes[t]]`.
    """
    cdef cnp.ndarray block
    cdef Py_ssize_t count = len(blocks[0]) if blocks else 0, width = 0, first = 0, stop, t
    for block in blocks:
        if not is_array(block, 2, cnp.NPY_FLOAT64, count):
            raise ValueError("the blocks must be doubles (N, k) with the same N")
        width += block.shape[1]
    if codes is not None and not (is_array(codes, 1, cnp.NPY_UINT8, count) and len(words) == 256):
        raise ValueError("give one byte per row, and 256 words")

    cdef Py_ssize_t found = min(count, STRETCH) * width * sizeof(Decimal)
    cdef Py_ssize_t room = count * (width * NUMBER_ROOM + LONGEST_WORD + 1)
    cdef Decimal* cells = <Decimal*>PyMem_Malloc(found + room)
    if cells == NULL:
        raise MemoryError
    cdef char* text = <char*>cells + found
    cdef char* out = text
    try:
        while first < count:
            stop = min(first + STRETCH, count)
            find_cells(blocks, first, stop, cells, width)
            for t in range(first, stop):
                out = write_cells(out, cells + (t - first) * width, width)
                if codes is not None:
                    out = write_word(out, words[(<uint8_t*>cnp.PyArray_GETPTR1(codes, t))[0]])
                if out > text:
                    (out - 1)[0] = c'\n'
            first = stop
        return text[: out - text]
    finally:
        PyMem_Free(cells)


def split_columns(cnp.ndarray values not None, Py_ssize_t first, Py_ssize_t second):
    """C-ordered copies of values[:, :first], values[:, first:second] and values[:, second:]."""
    if not (
        is_array(values, 2, cnp.NPY_FLOAT64, len(values))
        and 0 <= first <= second <= values.shape[1]
    ):
        raise ValueError("give doubles (N, k), and two columns in order")
    last = columns(values, second, values.shape[1])
    return columns(values, 0, first), columns(values, first, second), last


def any_marked(cnp.ndarray marks not None):
    """Whether any of the bytes `marks` (N,) is set."""
    cdef Py_ssize_t t
    if not is_array(marks, 1, cnp.NPY_UINT8, len(marks)):
        raise ValueError("give bytes (N,)")
    for t in range(marks.shape[0]):
        if (<uint8_t*>cnp.PyArray_GETPTR1(marks, t))[0]:
            return True
    return False


cdef cnp.ndarray columns(cnp.ndarray values, Py_ssize_t start, Py_ssize_t stop):
    cdef cnp.npy_intp[2] shape = [values.shape[0], stop - start]
    cdef cnp.ndarray part = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
    cdef double* out = <double*>part.data
    cdef Py_ssize_t t, k
    for t in range(shape[0]):
        for k in range(start, stop):
            out[0] = (<double*>cnp.PyArray_GETPTR2(values, t, k))[0]
            out += 1
    return part


cdef bint is_array(cnp.ndarray array, int ndim, int kind, Py_ssize_t count) noexcept:
    return (
        array is not None and array.ndim == ndim and cnp.PyArray_TYPE(array) == kind
        and array.shape[0] == count
    )


cdef int find_cells(
    tuple blocks, Py_ssize_t first, Py_ssize_t stop, Decimal* cells, Py_ssize_t width
) except -1:
    """Fill `cells` (stop - first, width). The CPU overlaps these, as none waits for the last."""
    cdef cnp.ndarray block
    cdef Py_ssize_t t, k, column = 0, twin
    cdef Decimal* cell
    cdef double value
    for block in blocks:
        # A block of forecasts often repeats the block before it, from the next row.
        twin = width - block.shape[1] if column >= block.shape[1] else 0
        for k in range(block.shape[1]):
            cell = cells + column + k
            for t in range(first, stop):
                value = (<double*>cnp.PyArray_GETPTR2(block, t, k))[0]
                if twin and t + 1 < stop and cell[twin].value == value:
                    cell[0] = cell[twin]
                else:
                    find_decimal(value, cell)
                cell += width
        column += block.shape[1]
    return 0


cdef char* write_cells(char* out, const Decimal* cells, Py_ssize_t width) except NULL:
    cdef Py_ssize_t k
    for k in range(width):
        out = write_decimal(out, cells + k)
        out[0] = c','
        out += 1
    return out


cdef char* write_word(char* out, bytes word) except NULL:
    if len(word) > LONGEST_WORD:
        raise ValueError("a word is too long")
    memcpy(out, <const char*>word, len(word))
    return out + len(word) + 1
