"""Joins the landslides of several inventories, so that one which is in two of them counts once."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely

from slipmap.core.compiled import Array
from slipmap.core.grid import Grid
from slipmap.io.inventory.cells import Footprints
from slipmap.io.inventory.facts import read_years
from slipmap.io.inventory.rasterizing import rasterize_landslides
from slipmap.io.table.table import Table
from slipmap.io.vector.features import Features
from slipmap.io.vector.geometry import single_parts
from slipmap.study.layers import Layer

_TOLERANCE_METRES = 10.0
"""Two copies of one point differ by less, after reprojection and rounding to four decimals of a degree."""
_MIN_OVERLAP = 0.5
"""Of the larger outline. A small landslide within a large one is another landslide."""


def merge_inventories(
    inventories: list[Features], masks: list[Array], grid: Grid, should_join: bool | None = False
) -> tuple[Footprints | None, list[Array]]:
    """Return the cells of the rows that `masks` select, or None without any; and masks of the rows that were kept."""
    if not any(mask.any() for mask in masks):
        return None, masks
    is_missing = [shapely.is_missing(features.geometries) for features in inventories]
    rows = [np.flatnonzero(mask & ~missing) for mask, missing in zip(masks, is_missing)]
    parts, owners = zip(
        *(_split_scattered_parts(features.geometries[indices]) for features, indices in zip(inventories, rows))
    )
    years = [
        read_years(features.table, None)[indices[owner]] if len(inventories) > 1 else np.full(len(owner), np.nan)
        for features, indices, owner in zip(inventories, rows, owners)
    ]
    is_kept = _select_distinct(parts, np.concatenate(years), grid)
    distinct = np.concatenate(parts)[np.concatenate(is_kept)]
    located_count = sum(map(len, parts))
    missing_count = sum(int((mask & missing).sum()) for mask, missing in zip(masks, is_missing))
    counts = {
        "read": located_count + missing_count,
        "without a position": missing_count,
        "duplicated": located_count - len(distinct),
    }
    kept_rows = [
        np.isin(np.arange(len(mask)), indices[owner[is_distinct]])
        for mask, indices, owner, is_distinct in zip(masks, rows, owners, is_kept)
    ]
    name = " + ".join(features.name for features, mask in zip(inventories, masks) if mask.any())
    return rasterize_landslides(name, distinct, counts, grid, should_join), kept_rows


def _split_scattered_parts(geometries: Array) -> tuple[Array, Array]:
    """Split features whose parts lie far apart, as in a dissolved layer, and return them with their source indices.

    A scar with its deposit stays one.
    """

    def compute_diagonals(shapes: Array) -> Array:
        west, south, east, north = shapely.bounds(shapes).T
        return np.hypot(east - west, north - south)

    parts, owners = single_parts(geometries)
    largest = np.zeros(len(geometries))
    np.maximum.at(largest, owners, compute_diagonals(parts))
    scattered = compute_diagonals(geometries) > 5 * largest
    if len(geometries) <= 10:  # A whole inventory that was dissolved, perhaps by type or by year.
        scattered |= shapely.get_num_geometries(geometries) >= 10
    is_split = scattered[owners]
    return np.concatenate([geometries[~scattered], parts[is_split]]), np.r_[
        np.flatnonzero(~scattered), owners[is_split]
    ]


def _select_distinct(inventories: Sequence[Array], years: Array, grid: Grid) -> list[Array]:
    """Return, for each of `inventories` (geometries in the CRS of `grid`), a mask of those that are no other's copy.

    A landslide matches at most one of each other inventory. Of two that match, an outline goes before a line and a
    line before a point, and otherwise the earlier stays. `years` has one entry for each geometry of them all.
    """
    tolerance = _TOLERANCE_METRES * abs(grid.transform.determinant) ** 0.5 / grid.cell_size
    geometries = np.concatenate(inventories)
    dimensions = shapely.get_dimensions(geometries)
    keys = shapely.to_wkb(shapely.normalize(geometries))
    is_kept = np.zeros(len(geometries), bool)
    stops = np.cumsum([0, *map(len, inventories)])
    for start, stop in pairwise(stops):
        is_kept[list({keys[index]: index for index in reversed(range(start, stop))}.values())] = True
        if start == 0:
            continue
        earlier, current = np.flatnonzero(is_kept[:start]), start + np.flatnonzero(is_kept[start:stop])
        new_indices, old_indices = _match(geometries[current], geometries[earlier], tolerance)
        new_indices, old_indices = current[new_indices], earlier[old_indices]
        # A point of another year within an outline is a reactivation.
        is_same = (dimensions[new_indices] == dimensions[old_indices]) | ~(
            np.abs(years[new_indices] - years[old_indices]) > 0
        )
        new_indices, old_indices = new_indices[is_same], old_indices[is_same]
        is_kept[np.where(dimensions[new_indices] > dimensions[old_indices], old_indices, new_indices)] = False
    return np.split(is_kept, stops[1:-1])


def polygonize_footprints(footprints: Footprints, layer: Layer, grid: Grid) -> Features:
    """Return a raster inventory's patches as polygons, so that they can be matched with another inventory's shapes."""
    rows, starts, stops, owners = footprints.runs
    boxes = shapely.geometrycollections(
        shapely.box(starts, rows, stops, rows + 1), indices=np.unique(owners, return_inverse=True)[1]
    )
    outlines = shapely.buffer(boxes, 0.01, join_style="mitre")  # Joins the cells that touch at a corner.
    outlines = shapely.transform(outlines, lambda cols, rows: grid.to_map(rows, cols), interleaved=False)
    return Features(outlines, Table(layer, {}, np.arange(1, len(outlines) + 1), "patch"), None, grid.crs)


def _match(new: Array, old: Array, tolerance: float) -> tuple[Array, Array]:
    """Return the indices of the pairs that are one landslide, one to one and the nearest first."""
    new_indices, old_indices = shapely.STRtree(old).query(new, "dwithin", tolerance)
    first, second = shapely.make_valid(new[new_indices]), shapely.make_valid(old[old_indices])
    areas = shapely.area([first, second])
    are_outlines = (areas > 0).all(axis=0)
    are_lines = (shapely.get_dimensions([first, second]) == 1).all(axis=0)
    is_same = ~are_outlines
    overlaps = shapely.area(shapely.intersection(first[are_outlines], second[are_outlines]))
    is_same[are_outlines] = overlaps >= _MIN_OVERLAP * areas.max(axis=0)[are_outlines]
    # The paths of two landslides may join.
    separations = shapely.hausdorff_distance(first[are_lines], second[are_lines])
    is_same[are_lines] = separations <= np.maximum(tolerance, shapely.length(first[are_lines]) / 10)
    centre_distances = shapely.distance(shapely.centroid(first), shapely.centroid(second))
    order = np.lexsort((centre_distances, shapely.distance(first, second)))
    old_by_new: dict[int, int] = {}
    matched_old: set[int] = set()
    for new_index, old_index in zip(new_indices[order[is_same[order]]], old_indices[order[is_same[order]]]):
        if new_index not in old_by_new and old_index not in matched_old:
            old_by_new[new_index] = old_index
            matched_old.add(old_index)
    return np.array(list(old_by_new), np.int64), np.array(list(old_by_new.values()), np.int64)
