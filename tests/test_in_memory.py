"""An object in memory gives the same map as its file, and is left as it was."""

import io
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import rioxarray
import shapely
import xarray as xr
from affine import Affine
from rasterio.vrt import WarpedVRT

from areas import study_of
from landscapes import CRS, QUICK, TRANSFORM, centres, factor_maps, quiet_study, slipmap, write_raster
from slipmap import InputError, Study, check, load_study, map_susceptibility, open_result, predict, validate

ALL_TERRAIN = QUICK | {"terrain": None}


def same_rasters(first, second):
    assert first.files.keys() - {"change"} == second.files.keys() != set()
    for name in second.files:
        xr.testing.assert_identical(first.raster(name), second.raster(name))


def test_a_notebook_goes_from_a_data_array_and_a_geodataframe_to_a_data_array(land, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = centres(np.arange(130), np.arange(150))
    dem = xr.DataArray(land.heights, {"y": y, "x": x}).rio.write_crs(CRS)
    landslides = gpd.GeoDataFrame(geometry=land.points, crs=CRS).to_crs(4326)

    result = map_susceptibility(Study(dem=dem, inventory=landslides))
    score = result.raster("score")

    assert list(tmp_path.iterdir()) == [] and not score.variable._in_memory
    assert score.rio.crs == CRS and score.rio.transform() == TRANSFORM
    xr.align(score, dem, join="exact")
    assert np.array_equal(score, map_susceptibility(land.full_study(factors={})).raster("score"))
    assert "data:image" in result._repr_html_() and "cannot rerun" in result._repr_html_()


@pytest.fixture(scope="module")
def packed(land, tmp_path_factory):
    """A DEM with a scale, an offset and a hole, and the map that its file gives."""
    stored = np.round((land.heights - 900) * 10).astype(np.int16)
    stored[40:50, 60:80] = -1234
    path = write_raster(tmp_path_factory.mktemp("packed") / "dem.tif", stored, nodata=-1234)
    with rasterio.open(path, "r+") as dataset:
        dataset.scales, dataset.offsets = [0.125], [900]
    return path, map_susceptibility(land.study(dem=path, **ALL_TERRAIN))


def unpacked(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1, masked=True) * 0.125 + 900


RASTERS = {
    "DataArray": rioxarray.open_rasterio,
    "masked": lambda path: rioxarray.open_rasterio(path, masked=True),
    "scaled": lambda path: rioxarray.open_rasterio(path, mask_and_scale=True).squeeze(),
    "chunked": lambda path: rioxarray.open_rasterio(path, chunks=50),
    "south-up and transposed": lambda path: rioxarray.open_rasterio(path).sortby("y").transpose("x", "band", "y"),
    "Dataset": lambda path: xr.open_dataset(path, engine="rasterio"),
    "dataset": rasterio.open,
    "dataset in memory": lambda path: rasterio.open(io.BytesIO(path.read_bytes())),
    "masked array": lambda path: (unpacked(path), TRANSFORM, CRS),
    "array with options": lambda path: {
        "path": (unpacked(path).filled(-5)[None], TRANSFORM),
        "crs": 32633,
        "nodata": -5,
    },
}


@pytest.mark.parametrize("form", RASTERS)
def test_each_form_of_raster_gives_the_map_of_its_file(land, packed, form):
    same_rasters(
        map_susceptibility(land.study(dem=RASTERS[form](packed[0]), run={"tile_size": 48}, **ALL_TERRAIN)), packed[1]
    )


@pytest.mark.parametrize("form", ["DataArray", "dataset", "masked array"])
def test_objects_reach_other_processes(land, packed, form):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        same_rasters(
            map_susceptibility(land.study(dem=RASTERS[form](packed[0]), **ALL_TERRAIN), executor=pool), packed[1]
        )


@pytest.mark.parametrize("part", [np.s_[20:90, 35:], np.s_[::2, 1::3], np.s_[::-1, ::-1]])
def test_a_slice_lies_where_its_coordinates_say_and_not_its_stored_transform(land, part):
    dem = rioxarray.open_rasterio(land.dem).squeeze()[part]
    result = map_susceptibility(quiet_study(dem=dem, output={"report": False, "factors": True}))
    assert np.array_equal(result.raster("elevation").sel(x=dem.x, y=dem.y), dem)


def test_rotated_and_warped_rasters(land, tmp_path):
    path = write_raster(tmp_path / "turned.tif", land.heights, TRANSFORM * Affine.rotation(20))
    array = rioxarray.open_rasterio(path)
    assert np.array_equal(factor_maps(dem=array)[0]["aspect"], factor_maps(dem=path)[0]["aspect"])
    with pytest.raises(InputError, match="no longer fits"):
        factor_maps(dem=array[:, 10:, 10:])
    with rasterio.open(land.dem) as dataset, WarpedVRT(dataset, crs=4326, nodata=-1, resampling=1) as view:
        heights = view.read(1, masked=True).filled(np.nan)
        assert np.array_equal(factor_maps(dem=view)[0]["elevation"], heights, equal_nan=True)


def test_bands_are_picked_by_name_or_number_and_never_in_silence(data):
    path = data / "ecuador/ta.tif"
    array, wanted = rioxarray.open_rasterio(path), factor_maps(factors={"it": f"{path}#cprof"})[0]["it"]
    for given in ({"path": array, "field": "cprof"}, {"path": array, "field": 3}, array.sel(band=3)):
        assert np.array_equal(factor_maps(factors={"it": given})[0]["it"], wanted, equal_nan=True)
    with pytest.raises(InputError, match=r"<factors\.it: DataArray> has 5 bands: 'slope'"):
        factor_maps(factors={"it": array})


def test_balakot_in_memory_is_balakot_on_disk(data):
    def study(vector, raster):
        folder = data / "balakot"
        return quiet_study(
            dem=raster(folder / "AW3D30.tif"),
            inventory={"path": vector(folder / "landslides.shp"), "date": "Year_obs", "test_from": 2006},
            factors={
                "geology": {"path": raster(folder / "Geology.tif"), "kind": "categorical"},
                "cover": {"path": vector(folder / "Landcover.shp"), "field": "LANDCOVE_D"},
                "faults": {"distance_to": vector(folder / "Confirmed_faults.shp")},
            },
            **QUICK,
        )

    files, objects = (map_susceptibility(study(*how)) for how in ((str, str), (gpd.read_file, rioxarray.open_rasterio)))
    same_rasters(files, objects)
    assert files.tables == objects.tables and files.summary["validation"] == objects.summary["validation"]


@pytest.fixture(scope="module")
def from_csv(data):
    study = study_of("hongkong", validation=QUICK["validation"])
    return study, map_susceptibility(study).table("susceptibility")


@pytest.mark.parametrize("options", [{}, {"dtype": str}, {"dtype_backend": "numpy_nullable"}])
def test_a_data_frame_gives_the_scores_of_its_csv(from_csv, options):
    study, file = from_csv
    own = map_susceptibility(study.with_changes(table=pd.read_csv(study.table.path, **options))).table("susceptibility")
    pd.testing.assert_frame_equal(own, file, check_dtype=False)


def test_a_frame_with_gaps_categories_dates_and_an_index(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "serial": np.arange(80) * 2,
            "slope": np.where(np.arange(80) % 9, rng.uniform(0, 40, 80), np.nan),
            "rock": pd.Categorical(rng.choice(["shale", " Granite", None], 80)),
            "wet": rng.random(80) < 0.5,
            "date": pd.date_range("2020-01-01", periods=80),
            "label": np.arange(80) % 3 == 0,
        },
        pd.Index([f"S{at}" for at in range(80)], name="site"),
    )
    frame.to_csv(tmp_path / "sites.csv")
    file, own = (
        map_susceptibility(quiet_study(table=one, inventory={"label": "label"}, without=["serial"]))
        for one in (tmp_path / "sites.csv", frame)
    )
    assert list(own.study.factors) == ["slope", "rock", "wet"]
    assert own.files["susceptibility"].read_text() == file.files["susceptibility"].read_text()


def test_points_as_a_table_keep_their_crs(land, tmp_path):
    sites = gpd.GeoDataFrame({"label": np.arange(200) % 2}, geometry=land.points, crs=CRS).to_crs(3857)
    result = map_susceptibility(quiet_study(table=sites, dem=land.dem, inventory={"label": "label"}))
    rows, cols = rasterio.transform.rowcol(TRANSFORM, *shapely.get_coordinates(land.points).T)
    assert np.array_equal(result.samples["elevation"], land.heights[rows, cols])
    assert np.array_equal(result.samples["x"], sites.geometry.x)


def test_no_object_is_changed(land):
    heights = np.where(land.rock == 10, np.float32(-9999), land.heights)
    halves = gpd.GeoDataFrame({"seen": [1, 0]}, geometry=shapely.buffer(land.points[:2], 3000), crs=CRS).to_crs(4326)
    points = pd.DataFrame(shapely.get_coordinates(land.points), columns=["x", "y"]).assign(v=np.r_[-9999, :199.0])
    before = heights.copy(), halves.copy(), points.copy()
    inventory = {"path": points, "surveyed": {"path": halves, "field": "seen"}}
    factors = {"v": {"path": points.iloc[:50], "field": "v"}}
    map_susceptibility(
        quiet_study(dem=(heights, TRANSFORM, CRS), mask=halves.geometry, inventory=inventory, factors=factors)
    )
    assert np.array_equal(heights, before[0]) and halves.equals(before[1]) and points.equals(before[2])


def test_the_result_says_that_its_study_cannot_rerun_and_how_to_give_the_objects_again(land, tmp_path):
    feet, rock = (land.heights / 0.3048, TRANSFORM, CRS), rioxarray.open_rasterio(land.geology)
    factors = {"rock": {"path": rock, "kind": "ordinal", "effect": "increases"}}
    result = map_susceptibility(land.study(dem={"path": feet, "units": "ft"}, factors=factors))
    (note,) = (one for one in result.diagnostics if one.code == "in-memory")
    assert "'dem', 'factors.rock'" in note.message and "cannot rerun" in (result.folder / "study.toml").read_text()
    run = slipmap("map", result.folder / "study.toml", "--out", tmp_path)
    assert run.exit_code == 2 and run.output.count("was an object in memory") == 2
    again = load_study(result.folder / "study.toml").with_changes(dem=feet, factors={"rock": rock})
    same_rasters(map_susceptibility(again), result)
    same_rasters(predict(result, quiet_study(dem=feet)), result)  # The same object is the same ground.
    with pytest.raises(InputError, match="also needs 'rock'"):
        predict(open_result(result.folder), quiet_study(dem=feet))


def test_validate_takes_objects(land):
    result = map_susceptibility(land.study())
    files = validate(result.files["score"], land.slides, dem=land.dem)
    objects = validate(result.raster("score"), gpd.read_file(land.slides), dem=rioxarray.open_rasterio(land.dem))
    assert objects.summary["validation"] == files.summary["validation"]


def test_a_lazy_array_keeps_its_file_from_being_overwritten(land):
    result = map_susceptibility(land.study())
    with pytest.raises(InputError, match="is an input"):
        map_susceptibility(land.study(factors={"old": result.raster("score")}), result.folder, overwrite=True)


def test_faulty_objects_get_a_cause_and_a_cure(land):
    dem = rioxarray.open_rasterio(land.dem).squeeze(drop=True)
    with rasterio.open(land.dem) as closed:
        pass
    for given, words in (
        (closed, "is closed"),
        ((land.heights, TRANSFORM.to_gdal(), CRS), "Affine.from_gdal"),
        (dem.expand_dims(time=3), r"3 steps along 'time'"),
        (dem.isel(x=[0, 1, 2, 9, 20]), "not evenly spaced"),
        (xr.DataArray(land.heights, dims=("y", "x")), "no position on the ground"),
        (xr.DataArray(land.heights), "no dimension y"),
        (dem.astype(str), "real numbers"),
        (gpd.GeoDataFrame({"z": []}, geometry=[], crs=CRS), "has no rows"),
    ):
        assert re.search(words, "\n".join(check(Study(dem=given)).problems)), words
    with pytest.raises(InputError, match=r"\(array, transform, crs\)"):
        Study(dem=land.heights)
    with pytest.raises(InputError, match="is not a study"):
        map_susceptibility(dem)


def test_a_comparison_an_empty_slice_and_some_bands_of_a_dataarray(land, tmp_path):
    path = write_raster(tmp_path / "a.tif", np.stack([land.rain, land.heights, -land.rain]), nodata=-9999)
    bands = rioxarray.open_rasterio(path)
    dem = {"path": bands.sel(band=[2, 3]), "field": 2, "crs": bands.rio.crs}
    found = check(quiet_study(dem=dem, mask=bands.sel(band=2) > 1000)).found
    assert found["input"]["cells_mapped"] == (land.heights > 1000).sum() and found["factors"][0]["lowest"] >= 1000
    assert "has no cells" in check(quiet_study(dem=bands.sel(band=2, y=slice(0, 1e7)))).problems[0]


def test_a_folder_says_which_settings_of_an_object_do_not_pass_to_a_prediction(land):
    dem = rioxarray.open_rasterio(land.dem)
    folder = map_susceptibility(quiet_study(dem={"path": dem, "units": "ft"}, mask=land.geology)).folder
    assert any("'units', 'mask' did not apply" in one for one in predict(folder, quiet_study(dem=dem)).warnings)
