"""Simulated areas, and short ways to write and read layers."""

import csv

import numpy as np
import pyogrio
import rasterio
import shapely
from affine import Affine
from scipy.ndimage import gaussian_filter
from typer.testing import CliRunner

from slipmap import Study, check
from slipmap.cli.app import app
from slipmap.core.diagnostics import collecting
from slipmap.core.grid import Cells
from slipmap.pipeline.read.inputs import read_inputs
from slipmap.pipeline.runner import running
from slipmap.study.sections import RunSettings

CRS = "EPSG:32633"
WEST, NORTH, CELL = 500_000.0, 5_000_000.0, 30.0
TRANSFORM = Affine(CELL, 0, WEST, 0, -CELL, NORTH)
PLAIN_TERRAIN = ["elevation", "slope", "aspect"]
"""A fit takes time for each factor, and most tests are not about the default terrain."""
QUICK = {"terrain": PLAIN_TERRAIN, "model": {"sample_size": 2000}, "validation": {"folds": 2, "repeats": 1}}
"""For tests that compare two runs, or that do not depend on how good the fit is."""
SMALL_KMEANS = {"method": "kmeans", "cluster_sample_size": 1000}


def write_raster(path, values, transform=TRANSFORM, crs=CRS, driver="GTiff", **profile):
    bands = values if values.ndim == 3 else values[None]
    count, height, width = bands.shape
    with rasterio.open(path, "w", driver, width, height, count, crs, transform, bands.dtype, **profile) as dataset:
        dataset.write(bands)
    return path


def read_raster(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def write_vector(path, geometries, crs=CRS, options=None, **fields):
    geometries = np.array(geometries, object)
    kinds = {geometry.geom_type for geometry in geometries if geometry is not None}
    columns = [np.array(values, object if isinstance(values[0], str) else None) for values in fields.values()]
    kind = kinds.pop() if len(kinds) == 1 and not shapely.has_z(geometries).any() else "Unknown"
    wkb = shapely.to_wkb(geometries)
    pyogrio.raw.write(str(path), wkb, columns, list(fields), geometry_type=kind, crs=crs, **(options or {}))
    return path


def centres(rows, cols):
    return WEST + (np.asarray(cols) + 0.5) * CELL, NORTH - (np.asarray(rows) + 0.5) * CELL


def hills(shape, seed=0):
    """Smooth random terrain with slopes of about 25 degrees."""
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 4)
    noise *= 0.5 / np.hypot(*np.gradient(noise, CELL)).mean()
    return (1000 + noise).astype(np.float32)


def scatter(density, count, seed=0):
    """Points at the centres of distinct cells, drawn in proportion to `density`."""
    chances = density.ravel().astype(float)
    cells = np.random.default_rng(seed).choice(chances.size, count, replace=False, p=chances / chances.sum())
    return shapely.points(*centres(*np.divmod(cells, density.shape[1])))


def quiet_study(**settings):
    """A study without a report, which most tests have no use for."""
    return Study(**{"output": {"report": False}} | settings)


class Landscape:
    """Hills with three rocks, a road, rainfall, and landslides that favour steep ground and rock 30."""

    def __init__(self, folder, shape=(130, 150)):
        self.folder, self.heights = folder, hills(shape)
        self.rock = (np.digitize(hills(shape, 1), [970, 1030]) * 10 + 10).astype(np.int16)
        self.rain = hills(shape, 2)
        self.gradient = np.hypot(*np.gradient(self.heights, CELL))
        self.points = scatter(np.exp(3 * self.gradient + 1.5 * (self.rock == 30)), 200)
        self.dem = write_raster(folder / "dem.tif", self.heights)
        self.geology = write_raster(folder / "geology.tif", self.rock)
        self.rainfall = write_raster(folder / "rain.tif", self.rain)
        self.road = write_vector(folder / "road.gpkg", [shapely.linestrings(*centres([-5, 60, 140], [10, 80, 90]))])
        self.slides = write_vector(folder / "slides.gpkg", self.points)

    def full_study(self, **changes):
        """At the defaults, whose sample holds every cell of this area."""
        factors = {"geology": {"path": self.geology, "kind": "categorical"}, "rain": {"path": self.rainfall}}
        return quiet_study(**{"dem": self.dem, "inventory": self.slides, "factors": factors} | changes)

    def study(self, **changes):
        """With a smaller sample and one repeat, which are quicker, unless `changes` give their own."""
        changes["model"] = {"sample_size": 4000} | changes.get("model", {})
        changes["validation"] = {"repeats": 1} | changes.get("validation", {})
        return self.full_study(**changes)


def factor_maps(**settings):
    """Every factor of a study as whole arrays, and the warnings and notes."""
    with (
        collecting() as said,
        running(RunSettings(), None, None) as runner,
        read_inputs(Study(**settings), runner) as found,
    ):
        window = found.source.grid.window
        values = found.source.values(Cells.filling(window))
    return {name: one.reshape(*one.shape[:-1], *window.shape) for name, one in values.items()}, list(map(str, said))


def slipmap(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def write_table(path, **columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values())])
    return path


def checked(**settings):
    """What `check` finds of a sound study, and all that it says as one text."""
    found = check(Study(**settings))
    assert found.problems == []
    return found.found, " ".join(found.warnings)


def refusal(**settings):
    (problem,) = check(Study(**settings)).problems
    return problem
