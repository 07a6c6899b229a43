"""Turns lines of text into rows of numbers, once their layout is known."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from digits cimport past_number
from fields cimport (
    MOST_FIELDS, Field, Span, bare_time, body, read_value, split_cells, split_pairs,
)
from libc.math cimport isfinite
from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memcpy, memset
from marks cimport GAP_MARK

cnp.import_array()

cdef enum:
    LONGEST_LINE = 16384
    UNUSED = -1

MAX_LINE = LONGEST_LINE


def split(bytes line not None, bytes separator not None):
    """The (label, value) of each field; the value of text is None. No separator means pairs."""
    cdef Field fields[MOST_FIELDS]
    cdef const char* start = line
    cdef double value
    cdef int i, count
    if not 0 < len(line) <= LONGEST_LINE:
        return []
    cdef Span text = body(start, start + len(line))
    count = split_cells(text, separator[0], fields) if separator else split_pairs(text, fields)
    return [
        (
            fields[i].label.start[: fields[i].label.end - fields[i].label.start],
            value if read_value(fields[i].text, 0, &value) else None,
        )
        for i in range(count)
    ]


cdef inline bint is_line_end(char c) noexcept:
    return <uint8_t>c <= c'\r' and c in b"\r\n"


@cython.final
cdef class LineScanner:
    """Collects the samples in a stream of bytes. `other(line)` gets every line that is none."""

    cdef readonly long long lines, blank, used, abandoned
    cdef object other
    cdef bytes unfinished
    cdef bint after_return

    # The layout. A field's place is its column in a row.
    cdef char separator, grouping
    cdef bint spread
    cdef tuple labels
    cdef int fields, width
    cdef int places[MOST_FIELDS]

    # The sample being put together, and the finished ones. Each is its values, then its mark.
    cdef double sample[MOST_FIELDS + 1]
    cdef int filled, filled_lines
    cdef uint8_t next_mark
    cdef double* rows
    cdef Py_ssize_t count, room

    def __cinit__(self, other):
        self.other, self.unfinished = other, b""

    def __dealloc__(self):
        PyMem_Free(self.rows)

    def configure(self, bytes separator not None, labels, places, bint spread=False, grouping=b""):
        """Read field i (or the one with `labels[i]`) into column `places[i]`, unless that is -1.

        With `spread`, a sample may take several lines, which come in the order of `labels`.
        A number that `grouping` may have split into thousands makes its line no sample.
        """
        columns = sorted([place for place in places if place != UNUSED])
        if len(places) > MOST_FIELDS or columns != list(range(len(columns))):
            raise ValueError("the places must number the columns from 0")
        if not separator and not len(labels) == len(columns) == len(places):
            raise ValueError("each label needs a column")
        if self.count and columns and len(columns) != self.width:
            raise ValueError("take the rows before changing their width")
        self.abandon()
        self.separator = separator[0] if separator else 0
        self.labels = tuple([bytes(label) for label in labels])
        self.spread, self.grouping = spread, grouping[0] if grouping else 0
        self.fields, self.width = len(places) if columns else 0, len(columns) or self.width
        for i, place in enumerate(places):
            self.places[i] = place

    def feed(self, bytes data not None):
        """Scan more bytes. A line is read only once its end has come."""
        if self.unfinished:
            data = self.unfinished + data
        cdef const char* start = data
        cdef const char* end = start + len(data)
        cdef const char* p
        cdef bint plain
        while start < end:
            p = self.read_plain(start, end)
            plain = p > start
            while p < end and not is_line_end(p[0]):
                p += 1
            if p == end:
                break
            if p > start:
                self.lines += 1
                if plain:
                    self.filled_lines = 1
                    self.finish_sample()
                elif not self.scan(start, p):
                    self.other(start[: min(p - start, LONGEST_LINE + 1)])
            elif not (self.after_return and p[0] == c'\n'):
                self.lines += 1
                self.blank += 1
            self.after_return = p[0] == c'\r'
            start = p + 1
        self.unfinished = start[: min(end - start, LONGEST_LINE + 1)]

    def offer(self, bytes line not None):
        """Scan again a line that `other` got. False if it is still no part of a sample."""
        cdef const char* start = line
        return len(line) > 0 and self.scan(start, start + len(line))

    def cut(self):
        """Drop the line that has not ended, and return it."""
        line, self.unfinished = self.unfinished, b""
        self.lines += len(line) > 0
        return line

    def mark(self, uint8_t mark):
        """Give up any half-made sample, and set these bits on the next whole one."""
        self.abandon()
        self.next_mark |= mark

    def take(self):
        """The values (N, width) and marks (N,) of the samples that were not taken yet."""
        cdef cnp.npy_intp[2] shape = [self.count, self.width]
        cdef cnp.ndarray values = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
        cdef cnp.ndarray marks = cnp.PyArray_EMPTY(1, shape, cnp.NPY_UINT8, 0)
        cdef double* row
        cdef Py_ssize_t t
        for t in range(self.count):
            row = self.rows + t * (self.width + 1)
            memcpy(<double*>values.data + t * self.width, row, self.width * sizeof(double))
            (<uint8_t*>marks.data)[t] = <uint8_t>row[self.width]
        self.count = 0
        return values, marks

    cdef const char* read_plain(self, const char* start, const char* end) except NULL:
        """Read a line that has only numbers and separators, as most have, in one pass.

        Returns its end, or `start` if it needs `scan`.
        """
        cdef const char* p = start
        cdef const char* cell
        cdef double value
        cdef int i
        if not self.separator or self.grouping == c'.':
            return start
        for i in range(self.fields):
            cell, p = p, past_number(p, end, c'.', &value)
            if p == cell or p == end or not isfinite(value):
                break
            if self.places[i] != UNUSED:
                self.sample[self.places[i]] = value
            if i == self.fields - 1:
                return p if is_line_end(p[0]) and p - start <= LONGEST_LINE else start
            if p[0] != self.separator or p + 1 == end:
                break
            p += 1
        return start

    cdef bint scan(self, const char* start, const char* end) except -1:
        cdef Field fields[MOST_FIELDS]
        if self.fields == 0 or end - start > LONGEST_LINE:
            return False
        cdef Span line = body(start, end)
        if self.separator:
            return self.scan_cells(fields, split_cells(line, self.separator, fields))
        if bare_time(line) and b"time" not in self.labels:
            return False  # then it is the end of a sample that was lost
        return self.scan_pairs(fields, split_pairs(line, fields))

    cdef bint scan_cells(self, Field* cells, int count) except -1:
        cdef int i, written = count
        while written > 0 and cells[written - 1].text.start == cells[written - 1].text.end:
            written -= 1
        if not 0 < written <= self.fields <= count:
            return False
        if cells[0].text.start < cells[0].text.end and self.places[0] == UNUSED:
            if cells[0].text.start[0] == c'#':
                return False  # a sample that was commented out
        for i in range(self.fields):
            if self.places[i] != UNUSED:
                if not read_value(cells[i].text, self.grouping, self.sample + self.places[i]):
                    return False
        self.filled_lines = 1
        self.finish_sample()
        return True

    cdef bint scan_pairs(self, Field* pairs, int count) except -1:
        cdef double values[MOST_FIELDS]
        cdef uint8_t seen[MOST_FIELDS]
        cdef int i, rank = UNUSED, found = 0, first = self.fields, last = 0
        memset(seen, 0, self.fields)
        for i in range(count):
            rank = self.rank(pairs[i].label, rank + 1)
            if rank != UNUSED:
                if seen[rank] or not read_value(pairs[i].text, c',', values + rank):
                    return False
                seen[rank] = True
                found, first, last = found + 1, min(first, rank), max(last, rank)
        if found != last - first + 1 or (found < self.fields and not self.spread):
            return False
        if first != self.filled:
            if first > 0:
                return False
            self.abandon()
        for rank in range(first, last + 1):
            self.sample[self.places[rank]] = values[rank]
        self.filled += found
        self.filled_lines += 1
        if self.filled == self.fields:
            self.finish_sample()
        return True

    cdef int rank(self, Span label, int guess) noexcept:
        """Where `label` stands among the labels. They mostly come in order, so start at `guess`."""
        cdef Py_ssize_t length = label.end - label.start
        cdef int i, rank
        for i in range(guess, guess + self.fields):
            rank = i if i < self.fields else i - self.fields
            known = <bytes>self.labels[rank]
            if len(known) == length and memcmp(<const char*>known, label.start, length) == 0:
                return rank
        return UNUSED

    cdef void abandon(self) noexcept:
        if self.filled:
            self.abandoned += self.filled_lines
            self.next_mark |= GAP_MARK
        self.filled = self.filled_lines = 0

    cdef int finish_sample(self) except -1:
        cdef Py_ssize_t size = self.width + 1, needed = (self.count + 1) * size
        cdef double* rows
        if needed > self.room:
            rows = <double*>PyMem_Realloc(self.rows, 2 * needed * sizeof(double))
            if rows == NULL:
                raise MemoryError
            self.rows, self.room = rows, 2 * needed
        self.sample[self.width] = self.next_mark
        memcpy(self.rows + self.count * size, self.sample, size * sizeof(double))
        self.count += 1
        self.used += self.filled_lines
        self.next_mark = self.filled = self.filled_lines = 0
        return 0
