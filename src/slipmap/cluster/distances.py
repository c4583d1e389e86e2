"""Distances from one point to many, in the layout that vectorises: (dimensions, points)."""

from typing import Literal

import numpy as np
lazy from scipy.spatial.distance import cdist

from slipmap.core.compiled import Array, kernel

type Metric = Literal["euclidean", "manhattan"]


@kernel
def fill_costs(point: Array, others: Array, start: int, stop: int, squared: bool, out: Array) -> None:
    """Write the Manhattan or squared Euclidean distances to others[:, start:stop] at the start of `out`."""
    count = stop - start
    for other in range(count):
        out[other] = 0
    for dimension in range(len(point)):
        value, row = point[dimension], others[dimension, start:stop]
        if squared:
            for other in range(count):
                out[other] += (row[other] - value) * (row[other] - value)
        else:
            for other in range(count):
                out[other] += abs(row[other] - value)


@kernel
def first_smallest(costs: Array) -> int:
    """The position of the least of some float32 costs, which must not be negative."""
    # Such floats sort as their bits do, and a minimum over integers vectorises without fast-math.
    bits = costs.view(np.int32)
    least = np.int64(2**63 - 1)
    for position in range(len(bits)):
        least = min(least, (np.int64(bits[position]) << 32) | position)
    return int(least & 0xFFFFFFFF)


def pairwise_costs(points: Array, others: Array, metric: Metric) -> Array:
    """Manhattan or squared Euclidean distances between rows, as float32 (points, others)."""
    return _pairwise(
        np.ascontiguousarray(points, np.float32),
        np.ascontiguousarray(others.T, np.float32),
        metric == "euclidean",
    )


@kernel
def _pairwise(points: Array, others: Array, squared: bool) -> Array:
    out = np.empty((len(points), others.shape[1]), np.float32)
    for point in range(len(points)):
        fill_costs(points[point], others, np.int64(0), others.shape[1], squared, out[point])
    return out


def exact_costs(rows: Array, metric: Metric) -> Array:
    """Manhattan or squared Euclidean distances among rows, in float64, for methods that rank near ties."""
    return cdist(rows, rows, "sqeuclidean" if metric == "euclidean" else "cityblock")
