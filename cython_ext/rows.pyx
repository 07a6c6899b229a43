"""Rows of samples: written as CSV that reads back exactly, and taken apart.

A slow board's samples come one at a time, and then NumPy's overheads are most of the latency.
"""

cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from digits cimport NUMBER_ROOM, write_number
from libc.math cimport isfinite
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

cnp.import_array()

cdef enum:
    LONGEST_WORD = 96


def format_rows(tuple blocks not None, cnp.ndarray codes=None, tuple words=()):
    """One line per row of the `blocks`, each (N, k), side by side. NaN is an empty cell.

    With `codes` (N,), line t ends in the cell `words[codes[t]]`.
    """
    cdef cnp.ndarray block
    cdef Py_ssize_t t, count = len(blocks[0]) if blocks else 0, room = LONGEST_WORD + 2
    for block in blocks:
        if not is_array(block, 2, cnp.NPY_FLOAT64, count):
            raise ValueError("the blocks must be doubles (N, k) with the same N")
        room += block.shape[1] * NUMBER_ROOM
    if codes is not None and not (is_array(codes, 1, cnp.NPY_UINT8, count) and len(words) == 256):
        raise ValueError("give one byte per row, and 256 words")

    cdef char* text = <char*>PyMem_Malloc(count * room + 1)
    cdef char* out = text
    if text == NULL:
        raise MemoryError
    try:
        for t in range(count):
            for block in blocks:
                out = write_cells(out, block, t)
            if codes is not None:
                out = write_word(out, words[(<uint8_t*>cnp.PyArray_GETPTR1(codes, t))[0]])
            if out > text:
                (out - 1)[0] = c'\n'
        return text[: out - text]
    finally:
        PyMem_Free(text)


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


cdef char* write_cells(char* out, cnp.ndarray block, Py_ssize_t t) except NULL:
    cdef double value
    cdef Py_ssize_t k
    for k in range(block.shape[1]):
        value = (<double*>cnp.PyArray_GETPTR2(block, t, k))[0]
        if isfinite(value):
            out = write_number(out, value)
        out[0] = c','
        out += 1
    return out


cdef char* write_word(char* out, bytes word) except NULL:
    if len(word) > LONGEST_WORD:
        raise ValueError("a word is too long")
    memcpy(out, <const char*>word, len(word))
    return out + len(word) + 1
