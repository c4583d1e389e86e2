"""k-means with weights: k-means++ seeds (Arthur and Vassilvitskii 2007), then Lloyd's iteration."""

import numpy as np

from slipmap.cluster.distances import fill_costs
from slipmap.cluster.partition import Partition
from slipmap.core.compiled import Array, kernel


def kmeans(
    rows: Array, weights: Array, count: int, rng: np.random.Generator, starts: int = 50, iterations: int = 300
) -> Partition:
    """The best of several starts. `count` may not exceed the number of distinct rows."""
    columns, weights = np.ascontiguousarray(rows.T, np.float32), np.ascontiguousarray(weights, float)
    tries = (_lloyd(columns, weights, _seeds(columns, weights, rng.random(count)), iterations) for _ in range(starts))
    centres, _ = min(tries, key=lambda found: found[1])
    return Partition(centres, np.arange(count), "euclidean")


@kernel
def _seeds(columns: Array, weights: Array, draws: Array) -> Array:
    """Rows drawn with a chance that grows with their squared distance from those drawn before."""
    size = len(weights)
    centres = np.empty((len(draws), len(columns)), np.float32)
    nearest, costs = np.empty(size, np.float32), np.empty(size, np.float32)
    nearest[:] = 1
    for centre in range(len(draws)):
        remaining = 0.0
        for row in range(size):
            remaining += weights[row] * nearest[row]
        remaining, drawn = remaining * draws[centre], 0
        while drawn < size - 1 and (remaining := remaining - weights[drawn] * nearest[drawn]) >= 0:
            drawn += 1
        for dimension in range(len(columns)):
            centres[centre, dimension] = columns[dimension, drawn]
        fill_costs(centres[centre], columns, np.int64(0), size, np.bool_(True), costs)
        for row in range(size):
            nearest[row] = min(nearest[row], costs[row]) if centre else costs[row]
    return centres


@kernel
def _lloyd(columns: Array, weights: Array, centres: Array, iterations: int) -> tuple[Array, float]:
    """The centres, moved until the sum of squares stops falling, and that sum."""
    size, inertia = len(weights), np.inf
    labels, nearest, costs = np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size, np.float32)
    for _ in range(iterations):
        for centre in range(len(centres)):
            fill_costs(centres[centre], columns, np.int64(0), size, np.bool_(True), costs)
            for row in range(size):
                closer = centre == 0 or costs[row] < nearest[row]
                nearest[row], labels[row] = costs[row] if closer else nearest[row], centre if closer else labels[row]
        before, inertia = inertia, 0.0
        sums, totals = np.zeros(centres.shape), np.zeros(len(centres))
        for row in range(size):
            inertia += weights[row] * nearest[row]
            totals[labels[row]] += weights[row]
            for dimension in range(len(columns)):
                sums[labels[row], dimension] += weights[row] * columns[dimension, row]
        if inertia >= before * (1 - 1e-6):
            break
        for centre in range(len(centres)):
            if totals[centre] == 0:  # An empty cluster starts again at the row that is served worst.
                worst = np.argmax(nearest)
                nearest[worst], totals[centre] = 0, 1
                for dimension in range(len(columns)):
                    sums[centre, dimension] = columns[dimension, worst]
            for dimension in range(len(columns)):
                centres[centre, dimension] = sums[centre, dimension] / totals[centre]
    return centres, inertia
