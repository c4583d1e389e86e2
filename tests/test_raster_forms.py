"""However a raster is saved, it gives the same values as the clean one, or a clear refusal."""

import os
import subprocess
import sys

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import netcdf_file

from landscapes import CRS, QUICK, TRANSFORM, centres, factor_maps, hills, read_raster, slipmap, write_raster
from slipmap import InputError, map_susceptibility

HEIGHTS = hills((40, 50)).round()
HOLE = np.zeros(HEIGHTS.shape, bool)
HOLE[:6, :9] = HOLE[20, 20] = True
LOWEST = np.finfo(np.float32).min


def holed(sentinel, dtype=np.float32):
    return np.where(HOLE, sentinel, HEIGHTS).astype(dtype)


def copied(driver, name):
    def write(folder):
        rasterio.shutil.copy(
            write_raster(folder / "source.tif", holed(-9999), nodata=-9999), folder / name, driver=driver
        )
        return folder / name.replace(".sdat", ".sgrd")

    return write


def scaled(folder):
    with rasterio.open(
        write_raster(folder / "a.tif", np.where(HOLE, 0, (HEIGHTS - 500) * 4).astype("uint16"), nodata=0), "r+"
    ) as dataset:
        dataset.scales, dataset.offsets = [0.25], [500]
    return folder / "a.tif"


def masked(folder):
    with rasterio.open(write_raster(folder / "a.tif", holed(1000)), "r+") as dataset:
        dataset.write_mask(~HOLE)
    return folder / "a.tif"


def in_feet(folder):
    with rasterio.open(write_raster(folder / "a.tif", holed(np.nan) / 0.3048), "r+") as dataset:
        dataset.units = ["ft"]
    return folder / "a.tif"


def xyz(folder):
    np.savetxt(folder / "a.xyz", np.column_stack([*centres(*np.nonzero(~HOLE)), HEIGHTS[~HOLE]]), "%.2f")
    return folder / "a.xyz"


def tiles(folder):
    write_raster(folder / "tile_a.tif", holed(-1)[:, :31], nodata=-1)
    write_raster(folder / "tile_b.tif", holed(-32768, "int16")[:25, 30:], TRANSFORM * Affine.translation(30, 0))
    write_raster(folder / "tile_c.tif", holed(np.nan)[25:, 30:], TRANSFORM * Affine.translation(30, 25))
    return folder / "tile_*.tif"


def plain(values, transform=TRANSFORM, crs=CRS, name="a.tif", **profile):
    return lambda folder: write_raster(folder / name, values, transform, crs, **profile)


FORMS = {
    "ascii": copied("AAIGrid", "a.asc"),
    "img": copied("HFA", "a.img"),
    "saga": copied("SAGA", "a.sdat"),
    "vrt": copied("VRT", "a.vrt"),
    "netcdf": copied("netCDF", "a.nc"),
    "xyz": xyz,
    "band": lambda folder: f"{write_raster(folder / 'a.tif', np.stack([holed(0) * 0, holed(np.nan)]))}#2",
    "tiles": tiles,
    "integers": plain(holed(-1, "int16"), nodata=-1),
    "scale and offset": scaled,
    "mask band": masked,
    "feet": in_feet,
    "feet in a compound CRS": plain(holed(np.nan) / 0.3048, crs="EPSG:32633+8228"),
    "south-up": plain(holed(np.nan)[::-1], TRANSFORM * Affine.translation(0, 40) * Affine.scale(1, -1)),
    "mirrored": plain(holed(np.nan)[:, ::-1], TRANSFORM * Affine.translation(50, 0) * Affine.scale(-1, 1)),
    "CRS without a code": plain(holed(np.nan), crs="+proj=tmerc +lon_0=15 +k=0.9996 +x_0=500000 +ellps=GRS80"),
    "no CRS": plain(holed(np.nan), crs=None),
    "limit with another tag": plain(holed(LOWEST), nodata=-3.4028230607370965e38),
    "untagged -9999": plain(holed(-9999)),
    "untagged -32768": plain(holed(-32768, "int16")),
    "wrong tag": plain(holed(-9999), nodata=-32768),
    "collar of zeros": plain(holed(0)),
    "awkward name": plain(holed(np.nan), name="día 高程 #1 [a].TIF"),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    dem = write_raster(tmp_path_factory.mktemp("clean") / "dem.tif", holed(np.nan))
    return dem, factor_maps(dem=dem)[0]


@pytest.mark.parametrize("form", FORMS)
def test_a_dem(form, clean, tmp_path):
    maps, notes = factor_maps(dem=FORMS[form](tmp_path))
    for name in ("elevation", "slope", "relief"):
        assert maps[name] == pytest.approx(clean[1][name], abs=1e-3, nan_ok=True)
    assert any("read as no data" in note for note in notes) == (form.split()[0] in ("untagged", "wrong", "collar"))


@pytest.mark.parametrize("form", [form for form in FORMS if "feet" not in form and "collar" not in form])
def test_a_factor(form, clean, tmp_path):
    maps, _ = factor_maps(dem=clean[0], factors={"it": {"path": FORMS[form](tmp_path)}})
    assert np.array_equal(maps["it"], holed(np.nan), equal_nan=True)


def test_extents_that_differ_by_rounding_are_not_resampled(clean, tmp_path):
    nudged = Affine(30.000001, 0, 500_000.04, 0, -29.999999, 4_999_999.97)
    maps, _ = factor_maps(dem=clean[0], factors={"it": {"path": write_raster(tmp_path / "a.tif", HEIGHTS, nudged)}})
    assert np.array_equal(maps["it"], HEIGHTS)


def test_a_rotated_factor(clean, tmp_path):
    turned = write_raster(tmp_path / "a.tif", HEIGHTS.T, TRANSFORM * Affine(0, 1, 0, 1, 0, 0))
    assert factor_maps(dem=clean[0], factors={"it": {"path": turned}})[0]["it"] == pytest.approx(HEIGHTS, abs=1e-3)


def test_a_filler_is_masked_before_it_is_resampled(clean, tmp_path):
    shifted = write_raster(tmp_path / "a.tif", holed(-9999), TRANSFORM * Affine.translation(0.3, 0.3))
    assert np.nanmin(factor_maps(dem=clean[0], factors={"it": {"path": shifted}})[0]["it"]) >= HEIGHTS.min()


def test_9999_among_the_depths_of_a_trench_is_data(tmp_path):
    trench = HEIGHTS - HEIGHTS[20, 20] - 9999
    assert np.array_equal(factor_maps(bathymetry=write_raster(tmp_path / "a.tif", trench))[0]["depth"], -trench)


def test_netcdf_as_gebco_writes_it(tmp_path):
    with netcdf_file(tmp_path / "gebco.nc", "w") as file:
        for name, units, values in (
            ("lat", "degrees_north", 54 + np.arange(40) / 240),
            ("lon", "degrees_east", 3 + np.arange(50) / 240),
        ):
            file.createDimension(name, len(values))
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = values, units
        file.createVariable("elevation", "h", ("lat", "lon"))[:] = -HEIGHTS[::-1]
    assert np.array_equal(factor_maps(bathymetry=tmp_path / "gebco.nc")[0]["depth"], HEIGHTS)


@pytest.mark.parametrize("west", [-70.025, -0.025])
def test_a_global_factor_from_0_to_360_also_across_its_seam(west, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", HEIGHTS, Affine(0.001, 0, west, 0, -0.001, 45), "EPSG:4326")
    degrees = np.tile(np.arange(360, dtype="int16"), (180, 1))
    world = write_raster(tmp_path / "world.tif", degrees, Affine(1, 0, 0, 0, -1, 90), "EPSG:4326")
    maps, _ = factor_maps(dem=dem, factors={"it": {"path": world, "kind": "ordinal"}})
    assert np.array_equal(maps["it"][7], np.floor(west + (np.arange(50) + 0.5) / 1000) % 360)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (plain(HEIGHTS, Affine(0.001, 0, 15, 0, -0.001, 45), None), "look like degrees"),
        (plain(HEIGHTS, crs="EPSG:4326"), "cannot be"),
        (plain(np.stack([HEIGHTS] * 3)), "3 bands"),
        (plain(HEIGHTS * 0 + 5), "5 everywhere"),
        (plain(HEIGHTS * np.nan), "no data"),
        (plain((HEIGHTS // 40).astype("uint8")), "classes and not heights"),
        (plain(HEIGHTS * 100), "beyond any height"),
        (plain((HEIGHTS - 800) * 15), "steeper than"),
    ],
)
def test_a_dem_that_makes_no_sense(write, words, tmp_path):
    with pytest.raises(InputError, match=words):
        factor_maps(dem=write(tmp_path))


def test_a_file_that_is_cut_short(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", HEIGHTS)
    dem.write_bytes(dem.read_bytes()[:3000])
    with pytest.raises(InputError, match=r"dem\.tif cannot be read"):
        factor_maps(dem=dem)


@pytest.mark.usefixtures("without_figures")
def test_tiles_on_the_command_line_and_tiles_without_a_crs(tmp_path):
    paths = sorted(tiles(tmp_path).parent.glob("tile_*"))
    assert slipmap("map", *paths, "--out", tmp_path / "out").exit_code == 0
    again = map_susceptibility(tmp_path / "out/study.toml")
    assert np.array_equal(read_raster(again.files["susceptibility"]) == 0, HOLE)
    write_raster(paths[1], HEIGHTS, crs=None)
    assert "Only some tiles" in slipmap("check", *paths).output


def test_the_proj_data_of_another_gis_is_ignored(land, tmp_path):
    (tmp_path / "proj.db").write_bytes(b"of another version")
    stale = dict.fromkeys(("PROJ_LIB", "PROJ_DATA", "GDAL_DATA"), str(tmp_path))
    command = [sys.executable, "-m", "slipmap", "map", land.dem, "--inventory", land.slides, "--out", tmp_path / "out"]
    run = subprocess.run(command, env=os.environ | stale, capture_output=True, text=True)
    assert run.returncode == 0 and "proj" not in run.stderr.lower()
    with rasterio.open(tmp_path / "out/score.tif") as dataset:
        assert dataset.crs == CRS


@pytest.fixture(scope="module", params=["ensemble", "ocure"])
def original(land, request):
    quick = QUICK | {"terrain": None, "model": {"method": request.param, "sample_size": 2000}}
    return quick, map_susceptibility(land.study(**quick))


@settings(max_examples=5)
@given(seed=st.integers(0, 10**6))
def test_flipping_retiling_recoding_and_renumbering_leave_the_map(land, original, tmp_path_factory, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("changed")

    def saved(name, values, dtypes):
        down, across = rng.choice([1, -1], 2)
        flip = Affine.translation(150 * (across < 0), 130 * (down < 0)) * Affine.scale(across, down)
        block = int(rng.choice([16, 48, 256]))
        profile = {
            "tiled": True,
            "blockxsize": block,
            "blockysize": block,
            "compress": rng.choice(["lzw", "deflate", "none"]),
        }
        return write_raster(
            folder / name, values[::down, ::across].astype(rng.choice(dtypes)), TRANSFORM * flip, **profile
        )

    codes = rng.choice(200, 4, replace=False)[land.rock // 10]
    factors = {
        "geology": {"path": saved("rock.tif", codes, ["uint8", "int32", "float32"]), "kind": "categorical"},
        "rain": {"path": saved("rain.tif", land.rain, ["float32", "float64"])},
    }
    quick, before = original
    after = map_susceptibility(
        land.study(dem=saved("dem.tif", land.heights, ["float32", "float64"]), factors=factors, **quick)
    )
    assert read_raster(after.files["score"]) == pytest.approx(read_raster(before.files["score"]), rel=1e-4)
    assert np.array_equal(read_raster(after.files["susceptibility"]), read_raster(before.files["susceptibility"]))
