"""An epoch of Oliveira et al. as they ran it: derivatives of the units by finite differences."""

from libc.math cimport exp

import numpy as np

cdef double STEP = 1e-5  # of a unit's width


cdef inline double gaussian(double distance2, double width) noexcept nogil:
    return exp(-distance2 / (width * width))


def epoch(
    const double[:, ::1] taps,
    const double[:, ::1] targets,
    double[:, ::1] centres,
    double[::1] widths,
    double[:, ::1] weights,
    double[::1] bias,
    double rate,
    bint move_widths,
):
    """Equations 10 to 13 for each row, in place. Returns the sum of squared errors."""
    cdef Py_ssize_t units = centres.shape[0], outputs = bias.shape[0], t, j, k, r
    if not (
        taps.shape[0] == targets.shape[0]
        and taps.shape[1] == centres.shape[1]
        and widths.shape[0] == weights.shape[1] == units
        and targets.shape[1] == weights.shape[0] == outputs
    ):
        raise ValueError("the data and the parameters do not match")
    cdef double[::1] distance2 = np.empty(units), phi = np.empty(units), error = np.empty(outputs)
    cdef double total = 0, pull, h, d, rest, up, down
    with nogil:
        for t in range(taps.shape[0]):
            for j in range(units):
                distance2[j] = 0
                for k in range(taps.shape[1]):
                    distance2[j] += (taps[t, k] - centres[j, k]) ** 2
                phi[j] = gaussian(distance2[j], widths[j])
            for r in range(outputs):
                error[r] = targets[t, r] - bias[r]
                for j in range(units):
                    error[r] -= weights[r, j] * phi[j]
                total += error[r] ** 2
                bias[r] += rate * error[r]

            for j in range(units):
                pull, h = 0, STEP * widths[j]
                for r in range(outputs):
                    pull += rate * error[r] * weights[r, j]
                    weights[r, j] += rate * error[r] * phi[j]
                for k in range(taps.shape[1]):
                    d = taps[t, k] - centres[j, k]
                    rest = distance2[j] - d * d
                    up = gaussian(rest + (d - h) ** 2, widths[j])
                    down = gaussian(rest + (d + h) ** 2, widths[j])
                    centres[j, k] += pull * (up - down) / (2 * h)
                if move_widths:
                    up = gaussian(distance2[j], widths[j] + h)
                    down = gaussian(distance2[j], widths[j] - h)
                    widths[j] += pull * (up - down) / (2 * h)
    return total
