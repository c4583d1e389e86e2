"""The land demo: a real DEM, with simulated geology, fault, rain gauges, road and landslides."""

from pathlib import Path

import numpy as np
import shapely
from affine import Affine
lazy import matplotlib

from slipmap.commands.demo.files import write_features, write_raster
from slipmap.core.compiled import Array
from slipmap.io.table.writer import write_rows

_ROCKS = {"shale": 1.0, "sandstone": 0.0, "limestone": -0.8}
"""What each simulated rock adds to the log density of landslides."""

_STUDY = """\
title = "Demo with simulated landslides"
caveat = "Demo: the DEM is real (Jacksboro fault, Tennessee), but the geology, the fault, the rain gauges and the \
landslides are SIMULATED. This map and its scores say nothing about that ground, or about slipmap's accuracy."

dem = "dem.tif"

[inventory]
path = "simulated_landslides.geojson"

[factors.simulated_geology]
path = "simulated_geology.geojson"
field = "rock"
kind = "categorical"

[factors.simulated_fault]
distance_to = "simulated_fault.geojson"
effect = "decreases"

[factors.simulated_rainfall]
gauges = "simulated_gauges.csv"
field = "rain_mm"
units = "mm a year"
effect = "increases"

[overlays]
"simulated road" = "simulated_road.geojson"
"""
_ROAD = (
    (-84.135, 36.460), (-84.150, 36.505), (-84.172, 36.535), (-84.200, 36.563), (-84.224, 36.590),
    (-84.243, 36.612), (-84.264, 36.640), (-84.283, 36.672), (-84.303, 36.700), (-84.305, 36.725),
)  # fmt: skip


def write_inputs(folder: Path) -> None:
    rng = np.random.default_rng(7)
    heights, transform = _real_dem()
    rows, cols = np.indices(heights.shape)
    lon, lat = transform.c + (cols + 0.5) * transform.a, transform.f + (rows + 0.5) * transform.e
    corner, size = np.array([lon.min(), lat.min()]), np.array([np.ptp(lon), np.ptp(lat)])
    write_raster(folder / "dem.tif", heights, transform)

    area = shapely.box(*corner, *(corner + size)).buffer(0.002, join_style="mitre")
    centres = shapely.multipoints(corner + size * rng.random((18, 2)))
    units = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(centres, extend_to=area)), area)
    rocks = [list(_ROCKS)[unit % len(_ROCKS)] for unit in range(len(units))]
    write_features(folder / "simulated_geology.geojson", units, rock=rocks)

    fault = shapely.linestrings(corner + size * np.array([[0.25, 1.1], [0.45, 0.6], [0.62, 0.3], [0.9, -0.1]]))
    write_features(folder / "simulated_fault.geojson", [fault])

    write_features(folder / "simulated_road.geojson", [shapely.linestrings(_ROAD)], name=["Valley road"])

    records = [
        {
            "station": f"S{number}",
            "lon": x,
            "lat": y,
            "year": year,
            "rain_mm": round(rng.normal(usual, 0.12 * usual)),
        }
        for number, (x, y) in enumerate(corner + size * rng.random((8, 2)), 1)
        for usual in [1500 - 400 * (x - corner[0]) / size[0]]
        for year in range(2001, 2021)
    ]
    write_rows(folder / "simulated_gauges.csv", records)

    gradient = np.hypot(*np.gradient(heights, 92.5, 74.5))  # The cells' height and width in metres.
    log_density = 7 * np.minimum(gradient, 0.55) + 0.8 * np.exp(
        -shapely.distance(shapely.points(lon, lat), fault) / 0.02
    )
    for unit, rock in zip(units, rocks):
        log_density += _ROCKS[rock] * shapely.contains_xy(unit, lon, lat)
    chances = np.exp(log_density).ravel()
    slid = rng.choice(chances.size, 250, replace=False, p=chances / chances.sum())
    write_features(folder / "simulated_landslides.geojson", shapely.points(lon.ravel()[slid], lat.ravel()[slid]))
    (folder / "study.toml").write_text(_STUDY, encoding="utf-8")


def _real_dem() -> tuple[Array, Affine]:
    """The DEM that ships with Matplotlib. Its "ymin" is the northern edge."""
    with np.load(Path(matplotlib.get_data_path()) / "sample_data" / "jacksboro_fault_dem.npz") as file:
        north = max(float(file["ymin"]), float(file["ymax"]))
        return file["elevation"], Affine(float(file["dx"]), 0, float(file["xmin"]), 0, -float(file["dy"]), north)
