"""Joins neighbouring patches that face the same way, by Ward's criterion on directions."""

import numpy as np

from slipmap.core.compiled import Array, kernel

CELLS, EAST, NORTH, ROW, COLUMN = range(5)
"""What is summed over a patch's cells: 1, the unit vector of the aspect, and the position."""
_SPRAWL = 0.1
"""The cost of joining cells that lie a unit's width apart, beside 1 - cos of the angle between their aspects."""
_AT_ONCE = 0.2
"""The share of the patches that is joined in one round."""
_SLIVER = 0.1
"""Of the mean size."""


def merge_patches(sums: Array, pairs: Array, borders: Array, size: float) -> Array:
    """Each patch's unit, from 1; or 0 for a sliver with no neighbour. Units have about `size` cells on average.

    `sums` are (5, patches). `pairs` (2, borders) touch, and `borders` (2, borders) has each one's length in cells:
    that which is not along a river, and all of it.
    """
    units = np.arange(sums.shape[1])
    while True:
        # A hill that stands alone in a plain is finished, and must not make the others larger.
        sizes = sums[CELLS, np.bincount(pairs.ravel(), None, sums.shape[1]) > 0]
        count, wanted, slivers = len(sizes), int(sizes.sum() / size), np.sum(sizes < _SLIVER * size)
        chosen, most = np.flatnonzero(borders[0] > borders[1] / 2), min(count - wanted, int(_AT_ONCE * count) + 1)
        # Slivers must go in the end, so they go first once that would leave about as many units as are wanted.
        if most <= 0 or not len(chosen) or (slivers and count <= min(2 * wanted, 1.2 * wanted + slivers)):
            chosen, most = np.flatnonzero((sums[CELLS] < _SLIVER * size)[pairs].any(axis=0)), count
        if not len(chosen):
            break
        costs = _costs(sums, pairs[:, chosen], borders[1, chosen], size)
        cheapest = np.flatnonzero(costs <= np.partition(costs, at := min(4 * most, len(costs) - 1))[at])
        joined = _match(pairs[:, chosen[cheapest[np.argsort(costs[cheapest], kind="stable")]]], sums.shape[1], most)
        units, sums = joined[units], np.array([np.bincount(joined, one) for one in sums])
        pairs, borders = distinct_borders(joined[pairs], borders)
    is_kept = (sums[CELLS] >= _SLIVER * size) | (sums[CELLS] == sums[CELLS].sum())
    return (np.cumsum(is_kept) * is_kept)[units]


def distinct_borders(pairs: Array, borders: Array) -> tuple[Array, Array]:
    """One for each two patches."""
    is_border = pairs[0] != pairs[1]
    keys = (pairs.min(axis=0).astype(np.int64) << 32 | pairs.max(axis=0))[is_border]
    keys, which = np.unique(keys, return_inverse=True)
    summed = [np.bincount(which, one[is_border], len(keys)) for one in borders]
    return np.array([keys >> 32, keys & 0xFFFFFFFF], np.int32), np.array(summed, np.float32)


@kernel
def _costs(sums: Array, pairs: Array, lengths: Array, size: float) -> Array:
    """What the summed aspect vectors lose in length, and some more for a long, thin unit."""
    costs = np.empty(len(lengths))
    for at in range(len(lengths)):
        a, b = sums[:, pairs[0, at]], sums[:, pairs[1, at]]
        loss = np.sqrt(a[EAST] ** 2 + a[NORTH] ** 2) + np.sqrt(b[EAST] ** 2 + b[NORTH] ** 2)
        loss -= np.sqrt((a[EAST] + b[EAST]) ** 2 + (a[NORTH] + b[NORTH]) ** 2)
        apart = (a[ROW] / a[CELLS] - b[ROW] / b[CELLS]) ** 2 + (a[COLUMN] / a[CELLS] - b[COLUMN] / b[CELLS]) ** 2
        weight = a[CELLS] * b[CELLS] / (a[CELLS] + b[CELLS])
        costs[at] = (loss + _SPRAWL * weight * apart / size) * np.sqrt(weight) / lengths[at]
    return costs


@kernel
def _match(pairs: Array, count: int, most: int) -> Array:
    """New numbers for `count` patches, once up to `most` of the pairs, in order, are joined. None is joined twice."""
    partners, numbers, found = np.full(count, -1), np.empty(count, np.int32), 0
    for at in range(pairs.shape[1]):
        if most and partners[pairs[0, at]] < 0 and partners[pairs[1, at]] < 0:
            partners[pairs[0, at]], partners[pairs[1, at]], most = pairs[1, at], pairs[0, at], most - 1
    for patch in range(count):
        if 0 <= partners[patch] < patch:
            numbers[patch] = numbers[partners[patch]]
        else:
            numbers[patch], found = found, found + 1
    return numbers
