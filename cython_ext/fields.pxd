"""Splitting one line into fields. docs/protocol.md has the formats."""

from digits cimport is_digit, read_number
from libc.math cimport NAN, isfinite
from libc.string cimport memchr

cdef enum:
    MOST_FIELDS = 512
    MALFORMED = -1

cdef struct Span:
    const char* start
    const char* end

cdef struct Field:
    Span label  # in a line of cells, the cell's own text
    Span text


cdef inline bint is_blank(char c) noexcept:
    return c == c' ' or c == c'\t'


cdef inline Span trimmed(const char* start, const char* end) noexcept:
    """Without the blanks and the quotes around it."""
    while start < end and is_blank(start[0]):
        start += 1
    while start < end and is_blank((end - 1)[0]):
        end -= 1
    if end - start > 1 and start[0] in b"\"'" and (end - 1)[0] == start[0]:
        return trimmed(start + 1, end - 1) if start[1] != start[0] else Span(start + 1, end - 1)
    return Span(start, end)


cdef inline const char* past_quotes(const char* p, const char* end) noexcept:
    """The end of the quoted text that starts at `p`, if any does."""
    cdef const char* close
    while p < end and p[0] == c'"':
        close = <const char*>memchr(p + 1, c'"', end - p - 1)
        if close == NULL:
            break
        p = close + 1
    return p


cdef inline const char* past_stamp(const char* start, const char* end) noexcept:
    """Skip a terminal's time stamp: `10:02:00.397 -> `, `10:02:00 > ` or `[... 10:02:00] `."""
    cdef const char* p = start + (start[0] == c'[')
    cdef int colons = 0
    if end - start < 10 or not (start[0] == c'[' or start[2] == c':'):
        return start
    while p < end and (is_digit(p[0]) or p[0] in b":.- "):
        colons += p[0] == c':'
        p += 1
    return p + 1 if colons >= 2 and p < end and p[0] in b">]" else start


cdef inline Span body(const char* start, const char* end) noexcept:
    """A line that is not empty, without a time stamp or the brackets around all of it."""
    cdef const char* p = past_stamp(start, end)
    if p > start:
        start = p
        while start < end and start[0] == c' ':
            start += 1
    if end - start > 1 and start[0] in b"([{" and (end - 1)[0] in b")]}":
        return Span(start + 1, end - 1)
    return Span(start, end)


cdef inline int split_cells(Span line, char separator, Field* fields) noexcept:
    """The number of cells. A space as the separator stands for any run of blanks."""
    cdef const char* p = line.start
    cdef const char* start
    cdef int count
    for count in range(MOST_FIELDS):
        while p < line.end and (p[0] == c' ' or (p[0] == c'\t' and separator != c'\t')):
            p += 1
        if p == line.end and separator == c' ':
            return count
        start = p
        p = past_quotes(p, line.end)
        while p < line.end and p[0] != separator and (separator != c' ' or p[0] != c'\t'):
            p += 1
        fields[count].label = fields[count].text = trimmed(start, p)
        if p == line.end:
            return count + 1
        p += 1
    return MALFORMED


cdef inline int bare_time(Span line) noexcept:
    """The length of a number without a label that opens a line of pairs, as in `120 u=1`."""
    cdef const char* p = line.start
    while p < line.end and (is_digit(p[0]) or (p > line.start and p[0] in b".:")):
        p += 1
    return <int>(p - line.start) if p < line.end and p[0] in b" \t,;" else 0


cdef inline int split_pairs(Span line, Field* fields) noexcept:
    """The number of `label:value` pairs. Nested JSON objects are flattened."""
    cdef const char* p = line.start
    cdef const char* start
    cdef bint teleplot = p < line.end and p[0] == c'>'
    cdef const char* time = b"time"
    cdef int count, depth = 0
    cdef int bare = bare_time(line)
    if bare:
        fields[0] = Field(Span(time, time + 4), Span(p, p + bare))
    p += teleplot + bare
    for count in range(bare > 0, MOST_FIELDS):
        while p < line.end and p[0] in b" \t,;|{}":
            depth += (p[0] == c'{') - (p[0] == c'}')
            p += 1
        if p == line.end:
            # With a brace open, the line was cut.
            return count if depth == 0 and count > (bare > 0) else MALFORMED
        start = p
        p = past_quotes(p, line.end)
        while p < line.end and p[0] not in b":=,;":
            p += 1
        if p == line.end or p[0] in b",;":
            return MALFORMED
        fields[count].label = trimmed(start, p)
        if teleplot:
            fields[0].text = teleplot_value(p + 1, line.end)
            return 1
        start = p + 1
        p = past_value(start, line.end)
        fields[count].text = trimmed(start, p)
    return MALFORMED


cdef inline const char* past_value(const char* p, const char* end) noexcept:
    while p < end and is_blank(p[0]):
        p += 1
    if p < end and p[0] == c'[':
        while p < end and p[0] != c']':
            p += 1
    p = past_quotes(p, end)
    while p < end and p[0] not in b" \t,;|{}":
        p += 1
    return p


cdef inline Span teleplot_value(const char* start, const char* end) noexcept:
    """The value in `[stamp:]value[<section sign>unit][|flags]`."""
    cdef const char* p = start
    while p < end and is_digit(p[0]):
        p += 1
    if start < p < end and p[0] == c':':
        start = p + 1
    while p < end and p[0] != c'|' and <unsigned char>p[0] != 0xC2:
        p += 1
    return trimmed(start, p)


cdef inline bint read_value(Span text, char grouping, double* value) except -1:
    """Read a number, a time or a word for a missing value (NaN). False if `text` is none.

    Either decimal mark will do, but 1,234 is refused if that mark may be `grouping` thousands.
    """
    cdef Py_ssize_t length = text.end - text.start
    cdef const char* first
    if length >= 5 and text.start[length - 4] == grouping:
        first = text.start + (text.start[0] == c'-')
        if text.end - first <= 7 and first[0] != c'0':
            return False
    if not read_number(text.start, text.end, c'.', value):
        if length < 3 or text.start[0] == c',' or text.start[length - 1] == c',':
            return read_word(text, value)
        if not read_number(text.start, text.end, c',', value):
            return read_word(text, value) or read_time(text, value)
    if not isfinite(value[0]):
        value[0] = NAN
    return True


cdef inline bint read_word(Span text, double* value) except -1:
    if text.end - text.start > 9:
        return False
    word = text.start[: text.end - text.start].lower()
    if word in (b"true", b"false"):
        value[0] = word == b"true"
        return True
    value[0] = NAN
    return (
        word in (b"", b"null", b"none", b"na", b"n/a", b"#n/a", b"#div/0!", b"#num!", b"#value!")
        or word.lstrip(b"+-") in (b"nan", b"inf", b"infinity", b"ovf")
    )


cdef inline bint read_time(Span text, double* seconds) except -1:
    """`10:02:11.5` as seconds of the day, and `2026-03-14 10:02:11.5` as seconds since 1970."""
    cdef const char* p = text.start
    cdef Py_ssize_t length = text.end - text.start
    cdef bint dated = length >= 16 and p[4] == c'-' and p[13] == c':'
    if not (dated or (length >= 8 and p[2] == c':' and p[5] == c':')):
        return False
    from datetime import UTC, datetime

    try:
        moment = datetime.fromisoformat(("" if dated else "1970-01-01 ") + p[:length].decode())
    except ValueError:
        return False
    seconds[0] = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return True
