"""What every clustering method returns, and the one kernel that gives cells their clusters."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from slipmap.cluster.distances import Metric, pairwise_costs
from slipmap.core.compiled import Array, kernel
from slipmap.core.simd import LANES, aligned, at_most, larger, least, load, lowest_bit, magnitude, splat, store

_LARGEST_COST = np.finfo(np.float32).max


@dataclass(frozen=True, eq=False)
class Points:
    """Coordinates of rows. Those that take few values, as a category's do, are kept as codes.

    A row's full coordinates are its `plain` ones, followed by the row that each of its codes picks
    from that code's palette.
    """

    plain: Array
    """float32 (dimensions, rows); NaN is missing."""
    codes: Array = field(default_factory=lambda: np.empty((0, 0), np.int32))
    """int32 (palettes, rows); -1 is missing."""
    palettes: tuple[Array, ...] = ()

    @classmethod
    def from_rows(cls, rows: Array) -> Points:
        return cls(np.ascontiguousarray(rows.T, np.float32))

    def full(self) -> Array:
        """All coordinates as float32 (rows, dimensions), with NaN where missing."""
        parts = [self.plain.T]
        for codes, palette in zip(self.codes, self.palettes):
            parts.append(np.vstack([palette, np.full(palette.shape[1], np.nan, np.float32)])[codes])
        return np.hstack(parts, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Partition:
    """Prototypes with their clusters. A row belongs to the cluster of its nearest prototype."""

    prototypes: Array
    """(prototypes, dimensions), in full coordinates."""
    clusters: Array
    """Each prototype's cluster, numbered from 0 without gaps."""
    metric: Metric
    transform: Array | None = None
    """A matrix by which rows are multiplied first, for a metric that was learnt.

    An extra last row holds the coordinates that stand in for missing ones.
    """

    @property
    def count(self) -> int:
        return int(self.clusters.max()) + 1

    def assign(self, points: Points) -> Array:
        """Each row's cluster, judged on the coordinates that it has; -1 if it has none."""
        if self.transform is not None:
            points = Points(_transformed(points.full(), self.transform))
        order = self._boxed_order
        prototypes = self.prototypes[order].astype(np.float32)
        start = len(points.plain)
        plain = prototypes[:, :start].reshape(len(order) // LANES, LANES, start).transpose(0, 2, 1)
        tables = [np.empty((0, len(order)), np.float32)]
        for palette in points.palettes:
            tables.append(pairwise_costs(palette, prototypes[:, start : start + palette.shape[1]], self.metric))
            start += palette.shape[1]
        code_costs = np.vstack(tables).reshape(-1, len(plain), LANES)
        first_rows = np.cumsum([len(table) for table in tables])[:-1]
        bounds = (_in_runs(one) for one in (plain.min(axis=2).T, plain.max(axis=2).T, code_costs.min(axis=2)))
        arrays = map(aligned, (plain, code_costs, *bounds))
        nearest = _nearest(points.plain, points.codes, first_rows, *arrays, self.metric == "euclidean")
        return np.append(self.clusters[order], -1).astype(np.int32)[nearest]

    @cached_property
    def _boxed_order(self) -> Array:
        """Prototypes ordered so that each box of LANES is compact; the last is repeated to fill up."""
        order = _into_boxes(self.prototypes, np.arange(len(self.prototypes)))
        return np.pad(order, (0, -len(order) % LANES), mode="edge")


def _into_boxes(prototypes: Array, members: Array) -> Array:
    if len(members) <= LANES:
        return members
    widest = np.argmax(prototypes[members].var(axis=0))
    members = members[np.argsort(prototypes[members, widest], kind="stable")]
    half = -(-len(members) // (2 * LANES)) * LANES
    return np.concatenate([_into_boxes(prototypes, members[:half]), _into_boxes(prototypes, members[half:])])


def _in_runs(bounds: Array) -> Array:
    """Bounds of (anything, boxes), filled up to whole runs of LANES with boxes that are infinitely far."""
    filled = np.full((len(bounds), -(-bounds.shape[1] // LANES) * LANES), np.inf, np.float32)
    filled[:, : bounds.shape[1]] = bounds
    return filled


@kernel
def _transformed(rows: Array, transform: Array) -> Array:
    """As (dimensions, rows). BLAS would give last bits that depend on a row's place in its tile."""
    out, total = np.empty((transform.shape[1], len(rows)), np.float32), np.empty(transform.shape[1])
    for row in range(len(rows)):
        total[:] = 0
        for source in range(rows.shape[1]):
            value = transform[-1, source] if np.isnan(rows[row, source]) else rows[row, source]
            if value != 0:
                for target in range(len(total)):
                    total[target] += value * transform[source, target]
        for target in range(len(total)):
            out[target, row] = total[target]
    return out


@kernel
def _nearest(
    plain: Array,
    codes: Array,
    first_rows: Array,
    boxed: Array,
    code_costs: Array,
    lows: Array,
    highs: Array,
    code_floors: Array,
    squared: bool,
) -> Array:
    """Each row's nearest prototype, the first of any that tie. A box is skipped if it can hold none as near."""
    boxes, runs, width = len(boxed), lows.shape[1] // LANES, len(plain)
    nearest, floors = np.empty(plain.shape[1], np.int32), np.empty(runs * LANES, np.float32)
    values, dimensions, entries = np.empty(width, np.float32), np.empty(width, np.int64), np.empty(len(codes), np.int64)
    for row in range(plain.shape[1]):
        known = coded = 0
        for dimension in range(width):
            values[known], dimensions[known] = plain[dimension, row], dimension
            known += not np.isnan(plain[dimension, row])
        for palette in range(len(codes)):
            entries[coded] = first_rows[palette] + codes[palette, row]
            coded += codes[palette, row] >= 0
        if known + coded == 0:
            nearest[row] = -1
            continue

        likeliest, lowest_floor = 0, np.float32(np.inf)
        for run in range(runs):
            floor = splat(0)
            for at in range(known):
                value, place = splat(values[at]), dimensions[at] * runs + run
                gap = larger(larger(load(lows, place) - value, value - load(highs, place)), splat(0))
                floor = floor + (gap * gap if squared else gap)
            for at in range(coded):
                floor = floor + load(code_floors, entries[at] * runs + run)
            store(floors, run, floor)
            if least(floor) < lowest_floor:
                lowest_floor = least(floor)
                likeliest = run * LANES + lowest_bit(at_most(floor, splat(lowest_floor)))

        # The likeliest box goes first, so that its cost rules out most of the others.
        best, best_cost = boxes * LANES - 1, _LARGEST_COST
        floors[likeliest] = np.inf
        for run in range(-1, runs):
            first, waiting = likeliest, 1
            if run >= 0:
                first, waiting = run * LANES, at_most(load(floors, run), splat(best_cost))
            while waiting:
                box = first + lowest_bit(waiting)
                waiting &= waiting - 1
                cost = splat(0)
                for at in range(known):
                    gap = load(boxed, box * width + dimensions[at]) - splat(values[at])
                    cost = cost + (gap * gap if squared else magnitude(gap))
                for at in range(coded):
                    cost = cost + load(code_costs, entries[at] * boxes + box)
                if at_most(cost, splat(best_cost)):
                    lowest = least(cost)
                    slot = box * LANES + lowest_bit(at_most(cost, splat(lowest)))
                    best = slot if lowest < best_cost else min(slot, best)
                    best_cost = lowest
        nearest[row] = best
    return nearest
