"""The reference job: Balakot mirrored out to any size, with terrain, two categorical rasters and 3,000 landslides."""

import numpy as np
import pyogrio
import rasterio
import shapely

from areas import DATA

LAYERS = {"dem.tif": "AW3D30.tif", "geology.tif": "Geology.tif", "landcover.tif": "Landcover.tif"}
LANDSLIDES = 3000


def write_job(folder, side):
    """Write the inputs as people keep them, `side` cells square, a strip at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in LAYERS.items():
        with rasterio.open(DATA / "balakot" / source) as dataset:
            values, profile = dataset.read(1), dataset.profile
        rows, cols = (np.pad(np.arange(size), (0, max(side - size, 0)), "symmetric")[:side] for size in values.shape)
        profile.update(height=side, width=side, tiled=True, blockxsize=256, blockysize=256, bigtiff="if_safer")
        profile.update(compress="deflate", num_threads="all_cpus")
        with rasterio.open(folder / name, "w", **profile) as dataset:
            for top in range(0, side, 256):
                strip = values[rows[top : top + 256]][:, cols]
                dataset.write(strip, 1, window=((top, top + len(strip)), (0, side)))

    # Each real landslide goes to a random one of its mirror images.
    rng, transform = np.random.default_rng(0), profile["transform"]
    polygons = shapely.from_wkb(pyogrio.raw.read(DATA / "balakot/landslides.shp", force_2d=True)[2])
    x, y = shapely.get_coordinates(shapely.centroid(rng.choice(polygons, LANDSLIDES, replace=False))).T
    at_col, at_row = (np.clip(at.astype(int), 0, most.max()) for at, most in zip(~transform * (x, y), (cols, rows)))
    places = [
        [rng.choice(np.flatnonzero(cols == c)), rng.choice(np.flatnonzero(rows == r))] for c, r in zip(at_col, at_row)
    ]
    points = np.column_stack(transform * (np.array(places).T + 0.5))
    np.savetxt(folder / "landslides.csv", points, "%.2f", ",", header="x,y", comments="")


def write_classed(folder, distinct):
    """A study of 5 million simulated cells, with nine factors of the submarine paper's class counts."""
    counts, side, rng = (4, 4, 4, 4, 4, 4, 4, 3, 3), 2237, np.random.default_rng(0)
    combinations = rng.choice(np.prod(counts), distinct, replace=False)
    profile = {"crs": "EPSG:32650", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 4_200_000), "dtype": "uint8"}
    lines = ['model = {preset = "submarine"}', "[factors]"]
    for at, codes in enumerate(np.unravel_index(rng.choice(combinations, (side, side)), counts)):
        with rasterio.open(folder / f"{at}.tif", "w", "GTiff", side, side, 1, **profile) as dataset:
            dataset.write(codes + 1, 1)
        lines.append(f'factor_{at} = {{path = "{at}.tif", kind = "ordinal", effect = "increases"}}')
    (folder / "study.toml").write_text("\n".join(lines))


def write_features(folder):
    """Simulated, all over the job's map: ten winding roads of 100 km with a vertex every 20 m, and 100,000 houses."""
    with rasterio.open(folder / "dem.tif") as dataset:
        crs, (corner, far) = dataset.crs.to_wkt(), np.reshape(dataset.bounds, (2, 2))
    rng, size = np.random.default_rng(0), far - corner - 200

    def write(name, shapes, kind):
        names = np.array([f"{name} {at + 1}" for at in range(len(shapes))], object)
        path = str(folder / f"{name}s.gpkg")
        pyogrio.raw.write(path, shapely.to_wkb(shapes), [names], ["name"], geometry_type=kind, crs=crs)

    headings = np.cumsum(rng.normal(0, 0.05, (10, 5001)), axis=1) + rng.uniform(0, 7, (10, 1))
    walked = np.cumsum(20 * np.dstack([np.cos(headings), np.sin(headings)]), axis=1) + rng.random((10, 1, 2)) * size
    write("road", shapely.linestrings(corner + 100 + size - np.abs(walked % (2 * size) - size)), "LineString")
    outlines = np.exp(1j * rng.uniform(0, 7, (100_000, 1))) * np.array([6 + 4j, -6 + 4j, -6 - 4j, 6 - 4j])
    places = corner + 100 + rng.random((100_000, 1, 2)) * size
    write("building", shapely.polygons(places + np.dstack([outlines.real, outlines.imag])), "Polygon")
