"""Decimal text to doubles and back, exactly and quickly.

Powers of ten up to 1e22 are exact doubles, and a fused multiply-add gives the exact error of a
product. That settles nearly every measurement; the rest goes to Python's own conversions.
"""

from cpython.conversion cimport PyOS_double_to_string, PyOS_string_to_double
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs, fma, isfinite
from libc.stdint cimport UINT64_MAX, int64_t, uint64_t
from libc.string cimport memcpy, strlen

cdef extern from *:
    """
    static const double TENS[23] = {
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    static const double DECADES[21] = {
        1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1e0, 1e1, 1e2, 1e3, 1e4,
        1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    #define ZEROS 0x3030303030303030ULL /* "00000000" */
    """
    const double TENS[23]
    const double DECADES[21]
    const uint64_t ZEROS
    const bint PY_LITTLE_ENDIAN

cdef enum:
    LONGEST_NUMBER = 64  # bytes that are read
    NUMBER_ROOM = 48  # bytes that writing may touch

cdef struct Decimal:
    double value
    int count  # of digits before the closing zeros; 0 if none were found
    int power  # the first is worth 10^power
    uint64_t text[6]  # as characters: seven zeros, 17 digits, and room to copy from


cdef inline bint is_digit(char c) noexcept:
    return c'0' <= c <= c'9'


cdef inline bint read_number(
    const char* start, const char* end, char point, double* value
) except -1:
    """Read all of [start, end) as a decimal number, correctly rounded. False if it is none."""
    return start < end and past_number(start, end, point, value) == end


cdef inline const char* past_number(
    const char* start, const char* end, char point, double* value
) except NULL:
    """Read the number at `start`, which is before `end`. Returns its end, or `start` if none."""
    cdef bint negative = start[0] == c'-'
    cdef const char* first = start + (negative | (start[0] == c'+'))
    cdef uint64_t mantissa = 0
    cdef const char* p = past_digits(first, end, &mantissa)
    cdef Py_ssize_t whole = p - first, decimals = 0
    cdef int exponent = 0
    if p < end and p[0] == point:
        decimals = past_digits(p + 1, end, &mantissa) - (p + 1)
        p += 1 + decimals
    if p < end and p[0] in b"eE":
        p = past_exponent(p, end, &exponent)
    if whole + decimals == 0 or p - start > LONGEST_NUMBER:
        return start
    if mantissa != UINT64_MAX and scale_exactly(mantissa, exponent - <int>decimals, value):
        value[0] *= 1 - 2 * negative  # a branch on the sign could not be foreseen
    else:
        value[0] = read_slowly(start, p, point)
    return p


cdef inline const char* past_digits(const char* p, const char* end, uint64_t* number) noexcept:
    """Append the digits at `p` to `number`, which is UINT64_MAX from the twentieth on."""
    cdef uint64_t n = number[0]
    while p < end and is_digit(p[0]):
        n = 10 * n + <uint64_t>(p[0] - c'0') if n < 1_000_000_000_000_000_000ULL else UINT64_MAX
        p += 1
    number[0] = n
    return p


cdef inline const char* past_exponent(const char* e, const char* end, int* exponent) noexcept:
    """Read what follows the letter at `e`. Without a digit there, the number ends at `e`."""
    cdef const char* first = e + 1 + (end - e > 1 and e[1] in b"+-")
    cdef uint64_t size = 0
    cdef const char* p = past_digits(first, end, &size)
    if p == first:
        return e
    exponent[0] = <int>min(size, 9999U) * (-1 if e[1] == c'-' else 1)
    return p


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


cdef inline void find_decimal(double value, Decimal* decimal) noexcept:
    """Find digits that read back as `value`: 15 or fewer if they do, else 17."""
    cdef double size = fabs(value)
    decimal.value, decimal.count = value, 0
    if not (1e-6 < size < 1e14 and PY_LITTLE_ENDIAN):
        return
    decimal.power = decade(size)
    cdef uint64_t digits = seventeen_digits(size, TENS[14 - decimal.power])
    cdef uint64_t upper = digits // 100_000_000, lower = digits % 100_000_000
    cdef uint64_t middle = spread(upper % 100_000_000), last = spread(lower) if lower else 0
    decimal.text[0] = ZEROS + (upper // 100_000_000 << 56)
    decimal.text[1], decimal.text[2] = ZEROS + middle, ZEROS + last
    decimal.count = 9 + bytes_used(last) if lower else 1 + bytes_used(middle)


cdef inline char* write_decimal(char* out, const Decimal* decimal) except NULL:
    """Write it with no zero at the end of the fraction, or nothing if it is not finite.

    Lengths vary from number to number, so it copies more than enough rather than loop or branch.
    """
    if decimal.count == 0:
        return write_rare(out, decimal.value)
    cdef const char* first = <const char*>decimal.text + 7
    cdef int power = decimal.power, zeros = -power * (power < 0)
    cdef int whole = power + zeros + 1, places = decimal.count - power - 1
    out[0] = c'-'
    out += decimal.value < 0
    memcpy(out, first - zeros, 16)
    out[whole] = c'.'
    memcpy(out + whole + 1, first + power + 1, 24)
    return out + whole + (places > 0) * (places + 1)


cdef inline uint64_t seventeen_digits(double size, double ten) noexcept:
    """The whole number nearest to 100 * ten * size, or a round one if that gives `size` too."""
    cdef int64_t fifteen = <int64_t>(size * ten + 0.5)
    if fifteen / ten == size:
        return 100 * fifteen
    cdef double scaled = size * (100 * ten)
    # The product's error is at most 8, so adding 16 lets a cast round it.
    return <int64_t>scaled + <int64_t>(fma(size, 100 * ten, -scaled) + 16.5) - 16


cdef inline int decade(double size) noexcept:
    """floor(log10(size)), between 1e-6 and 1e14. Guessed from the power of two, then corrected."""
    cdef int guess = ((power_of_two(size) + 196) * 1233 >> 12) - 59  # 2^196 is 1.004e59
    return guess + (size >= DECADES[guess + 7])


cdef inline uint64_t spread(uint64_t number) noexcept:
    """Eight decimal digits, a byte each, the first lowest. Each step halves all groups at once."""
    cdef uint64_t fours = (number << 32) - number // 10000 * ((10000ULL << 32) - 1)
    cdef uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007FULL
    cdef uint64_t twos = (fours << 16) - hundreds * ((100 << 16) - 1)
    cdef uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000FULL
    return (twos << 8) - tens * ((10 << 8) - 1)


cdef inline int bytes_used(uint64_t digits) noexcept:
    """How many of the digits from `spread` stand before the closing zeros."""
    return (power_of_two(<double><int64_t>(2 * digits + 1)) + 7) >> 3


cdef inline int power_of_two(double size) noexcept:
    """floor(log2(size))"""
    cdef uint64_t bits
    memcpy(&bits, &size, 8)
    return <int>(bits >> 52) - 1023


cdef inline char* write_rare(char* out, double value) except NULL:
    if value == 0 or not isfinite(value):
        out[0] = c'0'
        return out + (value == 0)
    cdef char* text = PyOS_double_to_string(value, c'r', 0, 0, NULL)
    cdef size_t length = strlen(text)
    memcpy(out, text, length)
    PyMem_Free(text)
    return out + length
