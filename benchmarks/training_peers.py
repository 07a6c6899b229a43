"""The training algorithms with NumPy, Numba or SysIdentPy, to be timed against."""

import numba
import numpy as np


def dense_dictionary(grid, v):
    """(candidates, rows). It too takes each candidate as a product of two factors."""
    x, (on_outputs, on_inputs) = v / grid.widest[:, None], grid.scales
    growth = -(grid.alpha ** (2 * np.arange(max(grid.scales))))[:, None]
    dense = np.empty((len(grid.centres), on_outputs, on_inputs, v.shape[1]))
    for block, centre in zip(dense, grid.centres / grid.widest, strict=True):
        squares = (x - centre[:, None]) ** 2
        a = np.exp(growth[:on_outputs] * squares[: grid.split].sum(axis=0))
        b = np.exp(growth[:on_inputs] * squares[grid.split :].sum(axis=0))
        np.multiply(a[:, None], b, out=block)
    return dense.reshape(len(grid), -1)


def numpy_selection(dense, targets, count):
    """Forward orthogonal least squares, with one product with the dictionary a step."""
    norms = np.einsum("mt,mt->m", dense, dense)
    energies, correlations = norms.copy(), targets @ dense.T
    basis, chosen = np.empty((count, dense.shape[1])), []
    for step in range(count):
        usable = np.where(energies > 1e-12 * norms, energies, np.inf)
        chosen.append(int(((correlations**2).sum(axis=0) / usable).argmax()))
        q = dense[chosen[-1]] - (basis[:step] @ dense[chosen[-1]]) @ basis[:step]
        basis[step] = q = q / np.linalg.norm(q)
        along = dense @ q
        energies -= along**2
        correlations -= np.outer(targets @ q, along)
    return chosen


def numpy_problem(model, table):
    """The units' values (rows, units), by matrix products, and the targets (rows, outputs)."""
    v, gains = table.taps(model.taps, table.rows), model.widths**-2
    reach = v.T**2 @ gains.T - 2 * v.T @ (gains * model.centres).T
    phi = np.exp(-reach - (gains * model.centres**2).sum(axis=1))
    return phi, table.outputs.take(table.rows, axis=1).T - model.bias


def sysidentpy_noise_model(model, table, lags, rounds):
    """SysIdentPy's extended least squares."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.parameter_estimation import LeastSquares

    (phi, y), solver = numpy_problem(model, table), LeastSquares()
    theta = solver.optimize(phi, y)
    return solver.unbiased_estimator(phi, y, theta, lags, lags, solver, Polynomial(1), rounds)


def numpy_noise_model(model, table, lags, rounds):
    """Extended least squares. Returns the last residual."""
    phi, y = numpy_problem(model, table)
    errors = y - phi @ np.linalg.lstsq(phi, y)[0]
    for _ in range(rounds):
        padded = np.vstack([np.zeros((lags, y.shape[1])), errors])
        x = np.hstack([phi, *(padded[lags - k : -k] for k in range(1, lags + 1))])
        errors = y - x @ np.linalg.lstsq(x, y)[0]
    return errors


def numpy_epoch(taps, targets, centres, widths, weights, bias, rate):
    """An epoch of AP#1, in place."""
    for x, y in zip(taps, targets, strict=True):
        offsets = x - centres
        reach = (offsets * offsets).sum(axis=1) / widths**2
        phi = np.exp(-reach)
        step = rate * (y - bias - weights @ phi)
        pull = 2 * (step @ weights) * phi / widths
        centres += (pull / widths)[:, None] * offsets
        widths += pull * reach
        weights += step[:, None] * phi
        bias += step


@numba.njit(fastmath=True)
def numba_epoch(taps, targets, centres, widths, weights, bias, rate):
    """The same, compiled."""
    units, outputs = len(centres), len(bias)
    reach, phi, step = np.empty(units), np.empty(units), np.empty(outputs)
    for t in range(len(taps)):
        for j in range(units):
            total = 0.0
            for k in range(taps.shape[1]):
                total += (taps[t, k] - centres[j, k]) ** 2
            reach[j] = total / widths[j] ** 2
            phi[j] = np.exp(-reach[j])
        for r in range(outputs):
            error = targets[t, r] - bias[r]
            for j in range(units):
                error -= weights[r, j] * phi[j]
            step[r] = rate * error
            bias[r] += step[r]
        for j in range(units):
            pull = 0.0
            for r in range(outputs):
                pull += step[r] * weights[r, j]
                weights[r, j] += step[r] * phi[j]
            pull *= 2 * phi[j] / widths[j]
            gain = pull / widths[j]
            for k in range(taps.shape[1]):
                centres[j, k] += gain * (taps[t, k] - centres[j, k])
            widths[j] += pull * reach[j]
