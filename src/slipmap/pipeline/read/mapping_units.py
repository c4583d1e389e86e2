"""Reads the polygons that a user gives as mapping units."""

from dataclasses import replace

import numpy as np
import shapely

from slipmap.core.codes import Code
from slipmap.core.errors import InputError
from slipmap.io.formats import format_of
from slipmap.io.layer_reader import LayerReader
from slipmap.io.vector.features import Features
from slipmap.io.vector.geometry import enclosed, only_polygons
from slipmap.study.layers import Layer


def read_mapping_units(layer: Layer, reader: LayerReader) -> Features:
    if format_of(layer) == "raster":
        message = f"Mapping units are polygons, and {layer.name} is a raster. Polygonize it in your GIS."
        raise InputError(message, Code.WRONG_GEOMETRY, "mapping_units")
    features = reader.features(layer)
    outlined = enclosed(features.geometries)
    polygons = np.where(shapely.is_missing(outlined), features.geometries, outlined)
    if np.isin(shapely.get_dimensions(polygons), (0, 1)).any():
        message = f"Mapping units are polygons, and {layer.name} has points or lines that are not closed. "
        message += "Remove those, or use `slipmap assess`."
        raise InputError(message, Code.WRONG_GEOMETRY, "mapping_units")
    polygons = only_polygons(polygons)
    if not shapely.intersects(polygons, shapely.box(*reader.grid.bounds)).any():
        raise features.missing_the_map(reader.grid)
    return replace(features, geometries=polygons)
