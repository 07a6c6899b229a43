"""Runs a network over a record and differentiates its errors by forward sensitivities.

With x the carried values (hidden states, then output and residual taps) and w the known ones,

    v = [x, w]      z = P v      q_kj = a_kj z_k - d_kj      phi_j = exp(-sum_k q_kj^2)
    [y_hat, next states] = A v + W phi

The parameters are theta = [A, W, O, a, d, P], each row by row; O maps a segment's cue to its first
x and its first level errors. S = dx/dtheta obeys S(t+1) = (drows/dx) S(t) + drows/dtheta, with the
parameters side by side in vector lanes. The Jacobian is folded into its Gram matrix a chunk of
rows at a time, so memory does not grow with rows times parameters.
"""

import numpy as np

from libc.math cimport INFINITY, hypot, isfinite
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dsyrk
from scipy.linalg.cython_lapack cimport dgeev, dposv

from lanes cimport LANES, at, decay, lane, splat

cdef enum:
    CHUNK = 96  # Jacobian rows that are folded in at a time


cdef double LOG2_E = 1.4426950408889634
cdef double TRACE = 1e-100  # stands for zero, and keeps fading sensitivities from going subnormal


cdef inline int padded(int count, int multiple=LANES) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple


cdef inline void combine(
    double *out, const double *base, int width,
    const double *vectors, const double *factors, int step, int count,
) noexcept nogil:
    """out = base + sum_i factors[i * step] * vectors[i], over vectors of a padded `width`."""
    cdef int i, k = 0
    cdef lane factor, s0, s1, s2, s3
    cdef lane *vector
    while k + 4 * LANES <= width:
        vector = at(base + k)
        s0, s1, s2, s3 = vector[0], vector[1], vector[2], vector[3]
        for i in range(count):
            factor, vector = splat(factors[i * step]), at(vectors + i * width + k)
            s0 += factor * vector[0]
            s1 += factor * vector[1]
            s2 += factor * vector[2]
            s3 += factor * vector[3]
        vector = at(out + k)
        vector[0], vector[1], vector[2], vector[3] = s0, s1, s2, s3
        k += 4 * LANES
    while k < width:
        s0 = at(base + k)[0]
        for i in range(count):
            s0 += splat(factors[i * step]) * at(vectors + i * width + k)[0]
        at(out + k)[0] = s0
        k += LANES


cdef inline void add(double *out, double factor, const double *values, int width) noexcept nogil:
    cdef int k
    for k in range(width // LANES):
        at(out)[k] += splat(factor) * at(values)[k]


cdef inline void tile(
    double *out, const double *base, int width,
    const double *vectors, const double *factors, int step, int count,
) noexcept nogil:
    """`combine` over two lanes, for four rows whose factors lie side by side, all in registers."""
    cdef int i
    cdef lane a0, a1, a2, a3, b0, b1, b2, b3, left, right
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0)
    for i in range(count):
        left, right = at(vectors)[0], at(vectors)[1]
        a0, b0 = a0 + splat(factors[0]) * left, b0 + splat(factors[0]) * right
        a1, b1 = a1 + splat(factors[1]) * left, b1 + splat(factors[1]) * right
        a2, b2 = a2 + splat(factors[2]) * left, b2 + splat(factors[2]) * right
        a3, b3 = a3 + splat(factors[3]) * left, b3 + splat(factors[3]) * right
        vectors, factors = vectors + width, factors + step
    add_pair(out, base, a0, b0)
    add_pair(out + width, base + width, a1, b1)
    add_pair(out + 2 * width, base + 2 * width, a2, b2)
    add_pair(out + 3 * width, base + 3 * width, a3, b3)


cdef inline void add_pair(double *out, const double *base, lane first, lane second) noexcept nogil:
    at(out)[0], at(out)[1] = at(base)[0] + first, at(base)[1] + second


cdef inline void add_gram(double *gram, double *rows, int count, int width) noexcept nogil:
    """gram += rows' rows, over its lower triangle at least. `width` is a multiple of two lanes.

    Tiles beat BLAS on small sizes and wide lanes.
    """
    cdef int i, j, panel
    cdef double one = 1
    cdef double *corner
    if LANES < 4 or width > 50 * LANES:
        dsyrk("U", "N", &width, &count, &one, rows, &width, &one, gram, &width)
        return
    for panel in range(width // (2 * LANES)):
        j = panel * 2 * LANES
        for i in range(j, width, 4):
            corner = gram + i * width + j
            tile(corner, corner, width, rows + j, rows + i, width, count)


cdef inline void scale(double *out, double factor, const double *values, int count) noexcept nogil:
    """out = factor * values, up to a whole lane."""
    cdef int k
    for k in range((count + LANES - 1) // LANES):
        at(out)[k] = splat(factor) * at(values)[k]


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return low if value < low else high if value > high else value


def solve(double[:, ::1] matrix, double[::1] vector):
    """Overwrite `vector` with matrix^-1 vector, spoiling `matrix`, of which the lower triangle is
    read. False if it is not positive definite. Unlike SciPy's wrapper, this lets other threads run.
    """
    cdef int n = len(vector), one = 1, info
    with nogil:
        dposv("U", &n, &one, &matrix[0, 0], &n, &vector[0], &n, &info)
    return info == 0


def spectral_radius(double[:, ::1] matrix):
    """The largest size of an eigenvalue, spoiling `matrix`; without NumPy's cost per call."""
    cdef int i, j, n = len(matrix), one = 1, space = 4 * n, info
    cdef double[::1] parts = np.empty(6 * n)
    cdef double largest = 0
    for i in range(n):
        for j in range(n):
            if not isfinite(matrix[i, j]):
                return INFINITY
    if n == 0:
        return 0.0
    dgeev(
        "N", "N", &n, &matrix[0, 0], &n, &parts[0], &parts[n],
        NULL, &one, NULL, &one, &parts[2 * n], &space, &info,
    )
    for i in range(n):
        largest = max(largest, hypot(parts[i], parts[n + i]))
    return INFINITY if info else largest


cdef class Simulator:
    """One network structure on one batch of rows; sensitivity.pyi describes the arguments."""

    cdef const double[:, ::1] known, target, cues, firsts, rules
    cdef const unsigned char[::1] measured
    cdef const int[::1] edges, sources
    cdef int outputs, states, carried, n_v, rows, units, n_z, learnt
    cdef int tall, wide, width  # padded: rows and z together; units; parameters and the error
    cdef int at_weights, at_origin, at_slopes, at_offsets, at_projection
    cdef list memory
    cdef const double *theta
    # The parameters, laid out for the lanes: [A; P] and W by column, and W, a and d by row.
    cdef double *columns
    cdef double *weight_columns
    cdef double *weights
    cdef double *slopes
    cdef double *offsets
    # One sample. `result` is [y_hat, next states, z]; `pull` is dphi/dq.
    cdef double *v
    cdef double *result
    cdef double *phi
    cdef double *pull
    cdef double *error
    cdef double *kept  # the share of the last error that lasts: an integrator's, in a free run
    cdef double *fed
    cdef double *passes
    # Derivatives. `now` and `following` hold d[y_hat, x]/dtheta; `drift` is d(-error)/dtheta.
    cdef double *by_unit
    cdef double *by_z
    cdef double *by_x
    cdef double *now
    cdef double *following
    cdef double *drift
    cdef double *before  # the last `drift`, and then the last errors
    cdef double *chunk
    cdef double *zeros
    cdef double *direct  # drows/dtheta with x held
    cdef double *gram

    def __init__(
        self, known, target, measured, edges, cues, firsts, rules, sources, sizes, learnt
    ):
        self.known, self.target, self.measured = known, target, measured
        self.edges, self.cues, self.firsts = edges, cues, firsts
        self.rules, self.sources = rules, sources
        self.states, self.units, self.n_z = sizes
        self.outputs, self.learnt = target.shape[1], learnt
        self.carried, self.rows = self.states + len(sources), self.outputs + self.states
        self.n_v = self.carried + known.shape[1]
        self.at_weights = self.rows * self.n_v
        self.at_origin = self.at_weights + self.rows * self.units
        self.at_slopes = self.at_origin + (self.carried + self.outputs) * cues.shape[1]
        self.at_offsets = self.at_slopes + self.n_z * self.units
        self.at_projection = self.at_offsets + self.n_z * self.units
        self.tall, self.wide = padded(self.rows + self.n_z), padded(self.units)
        self.width = padded(learnt + 1, 2 * LANES)

        self.memory = []
        self.columns = self.reserve(self.n_v * self.tall)
        self.weight_columns = self.reserve(self.units * self.tall)
        self.weights = self.reserve(self.rows * self.wide)
        self.slopes = self.reserve(self.n_z * self.wide)
        self.offsets = self.reserve(self.n_z * self.wide)
        self.v, self.result = self.reserve(self.n_v), self.reserve(self.tall)
        self.phi, self.pull = self.reserve(self.wide), self.reserve(self.n_z * self.wide)
        self.error, self.fed = self.reserve(self.outputs), self.reserve(2 * self.outputs)
        self.kept, self.passes = self.reserve(self.outputs), self.reserve(3 * self.outputs)
        self.by_unit, self.by_z = self.reserve(self.wide), self.reserve(self.n_z * self.tall)
        self.by_x = self.reserve(self.carried * self.tall)
        self.now = self.reserve((self.outputs + self.carried) * self.width)
        self.following = self.reserve((self.outputs + self.carried) * self.width)
        self.drift = self.reserve(self.outputs * self.width)
        self.before = self.reserve(self.outputs * (self.width + 1))
        self.chunk = self.reserve((CHUNK + self.outputs) * self.width)
        self.zeros, self.gram = self.reserve(self.tall), self.reserve(self.width * self.width)
        self.direct = self.reserve(self.rows * self.width)
        for k in range(self.rows * self.width):
            self.direct[k] = TRACE
        for k in range(LANES):
            self.v[self.n_v + k] = TRACE
        for k in range(self.n_z * self.wide):
            self.offsets[k] = 100  # the units that pad a lane lie far off, and leave only traces

    cdef double *reserve(self, Py_ssize_t count) except NULL:
        """Zeroed memory on a cache line, with a lane to spare at its end."""
        cdef double[::1] block = np.zeros(count + 8 + LANES)
        self.memory.append(block)
        return <double *> ((<size_t> &block[0] + 63) & ~(<size_t> 63))

    def run(self, const double[::1] theta, double[:, ::1] errors, double[:, ::1] path=None):
        """Fill `errors` (N, outputs) and, if given, `path` (N, carried) with x."""
        cdef int segment, t, i
        cdef bint traced = path is not None
        with nogil:
            self.load(&theta[0])
            for segment in range(self.edges.shape[0] - 1):
                self.begin(segment)
                for t in range(self.edges[segment], self.edges[segment + 1]):
                    for i in range(self.carried if traced else 0):
                        path[t, i] = self.v[i]
                    self.evaluate(t)
                    for i in range(self.outputs):
                        errors[t, i] = self.error[i]
                    self.advance(t)

    def accumulate(
        self, const double[::1] theta, const double[:, ::1] weight, const double[::1] colour,
        const unsigned char[::1] fold, double[:, :, ::1] grams,
    ):
        """Add [J, e]' [J, e] to the lower triangle of each row's fold in `grams`.

        e is `weight` times the error less `colour` times the error before it in its segment, and
        J = -de/dtheta for the first `learnt` parameters.
        """
        cdef int segment, t, i, held = 0, current = 0
        with nogil:
            self.load(&theta[0])
            for segment in range(self.edges.shape[0] - 1):
                self.begin(segment)
                self.begin_sensitivities(segment)
                for t in range(self.edges[segment], self.edges[segment + 1]):
                    if held >= CHUNK or fold[t] != current:
                        add_gram(self.gram, self.chunk, held, self.width)
                        held = 0
                    if fold[t] != current:
                        self.hand_over(&grams[current, 0, 0])
                        current = fold[t]
                    self.evaluate(t)
                    self.differentiate()
                    self.advance_sensitivities()
                    for i in range(self.outputs):
                        if weight[t, i] != 0 or colour[i] != 0:
                            self.write_row(held, i, weight[t, i], colour[i])
                        held += weight[t, i] != 0
                    self.advance(t)
            add_gram(self.gram, self.chunk, held, self.width)
            self.hand_over(&grams[current, 0, 0])

    cdef inline void write_row(self, int held, int i, double weight, double colour) noexcept nogil:
        """Output i's row of [J, e], after the rows that the chunk holds."""
        cdef lane *row = at(self.chunk + held * self.width)
        cdef lane *drift = at(self.drift + i * self.width)
        cdef lane *before = at(self.before + i * self.width)
        cdef double *errors = self.before + self.outputs * self.width
        cdef int k
        for k in range(self.width // LANES):
            row[k] = splat(weight) * (drift[k] - splat(colour) * before[k])
            before[k] = drift[k]
        (<double *> row)[self.learnt] = weight * (self.error[i] - colour * errors[i])
        errors[i] = self.error[i]

    cdef void hand_over(self, double *total) noexcept nogil:
        """Move the lower triangle of `gram` into `total`, which is not padded."""
        cdef int i, j
        for i in range(self.learnt + 1):
            for j in range(i + 1):
                total[i * (self.learnt + 1) + j] += self.gram[i * self.width + j]
        memset(self.gram, 0, self.width * self.width * sizeof(double))

    cdef void load(self, const double *theta) noexcept nogil:
        cdef int r, i, j, k
        self.theta = theta
        for r in range(self.rows):
            for i in range(self.n_v):
                self.columns[i * self.tall + r] = theta[r * self.n_v + i]
            for j in range(self.units):
                self.weights[r * self.wide + j] = theta[self.at_weights + r * self.units + j]
                self.weight_columns[j * self.tall + r] = self.weights[r * self.wide + j]
        theta += self.at_projection
        for k in range(self.n_z):
            for i in range(self.n_v):
                self.columns[i * self.tall + self.rows + k] = theta[k * self.n_v + i]
            for j in range(self.units):
                self.slopes[k * self.wide + j] = self.theta[self.at_slopes + k * self.units + j]
                self.offsets[k * self.wide + j] = self.theta[self.at_offsets + k * self.units + j]

    cdef void begin(self, int segment) noexcept nogil:
        cdef int i, k, count = self.cues.shape[1]
        cdef double value
        for i in range(self.carried + self.outputs):
            value = 0
            for k in range(count):
                value += self.theta[self.at_origin + i * count + k] * self.cues[segment, k]
            if i < self.carried:
                self.v[i] = value + self.firsts[segment, i]
            else:
                self.error[i - self.carried] = -value
                self.kept[i - self.carried] = self.rules[i - self.carried, 3]

    cdef void begin_sensitivities(self, int segment) noexcept nogil:
        cdef int i, k, count = self.cues.shape[1]
        cdef double *row
        memset(self.before, 0, self.outputs * (self.width + 1) * sizeof(double))
        for i in range(self.carried + self.outputs):
            if i < self.carried:
                row = self.now + (self.outputs + i) * self.width
            else:
                row = self.drift + (i - self.carried) * self.width
            memset(row, 0, self.width * sizeof(double))
            for k in range(count):
                row[self.at_origin + i * count + k] = self.cues[segment, k]

    cdef inline void evaluate(self, int t) noexcept nogil:
        """The network's rows and errors at sample t, and what its taps will be fed."""
        cdef int i, j, k, n = self.outputs
        cdef lane q, distance
        cdef double y_hat, miss, residual
        cdef bint inside
        for i in range(self.n_v - self.carried):
            self.v[self.carried + i] = self.known[t, i]
        combine(self.result, self.zeros, self.tall, self.columns, self.v, 1, self.n_v)
        for j in range(self.wide // LANES):
            distance = splat(0)
            for k in range(self.n_z):
                q = at(self.slopes + k * self.wide)[j] * splat(self.result[self.rows + k])
                q -= at(self.offsets + k * self.wide)[j]
                at(self.pull + k * self.wide)[j] = q
                distance += q * q
            at(self.phi)[j] = decay(distance * splat(LOG2_E))
        combine(self.result, self.result, self.tall, self.weight_columns, self.phi, 1, self.units)
        for i in range(n):
            y_hat = clip(self.result[i], self.rules[i, 0], self.rules[i, 1])
            miss = self.target[t, i] - y_hat
            residual = clip(miss, -self.rules[i, 2], self.rules[i, 2])
            inside = residual == miss
            self.error[i] = miss + self.kept[i] * self.error[i] if self.kept[i] else miss
            self.fed[i] = self.target[t, i] if self.measured[t] else y_hat
            self.fed[n + i] = residual if self.measured[t] else 0
            # How much of a change in the row reaches each of the two taps, and the error.
            self.passes[2 * n + i] = y_hat == self.result[i]
            self.passes[i] = 0 if self.measured[t] else self.passes[2 * n + i]
            self.passes[n + i] = -self.passes[2 * n + i] if self.measured[t] and inside else 0

    cdef inline void advance(self, int t) noexcept nogil:
        cdef int i, source
        cdef double *taps = self.v + self.states
        for i in range(self.carried - self.states - 1, -1, -1):
            source = self.sources[i]
            taps[i] = taps[i - 1] if source < 0 else self.fed[source]
        for i in range(self.states):
            self.v[i] = self.result[self.outputs + i]
        for i in range(self.outputs):
            self.kept[i] = 0 if self.measured[t] else self.rules[i, 3]

    cdef inline void differentiate(self) noexcept nogil:
        """following[rows] = (drows/dx) S + drows/dtheta."""
        cdef int i, j, k, r, tall = self.tall, wide = self.wide, width = self.width
        cdef double *pull
        cdef double *past = self.now + self.outputs * width
        for k in range(self.n_z):
            pull = self.pull + k * wide
            for j in range(wide // LANES):
                at(pull)[j] *= splat(-2) * at(self.phi)[j]
                at(self.by_unit)[j] = at(pull)[j] * at(self.slopes + k * wide)[j]
            combine(
                self.by_z + k * tall, self.zeros, tall,
                self.weight_columns, self.by_unit, 1, self.units,
            )
        for r in range(self.rows):
            self.write_direct(r)
        for i in range(self.carried):
            combine(
                self.by_x + i * tall, self.columns + i * tall, tall,
                self.by_z, self.columns + i * tall + self.rows, 1, self.n_z,
            )
        for k in range(width // (2 * LANES)):
            j = k * 2 * LANES
            for r in range(0, self.rows - 3, 4):
                tile(
                    self.following + r * width + j, self.direct + r * width + j, width,
                    past + j, self.by_x + r, tall, self.carried,
                )
        for r in range(self.rows // 4 * 4, self.rows):
            combine(
                self.following + r * width, self.direct + r * width, width,
                past, self.by_x + r, tall, self.carried,
            )

    cdef inline void write_direct(self, int r) noexcept nogil:
        """Row r of `direct`. Blocks go in rising order, since each spills traces past its end."""
        cdef int j, k, units = self.units, wide = self.wide
        cdef double *row = self.direct + r * self.width
        cdef lane *weights = at(self.weights + r * wide)
        scale(row + r * self.n_v, 1, self.v, self.n_v)
        scale(row + self.at_weights + r * units, 1, self.phi, units)
        if self.learnt <= self.at_slopes:
            return
        for k in range(self.n_z):
            for j in range(wide // LANES):
                at(row + self.at_slopes + k * units)[j] = (
                    splat(self.result[self.rows + k]) * weights[j] * at(self.pull + k * wide)[j]
                )
        for k in range(self.n_z):
            for j in range(wide // LANES):
                at(row + self.at_offsets + k * units)[j] = -weights[j] * at(self.pull + k * wide)[j]
        for k in range(self.n_z if self.learnt > self.at_projection else 0):
            scale(
                row + self.at_projection + k * self.n_v, self.by_z[k * self.tall + r],
                self.v, self.n_v,
            )

    cdef inline void advance_sensitivities(self) noexcept nogil:
        cdef int i, source, width = self.width, n = self.outputs
        cdef double *drift
        cdef double *tap
        for i in range(n):
            drift = self.drift + i * width
            if self.kept[i] == 0:
                scale(drift, self.passes[2 * n + i], self.following + i * width, width)
            else:
                scale(drift, self.kept[i], drift, width)
                add(drift, self.passes[2 * n + i], self.following + i * width, width)
        for i in range(self.carried - self.states):
            source, tap = self.sources[i], self.following + (self.rows + i) * width
            if source < 0:
                memcpy(tap, self.now + (self.rows + i - 1) * width, width * sizeof(double))
            else:
                scale(tap, self.passes[source], self.following + source % n * width, width)
        self.now, self.following = self.following, self.now
