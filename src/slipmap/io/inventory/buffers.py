"""Recognizes buffered points among an inventory's shapes."""

import numpy as np
import shapely

from slipmap.core.compiled import Array
from slipmap.io.inventory.cells import Footprints

_MIN_BUFFER_SHARE = 0.6


def find_buffers(footprints: Footprints) -> Array:
    """Return a mask, indexed by owner, of the shapes that are buffered points and so show no path."""
    sizes = footprints.count_cells()
    is_buffer = np.zeros(len(sizes), bool)
    if footprints.geometries is not None and len(regular := _find_regular_polygons(footprints.geometries)):
        if len(regular) > 0.1 * len(footprints.geometries):
            owners = np.r_[regular, _find_merged_circles(footprints.geometries, regular)]
            return np.isin(np.arange(len(sizes)), owners) & (sizes > 0)
        is_buffer = np.isin(np.arange(len(sizes)), regular) & (sizes > 0)
    rows, starts, stops, owners = footprints.runs
    present, first = np.unique(owners, return_index=True)
    heights = np.maximum.reduceat(rows, first) - rows[first] + 1
    widths = np.maximum.reduceat(stops, first) - np.minimum.reduceat(starts, first)
    # Real landslides differ widely in size. Rasterized buffers do not, except where several have merged.
    median_size = np.median(sizes[present])
    is_compact = (sizes[present] > 0.6 * heights * widths) & (np.abs(np.log(heights / widths)) < np.log(1.51))
    is_typical = is_compact & (np.abs(sizes[present] / median_size - 1) < 0.3)
    if footprints.has_outlines and median_size >= 5 and len(present) >= 10 and is_typical.mean() > _MIN_BUFFER_SHARE:
        is_buffer[present] = True
    return is_buffer


def _find_merged_circles(geometries: Array, regular: Array) -> Array:
    """Return the indices of the polygons whose sides nearly all have the length of those of the `regular` ones."""
    vertices, owners = shapely.get_coordinates(geometries, return_index=True)
    is_side = np.diff(owners) == 0
    lengths, owners = np.hypot(*np.diff(vertices, axis=0).T)[is_side], owners[1:][is_side]
    low, high = np.quantile(lengths[np.isin(owners, regular)], [0.05, 0.95]) * [0.99, 1.01]
    side_counts = np.bincount(owners)
    matching_counts = np.bincount(owners, (lengths > low) & (lengths < high))
    return np.flatnonzero((matching_counts > 0.7 * side_counts) & (side_counts > 12) & (high < 2 * low))


def _find_regular_polygons(geometries: Array) -> Array:
    """Return the indices of the circles and squares, which a change of CRS may have stretched along one axis."""
    indices = np.flatnonzero((shapely.get_dimensions(geometries) == 2) & (shapely.area(geometries) > 0))
    west, south, east, north = shapely.bounds(geometries[indices]).T
    vertices, group = shapely.get_coordinates(geometries[indices], return_index=True)
    extents = np.column_stack([east - west, north - south])
    offsets = (vertices - np.column_stack([west, south])[group]) / extents[group] - 0.5
    radii, counts = np.hypot(*offsets.T), np.bincount(group, minlength=len(indices))
    first = np.cumsum(counts) - counts
    is_round = np.maximum.reduceat(radii, first) < 1.05 * np.minimum.reduceat(radii, first)
    is_filled = shapely.area(geometries[indices]) > 0.49 * extents.prod(axis=1)  # Unlike a diagonal strip.
    max_aspect = np.where(counts > 8, 2.2, 1.3)
    return indices[is_round & is_filled & (counts > 4) & (extents.max(axis=1) < max_aspect * extents.min(axis=1))]
