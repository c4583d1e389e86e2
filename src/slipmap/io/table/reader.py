"""Reads a layer as a table of rows."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import shapely

from slipmap.core.codes import Code
from slipmap.core.columns import quantity_named
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, listing
from slipmap.core.spelling import label_key
from slipmap.core.steepness import steepness_unit
from slipmap.io.crs import parse_crs
from slipmap.io.formats import format_of, report_rest_of_archive, require_layer
from slipmap.io.table.places import coordinate_pair
from slipmap.io.table.table import Table
from slipmap.io.vector.files import read_vector
from slipmap.io.vector.geometry import dimension_of
from slipmap.study.layers import Layer
lazy from slipmap.io.table.files import read_frame
lazy from slipmap.io.table.frames import table_of_frame


def read_table(layer: Layer, may_be_long: bool = False) -> Table:
    """If it `may_be_long`, a column of numbers need not keep its text."""
    require_layer(layer)
    if format_of(layer) == "vector":
        return _table_of_sites(layer)
    # These two import pandas, which is slow, and which a study of rasters and vectors does without.
    if layer.memory:
        if layer.memory.kind != "table":
            message = f"{layer.name} is a raster, where a table is needed. Give it as 'dem', or as a factor."
            raise InputError(message, Code.UNREADABLE_INPUT)
        return table_of_frame(layer.memory.content, layer)
    report_rest_of_archive(layer, "table")
    rows, units, csv_file = read_frame(layer, may_be_long)
    columns = {name: column.to_numpy() for name, column in rows.items()}
    return Table(layer, columns, rows.index.to_numpy(), units=units, as_given=csv_file)


def _table_of_sites(layer: Layer) -> Table:
    """The fields of a vector layer, with two more columns for a point on each feature."""
    geometries, table, crs, _ = read_vector(layer)
    geometries = shapely.force_2d(geometries)
    report_rest_of_archive(layer, "vector")
    polygons = geometries if dimension_of(geometries) == 2 else None
    geometries = shapely.point_on_surface(geometries)
    geometries[shapely.is_empty(geometries)] = None
    x, y = (name if name not in map(str.casefold, table.columns) else f"geometry_{name}" for name in "xy")
    located = layer.model_copy(update={"x": x, "y": y, "crs": crs.to_string() if crs else None})
    coordinates = {x: shapely.get_x(geometries), y: shapely.get_y(geometries)}
    return replace(table, layer=located, columns=table.columns | coordinates, polygons=polygons)


def with_stable_rows(landslides: Table, stable: Table, label: str | None) -> Table:
    """One table of the columns that both have. Unless `label` is among them, a column of 1 and 0 is added."""
    theirs = {label_key(name): name for name in stable.columns}
    pairs = {name: theirs[key] for name in landslides.columns if (key := label_key(name)) in theirs}
    if difference := _difference(landslides, stable, pairs):
        raise InputError(
            f"{landslides.layer.name} and {stable.layer.name} cannot be joined: {difference}. Make them alike.",
            Code.CONFLICTING_SETTINGS,
            "inventory.stable",
        )
    if alone := [
        *(one for one in landslides.columns if one not in pairs),
        *sorted(set(stable.columns) - {*pairs.values()}),
    ]:
        message = f"{listing(alone, 30)}: in only one of the two tables, and so left out. Rename any that are the same."
        report(Code.FACTOR_LEFT_OUT, message, "inventory.stable")
    columns = {name: _joined(landslides, name, stable, other) for name, other in pairs.items()}
    added = (
        None if label else next(name for name in ("landslide", "is_landslide", "is_landslide_") if name not in columns)
    )
    columns |= {added: np.repeat([1, 0], [len(landslides), len(stable)])} if added else {}
    lines = np.concatenate([landslides.lines, stable.lines])
    shapes = [one.polygons for one in (landslides, stable) if one.polygons is not None]
    polygons = np.concatenate(shapes) if len(shapes) == 2 else None
    return Table(landslides.layer, columns, lines, landslides.row_word, landslides.units, added, polygons)


def _difference(first: Table, second: Table, pairs: dict[str, str]) -> str | None:
    """Anything that differs between the two files would tell landslides from the rest, and flatter every figure."""
    if not pairs:
        return f"they have no column in common, of {listing(first.columns, 6)} and {listing(second.columns, 6)}"
    own, theirs = (parse_crs(one.layer.crs, one.layer.name) for one in (first, second))
    if own and theirs and own != theirs:
        return f"they are in {own.name} and {theirs.name}"
    places = coordinate_pair(first) or ()
    for name, other in pairs.items():
        units = [first.units.get(name), second.units.get(other)]
        values = [one[np.isfinite(one)] for one in (first.glimpse(name), second.glimpse(other))]
        if all(units) and len({steepness_unit(one or "") or one for one in units}) > 1:
            return f"'{name}' is in {units[0]} and in {units[1]}"
        if not all(map(len, values)):
            continue
        sizes = [np.median(np.abs(one)) if name in places else one.max() for one in values]
        limits = [360] if name in places else [np.pi / 2, 90] if quantity_named(name) == "slope" else []
        if any(min(sizes) <= limit < max(sizes) for limit in limits):
            return f"'{name}' seems to be in different units, as it reaches {sizes[0]:.4g} and {sizes[1]:.4g}"
    return None


def _joined(first: Table, name: str, second: Table, other: str) -> Array:
    """Each file has a decimal mark of its own, so numbers are read before they are joined."""
    with suppress(InputError):
        numbers = np.concatenate([_known(first, name), _known(second, other)])
        return numbers.astype(np.int64) if np.all((numbers % 1 == 0) & (np.abs(numbers) < 1e15)) else numbers
    return np.concatenate([first.with_decimal_points(name), second.with_decimal_points(other)]).astype(object)


def _known(table: Table, name: str) -> Array:
    numbers = table.numbers(name, may_be_angles=name in (coordinate_pair(table) or ()))
    return np.where(numbers == (np.nan if table.layer.nodata == "none" else table.layer.nodata), np.nan, numbers)
