"""Depths or heights at points, and the grid that suits them."""

import re
from dataclasses import replace

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError, listing, picking
from slipmap.core.grid import Grid
from slipmap.io.crs import could_be_degrees
from slipmap.io.layer_reader import LayerReader
from slipmap.io.table.places import coordinate_columns
from slipmap.io.table.table import Table
from slipmap.io.vector.features import Z_FIELD, Features, read_features
from slipmap.study.layers import Layer

_DEPTH_NAMES = ("depth", "z", "bathy", "bathymetry", "water_depth", "elevation", "elev", "height")
_NOWHERE = Grid(None, Affine.scale(1, -1), (1, 1))


def read_soundings(layer: Layer, reader: LayerReader) -> tuple[Features, Array]:
    """Return the vertices, with their field of depths chosen, and those depths.

    The field is the one that the study picks, or else one with a usual name, the geometry's Z, or the only other one.
    """
    features = reader.features(layer, as_vertices=True)
    coordinate_names = coordinate_columns(features.table)
    others = [name for name in features.table.columns if name not in coordinate_names]
    named = [name for name in others if re.sub(r" ?[(\[].*|_(m|ft)$", "", name.casefold()) in _DEPTH_NAMES]
    named = named or [name for name in features.table.columns if name == Z_FIELD]
    if features.field is None and len(named or others) != 1:
        raise InputError(
            f"Say which column of {layer.name} holds the heights or depths: {picking(layer.name, 'COLUMN')}. "
            f"It has {listing(others) or 'only coordinates'}.",
            Code.AMBIGUOUS_INPUT,
            "field",
        )
    field = features.field or (named or others)[0]
    return replace(features, field=field), features.table.measurements(field)


def own_points(layer: Layer, table: Table | None = None) -> tuple[CRS | None, Array, Array]:
    """A layer's CRS and its points, as they are in the file. Without a CRS, small coordinates are degrees."""
    features = read_features(layer, _NOWHERE, table, as_vertices=table is None)
    x, y = shapely.get_coordinates(features.geometries).T
    return features.crs or (CRS.from_epsg(4326) if could_be_degrees(x, y) else None), x, y


def grid_of_soundings(layer: Layer) -> Grid:
    """The lattice on which the points lie or, if they are scattered, a grid with about one point a cell."""
    crs, x, y = own_points(layer)
    width, height = _lattice_step(x), _lattice_step(y)
    if not (width and height) or np.ptp(x) * np.ptp(y) > 20 * len(x) * width * height:
        if (area := shapely.convex_hull(shapely.multipoints(np.column_stack([x, y]))).area) == 0:
            raise InputError(
                f"The points of {layer.name} lie on one line, so they make no surface. Add points.", Code.WRONG_GEOMETRY
            )
        width = height = float(f"{np.sqrt(area / len(x)):.2g}")
    return grid_through(crs, (x.min(), y.min(), x.max(), y.max()), width, height)


def grid_through(crs: CRS | None, bounds: tuple[float, float, float, float], width: float, height: float) -> Grid:
    """Cells whose centres run from the west and north bounds as far as the east and south ones."""
    west, south, east, north = bounds
    shape = int((north - south) / height + 1.001), int((east - west) / width + 1.001)
    return Grid(crs, Affine(width, 0, west - width / 2, 0, -height, north + height / 2), shape)


def is_on_lattice(features: Features, grid: Grid) -> bool:
    """Whether the points are the centres of the grid's cells, and fill a fair part of it."""
    positions = np.array(grid.to_position(*shapely.get_coordinates(features.geometries).T))
    on_centres = np.abs(positions % 1 - 0.5).max() < 0.05
    if not on_centres:
        return False
    rows, cols = positions.astype(np.int64)
    cells = rows * (width := np.ptp(cols) + 2) + cols
    are_together = np.mean(np.isin(cells + 1, cells) | np.isin(cells + width, cells)) > 0.5  # Samples lie apart.
    return bool(are_together and all(len(np.unique(axis)) > 0.8 * size for axis, size in zip((rows, cols), grid.shape)))


def _lattice_step(values: Array) -> float | None:
    distinct = np.unique(values)
    if not 1 < len(distinct) < len(values) / 2:
        return None
    step = float(np.ptp(distinct) / round(np.ptp(distinct) / np.median(np.diff(distinct))))
    offsets = (distinct - distinct[0]) / step
    return step if np.abs(offsets - offsets.round()).max() < 0.05 else None
