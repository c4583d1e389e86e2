"""The script that `assess` replaces: the worst start and reach level by rasterstats. It gives no reasons."""

import sys
from pathlib import Path

import geopandas
import numpy as np
import rasterio
from rasterstats import zonal_stats
from shapely.ops import substring


def main(result, features, out):
    frame = geopandas.read_file(features)
    outlines = frame.geometry
    if frame.geom_type[0] == "LineString":
        pieces = [substring(line, at, at + 100) for line in outlines for at in np.arange(0, line.length, 100)]
        frame = geopandas.GeoDataFrame(geometry=pieces, crs=frame.crs)
        outlines = frame.buffer(10)
    for name in ("susceptibility", "reach"):
        with rasterio.open(result / f"{name}.tif") as dataset:
            options = {"affine": dataset.transform, "nodata": 0, "stats": "max", "all_touched": True}
            frame[name] = [one["max"] for one in zonal_stats(outlines, dataset.read(1), **options)]
    frame.to_file(out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
