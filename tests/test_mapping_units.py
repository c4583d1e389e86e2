"""Slope units, the user's polygons, and polygon layers as the input."""

import subprocess

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.ndimage import label
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from areas import study_of
from landscapes import CELL, NORTH, WEST, hills, quiet_study, read_raster, slipmap, write_raster, write_vector
from slipmap import InputError, Study, assess, check, map_susceptibility, open_result, predict

pytestmark = pytest.mark.usefixtures("without_resamples", "without_charts")

SLOPE_UNITS = {"slope_units": True, "report": False, "reach": False}


def units_of(tmp_path, heights, **output):
    dem = {"path": write_raster(tmp_path / "dem.tif", heights.astype("f4")), "nodata": "none"}
    result = map_susceptibility(Study(dem=dem, output=SLOPE_UNITS | output))
    return read_raster(result.folder / "units.tif"), result


def squares(side, shape=(130, 150)):
    rows, cols = np.mgrid[: shape[0] : side, : shape[1] : side].reshape(2, -1)
    return shapely.box(
        WEST + cols * CELL, NORTH - (rows + side) * CELL, WEST + (cols + side) * CELL, NORTH - rows * CELL
    )


def test_balakots_units_face_one_way_better_than_those_of_grass(data, gdaldem, tmp_path):
    dem = data / "balakot/AW3D30.tif"
    result = map_susceptibility(Study(dem=dem, output=SLOPE_UNITS))
    subprocess.run([gdaldem, "aspect", "-q", "-compute_edges", dem, tmp_path / "aspect.tif"], check=True)
    aspects = read_raster(tmp_path / "aspect.tif")

    def variance(units):
        is_known = (units > 0) & (aspects >= 0)
        sums = (np.bincount(units[is_known], part(np.radians(aspects[is_known]))) for part in (np.sin, np.cos))
        return 1 - np.hypot(*sums).sum() / is_known.sum()

    units = read_raster(result.folder / "units.tif")
    assert variance(read_raster(data / "slope-units/balakot_reference.tif")) == pytest.approx(0.158, abs=0.001)
    assert variance(units) < 0.14 and units.max() <= 1454 and (units > 0).mean() > 0.99
    assert np.bincount(units.ravel())[1:].min() * 28.6**2 > 40_000


@pytest.mark.parametrize("seed", range(3))
def test_each_unit_is_one_polygon_of_about_the_size_that_was_asked_for(tmp_path, seed):
    heights = hills((150, 170), seed)
    heights[60:70, 40:90] = np.nan
    units, result = units_of(tmp_path, heights, unit_size_ha=15)
    polygons = geopandas.read_file(result.folder / "units.gpkg")
    sizes = np.bincount(units.ravel())[1:] * CELL**2
    assert polygons.unit.tolist() == list(range(1, units.max() + 1)) and polygons.area.values == pytest.approx(sizes)
    assert polygons.is_valid.all() and all(label(units == one)[1] == 1 for one in polygons.unit)
    assert sizes.mean() == pytest.approx(150_000, 0.1) and sizes.min() >= 15_000 and not units[np.isnan(heights)].any()


def test_no_unit_crosses_a_ridge_or_a_valley(tmp_path):
    rows, cols = np.indices((120, 160))
    units = units_of(tmp_path, 500 + 15 * np.abs((cols + 0.5) % 40 - 20) + rows, unit_size_ha=40)[0]
    for unit in range(1, units.max() + 1):
        assert np.bincount(cols[units == unit] // 20).max() > 0.85 * np.sum(units == unit)


@pytest.mark.parametrize("noise", [0, 0.3, 2.5])
def test_a_plain_is_in_no_unit(tmp_path, noise):
    cols = np.arange(220)
    heights = 1000 + (hills((120, 220)) - 700) * np.clip((100 - cols) / 20, 0, 1) - 0.3 * cols
    units, result = units_of(tmp_path, heights + np.random.default_rng(0).normal(0, noise, heights.shape))
    assert not units[:, 108:].any() and (units[:, :90] > 0).mean() > 0.98
    assert any("is plain" in one for one in result.warnings)


def test_gullies_whose_sides_cancel_out_are_no_plain(tmp_path):
    rows, cols = np.indices((90, 90))
    assert units_of(tmp_path, 500 + 20 * np.sin(cols * 2 * np.pi / 5) + 0.2 * rows)[0].all()


def test_a_map_that_is_all_plain_says_so(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", hills((60, 60)) / 100)
    result = map_susceptibility(Study(dem=dem, output=SLOPE_UNITS))
    assert "units" not in result.files and any("no slope units" in one for one in result.warnings)


def test_units_do_not_depend_on_the_tiles_and_a_prediction_gives_the_same(land):
    first = map_susceptibility(land.study(output=SLOPE_UNITS))
    again = predict(first, quiet_study(dem=land.dem, output=SLOPE_UNITS, run={"tile_size": 37, "workers": 1}))
    own, predicted = (geopandas.read_file(one.folder / "units.gpkg") for one in (first, again))
    assert own.geom_equals(predicted).all() and own.level.equals(predicted.level)
    assert predicted.expected_landslides.values == pytest.approx(own.expected_landslides.values, 1e-3)


def test_the_users_polygons_get_the_sums_of_their_cells_and_a_test(land, tmp_path):
    polygons = write_vector(tmp_path / "plots.gpkg", squares(10), level=np.arange(195))
    result = map_susceptibility(land.study(mapping_units=polygons, output={"report": True}), tmp_path / "out")
    units, numbers = geopandas.read_file(result.folder / "units.gpkg"), read_raster(result.folder / "units.tif").ravel()
    score, levels = (result.raster(name).values.ravel() for name in ("score", "susceptibility"))
    assert units.level_input.tolist() == list(range(195)) and np.array_equal(np.bincount(numbers)[1:], [100] * 195)
    assert units.expected_landslides.values == pytest.approx(200 * np.bincount(numbers, score)[1:] / score.sum(), 1e-3)
    assert units.landslides.tolist() == [shapely.contains(one, land.points).sum() for one in units.geometry]
    for unit in units.itertuples():
        own, whole = numbers == unit.unit, score[numbers == unit.unit].sum()
        assert score[own & (levels > unit.level)].sum() < whole / 2 <= score[own & (levels >= unit.level)].sum()
    assert units.leading_factors[units.score.idxmax()].startswith(("slope ×", "geology ×"))
    held_out = open_result(result.folder).summary["units"]["held_out"]
    assert held_out["auc"] == pytest.approx(roc_auc_score(units.landslides > 0, units.held_out_score), abs=1e-3)
    assert (
        held_out["auc"] > 0.65 and held_out["auc_of_size"] == 0.5 and 'id="figure-units"' in result.report.read_text()
    )


def test_a_units_own_landslides_do_not_reach_its_held_out_score(land, tmp_path):
    """Each unit is a class of a factor, so a model that had seen it would know its landslides."""
    rng, plots = np.random.default_rng(0), squares(13, (130, 143))
    slid = rng.permutation(len(plots))[:40]
    places = shapely.bounds(plots[slid])[:, None, :2] + rng.uniform(1, 13 * CELL - 1, (40, 12, 2))
    layer = write_vector(tmp_path / "plots.gpkg", plots, name=[f"plot {at}" for at in range(len(plots))])
    inventory = {
        "path": write_vector(tmp_path / "slides.gpkg", shapely.points(places.reshape(-1, 2))),
        "surveyed": "all",
        "join_points": False,
    }
    result = map_susceptibility(land.study(inventory=inventory, factors={"plot": f"{layer}#name"}, mapping_units=layer))
    units = geopandas.read_file(result.folder / "units.gpkg")
    assert roc_auc_score(units.landslides > 0, units.score) > 0.95 and result.summary["units"]["held_out"]["auc"] < 0.65


def test_small_overlapping_and_distant_polygons_are_all_accounted_for(land, tmp_path):
    plot = squares(10)[20]
    shapes = [plot, plot, shapely.buffer(plot.centroid, 3), shapely.box(0, 0, 9, 9), None]
    result = map_susceptibility(land.study(mapping_units=write_vector(tmp_path / "plots.gpkg", shapes)))
    units, said = geopandas.read_file(result.folder / "units.gpkg"), " ".join(result.warnings)
    assert units.level.isna().tolist() == [False] * 3 + [True] * 2 and units.score[0] == units.score[1]
    assert "2 of 5 units lie mostly off" in said and "2 units are smaller than a cell or lie under" in said


def test_units_that_cannot_be_had_are_refused_before_the_work(land):
    for layer, words in ((land.road, "has points or lines"), (land.geology, "is a raster")):
        assert words in check(land.study(mapping_units=layer)).problems[0]
    assert "2.25 or more" in check(land.study(output={"slope_units": True, "unit_size_ha": 1})).problems[0]
    with pytest.raises(InputError, match="no DEM"):
        Study(factors={"rain": land.rainfall}, output={"slope_units": True})


def test_a_polygon_layer_gets_its_result_as_polygons(data, tmp_path):
    path = data / "slope-units/nagaland.shp"
    assert slipmap("map", path, "--label", "lsd", "--out", tmp_path).exit_code == 0
    given, units = geopandas.read_file(path), geopandas.read_file(tmp_path / "units.gpkg")
    assert units.crs == given.crs and units.area.values == pytest.approx(given.area.values) and "x" not in units
    assert (
        units.fid.equals(given.fid)
        and units.level.tolist() == open_result(tmp_path).table("susceptibility").level.tolist()
    )
    assert units.expected_landslides.sum() == pytest.approx(given.lsd.sum(), 1e-3)
    assert any("size alone gives" in one for one in open_result(tmp_path).warnings)
    again = geopandas.read_file(predict(tmp_path, quiet_study(table=path)).files["units"])
    assert again.probability.values == pytest.approx(units.probability.values, 0.02)
    assert (
        units.probability.sum() == pytest.approx((given.lsd > 0).sum(), 1e-3)
        and (tmp_path / "figures/map.png").exists()
    )


def test_two_polygon_layers_of_landslides_and_stable_ground_get_polygons(data, tmp_path):
    given = geopandas.read_file(data / "slope-units/nagaland.shp")
    for name, rows in (("slid", given.lsd > 0), ("stable", given.lsd == 0)):
        given[rows].drop(columns=["lsd", "fid"]).to_file(tmp_path / f"{name}.gpkg")
    result = map_susceptibility(
        quiet_study(table=tmp_path / "slid.gpkg", inventory={"stable": tmp_path / "stable.gpkg"})
    )
    units = geopandas.read_file(result.files["units"])
    assert units.area.sum() == pytest.approx(given.area.sum()) and units.landslide.sum() == (given.lsd > 0).sum()


def test_a_map_without_a_crs_gets_all_of_its_polygons(land, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", land.heights, crs=None)
    result = map_susceptibility(Study(dem=dem, output={"zones": True, "slope_units": True}))
    assess(result, result.files["units"], tmp_path / "out")
    assert (
        len(geopandas.read_file(tmp_path / "out/assessment.gpkg", layer="polygons")) == result.summary["units"]["count"]
    )


def test_on_wenchuans_units_the_default_is_as_good_as_a_forest(data):
    table = pd.read_csv(data / "slope-units/wenchuan.csv")
    samples = map_susceptibility(study_of("slope-units")).samples.sort_values("row")
    factors, scores = (
        table.drop(columns=["presence", "area_slide", "count", "POINT_X", "POINT_Y"]),
        np.zeros(len(table)),
    )
    for fold in samples.fold.unique():
        test = (samples.fold == fold).values
        forest = RandomForestClassifier(100, min_samples_leaf=10, max_samples=0.4, random_state=0)
        scores[test] = forest.fit(factors[~test], table.presence[~test]).predict_proba(factors[test])[:, 1]
    assert roc_auc_score(table.presence, samples.held_out_rank) > roc_auc_score(table.presence, scores) - 0.005
