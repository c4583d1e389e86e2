"""Areas, such as the mask and the surveyed ground: polygons, or a raster's non-zero cells."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError
from slipmap.core.grid import Cells, Grid
from slipmap.io.formats import format_of
from slipmap.io.layer_reader import LayerReader
from slipmap.io.raster.resample import PlacedRaster
from slipmap.io.raster.stored import Holds
from slipmap.io.table.labels import read_labels
from slipmap.io.vector.features import Features
from slipmap.io.vector.geometry import Runs, dimension_of
from slipmap.study.layers import Layer


@dataclass(frozen=True)
class Region:
    name: str
    shape: Runs | PlacedRaster

    def contains(self, cells: Cells) -> Array:
        if isinstance(self.shape, Runs):
            return self.shape.owners_at(cells) >= 0
        return np.abs(self.shape.nearest(cells)) > 0


def read_region(layer: Layer, reader: LayerReader) -> Region:
    if format_of(layer) == "raster":
        return Region(layer.name, reader.raster(layer, Holds.MARKS))
    features = reader.features(layer)
    if features.field:  # A field of 1 and 0 says which polygons count.
        features.geometries[read_labels(features.table, features.field) != 1] = None
    return Region(layer.name, polygon_runs(features, reader.grid))


def polygon_runs(features: Features, grid: Grid) -> Runs:
    """The cells that a layer's polygons cover. It is an error if there are none."""
    if dimension_of(features.geometries) < 2:
        raise InputError(
            f"{features.name} holds points or lines, where polygons are needed. Buffer it in your GIS, or use the "
            "distance to it (--distance-to).",
            Code.WRONG_GEOMETRY,
        )
    runs = Runs.covering(features.geometries, grid)
    if len(runs) == 0:
        raise features.missing_the_map(grid)
    return runs
