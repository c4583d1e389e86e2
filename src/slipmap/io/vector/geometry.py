"""Shapely geometries as plain arrays: edges, and the runs of cells that polygons cover."""

from dataclasses import dataclass

import numpy as np
import shapely

from slipmap.core.compiled import Array, kernel
from slipmap.core.grid import Cells, Grid, Window

MULTIPLE = (shapely.multipoints, shapely.multilinestrings, shapely.multipolygons)
"""What gathers parts, by their dimension."""


def single_parts(geometries: Array) -> tuple[Array, Array]:
    """Every single point, line and polygon, and the geometry that each came from."""
    parts, owners = geometries, np.arange(len(geometries))
    while np.any(shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT):
        parts, index = shapely.get_parts(parts, return_index=True)
        owners = owners[index]
    present = ~shapely.is_empty(parts) & ~shapely.is_missing(parts)
    return parts[present], owners[present]


def dimension_of(geometries: Array) -> int:
    """2 if there are polygons, else 1 if there are lines, else 0."""
    return int(shapely.get_dimensions(geometries).max())


def has_varying_z(geometries: Array) -> bool:
    """Return whether the vertices have heights. Many programs write a Z of 0 for every vertex."""
    z = shapely.get_coordinates(geometries, include_z=True)[:, 2]
    return len(np.unique(z[~np.isnan(z)])) > 1


def edges(parts: Array) -> tuple[Array, Array, Array]:
    """The starts and ends of all straight edges as (2, edges), and their parts. A point is an edge of no length."""
    dimensions = shapely.get_dimensions(parts)
    rings, ring_parts = shapely.get_rings(parts, return_index=True)
    paths = np.concatenate([rings, parts[dimensions < 2]])
    path_parts = np.concatenate([ring_parts, np.flatnonzero(dimensions < 2)])
    vertices, path = shapely.get_coordinates(paths, return_index=True)
    joined = np.flatnonzero(path[1:] == path[:-1])
    alone = np.flatnonzero(dimensions[path_parts[path]] == 0)
    starts, ends = np.concatenate([joined, alone]), np.concatenate([joined + 1, alone])
    return vertices[starts].T, vertices[ends].T, path_parts[path[starts]]


def counting_up(counts: Array) -> Array:
    """0 to count - 1 for each count in turn."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs of cells along rows, in order of row, each belonging to one geometry."""

    rows: Array
    starts: Array
    stops: Array
    owners: Array

    @classmethod
    def covering(cls, geometries: Array, grid: Grid) -> Runs:
        """The cells whose centres lie in the polygons among `geometries`."""
        parts, owners = single_parts(geometries)
        is_polygon = shapely.get_dimensions(parts) == 2
        starts, ends, part = edges(parts[is_polygon])
        (row0, col0), (row1, col1) = grid.to_position(*starts), grid.to_position(*ends)
        first, last = (_next_centre(side(row0, row1), grid.shape[0]) for side in (np.minimum, np.maximum))
        edge = np.repeat(np.arange(len(part)), last - first)
        rows = first[edge] + counting_up(last - first)
        crossings = col0[edge] + (rows + 0.5 - row0[edge]) * (col1 - col0)[edge] / (row1 - row0)[edge]
        cols = _next_centre(crossings, grid.shape[1])
        # Along a row, a polygon's crossings go in and out by turns.
        order = np.lexsort((cols, part[edge], rows))
        entering, leaving = order[0::2], order[1::2]
        entering, leaving = (ends[cols[leaving] > cols[entering]] for ends in (entering, leaving))
        return cls(rows[entering], cols[entering], cols[leaving], owners[is_polygon][part[edge[entering]]])

    @classmethod
    def of_labels(cls, labels: Array, window: Window) -> Runs:
        """From the numbers of a window with a rim of 0. Number 1 is the owner 0."""
        flat = labels.ravel()
        changes = np.flatnonzero(flat[1:] != flat[:-1]) + 1
        at = np.flatnonzero(flat[changes])
        rows, starts = np.divmod(changes[at], window.width)
        found = (
            rows + window.row,
            starts + window.col,
            starts + window.col + np.diff(changes)[at],
            flat[changes[at]] - 1,
        )
        return cls(*(one.astype(np.int32) for one in found))

    def __len__(self) -> int:
        return len(self.rows)

    def owners_at(self, cells: Cells) -> Array:
        """The geometry that covers each cell, the last one where several do, or -1."""
        return cells.take(self.owners_in(cells.window))

    def owners_in(self, window: Window) -> Array:
        part = slice(*np.searchsorted(self.rows, [window.row, window.row + window.height]))
        block = np.full(window.shape, -1, np.int32)
        _paint(self.rows[part], self.starts[part], self.stops[part], self.owners[part], window.row, window.col, block)
        return block


def _next_centre(positions: Array, size: int) -> Array:
    """The first cell whose centre lies beyond each position, within the grid."""
    return np.clip(np.floor(positions + 0.5), 0, size).astype(np.int64)


@kernel
def _paint(rows: Array, starts: Array, stops: Array, owners: Array, top: int, left: int, block: Array) -> None:
    for run in range(len(rows)):
        for col in range(max(starts[run] - left, 0), min(stops[run] - left, block.shape[1])):
            block[rows[run] - top, col] = owners[run]


def polygon_areas(polygons: Array, grid: Grid) -> Array:
    """In m² on the ground, by the scale in the middle of each. They are in the grid's CRS."""
    west, south, east, north = shapely.bounds(polygons).T
    cells = shapely.area(polygons) / abs(grid.transform.determinant)
    return cells * grid.areas_at(*grid.to_position((west + east) / 2, (south + north) / 2))


def valid(geometries: Array) -> Array:
    """Mended where they cross themselves. A polygon without an area becomes a line or a point."""
    found = geometries.copy()
    broken = np.flatnonzero((shapely.get_dimensions(found) > 0) & ~shapely.is_valid(found))
    found[broken] = shapely.make_valid(found[broken], method="structure")
    return found


def only_polygons(geometries: Array) -> Array:
    """Valid ones, with None for any that has no area."""
    found = valid(geometries)
    is_mixed = shapely.get_type_id(found) == shapely.GeometryType.GEOMETRYCOLLECTION
    found[is_mixed] = shapely.buffer(found[is_mixed], 0)
    return only(found, shapely.area(found) > 0)


def only(geometries: Array, is_kept: Array) -> Array:
    """With None in place of the others."""
    return np.where(is_kept, geometries, np.array(None))


def enclosed(geometries: Array) -> Array:
    """The ground within each that is made of closed lines, as CAD draws a plot; and None for the others."""
    parts, owners = single_parts(only(geometries, shapely.get_dimensions(geometries) == 1))
    has_open_part = np.bincount(owners, ~shapely.is_closed(parts), len(geometries)) > 0
    found = only(geometries, (shapely.get_dimensions(geometries) == 1) & ~has_open_part)
    return only_polygons(shapely.build_area(shapely.node(found)))
