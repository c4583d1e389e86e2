"""Agglomerative clustering of weighted rows, equal to that of the rows repeated."""

import numpy as np

from slipmap.cluster.distances import exact_costs
from slipmap.cluster.partition import Partition
from slipmap.core.compiled import Array, kernel

MOST_ROWS = 4000
LINKAGES = ("average", "complete", "ward")


def hierarchical(rows: Array, weights: Array, count: int, linkage: str, metric: str) -> Partition:
    """`metric` is "euclidean", "manhattan" or "cosine". Ward's linkage is Euclidean."""
    if linkage == "ward":
        distances = exact_costs(rows, "euclidean")
        distances *= 2 * weights[:, None]
        distances *= weights
        distances /= weights[:, None] + weights
    elif metric == "cosine":
        lengths = np.linalg.norm(rows.astype(float), axis=1, keepdims=True)
        distances = exact_costs(rows / np.where(lengths > 0, lengths, 1), "euclidean") / 2
    elif metric == "manhattan":
        distances = exact_costs(rows, "manhattan")
    else:
        distances = np.sqrt(exact_costs(rows, "euclidean"))
    return Partition(
        rows, link(distances, weights, count, linkage), "manhattan" if metric == "manhattan" else "euclidean"
    )


def link(distances: Array, weights: Array, count: int, linkage: str) -> Array:
    """Each row's cluster once `count` remain. `distances`, squared for Ward, is overwritten."""
    kept, absorbed, heights = _chain(distances, np.array(weights, float), LINKAGES.index(linkage))
    labels = np.arange(len(weights))
    lowest = np.sort(np.argsort(heights, kind="stable")[: len(weights) - count])
    for merge in lowest[::-1]:
        labels[absorbed[merge]] = labels[kept[merge]]
    return np.unique(labels, return_inverse=True)[1]


@kernel
def _chain(distances: Array, sizes: Array, linkage: int) -> tuple[Array, Array, Array]:
    """All merges, by the nearest-neighbour chain (Murtagh 1983) with Lance and Williams's updates."""
    size = len(sizes)
    kept, absorbed, heights = np.empty(size - 1, np.int64), np.empty(size - 1, np.int64), np.empty(size - 1)
    chain, depth, floors = np.empty(size, np.int64), 0, np.zeros(size)
    for merge in range(size - 1):
        if depth == 0:
            chain[0], depth = np.argmax(sizes > 0), 1
        while True:
            a = chain[depth - 1]
            b = chain[depth - 2] if depth > 1 else -1
            least = distances[a, b] if depth > 1 else np.inf
            for other in range(size):
                if distances[a, other] < least and sizes[other] > 0 and other != a:
                    b, least = other, distances[a, other]
            if depth > 1 and b == chain[depth - 2]:
                break
            chain[depth], depth = b, depth + 1
        depth -= 2
        # Rounding must not put a merge below those that it builds on.
        floors[a] = heights[merge] = max(least, floors[a], floors[b])
        kept[merge], absorbed[merge] = a, b
        for other in range(size):
            if sizes[other] == 0:
                continue
            to_a, to_b = distances[a, other], distances[b, other]
            if linkage == 0:
                joined = (sizes[a] * to_a + sizes[b] * to_b) / (sizes[a] + sizes[b])
            elif linkage == 1:
                joined = max(to_a, to_b)
            else:
                total = (sizes[a] + sizes[other]) * to_a + (sizes[b] + sizes[other]) * to_b - sizes[other] * least
                joined = total / (sizes[a] + sizes[b] + sizes[other])
            distances[a, other] = distances[other, a] = joined
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0
    return kept, absorbed, heights
