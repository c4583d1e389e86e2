"""Spectral clustering of weighted rows, equal to that of the rows repeated."""

import numpy as np
from scipy.linalg import eigh

from slipmap.cluster.distances import exact_costs
from slipmap.cluster.kmeans import kmeans
from slipmap.cluster.partition import Partition, Points
from slipmap.cluster.reduce import distinct_rows
from slipmap.core.compiled import Array

MOST_ROWS = 2500
_NEIGHBOURS = 10


def spectral(
    rows: Array,
    weights: Array,
    count: int,
    rng: np.random.Generator,
    gamma: float | None = None,
    graph: str = "full",
    normalised: bool = True,
) -> Partition:
    """`graph` is "full", with the RBF kernel, or "neighbours". By default gamma is 1 / the rows' total variance."""
    coordinates = embedding(affinities(rows, weights, gamma, graph), weights, count, normalised)[1]
    coordinates = (coordinates / np.abs(coordinates).max()).astype(np.float32)
    distinct, summed, _ = distinct_rows(coordinates, weights)
    starts = int(np.clip(100_000 / (len(distinct) * count), 3, 50))
    labels = kmeans(distinct, summed, min(count, len(distinct)), rng, starts).assign(Points.from_rows(coordinates))
    return Partition(rows, np.unique(labels, return_inverse=True)[1], "euclidean")


def affinities(rows: Array, weights: Array, gamma: float | None, graph: str) -> Array:
    costs = exact_costs(rows, "euclidean")
    if graph == "full":
        variance = weights @ costs @ weights / (2 * weights.sum() ** 2)
        return np.exp(-(gamma or 1 / (variance or 1)) * costs)
    # Neighbours are counted among distinct rows, or a much-repeated row would be linked only to itself.
    linked = np.zeros_like(costs)
    np.put_along_axis(linked, np.argsort(costs, axis=1, kind="stable")[:, :_NEIGHBOURS], 0.5, axis=1)
    return linked + linked.T


def embedding(affinity: Array, weights: Array, count: int, normalised: bool) -> tuple[Array, Array]:
    """The Laplacian's `count` smallest eigenvalues, and each row's place in their eigenvectors.

    `affinity` has 1 on its diagonal: the link between two copies of a row. No copy is linked to itself.
    """
    others = affinity - np.eye(len(weights))
    outward = others @ weights
    # Built without a subtraction, and floored, so that an isolated row does not divide by zero.
    degrees = np.maximum(outward + (weights - 1), 1e-12) if normalised else np.ones(len(weights))
    scale = np.sqrt(weights / degrees)
    laplacian = np.diag(outward / degrees) - scale[:, None] * others * scale
    values, vectors = eigh(laplacian, subset_by_index=(0, count - 1), overwrite_a=True, check_finite=False)
    return values, vectors / np.sqrt(weights * degrees)[:, None]
