"""Partitioning around medoids (Kaufman and Rousseeuw 1987), with weights."""

import numpy as np

from slipmap.core.compiled import Array, kernel


def pam(distances: Array, count: int, weights: Array | None = None) -> Array:
    """The `count` medoids that BUILD and SWAP find, given a symmetric matrix of distances."""
    if not 1 <= count <= len(distances):
        raise ValueError(f"PAM cannot choose {count} medoids among {len(distances)} points.")
    distances = np.ascontiguousarray(distances, float)
    weights = np.ones(len(distances)) if weights is None else np.ascontiguousarray(weights, float)
    medoids = _build(distances, weights, count)
    while _swap_best(distances, weights, medoids):
        pass
    return medoids


@kernel
def _build(distances: Array, weights: Array, count: int) -> Array:
    """Add, one at a time, the medoid that lowers the cost most."""
    size = len(weights)
    medoids = np.empty(count, np.int64)
    nearest = np.full(size, np.inf)
    taken = np.zeros(size, np.bool_)
    for slot in range(count):
        least = np.inf
        for candidate in range(size):
            cost = 0.0
            for point in range(size):
                cost += weights[point] * min(nearest[point], distances[candidate, point])
            if cost < least and not taken[candidate]:
                least, medoids[slot] = cost, candidate
        taken[medoids[slot]] = True
        for point in range(size):
            nearest[point] = min(nearest[point], distances[medoids[slot], point])
    return medoids


@kernel
def _swap_best(distances: Array, weights: Array, medoids: Array) -> bool:
    """Make the swap that lowers the cost most, if any does.

    One pass over the points prices a candidate against every medoid (Schubert and Rousseeuw 2019).
    """
    size = len(weights)
    nearest, second = np.full(size, np.inf), np.full(size, np.inf)
    owner = np.zeros(size, np.int64)
    cost = 0.0
    for point in range(size):
        for slot in range(len(medoids)):
            distance = distances[medoids[slot], point]
            second[point] = min(second[point], max(nearest[point], distance))
            if distance < nearest[point]:
                nearest[point], owner[point] = distance, slot
        cost += weights[point] * nearest[point]
    best_change, leaving, entering = -1e-12 * cost, -1, -1
    changes = np.empty(len(medoids))
    for candidate in range(size):
        shared = 0.0
        changes[:] = 0
        for point in range(size):
            distance = distances[candidate, point]
            if distance < nearest[point]:
                shared += weights[point] * (distance - nearest[point])
            else:
                changes[owner[point]] += weights[point] * (min(distance, second[point]) - nearest[point])
        for slot in range(len(medoids)):
            if shared + changes[slot] < best_change:
                best_change, leaving, entering = shared + changes[slot], slot, candidate
    if leaving >= 0:
        medoids[leaving] = entering
    return leaving >= 0
