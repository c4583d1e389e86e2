import numpy as np
import pytest
import shapely

from areas import sample_of
from landscapes import (
    PLAIN_TERRAIN,
    centres,
    factor_maps,
    quiet_study,
    read_raster,
    slipmap,
    write_raster,
    write_vector,
)
from slipmap import InputError, check, map_susceptibility

pytestmark = pytest.mark.usefixtures("without_resamples")


def test_a_constant_layer_is_left_out_and_changes_nothing(land, tmp_path):
    constant = {"level": {"path": write_raster(tmp_path / "level.tif", land.rain * 0 + 7.5)}}
    plain, result = (map_susceptibility(land.study(factors=factors)) for factors in ({}, constant))
    assert np.array_equal(read_raster(plain.files["score"]), read_raster(result.files["score"]))
    assert "'level' is the same everywhere, so it was left out." in result.warnings


@pytest.mark.parametrize("method", ["ensemble", "ocure", "spectral"])
@pytest.mark.parametrize("count", [1, 2, 9])
def test_too_few_landslides_give_a_map_but_no_figure(land, tmp_path, method, count):
    few = write_vector(tmp_path / "few.gpkg", land.points[:count])
    model = {"method": method, "sample_size": 1000, "cluster_sample_size": 400}
    summary = map_susceptibility(land.study(inventory=few, terrain=PLAIN_TERRAIN, model=model)).summary
    assert summary["validation"]["held_out"]["auc"] is summary["validation"]["fit"]["auc"] is None
    assert "unvalidated" in summary["verdict"] and len(summary["levels"]) == 5


def test_landslides_all_in_one_spot_give_no_figure(land, tmp_path):
    heap = write_vector(tmp_path / "heap.gpkg", shapely.points(*centres(*np.indices((4, 4)).reshape(2, -1) + 40)))
    summary = map_susceptibility(land.study(inventory={"path": heap, "join_points": False})).summary
    assert summary["validation"]["held_out"]["auc"] is None and "too close together" in summary["verdict"]


def test_landslides_everywhere(land, tmp_path):
    ones = write_raster(tmp_path / "ones.tif", np.ones(land.rock.shape, np.uint8) + (land.rock == 30))
    outline = write_vector(tmp_path / "area.gpkg", [shapely.Point(*centres(60, 70)).buffer(9000)])
    for inventory in (ones, outline):
        with pytest.raises(InputError, match="cover 100% of the map"):
            sample_of(land.study(inventory=inventory))


def test_a_category_for_each_polygon(land, tmp_path):
    plots = write_vector(tmp_path / "plots.gpkg", shapely.buffer(land.points, 300), OBJECTID=np.arange(200))
    with pytest.raises(InputError, match="different class for each of its 200 polygons"):
        sample_of(land.study(factors={"plots": {"path": f"{plots}#OBJECTID", "kind": "categorical"}}))


def test_class_codes_passed_as_a_number(land):
    assert sample_of(land.study(factors={"geology": {"path": land.geology}})).columns[-1].kind == "categorical"
    with pytest.raises(InputError, match=r"geology\.tif holds only 3 whole numbers.*--categorical"):
        sample_of(land.study(factors={"zones": {"path": land.geology}}))
    assert (
        sample_of(land.study(factors={"zones": {"path": land.geology, "kind": "numeric"}})).columns[-1].kind
        == "numeric"
    )


def test_aspect_passed_as_a_number(land, tmp_path):
    facing = write_raster(tmp_path / "facing.tif", factor_maps(dem=land.dem)[0]["aspect"])
    assert sample_of(land.study(factors={"Aspect": {"path": facing}})).columns[-1].kind == "circular"
    with pytest.raises(InputError, match=r"facing\.tif\) runs from 0 to 360"):
        sample_of(land.study(factors={"facing": {"path": facing}}))


def test_check_lists_the_sound_layers_and_every_problem(land, tmp_path):
    far = write_vector(tmp_path / "far.gpkg", [shapely.Point(100_000, 4_000_000)])
    empty = write_raster(tmp_path / "empty.tif", land.rain * np.nan)
    flags = ["--factor", land.rainfall, "--factor", empty, "--categorical", tmp_path / "gone.tif", "--inventory", far]
    checked, mapped = slipmap("check", land.dem, *flags), slipmap("map", land.dem, *flags, "--out", tmp_path / "out")
    for run in (checked, mapped):
        assert run.exit_code == 2 and run.output.count("Error:") == 3
        assert all(name in run.output for name in ("far.gpkg", "empty.tif", "gone.tif"))
    assert all(words in checked.output for words in ("UTM zone 33N", "degrees", f"{land.rain.max():.5g}", "100%"))


def test_check_passes_a_sound_study_and_gives_the_memory_for_flow(land):
    assert slipmap("check", land.dem, "--inventory", land.slides).exit_code == 0
    found = check(quiet_study(dem=land.dem, factors={"wetness": {}}))
    assert not found.problems and any("GB of memory" in warning for warning in found.warnings)
