"""Finds the crown of a long landslide outline."""

from dataclasses import replace

import numpy as np
import shapely

from slipmap.core.compiled import Array
from slipmap.io.inventory.cells import InventoryCells
from slipmap.pipeline.read.grid_source import GridSource

_CROWN_METRES = 60.0
"""From an outline's highest point. It does not grow with the outline's length."""
_MIN_LENGTH_TO_CUT = 4.5
"""In cells. From this length an outline holds a deposit, however small the cells are."""
_MAX_VERTEX_COUNT = 2_000_000


def find_crowns(outlines: InventoryCells, geometries: Array | None, source: GridSource) -> InventoryCells:
    """Return the cells near the top of those `outlines` that are long enough to hold a deposit."""
    if not len(outlines.owners):
        return outlines
    points, owners = np.array([outlines.rows, outlines.cols], float), outlines.owners
    heights = source.heights_at(outlines.rows * source.shape[1] + outlines.cols)
    if geometries is not None:  # A narrow head may cover the centre of no cell.
        vertex_points, vertex_owners = _get_vertices(geometries, np.unique(owners), source)
        points, owners = np.hstack([points, vertex_points]), np.r_[owners, vertex_owners]
        heights = np.r_[heights, _interpolate_heights(vertex_points, source)]
    valid_indices = np.flatnonzero(~np.isnan(heights))
    order = valid_indices[np.lexsort((-heights[valid_indices], owners[valid_indices]))]
    is_cell, points, owners, heights = order < len(outlines.owners), points[:, order], owners[order], heights[order]
    _, top_indices, group, counts = np.unique(owners, True, True, True)
    positions = source.positions(*points)
    distances = np.hypot(*(positions - positions[:, top_indices[group]]))
    toe_indices = top_indices + counts - 1
    min_length = np.clip(2 * _CROWN_METRES, 2 * source.cell_size, _MIN_LENGTH_TO_CUT * source.cell_size)
    is_long = (distances[toe_indices] >= min_length) & (heights[top_indices] > heights[toe_indices])
    is_near = is_cell & (distances <= np.minimum(_CROWN_METRES, distances[toe_indices] / 2)[group])
    is_near[top_indices] = True
    rows, cols, owners = np.unique(np.vstack([np.rint(points), owners])[:, is_long[group] & is_near], axis=1).astype(
        np.int64
    )
    return replace(outlines, rows=rows, cols=cols, owners=owners)


def _get_vertices(geometries: Array, owners: Array, source: GridSource) -> tuple[Array, Array]:
    """Return the fractional rows and columns of the vertices of `owners` on the grid, with their owners."""
    coordinates, indices = shapely.get_coordinates(geometries[owners], return_index=True)
    step = len(indices) // _MAX_VERTEX_COUNT + 1
    points = np.array(source.grid.to_position(*coordinates[::step].T)) - 0.5
    is_inside = np.all((points >= 0) & (points < np.array(source.shape)[:, None] - 1), axis=0)
    return points[:, is_inside], owners[indices[::step][is_inside]]


def _interpolate_heights(points: Array, source: GridSource) -> Array:
    """Return the DEM's bilinear heights at `points`, which lie between the centres of its cells."""
    if not points.size:
        return np.empty(0)
    (rows, cols), (row_fractions, col_fractions), width = points.astype(np.int64), points % 1, source.shape[1]
    corners = source.heights_at((rows * width + cols + np.array([[0], [1], [width], [width + 1]])).ravel())
    weights = [row * col for row in (1 - row_fractions, row_fractions) for col in (1 - col_fractions, col_fractions)]
    return (corners.reshape(4, -1) * weights).sum(axis=0)
