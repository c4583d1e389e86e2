"""Writes the demos' layers, in longitude and latitude."""

import json
from pathlib import Path
from typing import Any

import rasterio
import shapely
from affine import Affine

from slipmap.core.compiled import Array


def write_raster(path: Path, values: Array, transform: Affine) -> None:
    height, width = values.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, "EPSG:4326", transform, values.dtype, compress="deflate"
    ) as dataset:
        dataset.write(values[None])


def write_features(path: Path, geometries: Any, **fields: Any) -> None:
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(geometry),
            "properties": {name: values[at] for name, values in fields.items()},
        }
        for at, geometry in enumerate(geometries)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), encoding="utf-8")
