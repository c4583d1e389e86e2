"""Fewer rows with weights, in place of many."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from slipmap.cluster.kmeans import kmeans
from slipmap.cluster.partition import Partition, Points
from slipmap.core.compiled import Array

_LANDMARKS = 1000


class WeightedRows(NamedTuple):
    """Distinct rows to cluster."""

    coordinates: Array
    weights: Array
    radii: tuple[int, ...] = ()
    """The coordinates that are an interval's radius; each follows its midpoint."""

    def first(self, count: int) -> WeightedRows:
        return WeightedRows(self.coordinates[:count], self.weights[:count], self.radii)


type Clusterer = Callable[[WeightedRows, int, np.random.Generator], Partition]
"""From rows and a count of clusters to a partition."""


def distinct_rows(rows: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The distinct rows in order of first appearance, their summed weights, and which one each row is."""
    rows = np.ascontiguousarray(rows + 0)  # Adding 0 turns -0.0 into 0.0, whose bytes differ.
    keys = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    which = np.argsort(order)[inverse]
    return rows[first[order]], np.bincount(which, weights), which


def landmarks(rows: Array, weights: Array, most: int, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The rows as they are, if there are at most `most`; otherwise k-means centres with their rows' weights.

    There are enough centres to make `count` clusters of.
    """
    if len(rows) <= most:
        return rows, weights
    partition = kmeans(rows, weights, min(max(_LANDMARKS, 2 * count), len(rows)), rng, starts=1, iterations=3)
    summed = np.bincount(partition.assign(Points.from_rows(rows)), weights, partition.count)
    return partition.prototypes[summed > 0], summed[summed > 0]
