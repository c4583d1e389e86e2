"""Every band, time step, layer and member of an archive is used, named as left out, or asked about."""

import gzip
import shutil
import struct
import tarfile
import zipfile

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from pyproj import Transformer
from scipy.io import netcdf_file

from landscapes import (
    CRS,
    TRANSFORM,
    centres,
    checked,
    factor_maps,
    hills,
    refusal,
    slipmap,
    write_raster,
    write_vector,
)
from slipmap import load_study

HEIGHTS = hills((60, 80))
ON_THE_GLOBE = (HEIGHTS, Affine(0.001, 0, 15.05, 0, -0.001, 45.2), "EPSG:4326")


@pytest.fixture
def months(tmp_path):
    """Month m has 100 m of rain."""
    axes = {"time": (range(12), "days since 2020-1-1"), "lat": (45 + np.arange(6) / 20, "degrees_north")}
    with netcdf_file(tmp_path / "rain.nc", "w") as file:
        for name, (values, units) in (axes | {"lon": (15 + np.arange(6) / 20, "degrees_east")}).items():
            file.createDimension(name, len(values))
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = values, units
        for name in ("precip", "snow"):
            file.createVariable(name, "f", ("time", "lat", "lon"))[:] = np.arange(100, 1300, 100)[:, None, None]
    return tmp_path / "rain.nc"


def test_time_steps_are_picked_or_joined_and_never_guessed(months):
    assert "12 steps" in refusal(dem=ON_THE_GLOBE, factors={"rain": f"{months}#precip"})
    factors = {step: f"{months}#precip:{step}" for step in ("3", "mean", "sum")}
    factors["range"] = {"low": f"{months}#precip:min", "high": f"{months}#precip:max"}
    maps, _ = factor_maps(dem=ON_THE_GLOBE, factors=factors)
    assert [maps[name][..., 9, 9].tolist() for name in factors] == [300, 650, 7800, [100, 1200]]


def test_a_gap_in_one_band_is_not_averaged_in(land, tmp_path):
    bands = np.stack([land.rain, land.rain + 10, np.where(land.rock == 10, -9999, land.rain + 50)])
    path = write_raster(tmp_path / "a.tif", bands)
    maps, _ = factor_maps(dem=land.dem, factors={"mean": f"{path}#mean", "sum": f"{path}#sum"})
    assert maps["mean"] == pytest.approx(land.rain + np.where(land.rock == 10, 5, 20))
    assert np.array_equal(np.isnan(maps["sum"]), land.rock == 10)


def test_tiles_of_several_bands(tmp_path):
    for at in (0, 40):
        bands = np.stack([HEIGHTS * 0, HEIGHTS])[..., at : at + 40]
        write_raster(tmp_path / f"tile{at}.tif", bands, TRANSFORM * Affine.translation(at, 0))
    (tmp_path / "._tile0.tif").write_bytes(b"\0\5\26\7 from macOS")
    (tmp_path / "tile0.tif.aux.xml").write_text("<PAMDataset/>")
    assert "2 bands" in refusal(dem=tmp_path / "*.tif")
    assert np.array_equal(factor_maps(dem=tmp_path / "*#2")[0]["elevation"], HEIGHTS)


def test_more_tiles_than_can_be_open_at_once(tmp_path):
    for row, col in np.ndindex(6, 8):
        part = HEIGHTS[10 * row : 10 * row + 10, 10 * col : 10 * col + 10]
        write_raster(tmp_path / f"{row}{col}.tif", part, TRANSFORM * Affine.translation(10 * col, 10 * row))
    assert np.array_equal(factor_maps(dem=tmp_path / "*.tif")[0]["elevation"], HEIGHTS)


def test_tiles_of_unlike_spacing_are_joined_at_the_finer(tmp_path):
    """As Copernicus has them on either side of 50° north."""

    def plane(width, west, north, shape):
        rows, cols = np.indices(shape) + 0.5
        heights = 9 * (west + cols * width) + 4 * (north - rows) + 500
        transform = Affine(width, 0, west, 0, -1, north)
        return heights.astype("float32"), Affine.translation(10, 50) * Affine.scale(1 / 3600) * transform, "EPSG:4326"

    write_raster(tmp_path / "north_east.tif", *plane(1.5, 59.25, 30.5, (30, 40)))
    write_raster(tmp_path / "north_west.tif", *plane(1.5, -0.75, 30.5, (30, 40)))
    write_raster(tmp_path / "south.tif", *plane(1, -0.5, 0.5, (30, 120)))
    heights = factor_maps(dem=tmp_path / "*.tif")[0]["elevation"]
    assert heights[:, :-1] == pytest.approx(plane(1, -0.5, 30.5, (60, 120))[0][:, :-1], abs=0.01)


def test_the_elevation_of_a_bag_is_the_only_sensible_band(tmp_path):
    source = write_raster(tmp_path / "a.tif", np.stack([-HEIGHTS, HEIGHTS / 500]), nodata=1e6)
    rasterio.shutil.copy(source, tmp_path / "survey.bag", driver="BAG")
    maps, said = factor_maps(bathymetry=tmp_path / "survey.bag")
    assert np.array_equal(maps["depth"], HEIGHTS) and any("'elevation' was read" in one for one in said)


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for folder, files in members.items():
            for file in files:
                archive.write(file, f"{folder}/{file.name}")
    return path


def test_rasters_and_tables_in_archives(land, tmp_path):
    (tmp_path / "dem.tif.gz").write_bytes(gzip.compress(land.dem.read_bytes()))
    with tarfile.open(tmp_path / "dem.tar.gz", "w:gz") as archive:
        archive.add(land.dem, "dem.tif")
    both = zipped(tmp_path / "both.zip", a=[land.dem, land.rainfall])
    for path in (
        zipped(tmp_path / "dem.zip", a=[land.dem]),
        tmp_path / "dem.tif.gz",
        tmp_path / "dem.tar.gz",
        f"{both}#dem.tif",
    ):
        assert np.array_equal(factor_maps(dem=path)[0]["elevation"], land.heights)
    assert "several files: 'a/dem.tif', 'a/rain.tif'" in refusal(dem=both)
    np.savetxt(tmp_path / "slides.csv", shapely.get_coordinates(land.points), delimiter=",")
    found, _ = checked(dem=land.dem, inventory=zipped(tmp_path / "slides.zip", a=[tmp_path / "slides.csv"]))
    assert found["landslides"]["used"] == 200
    assert not list(tmp_path.glob("*.properties"))


def test_an_srtm_tile_as_it_is_downloaded(tmp_path):
    with zipfile.ZipFile(tmp_path / "S04W080.SRTMGL3.hgt.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("S04W080.hgt", (np.indices((1201, 1201)).sum(axis=0) + 500).astype(">i2").tobytes())
    assert checked(dem=tmp_path / "S04W080.SRTMGL3.hgt.zip")[0]["input"]["shape"] == [1201, 1201]


def test_an_archive_past_the_limit_is_refused_unopened(land, tmp_path, monkeypatch):
    monkeypatch.setattr("slipmap.io.archives.MAX_UNPACKED_BYTES", 1000)
    assert "the limits for an archive" in refusal(dem=zipped(tmp_path / "dem.zip", a=[land.dem]))


def test_two_shapefiles_of_one_name_in_a_zip(land, tmp_path):
    parts = {}
    for year, points in (("y2005", land.points[:30]), ("y2010", land.points[30:])):
        (tmp_path / year).mkdir()
        write_vector(tmp_path / year / "slides.shp", points)
        parts[year] = list((tmp_path / year).iterdir())
    path = zipped(tmp_path / "slides.zip", **parts)
    assert "'y2005/slides.shp', 'y2010/slides.shp'" in refusal(dem=land.dem, inventory=path)
    assert checked(dem=land.dem, inventory=f"{path}#y2005/slides.shp")[0]["landslides"]["used"] == 30


def test_a_gpx_of_waypoints_alone(land, tmp_path):
    lon, lat = Transformer.from_crs(CRS, 4326, always_xy=True).transform(*shapely.get_coordinates(land.points).T)
    points = "".join(f'<wpt lat="{y}" lon="{x}"/>' for x, y in zip(lon, lat))
    (tmp_path / "a.gpx").write_text(f'<?xml version="1.0"?><gpx version="1.1" creator="a">{points}</gpx>')
    found, said = checked(dem=land.dem, inventory=tmp_path / "a.gpx")
    assert found["landslides"]["used"] == 200 and "'waypoints' is its only layer" in said


@pytest.mark.parametrize(("name", "driver"), [("lines.dxf", "DXF"), ("lines.sqlite", "SQLite"), ("a!b.shp", None)])
def test_a_vector_file_is_known_by_what_it_holds_also_in_an_odd_folder(land, tmp_path, name, driver):
    line = shapely.force_3d(shapely.linestrings(*centres([-5, 60, 140], [10, 80, 90])), 7)
    write_vector(tmp_path / name.replace("!", ""), [line], options={"driver": driver})
    files = list(tmp_path.iterdir())
    (folder := tmp_path / "new! data").mkdir()
    for file in files:
        file.rename(folder / file.name.replace("ab.", "a!b."))
    maps, _ = factor_maps(dem=land.dem, factors={"a": {"distance_to": folder / name}, "b": {"distance_to": land.road}})
    assert np.array_equal(maps["a"], maps["b"])


@pytest.mark.parametrize(("name", "driver"), [("dem.gpkg", "GPKG"), ("dem.txt", "AAIGrid")])
def test_a_raster_under_a_vectors_or_a_tables_suffix(land, tmp_path, name, driver):
    rasterio.shutil.copy(land.dem, tmp_path / name, driver=driver)
    assert factor_maps(dem=tmp_path / name)[0]["elevation"] == pytest.approx(land.heights)


def write_arcinfo_grid(folder, values):
    """Floats without compression, in one block."""
    folder.mkdir()
    height, width = values.shape
    header = bytearray(308)
    header[:8], header[16:20] = b"GRID1.2\0", struct.pack(">i", 2)
    header[256:272], header[288:] = struct.pack(">2d", 30, 30), struct.pack(">5i", 1, 1, width, 1, height)
    (folder / "hdr.adf").write_bytes(header)
    (folder / "dblbnd.adf").write_bytes(struct.pack(">4d", *TRANSFORM * (0, height), *TRANSFORM * (width, 0)))
    (folder / "sta.adf").write_bytes(struct.pack(">4d", values.min(), values.max(), 0, 0))
    block = struct.pack(">H", 2 * values.size) + values.astype(">f4").tobytes()
    for name, body in (("w001001.adf", block), ("w001001x.adf", struct.pack(">2i", 50, 2 * values.size))):
        start = struct.pack(">2i16xi72x", 9994, -1004, 50 + len(body) // 2)
        (folder / name).write_bytes(start + body)


def test_factors_are_named_after_their_folders_where_their_files_say_nothing(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", HEIGHTS)
    write_arcinfo_grid(tmp_path / "rain", hills(HEIGHTS.shape, 1))
    (tmp_path / "ndvi").mkdir()
    shutil.copy(write_raster(tmp_path / "a.tif", hills(HEIGHTS.shape, 2)), tmp_path / "ndvi/1.tif")
    factors = ["--factor", tmp_path / "rain/hdr.adf", "--factor", tmp_path / "ndvi/*.tif"]
    assert slipmap("map", dem, *factors, "--no-report", "--out", tmp_path / "out").exit_code == 0
    assert list(load_study(tmp_path / "out/study.toml").factors)[-2:] == ["rain", "ndvi"]


def test_files_of_the_same_ground_are_no_tiles(land, tmp_path):
    for month in (1, 2):
        write_raster(tmp_path / f"{month}.tif", land.rain * month)
    assert "cover the same ground" in refusal(dem=land.dem, factors={"rain": tmp_path / "*.tif"})


def test_an_archive_of_a_dem_and_its_vectors_gives_each_what_it_needs(land, tmp_path):
    boxes = shapely.buffer(land.points[:2], 3000)
    units = write_vector(tmp_path / "units.gpkg", boxes, rock=["a", "b"])
    path = zipped(tmp_path / "all #1.zip", z=[land.dem, land.slides, units])
    found, _ = checked(dem=path, inventory=f"{path}#slides.gpkg", factors={"rock": f"{path}#z/units.gpkg#rock"})
    assert found["landslides"]["used"] == 200 and found["factors"][-1]["classes"] == ["a", "b"]
