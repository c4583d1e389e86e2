"""Large simulated layers to add to the reference job, each with a study file named after it."""

import numpy as np
import pandas as pd
import pyogrio
import rasterio
import shapely
import tomli_w
from rasterio.transform import from_bounds
from rasterio.warp import transform_bounds

from areas import AREAS, DATA
from reference_job import LAYERS


def write_studies(folder):
    """Beside the reference job's files."""
    with rasterio.open(folder / "dem.tif") as dem:
        bounds, crs, side = dem.bounds, dem.crs, dem.width
    rng = np.random.default_rng(0)

    def places(count):
        return rng.uniform(bounds[:2], bounds[2:], (count, 2))

    def raster(name, size, own_crs=crs, **options):
        down, across = rng.normal(size=(2, size)).cumsum(axis=1, dtype=np.float32)
        transform = from_bounds(*transform_bounds(crs, own_crs, *bounds), size, size)
        with rasterio.open(folder / name, "w", "GTiff", size, size, 1, own_crs, transform, "float32", **options) as out:
            out.write(down[:, None] + across, 1)
        return {"path": name}

    def vector(name, shapes, **fields):
        columns, names = list(fields.values()), list(fields)
        pyogrio.raw.write(folder / name, shapely.to_wkb(shapes), columns, names, geometry_type="Unknown", crs=crs.wkt)
        return name

    def points(name, at):
        values = 100 + 50 * np.sin(at[:, 0] / 3000) + rng.normal(0, 5, len(at))
        pd.DataFrame({"x": at[:, 0], "y": at[:, 1], "value": values}).to_csv(folder / name, index=False)
        return f"{name}#value"

    categories = {name[:-4]: {"path": name, "kind": "categorical"} for name in list(LAYERS)[1:]}
    job = {"dem": "dem.tif", "inventory": "landslides.csv", "factors": categories}

    def job_with(*factors):
        return job | {"factors": categories | {f"added_{at}": factor for at, factor in enumerate(factors)}}

    units = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(places(100_000))))
    units = shapely.segmentize(shapely.intersection(units, shapely.box(*bounds)), 60)
    roads = shapely.linestrings(places(50_000)[:, None] + rng.normal(0, 30, (50_000, 21, 2)).cumsum(axis=1))
    scars = shapely.buffer(shapely.points(places(100_000)), rng.lognormal(3.3, 0.6, 100_000), quad_segs=4)
    survey = points("survey.csv", places(100_000))

    studies = {
        "A layer in another CRS": job_with(raster("degrees.tif", 3000, "EPSG:4326", compress="deflate")),
        "A layer of 100 million finer cells": job_with(raster("fine.tif", 10_000, tiled=True, compress="deflate")),
        "30 factors": job_with(*(raster(f"{at}.tif", side, tiled=True) for at in range(21))),
        "Wetness": job | {"terrain": ["slope", "wetness"]},
        "100,000 polygons": job_with(
            {"path": vector("units.gpkg", units, unit=np.arange(len(units)) % 60) + "#unit", "kind": "categorical"}
        ),
        "Distance to a million line segments": job_with({"distance_to": vector("roads.gpkg", roads)}),
        "100,000 landslide polygons": job | {"inventory": vector("scars.gpkg", scars)},
        "500 gauges of 360 records": job_with({"gauges": points("gauges.csv", np.repeat(places(500), 360, axis=0))}),
        **{
            f"100,000 points, {how}": job_with({"path": survey, "interpolation": how})
            for how in ("linear", "idw", "kriging")
        },
    }
    for name, study in studies.items():
        (folder / f"{name}.toml").write_text(tomli_w.dumps(study))


def write_table(folder):
    """Hong Kong's samples, drawn again until there are a million."""
    rng = np.random.default_rng(0)
    table = pd.read_csv(DATA / "hongkong" / AREAS["hongkong"]["table"]).sample(10**6, replace=True, random_state=0)
    table.assign(slope=table["slope"] + rng.random(len(table))).to_csv(folder / "million.csv", index=False)
    (folder / "million.toml").write_text(tomli_w.dumps(AREAS["hongkong"] | {"table": "million.csv"}))
