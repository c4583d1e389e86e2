"""Ordinary kriging in local neighbourhoods, with an exponential variogram."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.compiled import Array, kernel

_LAGS = 16
_PAIRED_POINTS = 800


@dataclass(frozen=True)
class Variogram:
    """Semivariance = sill × (nugget + (1 - nugget) × (1 - exp(-3 distance / range)))."""

    range_m: float
    nugget: float
    sill: float


def fit_variogram(points: Array, known: Array, neighbours: Array) -> Variogram:
    """Least squares on binned pairs, with short lags weighing most. `neighbours` has each point's nearest others."""
    some = np.random.default_rng(0).permutation(len(known))[: 4 * _PAIRED_POINTS]
    far = some[np.array(np.triu_indices(min(len(some), _PAIRED_POINTS), 1))]
    near = np.array([np.repeat(some, neighbours.shape[1]), neighbours[some].ravel()])
    first, second = np.hstack([far, near]) if len(known) > _PAIRED_POINTS else far
    lags, halves = np.linalg.norm(points[first] - points[second], axis=1), (known[first] - known[second]) ** 2 / 2

    edges = np.geomspace(np.quantile(lags, 0.002), np.quantile(lags, 0.6) * 1.001, _LAGS)
    step = np.searchsorted(edges, lags)
    counts, lag_sums, half_sums = (np.bincount(step, one, _LAGS + 1)[:_LAGS] for one in (None, lags, halves))
    lag, semivariance = (sums[counts > 0] / counts[counts > 0] for sums in (lag_sums, half_sums))
    weight = np.minimum(counts[counts > 0], 200) / np.maximum(semivariance, 1e-3 * semivariance.max() + 1e-30) ** 2

    ranges, nuggets = (
        one.ravel() for one in np.meshgrid(np.geomspace(lag[0], 30 * lag[-1], 60), np.linspace(0, 0.98, 15) ** 2)
    )
    shapes = nuggets[:, None] + (1 - nuggets[:, None]) * (1 - np.exp(-3 * lag / ranges[:, None]))
    sills = shapes @ (weight * semivariance) / (shapes**2 @ weight)
    best = np.argmin((sills[:, None] * shapes - semivariance) ** 2 @ weight)
    return Variogram(float(ranges[best]), float(nuggets[best]), float(sills[best]))


def krige(places: Array, neighbours: Array, points: Array, known: Array, variogram: Variogram) -> Array:
    """Estimates at places (places, 3), each from its row of `neighbours`. It is quickest if those rows are sorted."""
    return _krige(places, neighbours, points, known, 3 / variogram.range_m, variogram.nugget)


@kernel
def _krige(places: Array, neighbours: Array, points: Array, known: Array, decay: float, nugget: float) -> Array:
    """In the dual form, so that the next cell, which usually has the same neighbours, needs no new solution."""
    size = neighbours.shape[1]
    out, factor, solved = np.empty(len(places)), np.empty((size, size)), np.empty((2, size))
    mean = 0.0
    for place in range(len(places)):
        near, is_new = neighbours[place], place == 0
        for i in range(size):
            is_new |= near[i] != neighbours[place - 1, i]
        if is_new:
            for i in range(size):
                for j in range(i):
                    factor[i, j] = (1 - nugget) * np.exp(-decay * _apart(points[near[i]], points[near[j]]))
                factor[i, i], solved[0, i], solved[1, i] = 1 + 1e-10, known[near[i]], 1.0
            _solve_in_place(factor, solved)
            mean = solved[0].sum() / solved[1].sum()
        out[place] = mean
        for i in range(size):
            covariance = (1 - nugget) * np.exp(-decay * _apart(places[place], points[near[i]]))
            out[place] += covariance * (solved[0, i] - mean * solved[1, i])
    return out


@kernel
def _apart(a: Array, b: Array) -> float:
    return np.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@kernel
def _solve_in_place(matrix: Array, sides: Array) -> None:
    """Cholesky's method, on the lower triangle. LAPACK's overhead would be most of the time at this size."""
    size = len(matrix)
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = np.sqrt(max(rest, 1e-14)) if i == j else rest / matrix[j, j]
    for side in sides:
        for i in range(size):
            for k in range(i):
                side[i] -= matrix[i, k] * side[k]
            side[i] /= matrix[i, i]
        for i in range(size - 1, -1, -1):
            for k in range(i + 1, size):
                side[i] -= matrix[k, i] * side[k]
            side[i] /= matrix[i, i]
