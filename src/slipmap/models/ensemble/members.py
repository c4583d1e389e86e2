"""The ensemble's members: small clusterings of three factors each, kept as look-up tables."""

from dataclasses import dataclass

import numpy as np

from slipmap.cluster.indices import group_means
from slipmap.cluster.partition import Points
from slipmap.cluster.reduce import Clusterer, WeightedRows
from slipmap.core.compiled import Array, kernel
from slipmap.models.curves.fitting import CurvePrior

COARSE = 16
"""Members see each binning in this many bins, of which the last is "missing"."""
_MEMBERS = 80
_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Members:
    coarse: Array
    """uint8 (binnings, bins): each bin's coarse bin."""
    binnings: Array
    """(members, 3): the binnings that each member clusters."""
    tables: Array
    """uint8 (members, COARSE³): the cluster of each combination of coarse bins."""
    count: int
    """Clusters a member. One more, the last, takes the rows that lack one of its factors."""

    def clusters(self, bins: Array) -> Array:
        """Each row's cluster in each member, as uint8 (members, rows)."""
        return look_up(bins, self.coarse, self.binnings, self.tables)


def fit_members(
    curve_priors: list[CurvePrior],
    usable: list[int],
    bins: Array,
    count: int,
    cluster: Clusterer,
    rng: np.random.Generator,
) -> Members:
    """`usable` are the binnings to choose from, and `bins` is (binnings, rows) of the ground to cluster."""
    coarse = np.full((len(curve_priors), max(len(prior.mean) for prior in curve_priors) + 1), COARSE - 1, np.uint8)
    palettes = []
    for binning, prior in enumerate(curve_priors):
        groups, palette = _coarsen(prior, bins[binning])
        coarse[binning, : len(groups)] = groups
        palettes.append(palette)
    codes = np.take_along_axis(coarse, bins.astype(np.intp), axis=1)

    # With one factor there is nothing to add to its curve; with two, the third binning repeats the second.
    chosen = _combinations(usable, rng) if len(usable) > 1 else np.empty((0, 3), np.int64)
    every = np.indices((COARSE,) * 3).reshape(3, -1)
    tables = np.full((len(chosen), COARSE**3), count, np.uint8)
    for table, binnings in zip(tables, chosen):
        used = slice(len(set(binnings)))
        drawn = codes[binnings][:, rng.integers(codes.shape[1], size=_ROWS)]
        weights = np.bincount(np.ravel_multi_index(drawn, (COARSE,) * 3), minlength=COARSE**3)
        known = np.all(every < [[len(palettes[binning])] for binning in binnings], axis=0)
        if np.any(seen := weights[known] > 0):
            points = Points(
                np.empty((0, len(seen)), np.float32),
                np.ascontiguousarray(every[used][:, known], np.int32),
                tuple(palettes[binning] for binning in binnings[used]),
            )
            rows = points.full()[seen]
            table[known] = cluster(WeightedRows(rows, weights[known][seen]), min(count, len(rows)), rng).assign(points)
    return Members(coarse, chosen, tables, count)


def _combinations(usable: list[int], rng: np.random.Generator) -> Array:
    """Random triples, in which every binning has its turn."""
    if len(usable) == 2:
        return np.tile([*usable, usable[1]], (_MEMBERS // 4, 1))
    whole = len(usable) - len(usable) % 3
    return np.concatenate([rng.permutation(usable)[:whole] for _ in range(_MEMBERS)]).reshape(-1, 3)[:_MEMBERS]


def _coarsen(prior: CurvePrior, bins: Array) -> tuple[Array, Array]:
    """Each bin's coarse bin, and the coarse bins' coordinates."""
    size, most = len(prior.mean), COARSE - 1
    if prior.kind == "categorical":
        # Categories, largest first and whatever their codes. The rare ones share the last bin.
        first = np.full(size + 1, len(bins))
        np.minimum.at(first, bins, np.arange(len(bins)))
        groups = np.minimum(np.argsort(np.lexsort((first[:size], -prior.shares))), most - 1)
        return groups, np.eye(groups.max() + 1, dtype=np.float32)
    if prior.kind == "circular":
        groups = (np.arange(size) + 1) // 2  # Flat ground, then eight directions.
    elif size > most:
        groups = np.unique(((np.cumsum(prior.shares) - prior.shares / 2) * most).astype(int), return_inverse=True)[1]
    else:
        groups = np.arange(size)
    return groups, group_means(prior.coordinates, groups, prior.shares, int(groups.max()) + 1).astype(np.float32)


@kernel
def look_up(bins: Array, coarse: Array, binnings: Array, tables: Array) -> Array:
    codes = np.empty(bins.shape, np.uint8)
    for binning in range(len(bins)):
        for row in range(bins.shape[1]):
            codes[binning, row] = coarse[binning, bins[binning, row]]
    clusters, entries = np.empty((len(binnings), bins.shape[1]), np.uint8), np.empty(bins.shape[1], np.uint16)
    for member in range(len(binnings)):
        first, second, third = codes[binnings[member, 0]], codes[binnings[member, 1]], codes[binnings[member, 2]]
        for row in range(len(entries)):
            entries[row] = (first[row] * COARSE + second[row]) * COARSE + third[row]
        table, out = tables[member], clusters[member]
        for row in range(len(entries)):
            out[row] = table[entries[row]]
    return clusters
