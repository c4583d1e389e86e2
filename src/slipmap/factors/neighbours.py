"""The points nearest to each of many cells. Cells that lie together share one search of the tree."""

import numpy as np
from scipy.spatial import KDTree

from slipmap.core.compiled import Array, kernel
from slipmap.core.grid import Cells

_BLOCK = 8
"""The side, in cells, of the squares that share a search."""
_CLEARLY_LESS = 1 - 1e-9


def nearest_points(tree: KDTree, cells: Cells, places: Array, count: int) -> Array:
    """Those that the tree would give for each of the cells' places (cells, 3), as (cells, count) in ascending order."""
    blocks = cells.rows // _BLOCK * cells.window.width + cells.cols // _BLOCK
    block = np.unique(blocks, return_inverse=True)[1]
    middles = np.column_stack([np.bincount(block, axis) / np.bincount(block) for axis in places.T])
    searched = min(2 * count + 8, tree.n)
    distances, candidates = tree.query(middles, range(1, searched + 1))
    covered = distances[:, -1].copy() if searched < tree.n else np.full(len(middles), np.inf)
    found = _nearest_candidates(places, block, middles, covered, np.sort(candidates, axis=1), tree.data, count)
    is_open = found[:, 0] < 0
    found[is_open] = np.sort(tree.query(places[is_open], range(1, count + 1))[1], axis=1)
    return found


@kernel
def _nearest_candidates(
    places: Array, block: Array, middles: Array, covered: Array, candidates: Array, points: Array, count: int
) -> Array:
    """A block's candidates are all the points within `covered` of its middle.

    A row begins with -1 where another point may be as near as the last one that it would hold.
    """
    found, size = np.empty((len(places), count), np.int64), candidates.shape[1]
    near, squares, loaded, farthest = np.empty((3, size)), np.empty(size), -1, 0.0
    for place in range(len(places)):
        at, x, y, z = block[place], places[place, 0], places[place, 1], places[place, 2]
        if at != loaded:
            loaded = at
            for one in range(size):
                for axis in range(3):
                    near[axis, one] = points[candidates[at, one], axis]
        for one in range(size):
            squares[one] = (near[0, one] - x) ** 2 + (near[1, one] - y) ** 2 + (near[2, one] - z) ** 2
        farthest, taken = _nth_least(squares, count, farthest), 0  # The last cell's is a close guess.
        for one in range(size):
            if squares[one] * _CLEARLY_LESS <= farthest:
                found[place, min(taken, count - 1)] = candidates[at, one]
                taken += 1
        offset = np.sqrt((middles[at, 0] - x) ** 2 + (middles[at, 1] - y) ** 2 + (middles[at, 2] - z) ** 2)
        if taken != count or not np.sqrt(farthest) + offset < covered[at] * _CLEARLY_LESS:
            found[place, 0] = -1
    return found


@kernel
def _nth_least(values: Array, nth: int, guess: float) -> float:
    """Of values that are not negative, by stepping from one to the next. That is quick from a close guess."""
    while True:
        below, above, count = -1.0, np.inf, 0
        for value in values:
            count += value <= guess
            below = max(below, value if value <= guess else -1.0)
            above = min(above, value if value > guess else np.inf)
        if count < nth:
            guess = above
            continue
        fewer = 0
        for value in values:
            fewer += value < below
        if fewer < nth:
            return below
        guess = np.nextafter(below, -1.0)
