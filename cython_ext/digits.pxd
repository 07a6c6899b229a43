"""Decimal text to doubles and back, exactly and quickly.

Powers of ten up to 1e22 are exact doubles, and a fused multiply-add gives the exact error of a
product. That settles nearly every measurement; the rest goes to Python's own conversions.
"""

from cpython.conversion cimport PyOS_double_to_string, PyOS_string_to_double
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs, floor, fma
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset, strlen

cdef extern from *:
    """
    static const double TENS[23] = {
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    """
    const double TENS[23]

cdef enum:
    LONGEST_NUMBER = 64  # bytes that are read
    NUMBER_ROOM = 32  # bytes that writing may touch


cdef inline bint is_digit(char c) noexcept:
    return c'0' <= c <= c'9'


cdef inline bint read_number(
    const char* start, const char* end, char point, double* value
) except -1:
    """Read all of [start, end) as a decimal number, correctly rounded. False if it is none."""
    cdef const char* p = start
    cdef uint64_t mantissa = 0
    cdef int digits = 0, significant = 0, exponent = 0, written = 0
    cdef bint fraction = False, shrink
    if not 0 < end - start <= LONGEST_NUMBER:
        return False
    p += p[0] == c'-' or p[0] == c'+'
    while p < end:
        if is_digit(p[0]):
            mantissa = 10 * mantissa + <uint64_t>(p[0] - c'0')
            digits += 1
            significant += significant > 0 or mantissa > 0
            exponent -= fraction
        elif p[0] == point and not fraction:
            fraction = True
        else:
            break
        p += 1
    if digits == 0:
        return False
    if end - p > 1 and p[0] in b"eE":
        shrink = p[1] == c'-'
        p += 1 + (end - p > 2 and p[1] in b"+-")
        while p < end and is_digit(p[0]):
            written = min(10 * written + (p[0] - c'0'), 9999)
            p += 1
        exponent += -written if shrink else written
    if p < end:
        return False
    if significant > 19 or not scale_exactly(mantissa, exponent, value):
        value[0] = read_slowly(start, end, point)
    elif start[0] == c'-':
        value[0] = -value[0]
    return True


cdef inline bint scale_exactly(uint64_t mantissa, int exponent, double* value) noexcept:
    """The double nearest to mantissa * 10^exponent. False if this method cannot tell."""
    cdef double high = <double>mantissa, ten, rest
    if not -22 <= exponent <= 22:
        return False
    ten = TENS[-exponent if exponent < 0 else exponent]
    value[0] = high / ten if exponent < 0 else high * ten
    if mantissa >> 53 == 0:
        return True  # both operands are exact, so there was one rounding (Clinger)
    if exponent > 0:
        return False
    rest = (fma(-value[0], ten, high) + <double><int64_t>(mantissa - <uint64_t>high)) / ten
    if value[0] + rest * 0.999999 != value[0] + rest * 1.000001:
        return False  # too near the middle of two doubles
    value[0] += rest
    return True


cdef inline double read_slowly(const char* start, const char* end, char point) except? -1:
    cdef char text[LONGEST_NUMBER + 1]
    cdef Py_ssize_t i
    for i in range(end - start):
        text[i] = c'.' if start[i] == point else start[i]
    text[end - start] = 0
    return PyOS_string_to_double(text, NULL, NULL)


cdef inline char* write_number(char* out, double value) except NULL:
    """Write digits that read back as the finite `value`: 15 or fewer if they do, else 17."""
    cdef double size = fabs(value), scaled
    cdef int64_t digits
    cdef int places = 14
    if size == 0:
        out[0] = c'0'
        return out + 1
    if not 1e-6 <= size < 1e15:
        return write_slowly(out, value)
    while places > 0 and size >= TENS[15 - places]:
        places -= 1
    while places < 20 and size * TENS[places] < 1e14:
        places += 1
    digits = <int64_t>(size * TENS[places] + 0.5)
    if digits / TENS[places] != size:
        places += 2
        scaled = size * TENS[places]
        digits = <int64_t>scaled + <int64_t>floor(fma(size, TENS[places], -scaled) + 0.5)
    out[0] = c'-'
    return write_decimal(out + (value < 0), digits, places)


cdef inline char* write_decimal(char* out, uint64_t digits, int places) noexcept:
    """Write digits / 10^places, with no zero at the end of the fraction."""
    cdef char text[24]
    cdef int first = 24, last = 24, point = 24 - places
    memset(text, c'0', 24)
    while digits >= 10:
        first -= 2
        text[first] = <char>(c'0' + digits % 100 // 10)
        text[first + 1] = <char>(c'0' + digits % 10)
        digits //= 100
    if digits:
        first -= 1
        text[first] = <char>(c'0' + digits)
    first = min(first, point - 1)
    while last > point and text[last - 1] == c'0':
        last -= 1
    memcpy(out, text + first, point - first)
    out += point - first
    if last == point:
        return out
    out[0] = c'.'
    memcpy(out + 1, text + point, last - point)
    return out + 1 + last - point


cdef inline char* write_slowly(char* out, double value) except NULL:
    cdef char* text = PyOS_double_to_string(value, c'r', 0, 0, NULL)
    cdef size_t length = strlen(text)
    memcpy(out, text, length)
    PyMem_Free(text)
    return out + length
