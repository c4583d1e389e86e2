"""Points, lines and polygons in the map's CRS, from a vector layer or a table of coordinates."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from pyproj import CRS, Transformer

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import collecting, report
from slipmap.core.errors import InputError
from slipmap.core.grid import Grid
from slipmap.io.crs import assume_crs, could_be_degrees, declared_crs, mover, off_the_map
from slipmap.io.formats import format_of
from slipmap.io.table.places import coordinate_pair, coordinates, shape_column, shapes
from slipmap.io.table.reader import read_table
from slipmap.io.table.table import Table
from slipmap.io.vector.files import read_vector
from slipmap.io.vector.geometry import has_varying_z
from slipmap.study.layers import Layer

Z_FIELD = "geometry Z"
_LARGE_DEGREES = 10.0
_LONGEST_STRAIGHT_METRES = 1000.0
"""Longer edges are divided before they are reprojected, since they bend."""


@dataclass(frozen=True, eq=False)
class Features:
    geometries: Array
    """Shapely geometries, one a row of `table`; None where a row has none."""
    table: Table
    field: str | None
    """The field that FILE#NAME or `field` picks."""
    crs: CRS | None
    """The one that the file or the study declares."""
    rounded_to: float = 0.0
    """Roughly, in metres: the last digit of its coordinates."""

    @property
    def name(self) -> str:
        return self.table.layer.name

    @property
    def fingerprint(self) -> int:
        """The same for any copy of these shapes."""
        return hash(np.sort(shapely.bounds(self.geometries), axis=0).tobytes())

    def missing_the_map(self, grid: Grid) -> InputError:
        x, y = shapely.get_coordinates(self.geometries).T
        return off_the_map(self.name, x, y, grid)


def read_features(layer: Layer, grid: Grid, table: Table | None = None, as_vertices: bool = False) -> Features:
    """Read `layer` in the CRS of `grid`. `table` is the layer's, if it has been read already, as a table of sites.

    With `as_vertices`, each vertex is a feature with its shape's fields and, if it has one, a field Z_FIELD.
    """
    features, crs = read_in_own_crs(layer, grid, table, as_vertices)
    return replace(features, geometries=reprojected(features.geometries, crs, grid))


def read_in_own_crs(
    layer: Layer, grid: Grid, table: Table | None = None, as_vertices: bool = False
) -> tuple[Features, CRS | None]:
    """The features as they were given, and the CRS that they are in, or are taken to be in."""
    if table or format_of(layer) == "table":
        is_site_table = table is not None
        table = (table or read_table(layer)).as_points()
        geometries, crs_code = _read_table_geometries(table, grid, is_site_table)
        crs, field = declared_crs(table.layer, crs_code), layer.field
    else:
        geometries, table, crs, field = read_vector(layer)
    if as_vertices:
        geometries, table = _split_into_vertices(geometries, table)
    geometries = shapely.force_2d(geometries)
    geometries[shapely.is_empty(geometries)] = None
    x, y = shapely.get_coordinates(geometries).T
    if len(x) == 0:
        raise InputError(
            f"{layer.name} holds no points, lines or polygons. Check that it is the right file.", Code.EMPTY_INPUT
        )
    if crs and crs.is_geographic and not layer.crs and not could_be_degrees(*_typical(x, y)):
        crs = None  # GeoJSON claims degrees whatever it holds.
    assumed = crs or assume_crs(layer.name, *_typical(x, y), grid)
    field = field or ("z" if list(table.columns) == ["x", "y", "z"] else None)
    return Features(geometries, table, table.find(field) if field else None, crs, _rounding(x, y, assumed)), assumed


def _read_table_geometries(table: Table, grid: Grid, is_site_table: bool) -> tuple[Array, str | None]:
    """Return each row's geometry, and the CRS that its shapes name.

    Lines and polygons go before the columns of coordinates, unless the study names those or wants one point a row.
    """
    has_pair = coordinate_pair(table) is not None
    if has_pair and (is_site_table or table.layer.x or not shape_column(table)):
        return _table_points(table, grid), None
    geometries, crs_code = shapes(table)
    if np.all(shapely.get_type_id(geometries) <= 0) and (has_pair or not (crs_code or has_varying_z(geometries))):
        return _table_points(table, grid), None
    is_missing = shapely.is_missing(geometries)
    if has_pair and is_missing.any():
        points = _table_points(table, grid)
        extent = np.ptp(shapely.get_coordinates(geometries), axis=0).max()
        if np.mean(shapely.distance(points, geometries)[~is_missing] <= extent) > 0.5:  # They share a CRS.
            geometries[is_missing] = points[is_missing]
    return geometries, crs_code


def _split_into_vertices(geometries: Array, table: Table) -> tuple[Array, Table]:
    vertices, rows = shapely.get_coordinates(geometries, include_z=True, return_index=True)
    has_z = has_varying_z(geometries)
    if not has_z and np.all(shapely.get_type_id(geometries) <= 0):
        return geometries, table
    columns = {name: column[rows] for name, column in table.columns.items()}
    columns |= {Z_FIELD: vertices[:, 2]} if has_z else {}
    return shapely.points(vertices[:, :2]), Table(table.layer, columns, table.lines[rows], table.row_word, table.units)


def _rounding(x: Array, y: Array, crs: CRS | None) -> float:
    steps, metres = ((0.1, 0.01, 0.001), 111_000) if crs and crs.is_geographic else ((1000,), 1)
    some = np.unique(np.r_[x[:200], y[:200]])
    is_on = (len(some) >= 6 and np.mean(np.abs(some / step - np.round(some / step)) < 1e-6) > 0.9 for step in steps)
    return next((step * metres for step, fits in zip(steps, is_on) if fits), 0.0)


def _table_points(table: Table, grid: Grid) -> Array:
    """A point for each row, with x and y exchanged if only that brings them near the map."""
    x, y = coordinates(table)
    known = np.isfinite(x) & np.isfinite(y)
    xy = x[known], y[known]
    if grid.crs and known.any() and not _is_near(table.layer, *xy, grid) and _is_near(table.layer, *xy[::-1], grid):
        x, y = y, x
        report(
            Code.ASSUMED_CRS,
            f"{table.layer.name}: x and y were read the other way round, which puts them on the map.",
            "x",
        )
    points = np.full(len(x), None)
    points[known] = shapely.points(x[known], y[known])
    return points


def _is_near(layer: Layer, x: Array, y: Array, grid: Grid) -> bool:
    try:
        with collecting():  # Only a trial, so its notes are dropped.
            crs = declared_crs(layer, None) or assume_crs(layer.name, *_typical(x, y), grid)
    except InputError:
        return False
    return bool(grid.window.padded(max(grid.shape)).holds(*grid.to_position(*mover(crs, grid)(x, y))).any())


def _typical(x: Array, y: Array) -> tuple[Array, Array]:
    """The middle of some coordinates, which one mistyped row does not move."""
    return np.median(x, keepdims=True), np.median(y, keepdims=True)


def _near_the_map(geometries: Array, crs: CRS, grid: Grid) -> Array:
    """Cut continents, in degrees, down to the map's part of the globe. The rest would fold over it when projected."""
    west, south, east, north = shapely.bounds(geometries).T
    if grid.crs is None or not np.any(is_large := np.maximum(east - west, north - south) > _LARGE_DEGREES):
        return geometries
    to_degrees = Transformer.from_crs(grid.crs, crs, always_xy=True)
    west, south, east, north = to_degrees.transform_bounds(*grid.bounds) + _LARGE_DEGREES * np.array([-1, -1, 1, 1])
    turns = np.array([-360, 0, 360])
    near = shapely.union_all(shapely.box(west + turns, south, east + 360 * (east < west) + turns, north))
    geometries[is_large] = shapely.intersection(shapely.make_valid(geometries[is_large]), near)
    geometries[shapely.is_empty(geometries)] = None
    return geometries


def with_short_edges(geometries: Array, crs: CRS | None) -> Array:
    """So that they keep their course in any other CRS."""
    metres_per_unit = crs.axis_info[0].unit_conversion_factor * (6.371e6 if crs.is_geographic else 1) if crs else 1
    west, south, east, north = np.nan_to_num(shapely.bounds(geometries)).T
    extents, longest = np.maximum(east - west, north - south), _LONGEST_STRAIGHT_METRES / metres_per_unit
    divided, is_long = geometries.copy(), extents > longest / 2
    divided[is_long] = shapely.segmentize(geometries[is_long], np.maximum(longest, extents[is_long] / 1e4))
    return divided


def reprojected(geometries: Array, crs: CRS | None, grid: Grid) -> Array:
    """In the grid's CRS, with None for any that has no place in it."""
    geometries = geometries.copy()
    if crs == grid.crs and grid.is_true_to_scale and np.isfinite(shapely.get_coordinates(geometries)).all():
        return geometries
    if crs is not None and crs.is_geographic:
        geometries = _near_the_map(geometries, crs, grid)
    if crs is not None:
        geometries = with_short_edges(geometries, crs)
    coordinates, owners = shapely.get_coordinates(geometries, return_index=True)
    moved = np.column_stack(mover(crs, grid)(*coordinates.T))
    if grid.is_geographic and grid.bounds[2] - grid.bounds[0] < 180:
        # A feature on the far side of the globe must not be torn in two across the map.
        moved[:, 0] -= 360 * np.round((moved[:, 0] - moved[np.searchsorted(owners, owners), 0]) / 360)
    lost = ~np.isfinite(moved).all(axis=1)
    geometries = shapely.set_coordinates(geometries, np.where(lost[:, None], 0, moved))
    geometries[owners[lost]] = None
    return geometries
