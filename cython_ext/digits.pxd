"""Decimal text to doubles and back, exactly and quickly.

Powers of ten up to 1e22 are exact doubles, and a fused multiply-add gives the exact error of a
product. That settles nearly every measurement; the rest goes to Python's own conversions.
"""

from cpython.conversion cimport PyOS_double_to_string, PyOS_string_to_double
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs, fma
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, strlen

cdef extern from *:
    """
    static const double TENS[23] = {
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    static const double TENTHS[7] = {1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6};
    static const char PAIRS[] =
        "0001020304050607080910111213141516171819202122232425262728293031323334353637383940414243"
        "4445464748495051525354555657585960616263646566676869707172737475767778798081828384858687"
        "888990919293949596979899";
    """
    const double TENS[23]
    const double TENTHS[7]
    const char* PAIRS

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
    cdef double size = fabs(value), ten, scaled
    cdef int64_t digits
    cdef int power
    if size == 0:
        out[0] = c'0'
        return out + 1
    if not 1e-6 < size < 1e14:
        return write_slowly(out, value)
    power = decade(size)
    ten = TENS[14 - power]
    digits = <int64_t>(size * ten + 0.5)
    if digits / ten == size:
        digits *= 100
    else:
        scaled = size * (100 * ten)
        # The product's error is at most 8, so adding 16 lets a cast round it.
        digits = <int64_t>scaled + <int64_t>(fma(size, 100 * ten, -scaled) + 16.5) - 16
    out[0] = c'-'
    return write_decimal(out + (value < 0), digits, power)


cdef inline int decade(double size) noexcept:
    """floor(log10(size)), between 1e-6 and 1e14. Guessed from the power of two, then corrected."""
    cdef uint64_t bits
    memcpy(&bits, &size, 8)
    cdef int guess = <int>(((bits >> 52) - 1023 + 196) * 1233 >> 12) - 59  # 2^196 is 1.004e59
    return guess + (size >= (TENTHS[-guess - 1] if guess < 0 else TENS[guess + 1]))


cdef inline char* write_decimal(char* out, uint64_t digits, int power) noexcept:
    """Write 17 `digits`, the first worth 10^power, with no zero at the end of the fraction."""
    cdef char* first = out + 1 - min(power, 0)
    cdef char* end = first + 17
    cdef int i
    memcpy(out, b"0.000000", 8)
    first[0] = <char>(c'0' + digits // 10_000_000_000_000_000ULL)
    write_eight(first + 1, <uint32_t>(digits // 100_000_000 % 100_000_000))
    if digits % 100_000_000:
        write_eight(first + 9, <uint32_t>(digits % 100_000_000))
    else:
        memcpy(first + 9, b"00000000", 8)
        end = first + max(9, power + 1)
    for i in range(power + 1):  # the whole part moves left, and the point after it
        out[i], out[i + 1] = out[i + 1], c'.'
    while (end - 1)[0] == c'0':
        end -= 1
    return end - ((end - 1)[0] == c'.')


cdef inline void write_eight(char* out, uint32_t digits) noexcept:
    cdef uint32_t high = digits // 10000, low = digits % 10000
    memcpy(out, PAIRS + high // 100 * 2, 2)
    memcpy(out + 2, PAIRS + high % 100 * 2, 2)
    memcpy(out + 4, PAIRS + low // 100 * 2, 2)
    memcpy(out + 6, PAIRS + low % 100 * 2, 2)


cdef inline char* write_slowly(char* out, double value) except NULL:
    cdef char* text = PyOS_double_to_string(value, c'r', 0, 0, NULL)
    cdef size_t length = strlen(text)
    memcpy(out, text, length)
    PyMem_Free(text)
    return out + length
