"""A study never changes, can be varied, and says which of its settings have no effect."""

import ast
import copy
import inspect
import pickle
import textwrap

import pytest
import shapely

from landscapes import quiet_study, slipmap, write_vector
from slipmap import InputError, Study, check, compare, load_study, map_susceptibility, predict
from slipmap.models.methods import METHODS
from slipmap.study.method_names import METHOD_NAMES

pytestmark = pytest.mark.usefixtures("without_resamples")


def test_a_study_cannot_be_changed_at_any_depth_and_a_run_leaves_it_alone(land):
    study = land.study(model={"preset": "ocure-pam"}, factors={"rock": {"path": land.geology, "scores": {"10": 1}}})
    before = copy.deepcopy(study)
    for change in (
        lambda: setattr(study, "seed", 1),
        lambda: setattr(study.model, "levels", 3),
        lambda: study.factors.pop("rock"),
        lambda: study.factors["rock"].scores.update({"10": 2}),
        lambda: map_susceptibility(study).study.factors.clear(),
    ):
        with pytest.raises((AttributeError, TypeError), match="with_changes"):
            change()
    assert study == before == pickle.loads(pickle.dumps(study))


def test_changes_merge_and_are_validated():
    rock = {"path": "a.shp", "field": "unit", "encoding": "gbk", "scores": {"shale": 2, "marl": 1}}
    given = {"dem": {"path": "dem.tif", "units": "ft"}, "inventory": {"path": "a.csv", "surveyed": "s.shp"}}
    study = Study(**given, factors={"rock": rock, "road": {"distance_to": "r.shp"}}, model={"levels": 3})
    assert study.with_changes() == study
    other = study.with_changes(
        dem={"nodata": 0},
        inventory="b.csv",
        factors={"rock": {"path": "b.shp#name", "scores": {"marl": 5}}, "road": "new.shp", "rain": "rain.tif"},
        model={"method": "ocure"},
    )
    assert other == Study(
        dem={"path": "dem.tif", "units": "ft", "nodata": 0},
        inventory={"path": "b.csv", "surveyed": "s.shp"},
        factors={
            "rock": {"path": "b.shp#name", "scores": {"shale": 2, "marl": 5}},
            "road": {"distance_to": "new.shp"},
            "rain": {"path": "rain.tif"},
        },
        model={"levels": 3, "method": "ocure"},
    )
    plain = study.with_changes(dem="other.tif", inventory=None, factors={"rock": None, "road": None}, model=None)
    assert plain == Study(dem="other.tif")
    for change, words in (
        ({"model": {"levels": 1}}, "'model.levels' cannot be 1"),
        ({"seeed": 1}, "Did you mean 'seed'"),
        ({"model": {"gama": None}}, "Did you mean 'gamma'"),
        ({"factors": {"rok": None}}, "Did you mean 'rock'"),
        ({"seabed": True}, "gives 'dem'"),
    ):
        with pytest.raises(InputError, match=words):
            study.with_changes(**change)
    with pytest.raises(InputError, match="cannot be -1"):
        study.model_copy(update={"seed": -1})


def test_a_preset_can_be_swapped_but_not_laid_over_a_saved_study(land):
    swapped = Study(table="a.csv", model={"preset": "submarine"}).with_changes(model={"preset": "ocure-pam"})
    assert (swapped.model.with_preset().method, swapped.model.with_preset().gamma) == ("ocure", None)
    saved = map_susceptibility(land.study()).study
    assert saved.with_changes(model={"method": "kmeans"}).model.clusters is None
    with pytest.raises(InputError, match="would change nothing"):
        saved.with_changes(model={"preset": "ocure-pam"})


def test_the_typed_signature_and_the_method_names_match_what_runs():
    body = ast.parse(textwrap.dedent(inspect.getsource(Study)))
    (signature,) = (node for node in ast.walk(body) if getattr(node, "name", "") == "__init__")
    assert {one.arg for one in signature.args.kwonlyargs} == set(Study.model_fields) - {"format", "is_prediction"}
    assert set(METHOD_NAMES) == {*METHODS, "best"}


def test_text_in_a_study_file_is_not_rewritten(tmp_path):
    (tmp_path / "study.toml").write_text('dem = "dem.tif"\ncaveat = "Draft.\\nSee survey.pdf"')
    assert load_study(tmp_path / "study.toml").caveat == "Draft.\nSee survey.pdf"


@pytest.mark.parametrize("path", [r"C:\Users\ana\dem.tif", r"data\dem.tif", r"..\gis\x.tif"])
def test_a_windows_path_that_toml_cannot_read_gets_a_cure_that_works(tmp_path, path):
    (tmp_path / "study.toml").write_text(f'seed = 1\r\ndem = {{path = "{path}", units = "m"}}\r\nmask = "a.shp"')
    with pytest.raises(InputError, match="single quotes") as raised:
        load_study(tmp_path / "study.toml")
    (tmp_path / "study.toml").write_text(str(raised.value).split("use /: ")[1])
    assert load_study(tmp_path / "study.toml").dem.path == (tmp_path / path.replace("\\", "/")).resolve()


def unused(found):
    return {one.setting for one in found.diagnostics if one.code == "unused-setting"}


@pytest.mark.parametrize(
    ("changes", "settings"),
    [
        ({"model": {"gamma": 2, "scaling": "none", "sweep": True}}, "model.gamma model.scaling model.sweep"),
        ({"model": {"shrink": 0.5}}, "model.shrink"),
        ({"model": {"shrink": 0.5, "members": "ocure"}}, ""),
        ({"model": {"method": "spectral", "gamma": 2, "linkage": "average"}}, "model.linkage"),
        ({"model": {"method": "spectral", "gamma": 2, "graph": "neighbours"}}, "model.gamma"),
        ({"model": {"method": "best", "gamma": 2, "linkage": "average"}}, ""),
        ({"model": {"method": "forest", "clusters": 5}}, "model.clusters"),
        ({"model": {"preset": "ocure-pam", "method": "ensemble"}}, ""),
        ({"inventory": None, "model": {"clusters": 9}, "validation": {"folds": 3}}, "model.clusters validation.folds"),
        ({"factors": {"rain": {"width": 10, "radius": 3}}}, "factors.rain.width factors.rain.radius"),
        (
            {"factors": {"rain": {"weight": 2, "distance_weight": 2}}},
            "factors.rain.weight factors.rain.distance_weight",
        ),
        ({"factors": {"rain": {"weight": 2, "effect": "increases"}, "relief": {"radius": 4}}}, ""),
        ({"factors": {"rain": {"interpolation": "kriging"}}}, "interpolation"),
        ({"factors": {"slope": {"radius": 4, "nodata": 0}}}, "factors.slope.radius factors.slope.nodata"),
        ({"factors": {"rain": {"encoding": "gbk", "layer": "a"}}}, "factors.rain.encoding factors.rain.layer"),
        ({"inventory": {"x": "a", "y": "b", "units": "ft"}}, "inventory.x inventory.y inventory.units"),
        ({"output": {"min_zone_ha": 2}}, "output.min_zone_ha"),
    ],
)
def test_a_setting_without_effect_is_named(land, changes, settings):
    assert unused(check(land.full_study().with_changes(**changes))) == set(settings.split())


@pytest.mark.parametrize("method", ["ensemble", "ocure", "kmeans", "spectral", "hierarchical", "logistic"])
def test_a_setting_of_the_model_is_named_if_and_only_if_the_map_stays_the_same(land, method):
    changes = {
        "clusters": 7,
        "members": "ocure",
        "scaling": "maximum",
        "density": "raw",
        "cluster_sample_size": 150,
        "representatives": 2,
        "shrink": 0.9,
        "adaptive_weights": True,
        "gamma": 0.5,
        "graph": "neighbours",
        "laplacian": "unnormalised",
        "linkage": "complete",
        "metric": "manhattan",
    }
    study = land.study(
        model={"method": method, "sample_size": 1000, "cluster_sample_size": 200},
        validation={"folds": 2, "repeats": 1},
        output={"report": False, "reach": False},
        terrain=["slope", "aspect"],
    )
    usual = map_susceptibility(study).raster("score")
    named = [key for key in changes if f"model.{key}" in unused(check(study.with_changes(model={key: changes[key]})))]
    for keys in (named, *([key] for key in changes if key not in named)):  # Those without an effect share one run.
        result = map_susceptibility(study.with_changes(model={key: changes[key] for key in keys}))
        assert result.raster("score").equals(usual) == (keys is named), keys
        assert all((f"model.{key}" in unused(result)) == (keys is named) for key in keys), keys


def test_what_a_command_ignores_is_named(land, tmp_path):
    saved = map_susceptibility(land.full_study(model={"method": "ocure", "sample_size": 1000}))
    assert unused(saved) == unused(map_susceptibility(saved.folder / "study.toml")) == set()
    assert unused(predict(saved, saved.folder / "study.toml")) == set()
    scenario = land.full_study(model={"levels": 3}).with_changes(factors={"rain": {"effect": "decreases"}})
    assert unused(predict(saved, scenario)) == {"model.levels", "factors.rain.effect"}
    compared = compare(
        land.full_study(model={"gamma": 2}).with_changes(output={"zones": True}), methods=["slope", "prior"]
    )
    assert unused(compared) == {"model.gamma", "output.zones"}
    unranked = quiet_study(factors={"rain": land.rainfall}, model={"levels": 3})
    assert unused(map_susceptibility(unranked)) == {"model.levels"}
    line = write_vector(tmp_path / "a.gpkg", [shapely.linestrings(shapely.get_coordinates(land.points[:2]))], kind=[1])
    assert (
        "Note: 'factors.kind.field' has no effect" in slipmap("check", land.dem, "--distance-to", f"{line}#kind").output
    )


def test_a_factor_with_a_field_but_no_file_is_not_dropped(land):
    assert "no terrain attribute 'rock'" in check(land.study(factors={"rock": {"field": "unit"}})).problems[0]


def test_a_missing_layer_does_not_make_settings_look_idle(land):
    study = land.study(inventory="gone.shp", validation={"folds": 3}, model={"clusters": 8})
    assert [one.code for one in check(study).diagnostics] == ["missing-file"]
