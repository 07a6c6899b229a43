"""The residual recursion of a noise model in training, where the rest of the model is known."""


def recurse(
    const double[:, ::1] misses,
    double[:, ::1] terms,
    const Py_ssize_t[:, ::1] factors,
    const double[:, ::1] weights,
    const double[::1] bounds,
    const Py_ssize_t[::1] rows,
    const Py_ssize_t[::1] ages,
    double[:, ::1] residuals,
):
    """e(t) = clamp(miss(t) - weights p(t)) at these rows. Returns the unclamped sum of squares.

    `misses` (outputs, rows) is what the model leaves without its noise terms. `terms` (rows,
    terms) comes with each term's product of inputs and outputs, and leaves as p(t). Each row of
    `factors` is a term, an output and a lag: a residual that the term is multiplied by.
    `residuals` (record, outputs) is read and written; `ages` counts each row's place in its run.
    """
    cdef Py_ssize_t outputs = misses.shape[0], count = terms.shape[1], i, f, m, r, t, lag
    if not (
        misses.shape[1] == terms.shape[0] == rows.shape[0]
        and weights.shape[0] == bounds.shape[0] == residuals.shape[1] == outputs
        and weights.shape[1] == count
        and ages.shape[0] == residuals.shape[0]
    ):
        raise ValueError("the misses, terms and weights do not match")
    cdef double total = 0, error, other
    cdef double *p
    cdef const double *w
    with nogil:
        for i in range(rows.shape[0]):
            t, p = rows[i], &terms[i, 0]
            for f in range(factors.shape[0]):
                lag = factors[f, 2]
                p[factors[f, 0]] *= residuals[t - lag, factors[f, 1]] if lag <= ages[t] else 0
            for r in range(outputs):
                # Two sums, and the newest residuals last, shorten the wait from row to row.
                error, other, w, m = misses[r, i], 0, &weights[r, 0], count - 1
                while m > 0:
                    other += w[m] * p[m]
                    error -= w[m - 1] * p[m - 1]
                    m -= 2
                error -= other + w[0] * p[0] if m == 0 else other
                total += error * error
                residuals[t, r] = max(min(error, bounds[r]), -bounds[r])
    return total
