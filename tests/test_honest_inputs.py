"""No rule alters an honest input, and the inputs that resemble a damaged one keep their right result."""

import numpy as np
import pytest
import shapely

import honest_inputs
import input_rules
from areas import sample_of
from landscapes import (
    CRS,
    TRANSFORM,
    checked,
    factor_maps,
    quiet_study,
    refusal,
    scatter,
    slipmap,
    write_raster,
    write_table,
    write_vector,
)
from slipmap import check, load_study, map_susceptibility

pytestmark = pytest.mark.usefixtures("without_resamples")

RNG = np.random.default_rng(0)
HEIGHTS = (honest_inputs.generate_terrain(RNG, gradient=0.35) + 100).astype("float32")
DEM = (HEIGHTS, TRANSFORM, CRS)
GRADIENT = np.hypot(*np.gradient(HEIGHTS, 30))
IS_INSIDE = honest_inputs.generate_radius(RNG) < 40
ROWS, COLS = honest_inputs.ROWS, honest_inputs.COLS
NO_EXTRAS = {"report": False, "reach": False}


def get_high_share(result, is_selected=True):
    return np.mean(result.raster("susceptibility").values >= 4, where=is_selected)


def test_simulated_honest_inputs_are_not_altered():
    outcomes = {name: input_rules.run_case(read) for _, name, read in input_rules.list_simulated_cases([100, 101])}
    assert not [name for name, (outcome, _) in outcomes.items() if outcome == "altered"]
    questions = [message for outcome, message in outcomes.values() if outcome == "asked"]
    assert len(questions) < 0.02 * len(outcomes), questions


def test_country_rock_round_an_intrusion_is_learnt_from(tmp_path):
    geology = np.where(IS_INSIDE, 2 + (ROWS // 30 + COLS // 40) % 4, 1).astype("int16")
    slides = write_vector(tmp_path / "slides.gpkg", scatter(np.exp(3 * GRADIENT) * np.where(IS_INSIDE, 1, 6), 400))
    factors = {"geology": {"path": (geology, TRANSFORM, CRS), "kind": "categorical"}}
    inventory = {"path": slides, "surveyed": "all"}
    result = map_susceptibility(quiet_study(dem=DEM, inventory=inventory, factors=factors, output=NO_EXTRAS))
    assert result.summary["factors"][-1]["coverage"] == 1
    assert get_high_share(result, IS_INSIDE) < 0.05


def test_default_soil_depth_round_a_scarp_has_a_factor_of_safety():
    depths = np.where((np.abs(ROWS + 0.6 * COLS - 90) < 10) & (COLS > 10), 1.5 + 0.2 * (COLS // 6 % 3), 2)
    soil = {"cohesion": 8, "friction_angle": 35, "unit_weight": 22, "saturation": 1}
    maps, _ = factor_maps(dem=DEM, stability=soil | {"soil_depth": (depths, TRANSFORM, CRS)})
    assert not np.isnan(maps["safety"]).any()


def test_zeros_round_a_burn_are_asked_about_and_each_answer_is_saved(tmp_path):
    severity = np.where(IS_INSIDE, 400 + 60 * honest_inputs.generate_field(RNG), 0).astype("float32")
    arguments = [write_raster(tmp_path / "dem.tif", HEIGHTS), "--factor", write_raster(tmp_path / "burn.tif", severity)]
    question = slipmap("check", *arguments)
    assert question.exit_code == 2
    for flag, value, coverage in (
        ("--nodata", "none", 1),
        ("--nodata", "0", IS_INSIDE.mean()),
        ("--repair", "yes", IS_INSIDE.mean()),
    ):
        assert f"{flag} burn.tif={value}" in " ".join(question.output.split())
        out = tmp_path / value
        slipmap("map", *arguments, flag, f"burn.tif={value}", "--no-report", "--no-reach", "--out", out)
        assert check(load_study(out / "study.toml")).found["factors"][-1]["coverage"] == pytest.approx(coverage, 1e-3)


def test_real_zeros_can_be_kept_beside_a_sentinel():
    severity = np.where(IS_INSIDE, 400 + 60 * honest_inputs.generate_field(RNG), 0).astype("float32")
    severity[60, 60] = -9999
    layer = {"path": (severity, TRANSFORM, CRS)}
    assert '"repair": "no"' in refusal(dem=DEM, factors={"burn": layer})
    assert np.isnan(factor_maps(dem=DEM, factors={"burn": layer | {"repair": False}})[0]["burn"]).sum() == 1


def test_collar_outside_the_mapped_area_is_not_asked_about():
    rain = np.where(IS_INSIDE, 1500 + 50 * honest_inputs.generate_field(RNG), 0).astype("float32")
    clipped = np.where(IS_INSIDE, HEIGHTS, np.nan)
    summary, _ = checked(dem=(clipped, TRANSFORM, CRS), factors={"rain": (rain, TRANSFORM, CRS)})
    assert summary["factors"][-1]["lowest"] == pytest.approx(rain[IS_INSIDE].min())


def test_check_gathers_all_questions():
    burn = np.where(IS_INSIDE, 400 + 60 * honest_inputs.generate_field(RNG), 0)
    rain = np.where(ROWS * COLS % 997 == 1, 7777, 900 + 50 * honest_inputs.generate_field(RNG))
    factors = {"burn": (burn, TRANSFORM, CRS), "rain": (rain, TRANSFORM, CRS)}
    diagnostics = check(quiet_study(dem=(HEIGHTS - 200, TRANSFORM, CRS), factors=factors)).diagnostics
    assert [each.setting for each in diagnostics if each.severity == "error"] == ["nodata", "nodata", "all_land"]


@pytest.mark.parametrize("crs", [None, CRS])
def test_model_slope_above_a_plain_at_zero_is_asked_about(tmp_path, crs):
    profile = np.tile(np.maximum(0, 400 - 10 * np.tan(np.radians(40)) * np.arange(150)), (60, 1))
    dem = write_raster(tmp_path / "dem.tif", profile, TRANSFORM * TRANSFORM.scale(1 / 3), crs)
    assert "--nodata dem.tif=none" in refusal(dem=dem)
    result = map_susceptibility(quiet_study(dem={"path": dem, "nodata": "none"}, reach={"angle": 25}))
    last_column = np.flatnonzero(result.raster("reach").values[30] > 1).max()
    assert last_column == pytest.approx(400 / np.tan(np.radians(25)) / 10, abs=2)


def test_dem_in_whole_metres_keeps_its_high_ground():
    field = honest_inputs.generate_field(np.random.default_rng(0), 3.3)
    heights = 100 * (field - field.min()) + 100
    exact, rounded = (
        map_susceptibility(quiet_study(dem=(values, TRANSFORM, CRS), output=NO_EXTRAS))
        for values in (heights, heights.round().astype("int16"))
    )
    assert get_high_share(rounded) == pytest.approx(get_high_share(exact), abs=0.005) and get_high_share(exact) > 0.05


def test_correlated_columns_keep_their_landslides_and_their_auc(tmp_path):
    rng = np.random.default_rng(0)
    slope = rng.uniform(5, 50, 3000)
    labels = (rng.random(3000) < 1 / (1 + np.exp((28 - slope) / 8))).astype(int)
    relief = 20 * np.tan(np.radians(slope))
    for columns in (
        {"relief": relief * rng.normal(1, 0.02, 3000)},
        {"relief": relief, "ruggedness": np.hypot(relief, 20)},
    ):
        table = write_table(tmp_path / "a.csv", slope=slope, **columns, geology=rng.integers(1, 5, 3000), label=labels)
        summary = map_susceptibility(quiet_study(table=table, inventory={"label": "label"})).summary
        validation = summary["validation"]
        assert summary["landslides"]["used"] == labels.sum()
        assert validation["held_out"]["auc"] == pytest.approx(validation["slope_only"]["auc"], abs=0.02)


@pytest.mark.parametrize("jittered_columns", ["a", "abcd"])
def test_near_duplicate_rows_keep_their_landslides(tmp_path, jittered_columns):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 3000, 30_000)
    columns = {name: rng.random(3000)[rows] + 1e-3 * rng.random(30_000) * (name in jittered_columns) for name in "abcd"}
    table = write_table(tmp_path / "a.csv", **columns, label=rows % 2)
    assert checked(table=table, inventory={"label": "label"})[0]["landslides"]["used"] == np.sum(rows % 2)


def test_copied_rows_stay_in_one_fold_whatever_the_answer_to_repair(tmp_path):
    rows = np.random.default_rng(0).normal(size=(700, 4))[np.r_[:600, np.repeat(np.arange(600, 700), 6)]]
    table = write_table(tmp_path / "a.csv", **dict(zip("abcd", rows.T)), label=np.repeat([0, 1], 600))
    sample = sample_of(quiet_study(table={"path": table, "repair": False}, inventory={"label": "label"}))
    folds = sample.spatial_folds(20, 5, np.random.default_rng(0))[1]
    assert len(set(zip(sample.values["a"], folds))) == 700


def test_symbols_that_differ_in_case_are_asked_about(tmp_path):
    table = write_table(tmp_path / "a.csv", rain=np.sin(np.arange(90)), rock=["Tm", "TM", "Qa"] * 30)
    assert "'TM' and 'Tm'" in refusal(table=table).replace("', '", "' and '")
    for repair, class_count in ((True, 2), (False, 3)):
        sample = sample_of(quiet_study(table=table, factors={"rock": {"repair": repair}}))
        assert [len(column.labels) for column in sample.columns if column.name == "rock"] == [class_count]


def test_class_without_landslides_is_asked_about(tmp_path):
    is_granite = COLS > 75
    geology = np.where(is_granite, 4, 1 + ROWS // 40).astype("int16")
    slides = write_vector(tmp_path / "slides.gpkg", scatter(np.exp(3 * GRADIENT) * ~is_granite, 400))
    settings = {"dem": DEM, "factors": {"geology": {"path": (geology, TRANSFORM, CRS), "kind": "categorical"}}}
    assert "one class of 'geology': '4'" in refusal(inventory=slides, **settings)
    searched, inferred = (
        sample_of(quiet_study(inventory={"path": slides, "surveyed": answer}, **settings))
        for answer in ("all", "infer")
    )
    assert searched.surveyed.sum() == pytest.approx(searched.area.sum())
    assert inferred.surveyed.sum() / inferred.area.sum() == pytest.approx(np.mean(~is_granite), abs=0.08)


def test_strong_factor_is_kept_on_trust(tmp_path):
    is_weak = honest_inputs.generate_field(np.random.default_rng(1), 2) > 1.8
    outlines = (is_weak.astype("uint8"), TRANSFORM, CRS)
    clay = write_raster(tmp_path / "clay.tif", is_weak * np.float32(0.6))
    assert "--trust clay" in refusal(dem=DEM, inventory=outlines, factors={"clay": clay})
    summary, messages = checked(dem=DEM, inventory=outlines, factors={"clay": {"path": clay, "trust": True}})
    assert summary["factors"][-1]["factor"] == "clay" and "figures are too high" in messages
    x, y = shapely.get_coordinates(scatter(GRADIENT, 200)).T
    labels = np.arange(200) % 2
    table = write_table(tmp_path / "a.csv", x=x, y=y, rain=np.sin(x), burn=labels * np.abs(np.cos(y)), label=labels)
    assert "--trust burn" in slipmap("check", table, "--label", "label").output.replace("\n", " ")
    summary, _ = checked(table=table, inventory={"label": "label"}, factors={"burn": {"trust": True}})
    assert [factor["factor"] for factor in summary["factors"]] == ["rain", "burn"]


def test_outlier_in_one_column_is_answered_for_that_column(tmp_path):
    depth, curvature = RNG.uniform(0.5, 1.2, 100), np.r_[-1, RNG.normal(size=99)]
    table = write_table(tmp_path / "a.csv", thickness=np.r_[-1, -1, depth[2:]], curvature=curvature)
    assert "--nodata thickness=-1" in refusal(table=table)
    summary, _ = checked(table=table, factors={"thickness": {"nodata": -1}})
    assert [factor["coverage"] for factor in summary["factors"]] == [0.98, 1]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["Na", "Qa", "Tr", "NA"], 3), (["NA", "QA", "TR", "KM"], 4), (["shale", "Nan", "NaN", "null"], 2)],
)
def test_rock_code_that_resembles_a_blank_is_a_class(tmp_path, labels, expected):
    table = write_table(tmp_path / "a.csv", rain=np.sin(range(40)), rock=labels * 10)
    assert len(checked(table=table)[0]["factors"][-1]["classes"]) == expected
