"""Zones of a least size, and a scenario's difference."""

import geopandas
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize
from scipy.ndimage import gaussian_filter, label

from landscapes import CELL, TRANSFORM, quiet_study, read_raster, write_raster
from slipmap import Study, map_susceptibility, open_result, predict
from slipmap.products.zones import generalised

pytestmark = pytest.mark.usefixtures("without_resamples", "without_charts")


@given(st.integers(0, 999), st.sampled_from([1, 4, 25, 150, 10**6]), st.sampled_from([0.1, 1, 3]), st.booleans())
def test_every_zone_has_the_least_size_unless_it_is_a_whole_island(seed, least, smoothing, has_gaps):
    rng = np.random.default_rng(seed)
    noise = gaussian_filter(rng.normal(size=(40, 50)), smoothing)
    levels = np.digitize(noise, np.quantile(noise, [0.3, 0.6, 0.8, 0.95])) + 1
    levels = np.pad(levels * (rng.random(noise.shape) > 0.3 * has_gaps), 1).astype(np.uint8)
    zoned, moves = generalised(levels, np.ones(42), least)
    islands = label(levels > 0)[0]
    assert np.array_equal(zoned > 0, levels > 0) and moves.sum() == np.count_nonzero(levels)
    for level in range(1, 6):
        patches = label(zoned == level)[0]
        for small in np.flatnonzero(np.bincount(patches.ravel())[1:] < least) + 1:
            island = islands == islands[patches == small][0]
            assert np.array_equal(island, patches == small) and level == levels[island].max()
        # Only a speck is ever lowered.
        patches = label(levels == level)[0]
        assert (np.bincount(patches.ravel())[patches[(zoned < level) & (patches > 0)]] < 0.06 * least).all()


def test_ecuadors_zones_meet_the_minimum_and_say_what_moved(data):
    inventory = {"path": data / "ecuador/landslides.gpkg", "surveyed": data / "ecuador/study_mask.gpkg"}
    result = map_susceptibility(
        Study(dem=data / "ecuador/dem.tif", inventory=inventory, output={"zones": True, "report": False})
    )
    zoned = 0
    for name, raster in (("zones", "susceptibility"), ("reach_zones", "reach")):
        zones, cells = geopandas.read_file(result.files[name]), result.raster(raster)
        before, zoned = zoned, rasterize(zip(zones.geometry, zones.level), cells.shape, transform=cells.rio.transform())
        lost = np.mean(zoned[cells.values > 3] <= 3)
        assert zones.area.min() > 2499.9 and lost < 0.04 and np.all(zoned >= before)
        assert any(one.startswith(name) and f"high cells, {lost:.1%}" in one for one in result.warnings)
        moves = result.table("zone_moves").query(f"zones == '{name}' and zone_level > cell_level")
        assert moves.area_km2.sum() == pytest.approx(np.sum(zoned > cells.values) * 1e-4, 1e-4)


@pytest.fixture(scope="module")
def first(land, tmp_path_factory):
    rock = land.rock.copy()
    rock[100:106, 100:110] = 40
    geology = {"path": write_raster(tmp_path_factory.mktemp("rock") / "geology.tif", rock), "kind": "categorical"}
    return map_susceptibility(land.study(factors={"geology": geology})), rock


def scenario(first, land, tmp_path, rows, code, **settings):
    rock = first[1].copy()
    rock[rows] = code
    study = quiet_study(dem=land.dem, factors={"geology": write_raster(tmp_path / "changed.tif", rock)}, **settings)
    return predict(first[0].folder, study, tmp_path / "out")


def test_a_scenario_gives_its_ratio_and_its_transitions(first, land, tmp_path):
    result = scenario(first, land, tmp_path, slice(20, 60), 30, output={"report": True})
    before, after = (one.raster("score").values for one in (first[0], result))
    assert np.array_equal(read_raster(result.folder / "change.tif"), after / before)
    table = open_result(result.folder).table("change")
    for column, name in (("area_km2", "susceptibility"), ("reach_area_km2", "reach")):
        was, now = (one.raster(name).values.ravel() for one in (first[0], result))
        counts = np.histogram2d(was, now, [np.arange(1, 7)] * 2)[0].ravel()
        assert table[column].values == pytest.approx(counts * CELL**2 / 1e6, 1e-5)
    change = result.summary["change"]
    assert change["raised_km2"] == pytest.approx(table.query("to_level > from_level").area_km2.sum(), 1e-4)
    assert change["raised_km2"] > 1 and "rare-class" not in [one.code for one in result.diagnostics]
    assert (result.folder / "figures/change.png").exists() and change["verdict"] in result.report.read_text()


@pytest.mark.parametrize(
    ("rows", "code", "words"),
    [
        (slice(20, 60), 40, "now has the class '40'. That was learnt from only 60 cells"),
        (slice(100, 106), 30, "had the class '40'"),
        (slice(20, 60), 50, "now has a class that the surveyed ground lacks"),
    ],
)
def test_a_change_that_rests_on_a_rare_class_says_so(first, land, tmp_path, rows, code, words):
    found = scenario(first, land, tmp_path, rows, code).diagnostics
    assert [words in one.message for one in found if one.code == "rare-class"] == [True]


def test_ground_that_is_no_longer_mapped_is_in_the_table(first, land, tmp_path):
    mask = write_raster(tmp_path / "mask.tif", (np.indices(land.rock.shape)[0] < 100).astype(np.uint8))
    table = scenario(first, land, tmp_path, slice(0), 30, mask=mask).table("change")
    assert table.query("to_level == 0").area_km2.sum() == pytest.approx(30 * 150 * CELL**2 / 1e6, 1e-3)


def test_another_grid_has_no_change(first, land, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", land.heights, TRANSFORM * TRANSFORM.translation(3, 0))
    result = predict(first[0], quiet_study(dem=dem, without=["geology"]))
    assert result.summary["change"] is None and "change" not in result.files


def test_a_layer_that_was_edited_in_place_is_checked_beside_a_new_one(first, land, tmp_path):
    rock = first[1].copy()
    geology = {"path": write_raster(tmp_path / "geology.tif", rock), "kind": "categorical"}
    before = map_susceptibility(land.study(factors={"geology": geology, "rain": land.rainfall}))
    wetter = quiet_study(
        dem=land.dem, factors={"rain": write_raster(tmp_path / "wet.tif", land.rain + 90 * (rock == 40))}
    )
    assert "rare-class" not in [one.code for one in predict(before, wetter).diagnostics]
    rock[20:60] = 40
    write_raster(tmp_path / "geology.tif", rock)
    assert "rare-class" in [one.code for one in predict(before, wetter).diagnostics]
