"""Internal indices of a clustering. A row of weight w counts as w identical rows; distances are Euclidean."""

import numpy as np

from slipmap.cluster.distances import fill_costs
from slipmap.core.compiled import Array, kernel

INDICES = ("calinski_harabasz", "silhouette", "davies_bouldin")


def cluster_indices(rows: Array, labels: Array, weights: Array) -> dict[str, float | None]:
    """Calinski-Harabasz and silhouette, for which higher is better, and Davies-Bouldin, for which lower is."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes = np.bincount(labels, weights)
    if not 1 < len(sizes) < sizes.sum():
        return dict.fromkeys(INDICES)
    rows = np.asarray(rows, float)
    centres = group_means(rows, labels, weights, len(sizes))
    squared = ((rows - centres[labels]) ** 2).sum(axis=1)
    within = weights @ squared / (sizes.sum() - len(sizes))
    between = sizes @ ((centres - sizes @ centres / sizes.sum()) ** 2).sum(axis=1) / (len(sizes) - 1)

    spreads = np.bincount(labels, weights * np.sqrt(squared)) / sizes
    apart = np.array([np.linalg.norm(centres - centre, axis=1) for centre in centres])
    likeness = (spreads[:, None] + spreads) / np.where(apart > 0, apart, np.inf)

    order = np.argsort(labels, kind="stable")
    columns = np.ascontiguousarray(rows[order].T, np.float32)
    widths = _silhouettes(columns, labels[order], np.ascontiguousarray(weights[order], float), sizes)
    return {
        "calinski_harabasz": float(between / within) if within > 1e-20 else None,
        "silhouette": float(widths @ weights[order] / sizes.sum()),
        "davies_bouldin": float(likeness.max(axis=1).mean()),
    }


def group_means(rows: Array, labels: Array, weights: Array, count: int) -> Array:
    """Each group's weighted mean row, leaving out NaN. A group without a value gets NaN."""
    means = np.full((count, rows.shape[1]), np.nan)
    for dimension, values in enumerate(rows.T):
        known = ~np.isnan(values) & (labels >= 0)
        totals = np.bincount(labels[known], weights[known], count)
        sums = np.bincount(labels[known], weights[known] * values[known], count)
        np.divide(sums, totals, out=means[:, dimension], where=totals > 0)
    return means


@kernel
def _silhouettes(columns: Array, labels: Array, weights: Array, sizes: Array) -> Array:
    """Each row's silhouette width; rows are in order of label."""
    count = len(labels)
    widths, costs = np.zeros(count), np.empty(count, np.float32)
    for row in range(count):
        fill_costs(columns[:, row].copy(), columns, np.int64(0), count, np.bool_(True), costs)
        for other in range(count):
            costs[other] = np.sqrt(costs[other])
        own, nearest, other = 0.0, np.inf, 0
        for label in range(len(sizes)):
            total = 0.0
            while other < count and labels[other] == label:
                total += weights[other] * costs[other]
                other += 1
            if label == labels[row]:
                own = total / (sizes[label] - 1)
            else:
                nearest = min(nearest, total / sizes[label])
        if sizes[labels[row]] > 1 and max(own, nearest) > 0:
            widths[row] = (nearest - own) / max(own, nearest)
    return widths


def adjusted_rand(first: Array, second: Array, weights: Array) -> float:
    """The agreement of two partitions (Hubert and Arabie 1985): 1 if they are the same, about 0 by chance."""

    def pairs(labels: Array) -> float:
        sizes = np.bincount(np.unique(labels, return_inverse=True)[1], weights)
        return float(sizes @ (sizes - 1) / 2)

    together = pairs(first.astype(np.int64) * (int(second.max()) + 2) + second)
    by_chance = pairs(first) * pairs(second) / pairs(first * 0)
    most = (pairs(first) + pairs(second)) / 2
    return (together - by_chance) / (most - by_chance) if most > by_chance else 1.0
