"""The values of one layer on the grid, whether it is a raster, polygons or points to interpolate."""

from dataclasses import replace

import numpy as np

from slipmap.core.columns import Kind
from slipmap.core.diagnostics import report_unused
from slipmap.core.units import require_conversion_factor
from slipmap.factors.base import Provider, Scaled
from slipmap.factors.dem import Dem, check_holds_heights, check_is_not_depth, check_is_not_inverted, make_dem
from slipmap.factors.kinds import are_many_codes, implied_kind, is_known_to_be_ordered, kind_of_numbers
from slipmap.factors.points import interpolate_field
from slipmap.factors.polygons import PolygonField, Presence
from slipmap.factors.rasters import RasterClasses, RasterValues
from slipmap.factors.spec import FactorContext, LayerSpec
from slipmap.io.formats import format_of
from slipmap.io.raster.stored import Holds, sign_of_depth
from slipmap.io.regions import polygon_runs
from slipmap.io.soundings import is_on_lattice, read_soundings
from slipmap.io.vector.features import Features
from slipmap.io.vector.geometry import dimension_of
from slipmap.study.factors import Factor
from slipmap.study.layers import Bathymetry, Layer

_HOLDS: dict[Kind | None, Holds] = {
    "categorical": Holds.CATEGORIES,
    "ordinal": Holds.RANKS,
    "circular": Holds.DIRECTIONS,
}


def open_dem(layer: Layer, context: FactorContext) -> Dem:
    method = layer.interpolation if isinstance(layer, Bathymetry) else None
    if format_of(layer, is_surface=True) == "raster":
        _report_if_interpolated(layer, method)
        placed = context.reader.raster(layer, Holds.DEPTHS if isinstance(layer, Bathymetry) else Holds.HEIGHTS)
        check_holds_heights(layer, placed)
        check_is_not_depth(layer, placed.raster.header.sign_of_depth, placed.raster.grid.crs, context.study.all_land)
        check_is_not_inverted(layer, placed, context.study.all_land)
        extremes = placed.contents.lowest, placed.contents.highest
        has_both_signs, positive = extremes[0] < 0 < extremes[1], placed.raster.header.positive
        if isinstance(layer, Bathymetry) and not layer.positive and has_both_signs and positive in ("up", "down"):
            layer = layer.model_copy(update={"positive": positive})
        values = RasterValues("height", "numeric", placed)
        dem = make_dem(layer, values, placed.raster.grid, extremes, context.grid, context.study)
        true_cell_size = placed.given_grid.cell_size * float(np.sqrt(np.prod(placed.contents.repeats)))
        return replace(dem, is_stored_whole=placed.fills_the_grid, true_cell_size=true_cell_size)
    features, heights = read_soundings(layer, context.reader)
    names = features.field, layer.name
    check_is_not_depth(layer, sign_of_depth(names, {}), features.crs, context.study.all_land)
    surface = _open_points(layer.name, "numeric", method or "linear", features, context)
    extremes = np.nanmin(heights), np.nanmax(heights)
    return make_dem(layer, surface, context.grid, extremes, context.grid, context.study)


def open_layer(
    name: str,
    layer: Layer,
    context: FactorContext,
    kind: Kind | None = "numeric",
    method: str | None = None,
    is_ordered: bool = True,
    is_reference: bool = False,
) -> Provider:
    """`method` interpolates points. `is_ordered` says that a few whole numbers are amounts, and not class codes."""
    if format_of(layer) == "raster":
        _report_if_interpolated(layer, method)
        if kind is None and not is_ordered:
            contents = context.reader.raster(layer).contents
            is_patchwork = contents.changing < 0.3 and contents.roughness > 0.6
            kind = kind_of_numbers(name, layer.name, contents.classes, True, is_patchwork)
        placed = context.reader.raster(layer, _HOLDS.get(kind, Holds.AMOUNTS))
        if kind == "categorical":
            return RasterClasses(name, placed)
        return RasterValues(name, kind if kind in ("ordinal", "circular") else "numeric", placed)
    features = context.reader.features(layer, None if is_reference else name)
    table, is_points = features.table, dimension_of(features.geometries) == 0
    if kind is None and not is_ordered and features.field and table.holds_numbers(features.field):
        distinct = table.distinct_numbers(features.field)
        kind = kind_of_numbers(name, layer.name, distinct, not is_points, are_many_codes(distinct, len(table)))
    if is_points:
        return _open_points(name, kind, method, features, context)
    _report_if_interpolated(layer, method)
    if is_reference and features.field is None:
        return Presence(name, polygon_runs(features, context.grid))
    return PolygonField(name, kind, features, context.grid)


def open_quantity(name: str, layer: Layer, units: str, context: FactorContext) -> Provider:
    """Open a layer of measurements, converted to `units` from those that the study or the file declares."""
    return convert_provider(open_layer(name, layer, context), layer, units)


def convert_provider(source: Provider, layer: Layer, units: str) -> Provider:
    """Return `source`, which was opened from `layer`, with its one factor in `units`."""
    column = source.columns[0]
    factor = require_conversion_factor(layer.units or column.units, units, layer.name, column.name.replace("_", " "))
    return source if factor == 1 else Scaled(source, factor)


def _open_points(
    name: str, kind: Kind | None, method: str | None, features: Features, context: FactorContext
) -> Provider:
    grid = context.grid
    if is_on_lattice(features, grid):  # The layer is a raster in all but name, and its holes stay holes.
        return interpolate_field(name, kind, "nearest", features, grid, grid.cell_size / 10)
    context.interpolations.append(interpolate_field(name, kind, method, features, grid))
    return context.interpolations[-1]


def _report_if_interpolated(layer: Layer, method: str | None) -> None:
    if method:
        report_unused("interpolation", f"it is for points, and {layer.name} holds none")


def _open(name: str, factor: Factor, context: FactorContext) -> Provider:
    preset, is_reference = context.study.model.defaults, factor.role == "reference"
    kind, is_ordered = implied_kind(name, factor, preset), is_known_to_be_ordered(name, factor, preset)
    return open_layer(name, factor.layers[0], context, kind, factor.interpolation, is_ordered, is_reference)


ONE_LAYER = LayerSpec(_open, ("interpolation",))
