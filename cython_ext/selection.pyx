"""Products with a multiscale dictionary that is never stored.

A candidate is the product of an output factor and an input factor. A centre with I output widths
and J input widths thus has I * J candidates but only I + J factors. These are made for one block
of rows at a time, used while they are in the cache, and dropped.
"""

from lanes cimport LANES, at, decay, lane, lane_max, lane_sum, splat
from libc.string cimport memcpy

import numpy as np

cdef extern from * nogil:
    """
    #ifndef __GNUC__
    #define __builtin_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "__builtin_prefetch" (const void *address)

cdef enum:
    BLOCK = 256

cdef double LOG2_E = 1.4426950408889634
cdef double FAR = 1e100  # pads the last block: no unit responds there
cdef double NEGLIGIBLE = 2.0 ** -60  # a floor that keeps powers out of the slow subnormal range


cdef object scratch(Py_ssize_t rows):
    """(rows, BLOCK) zeros that start on a cache line."""
    room = np.zeros(rows * BLOCK + 8)
    first = -room.ctypes.data % 64 // 8
    return room[first : first + rows * BLOCK].reshape(rows, BLOCK)


cdef Py_ssize_t load(
    const double[:, ::1] source, Py_ssize_t start, double padding, double *block
) noexcept nogil:
    """Copy the columns of `source` from `start` on into `block`. Returns how many there were."""
    cdef Py_ssize_t k, t, count = min(<Py_ssize_t> BLOCK, source.shape[1] - start)
    for k in range(source.shape[0]):
        memcpy(&block[k * BLOCK], &source[k, start], count * sizeof(double))
        for t in range(count, BLOCK):
            block[k * BLOCK + t] = padding
    return count


cdef void distances(
    const double *x, const double *centre, Py_ssize_t taps, double *out
) noexcept nogil:
    """out(t) = log2(e) |x(t) - centre|^2, four lanes at a time to hide the latency."""
    cdef Py_ssize_t k, t = 0
    cdef lane c, d, s0, s1, s2, s3, log2_e = splat(LOG2_E)
    cdef lane *row
    while t < BLOCK:
        s0 = s1 = s2 = s3 = splat(0)
        for k in range(taps):
            c, row = splat(centre[k]), at(x + k * BLOCK + t)
            d = row[0] - c
            s0 += d * d
            d = row[1] - c
            s1 += d * d
            d = row[2] - c
            s2 += d * d
            d = row[3] - c
            s3 += d * d
        row = at(out + t)
        row[0], row[1], row[2], row[3] = s0 * log2_e, s1 * log2_e, s2 * log2_e, s3 * log2_e
        t += 4 * LANES


cdef void root(
    const double *x, const double *centre, Py_ssize_t taps, double alpha, double *out
) noexcept nogil:
    """What `factors` starts from: the widest factor if alpha is 2, and else its exponent."""
    cdef Py_ssize_t t
    cdef lane *values = <lane *> out
    distances(x, centre, taps, out)
    if alpha == 2:
        for t in range(BLOCK // LANES):
            values[t] = decay(values[t])


cdef void factors(const double *start, double alpha, Py_ssize_t scales, double *out) noexcept nogil:
    """out[i](t) = exp(-alpha^(2 i) |x(t) - centre|^2), from their `root`."""
    cdef Py_ssize_t i, t, lanes = BLOCK // LANES
    cdef lane one, other, growth = splat(alpha * alpha), floor = splat(NEGLIGIBLE)
    cdef lane *rows = <lane *> out
    if alpha != 2:
        for t in range(lanes):
            one = (<lane *> start)[t]
            for i in range(scales):
                rows[i * lanes + t] = decay(one)
                one *= growth
        return
    # Half the width gives the fourth power. Along a row, no value waits for another.
    memcpy(out, start, BLOCK * sizeof(double))
    for t in range(0, (scales - 1) * lanes, 2):
        one, other = lane_max(rows[t], floor), lane_max(rows[t + 1], floor)
        one, other = one * one, other * other
        rows[lanes + t], rows[lanes + t + 1] = one * one, other * other


cdef void square(double *values, Py_ssize_t rows) noexcept nogil:
    cdef Py_ssize_t t
    cdef lane *v = <lane *> values
    for t in range(rows * BLOCK // LANES):
        v[t] *= v[t]


cdef void tile(
    const double *a, const double *b, Py_ssize_t columns, const double *q,
    const double *upcoming, double *sums,
) noexcept nogil:
    """sums[3 i + j] = sum over t of q(t) a[i](t) b[j](t), for up to three rows of each.

    Meanwhile the `upcoming` pair of roots is fetched from memory.
    """
    cdef Py_ssize_t t = 0
    cdef lane a0, a1, a2, bq, s00, s01, s02, s10, s11, s12, s20, s21, s22
    s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = splat(0)
    while t < BLOCK:
        prefetch(upcoming + t)
        prefetch(upcoming + BLOCK + t)
        a0, a1, a2 = at(a + t)[0], at(a + BLOCK + t)[0], at(a + 2 * BLOCK + t)[0]
        bq = at(b + t)[0] * at(q + t)[0]
        s00, s10, s20 = s00 + a0 * bq, s10 + a1 * bq, s20 + a2 * bq
        if columns > 1:
            bq = at(b + BLOCK + t)[0] * at(q + t)[0]
            s01, s11, s21 = s01 + a0 * bq, s11 + a1 * bq, s21 + a2 * bq
        if columns > 2:
            bq = at(b + 2 * BLOCK + t)[0] * at(q + t)[0]
            s02, s12, s22 = s02 + a0 * bq, s12 + a1 * bq, s22 + a2 * bq
        t += LANES
    sums[0], sums[1], sums[2] = lane_sum(s00), lane_sum(s01), lane_sum(s02)
    sums[3], sums[4], sums[5] = lane_sum(s10), lane_sum(s11), lane_sum(s12)
    sums[6], sums[7], sums[8] = lane_sum(s20), lane_sum(s21), lane_sum(s22)


cdef class Dictionary:
    """Every centre at every pair of scales, over the rows of `x`.

    `x` is (taps, rows) and `centres` is (centres, taps), both divided by the widest width. The
    first `split` taps are outputs. Candidate (m, i, j) has the flat index (m I + i) J + j.
    Two values per centre and row are kept between passes, as far as `memory` bytes go.
    """

    cdef const double[:, ::1] x, centres
    cdef double[:, ::1] block, roots, a, b
    cdef Py_ssize_t split, output_scales, input_scales, kept
    cdef double alpha

    def __init__(self, x, centres, Py_ssize_t split, scales, double alpha, memory=128 << 20):
        self.x, self.centres, self.split, self.alpha = x, centres, split, alpha
        self.output_scales, self.input_scales = scales
        if not 0 <= split <= len(x) == centres.shape[1] or min(scales) < 1:
            raise ValueError("the taps, centres and scales do not match")
        self.block = scratch(len(x) + 1)  # one spare row, so that `split` is always an index
        self.a = scratch(self.output_scales + 2)  # two spare rows fill the last tile
        self.b = scratch(self.input_scales)
        self.kept = min((x.shape[1] - 1) // BLOCK + 1, memory // (16 * BLOCK * len(centres)))
        self.roots = scratch(2 * (self.kept + 1) * len(centres) + 2)
        for block in range(self.kept):
            self.make_roots(block * BLOCK, 0, len(centres))

    def norms(self):
        """phi' phi of every candidate."""
        return self.products(np.ones((1, self.x.shape[1])), True)[0]

    def correlate(self, vectors):
        """vector' phi of every candidate, as (vectors, candidates)."""
        return self.products(vectors, False)

    def column(self, Py_ssize_t index):
        """One candidate's values, rounded as in `correlate`, on which the selection relies."""
        cdef Py_ssize_t m, i, j, t, start = 0
        m, i, j = np.unravel_index(
            index, (self.centres.shape[0], self.output_scales, self.input_scales)
        )
        values = np.empty(self.x.shape[1])
        cdef double[::1] out = values
        with nogil:
            while start < self.x.shape[1]:
                if start // BLOCK >= self.kept:
                    self.make_roots(start, m, m + 1)
                self.make_factors(start, m)
                for t in range(min(<Py_ssize_t> BLOCK, out.shape[0] - start)):
                    out[start + t] = self.a[i, t] * self.b[j, t]
                start += BLOCK
        return values

    cdef Py_ssize_t slot(self, Py_ssize_t start, Py_ssize_t m) noexcept nogil:
        """The row of `roots` for this block and centre. Blocks that are not kept share the last."""
        return 2 * (min(start // BLOCK, self.kept) * self.centres.shape[0] + m)

    cdef void make_roots(self, Py_ssize_t start, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t m, split = self.split, rest = self.x.shape[0] - split
        cdef const double *centre
        cdef double *out
        load(self.x, start, FAR, &self.block[0, 0])
        for m in range(first, stop):
            centre, out = &self.centres[m, 0], &self.roots[self.slot(start, m), 0]
            root(&self.block[0, 0], centre, split, self.alpha, out)
            root(&self.block[split, 0], centre + split, rest, self.alpha, out + BLOCK)

    cdef void make_factors(self, Py_ssize_t start, Py_ssize_t m) noexcept nogil:
        cdef const double *pair = &self.roots[self.slot(start, m), 0]
        factors(pair, self.alpha, self.output_scales, &self.a[0, 0])
        factors(pair + BLOCK, self.alpha, self.input_scales, &self.b[0, 0])

    cdef void accumulate(self, const double *q, const double *upcoming, double *totals) noexcept nogil:
        cdef Py_ssize_t i = 0, j, di, dj
        cdef double sums[9]
        while i < self.output_scales:
            j = 0
            while j < self.input_scales:
                tile(&self.a[i, 0], &self.b[j, 0], self.input_scales - j, q, upcoming, sums)
                for di in range(min(3, self.output_scales - i)):
                    for dj in range(min(3, self.input_scales - j)):
                        totals[(i + di) * self.input_scales + j + dj] += sums[3 * di + dj]
                j += 3
            i += 3

    cdef object products(self, const double[:, ::1] vectors, bint squared):
        if vectors.shape[1] != self.x.shape[1]:
            raise ValueError("a vector needs one value per row")
        cdef Py_ssize_t m, k, start = 0, per_centre = self.output_scales * self.input_scales
        result = np.zeros((vectors.shape[0], self.centres.shape[0] * per_centre))
        cdef double[:, ::1] totals = result, q = scratch(vectors.shape[0])
        cdef const double *upcoming
        with nogil:
            while start < self.x.shape[1]:
                if start // BLOCK >= self.kept:
                    self.make_roots(start, 0, self.centres.shape[0])
                load(vectors, start, 0, &q[0, 0])
                for m in range(self.centres.shape[0]):
                    self.make_factors(start, m)
                    upcoming = &self.roots[self.slot(start, m + 1), 0]
                    if squared:
                        square(&self.a[0, 0], self.output_scales)
                        square(&self.b[0, 0], self.input_scales)
                    for k in range(vectors.shape[0]):
                        self.accumulate(&q[k, 0], upcoming, &totals[k, m * per_centre])
                start += BLOCK
        return result


def gaussians(
    const double[:, ::1] x, const double[:, ::1] centres, const double[:, ::1] widths,
    double[:, ::1] out,
):
    """out[j, t] = exp(-sum_k ((x[k, t] - centres[j, k]) / widths[j, k])^2)."""
    cdef Py_ssize_t j, k, t, count, start = 0, taps = x.shape[0], units = centres.shape[0]
    if not (
        centres.shape[1] == widths.shape[1] == taps > 0
        and widths.shape[0] == out.shape[0] == units
        and out.shape[1] == x.shape[1]
    ):
        raise ValueError("the taps, centres, widths and result do not match")
    cdef const double[:, ::1] gains = LOG2_E / np.square(widths)
    cdef double[:, ::1] block = scratch(taps + 1)
    cdef lane *total = at(&block[taps, 0])
    cdef lane *row
    cdef lane c, d, gain
    with nogil:
        while start < x.shape[1]:
            count = load(x, start, 0, &block[0, 0])
            for j in range(units):
                for t in range(BLOCK // LANES):
                    total[t] = splat(0)
                for k in range(taps):
                    c, gain, row = splat(centres[j, k]), splat(gains[j, k]), at(&block[k, 0])
                    for t in range(BLOCK // LANES):
                        d = row[t] - c
                        total[t] += gain * d * d
                for t in range(BLOCK // LANES):
                    total[t] = decay(total[t])
                memcpy(&out[j, start], total, count * sizeof(double))
            start += BLOCK
