"""Things that belong together: those that are linked, and rows that were made from other rows."""

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.spatial import KDTree

from slipmap.core.compiled import Array

_MAX_COPY_DISTANCE = 0.1
"""As a share of the rows, in every column."""
_MAX_GROUP_SHARE = 0.04
_TRIAL_ROW_COUNT = 4000


def first_of_groups(firsts: Array, seconds: Array, count: int) -> Array:
    """For each of `count` things, the lowest number in its group. The two arrays give the ends of each link."""
    graph = coo_array((np.ones(len(firsts), bool), (firsts, seconds)), shape=(count, count))
    groups = connected_components(graph, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]


def row_keys(columns: Array) -> Array:
    """A 64-bit hash for each row of (columns, rows). To sort these is far quicker than to sort the rows."""
    keys = np.zeros(columns.shape[1], np.uint64)
    for column in columns:
        keys = (keys ^ (column.astype(float) + 0).view(np.uint64)) * np.uint64(
            0x9E3779B97F4A7C15
        )  # Adding 0 unsigns -0.
        keys ^= keys >> np.uint64(32)
    return keys


def group_near_copies(rows: Array, is_landslide: Array) -> Array:
    """Return a group number for each of (rows, columns), shared by rows that are far more alike than chance makes them.

    Chance is measured between landslides and other rows, which are never copies of each other. It therefore allows
    for columns that are correlated.
    """
    rows = np.nan_to_num(rows, nan=np.inf)
    _, first, inverse = np.unique(row_keys(rows.T), return_index=True, return_inverse=True)
    first, inverse = np.sort(first), np.argsort(np.argsort(first))[inverse]  # The rows stay in their random order.
    is_landslide = np.bincount(inverse, is_landslide) > 0  # A sample has a landslide's row as background too.
    is_minority = is_landslide == (is_landslide.mean() < 0.5)
    if not is_minority.any():
        return inverse
    # Ranks put every column on one scale, whatever its tails.
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in rows[first].T]) / len(first)
    # The copies may differ in one column, such as a number that was drawn for each.
    all_columns = np.arange(ranks.shape[1])
    subsets = [all_columns, *(np.delete(all_columns, index) for index in all_columns if 4 <= len(all_columns) <= 30)]
    trial = slice(None, None, len(ranks) // _TRIAL_ROW_COUNT + 1)
    shares = np.array([_compute_copy_share(ranks[trial][:, subset], is_minority[trial]) for subset in subsets])
    ranks = ranks[:, subsets[int(np.argmax(shares - 0.1 * (np.arange(len(shares)) > 0)))]]
    radius = _compute_chance_radius(ranks, is_minority)
    distances, neighbours = KDTree(ranks).query(ranks, 8, eps=2, p=np.inf, distance_upper_bound=radius)
    while True:  # A fold cannot take a long chain of rows.
        starts, order = np.nonzero(distances < radius)
        groups = first_of_groups(starts, neighbours[starts, order], len(first))
        if np.bincount(groups).max() <= max(_MAX_GROUP_SHARE * len(first), 1):
            return groups[inverse]
        radius *= 0.7


def _query_nearest(points: Array, queries: Array, rank: int) -> Array:
    """Return the distances from about 200 of the `queries` to their `rank`-th nearest `points`."""
    probes = queries[:: len(queries) // 200 + 1]
    tree = KDTree(points, balanced_tree=False)
    return tree.query(probes, [rank], p=np.inf, distance_upper_bound=_MAX_COPY_DISTANCE)[0][:, 0]


def _compute_chance_radius(ranks: Array, is_minority: Array) -> float:
    """Return the distance within which a quarter of the rarer kind of row have one of the other kind."""
    if is_minority.all() or not is_minority.any():
        return 0.0
    distances = _query_nearest(ranks[~is_minority], ranks[is_minority], 1)
    return min(float(np.quantile(distances, 0.25, method="lower")), _MAX_COPY_DISTANCE)


def _compute_copy_share(ranks: Array, is_minority: Array) -> float:
    return float(np.mean(_query_nearest(ranks, ranks, 2) < _compute_chance_radius(ranks, is_minority)))


def find_interpolated_rows(rows: Array, probe_count: int | None = None) -> Array:
    """Return which of (rows, columns) lie on the straight line between two others, as those that SMOTE makes do.

    With `probe_count`, the answer is for about that many evenly spaced rows.
    """
    points = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    tree = KDTree(points, balanced_tree=False)
    tolerance = 1e-7 if rows.shape[1] < 4 else 1e-5  # In few columns, chance lines rows up.

    def are_between(queries: Array) -> Array:
        distances, neighbours = tree.query(queries, min(100, len(points)), eps=0.5)
        offsets = points[neighbours] - queries[:, None]
        directions = offsets / np.where(distances > 0, distances, np.inf)[..., None]
        directions[np.count_nonzero(offsets, axis=2) < 3] = 0  # Near-copies line up along the columns that differ.
        return (directions @ directions.transpose(0, 2, 1)).min(axis=(1, 2)) < -1 + tolerance

    queries = points[:: len(points) // probe_count + 1] if probe_count else points
    return np.concatenate([are_between(part) for part in np.array_split(queries, len(queries) // 500 + 1)])
