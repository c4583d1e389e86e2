"""Shapes that are drawn over a map, and take no part in it."""

from dataclasses import dataclass

import numpy as np
import shapely

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError
from slipmap.core.grid import Grid
from slipmap.io.formats import format_of
from slipmap.io.layer_reader import LayerReader
from slipmap.io.vector.geometry import single_parts
from slipmap.study.layers import Layer

MOST_VERTICES = 300_000


@dataclass(frozen=True, eq=False)
class Overlay:
    name: str
    parts: Array
    """Single points, lines and polygons, in the map's CRS."""
    labels: tuple[tuple[float, float, str], ...] = ()
    """Each one's x, y and text."""

    @classmethod
    def of(cls, name: str, geometries: Array, grid: Grid, texts: Array | None = None) -> Overlay:
        """Those on the map, with no more detail than an eighth of a cell."""
        frame, texts = shapely.box(*grid.bounds), np.full(len(geometries), "") if texts is None else texts
        parts, owners = single_parts(geometries)
        is_on = shapely.intersects(shapely.envelope(parts), frame)
        parts, owners = parts[is_on], owners[is_on]
        shown = shapely.simplify(parts, np.sqrt(abs(grid.transform.determinant)) / 8)
        named = np.flatnonzero(texts[owners] != "")
        within = shapely.intersection(shapely.make_valid(parts[named]), frame)
        order = np.argsort(-shapely.length(within), kind="stable")  # A feature's name goes on its longest part.
        order = order[np.unique(owners[named][order], return_index=True)[1]]
        places, at = shapely.get_coordinates(shapely.point_on_surface(within[order]), return_index=True)
        return cls(name, shown, tuple(zip(*places.T.tolist(), texts[owners[named][order][at]].tolist())))

    @property
    def vertices(self) -> int:
        return int(shapely.get_num_coordinates(self.parts).sum())


def read_overlay(name: str, layer: Layer, reader: LayerReader) -> Overlay:
    if format_of(layer) == "raster":
        message = f"An overlay is points, lines or polygons, and {layer.name} is a raster. Lay it over in your GIS."
        raise InputError(message, Code.WRONG_GEOMETRY, f"overlays.{name}")
    features, texts = reader.features(layer), None
    if features.field and layer.field:
        column = features.table.columns[features.field]
        texts = (
            column
            if column.dtype == object
            else np.array(["" if np.isnan(one) else f"{one:.15g}" for one in column], object)
        )
    overlay = Overlay.of(name, features.geometries, reader.grid, texts)
    if not len(overlay.parts):
        raise features.missing_the_map(reader.grid)
    if overlay.vertices > MOST_VERTICES:
        raise InputError(
            f"{layer.name} has {overlay.vertices:,} vertices on the map, and an overlay can have {MOST_VERTICES:,}. "
            "Give fewer features, or lay it over the rasters in your GIS.",
            Code.OVER_LIMIT,
            f"overlays.{name}",
        )
    return overlay
