"""Chameleon (Karypis, Han and Kumar 1999), and CA-AQD: the same under a learnt quadratic distance.

A sweep along the Fiedler vector stands in for hMETIS.
"""

import heapq

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh, splu
from scipy.spatial import KDTree

from slipmap.cluster.indices import group_means
from slipmap.cluster.partition import Partition
from slipmap.cluster.reduce import WeightedRows
from slipmap.core.compiled import Array

_DENSE_ROWS = 200
_SCRAP = 0.2
"""A cluster under this share of the average size is taken for noise."""
_SOFTENING = 0.1
"""This share of the mean distance is added to each, so that two close rows do not get an infinite weight."""


def chameleon(rows: Array, count: int, neighbours: int = 10, part_share: float = 0.025) -> Array:
    """Each row's cluster."""
    graph = _graph(rows, neighbours)
    return _merge(graph, _parts(graph, count, part_share), rows, count)


def adaptive_chameleon(rows: WeightedRows, count: int, neighbours: int = 10, part_share: float = 0.025) -> Partition:
    """The distance is that of both ends of the intervals under M = det(Q)^(1/p) Q⁻¹, for Q the scatter within parts."""
    coordinates = rows.coordinates.astype(float)
    labels = np.empty(len(coordinates), np.int64)
    for label, members in enumerate(parts := _parts(_graph(coordinates, neighbours), 1, part_share)):
        labels[members] = label
    residuals = coordinates - group_means(coordinates, labels, rows.weights, len(parts))[labels]
    transform = _whitening(residuals * np.sqrt(rows.weights)[:, None], list(rows.radii))
    moved = coordinates @ transform
    fill = np.average(coordinates, axis=0, weights=rows.weights)
    return Partition(moved, chameleon(moved, count, neighbours, part_share), "euclidean", np.vstack([transform, fill]))


def _whitening(residuals: Array, radii: list[int]) -> Array:
    """A matrix that makes the quadratic distance Euclidean. Over both ends it is twice that of midpoints plus radii."""
    size = residuals.shape[1]
    middles = [at for at in range(size) if at not in radii]
    wide = np.ix_(*[[middles.index(at - 1) for at in radii]] * 2)
    scatter = residuals[:, middles].T @ residuals[:, middles]
    scatter[wide] += residuals[:, radii].T @ residuals[:, radii]
    # A category that never varies within a part would otherwise get an infinite weight.
    scatter += np.eye(len(middles)) * (0.01 * np.trace(scatter) / len(middles) or 1)
    metric = np.exp(np.linalg.slogdet(scatter)[1] / len(middles)) * np.linalg.inv(scatter)
    transform = np.zeros((size, size))
    transform[np.ix_(middles, middles)] = np.linalg.cholesky(metric)
    transform[np.ix_(radii, radii)] = np.linalg.cholesky(metric[wide])
    return transform


def _graph(rows: Array, neighbours: int) -> csr_array:
    """Rows linked to their nearest neighbours, more strongly the nearer they are."""
    size, neighbours = len(rows), min(neighbours, len(rows) - 1)
    if neighbours == 0:
        return csr_array((size, size))
    apart, nearest = KDTree(rows).query(rows, range(2, neighbours + 2))
    sources = np.repeat(np.arange(size), neighbours)
    similarity = (sources != nearest.ravel()) / (apart.ravel() + (apart.mean() or 1) * _SOFTENING)
    graph = csr_array((similarity, (sources, nearest.ravel())), shape=(size, size))
    graph.eliminate_zeros()
    return graph.maximum(graph.T)


def _bisect(graph: csr_array) -> tuple[Array, float, int]:
    """The lightest cut that leaves each side a quarter of the rows: one side, the cut's weight and its edges."""
    size = graph.shape[0]
    pieces, piece = connected_components(graph, directed=False)
    if pieces > 1 or size == 1:
        return piece == np.bincount(piece).argmax(), 0.0, 0
    degrees = graph.sum(axis=1)
    laplacian = diags_array(degrees) - graph
    if size <= _DENSE_ROWS:
        fiedler = eigh(laplacian.toarray(), subset_by_index=(1, 1))[1][:, 0]
    else:
        start = np.random.default_rng(0).random(size)
        shift = 1e-6 * degrees.mean()
        # SciPy's default ordering ignores the symmetry, and fills in far more of the factors.
        shifted = (diags_array(degrees + shift) - graph).tocsc()
        factors = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        inverse = LinearOperator(graph.shape, factors.solve, dtype=float)
        values, vectors = eigsh(laplacian, 2, sigma=-shift, OPinv=inverse, v0=start, tol=1e-6)
        fiedler = vectors[:, values.argmax()]
    ranks, edges = np.argsort(np.argsort(fiedler, kind="stable")), graph.tocoo()
    low, high = ranks[edges.row], ranks[edges.col]
    low, high, weights = low[low < high], high[low < high], edges.data[low < high]
    cuts = np.cumsum(np.bincount(low, weights, size) - np.bincount(high, weights, size))
    least = -(-size // 4)
    last = least - 1 + int(cuts[least - 1 : size - least].argmin())
    return ranks <= last, float(cuts[last]), int(np.sum((low <= last) & (high > last)))


def _parts(graph: csr_array, count: int, share: float) -> list[Array]:
    """Bisect the largest part until all are small, and they outnumber the clusters."""
    size = graph.shape[0]
    heap = [(-size, 0, np.arange(size))]
    while -heap[0][0] > 1 and (-heap[0][0] > max(share * size, 5) or len(heap) < 2 * count):
        _, _, members = heapq.heappop(heap)
        side = _bisect(graph[members][:, members])[0]
        for part in (members[side], members[~side]):
            heapq.heappush(heap, (-len(part), int(part[0]), part))
    return [members for _, _, members in heap]


def _merge(graph: csr_array, parts: list[Array], rows: Array, count: int) -> Array:
    """Join the pair of highest relative interconnectivity × relative closeness², until `count` remain."""
    labels = np.empty(len(rows), np.int64)
    for label, members in enumerate(parts):
        labels[members] = label
    edges, shape = graph.tocoo(), (len(parts), len(parts))
    pairs = labels[edges.row], labels[edges.col]
    weight, links = (csr_array((data, pairs), shape=shape).toarray() for data in (edges.data, np.ones(edges.nnz)))
    sizes = np.bincount(labels).astype(float)

    def cohesion(label: int) -> tuple[float, float]:
        """The weight of a cluster's own bisector, and its mean edge. One that falls apart counts as one edge."""
        members = np.flatnonzero(labels == label)
        _, cut, crossing = _bisect(graph[members][:, members])
        usual = weight[label].sum() / links[label].sum() if links[label].any() else 1.0
        return (cut, cut / crossing) if crossing else (usual, usual)

    def scores_of(label: int) -> Array:
        interconnectivity = 2 * weight[label] / (inner[label] + inner)
        expected = (sizes[label] * closeness[label] + sizes * closeness) / (sizes[label] + sizes)
        found = interconnectivity * (weight[label] / np.maximum(links[label], 1) / expected) ** 2
        return np.where((sizes > 0) & (np.arange(len(sizes)) != label), found, -1)

    inner, closeness = np.array([cohesion(label) for label in range(len(parts))]).T
    scores = np.array([scores_of(label) for label in range(len(parts))])
    for _ in range(len(parts) - count):
        # Scraps of noise must not take the places of clusters, and so force real ones together.
        is_scrap = sizes < _SCRAP * len(rows) / count
        allowed = scores if np.sum(~is_scrap) > count else np.where(is_scrap[:, None], scores, -1)
        kept, gone = map(int, np.unravel_index(allowed.argmax(), shape))
        if allowed[kept, gone] <= 0:  # No two clusters touch: the smallest joins the one nearest to it.
            gone = int(np.where(sizes > 0, sizes, np.inf).argmin())
            apart = np.linalg.norm(rows - rows[labels == gone].mean(axis=0), axis=1)
            kept = int(labels[np.where(labels == gone, np.inf, apart).argmin()])
        labels[labels == gone] = kept
        sizes[kept], sizes[gone] = sizes[kept] + sizes[gone], 0
        for matrix in (weight, links):
            matrix[kept] += matrix[gone]
            matrix[:, kept] += matrix[:, gone]
            matrix[gone] = matrix[:, gone] = 0
        inner[kept], closeness[kept] = cohesion(kept)
        scores[gone] = scores[:, gone] = -1
        scores[kept] = scores[:, kept] = scores_of(kept)
    return np.unique(labels, return_inverse=True)[1]
