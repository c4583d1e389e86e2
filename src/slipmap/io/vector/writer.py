"""Writes GeoPackages."""

import warnings
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS
lazy import pyogrio

from slipmap.core.compiled import Array
from slipmap.io.raster.bands import Band
from slipmap.io.vector.geometry import MULTIPLE
from slipmap.io.vector.styles import vector_style

_KINDS = ("Point", "LineString", "Polygon")


@dataclass(frozen=True, eq=False)
class VectorLayer:
    name: str
    dimension: int
    geometries: Array
    fields: Mapping[str, Array]
    """Whole numbers that may be blank are masked arrays."""
    coloured_by: str
    """The field that holds the values of `band`."""
    band: Band

    @property
    def style(self) -> str:
        return vector_style(self.dimension, self.coloured_by, self.band)


def write_layer(path: Path, layer: VectorLayer, crs: CRS | None) -> None:
    """A file of one layer, with its QGIS style beside it, as a raster has."""
    _write_features(path, layer, crs)
    path.with_suffix(".qml").write_text(layer.style, encoding="utf-8")


def write_package(path: Path, layers: list[VectorLayer], crs: CRS | None) -> None:
    """A file that holds its own QGIS styles, so that it can be sent by itself."""
    for layer in layers:
        _write_features(path, layer, crs)
    styles = [
        {
            **dict.fromkeys(
                ("f_table_catalog", "f_table_schema", "styleSLD", "description", "owner", "ui", "update_time"), ""
            ),
            "f_table_name": layer.name,
            "f_geometry_column": _unused("geom", layer.fields),
            "styleName": layer.name,
            "styleQML": layer.style,
        }
        for layer in layers
    ]
    columns = {name: np.array([style[name] for style in styles], object) for name in styles[0]}
    _write(path, "layer_styles", None, columns | {"useAsDefault": np.ones(len(styles), bool)})


def beside(own: Mapping[str, Array], taken: Container[str]) -> dict[str, Array]:
    """A user's fields, with "_input" after any name that is `taken`, in small letters, by one of slipmap's."""
    named: dict[str, Array] = {}
    for name, values in own.items():
        while name.casefold() in taken or name.casefold() in map(str.casefold, named):
            name += "_input"
        named[name] = values
    return named


def _write_features(path: Path, layer: VectorLayer, crs: CRS | None) -> None:
    geometries, kinds = layer.geometries.copy(), shapely.get_type_id(layer.geometries)
    is_multiple = kinds >= shapely.GeometryType.MULTIPOINT
    if is_multiple.any() and len(single := np.flatnonzero(~is_multiple & (kinds >= 0))):
        geometries[single] = MULTIPLE[layer.dimension](geometries[single], indices=np.arange(len(single)))
    _write(
        path,
        layer.name,
        shapely.to_wkb(geometries),
        layer.fields,
        geometry_type="Multi" * bool(is_multiple.any()) + _KINDS[layer.dimension],
        crs=crs.to_2d().to_wkt() if crs else None,
        layer_options={"FID": _unused("fid", layer.fields), "GEOMETRY_NAME": _unused("geom", layer.fields)},
    )


def _unused(name: str, fields: Mapping[str, Array]) -> str:
    while name in map(str.casefold, fields):
        name += "_"
    return name


def _write(path: Path, name: str, wkb: Array | None, fields: Mapping[str, Array], **options: Any) -> None:
    values = [np.ma.getdata(one) for one in fields.values()]
    masks = [np.ma.getmaskarray(one) if np.ma.is_masked(one) else None for one in fields.values()]
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # The map has said so if it has no CRS.
            pyogrio.raw.write(
                str(path), wkb, values, list(fields), masks, name, "GPKG", dataset_options={"VERSION": "1.2"}, **options
            )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OSError(str(error)) from error
