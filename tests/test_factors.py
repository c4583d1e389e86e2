import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer
from rasterio.features import rasterize
from rasterio.warp import Resampling, reproject

from areas import opened
from landscapes import CELL, CRS, NORTH, TRANSFORM, WEST, centres, factor_maps, hills, write_raster, write_vector
from slipmap import InputError, Study
from slipmap.core.grid import Cells, Grid
from slipmap.io.vector.geometry import Runs


def factor(land, **settings):
    maps, notes = factor_maps(dem=land.dem, terrain=[], factors={"it": settings})
    return maps["it"], notes


def by_gdal(land, values, transform, crs, resampling):
    out = np.full(land.heights.shape, np.nan, np.float32)
    places = {"src_transform": transform, "src_crs": crs, "dst_transform": TRANSFORM, "dst_crs": CRS}
    reproject(values, out, resampling=resampling, dst_nodata=np.nan, **places)
    return out


def test_a_coarse_raster_in_degrees_is_interpolated_as_gdal_does(land, tmp_path):
    values, transform = hills((80, 80)), Affine(0.001, 0, 14.99, 0, -0.001, 45.17)
    ours, _ = factor(land, path=write_raster(tmp_path / "f.tif", values, transform, "EPSG:4326"))
    assert ours == pytest.approx(by_gdal(land, values, transform, "EPSG:4326", Resampling.bilinear), abs=0.5)


def test_a_fine_raster_is_averaged(land, tmp_path):
    values = np.random.default_rng(0).random((390, 450), np.float32)
    ours, _ = factor(land, path=write_raster(tmp_path / "f.tif", values, TRANSFORM * Affine.scale(1 / 3)))
    assert ours == pytest.approx(values.reshape(130, 3, 150, 3).mean(axis=(1, 3)), abs=1e-5)


def test_categories_are_never_interpolated(land, tmp_path):
    codes = np.random.default_rng(0).choice([10, 50, 20_240_101, 20_240_102], (80, 80)).astype(np.int32)
    transform = Affine(0.001, 0, 14.99, 0, -0.001, 45.17)
    ours, _ = factor(land, path=write_raster(tmp_path / "f.tif", codes, transform, "EPSG:4326"), kind="categorical")
    positions = np.searchsorted(np.unique(codes), codes).astype(np.float32)
    assert set(np.unique(ours)) == {0, 1, 2, 3}
    assert np.mean(ours == by_gdal(land, positions, transform, "EPSG:4326", Resampling.nearest)) > 0.98


def test_ground_beyond_a_raster_is_missing_not_zero(land, tmp_path):
    ours, notes = factor(land, path=write_raster(tmp_path / "f.tif", land.rain[:, :75]))
    assert np.array_equal(ours[:, :75], land.rain[:, :75]) and np.isnan(ours[:, 75:]).all()
    assert any("missing on 50%" in note for note in notes)


@given(st.integers(0, 10**6))
def test_polygons_cover_the_cells_that_gdal_burns(seed):
    rng = np.random.default_rng(seed)
    blobs = [shapely.multipoints(np.column_stack(centres(*rng.uniform(-10, 60, (2, 6))))) for _ in range(6)]
    blobs = shapely.buffer(blobs, 200)
    polygons = np.array([*blobs[:4], shapely.difference(shapely.convex_hull(blobs[4]), blobs[5])])
    grid = Grid(None, TRANSFORM, (50, 40))
    ours = Runs.covering(polygons, grid).owners_at(Cells.filling(grid.window)).reshape(grid.shape)
    assert np.array_equal(ours, rasterize(zip(polygons, range(5)), grid.shape, -1, transform=TRANSFORM, dtype="int32"))


def test_distances_match_shapely_also_for_features_off_the_map(land, tmp_path):
    rng = np.random.default_rng(0)
    features = [
        shapely.linestrings(*centres(rng.uniform(-300, -2, 200), rng.uniform(-100, 300, 200))),
        shapely.Point(*centres(100.3, 20.7)),
        shapely.Point(*centres(70, 100)).buffer(400).difference(shapely.Point(*centres(70, 100)).buffer(150)),
    ]
    ours, _ = factor(land, distance_to=write_vector(tmp_path / "f.gpkg", features))
    cells = shapely.points(*centres(*np.indices(ours.shape)))
    assert ours == pytest.approx(shapely.distance(cells, shapely.GeometryCollection(features)), abs=0.01)


@pytest.mark.parametrize(("crs", "size"), [("EPSG:4326", 0.001), ("EPSG:3857", 100)])
def test_distances_and_areas_are_true_ground_ones(crs, size, tmp_path):
    west, north = Transformer.from_crs(4326, crs, always_xy=True).transform(10, 60)
    transform = Affine(size, 0, west, 0, -size, north)
    dem = write_raster(tmp_path / "dem.tif", hills((40, 50)), transform, crs)
    well = write_vector(tmp_path / "well.gpkg", [shapely.Point(10.3, 60.1)], "EPSG:4326")
    to_degrees, geod = Transformer.from_crs(crs, 4326, always_xy=True), Geod(ellps="WGS84")
    rows, cols = np.indices((40, 50)) + 0.5
    lon, lat = to_degrees.transform(*(transform * (cols, rows)))
    maps, _ = factor_maps(dem=dem, factors={"well": {"distance_to": well}})
    assert maps["well"] == pytest.approx(geod.inv(lon, lat, lon * 0 + 10.3, lat * 0 + 60.1)[2], rel=1e-4)

    outline = to_degrees.transform(*(transform * (np.array([0, 0, 50, 50]), np.array([0, 40, 40, 0]))))
    with opened(Study(dem=dem)) as found:
        assert found.sample.area.sum() == pytest.approx(geod.polygon_area_perimeter(*outline)[0] / 1e6, rel=1e-4)


def test_ndvi_from_two_bands_of_a_stack(land, tmp_path):
    red, nir = np.random.default_rng(0).integers(1, 4000, (2, 130, 150), np.uint16)
    stack = write_raster(tmp_path / "scene.tif", np.stack([red, nir]))
    ours, _ = factor(land, red=f"{stack}#1", nir=f"{stack}#2")
    assert ours == pytest.approx((nir - red.astype(float)) / (nir + red), abs=1e-6)


def test_an_interval_from_two_rasters(land, tmp_path):
    wet = write_raster(tmp_path / "wet.tif", land.rain + 200)
    assert np.array_equal(factor(land, low=land.rainfall, high=wet)[0], [land.rain, land.rain + 200])
    with pytest.raises(InputError, match="low end of 'it' exceeds"):
        factor(land, low=wet, high=land.rainfall)


def test_gauges_give_percentile_intervals_by_inverse_distance(land, tmp_path):
    lines = ["station,x,y,month,rain"]
    for name, col, base in (("A", 10, 100), ("B", 110, 300)):
        x, y = centres(20, col)
        lines += [f"{name},{x},{y},{month},{(base + 10 * year) * month}" for year in range(11) for month in (1, 7)]
    lines.append(f"Short,{WEST},{NORTH},1,5000")
    (tmp_path / "gauges.csv").write_text("\n".join(lines))
    ours, notes = factor(land, gauges=tmp_path / "gauges.csv", field="rain", months=[1])
    assert ours[:, 20, 10] == pytest.approx([110, 190])
    assert ours[:, 20, 35] == pytest.approx([130, 210])  # Three times as far from B: weights of 9 to 1.
    assert any("'Short'" in note for note in notes)


def test_the_area_is_the_mask_or_else_where_most_factors_exist(land, tmp_path):
    box = write_vector(tmp_path / "mask.gpkg", [shapely.box(WEST, NORTH - 40 * CELL, WEST + 50 * CELL, NORTH)])
    with opened(Study(dem=land.dem, mask=box)) as found:
        assert found.cell_counts.mapped == 40 * 50
    factors = {
        name: {"path": write_raster(tmp_path / f"{name}.tif", np.where(np.arange(150) < width, land.rain, np.nan))}
        for name, width in (("a", 150), ("b", 100), ("c", 20))
    }
    with opened(Study(factors=factors | {"road": {"distance_to": land.road}})) as found:
        assert found.cell_counts.mapped == 130 * 100
