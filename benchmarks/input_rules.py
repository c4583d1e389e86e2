"""Reads honest inputs, simulated and public, and counts those that slipmap alters or asks about.

Run it as `python benchmarks/input_rules.py`.
"""

import sys
import tempfile
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import rasterio
import shapely
from affine import Affine
from scipy.ndimage import label

import honest_inputs
from areas import AREAS, DATA, opened, study_of
from slipmap import InputError, Study
from slipmap.core.diagnostics import collecting
from slipmap.core.grid import Cells
from slipmap.io.table.reader import read_table
from slipmap.study.layers import Layer

CRS = "EPSG:32633"
TEST_CASES = {"model": {"sample_size": 2000}, "run": {"workers": 1}}
SEED_COUNT = 10

PUBLIC_DEMS = ("dem", "DEM_Arenosa", "AW3D30", "tingrid", "srtm3", "nasadem", "crop_N34_00_W119", "crop_N54_00_W165")
PUBLIC_SEABEDS = ("depth", "bathy", "bathy500", "srtm30plus_z6", "valdesslide_50_50_z_nf")
PUBLIC_CLASSES = ("Geology", "geology", "Landcover", "Boden", "Lithologie", "Kruemmung_planar", "zones")
MORE_STUDIES = {
    "hongkong-storms": {"dem": "dem.tif", "inventory": {"path": "incidents.csv", "crs": "EPSG:2326"}},
    "mediterranean": {"bathymetry": "srtm30plus_z6.tif", "inventory": "landslides.csv"},
    "olivares": {"dem": "srtm3.tif", "inventory": "debris_flow_runout_polygons.shp"},
    "oregon": {"dem": "dem.tif", "inventory": "landslides.gpkg"},
    "vinschgau": {"dem": "dem.tif", "inventory": "landslides.gpkg"},
    "ecuador": {"table": "lsl.csv", "inventory": {"label": "lslpts"}},
    "slope-units": {"table": "nagaland.shp", "inventory": {"label": "lsd"}},
    "slope-units/.": {"table": "dominica.csv", "inventory": {"label": "y.pres"}, "without": ["y.logsize"]},
    "vietnam": {"table": "ls_sampled.csv", "inventory": {"stable": "non_ls_sampled.csv"}},
}


def make_transform(cell_size):
    return Affine(cell_size, 0, 500_000, 0, -cell_size, 5_000_000)


def write_raster(path, values, cell_size, rng):
    """Write `values` as a GIS might: as integers if they are whole, and with NaN or a tagged value for gaps."""
    is_integer = not np.any(np.nan_to_num(values) % 1)
    nodata = -9999 if is_integer else rng.choice([-9999, np.nan])
    stored = np.nan_to_num(values, nan=nodata).astype("int32" if is_integer else "float32")
    with rasterio.open(
        path, "w", "GTiff", *stored.shape, 1, CRS, make_transform(cell_size), stored.dtype, nodata
    ) as file:
        file.write(stored, 1)
    return path


def write_dem(directory, rng):
    return write_raster(directory / "dem.tif", honest_inputs.generate_terrain(rng) + 500, 30, rng)


def is_raster_unchanged(settings, name, expected):
    """Return whether the factor `name` of a study has the `expected` values in every cell."""
    with opened(Study(**settings, **TEST_CASES)) as inputs:
        column = next(column for column in inputs.source.columns if column.name == name)
        values = inputs.source.values(Cells.filling(inputs.grid.window))[name].reshape(expected.shape)
    if column.kind == "categorical":
        codes = np.array([*(column.codes or column.labels), "nan"], float)
        values = codes[np.nan_to_num(values, nan=-1).astype(int)]
    return np.allclose(values, expected, rtol=1e-6, atol=0, equal_nan=True)


def read_terrain(generate, rng, directory):
    cell_size = rng.choice([2, 10, 30, 90])
    heights = generate(rng, cell_size)
    heights = heights if np.nanmax(heights) < 8000 else generate(rng, cell_size := 10)
    dem = write_raster(directory / "dem.tif", heights, cell_size, rng)
    return is_raster_unchanged({"dem": dem, "terrain": ["elevation", "slope"]}, "elevation", heights)


def read_layer(kind, generate, rng, directory):
    values = generate(rng)
    factors = {"layer": {"path": write_raster(directory / "layer.tif", values, 30, rng), "kind": kind}}
    return is_raster_unchanged({"dem": write_dem(directory, rng), "terrain": [], "factors": factors}, "layer", values)


def read_samples(make_columns, rng, directory):
    frame = pd.DataFrame(honest_inputs.generate_table(rng, make_columns))
    dialect = ({}, {"sep": ";", "decimal": ","}, {"sep": "\t"})[rng.integers(3)]
    frame.to_csv(directory / "samples.csv", index=False, float_format="%.9g", **dialect)
    with opened(Study(table=directory / "samples.csv", inventory={"label": "label"}, **TEST_CASES)) as inputs:
        source = inputs.source
    factors = frame.drop(columns=["label", "x", "y"], errors="ignore")
    values = {
        column.name: np.array([*column.labels, ""])[np.nan_to_num(source.all_values[column.name], nan=-1).astype(int)]
        if column.labels
        else source.all_values[column.name]
        for column in source.columns
    }
    is_equal = [
        name in values
        and (np.allclose(values[name], column, 1e-5, 0) if name != "rock" else all(values[name] == column))
        for name, column in factors.items()
    ]
    return all(is_equal) and inputs.landslide_counts["used"] == frame["label"].sum()


def read_inventory(generate, rng, directory):
    cell_size = rng.choice([5, 10, 30])
    geometries = shapely.transform(
        generate(rng), lambda cols, rows: make_transform(cell_size) * (cols, rows), False, interleaved=False
    )
    pyogrio.raw.write(directory / "slides.gpkg", shapely.to_wkb(geometries), [], [], geometry_type="Unknown", crs=CRS)
    dem = write_raster(directory / "dem.tif", honest_inputs.generate_terrain(rng, cell_size) + 500, cell_size, rng)
    with opened(Study(dem=dem, inventory=directory / "slides.gpkg", terrain=["slope"], **TEST_CASES)) as inputs:
        return inputs.landslide_counts["used"] == len(geometries)


def list_simulated_cases(seeds):
    """Yield each case's group, name and a function of a scratch directory that says if it was read unchanged."""
    groups = {
        "Ground": (honest_inputs.TERRAINS, read_terrain),
        "Measured layers": (honest_inputs.MEASUREMENTS, partial(read_layer, "numeric")),
        "Layers of classes": (honest_inputs.CLASSES, partial(read_layer, "categorical")),
        "Tables": (honest_inputs.TABLES, read_samples),
        "Inventories": (honest_inputs.INVENTORIES, read_inventory),
    }
    for group, (generators, read) in groups.items():
        for name, generate in generators.items():
            for seed in seeds:
                rng = np.random.default_rng([seed, *name.encode()])
                yield group, f"{name}, seed {seed}", partial(read, generate, rng)


def read_public_raster(path, _):
    with rasterio.open(path) as file:
        expected = file.read(1, masked=True).astype(float).filled(np.nan)[:: -1 if file.transform.e > 0 else 1]
    layer = {"path": path, "field": 1 if path.stem == "ta" else None}
    layer |= {"crs": "EPSG:4326"} if path.parent.name == "valdes" else {}  # It has none.
    if path.stem in PUBLIC_SEABEDS:
        depths = np.where(expected == 0, np.nan, np.abs(expected))  # 0 is the shore.
        return is_raster_unchanged({"bathymetry": layer, "terrain": ["depth"]}, "depth", depths)
    if path.stem in PUBLIC_DEMS:
        if path.parent.name == "copernicus":  # Its sea is 0, without a tag.
            zeros = np.pad(expected == 0, 1, constant_values=True)
            regions = label(zeros)[0]
            expected[(regions == regions[0, 0])[1:-1, 1:-1]] = np.nan
        return is_raster_unchanged({"dem": layer, "terrain": ["elevation"]}, "elevation", expected)
    kind = "categorical" if path.stem in PUBLIC_CLASSES else "numeric"
    return is_raster_unchanged({"factors": {"layer": layer | {"kind": kind}}}, "layer", expected)


def read_public_table(path, _):
    """Every number that is not NaN in the file must be a measurement."""
    with collecting():
        table = read_table(Layer(path=path))
        names = [name for name in table.columns if np.isfinite(table.glimpse(name)).all()]
        numeric = []
        for name in names:
            try:
                numeric.append((name, table.numbers(name)))
            except InputError:  # A column of text or angles.
                continue
        return all(np.array_equal(table.measurements(name), values, True) for name, values in numeric)


def read_public_study(study, _):
    with opened(study) as inputs:
        counts = inputs.landslide_counts or {}
        return not counts.get("on_the_scar_of_another")


def list_public_cases():
    for path in sorted(DATA.rglob("*")):
        name = path.relative_to(DATA).as_posix()
        if path.suffix in (".tif", ".asc", ".grd"):
            yield "Public rasters", name, partial(read_public_raster, path)
        elif path.suffix in (".csv", ".shp", ".gpkg", ".geojson"):
            yield "Public tables and vector layers", name, partial(read_public_table, path)
    for area in AREAS:
        yield "Public studies", area, partial(read_public_study, study_of(area))
    for area, settings in MORE_STUDIES.items():
        study = Study.model_validate(settings, context={"folder": DATA / area})
        yield "Public studies", f"{area}: {next(iter(settings.values()))}", partial(read_public_study, study)


def run_case(read):
    """Return "unchanged", "altered" or "asked", and any error's message."""
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        try:
            return "unchanged" if read(Path(directory)) else "altered", ""
        except InputError as error:
            return "asked", str(error)


def main():
    counts = Counter()
    for group, name, read in (*list_simulated_cases(range(SEED_COUNT)), *list_public_cases()):
        outcome, message = run_case(read)
        counts.update([(group, outcome), ("All", outcome)])
        if outcome != "unchanged":
            print(f"{outcome}: {name}. {message}", flush=True)
    print("\n| Inputs | Count | Altered | Asked about |\n|---|---|---|---|")
    for group in sorted(dict.fromkeys(group for group, _ in counts), key=lambda group: group == "All"):
        unchanged, altered, asked = (counts[group, outcome] for outcome in ("unchanged", "altered", "asked"))
        print(f"| {group} | {unchanged + altered + asked} | {altered} | {asked} |")
    sys.exit(counts["All", "altered"] > 0)


if __name__ == "__main__":
    main()
