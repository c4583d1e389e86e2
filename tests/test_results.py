"""What a command returns, and the same again from its folder."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from pydantic import TypeAdapter
from sklearn.metrics import roc_auc_score

from landscapes import (
    CELL,
    PLAIN_TERRAIN,
    QUICK,
    SMALL_KMEANS,
    quiet_study,
    read_raster,
    slipmap,
    write_raster,
    write_vector,
)
from slipmap import InputError, Study, Summary, check, compare, map_susceptibility, open_result, predict, validate


@pytest.fixture(scope="module")
def results(land, data):
    mapped = map_susceptibility(
        land.study(terrain=PLAIN_TERRAIN, model=SMALL_KMEANS | {"sample_size": 2000, "sweep": True}, reference="rain")
    )
    return {
        "map": mapped,
        "table": map_susceptibility(quiet_study(table=data / "ecuador/lsl.csv", inventory={"label": "lslpts"})),
        "unranked": map_susceptibility(quiet_study(factors={"rain": land.rainfall})),
        "predict": predict(mapped, land.study()),
        "compare": compare(land.study(**QUICK), methods=["ensemble", "slope"]),
        "validate": validate(mapped, land.slides, dem=land.dem),
    }


@pytest.mark.parametrize("kind", ["map", "table", "unranked", "predict", "compare", "validate"])
def test_a_result_reopens_as_it_was_returned(results, kind, tmp_path):
    result = results[kind]
    TypeAdapter(Summary).validate_python(result.summary, strict=True)
    assert result.summary.keys() == Summary.__annotations__.keys()
    assert result.summary == json.loads((result.folder / "summary.json").read_text())
    again = open_result(result.folder)
    assert (again.summary, again.tables, again.files) == (result.summary, result.tables, result.files)
    assert again.study.model_dump() == result.study.model_dump() and again.diagnostics == result.diagnostics
    assert (again.model is None) == (kind in ("compare", "validate"))
    moved = shutil.copytree(result.folder, tmp_path / "moved", ignore=shutil.ignore_patterns(".*"))
    assert open_result(moved / "summary.json").samples.equals(result.samples)
    for name in result.tables:
        assert list(result.table(name)) == list(pd.read_csv(result.folder / f"{name}.csv"))


def test_a_folder_without_a_result_or_with_a_damaged_one(results, tmp_path):
    with pytest.raises(InputError, match="no result in"):
        open_result(tmp_path)
    for text in ("", "[1]", '{"command": "map"}', '{"verdict": "x"}'):
        (tmp_path / "summary.json").write_text(text)
        with pytest.raises(InputError, match="damaged"):
            open_result(tmp_path)
    with pytest.raises(InputError, match="Did you mean 'score'"):
        results["map"].raster("scores")
    with pytest.raises(InputError, match=r'table\("susceptibility"\)'):
        results["table"].raster("score")


def test_no_data_is_nan_and_never_a_level(land, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", np.where(land.rock == 10, np.nan, land.heights))
    result = map_susceptibility(quiet_study(dem=dem))
    for name in result.files:
        assert np.array_equal(result.raster(name).isnull(), land.rock == 10)
    levels = read_raster(result.files["susceptibility"])
    assert np.array_equal(result.raster("susceptibility").fillna(0), levels)


def test_the_samples_agree_with_the_rasters_and_give_the_held_out_auc(land):
    result = map_susceptibility(land.study(validation={"repeats": 1}, model={"sample_size": 5000}))
    samples = result.samples
    at = {axis: samples[axis].to_xarray() for axis in "xy"}
    assert np.array_equal(result.raster("score").sel(at), samples["score"])
    rows, cols = ((result.raster("score").indexes[axis].get_indexer(samples[axis])) for axis in "yx")
    assert np.array_equal(samples["elevation"], land.heights[rows, cols])
    assert samples["geology"].tolist() == land.rock[rows, cols].astype(str).tolist()
    assert samples["landslide_weight"].sum() == pytest.approx(200) and set(samples["fold"]) == {1, 2, 3, 4, 5}
    assert samples["surveyed_area"].sum() == pytest.approx(land.heights.size * CELL**2 / 1e6)
    weights = np.r_[samples["landslide_weight"], samples["surveyed_area"]]
    auc = roc_auc_score(np.repeat([1, 0], len(samples)), np.tile(samples["held_out_rank"], 2), sample_weight=weights)
    assert auc == pytest.approx(result.summary["validation"]["held_out"]["auc"], abs=1e-5)
    for _, fold in samples.groupby("fold"):
        assert fold["held_out_score"].corr(fold["held_out_rank"], "spearman") > 0.9999
        assert not np.allclose(fold["held_out_score"], fold["score"], rtol=0.01)


def test_a_tables_samples_are_its_rows(results, data):
    samples, given = results["table"].samples, pd.read_csv(data / "ecuador/lsl.csv")
    assert samples["row"].tolist() == list(range(350)) and samples[["x", "y"]].equals(given[["x", "y"]])
    assert np.array_equal(samples["landslide_weight"], given["lslpts"])


def test_warnings_come_first_and_notes_after_them(land, tmp_path):
    random = pd.DataFrame(np.random.default_rng(0).uniform([500_100, 4_996_200], [504_400, 4_999_900], (80, 2)))
    random.to_csv(tmp_path / "random.csv", header=["x", "y"], index=False)
    result = map_susceptibility(
        land.study(
            inventory=tmp_path / "random.csv",
            caveat="Draft.",
            model={"gamma": 1},
            output={"report": False, "reach": False},
        )
    )
    codes = [one.code for one in result.diagnostics]
    assert codes[:2] == ["caveat", "no-skill"] and {"assumed-crs", "unused-setting"} <= set(codes[2:])
    assert result.warnings == [one.message for one in result.diagnostics]
    assert [one.severity for one in result.diagnostics] == ["warning"] * 2 + ["note"] * (len(codes) - 2)
    output = slipmap("map", result.folder / "study.toml", "--out", tmp_path / "out").output
    assert output.rindex("Warning: ") < output.index("Note: ")


def test_errors_have_codes_and_settings(land, tmp_path):
    study = land.study(factors={"zones": land.geology}, mask=tmp_path / "gone.shp")
    with pytest.raises(InputError) as raised:
        map_susceptibility(study)
    found = [(one.code, one.severity, one.setting) for one in raised.value.diagnostics]
    assert found == [("missing-file", "error", None), ("ambiguous-input", "error", "factors.zones.kind")]
    assert (
        check(study).diagnostics[:2] == raised.value.diagnostics == pickle.loads(pickle.dumps(raised.value)).diagnostics
    )
    assert raised.value.__notes__ == ["In Python, the setting is 'factors.zones.kind'."]
    with pytest.raises(InputError) as raised:
        Study(dem="a.tif", model={"levels": 0})
    assert [(one.code, one.setting) for one in raised.value.diagnostics] == [("invalid-setting", "model.levels")]


def test_a_result_whose_folder_was_replaced_does_not_read_the_new_one(land, tmp_path):
    first = map_susceptibility(land.study(), tmp_path)
    second = map_susceptibility(land.study(seed=1), tmp_path, overwrite=True)
    assert second.raster("score").shape == land.heights.shape
    for read in (lambda: first.raster("score"), lambda: first.samples):
        with pytest.raises(InputError, match="Another run has replaced"):
            read()


def test_too_few_landslides_and_mostly_lost_ones_are_warnings(land, tmp_path):
    far = shapely.transform(land.points[5:20], lambda xy: xy + 10_000)
    inventory = write_vector(tmp_path / "a.gpkg", [*land.points[:5], *far])
    found = map_susceptibility(land.study(inventory=inventory, output={"report": False, "reach": False})).diagnostics
    assert [one.code for one in found if one.severity == "warning"] == ["no-fair-test", "landslides-lost"]


def test_a_saved_study_can_be_given_other_terrain(land):
    saved = map_susceptibility(land.study()).study
    assert set(map_susceptibility(saved.with_changes(terrain=["slope"])).study.factors) == {"slope", "geology", "rain"}
