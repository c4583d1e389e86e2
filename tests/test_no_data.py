"""No data is known by its shape and its distance from the rest, whatever its value."""

import re

import numpy as np
import pytest
import rasterio.shutil
import rioxarray
import shapely
from affine import Affine
from hypothesis import example, given
from hypothesis import strategies as st
from rasterio.vrt import WarpedVRT
from rasterio.warp import Resampling, reproject
from scipy.ndimage import distance_transform_edt

import landscapes
import slipmap
from landscapes import (
    CRS,
    TRANSFORM,
    centres,
    checked,
    factor_maps,
    hills,
    quiet_study,
    refusal,
    write_raster,
    write_table,
    write_vector,
)
from slipmap.io.nodata import is_cap

HEIGHTS = hills((90, 110))
ROWS, COLS = np.indices(HEIGHTS.shape)
SHAPES = {
    "catchment": np.hypot(ROWS - 45, (COLS - 55) * 0.8) > 43 + 4 * np.sin(COLS / 4),
    "margin": COLS < 30,
    "one column": COLS == 109,
    "corners": np.abs(ROWS - 45) + np.abs(COLS - 55) > 80,
    "with a hole": (np.hypot(ROWS - 45, COLS - 55) > 40) | (np.hypot(ROWS - 40, COLS - 50) < 9),
}
CLASSES = np.digitize(hills(HEIGHTS.shape, 1), [950, 1000, 1050]) + 1


def read_as_dem(values, study=(), **options):
    maps, said = factor_maps(dem={"path": (values, TRANSFORM, CRS), **options}, terrain=["elevation"], **dict(study))
    return maps["elevation"], " ".join(said)


def read_as_factor(values, kind=None, **options):
    factors = {"it": {"path": (values, TRANSFORM, CRS), "kind": kind, **options}}
    return factor_maps(dem=(HEIGHTS, TRANSFORM, CRS), factors=factors)[0]["it"]


def read_after_question(read, *arguments):
    """Return what `read` gives unasked or, if it asks about no data, once that is confirmed."""
    try:
        return read(*arguments)
    except slipmap.InputError as error:
        assert {(each.code, each.setting) for each in error.diagnostics} == {("ambiguous-input", "nodata")}
    return read(*arguments, repair=True)


@given(
    shape=st.sampled_from(sorted(SHAPES)),
    value=st.one_of(st.integers(-12_000, 12_000), st.sampled_from([0, -1, -8888, 255, -0.5, 1000.25])),
    lowest=st.sampled_from([2.0, 40.0, 800.0]),
    relief=st.sampled_from([0.02, 1.0]),
)
@example(shape="catchment", value=1000.25, lowest=800.0, relief=1.0)
def test_any_collar_value_gives_the_clean_dem_and_the_clean_factor(shape, value, lowest, relief):
    ground = (HEIGHTS - HEIGHTS.min()) * np.float32(relief) + np.float32(lowest)
    clipped, clean = (np.where(SHAPES[shape], np.float32(one), ground) for one in (value, np.nan))
    is_cliff = np.abs(ground - value).min() > 100
    found, said = read_as_dem(clipped) if is_cliff else read_after_question(read_as_dem, clipped)
    assert np.array_equal(found, clean, equal_nan=True) and f"({SHAPES[shape].sum():,} cells)" in said
    if not is_cap(value, [ground.min(), ground.max()]):  # In a factor, that is a default.
        assert np.array_equal(read_after_question(read_as_factor, clipped, "numeric"), clean, equal_nan=True)


@pytest.mark.parametrize("value", [0, -1, 99, 255])
@pytest.mark.parametrize("kind", ["categorical", "ordinal"])
def test_a_collar_round_classes(value, kind):
    classes = np.where(SHAPES["catchment"], value, CLASSES).astype("int16")
    with pytest.raises(slipmap.InputError, match=f'"nodata": "{value}"'):
        read_as_factor(classes, kind)
    assert np.array_equal(np.isnan(read_as_factor(classes, kind, nodata=value)), SHAPES["catchment"])
    assert not np.isnan(read_as_factor(classes, kind, nodata="none")).any()


@pytest.mark.parametrize(
    "classes",
    [
        COLS // 40,
        (ROWS > 45) * 2 + (COLS > 55),
        np.minimum(np.hypot(ROWS - 45, COLS - 55) // 10, 4).astype(int) % 4,
        np.where(np.hypot(ROWS - 45, COLS - 55) >= 30, 99, np.hypot(ROWS - 45, COLS - 55).astype(int) // 10),
        np.where((ROWS % 9 < 3) & (COLS % 9 < 3) & ~SHAPES["corners"] & (ROWS > 5) & (COLS > 5), CLASSES, 7),
    ],
    ids=["stripes", "quarters", "buffers in 0", "buffers in 99", "clearings in a forest"],
)
def test_a_class_at_the_edge_is_no_collar(classes):
    assert not np.isnan(read_as_factor(classes.astype("int16"), "categorical")).any()


def test_a_sea_at_0_is_not_land_but_a_lake_and_a_polder_are():
    shore = np.maximum(HEIGHTS - 1000 + 8 * (COLS - 40), 0).astype("float32")
    sea, said = read_as_dem(shore)
    assert np.isnan(sea[:, :10]).all() and not np.isnan(sea[shore > 0]).any() and "the sea" in said
    banks = np.where(COLS < 30, 372, 374 + HEIGHTS / 100 - 10).astype("float32")
    below_sea_level = ((HEIGHTS - 1000) / 8).round()
    for ground in (shore + 372, shore - 2, banks, below_sea_level):
        found, said = read_as_dem(ground)
        assert np.array_equal(found, ground) and "no data" not in said
    assert np.array_equal(read_as_dem(shore, nodata="none")[0], shore)


@pytest.mark.parametrize("decimals", [0, 1])
def test_rounded_plain_at_0_is_asked_about(decimals):
    plain = np.maximum(HEIGHTS - 1000 + 8 * (COLS - 40), 0).round(decimals).astype("float32")
    assert "the sea or a level plain" in refusal(dem=(plain, TRANSFORM, CRS))
    assert np.array_equal(read_as_dem(plain, nodata="none")[0], plain)


def test_round_fill_value_far_from_a_factor_is_no_cap():
    rain = np.where(SHAPES["catchment"], np.nan, HEIGHTS + 500)
    assert np.array_equal(np.isnan(read_as_factor(np.nan_to_num(rain, nan=1e20), "numeric")), SHAPES["catchment"])
    for value in (8888, 9000):
        with pytest.raises(slipmap.InputError, match=f'"nodata": "{value}"'):
            read_as_factor(np.nan_to_num(rain, nan=value), "numeric")


def test_classes_that_a_reprojection_interpolated_are_asked_about(data, tmp_path):
    with rasterio.open(data / "balakot/Geology.tif") as source:
        warped = WarpedVRT(source, crs="EPSG:4326", resampling=Resampling.bilinear)
        rasterio.shutil.copy(warped, tmp_path / "geology.tif")
    layer = {"path": tmp_path / "geology.tif", "kind": "categorical"}
    assert "9 solid classes" in refusal(dem=data / "balakot/AW3D30.tif", factors={"geology": layer})


COAST = (HEIGHTS - 1000 + 16 * (COLS - 55)).astype("float32")


def test_the_seabed_beside_land_is_not_mapped_as_land():
    found, said = read_as_dem(COAST)
    assert np.array_equal(found, np.where(COAST < 0, np.nan, COAST), equal_nan=True) and "taken for the sea" in said
    assert "--bathymetry --positive up" in said
    assert int(re.search(r"about (\d+)% of it", said)[1]) == pytest.approx(100 * np.mean(COAST < 0), abs=2)
    assert np.array_equal(np.isnan(read_as_dem(COAST / np.float32(0.3048), units="ft")[0]), COAST < 0)
    assert not np.isnan(read_as_dem(COAST, {"all_land": True})[0]).any()
    for options in ({"nodata": "none"}, {"repair": False}):  # These answer other questions.
        assert np.array_equal(read_as_dem(COAST, **options)[0], found, equal_nan=True)


def test_shallow_sea_beside_land_is_asked_about():
    shallow = (COAST / 4, TRANSFORM, CRS)
    assert "--all-land" in refusal(dem=shallow)
    assert np.array_equal(factor_maps(dem=shallow, all_land=True)[0]["elevation"], COAST / 4)
    assert np.array_equal(np.isnan(read_as_dem(COAST / 4, {"has_sea": True})[0]), COAST < 0)
    assert "--has-sea" in refusal(dem={"path": shallow, "repair": True})
    checked(dem=shallow, mask=((COAST > 0).astype("uint8"), TRANSFORM, CRS))


def test_a_spike_does_not_turn_a_polder_into_sea():
    polder = (HEIGHTS - 1000) / 8
    polder[40, 50] = -600
    assert not np.isnan(np.delete(read_as_dem(polder)[0], 40, axis=0)).any()


def test_a_dem_wholly_below_sea_level_must_say_what_it_is():
    assert "--bathymetry" in refusal(dem=(HEIGHTS - 1500, TRANSFORM, CRS))
    assert np.array_equal(read_as_dem(HEIGHTS - 1500, {"all_land": True})[0], HEIGHTS - 1500)


def test_all_land_keeps_the_ground_below_0_and_still_finds_its_filler(tmp_path):
    low = np.where(COLS < 5, -9999, HEIGHTS - 1500).astype("float32")
    dem = write_raster(tmp_path / "dem.tif", low)
    assert "--all-land" in refusal(dem=dem)
    assert landscapes.slipmap("map", dem, "--all-land", "--no-report", "--out", tmp_path / "map").exit_code == 0
    for result in (slipmap.open_result(tmp_path / "map"), slipmap.predict(tmp_path / "map", quiet_study(dem=dem))):
        assert np.array_equal(np.isnan(result.raster("score")), COLS < 5)


def tagged(path, description="", crs=CRS, **tags):
    with rasterio.open(write_raster(path, DEPTHS, crs=crs), "r+") as dataset:
        dataset.set_band_description(1, description)
        dataset.update_tags(1, **tags)
    return path


def as_netcdf(path):
    rasterio.shutil.copy(tagged(path, NETCDF_VARNAME="depth"), path.with_suffix(".nc"), driver="netCDF")
    return path.with_suffix(".nc")


def as_soundings(path):
    x, y = centres(ROWS.ravel(), COLS.ravel())
    return {"path": write_table(path.with_suffix(".csv"), x=x, y=y, Depth_m=DEPTHS.ravel()), "crs": CRS}


DEPTHS = ((HEIGHTS - HEIGHTS.min()) / 10 + 5).astype("float32")
SAID_TO_BE_DEPTHS = {
    "vertical CRS": lambda path: tagged(path, crs=f"{CRS}+5715"),
    "positive": lambda path: tagged(path, positive="down"),
    "standard name": lambda path: tagged(path, standard_name="sea_floor_depth_below_geoid"),
    "band": lambda path: tagged(path, "Depth (m)"),
    "joined words": lambda path: tagged(path, "WaterDepths"),
    "long name": lambda path: tagged(path, "h", long_name="bathymetry at RHO-points"),
    "file": lambda path: tagged(path.with_name("bathy_10m.tif")),
    "tiles": lambda path: tagged(path, positive="down").with_name("*.tif"),
    "NetCDF": as_netcdf,
    "DataArray": lambda path: rioxarray.open_rasterio(tagged(path, positive="down")),
    "named DataArray": lambda path: rioxarray.open_rasterio(tagged(path)).rename("depth"),
    "soundings": as_soundings,
}


@pytest.mark.parametrize("form", SAID_TO_BE_DEPTHS)
def test_what_calls_itself_depth_is_not_mapped_upside_down_as_land(tmp_path, form):
    layer = SAID_TO_BE_DEPTHS[form](tmp_path / "bed.tif")
    assert "says that it holds depths" in refusal(dem=layer)
    assert factor_maps(bathymetry=layer)[0]["depth"] == pytest.approx(DEPTHS, abs=1e-3)
    assert factor_maps(dem=layer, all_land=True)[0]["elevation"] == pytest.approx(DEPTHS, abs=1e-3)


@pytest.mark.parametrize(
    "said",
    [
        {"description": "elevation", "crs": f"{CRS}+5714", "standard_name": "surface_altitude"},
        {"description": "Elevation (32 bit depth)"},
        {"description": "DEM from depth maps"},
        {"description": "Bathymetry and land", "positive": "up"},
    ],
)
def test_what_calls_itself_height_is_land(tmp_path, said):
    assert np.array_equal(factor_maps(dem=tagged(tmp_path / "Bathurst.tif", **said))[0]["elevation"], DEPTHS)


def test_mountains_in_a_grid_of_depths_are_not_taken_for_the_sea(tmp_path):
    assert "its vertical CRS says" in refusal(dem=write_raster(tmp_path / "coast.tif", COAST, crs=f"{CRS}+5715"))


def test_the_flag_makes_a_study_files_dem_a_seabed(tmp_path):
    tagged(tmp_path / "bed.tif", positive="down")
    (study := tmp_path / "study.toml").write_text('dem = "bed.tif"')
    assert "(--bathymetry)" in landscapes.slipmap("check", study).output
    assert "read as depth below the water" in landscapes.slipmap("check", study, "--bathymetry").output


def test_soundings_that_are_taken_for_sites_get_their_remedy(tmp_path):
    verdict = slipmap.map_susceptibility(
        quiet_study(table=as_soundings(tmp_path / "bed"), model={"clusters": 3})
    ).verdict
    assert verdict.endswith("If the rows are soundings, add --bathymetry.")


def test_a_wide_sea_with_one_small_deep_is_left_out():
    coast = np.where(COAST < 0, COAST * np.float32(450 / -np.quantile(COAST, 0.008)), COAST)
    assert np.array_equal(np.isnan(read_as_dem(coast)[0]), COAST < 0)


@pytest.mark.parametrize("is_sea_mapped", [False, True])
def test_an_assessment_reads_the_coast_as_its_map_did(tmp_path, is_sea_mapped):
    dem = {"path": write_raster(tmp_path / "dem.tif", COAST)} | ({"nodata": "none"} if is_sea_mapped else {})
    folder = slipmap.map_susceptibility(quiet_study(dem=dem), tmp_path / "map").folder
    # An earlier release mapped the sea as land without being told to.
    saved = folder / "study.toml"
    saved.write_text(saved.read_text().replace('nodata = "none"', ""))
    road = write_vector(tmp_path / "road.gpkg", [shapely.linestrings(*centres([45, 45], [5, 105]))])
    assert "no-reasons" not in [one.code for one in slipmap.assess(folder, road).diagnostics]


def test_true_zeros_of_a_factor_survive_its_collar_of_zeros():
    river = np.abs(ROWS - 0.7 * COLS - 5 * np.sin(COLS / 5)) < 0.6
    distance = (30 * distance_transform_edt(~river)).astype("float32")
    found = read_as_factor(np.where(SHAPES["catchment"], 0, distance), repair=True)
    assert np.isnan(found[SHAPES["catchment"]]).mean() > 0.99
    assert np.mean(found[river & ~SHAPES["catchment"]] == 0) > 0.9


def test_constant_patches_and_flat_aspects_are_data():
    patches = np.random.default_rng(0).uniform(0, 3, (9, 11)).astype("float32").repeat(10, 0).repeat(10, 1)
    aspect = np.where(SHAPES["margin"], -1, HEIGHTS % 360).astype("float32")
    assert not np.isnan(read_as_factor(patches)).any() and not np.isnan(read_as_factor(aspect, "circular")).any()


@pytest.mark.parametrize("collar", [0, -1, 700])
def test_the_collars_of_overlapping_tiles_hide_no_ground(tmp_path, collar):
    low = HEIGHTS - HEIGHTS.min() + 3
    write_raster(tmp_path / "a.tif", np.where(COLS + ROWS / 5 < 62, low, collar)[:, :85].astype("float32"))
    east = np.where(COLS + ROWS / 5 > 58, low, collar)[:, 25:].astype("float32")
    write_raster(tmp_path / "b.tif", east, TRANSFORM * Affine.translation(25, 0))
    assert np.array_equal(factor_maps(dem=tmp_path / "*.tif")[0]["elevation"], low)


def test_a_collar_across_the_blocks_of_a_large_tiled_file(tmp_path):
    outside = np.hypot(*(np.indices((1100, 2300)) - [[[550]], [[1150]]]) / [[[1]], [[2]]]) > 540
    ground = np.tile(HEIGHTS - 700, (13, 21))[:1100, :2300]
    path = write_raster(tmp_path / "a.tif", np.where(outside, 1, ground), tiled=True, blockxsize=512, blockysize=512)
    assert checked(dem=path)[0]["input"]["cells_mapped"] == (~outside).sum()


@pytest.mark.parametrize(("value", "is_missing"), [(-8888, True), (9999, True), (-1, False), (0, False)])
def test_an_unusual_sentinel_in_a_column(tmp_path, value, is_missing):
    depth = np.r_[np.random.default_rng(0).uniform(0, 40, 97), [value] * 3]
    (found,) = checked(table=write_table(tmp_path / "a.csv", thickness=depth, x=range(100), y=depth * 0))[0]["factors"]
    assert found["lowest"] >= 0 and found["highest"] < 41 if is_missing else found["lowest"] == value


@pytest.mark.parametrize("rows", [255, 256, 257])
def test_a_rim_on_the_border_between_two_blocks(tmp_path, rows):
    ground = np.tile(HEIGHTS - HEIGHTS.min() + 3, (12, 10))[:1024, :1024]
    ground[:rows] = -1
    path = write_raster(tmp_path / "a.tif", ground, tiled=True)
    assert checked(dem=path)[0]["input"]["cells_mapped"] == (1024 - rows) * 1024


@pytest.mark.parametrize("resampling", [Resampling.bilinear, Resampling.cubic])
@pytest.mark.parametrize(("value", "tag"), [(0, None), (-9999, None), (-9999, -9999)])
def test_a_collar_that_warping_has_blurred_goes_with_its_rim(resampling, value, tag):
    ground, outside = hills((200, 200)), np.hypot(*(np.indices((200, 200)) - 100)) > 90
    turned, options = TRANSFORM * Affine.rotation(3), {"src_crs": CRS, "dst_crs": CRS, "resampling": resampling}
    clipped, clean = np.zeros((2, 200, 200), "float32")
    for source, target in ((np.where(outside, value, ground), clipped), (ground, clean)):
        reproject(source.astype("float32"), target, TRANSFORM, dst_transform=turned, **options)
    layer = {"path": (clipped, turned, CRS), "nodata": tag}
    maps, said = factor_maps(dem=layer, factors={"it": layer | {"repair": True}})
    for found in (maps["elevation"], maps["it"]):
        assert found[~np.isnan(found)] == pytest.approx(clean[~np.isnan(found)], abs=0.5)
        assert (~np.isnan(found)).sum() > 0.75 * (~outside).sum()
    assert "resampling has blurred" in " ".join(said)


def test_factors_with_steps_of_their_own_keep_their_constant_areas():
    patches, noise = hills(HEIGHTS.shape, 3), hills(HEIGHTS.shape, 4) - 1000
    forest = np.where(patches > 1000, 60 + noise / 10, 0)
    towns = np.where(patches > 1050, np.exp(3 + noise / 60), 0)
    capped = np.where(patches > 1000, 1.5 + noise / 400, 10)
    for values in (forest, towns, capped, 30 * distance_transform_edt(patches > 990)):
        assert np.array_equal(read_as_factor(values.astype("float32")), values.astype("float32"))


def test_a_polder_behind_a_winding_dike_is_ground():
    polder = np.where(COLS + 6 * np.sin(ROWS / 5) < 30, -2, 1 + (HEIGHTS - HEIGHTS.min()) / 100).astype("float32")
    assert np.array_equal(read_as_dem(polder)[0], polder)
