"""CURE's compiled core: choose representatives, and merge the clusters whose representatives are closest."""

import numpy as np

from slipmap.cluster.distances import fill_costs, first_smallest
from slipmap.core.compiled import Array, kernel

type Rules = tuple[int, float, int, bool]
"""Representatives a cluster, shrink factor, rounds of the influence test, and whether costs are squared."""

_STRETCH = 1024
"""Representatives are searched in stretches that fit the processor's nearest cache."""
_VACANT = np.float32(np.inf)


def agglomerate(
    rows: Array, weights: Array, labels: Array, count: int, reach: float, rules: Rules
) -> tuple[Array, Array, Array]:
    """Merge labelled clusters until `count` remain, or until the least cost between two exceeds `reach`.

    Rows labelled -1 stay out. Returns the new labels, the representatives and their clusters.
    """
    order = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    following = np.full(len(rows), -1)
    following[order[:-1]] = order[1:]
    last = order[np.append(starts[1:], len(order)) - 1]
    following[last] = -1

    merged, pool, owners = _merge(rows, weights, order[starts], last, following, count, reach, rules)
    occupied = np.flatnonzero(owners >= 0)
    survivors, clusters = np.unique(owners[occupied], return_inverse=True)
    return np.where(merged < 0, -1, np.searchsorted(survivors, merged)), pool.T[occupied], clusters


@kernel
def _merge(
    rows: Array,
    weights: Array,
    first: Array,
    last: Array,
    following: Array,
    count: int,
    reach: float,
    rules: Rules,
) -> tuple[Array, Array, Array]:
    """A cluster is a chain of rows, from `first` through `following`. Its representatives lie in `pool`.

    Each cluster remembers the nearest one that existed when it last looked. Of any two, the one that
    looked later has seen the other, so the least remembered cost is the least of all, provided that
    its partner has not changed since; if it has, the cluster looks again.
    """
    clusters = len(first)
    capacity = len(rows) + len(rows) // 8 + 2 * rules[0]
    pool = np.empty((rows.shape[1], capacity), np.float32)
    owners = np.full(capacity, -1, np.int64)
    start, stop = np.zeros(clusters, np.int64), np.zeros(clusters, np.int64)
    partner, cost = np.arange(clusters), np.zeros(clusters, np.float32)
    changed_at, looked_at = np.zeros(clusters, np.int64), np.full(clusters, -1, np.int64)
    used = vacant = np.int64(0)
    for cluster in range(clusters):
        start[cluster] = used
        used = stop[cluster] = _represent(rows, weights, first[cluster], following, rules, pool, used)
        owners[start[cluster] : used] = cluster

    merges = 0
    while clusters - merges > count:
        cluster = int(first_smallest(cost))
        other = int(partner[cluster])
        if changed_at[other] > looked_at[cluster]:
            slot, cost[cluster] = _closest(pool, start[cluster], stop[cluster], used, rules[3])
            partner[cluster], looked_at[cluster] = owners[slot], merges
            continue
        if cost[cluster] > reach:
            break
        merges += 1
        following[last[cluster]], last[cluster] = first[other], last[other]
        for gone in (cluster, other):
            owners[start[gone] : stop[gone]] = -1
            pool[0, start[gone] : stop[gone]] = _VACANT
            vacant += stop[gone] - start[gone]
            changed_at[gone] = merges
        first[other], cost[other] = -1, np.inf
        if vacant > used // 10:
            used, vacant = _close_gaps(pool, owners, start, stop, used), np.int64(0)
        start[cluster] = used
        used = stop[cluster] = _represent(rows, weights, first[cluster], following, rules, pool, used)
        owners[start[cluster] : used] = cluster
        partner[cluster], cost[cluster] = cluster, 0

    labels = np.full(len(rows), -1, np.int64)
    for cluster in range(clusters):
        row = first[cluster]
        while row >= 0:
            labels[row], row = cluster, following[row]
    return labels, pool, owners


@kernel
def _closest(pool: Array, start: int, stop: int, used: int, squared: bool) -> tuple[int, float]:
    """The slot nearest to any of the slots from `start` to `stop`, apart from those, and its cost."""
    costs, point = np.empty(_STRETCH, np.float32), np.empty(len(pool), np.float32)
    nearest, least = -1, np.inf
    for begin in range(0, used, _STRETCH):
        end = min(begin + _STRETCH, used)
        for own in range(start, stop):
            for dimension in range(len(pool)):
                point[dimension] = pool[dimension, own]
            fill_costs(point, pool, begin, end, squared, costs)
            for slot in range(max(start, begin), min(stop, end)):
                costs[slot - begin] = np.inf
            best = int(first_smallest(costs[: end - begin]))
            if costs[best] < least:
                nearest, least = begin + best, costs[best]
    return nearest, least


@kernel
def _close_gaps(pool: Array, owners: Array, start: Array, stop: Array, used: int) -> int:
    filled, previous = 0, -1
    for slot in range(used):
        owner, owners[slot] = owners[slot], -1
        if owner < 0:
            continue
        if owner != previous:
            start[owner], previous = filled, owner
        for dimension in range(len(pool)):
            pool[dimension, filled] = pool[dimension, slot]
        owners[filled] = owner
        filled += 1
        stop[owner] = filled
    return filled


@kernel
def _represent(rows: Array, weights: Array, head: int, following: Array, rules: Rules, pool: Array, at: int) -> int:
    """Write a cluster's representatives into the pool from slot `at`, and return the slot after them."""
    wanted, shrink, rounds, squared = rules
    size, row = 0, head
    while row >= 0:
        size, row = size + 1, following[row]
    members, member_weights = np.empty((rows.shape[1], size), np.float32), np.empty(size)
    sums, total, row = np.zeros(rows.shape[1]), 0.0, head
    for member in range(size):
        for dimension in range(len(sums)):
            members[dimension, member] = rows[row, dimension]
            sums[dimension] += weights[row] * rows[row, dimension]
        member_weights[member] = weights[row]
        total, row = total + weights[row], following[row]
    mean = np.empty(len(sums), np.float32)
    for dimension in range(len(sums)):
        mean[dimension] = sums[dimension] / total

    barred = np.zeros(size, np.bool_)
    chosen, part = _scatter(members, mean, barred, wanted, squared)
    for _ in range(rounds):
        if not _bar_light_parts(part, member_weights, total / (5 * wanted), len(chosen), barred):
            break
        chosen, part = _scatter(members, mean, barred, wanted, squared)
    for slot in range(len(chosen)):
        for dimension in range(len(mean)):
            value = members[dimension, chosen[slot]]
            pool[dimension, at + slot] = value + shrink * (mean[dimension] - value)
    return at + len(chosen)


@kernel
def _scatter(members: Array, mean: Array, barred: Array, wanted: int, squared: bool) -> tuple[Array, Array]:
    """Well-scattered members, farthest first from the mean, and for each member the nearest of them."""
    size = members.shape[1]
    chosen, part = np.empty(wanted, np.int64), np.zeros(size, np.int64)
    gaps, costs, point = np.empty(size, np.float32), np.empty(size, np.float32), mean.copy()
    begin = np.int64(0)
    fill_costs(point, members, begin, size, squared, gaps)
    for slot in range(wanted):
        farthest, widest = -1, -1.0 if slot == 0 else 0.0
        for member in range(size):
            if gaps[member] > widest and not barred[member]:
                farthest, widest = member, gaps[member]
        if farthest < 0:
            return chosen[:slot], part
        chosen[slot] = farthest
        for dimension in range(len(point)):
            point[dimension] = members[dimension, farthest]
        fill_costs(point, members, begin, size, squared, costs)
        for member in range(size):
            if slot == 0 or costs[member] < gaps[member]:
                gaps[member], part[member] = costs[member], slot
    return chosen, part


@kernel
def _bar_light_parts(part: Array, weights: Array, limit: float, parts: int, barred: Array) -> bool:
    """The partition influence test: bar the members of each part that weighs at most `limit`."""
    totals = np.zeros(parts)
    for member in range(len(part)):
        totals[part[member]] += weights[member]
    any_barred = False
    for member in range(len(part)):
        if totals[part[member]] <= limit:
            barred[member] = any_barred = True
    return any_barred
