"""Patches of equal cells as polygons."""

from itertools import chain, islice

import numpy as np
import shapely
from rasterio.features import shapes

from slipmap.core.compiled import Array
from slipmap.core.grid import Grid, Window

_AT_ONCE = 2000
"""GDAL gives each corner as Python objects, which take ten times the memory of a polygon."""


def traced(values: Array, window: Window, grid: Grid) -> tuple[Array, Array, Array]:
    """The polygon, the value and the area in m² of each patch of a window that is not 0. Corners join nothing."""
    outlines, found = shapes(values, values > 0), []
    while some := list(islice(outlines, _AT_ONCE)):
        rings = [outline["coordinates"] for outline, _ in some]
        offsets = [np.cumsum([0, *map(len, lists)]) for lists in (chain(*rings), rings)]
        corners = np.fromiter(chain.from_iterable(chain.from_iterable(chain(*rings))), float).reshape(-1, 2)
        corners += window.col, window.row
        in_cells = shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners, offsets)
        cols, rows = shapely.get_coordinates(shapely.centroid(in_cells)).T
        polygons = shapely.transform(in_cells, lambda cols, rows: grid.to_map(rows, cols), interleaved=False)
        found.append((polygons, [int(value) for _, value in some], shapely.area(in_cells) * grid.areas_at(rows, cols)))
    polygons, numbers, areas = map(np.concatenate, zip(*found))
    return polygons, numbers, areas
