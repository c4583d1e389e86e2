"""Lines as routes: their parts, their true lengths, and their course over the grid."""

from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS

from slipmap.core.compiled import Array
from slipmap.core.grid import Grid
from slipmap.io.crs import mover
from slipmap.io.vector.features import with_short_edges
from slipmap.io.vector.geometry import counting_up, single_parts

_WIDEST_GAP = 0.5
"""In metres, between two parts that are meant to meet."""
_AS_TRUE = 0.001
"""A line whose length in its own CRS is this close to its length on the ground keeps it, as on its drawings."""


@dataclass(frozen=True, eq=False)
class Routes:
    """Every part of some lines. Each runs from its lesser end, so that all is the same for a line and its reverse."""

    owners: Array
    """Each part's line."""
    is_turned: Array
    """Whether the part was given the other way round."""
    parts: Array
    """Each vertex's part."""
    vertices: Array
    """(2, vertices) in the lines' own CRS."""
    positions: Array
    """The same on the grid, or NaN."""
    metres: Array
    """Along all the parts, with a metre between one and the next."""

    @classmethod
    def of(cls, lines: Array, crs: CRS | None, grid: Grid) -> Routes:
        parts, owners = single_parts(lines)
        parts, owners = (one[shapely.length(parts) > 0] for one in (parts, owners))
        parts = shapely.remove_repeated_points(parts)
        ends = [shapely.get_coordinates(shapely.get_point(parts, at)) @ [1, 1j] for at in (0, -1, 1, -2)]
        is_turned = np.where(ends[0] == ends[1], ends[2] > ends[3], ends[0] > ends[1])
        parts = with_short_edges(np.where(is_turned, shapely.reverse(parts), parts), crs)
        vertices, part = shapely.get_coordinates(parts, return_index=True)
        lengths = np.where(np.diff(part) == 0, _lengths(vertices.T, owners[part], np.diff(part) == 0, crs), 1)
        positions = np.array(grid.to_position(*mover(crs, grid)(*vertices.T)))
        return cls(owners, is_turned, part, vertices.T, positions, np.r_[0, np.cumsum(lengths)])

    @property
    def edges(self) -> Array:
        """The vertices at which an edge starts."""
        return np.flatnonzero(np.diff(self.parts) == 0)

    @property
    def spans(self) -> Array:
        """(2, parts): where each part starts and ends among `metres`."""
        firsts = np.flatnonzero(np.diff(self.parts, prepend=-1))
        return self.metres[[firsts, np.r_[firsts[1:], len(self.parts)] - 1]]

    def edges_on(self, grid: Grid) -> tuple[Array, Array]:
        """Their two ends as positions. One on the far side of the globe can be torn across the map, and gets NaN."""
        starts, ends = self.positions[:, self.edges], self.positions[:, self.edges + 1]
        is_torn = np.hypot(*(ends - starts)) * grid.cell_size > 20 * np.diff(self.metres)[self.edges] + 1
        return np.where(is_torn, np.nan, starts), np.where(is_torn, np.nan, ends)

    def at(self, metres: Array, along: Array) -> Array:
        """`vertices` or `positions`, between the vertices."""
        return np.array([np.interp(metres, self.metres, axis) for axis in along])

    def cut(self, starts: Array, ends: Array, is_turned: Array) -> Array:
        """The lines between some of `metres`."""
        first, last = np.searchsorted(self.metres, starts + 1e-3, "right"), np.searchsorted(self.metres, ends - 1e-3)
        counts = np.maximum(last - first, 0) + 2
        line, step = np.repeat(np.arange(len(counts)), counts), counting_up(counts)
        metres = self.metres[np.minimum(first[line] + step - 1, len(self.metres) - 1)]
        metres[step == 0], metres[step == counts[line] - 1] = starts, ends
        lines = shapely.linestrings(self.at(metres, self.vertices).T, indices=line)
        return np.where(is_turned, shapely.reverse(lines), lines)


def with_parts_joined(lines: Array, crs: CRS | None) -> tuple[Array, Array]:
    """Parts that make one unbroken line become that, in the direction of most of their length.

    Also gives the lines in which a part was turned round for it.
    """
    lines, turned = lines.copy(), []
    gap = _WIDEST_GAP / (111_000 if crs and crs.is_geographic else Grid(crs, Affine.identity(), (1, 1)).metres_per_unit)
    for at in np.flatnonzero(shapely.get_num_geometries(lines) > 1):
        parts = _with_ends_together(shapely.get_parts(lines[at]), gap)
        firsts, lasts = (shapely.get_point(parts, end) for end in (0, -1))
        if shapely.equals(lasts[:-1], firsts[1:]).all():  # As they are, even if they cross or close.
            lines[at] = shapely.linestrings(shapely.get_coordinates(parts))
            continue
        whole = shapely.line_merge(shapely.multilinestrings(parts))
        if whole.geom_type == "LineString" and not whole.is_closed:
            places = shapely.line_interpolate_point(parts[:, None], [0.25, 0.75], normalized=True)
            ways = np.sign(np.diff(shapely.line_locate_point(whole, places))[:, 0])
            lines[at] = whole if ways @ shapely.length(parts) >= 0 else whole.reverse()
            turned += [at] * ({1, -1} <= set(ways))
    return lines, np.array(turned, np.int64)


def _with_ends_together(parts: Array, gap: float) -> Array:
    vertices, part = shapely.get_coordinates(parts, return_index=True)
    ends = np.flatnonzero(np.diff(part, prepend=-1) | np.diff(part, append=-1))
    points, lowest = shapely.points(vertices[ends]), ends.copy()
    one, other = shapely.STRtree(points).query(points, "dwithin", gap)
    np.minimum.at(lowest, one, ends[other])
    vertices[ends] = vertices[lowest]
    return shapely.linestrings(vertices, indices=np.unique(part, return_inverse=True)[1])


def _lengths(vertices: Array, owners: Array, is_edge: Array, crs: CRS | None) -> Array:
    """In metres, from each vertex to the next."""
    own = Grid(crs, Affine.identity(), (1, 1))
    drawn = np.hypot(*np.diff(vertices)) * own.metres_per_unit
    if crs is None:
        return drawn
    true = np.linalg.norm(np.diff(own.geocentric(*vertices)), axis=0)
    true = np.where(np.isnan(true), drawn, true)
    drawn_sums, true_sums = (np.bincount(owners[1:], one * is_edge) for one in (drawn, true))
    return np.where((np.abs(drawn_sums - true_sums) < _AS_TRUE * true_sums)[owners[1:]], drawn, true)
