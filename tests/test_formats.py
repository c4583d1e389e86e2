"""What users have stored must open in every later release. Never change the files under formats/; add others."""

import csv
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter

from landscapes import read_raster
from slipmap import InputError, Summary, assess, check, load_study, open_result, predict
from slipmap.models.saving import load_model, save_model
from slipmap.study.files import study_text

STORED = sorted(path.parent for path in (Path(__file__).parent / "formats").glob("*/*/model.npz"))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_study_and_model_give_the_stored_scores(folder):
    def scores(path):
        with path.open(encoding="utf-8-sig") as file:
            return [float(row[name]) for row in csv.DictReader(file) for name in ("score", "level")]

    result = predict(folder, load_study(folder / "study.toml"))
    assert scores(result.files["susceptibility"]) == pytest.approx(scores(folder / "susceptibility.csv"), rel=1e-4)


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parent / "formats").glob("*/*.toml")), ids=lambda path: path.stem
)
def test_a_stored_study_of_layers_opens_whole(path):
    stored, again = tomllib.loads(path.read_text()), tomllib.loads(study_text(load_study(path), path.parent.resolve()))
    assert stored["factors"].keys() == again["factors"].keys()
    assert all(again[section] == stored[section] for section in ("bathymetry", "grid", "waves"))


RESULTS = sorted(path.parent for path in (Path(__file__).parent / "formats").glob("*/results/*/summary.json"))


@pytest.mark.parametrize("folder", RESULTS, ids=lambda folder: f"{folder.parts[-3]}-{folder.name}")
def test_a_stored_result_opens_whole(folder):
    result, stored = open_result(folder), json.loads((folder / "summary.json").read_text())
    TypeAdapter(Summary).validate_python(result.summary, strict=True)
    assert result.summary["command"] == folder.name and result.verdict == stored["verdict"]
    assert all(result.summary[key] == value for key, value in stored.items() if key != "validation")
    assert stored["validation"].items() <= result.summary["validation"].items()
    assert [one.message for one in result.diagnostics] == stored["warnings"] != []
    assert {f"{name}.csv" for name in result.tables} == {path.name for path in folder.glob("*.csv")}
    assert set(result.files.values()) == set(folder.glob("*.tif"))
    for name, path in result.files.items():
        assert np.array_equal(result.raster(name), read_raster(path))
    with pytest.raises(InputError, match="Rerun"):
        result.samples  # noqa: B018


def test_a_stored_model_of_a_grid_keeps_its_scores_and_levels():
    stored = open_result(Path(__file__).parent / "formats/1/results/map")
    again = predict(stored, stored.study)
    assert np.array_equal(again.raster("susceptibility"), stored.raster("susceptibility"))
    assert again.raster("score").values == pytest.approx(stored.raster("score").values, rel=1e-5)
    assert {row["rock"] for row in stored.tables["clusters"]} == {"10", "20", "30"}


def test_a_model_without_codes_is_still_written_in_format_1(tmp_path):
    for folder in STORED:
        save_model(load_model(folder / "model.npz"), tmp_path / "model.npz")
        with np.load(folder / "model.npz") as stored, np.load(tmp_path / "model.npz") as again:
            assert all(np.array_equal(stored[key], again[key]) for key in stored)


def test_a_stored_model_of_named_classes_takes_their_names_or_their_codes():
    folder = Path(__file__).parent / "formats/2/named-classes"
    stored = open_result(folder / "result")
    assert stored.model.columns[1].labels == ("shale", "granite", "schist")
    bare = {"rock": {"path": folder.parents[1] / "1/results/inputs/simulated_rock.tif", "kind": "categorical"}}
    for study in (stored.study, stored.study.with_changes(factors=bare)):
        assert np.array_equal(predict(stored, study).raster("susceptibility"), stored.raster("susceptibility"))


@pytest.mark.parametrize("name", ["fixed", "landslides"])
def test_a_stored_model_keeps_its_rule_for_levels_its_names_and_its_terrain(name):
    stored = open_result(Path(__file__).parent / "formats/3/levels" / name)
    again = predict(stored, stored.study)
    assert again.raster("susceptibility").equals(stored.raster("susceptibility"))
    assert again.raster("score").values == pytest.approx(stored.raster("score").values, rel=1e-5)
    assert [row["name"] for row in again.tables["levels"]] == ["baja", "media", "alta"]
    assert again.summary["level_rule"]["by"] == name


@pytest.mark.parametrize("name", ["land", "seabed"])
def test_stored_result_keeps_the_readings_that_are_now_asked_about(name):
    """Its layers have a collar, a CRS in feet, ground below sea level, a code page, or a wave of no stated kind."""
    stored = open_result(Path(__file__).parent / "formats/4/assumed" / name)
    assert check(stored.study).problems
    again = predict(stored.folder, stored.folder / "study.toml")
    assert again.raster("susceptibility").equals(stored.raster("susceptibility"))
    assert again.raster("score").values == pytest.approx(stored.raster("score").values, rel=1e-5, nan_ok=True)
    site = "{}, {}".format(*(float(stored.raster("score")[axis][20]) for axis in "xy"))
    assert "no-reasons" not in [diagnostic.code for diagnostic in assess(stored, at=site).diagnostics]


def test_a_stored_seabed_model_keeps_its_fixed_scale_and_its_study_its_strengths():
    stored = open_result(Path(__file__).parent / "formats/4/seabed/result")
    again = predict(stored, stored.study)
    assert again.raster("susceptibility").equals(stored.raster("susceptibility"))
    for name in ("score", "safety", "failure_probability"):
        assert again.raster(name).values == pytest.approx(stored.raster(name).values, rel=1e-4)
