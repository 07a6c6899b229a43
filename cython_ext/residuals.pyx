"""Extended least squares for a noise model: y = theta [x; p] + e.

The regressors x and the targets y are given. The terms p hold past residuals e, so each theta
takes a pass through the record, which gathers the normal equations for the next as it goes.
"""

cimport cython
from lanes cimport LANES, at, lane, lane_sum, splat
from libc.float cimport DBL_MIN
from libc.math cimport sqrt
from libc.string cimport memcpy

import numpy as np

cdef enum:
    TILE = 128  # rows whose terms stay in the cache until their products are taken
    STRIDE = TILE + 8  # so that the terms of one row fall in different cache sets
    MOST_OUTPUTS = 64
    MOST_FACTORS = 2048

cdef struct Factor:
    int term, source, lag


cdef inline double dot(const double *a, const double *b, Py_ssize_t count) noexcept nogil:
    cdef lane even = splat(0), odd = splat(0)
    cdef double rest = 0
    cdef Py_ssize_t i = 0
    while i + 2 * LANES <= count:
        even += at(a + i)[0] * at(b + i)[0]
        odd += at(a + i)[1] * at(b + i)[1]
        i += 2 * LANES
    for i in range(i, count):
        rest += a[i] * b[i]
    return lane_sum(even + odd) + rest


cdef inline void subtract(double *a, double gain, const double *b, Py_ssize_t count) noexcept nogil:
    """a -= gain * b"""
    cdef Py_ssize_t i = 0
    while i + LANES <= count:
        at(a + i)[0] -= splat(gain) * at(b + i)[0]
        i += LANES
    for i in range(i, count):
        a[i] -= gain * b[i]


@cython.final
cdef class Recursion:
    """Runs a noise model over a record, as it will run live, and solves for a better one.

    `gram` and `cross` are the means of x x' and x y' over `rows` rows. Each of the `factors` is
    (term, tap, 0), or (term, output, lag) for a residual. `ages` counts each row's place in its
    run. Each coefficient is damped by `ridge`, or by `floor` times its regressor's power if more.
    """

    cdef Py_ssize_t known, terms, size, outputs, rows, measured, lagged
    cdef double ridge, floor
    cdef Factor taps[MOST_FACTORS]
    cdef Factor lags[MOST_FACTORS]
    cdef const double[::1] bounds
    cdef const Py_ssize_t[::1] ages
    cdef const double[:, :] cross
    cdef double[:, ::1] residuals  # (record, outputs)
    cdef double[:, ::1] sums  # p [x; p; y]', from the last pass
    cdef double[:, ::1] lower  # the Cholesky factor of the means of [x; p] [x; p]'
    cdef double[:, ::1] tile  # p, and below it y - theta x
    cdef double[:, ::1] gains  # the terms' weights, with the outputs side by side in lanes

    def __cinit__(
        self, const double[:, :] gram, const double[:, :] cross, Py_ssize_t rows, list factors,
        const double[::1] bounds, const Py_ssize_t[::1] ages, double ridge, double floor,
    ):
        cdef Py_ssize_t i, j
        self.known, self.outputs = cross.shape[0], cross.shape[1]
        if not (
            gram.shape[0] == gram.shape[1] == self.known
            and 0 < bounds.shape[0] == self.outputs <= MOST_OUTPUTS
            and 0 < len(factors) <= MOST_FACTORS
        ):
            raise ValueError("the equations, factors and bounds do not match")
        self.cross, self.rows, self.bounds, self.ages = cross, rows, bounds, ages
        self.ridge, self.floor = ridge, floor
        for term, source, lag in factors:
            self.add_factor(Factor(term, source, lag))
        self.size = self.known + self.terms
        self.residuals = np.zeros((ages.shape[0], self.outputs))
        self.sums = np.empty((self.terms, self.size + self.outputs))
        self.lower = np.empty((self.size, self.size))
        self.tile = np.empty((self.terms + self.outputs, STRIDE))
        self.gains = np.zeros((self.terms, self.outputs + LANES))
        for i in range(self.known):
            for j in range(i + 1):
                self.lower[i, j] = gram[i, j]
            self.factorise(i)

    def run(self, blocks, const double[:, ::1] theta, double limit):
        """The mean squared error of `theta` (outputs, x and p). Past `limit`, it stops early.

        Each block is (rows, v, x, y), where the last three have a column for each of the rows.
        """
        cdef const Py_ssize_t[::1] rows
        cdef const double[:, ::1] v, x, y
        cdef Py_ssize_t first, count, m, r
        cdef double total = 0
        if theta.shape[0] != self.outputs or theta.shape[1] != self.size:
            raise ValueError("theta does not match the equations")
        self.sums[:, :] = 0
        for m in range(self.terms):
            for r in range(self.outputs):
                self.gains[m, r] = theta[r, self.known + m]
        for rows, v, x, y in blocks:
            if not (
                rows.shape[0] == v.shape[1] == x.shape[1] == y.shape[1]
                and x.shape[0] == self.known and y.shape[0] == self.outputs
            ):
                raise ValueError("a block does not match the equations")
            first = 0
            while first < rows.shape[0]:
                count = min(<Py_ssize_t> TILE, rows.shape[0] - first)
                self.prepare(v, x, y, theta, first, count)
                total += self.recurse(&rows[first], count)
                if not total <= limit * self.rows:
                    return total / self.rows
                self.gather(x, y, first, count)
                first += count
        return total / self.rows

    def solve(self):
        """The theta that fits best on the terms of the last run, which must have gone through."""
        cdef Py_ssize_t i, j, m, r
        cdef double *w
        solution = np.empty((self.outputs, self.size))
        cdef double[:, ::1] theta = solution
        for m in range(self.terms):  # x is as it was, and so are its rows of the factor
            for j in range(self.known + m + 1):
                self.lower[self.known + m, j] = self.sums[m, j] / self.rows
            self.factorise(self.known + m)
        for r in range(self.outputs):
            w = &theta[r, 0]
            for i in range(self.known):
                w[i] = self.cross[i, r]
            for m in range(self.terms):
                w[self.known + m] = self.sums[m, self.size + r] / self.rows
            self.substitute(w, self.size)
            for i in reversed(range(self.size)):
                w[i] /= self.lower[i, i]
                subtract(w, w[i], &self.lower[i, 0], i)
        return solution

    cdef void add_factor(self, Factor factor) noexcept:
        self.terms = max(self.terms, <Py_ssize_t> factor.term + 1)
        if factor.lag:
            self.lags[self.lagged] = factor
            self.lagged += 1
        else:
            self.taps[self.measured] = factor
            self.measured += 1

    cdef void prepare(
        self, const double[:, ::1] v, const double[:, ::1] x, const double[:, ::1] y,
        const double[:, ::1] theta, Py_ssize_t first, Py_ssize_t count,
    ) noexcept:
        """Fill the tile with what no residual enters: the terms' other factors, and y - theta x."""
        cdef double *line
        cdef Py_ssize_t f, i, j, m, r
        for m in range(self.terms):
            for i in range(TILE // LANES):
                at(&self.tile[m, 0])[i] = splat(1)
        for f in range(self.measured):
            line = &self.tile[self.taps[f].term, 0]
            for i in range(count):
                line[i] *= v[self.taps[f].source, first + i]
        for r in range(self.outputs):
            line = &self.tile[self.terms + r, 0]
            memcpy(line, &y[r, first], count * sizeof(double))
            for j in range(self.known):
                subtract(line, theta[r, j], &x[j, first], count)

    cdef double recurse(self, const Py_ssize_t *rows, Py_ssize_t count) noexcept:
        """e(t) = clamp(y - theta [x; p]), completing p on the way. Returns the sum of squares."""
        cdef lane noise[MOST_OUTPUTS]
        cdef lane part
        cdef Py_ssize_t outputs = self.outputs, f, i, m, r, age
        cdef const Factor *factor
        cdef double total = 0, error
        cdef double *p
        cdef double *e
        for i in range(count):
            p, e, age = &self.tile[0, i], &self.residuals[rows[i], 0], self.ages[rows[i]]
            for f in range(self.lagged):
                factor = &self.lags[f]
                p[factor.term * STRIDE] *= (
                    e[factor.source - factor.lag * outputs] if factor.lag <= age else 0
                )
            for r in range((outputs + LANES - 1) // LANES):
                part = splat(0)
                for m in reversed(range(self.terms)):  # the newest residual is waited for last
                    part += splat(p[m * STRIDE]) * at(&self.gains[m, 0])[r]
                noise[r] = part
            for r in range(outputs):
                error = p[(self.terms + r) * STRIDE] - (<double *> noise)[r]
                total += error * error
                e[r] = max(min(error, self.bounds[r]), -self.bounds[r])
        return total

    cdef void gather(
        self, const double[:, ::1] x, const double[:, ::1] y, Py_ssize_t first, Py_ssize_t count
    ) noexcept:
        """Add the tile's products to the sums. Of p p', the lower triangle is enough."""
        cdef Py_ssize_t j
        for j in range(self.known):
            self.multiply(&x[j, first], count, j, 0)
        for j in range(self.terms):
            self.multiply(&self.tile[j, 0], count, self.known + j, j)
        for j in range(self.outputs):
            self.multiply(&y[j, first], count, self.size + j, 0)

    cdef void multiply(
        self, const double *line, Py_ssize_t count, Py_ssize_t column, Py_ssize_t first_term
    ) noexcept:
        cdef Py_ssize_t m
        for m in range(first_term, self.terms):
            self.sums[m, column] += dot(&self.tile[m, 0], line, count)

    cdef void factorise(self, Py_ssize_t i) noexcept:
        """Turn row `i` of the means into that of their Cholesky factor, given the rows above."""
        cdef double *row = &self.lower[i, 0]
        cdef double damping = max(self.ridge, self.floor * row[i] + DBL_MIN)
        self.substitute(row, i)
        row[i] = sqrt(max(row[i] - dot(row, row, i), 0) + damping)

    cdef void substitute(self, double *b, Py_ssize_t count) noexcept:
        """Solve lower w = b in place, for the first `count` unknowns."""
        cdef Py_ssize_t i
        for i in range(count):
            b[i] = (b[i] - dot(&self.lower[i, 0], b, i)) / self.lower[i, i]
