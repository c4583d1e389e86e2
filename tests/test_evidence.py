"""Partial inventories, landslide areas, the table of classes and the verdict's words."""

import numpy as np
import pytest
import shapely
from scipy.stats.contingency import odds_ratio
from sklearn.metrics import roc_auc_score

import level_trials
from areas import study_of
from landscapes import CRS, TRANSFORM, centres, quiet_study, scatter, slipmap, write_table, write_vector
from slipmap import InputError, check, load_study, map_susceptibility, open_result, validate
from slipmap.evaluate.verdict import judgement, why_no_skill

pytestmark = pytest.mark.usefixtures("without_resamples")


def codes(result):
    return [one.code for one in result.diagnostics]


@pytest.fixture(scope="module")
def western(land):
    """Landslides that were mapped in the western third alone."""
    return write_vector(land.folder / "western.gpkg", scatter(np.exp(3 * land.gradient) * (np.arange(150) < 50), 150))


def test_a_wide_empty_region_is_taken_as_not_surveyed_and_shown(land, western, tmp_path):
    eastness = (np.indices(land.heights.shape)[1] + land.rain / 100, TRANSFORM, CRS)
    study = land.study(inventory=western, factors={"eastness": eastness}, output={"report": True})
    result = map_susceptibility(study)
    surveyed = result.raster("surveyed").values
    assert surveyed[:, :45].mean() > 0.9 and not surveyed[:, 56:].any()
    assert "mostly to the east" in " ".join(result.warnings) and "the rest is untested" in result.verdict
    assert "Taken as surveyed" in result.report.read_text()
    overruled = map_susceptibility(study.with_changes(inventory={"surveyed": "all"}, output={"report": False}))
    assert "surveyed" not in overruled.files and "part-not-surveyed" not in codes(overruled)
    assert result.raster("score")[:, 60:].mean() > 0.6 > 0.3 > overruled.raster("score")[:, 60:].mean()
    given = study.with_changes(inventory={"surveyed": result.files["surveyed"]}, output={"report": False})
    assert map_susceptibility(given).raster("score").equals(result.raster("score"))


def test_surveyed_all_is_a_flag_and_survives_the_saved_study(land, western, tmp_path):
    slipmap("map", land.dem, "--inventory", western, "--surveyed", "ALL", "--no-report", "--out", tmp_path / "out")
    assert load_study(tmp_path / "out/study.toml").inventory.surveyed == "all"
    assert "surveyed" not in open_result(tmp_path / "out").files


def test_landslides_kept_for_a_test_count_beyond_the_inferred_survey(land, western):
    summary = map_susceptibility(land.study(inventory={"path": western, "test": land.slides})).summary
    assert summary["validation"]["test"]["landslides"] > 190


def test_validate_names_an_empty_region_but_keeps_it_in_the_test(land, western):
    gradient = (land.gradient, TRANSFORM, CRS)
    doubted, told = validate(gradient, western), validate(gradient, {"path": western, "surveyed": "all"})
    assert "part-not-surveyed" in codes(doubted) and "part-not-surveyed" not in codes(told)
    assert doubted.summary["validation"] == told.summary["validation"]


def test_a_plain_without_landslides_is_not_taken_as_unsurveyed(land, western):
    heights = np.where(np.arange(150) < 50, land.heights, 1000 + (land.heights - 1000) / 50)
    assert "part-not-surveyed" not in codes(check(quiet_study(dem=(heights, TRANSFORM, CRS), inventory=western)))


def test_on_real_ground_partial_inventories_are_cut_and_whole_or_random_ones_are_not(data):
    assert "part-not-surveyed" in codes(check(study_of("korea").with_changes(inventory={"surveyed": None})))
    assert not any(
        "part-not-surveyed" in codes(check(study_of(area))) for area in ("balakot", "wenchuan", "hongkong/dem")
    )
    assert level_trials.random_inventories_cut("ecuador", (5, 10, 25, 100), 25) == 0
    by_default = level_trials.quarter_of_balakot(None)
    assert by_default == pytest.approx(level_trials.quarter_of_balakot("quarter"), abs=0.03)
    assert by_default[2] < 0.13


@pytest.fixture(scope="module")
def two_sizes(land):
    """Many one-cell landslides on steep ground, and some of 36 cells on gentle ground."""
    small = shapely.buffer(scatter(np.exp(6 * land.gradient), 300), 10)
    large = shapely.buffer(scatter(np.exp(-12 * land.gradient), 60, 1), 89, cap_style="square")
    return write_vector(land.folder / "two_sizes.gpkg", [*small, *large])


def test_a_map_that_misses_large_landslides_says_so_and_can_learn_by_area(land, two_sizes):
    by_count = map_susceptibility(land.study(inventory=two_sizes))
    by_area = map_susceptibility(land.study(inventory={"path": two_sizes, "learn_by": "area"}))
    first, second = (one.summary["validation"]["held_out"] for one in (by_count, by_area))
    assert "misses-large-landslides" in codes(by_count) and "of their area" in by_count.verdict
    assert second["auc_by_area"] > first["auc_by_area"] + 0.05 and first["auc"] > second["auc"]
    assert "of landslide area expected" in by_area.tables["levels"][-1]["meaning"]
    with pytest.raises(InputError, match="no area to learn by"):
        map_susceptibility(land.study(inventory={"path": land.slides, "learn_by": "area"}))


def test_landslides_of_one_cell_are_learnt_by_count_and_the_legend_says_so(land, tmp_path):
    small = write_vector(tmp_path / "small.gpkg", shapely.buffer(land.points, 10))
    result = map_susceptibility(land.study(inventory={"path": small, "learn_by": "area"}))
    assert "unused-setting" in codes(result) and "of landslides expected" in result.tables["levels"][0]["meaning"]


def test_the_auc_by_area_is_scikit_learns_over_every_landslide_cell(land):
    slid = (land.rain > np.percentile(land.rain, 93)) | (land.gradient > np.percentile(land.gradient, 99))
    inventory = {"path": (slid.astype(np.uint8), TRANSFORM, CRS), "surveyed": "all"}
    found = validate((land.gradient, TRANSFORM, CRS), inventory).summary["validation"]["test"]
    scores = np.r_[land.gradient[slid], land.gradient.ravel()]
    assert found["auc_by_area"] == pytest.approx(roc_auc_score(np.arange(len(scores)) < slid.sum(), scores), abs=0.005)


def test_classes_count_every_surveyed_cell_and_give_scipys_odds_ratio(land, tmp_path):
    north = write_vector(tmp_path / "north.gpkg", [shapely.box(*centres(89.5, -1), *centres(-1, 151))])
    rain = np.where(np.arange(150) < 140, land.rain, np.nan)
    factors = {"geology": {"path": land.geology, "kind": "categorical"}, "rain": (rain, TRANSFORM, CRS)}
    study = land.study(inventory={"path": land.slides, "surveyed": north}, factors=factors, model={"sample_size": 1000})
    table = map_susceptibility(study).table("classes")
    assert set(table.groupby("factor")["cells"].sum()) == {90 * 150}
    slid = np.zeros(rain.shape, bool)
    slid[tuple(np.array(~TRANSFORM * shapely.get_coordinates(land.points).T, int)[::-1])] = True
    wet = table.query("factor == 'rain'").iloc[3]
    members = {
        ("geology", "30"): land.rock == 30,
        ("rain", "no data"): np.isnan(rain),
        ("rain", wet["class"]): (rain > wet["above"]) & (rain <= wet["up_to"]),
    }
    for key, inside in members.items():
        row, inside, here = table.set_index(["factor", "class"]).loc[key], inside[:90], slid[:90]
        counts = [[np.sum(one & other) for other in (here, ~here)] for one in (inside, ~inside)]
        expected = odds_ratio(counts, kind="sample")
        assert (row["cells"], row["landslides"]) == (inside.sum(), counts[0][0])
        assert row["frequency_ratio"] == pytest.approx(here[inside].mean() / here.mean(), rel=1e-4)
        assert row["w_plus"] == pytest.approx(np.log(inside[here].mean() / inside[~here].mean()), rel=1e-4)
        assert row["contrast"] == pytest.approx(np.log(expected.statistic), rel=1e-4)
        margin = np.log(expected.confidence_interval(0.95).high / expected.statistic)
        assert row["contrast_standard_error"] == pytest.approx(margin / 1.959964, rel=1e-4)


def test_the_two_bivariate_methods_follow_the_table_of_classes(tmp_path):
    rng = np.random.default_rng(0)
    rock, soil = rng.choice([f"rock {at}" for at in range(50)], 20_000), rng.choice(["a", "b", "c"], 20_000)
    slid = rng.random(20_000) < 0.1 + 0.2 * (soil == "a") + 0.2 * (rock < "rock 2")
    path = write_table(tmp_path / "rows.csv", rock=rock, soil=soil, slid=slid.astype(int))
    for method, measure in (("frequency-ratio", "frequency_ratio"), ("weights-of-evidence", "w_plus")):
        result = map_susceptibility(quiet_study(table=path, inventory={"label": "slid"}, model={"method": method}))
        classes, scores = result.table("classes").set_index("class"), result.table("susceptibility")["score"]
        assert classes["cells"]["a"] == np.sum(soil == "a")
        summed = classes[measure][rock].to_numpy() + classes[measure][soil].to_numpy()
        assert (np.log(scores) if measure == "w_plus" else 2 * scores).to_numpy() == pytest.approx(summed, abs=0.02)


@pytest.mark.parametrize(
    ("auc", "interval", "words"),
    [
        (0.63, [0.55, 0.68], "above the 0.5"),
        (0.55, [0.45, 0.65], "includes the 0.5"),
        (0.4, [0.35, 0.45], "would get 0.5"),
    ],
)
def test_the_verdict_agrees_with_its_interval(auc, interval, words):
    assert words in why_no_skill({"held_out": {"auc": auc, "auc_interval": interval}, "headline": "auc"})


def test_the_verdict_opens_with_a_judgement(land):
    assert map_susceptibility(land.study()).verdict.startswith("This map ranks the ground ")
    assert judgement(0.85, 0.7).endswith("ground well") and "no better than slope" in judgement(0.85, 0.86)
    assert judgement(0.62, None).endswith("only weakly")
