"""Factors cut into a few dozen bins, so that any function of them is a look-up table."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.columns import Column, Values, count_rows, midpoints
from slipmap.core.compiled import Array, kernel
from slipmap.core.sample import FLAT_GROUND_DEGREES, Sample
from slipmap.core.simd import LANES, at_most, load, lowest_bit, splat

# Bins are finer in the tails, where small, dangerous ground lies: the strip beside a road, the steepest faces.
_TAIL = np.array([1, 2, 3, 4, 5.2, 6.7, 8.5, 11, 14, 18, 24, 31]) / 1000
_QUANTILES = np.concatenate([_TAIL, np.arange(1, 24) / 24, 1 - _TAIL[::-1]])
SECTORS = 16


@dataclass(frozen=True, eq=False)
class Binning:
    """The bins of a factor, or of an interval's midpoint or radius. One more bin holds missing values."""

    column: Column
    edges: Array
    """float32: where the second and later bins begin."""
    is_radius: bool = False
    """Whether this is an interval's half-width and not its midpoint."""

    @property
    def size(self) -> int:
        return len(self.edges) + 1

    def numbers(self, values: Values) -> Array:
        found = values[self.column.name]
        return (found[1] - found[0]) * np.float32(0.5) if self.is_radius else midpoints(found)


def to_bins(binnings: tuple[Binning, ...], values: Values) -> Array:
    """Each row's bin in each binning, as uint16 (binnings, rows)."""
    bins = np.empty((len(binnings), count_rows(values)), np.uint16)
    for binning, out in zip(binnings, bins):
        if binning.column.kind == "categorical":
            out[:] = np.fmin(binning.numbers(values), np.float32(binning.size))
        else:
            _count_edges(np.ascontiguousarray(binning.numbers(values)), binning.edges, out)
    return bins


def fit_binnings(sample: Sample) -> tuple[Binning, ...]:
    binnings = []
    for column in sample.columns:
        for is_radius in (False, True) if column.kind == "interval" else (False,):
            numbers = Binning(column, np.empty(0), is_radius).numbers(sample.values)
            edges = _edges(column, numbers[sample.sloping_background], numbers[sample.background])
            if len(edges) or not is_radius:
                binnings.append(Binning(column, np.unique(edges.astype(np.float32)), is_radius))
    return tuple(binnings)


def _edges(column: Column, on_hills: Array, everywhere: Array) -> Array:
    if column.kind == "categorical":
        return np.arange(1, len(column.labels))
    if column.kind == "circular":
        return np.arange(SECTORS) * 360 / SECTORS  # Step 0 is flat ground.
    distinct = np.unique(everywhere[~np.isnan(everywhere)])
    if len(distinct) > len(_QUANTILES):
        known = on_hills[~np.isnan(on_hills)]
        cuts = np.searchsorted(distinct, np.quantile(known if len(known) else distinct, _QUANTILES, method="nearest"))
        # A value that many cells share, such as a distance of 0, gets a bin to itself.
        cuts = np.union1d(cuts, cuts[1:][np.diff(cuts) == 0] + 1)
        cuts = cuts[(cuts > 0) & (cuts < len(distinct))]
    else:
        cuts = np.arange(1, len(distinct))
    edges = (distinct[cuts - 1].astype(float) + distinct[cuts]) / 2
    if column.quantity == "slope" and column.units == "degrees":
        edges = np.append(edges, [0.5, 1, 2, 3.5, FLAT_GROUND_DEGREES])
    return edges


@kernel
def _count_edges(numbers: Array, edges: Array, out: Array) -> None:
    """Counting the edges below each number vectorises, which a binary search does not.

    Every 16th edge is counted first, which leaves one run of lanes to compare with.
    """
    padded, runs = np.empty((len(edges) // LANES + 1) * LANES, np.float32), np.empty(1024, np.int32)
    for at in range(len(padded)):
        padded[at] = edges[at] if at < len(edges) else np.nan
    for start in range(0, len(numbers), len(runs)):
        part, bins = numbers[start : start + len(runs)], out[start : start + len(runs)]
        runs[:] = 0
        for edge in padded[LANES - 1 : len(edges) : LANES]:
            for row in range(len(part)):
                runs[row] += part[row] >= edge
        for row in range(len(part)):
            below = runs[row] * LANES + lowest_bit(~at_most(load(padded, runs[row]), splat(part[row])))
            bins[row] = len(edges) + 1 if np.isnan(part[row]) else below
