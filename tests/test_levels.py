"""What the levels mean, by each rule."""

import html
import re
import subprocess
from xml.etree.ElementTree import parse

import numpy as np
import pytest
import rasterio
import shapely

import level_trials
from areas import study_of
from landscapes import (
    CRS,
    PLAIN_TERRAIN,
    QUICK,
    SMALL_KMEANS,
    TRANSFORM,
    centres,
    quiet_study,
    read_raster,
    slipmap,
    write_raster,
    write_table,
    write_vector,
)
from slipmap import InputError, Study, load_study, map_susceptibility, open_result, predict
from slipmap.models.level_rules import landslide_shares, share_breaks, slope_breaks
from slipmap.models.levels import Levels

pytestmark = pytest.mark.usefixtures("without_resamples", "without_charts")

USUAL = ["very low", "low", "moderate", "high", "very high"]


def levels_of(**settings):
    return map_susceptibility(quiet_study(**settings)).raster("susceptibility").values


def column(result, name):
    return [row[name] for row in result.tables["levels"]]


def legend(result):
    return [entry.get("label") for entry in parse(result.folder / "susceptibility.qml").iter("paletteEntry")]


def codes(result):
    return [one.code for one in result.diagnostics]


def test_with_landslides_each_level_holds_its_share_of_the_summed_score(land):
    result = map_susceptibility(land.full_study(output={"zones": True}))
    score, levels = (result.raster(name).values.ravel() for name in ("score", "susceptibility"))
    assert np.bincount(levels.astype(int), score)[1:] / score.sum() == pytest.approx(
        [0.02, 0.08, 0.2, 0.3, 0.4], abs=0.002
    )
    unseen = column(result, "share_of_landslides_held_out")[-1]
    expected = f"very high: 40% of landslides expected, {unseen:.0%} of unseen"
    assert legend(result)[-1] == expected
    assert expected in (result.folder / "susceptibility.tif.aux.xml").read_text()
    assert "of unseen" not in (result.folder / "zones.qml").read_text()  # Zones hold other ground than the cells do.
    assert "Avoid if you can" in (page := result.report.read_text()) and expected in page


@pytest.mark.parametrize("count", range(2, 11))
def test_the_high_levels_begin_at_the_same_place_whatever_the_count(count):
    for breaks, start in ((landslide_shares(count), 0.3), (slope_breaks(count, 10, False), 25)):
        levels = Levels(tuple(breaks))
        assert levels.count == count and np.all(np.diff(breaks) > 0)
        assert levels.is_high(levels.of(np.float32([start * 0.999, start * 1.001]))).tolist() == [False, True]


@pytest.mark.parametrize("seed", range(20))
def test_share_breaks_report_the_shares_that_they_give_even_with_ties(seed):
    rng = np.random.default_rng(seed)
    distinct = rng.lognormal(size=rng.integers(1, 30)).astype(np.float32)
    scores = rng.choice(np.r_[distinct, np.nextafter(distinct, np.inf)], 500)
    amounts = rng.random(500)
    breaks, shares = share_breaks(scores, amounts, landslide_shares(5))
    assert np.bincount(Levels(breaks).of(scores), amounts, 6)[1:] / amounts.sum() == pytest.approx(shares)


def test_without_landslides_levels_are_gdaldems_slope_on_a_fixed_scale(land, gdaldem, tmp_path):
    result = map_susceptibility(quiet_study(dem=land.dem))
    breaks = np.round(np.array([3, 7, 25, 38]) / 3**0.15, 1)
    subprocess.run([gdaldem, "slope", "-q", land.dem, tmp_path / "slope.tif"], check=True)
    slope = read_raster(tmp_path / "slope.tif")[1:-1, 1:-1]
    assert np.mean(result.raster("susceptibility").values[1:-1, 1:-1] == 1 + np.digitize(slope, breaks)) > 0.9995
    assert column(result, "name") == USUAL and legend(result)[3] == f"high: slope {breaks[2]}° to {breaks[3]}°"
    weak = map_susceptibility(quiet_study(dem=land.dem, model={"weak_ground": True}))
    assert column(weak, "equivalent_slope_from")[1:] == pytest.approx(breaks / 2, abs=0.06)
    assert "weak ground" in weak.verdict and weak.raster("score").equals(result.raster("score"))


def test_a_cropped_site_keeps_its_levels_with_every_kind_of_declared_effect(land):
    factors = {
        "rock": {"path": land.geology, "kind": "categorical", "scores": {"10": 1, "20": 2, "30": 5}},
        "rain": {"path": land.rainfall, "effect": "increases", "effect_range": [900, 1100]},
        "wet": {"path": land.rainfall, "effect": "increases", "breaks": [980, 1020]},
        "road": {"distance_to": land.road, "effect": "decreases"},
    }
    region = map_susceptibility(quiet_study(dem=land.dem, factors=factors))
    site = (land.heights[40:75, 60:95], TRANSFORM * TRANSFORM.translation(60, 40), CRS)
    whole = region.raster("susceptibility").values
    assert np.array_equal(levels_of(dem=site, factors=factors)[1:-1, 1:-1], whole[41:74, 61:94])
    assert column(region, "name") == USUAL and np.mean(whole != levels_of(dem=land.dem)) > 0.1
    moved = whole - levels_of(dem=land.dem, factors={name: factors[name] for name in ("rain", "wet", "road")})
    assert moved[land.rock == 30].min() == 0 == moved[land.rock == 10].max()


def test_an_effect_counts_by_how_much_its_factor_varies(land, tmp_path):
    def with_strength(low, high, **more):
        strength = np.interp(land.rain, (land.rain.min(), land.rain.max()), (low, high))
        factor = {"path": (strength, TRANSFORM, CRS), "effect": "decreases"} | more
        return map_susceptibility(Study(dem=land.dem, factors={"strength": factor}, output={"report": high > 21}))

    plain = map_susceptibility(quiet_study(dem=land.dem))
    slight, wide, insisted = (
        with_strength(20, 20.2),
        with_strength(5, 60),
        with_strength(20, 20.2, effect_range=[20, 20.2]),
    )
    assert slight.raster("susceptibility").equals(plain.raster("susceptibility")) and column(slight, "name") == USUAL
    assert slight.raster("score").values == pytest.approx(plain.raster("score").values, rel=0.03)
    assert "varies little" in " ".join(slight.warnings)
    for result in (wide, insisted):
        assert np.mean(result.raster("susceptibility") != plain.raster("susceptibility")) > 0.05
    assert column(insisted, "name") == USUAL and column(wide, "name") == [f"{name} (relative)" for name in USUAL]
    assert "relative-levels" in codes(wide) and "Avoid if you can" not in wide.report.read_text()


def test_without_a_slope_levels_are_relative(land):
    result = map_susceptibility(quiet_study(factors={"rain": {"path": land.rainfall, "effect": "increases"}}))
    assert result.summary["level_rule"]["is_relative"] and column(result, "name")[-1] == "very high (relative)"


def test_ground_of_unknown_slope_does_not_read_as_low(tmp_path):
    table = write_table(tmp_path / "sites.csv", slope_deg=[1, 5, "", 30, 45], rain=[3, 4, 5, 6, 7])
    assert map_susceptibility(quiet_study(table=table)).table("susceptibility")["level"].tolist() == [1, 2, 3, 4, 5]


def test_the_other_rules_cut_where_they_are_told(land):
    by_area = map_susceptibility(
        land.full_study(terrain=PLAIN_TERRAIN, model={"levels_by": "area", "level_breaks": [50, 80, 95]})
    )
    assert column(by_area, "share_of_area") == pytest.approx([0.5, 0.3, 0.15, 0.05], abs=0.001)
    by_score = map_susceptibility(
        land.study(terrain=PLAIN_TERRAIN, model={"levels_by": "score", "level_breaks": [0.5, 2]})
    )
    assert np.array_equal(by_score.raster("susceptibility"), 1 + np.digitize(by_score.raster("score"), [0.5, 2]))
    fixed = map_susceptibility(land.full_study(model={"levels_by": "fixed"}))
    assert np.array_equal(fixed.raster("susceptibility"), levels_of(dem=land.dem))
    for method in ("logistic", "weights-of-evidence", "slope", "kmeans"):
        own = {"method": method, "sample_size": 3000, "levels_by": "landslides", "level_breaks": [0.1, 0.5]}
        assert column(
            map_susceptibility(land.study(terrain=PLAIN_TERRAIN, model=own)), "share_of_landslides"
        ) == pytest.approx([0.1, 0.4, 0.5], abs=0.1)


@pytest.mark.parametrize("model", [SMALL_KMEANS, {"preset": "ocure-pam"}, {"level_scale": "log"}])
def test_the_papers_methods_and_a_study_of_the_first_release_keep_pam(land, model):
    result = map_susceptibility(land.study(terrain=PLAIN_TERRAIN, model=model | {"sample_size": 2000}))
    assert result.summary["level_rule"]["by"] == "pam" and column(result, "name") == USUAL


def test_a_saved_study_takes_the_rule_of_its_new_inputs(land, tmp_path):
    map_susceptibility(quiet_study(dem=land.dem), tmp_path / "out")
    again = load_study(tmp_path / "out/study.toml").with_changes(inventory=land.slides)
    assert map_susceptibility(again).summary["level_rule"]["by"] == "landslides"


def test_own_names_and_colours_reach_every_output_as_text_and_the_saved_model(land, tmp_path):
    names = ["baja", "=media, <b>&", "alta $x$ 高"]
    flags = ["--level-names", ";".join(names), "--level-colours", "green;FFFF00;215, 25, 28", "--levels-by", "fixed"]
    assert slipmap("map", land.dem, *flags, "--level-breaks", "12,5°; 30°", "--out", tmp_path / "out").exit_code == 0
    result = open_result(tmp_path / "out")
    assert column(result, "name") == names and column(result, "equivalent_slope_from") == [0, 12.5, 30]
    assert "'=media" in (result.folder / "levels.csv").read_text(encoding="utf-8")
    page = result.report.read_text(encoding="utf-8")
    assert html.escape(names[1]) in page and "<b>&" not in page and "Avoid if you can" not in page
    scenario = predict(result.folder, quiet_study(dem=write_raster(tmp_path / "half.tif", land.heights / 2)))
    for one in (result, scenario):
        assert [label.rpartition(":")[0] for label in legend(one)] == names
        with rasterio.open(one.files["susceptibility"]) as dataset:
            assert [dataset.colormap(1)[at][:3] for at in (1, 2, 3)] == [(0, 128, 0), (255, 255, 0), (215, 25, 28)]
    assert column(scenario, "share_of_area")[2] < column(result, "share_of_area")[2] / 4


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"level_breaks": [1, 2]}, "need a rule"),
        ({"levels_by": "score"}, "need 'level_breaks'"),
        ({"levels_by": "score", "level_breaks": [2, 1]}, "out of order"),
        ({"levels_by": "area", "level_breaks": [0, 50, 100]}, "only those between"),
        ({"levels_by": "area", "level_breaks": [40, 30, 15, 10, 5]}, "write 40,70,85,95"),
        ({"levels_by": "landslides", "level_breaks": [40, 30, 20, 8, 2]}, "write 2,10,30,60"),
        ({"levels_by": "landslides", "level_breaks": [2, 8, 20, 30, 40]}, "write 2,10,30,60"),
        ({"levels_by": "landslides", "level_breaks": [40, 70, 90, 98]}, "write 2,10,30,60"),
        ({"levels_by": "landslides"}, "need known landslides"),
        ({"levels_by": "fixed", "method": "kmeans"}, "whole cluster"),
        ({"levels": 4, "level_names": ["a", "b"]}, "'levels' makes 4"),
        ({"level_names": ["a", "A "]}, "named twice"),
        ({"level_names": ["High", "moderate", "low"]}, "from the lowest"),
        ({"levels_by": "area", "level_breaks": [0.5, 1]}, "only those between"),
        ({"level_colours": ["red", "rojo"]}, "'rojo' is no colour"),
    ],
)
def test_senseless_levels_are_refused_with_the_remedy(land, model, words):
    with pytest.raises(InputError, match=re.escape(words)):
        map_susceptibility(quiet_study(dem=land.dem, model=model))


@pytest.mark.parametrize("study", ["dem", "bathymetry", "preset", "inventory"])
def test_sites_get_the_levels_of_the_area_and_their_own_columns_are_no_factors(land, tmp_path, study):
    rows, cols = np.r_[20:120:2, -40], np.r_[30:80, 5]
    x, y = centres(rows, cols)
    route = write_table(tmp_path / "route.csv", KP=np.arange(51) * 0.37, x=x, y=y, depth=-rows, elevation=cols)
    settings = {
        "dem": {"dem": land.dem},
        "bathymetry": {"bathymetry": land.dem},
        "preset": {
            "bathymetry": (land.heights / 100, TRANSFORM, CRS),
            "model": {"preset": "submarine", "sweep": False},
        },
        "inventory": {"dem": land.dem, "inventory": land.slides} | QUICK,
    }[study]
    result = map_susceptibility(quiet_study(**settings, table=route), tmp_path / "out")
    table = result.table("susceptibility")
    assert np.array_equal(table["level"][:-1], levels_of(**settings)[rows[:-1], cols[:-1]])
    assert (
        not table["level"].iloc[-1] > 0 and "sites-off-the-map" in codes(result) and sum(column(result, "rows")) == 50
    )
    assert result.files["susceptibility"].suffix == ".csv" and "KP" not in result.study.factors
    assert map_susceptibility(result.study).table("susceptibility").equals(table)
    assert (
        predict(result, result.study)
        .table("susceptibility")
        .equals(table.drop(columns="disagreement", errors="ignore"))
    )


def test_sites_with_a_factor_of_their_own_stay_on_the_areas_fixed_scale(land, tmp_path):
    x, y = shapely.get_coordinates(land.points).T
    table = write_table(tmp_path / "holes.csv", x=x, y=y, strength=np.linspace(20, 20.2, 200))
    result = map_susceptibility(quiet_study(dem=land.dem, table=table, factors={"strength": {"effect": "decreases"}}))
    cols, rows = np.array(~TRANSFORM * (x, y), int)
    assert np.array_equal(result.table("susceptibility")["level"], levels_of(dem=land.dem)[rows, cols])


def test_on_real_ground_a_site_keeps_its_levels_and_gentle_hills_are_not_high(data):
    path = study_of("ecuador").dem.path
    whole = read_raster(map_susceptibility(quiet_study(dem=path)).files["susceptibility"])
    assert level_trials.same_level_when_cropped(path, whole) >= 0.95
    assert np.nanmax(level_trials.with_a_tenth_of_the_relief(path)) == 3


def test_a_column_that_was_chosen_as_a_factor_stays_one_in_a_saved_study_and_a_prediction(land, tmp_path):
    x, y = shapely.get_coordinates(land.points).T
    table = write_table(tmp_path / "sites.csv", x=x, y=y, slope=np.linspace(1, 50, 200), KP=np.arange(200) * 0.3)
    result = map_susceptibility(
        quiet_study(dem=land.dem, table=table, factors={"slope": {"units": "degrees"}}, columns=["slope"])
    )
    levels = result.table("susceptibility")["level"]
    assert levels.is_monotonic_increasing and levels.nunique() == 5
    for again in (map_susceptibility(result.study), predict(result, quiet_study(dem=land.dem, table=table))):
        assert again.table("susceptibility")["level"].equals(levels)
    assert "score" in map_susceptibility(quiet_study(dem=land.dem, table=table, without=["KP"])).files
    study = quiet_study(dem=land.dem, table=table, reference="KP", factors={"slope": {"units": "degrees"}})
    assert map_susceptibility(study).summary["reference"]


@pytest.mark.parametrize(
    "declared",
    [
        {"kind": "categorical", "scores": {"1": 1, "2": 3}},
        {"kind": "ordinal", "scores": {"1": 1, "2": 3}},
        {"kind": "numeric", "effect": "increases", "effect_range": [1, 2]},
        {"kind": "numeric", "effect": "increases", "breaks": [1.5]},
    ],
)
def test_a_site_that_lies_wholly_in_one_class_keeps_that_effect(land, declared):
    rock = np.where(np.indices(land.heights.shape)[1] < 70, 1, 2).astype(np.int16)
    whole = levels_of(dem=land.dem, factors={"rock": {"path": (rock, TRANSFORM, CRS)} | declared})
    dem, part = ((one[:, 90:], TRANSFORM * TRANSFORM.translation(90, 0), CRS) for one in (land.heights, rock))
    site = levels_of(dem=dem, factors={"rock": {"path": part} | declared})
    assert np.array_equal(site[:, 1:], whole[:, 91:]) and np.mean(site > levels_of(dem=dem)) > 0.1


def test_an_effect_range_in_other_units_gets_a_warning(land):
    rain = {"path": land.rainfall, "effect": "increases", "effect_range": [0.9, 1.1]}
    assert "out-of-range" in codes(map_susceptibility(quiet_study(dem=land.dem, factors={"rain": rain})))


def test_a_few_landslides_leave_the_levels_on_the_fixed_scale_and_say_if_it_seems_too_mild(land, tmp_path):
    gentle, few = (land.heights / 10, TRANSFORM, CRS), write_vector(tmp_path / "few.gpkg", land.points[:3])
    result = map_susceptibility(quiet_study(dem=gentle, inventory=few))
    assert np.array_equal(result.raster("susceptibility"), levels_of(dem=gentle))
    assert {"few-landslides", "weak-ground"} <= set(codes(result))


def test_ground_keeps_its_advice_with_fewer_levels(land):
    page = map_susceptibility(Study(dem=land.dem, model={"levels": 4})).report.read_text()
    assert "Have a geologist inspect" in page and "Least prone" not in page
