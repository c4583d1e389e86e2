"""What keeps a seabed map from misleading: its fixed scale, the preset's limits, and which soils liquefy."""

import csv

import numpy as np
import pytest

from areas import AREAS, study_of
from landscapes import CELL, centres, factor_maps, quiet_study, read_raster, slipmap, write_raster, write_table
from slipmap import InputError, load_study, map_susceptibility, open_result, predict, validate
from slipmap.factors import waves
from slipmap.factors.folk import CLASSES
from slipmap.factors.soils import can_liquefy

COLS = np.indices((30, 80))[1]
STORM = {"height": 5, "height_is": "maximum", "period": 8}


def codes(result):
    return {one.code for one in result.diagnostics}


@pytest.mark.parametrize(("model", "least"), [({}, 0.845), ({"preset": "submarine"}, 0.80)])
def test_salish_without_its_inventory(data, model, least):
    result = map_susceptibility(study_of("salish", inventory=None, model=model))
    slides = {key: data / "salish" / name for key, name in AREAS["salish"]["inventory"].items()}
    found = validate(result.files["score"], slides)
    assert found.summary["validation"]["test"]["auc"] >= least
    assert ("preset-adapted" in codes(result)) == bool(model)


def test_a_seabed_keeps_its_levels_whatever_else_is_on_the_map(tmp_path):
    depth = 100 + np.cumsum(CELL * np.tan(np.radians(0.02 * 1.09**COLS)), axis=1)
    whole, part = (
        map_susceptibility(quiet_study(bathymetry=write_raster(tmp_path / f"{width}.tif", depth[:, :width])))
        for width in (80, 40)
    )
    levels = whole.raster("susceptibility").values
    assert np.unique(levels).tolist() == [1, 2, 3, 4, 5] and not whole.summary["level_rule"]["is_relative"]
    assert np.array_equal(part.raster("susceptibility").values[:, :39], levels[:, :39]) and levels[:, :39].max() == 3


def test_the_german_bight_is_not_very_high_and_its_shallows_get_a_warning(data):
    result = map_susceptibility(study_of("german-bight", model={}, factors={}))
    assert result.tables["levels"][-1]["area_km2"] == 0 and "waves-left-out" in codes(result)


def test_a_level_bed_that_liquefies_is_high_and_a_saved_model_says_so_too(tmp_path):
    depth = 8 + 0.02 * COLS
    study = quiet_study(bathymetry=write_raster(tmp_path / "bed.tif", depth))
    assert map_susceptibility(study).raster("susceptibility").max() == 1
    stormy = map_susceptibility(study.with_changes(waves=STORM | {"cyclic_resistance": 0.1}))
    assert waves.liquefied_depth(5, 8, depth, 0.1, 9).min() > 4 and stormy.raster("susceptibility").min() == 5
    assert stormy.tables["levels"][-1]["meaning"].endswith("or liquefied to 4 m")
    calm = predict(stormy, study.with_changes(waves={"height": 1}))
    assert calm.raster("susceptibility").max() == 1


def test_which_soils_liquefy():
    able = "Sand", "silty SAND", "Clayey silt", "Sand with shells", "mS", "(g)S", "sM", "SP-SM", "sand and gravel"
    unable = "Bedrock", "gravel", "Clay (soft)", "Silty clay", "Clay with sand", "Sandstone", "sG", "M", "CH", "Till"
    able, unable = (*able, "Mud, sandy", "Sand-clay", "Fine sand - mud"), (*unable, "soft to firm clay")
    assert [can_liquefy(name) for name in (*able, *unable)] == [True] * len(able) + [False] * len(unable)
    assert [can_liquefy(name) for name in ("Unit B", "3", "arcilla", "Rock and sediment")] == [None] * 4
    assert {name for name in CLASSES if can_liquefy(name)} == {
        name for name in CLASSES if name.endswith(("sand", "sandy mud"))
    }


def test_an_unknown_soil_is_asked_about(tmp_path):
    x, y = centres([15, 15, 15], [5, 40, 75])
    cores = write_table(tmp_path / "cores.csv", x=x, y=y, soil=["Bedrock", "Unit B", "fine sand"])
    settings = {
        "bathymetry": write_raster(tmp_path / "bed.tif", 8 + 0.02 * COLS),
        "factors": {"sediment": f"{cores}#soil"},
    }
    with pytest.raises(InputError, match=r"'Unit B'.*'liquefiable'"):
        factor_maps(**settings, waves=STORM)
    maps, _ = factor_maps(**settings, waves=STORM | {"liquefiable": ["unit b"]})
    assert (maps["liquefaction"][1, 15, [5, 40, 75]] > 0).tolist() == [False, True, False]


def test_a_wave_breaks_by_its_steepness_and_a_significant_height_is_not_the_highest(tmp_path):
    assert waves.unbroken_height(30, 6, 500) == pytest.approx(0.142 * 9.81 * 6**2 / (2 * np.pi))
    bed = write_raster(tmp_path / "bed.tif", 15 + 0.1 * COLS)
    significant, highest = (
        factor_maps(bathymetry=bed, waves=STORM | sea)[0]["liquefaction"]
        for sea in ({"height": 3, "height_is": "significant"}, {"height": 3 * 1.86})
    )
    assert significant.any() and significant == pytest.approx(highest, abs=1e-4)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert slipmap("demo", "seabed", "--out", folder).exit_code == 0
    return open_result(folder)


def test_the_disagreement_is_that_of_the_three_maps(demo):
    study = load_study(demo.folder / "inputs/study.toml").with_changes(output={"report": False})
    levels = [
        map_susceptibility(study.with_changes(model={"method": name})).raster("susceptibility").values
        for name in ("kmeans", "spectral", "hierarchical")
    ]
    assert np.array_equal(read_raster(demo.files["disagreement"]), np.minimum(np.ptp(levels, axis=0), 2))
    assert demo.summary["models_agree"]["same_level"] == pytest.approx((np.ptp(levels, axis=0) == 0).mean(), abs=0.005)
    assert "methods-disagree" in codes(demo)


def test_the_response_to_depth_is_the_one_that_the_reasons_give(demo):
    scores = {row["value"]: row["score"] for row in demo.tables["responses"] if row["factor"] == "depth"}
    assert sorted(scores, key=scores.get) == ["over 15 m", "under 5 m", "10 to 15 m", "5 to 10 m"]


def test_the_sites_are_listed_with_their_class_codes(demo):
    with (demo.folder / "site_classes.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 1107 and {row["liquefaction"] for row in rows} == set("1234")
    assert [int(row["level"]) for row in rows] == demo.raster("susceptibility").values.ravel().tolist()
    drawn = {path.stem for path in (demo.folder / "figures").iterdir()}
    assert {"classes", "indices", "importance_by_index", "methods", "sweep"} <= drawn


def test_samples_on_the_centres_of_scattered_cells_are_interpolated_and_grain_size_is_no_class(tmp_path):
    x, y = centres(np.arange(80) * 7 % 30, np.arange(80))
    cores, bed = (
        write_table(tmp_path / "cores.csv", x=x, y=y, d50=x / 1e4),
        write_raster(tmp_path / "b.tif", 8.0 + COLS),
    )
    maps, said = factor_maps(bathymetry=bed, factors={"sediment": f"{cores}#d50"}, waves=STORM)
    assert not np.isnan(maps["sediment"]).any() and "taken to be sand or silt" in " ".join(said)
