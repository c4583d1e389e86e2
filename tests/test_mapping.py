import csv
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
import rasterio

from areas import sample_of, study_of
from landscapes import CELL, QUICK, TRANSFORM, quiet_study, read_raster, slipmap, write_raster
from slipmap import InputError, load_study, map_susceptibility
from slipmap.models.saving import load_model

METHODS = ["ensemble", "ocure"]


def rasters(result):
    return {name: read_raster(path) for name, path in result.files.items()}


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        assert np.array_equal(first[name], second[name], equal_nan=True), name


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.usefixtures("without_figures")
def test_the_result_folder(land, tmp_path, method):
    out = tmp_path / "out"
    flags = ["--categorical", land.geology, "--distance-to", land.road, "--inventory", land.slides]
    run = slipmap("map", land.dem, *flags, "--method", method, "--out", out)
    assert run.exit_code == 0 and "held out" in run.output

    with rasterio.open(out / "susceptibility.tif") as dataset:
        assert (dataset.transform, dataset.crs, dataset.nodata) == (TRANSFORM, "EPSG:32633", 0)
        assert dataset.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert sum(dataset.colormap(1)[1]) > sum(dataset.colormap(1)[5])
        levels = dataset.read(1)
    assert "very high" in (out / "susceptibility.tif.aux.xml").read_text()
    score = read_raster(out / "score.tif")
    assert score.dtype == np.float32 and score.mean() == pytest.approx(1, abs=0.01)
    assert all(score[levels == level].max() < score[levels == level + 1].min() for level in range(1, 5))
    table = rows_of(out / "levels.csv")
    assert [float(row["area_km2"]) for row in table] == pytest.approx(np.bincount(levels.ravel())[1:] * CELL**2 / 1e6)
    assert sum(float(row["landslides"]) for row in table) == pytest.approx(200)
    assert (out / "clusters.tif").exists() == (out / "clusters.csv").exists() == (method == "ocure")

    summary = json.loads((out / "summary.json").read_text())
    validation = summary["validation"]
    assert validation["fit"]["auc"] > validation["held_out"]["auc"] > validation["slope_only"]["auc"] > 0.6
    assert {entry["factor"] for entry in summary["importance"][:2]} == {"slope", "geology"}
    assert set(summary["indices"]) == {"calinski_harabasz", "silhouette", "davies_bouldin"}


@pytest.mark.parametrize("method", METHODS)
def test_tiles_threads_and_processes_do_not_change_the_rasters(land, tmp_path, method):
    heights = land.heights.copy()
    heights[30:36, 60:70] = np.nan
    (tmp_path / "gauges.csv").write_text("lon,lat,mm\n15.01,45.14,900\n15.05,45.13,1200\n15.02,45.1,700")
    factors = {
        "geology": {"path": land.geology, "kind": "categorical"},
        "road": {"distance_to": land.road},
        "gauges": {"gauges": tmp_path / "gauges.csv", "field": "mm"},
        "warped": {
            "path": write_raster(tmp_path / "w.tif", land.rain, rasterio.Affine(4e-4, 0, 15, 0, -4e-4, 45.16), 4326)
        },
    }
    settings = {"dem": write_raster(tmp_path / "dem.tif", heights), "factors": factors}
    settings |= {"model": {"method": method, "sample_size": 2000}, "validation": QUICK["validation"]}
    whole = rasters(map_susceptibility(land.study(**settings, run={"workers": 1})))
    assert_same(whole, rasters(map_susceptibility(land.study(**settings, run={"tile_size": 17, "workers": 3}))))
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same(whole, rasters(map_susceptibility(land.study(**settings, run={"tile_size": 64}), executor=pool)))
    assert not np.array_equal(
        whole["score"], rasters(map_susceptibility(land.study(**settings, seed=1)))["score"], True
    )


@pytest.mark.parametrize("model", [{}, {"preset": "ocure-pam"}, {"method": "cure", "adaptive_weights": True}])
def test_the_saved_study_and_model_give_the_same_map(land, tmp_path, model):
    model = model | {"sample_size": 3000}
    first = map_susceptibility(land.study(model=model), tmp_path / "first")
    assert_same(rasters(first), rasters(map_susceptibility(tmp_path / "first/study.toml", tmp_path / "again")))
    values = sample_of(land.study(model=model)).values
    assert_same(first.model.predict(values), load_model(tmp_path / "first/model.npz").predict(values))


@pytest.mark.usefixtures("without_resamples")
def test_the_preset_is_the_papers_recipe_and_flags_override_it(land, tmp_path):
    result = map_susceptibility(land.full_study(model={"preset": "ocure-pam"}))
    assert list(result.study.factors) == ["elevation", "slope", "aspect", "profile_curvature", "geology", "rain"]
    clusters = result.tables["clusters"]
    with_slides = [row for row in clusters if row["landslides"]]
    average = 200 / (land.heights.size * CELL**2 / 1e6)
    assert len(clusters) == 485
    assert np.std([row["score"] * average / row["density"] for row in with_slides]) < 1e-3

    slipmap("map", land.dem, "--preset", "ocure-pam", "--clusters", 20, "--levels", 3, "--no-report", "--out", tmp_path)
    settings = load_study(tmp_path / "study.toml").model
    assert (settings.clusters, settings.levels, settings.scaling) == (20, 3, "maximum")


@pytest.mark.parametrize("method", METHODS)
def test_without_an_inventory_the_map_follows_slope_and_says_so(land, method):
    result = map_susceptibility(land.study(inventory=None, model={"method": method}))
    levels = read_raster(result.files["susceptibility"])
    assert np.all(np.diff([land.gradient[levels == level].mean() for level in range(1, 6)]) > 0)
    assert "unvalidated" in result.summary["verdict"] and result.summary["validation"]["held_out"]["auc"] is None
    assert any("'geology'" in warning and "did not rank" in warning for warning in result.warnings)


@pytest.mark.parametrize("method", METHODS)
def test_with_nothing_to_rank_by_there_are_clusters_but_no_levels(land, method):
    result = map_susceptibility(land.study(dem=None, inventory=None, model={"method": method}))
    assert "susceptibility" not in result.files and "clusters" in result.files
    assert "--increases" in result.summary["verdict"]
    assert {row["geology"] for row in result.tables["clusters"]} == {"10", "20", "30"}


def test_default_counts_shrink_but_given_ones_are_errors(land):
    settings = {"factors": {"geology": {"path": land.geology, "kind": "categorical"}}, "inventory": land.slides}
    result = map_susceptibility(quiet_study(**settings, model={"method": "ocure"}))
    assert result.summary["clusters"] == len(result.tables["levels"]) == 3
    with pytest.raises(InputError, match="only 3 distinct combinations"):
        map_susceptibility(quiet_study(**settings, model={"method": "ocure", "clusters": 4}))
    with pytest.raises(InputError, match="only 3 distinct scores"):
        map_susceptibility(quiet_study(**settings, model={"levels": 5, "levels_by": "pam"}))


def test_a_table_keeps_its_rows_and_gains_columns(data, tmp_path):
    table = data / "ecuador/lsl.csv"
    assert slipmap("map", table, "--label", "lslpts", "--method", "ocure", "--out", tmp_path).exit_code == 0
    given, written = rows_of(table), rows_of(tmp_path / "susceptibility.csv")
    assert [{name: row[name] for name in given[0]} for row in written] == given
    assert {"cluster", "score", "level"} <= set(written[0])
    assert list(load_study(tmp_path / "study.toml").factors) == ["slope", "cplan", "cprof", "elev", "log10_carea"]


def test_the_land_demo_says_what_is_simulated(tmp_path, request):
    run = slipmap("demo", "land", "--out", tmp_path)
    assert run.exit_code == 0 and "SIMULATED" in run.output
    assert (tmp_path / "susceptibility.tif").exists() and (tmp_path / "inputs/simulated_landslides.geojson").exists()
    assert slipmap("demo", "land", "--out", tmp_path).exit_code == 2
    request.getfixturevalue("without_figures")
    assert slipmap("demo", "land", "--out", tmp_path, "--overwrite").exit_code == 0


@pytest.mark.usefixtures("without_resamples")
def test_ocure_holds_out_on_balakot(data, tmp_path, monkeypatch):
    monkeypatch.chdir(data / "balakot")
    flags = "--categorical Geology.tif --categorical Landcover.shp#LANDCOVE_D --distance-to Confirmed_faults.shp"
    flags += " --no-report --no-reach"
    run = slipmap(
        "map", "AW3D30.tif", *flags.split(), "--inventory", "landslides.shp", "--method", "ocure", "--out", tmp_path
    )
    assert run.exit_code == 0
    assert json.loads((tmp_path / "summary.json").read_text())["validation"]["held_out"]["auc"] >= 0.75


@pytest.mark.parametrize(("area", "least"), [("ecuador", 0.77), ("arenosa", 0.6), ("hongkong", 0.8)])
@pytest.mark.usefixtures("without_resamples")
def test_ocure_holds_out_elsewhere(data, area, least):
    result = map_susceptibility(study_of(area, model={"method": "ocure"}))
    assert result.summary["validation"]["held_out"]["auc"] >= least


@pytest.mark.parametrize("method", ["kmeans", "ocure"])
def test_a_distance_weight_is_the_same_as_stretching_the_factor(method):
    frame = pd.DataFrame(np.random.default_rng(0).random((400, 2)), columns=["a", "b"])

    def clusters(table, **factors):
        model = {"method": method, "clusters": 4, "scaling": "none"}
        return map_susceptibility(quiet_study(table=table, factors=factors, model=model)).table("susceptibility")[
            "cluster"
        ]

    weighted = clusters(frame, a={"distance_weight": 16})
    assert weighted.equals(clusters(frame.assign(a=frame["a"] * 16))) and not weighted.equals(clusters(frame))
    within = frame.groupby(weighted).std().mean()
    assert within["a"] < 0.1 and within["b"] > 0.25
