"""Two interval methods that the O-CURE paper compares itself with. Both are reconstructions."""

import numpy as np

from slipmap.cluster.linkage import link
from slipmap.cluster.partition import Partition
from slipmap.cluster.reduce import WeightedRows
from slipmap.core.compiled import Array, inlined, kernel

_FEWEST_IN_CORE = 4


def ahc_olid(rows: WeightedRows, count: int) -> Partition:
    """Average linkage on the overlapped interval divergence, taken both ways and summed over the factors."""
    labels = link(_distances(*_split(rows), False), rows.weights, count, "average")
    return Partition(rows.coordinates, labels, "manhattan")


def oa_hd(rows: WeightedRows, count: int) -> Partition:
    """OPTICS on Hausdorff distances, cut at the density that gives the most clusters, up to `count`."""
    distances = hausdorff_distances(rows)
    order, reach, core = optics(distances, rows.weights, min(_FEWEST_IN_CORE, rows.weights.sum()))
    # At a radius, a row opens a cluster if it is a core point that the rows before it do not reach.
    radii, opens = np.unique(core)[::-1], reach > core
    counts = np.searchsorted(np.sort(core[opens]), radii, "right") - np.searchsorted(
        np.sort(reach[opens]), radii, "right"
    )
    radius = radii[np.argmax(np.where(counts <= count, counts, 0))]
    labels = np.empty(len(order), np.int64)
    labels[order] = np.cumsum(((reach > radius) & (core <= radius))[order]) - 1
    members = np.flatnonzero((reach <= radius) | (core <= radius))
    return Partition(rows.coordinates, labels[members[distances[:, members].argmin(axis=1)]], "euclidean")


def hausdorff_distances(rows: WeightedRows) -> Array:
    """The root of the summed squares of each factor's Hausdorff distance."""
    return np.sqrt(_distances(*_split(rows), True))


def _split(rows: WeightedRows) -> tuple[Array, Array]:
    """Midpoints and radii as (factors, rows); a plain coordinate has radii of 0."""
    columns = np.ascontiguousarray(rows.coordinates.T, float)
    radii = np.zeros_like(columns)
    radii[np.array(rows.radii, int) - 1] = columns[list(rows.radii)]
    return np.delete(columns, rows.radii, axis=0), np.delete(radii, rows.radii, axis=0)


@inlined
def divergence(apart: float, radius: float, other_radius: float) -> float:
    """From one interval to another whose midpoint is `apart` from its own."""
    outside = apart + radius - other_radius
    if outside <= 0:
        return 0.0
    overlap = min(2 * other_radius, radius + other_radius - apart)  # Negative across a gap.
    return outside * (1 - overlap / (2 * radius + 1))


@kernel
def _distances(middles: Array, radii: Array, is_hausdorff: bool) -> Array:
    size = middles.shape[1]
    out = np.zeros((size, size))
    has_widths = [radius.any() for radius in radii]
    for a in range(size):
        row = out[a]
        for factor in range(len(middles)):
            middle, radius = middles[factor], radii[factor]
            if is_hausdorff:
                for b in range(size):
                    row[b] += (abs(middle[a] - middle[b]) + abs(radius[a] - radius[b])) ** 2
            elif has_widths[factor]:
                for b in range(size):
                    apart = abs(middle[a] - middle[b])
                    row[b] += (divergence(apart, radius[a], radius[b]) + divergence(apart, radius[b], radius[a])) / 2
            else:  # The divergence jumps at zero width, so only a factor without any widths counts as points.
                for b in range(size):
                    row[b] += abs(middle[a] - middle[b])
    return out


def optics(distances: Array, weights: Array, fewest: float) -> tuple[Array, Array, Array]:
    """The order of the rows, and each one's reachability and core distance (Ankerst and others 1999)."""
    near = np.argpartition(distances, min(int(fewest), len(weights)) - 1, axis=1)[:, : int(fewest)]
    near = np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(axis=1), 1)
    rows = np.arange(len(weights))
    core = distances[rows, near[rows, np.argmax(np.cumsum(weights[near], axis=1) >= fewest, axis=1)]]
    reach, waiting, order = np.full(len(rows), np.inf), np.ones(len(rows), bool), np.empty(len(rows), np.int64)
    for step in rows:
        order[step] = row = rows[waiting][reach[waiting].argmin()]
        waiting[row] = False
        np.minimum(reach, np.maximum(distances[row], core[row]), out=reach, where=waiting)
    return order, reach, core
