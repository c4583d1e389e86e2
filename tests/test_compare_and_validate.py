import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score

from areas import sample_of, study_of
from landscapes import (
    CELL,
    NORTH,
    PLAIN_TERRAIN,
    SMALL_KMEANS,
    WEST,
    quiet_study,
    read_raster,
    scatter,
    slipmap,
    write_raster,
    write_vector,
)
from slipmap import InputError, compare, map_susceptibility, validate
from slipmap.evaluate.metrics import auc
from slipmap.evaluate.validation import make_folds
from slipmap.models.methods import make_learner
from slipmap.study.sections import ModelSettings, ValidationSettings

pytestmark = pytest.mark.usefixtures("without_resamples")

CLUSTERINGS = {"ocure", "cure", "kmeans", "spectral", "hierarchical", "ca-aqd", "ahc-olid", "oa-hd"}
SMALL = {"sample_size": 2000, "cluster_sample_size": 400}


def test_compare_runs_every_method_on_the_folds_of_map(land, monkeypatch):
    monkeypatch.setattr("slipmap.evaluate.comparison._SHARE_DRAWS", 1)
    study = land.study(model=SMALL, terrain=PLAIN_TERRAIN)
    result = compare(study)
    with (result.folder / "comparison.csv").open() as file:
        rows = {row["method"]: row for row in csv.DictReader(file)}
    assert set(rows) == CLUSTERINGS | {"ensemble", "tree", "dtu", "svm", "logistic", "forest", "slope", "prior"} | {
        "weights-of-evidence",
        "frequency-ratio",
    }
    validation = map_susceptibility(study).summary["validation"]
    assert float(rows["ensemble"]["auc"]) == validation["held_out"]["auc"]
    assert float(rows["slope"]["auc"]) == pytest.approx(validation["slope_only"]["auc"], abs=1e-4)
    assert all(float(row["auc_low"]) < float(row["auc"]) < float(row["auc_high"]) for row in rows.values())
    assert (rows["logistic"]["against_best"] in ("best", "tie")) and rows["slope"]["against_best"] == "worse"

    curves = [row for row in result.tables["learning_curves"] if row["method"] == "forest"]
    assert [row["training"] for row in curves] == [*range(20, 81, 10), 5, 10, 25, 50, 100]
    assert curves[-1]["auc"] > curves[7]["auc"]
    assert len(result.tables["agreement"]) == 18 * 17 / 2


def test_compare_without_an_inventory_uses_the_indices_and_the_reference(land, tmp_path):
    run = slipmap(
        "compare",
        land.dem,
        "--reference",
        land.rainfall,
        "--method",
        "kmeans,ocure",
        "--method",
        "prior",
        "--out",
        tmp_path,
    )
    rows = json.loads((tmp_path / "summary.json").read_text())["comparison"]
    assert run.exit_code == 0 and [row["clusters"] for row in rows] == [10, 10, None]
    assert rows[0]["calinski_harabasz"] > rows[1]["calinski_harabasz"] and rows[0]["auc"] is None
    assert all(abs(row["reference_correlation"]) < 0.2 for row in rows)
    with pytest.raises(InputError, match="'forest' cannot run"):
        compare(quiet_study(dem=land.dem), methods=["forest"])
    with pytest.raises(InputError, match="Did you mean 'forest'"):
        compare(quiet_study(dem=land.dem), methods=["forrest"])


def test_logistic_regression_matches_the_published_figures(data):
    """Geocomputation with R, chapter 12: the mean AUC of five folds, which are k-means blocks or random."""
    sample = sample_of(quiet_study(table=data / "ecuador/lsl.csv", inventory={"label": "lslpts"}))
    baseline = make_learner(sample, ModelSettings(method="logistic"), 0)

    def mean_auc(layouts):
        tests = [folds == fold for folds in layouts for fold in range(5)]
        return np.mean(
            [auc(baseline.fit(~test).scores, sample.landslides * test, sample.surveyed * test) for test in tests]
        )

    places = sample.position.T
    spatial = [
        KMeans(5, n_init=1, random_state=seed).fit(places[sample.background]).predict(places) for seed in range(20)
    ]
    random = make_folds(replace(sample, position=None), ValidationSettings(repeats=20), 0).numbers
    assert mean_auc(spatial) == pytest.approx(0.773, abs=0.03)
    assert mean_auc(random) == pytest.approx(0.810, abs=0.03)


@pytest.fixture
def dated(land, tmp_path):
    dates = [f"{2001 + at % 4}-0{1 + at % 9}-15" for at in range(200)]
    return write_vector(tmp_path / "dated.gpkg", land.points, when=dates, type=["Slide", "fall"] * 100)


def test_a_test_in_time_is_the_same_as_two_inventories(land, dated, tmp_path):
    is_early = np.arange(200) % 4 < 2
    files = [write_vector(tmp_path / f"{at}.gpkg", land.points[part]) for at, part in enumerate((is_early, ~is_early))]
    in_time = map_susceptibility(
        land.full_study(terrain=PLAIN_TERRAIN, inventory={"path": dated, "date": "when", "test_from": 2003})
    )
    by_file = map_susceptibility(land.full_study(terrain=PLAIN_TERRAIN, inventory={"path": files[0], "test": files[1]}))
    score, test = read_raster(in_time.files["score"]), in_time.summary["validation"]["test"]
    assert np.array_equal(
        score,
        read_raster(map_susceptibility(land.full_study(terrain=PLAIN_TERRAIN, inventory=files[0])).files["score"]),
    )
    assert test == by_file.summary["validation"]["test"] and not test["covers_other_ground"]
    x, y = shapely.get_coordinates(land.points[~is_early]).T
    later = score[((NORTH - y) // CELL).astype(int), ((x - WEST) // CELL).astype(int)]
    assert test["auc"] == pytest.approx(roc_auc_score([1] * 100 + [0] * score.size, [*later, *score.ravel()]), abs=1e-5)


def test_a_test_inventory_does_not_count_landslides_that_were_learnt_from(land, tmp_path):
    some = write_vector(tmp_path / "some.gpkg", land.points[:50])
    assert sample_of(land.study(inventory={"path": some, "test": land.slides})).test.sum() == 150
    with pytest.raises(InputError, match="left to test on"):
        sample_of(land.study(inventory={"path": land.slides, "test": some}))


def test_filters_and_dates(land, dated):
    assert sample_of(land.study(inventory={"path": dated, "where": {"TYPE": "slide"}})).landslide_count == 100
    in_2001 = sum(at % 4 == 0 and at % 9 < 4 for at in range(200))
    assert (
        sample_of(land.study(inventory={"path": dated, "date": "when", "test_from": "2001-05-01"})).landslide_count
        == in_2001
    )
    assert (
        "Choose from 'fall', 'Slide'"
        in slipmap("check", land.dem, "--inventory", dated, "--where", "type=topple").output
    )
    assert (
        "some on each side"
        in slipmap("check", land.dem, "--inventory", dated, "--date", "when", "--test-from", 1990).output
    )


def test_balakots_years_cover_different_ground(data):
    result = map_susceptibility(
        study_of("balakot", inventory={"path": "landslides.shp", "date": "Year_obs", "test_from": 2006})
    )
    assert any("on other ground" in warning for warning in result.warnings)


def test_validate_scores_continuous_classed_and_reversed_maps(land, tmp_path):
    slides = write_vector(tmp_path / "slides.gpkg", points := scatter(np.exp(4 * land.gradient), 300))
    x, y = shapely.get_coordinates(points).T
    classes = np.digitize(land.gradient, [0.3, 0.5, 0.8]).astype(np.uint8)
    for name, values, sign in (("score", land.gradient, 1), ("classes", classes + 1, 1), ("reversed", 4 - classes, -1)):
        ranked = sign * values.astype(float)
        slid = ranked[((NORTH - y) // CELL).astype(int), ((x - WEST) // CELL).astype(int)]
        expected = roc_auc_score([1] * 300 + [0] * values.size, [*slid, *ranked.ravel()])
        result = validate(write_raster(tmp_path / f"{name}.tif", values), slides, is_reversed=sign < 0, dem=land.dem)
        assert result.summary["validation"]["test"]["auc"] == pytest.approx(expected, abs=1e-5)
        assert np.all(np.diff([row["density"] for row in result.tables["levels"]]) > 0)
    run = slipmap("validate", tmp_path / "reversed.tif", "--inventory", slides)
    assert run.exit_code == 0 and "add --reversed" in run.output


def test_validate_knows_slipmaps_own_fit(land):
    result = map_susceptibility(land.full_study())
    tested = validate(result.files["score"], land.slides)
    assert tested.summary["validation"]["test"]["auc"] == pytest.approx(
        result.summary["validation"]["fit"]["auc"], abs=1e-5
    )
    assert any("these very landslides" in warning for warning in tested.warnings)


@pytest.mark.usefixtures("without_learning_curves")
def test_the_papers_preset_gives_each_classifier_a_fair_threshold(data):
    rows = compare(study_of("ecuador", model={"preset": "ocure-pam"}), methods=["tree", "svm"]).tables["comparison"]
    for row in rows:
        assert row["sensitivity"] > 0.5 and row["specificity"] > 0.5
        assert row["tp"] / (row["tp"] + row["fn"]) == pytest.approx(row["sensitivity"])
        assert (row["tp"] + row["tn"]) / sum(row[key] for key in ("tp", "fn", "tn", "fp")) == pytest.approx(
            row["accuracy"]
        )


def test_random_splits_flatter_a_model_of_clumps_and_change_no_other_figure(land, tmp_path):
    rows, cols = np.indices(land.heights.shape)
    clumps = (rows % 43 < 6) & (cols % 50 < 6)
    slides = write_vector(tmp_path / "clumps.gpkg", scatter(clumps, 200))
    places = {name: write_raster(tmp_path / f"{name}.tif", one * 1.0) for name, one in (("a", rows), ("b", cols))}
    found = {}
    for splits in ("spatial", "random"):
        inventory = {"path": slides, "surveyed": "all", "join_points": False}
        study = land.study(
            inventory=inventory, factors=places, model=SMALL, validation={"splits": splits, "repeats": 1}
        )
        tables = compare(study, methods=["tree", "slope"]).tables
        curve = [row["auc"] for row in tables["learning_curves"] if row["method"] == "tree"][:7]
        found[splits] = np.mean(curve), [row["auc"] for row in tables["comparison"]]
    assert found["random"][0] > found["spatial"][0] + 0.05 and found["random"][1] == found["spatial"][1]


def test_the_landslides_are_listed_and_set_against_the_stable_samples(land, tmp_path):
    stable = scatter(np.exp(-3 * land.gradient), 150, seed=5)
    stable = stable[~shapely.intersects(stable, shapely.multipoints(land.points))]
    inventory = {"path": land.slides, "stable": write_vector(tmp_path / "stable.gpkg", stable), "join_points": False}
    result = map_susceptibility(land.study(inventory=inventory, model=SMALL_KMEANS))
    with (result.folder / "known_landslides.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))

    def at(raster, places):
        return raster[((NORTH - places[:, 1]) // CELL).astype(int), ((places[:, 0] - WEST) // CELL).astype(int)]

    places = np.array([[float(row["x"]), float(row["y"])] for row in rows])
    assert sorted(places.tolist()) == sorted(shapely.get_coordinates(land.points).tolist())
    assert [int(row["level"]) for row in rows] == at(result.raster("susceptibility").values, places).tolist()
    assert [int(row["geology"]) for row in rows] == at(land.rock, places).tolist()
    scores = at(result.raster("score").values, np.r_[places, shapely.get_coordinates(stable)])
    expected = roc_auc_score(np.arange(len(scores)) < len(places), scores)
    assert result.summary["validation"]["fit"]["auc_stable"] == pytest.approx(expected, abs=0.002)
    assert sum(row["clusters"] for row in result.tables["levels"]) == len(result.tables["clusters"])
