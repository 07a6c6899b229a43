"""One Levenberg-Marquardt pass over the free-run error, beside NumPy, Numba and fastcan.

    python -m benchmarks.refinement

A pass simulates the record, carries the sensitivities along and forms the normal equations. NumPy
and Numba do so for the same network. fastcan does it for a polynomial with as many parameters.
"""

import numba
import numpy as np
from fastcan.narx import make_narx
from threadpoolctl import threadpool_limits

from benchmarks.common import best_times, show
from rbfedge.runtime import Output, Signal, Taps
from rbfedge.trainer.refine.batch import gather
from rbfedge.trainer.refine.network import Network

SHAPES = [(1000, 2, 4, 1), (10_000, 3, 8, 2), (10_000, 6, 13, 2)]  # rows, states, units, len(z)


def plain_pass(u, y, linear, weights, slopes, offsets, projection):
    """The same equations in array operations, which is how one would write them for NumPy."""
    rows, width = linear.shape
    size = linear.size + weights.size + 2 * slopes.size + projection.size
    jacobian, carried = np.zeros((len(u), size + 1)), np.zeros((rows - 1, size))
    v = np.zeros(width)
    for t in range(len(u)):
        v[-2], v[-1] = u[t], 1
        z = (projection @ v).reshape(-1, 1)
        q = slopes * z - offsets
        phi = np.exp(-(q * q).sum(axis=0))
        pull = -2 * q * phi
        by_z = weights @ (pull * slopes).T
        now = np.ascontiguousarray((linear + by_z @ projection)[:, : rows - 1]) @ carried
        for r in range(rows):
            now[r, r * width : (r + 1) * width] += v
            now[r, linear.size + r * len(phi) :][: len(phi)] += phi
            shape = (weights[r] * pull * z).ravel(), -(weights[r] * pull).ravel()
            now[r, linear.size + weights.size :] += np.concatenate(
                (*shape, np.outer(by_z[r], v).ravel())
            )
        result = linear @ v + weights @ phi
        jacobian[t, :size], jacobian[t, size] = now[0], y[t] - result[0]
        carried, v[: rows - 1] = now[1:], result[1:]
    return jacobian.T @ jacobian


@numba.njit(fastmath=True)
def looped_pass(u, y, linear, weights, slopes, offsets, projection):
    """The same in plain loops with nothing allocated per sample, which suits Numba best."""
    (rows, width), (n_z, units) = linear.shape, slopes.shape
    at_slopes = linear.size + weights.size
    at_offsets, at_projection = at_slopes + slopes.size, at_slopes + 2 * slopes.size
    size = at_projection + projection.size
    jacobian, now, before = (
        np.zeros((len(u), size + 1)),
        np.zeros((rows, size)),
        np.zeros((rows, size)),
    )
    v, z, phi, result = np.zeros(width), np.zeros(n_z), np.zeros(units), np.zeros(rows)
    q, by_z = np.zeros((n_z, units)), np.zeros(n_z)
    for t in range(len(u)):
        v[-2], v[-1], z[:], phi[:] = u[t], 1, 0, 0
        for k in range(n_z):
            for i in range(width):
                z[k] += projection[k, i] * v[i]
            for j in range(units):
                q[k, j] = slopes[k, j] * z[k] - offsets[k, j]
                phi[j] += q[k, j] ** 2
        for j in range(units):
            phi[j] = np.exp(-phi[j])
        for r in range(rows):
            row = now[r]
            row[:], by_z[:], result[r] = 0, 0, 0
            for k in range(n_z):
                for j in range(units):
                    pull = -2 * q[k, j] * phi[j] * weights[r, j]
                    by_z[k] += pull * slopes[k, j]
                    row[at_slopes + k * units + j], row[at_offsets + k * units + j] = (
                        pull * z[k],
                        -pull,
                    )
                for i in range(width):
                    row[at_projection + k * width + i] = by_z[k] * v[i]
            for i in range(width):
                row[r * width + i] = v[i]
                result[r] += linear[r, i] * v[i]
            for j in range(units):
                row[linear.size + r * units + j] = phi[j]
                result[r] += weights[r, j] * phi[j]
            for i in range(rows - 1):
                factor, source = linear[r, i], before[i + 1]
                for k in range(n_z):
                    factor += by_z[k] * projection[k, i]
                for p in range(size):
                    row[p] += factor * source[p]
        for p in range(size):
            jacobian[t, p] = now[0, p]
        jacobian[t, size] = y[t] - result[0]
        for i in range(rows - 1):
            v[i] = result[i + 1]
        now, before = before, now
    return jacobian.T @ jacobian


def compare(rows, states, units, n_z, rng):
    u, y = rng.normal(size=(2, rows, 1))
    network = Network.blank(Taps(((),), ((0,),)), states, cues=0)
    network = network.replace(
        weights=np.zeros((1 + states, units)),
        slopes=np.zeros((n_z, units)),
        offsets=np.zeros((n_z, units)),
        projection=np.zeros((n_z, states + 2)),
    )
    network = network.with_theta(rng.normal(0, 0.15, size := len(network.theta)))
    batch = gather([(u, y)], [(0, 0, rows)], [Signal("u")], [Output("y")], 0)
    simulator = batch.replace(cues=np.zeros((1, 0))).simulator(network, size)
    arrays = [getattr(network, k) for k in ("linear", "weights", "slopes", "offsets", "projection")]

    def ours():
        gram = np.zeros((1, size + 1, size + 1))
        simulator.accumulate(
            network.theta, batch.weight, np.zeros(1), np.zeros(rows, np.uint8), gram
        )
        return gram[0]

    peers = [lambda f=f: f(u[:, 0], y[:, 0], *arrays) for f in (plain_pass, looped_pass)]
    for peer in peers:
        np.testing.assert_allclose(ours(), np.tril(peer()), rtol=1e-6, atol=1e-6)
    narx = make_narx(
        u, 0.1 * y[:, 0], size - 1, max_delay=6, poly_degree=3, refine_verbose=0, verbose=0
    )
    start = np.zeros(size)
    mine, *theirs = best_times(
        ours, *peers, lambda: narx.fit(u, 0.1 * y[:, 0], coef_init=start, max_nfev=1), rounds=3
    )
    return [rows, states, units, size, 1e9 * mine / rows, *(f"{t / mine:.1f}x" for t in theirs)]


def main():
    rng = np.random.default_rng(0)
    with threadpool_limits(1):
        table = [compare(*shape, rng) for shape in SHAPES]
    show(
        ["Rows", "States", "Units", "Parameters", "ns per row", "NumPy", "Numba", "fastcan"], table
    )


if __name__ == "__main__":
    main()
