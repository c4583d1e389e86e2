"""From a layer of points with a field to its Interpolator."""

import numpy as np
import shapely

from slipmap.core.codes import Code
from slipmap.core.columns import Column, Kind
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError
from slipmap.core.grid import Grid
from slipmap.factors.polygons import chosen_field, field_values
from slipmap.io.vector.features import Features
lazy from slipmap.factors.interpolation import Interpolator

FARTHEST_METRES = 200_000
"""Points or features that are all farther than this from the map are in the wrong place."""
_FEWEST_TO_KRIGE = 10


def interpolate_field(
    name: str,
    kind: Kind | None,
    method: str | None,
    features: Features,
    grid: Grid,
    reach: float = np.inf,
) -> Interpolator:
    """Measurements at one place are averaged. Classes and directions take the nearest point's value."""
    column, values = field_values(name, kind, features.table, chosen_field(features))
    is_measured = column.kind == "numeric"
    if not is_measured and method not in (None, "nearest"):
        raise InputError(
            f"'{name}' is {column.kind}, so it cannot be interpolated by '{method}'. Use \"nearest\".",
            Code.CONFLICTING_SETTINGS,
            "interpolation",
        )
    rows, places, first, which = distinct_places(features, values)
    known = np.bincount(which, values[rows]) / np.bincount(which) if is_measured else values[rows[first]]
    if not is_measured and np.any(known[which] != values[rows]):
        report(
            Code.ROWS_LEFT_OUT,
            f"{features.name}: some places have several classes of '{name}', and the first of each was used.",
        )
    return make_interpolator(
        column, features, grid, places, known[None], method or ("idw" if is_measured else "nearest"), reach
    )


def distinct_places(features: Features, values: Array) -> tuple[Array, Array, Array, Array]:
    """The rows that have a value and a place; the places as (2, places); each place's first row; each row's place."""
    is_placed = ~shapely.is_missing(features.geometries)
    if unplaced := int((~is_placed & ~np.isnan(values)).sum()):
        report(Code.ROWS_LEFT_OUT, f"{features.name}: {unplaced:,} records have no coordinates and were left out.")
    rows = np.flatnonzero(is_placed & ~np.isnan(values))
    x, y = shapely.get_coordinates(shapely.centroid(features.geometries[rows])).T
    places, first, which = np.unique(x + 1j * y, return_index=True, return_inverse=True)
    return rows, np.array([places.real, places.imag]), first, which


def make_interpolator(
    column: Column, features: Features, grid: Grid, places: Array, known: Array, method: str, reach: float = np.inf
) -> Interpolator:
    if (count := places.shape[1]) < (fewest := _FEWEST_TO_KRIGE if method == "kriging" else 2):
        raise InputError(
            f"{features.name} has values of '{features.field}' at {count} places, and interpolation by '{method}' "
            f"needs at least {fewest}. Add points, choose another interpolation, or leave the factor out.",
            Code.WRONG_GEOMETRY,
            "interpolation",
        )
    points, on_map = grid.ground_points(*places), grid.ground_points(*grid.to_map(*grid.probes()))
    is_near = grid.window.holds(*grid.to_position(*places)).any() or any(
        np.any(np.linalg.norm(points.T - probe, axis=1) < FARTHEST_METRES) for probe in on_map.T
    )
    if not (is_near and np.isfinite(points).all()):
        raise features.missing_the_map(grid)
    return Interpolator(column, grid, places, known, method, reach)
