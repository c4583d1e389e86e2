"""How much of each cell some polygons cover, exactly, so that one smaller than a cell counts too."""

from dataclasses import dataclass, fields

import numpy as np
import shapely

from slipmap.core.compiled import Array
from slipmap.core.grid import Grid
from slipmap.io.vector.geometry import Runs, counting_up, edges, single_parts

_NEGLIGIBLE = 1e-7
"""Of a cell. Rounding leaves this much where an edge follows the grid."""


@dataclass(frozen=True, eq=False)
class Coverage:
    """Runs of cells along rows. Those of different owners may overlap."""

    rows: Array
    starts: Array
    stops: Array
    owners: Array
    shares: Array
    """Of each cell of the run, from 0 to 1."""

    @classmethod
    def of_runs(cls, runs: Runs) -> Coverage:
        return cls(runs.rows, runs.starts, runs.stops, runs.owners, np.ones(len(runs), np.float32))

    @classmethod
    def of_points(cls, geometries: Array, grid: Grid) -> Coverage:
        places, owners = shapely.get_coordinates(geometries, return_index=True)
        positions = np.array(grid.to_position(*places.T))
        inside = grid.window.holds(*positions)
        rows, cols = positions[:, inside].astype(np.int64)
        return cls.of_runs(Runs(rows, cols, cols + 1, owners[inside]))

    @classmethod
    def of_polygons(cls, geometries: Array, grid: Grid) -> Coverage:
        """They must be valid. Each edge adds the signed area to its right, and a polygon's edges sum to its own."""
        parts, owners = single_parts(geometries)
        is_polygon = shapely.get_dimensions(parts) == 2
        starts, ends, part = edges(shapely.orient_polygons(parts[is_polygon]))
        (row0, col0), (row1, col1) = grid.to_position(*starts), grid.to_position(*ends)
        height, width = grid.shape

        edge, rows, top, bottom = _cut(row0, row1, 0, height)
        is_crossed = bottom > top
        edge, rows, top, bottom = (one[is_crossed] for one in (edge, rows, top, bottom))
        gradient, fall = (col1 - col0)[edge] / (row1 - row0)[edge], (bottom - top) * np.sign(row1 - row0)[edge]
        upper, lower = (col0[edge] + gradient * (at - row0[edge]) for at in (top, bottom))
        # The columns -1 and `width` stand for all that lies to either side of the grid.
        piece, cols, left, right = _cut(upper, lower, -1, width + 1, is_open=True)
        span = np.abs(lower - upper)[piece]
        fall = fall[piece] * np.divide(right - left, span, np.ones(len(span)), where=span > 0)

        line = owners[is_polygon][part[edge[piece]]] * height + rows[piece]
        keys, which = np.unique(line * (width + 2) + cols + 1, return_inverse=True)
        falls = np.bincount(which, fall)
        beyond = np.cumsum(falls)  # It is back at 0 at the end of each polygon's row.
        within = beyond - falls + np.bincount(which, fall * (cols + 1 - (left + right) / 2))
        line, cols = keys // (width + 2), keys % (width + 2) - 1
        bounds = np.clip([np.r_[cols, cols + 1], np.r_[cols + 1, np.roll(cols, -1)]], 0, width)
        shares, line = np.minimum(np.abs(np.r_[within, beyond]), 1), np.tile(line, 2)
        found = cls(line % height, bounds[0], bounds[1], line // height, shares)
        return found[(shares > _NEGLIGIBLE) & (bounds[1] > bounds[0])]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, runs: Array | slice) -> Coverage:
        return Coverage(*(getattr(self, one.name)[runs] for one in fields(self)))

    def cells(self, count: int) -> Array:
        """How many cells each of `count` owners covers."""
        return np.bincount(self.owners, (self.stops - self.starts) * self.shares, count)

    def cut_at(self, step: int) -> Coverage:
        """With no run across a column that is a multiple of `step`."""
        run, _, starts, stops = _cut(self.starts / step, self.stops / step, 0, np.iinfo(np.int32).max)
        starts, stops = (np.rint(one * step).astype(np.int32) for one in (starts, stops))
        return Coverage(self.rows[run], starts, stops, self.owners[run], self.shares[run])[stops > starts]

    def meeting(self, rows: Array, starts: Array, stops: Array) -> tuple[Array, Array]:
        """Each pair of one of these runs and one of some others that have a cell in common."""
        order = np.lexsort((starts, rows))
        their_starts, their_stops = (((rows.astype(np.int64) << 32) + one)[order] for one in (starts, stops))
        starts, stops = ((self.rows.astype(np.int64) << 32) + one for one in (self.starts, self.stops))
        first = np.searchsorted(np.maximum.accumulate(their_stops), starts, "right")
        counts = np.maximum(np.searchsorted(their_starts, stops) - first, 0)
        own, theirs = np.repeat(np.arange(len(self)), counts), np.repeat(first, counts) + counting_up(counts)
        meets = their_stops[theirs] > starts[own]
        return own[meets], order[theirs[meets]]

    def touching(self, other: Array, count: int) -> Array:
        """For each of `count` owners, with how many owners of the `other` runs, as (4, runs), it shares a cell."""
        own, theirs = self.meeting(*other[:3])
        return np.bincount(np.unique((self.owners[own].astype(np.int64) << 32) + other[3, theirs]) >> 32, None, count)

    def spread_cells(self, count: int, each: int) -> tuple[Array, Array, Array]:
        """The owner, row and column of `each` cells of every owner that has any, at even steps over its area."""
        runs, sizes = self[np.argsort(self.owners, kind="stable")], self.cells(count)
        owners = np.repeat(np.flatnonzero(sizes), each)
        steps = (np.arange(len(owners)) % each + 0.5) / each
        ends = np.cumsum((runs.stops - runs.starts) * runs.shares, dtype=float)
        places = (np.cumsum(sizes) - sizes)[owners] + steps * sizes[owners]
        run = np.minimum(np.searchsorted(ends, places), len(ends) - 1)
        cols = runs.stops[run] - 1 - ((ends[run] - places) / runs.shares[run]).astype(np.int64)
        return owners, runs.rows[run].astype(np.int64), np.clip(cols, runs.starts[run], runs.stops[run] - 1)


def _cut(one_end: Array, other_end: Array, first: int, stop: int, is_open: bool = False) -> tuple[Array, ...]:
    """Spans cut at whole numbers: each piece's span, its step from `first` to before `stop`, and its two ends.

    If `is_open`, the first and the last step take all that lies beyond them.
    """
    low, high = np.minimum(one_end, other_end), np.maximum(one_end, other_end)
    lowest, highest = (np.clip(np.floor(one), first, stop - 1).astype(np.int64) for one in (low, high))
    span = np.repeat(np.arange(len(low)), highest - lowest + 1)
    step = lowest[span] + counting_up(highest - lowest + 1)
    below = np.where(is_open & (step == first), -np.inf, step)
    above = np.where(is_open & (step == stop - 1), np.inf, step + 1)
    return span, step, np.maximum(low[span], below), np.minimum(high[span], above)
