import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

from landscapes import (
    CRS,
    NORTH,
    QUICK,
    TRANSFORM,
    WEST,
    centres,
    quiet_study,
    read_raster,
    slipmap,
    write_raster,
    write_vector,
)
from slipmap import InputError, map_susceptibility, predict


@pytest.fixture(scope="module", params=["ensemble", "ocure"])
def saved(land, request):
    return map_susceptibility(land.full_study(model={"method": request.param}))


@pytest.mark.usefixtures("without_figures")
def test_the_same_inputs_give_the_same_map(land, saved, tmp_path):
    assert slipmap("predict", saved.folder, land.dem, "--out", tmp_path).exit_code == 0
    for name, path in saved.files.items():
        assert np.array_equal(read_raster(path), read_raster(tmp_path / path.name)), name


@pytest.mark.usefixtures("without_figures")
def test_a_changed_layer_moves_the_map_under_the_same_breaks(land, saved, tmp_path):
    all_bad = write_raster(tmp_path / "all_bad.tif", np.full_like(land.rock, 30))
    run = slipmap("predict", saved.folder, land.dem, "--categorical", f"geology={all_bad}", "--out", tmp_path / "out")
    assert run.exit_code == 0
    before, after = read_raster(saved.files["susceptibility"]), read_raster(tmp_path / "out/susceptibility.tif")
    assert np.array_equal(before[land.rock == 30], after[land.rock == 30])
    assert after[land.rock != 30].mean() > before[land.rock != 30].mean() + 0.5


def test_another_area_with_categories_matched_by_label(land, saved, tmp_path):
    moved = Affine.translation(20_000, 0) * TRANSFORM
    rock = land.rock.copy()
    rock[land.rock == 10] = 77  # A new class, which also shifts the order of the others.
    factors = {
        "geology": {"path": write_raster(tmp_path / "rock.tif", rock, moved)},
        "rain": {"path": write_raster(tmp_path / "rain.tif", land.rain, moved)},
    }
    result = predict(saved, quiet_study(dem=write_raster(tmp_path / "dem.tif", land.heights, moved), factors=factors))
    known = land.rock != 10
    assert read_raster(result.files["score"])[known] == pytest.approx(read_raster(saved.files["score"])[known])
    assert np.array_equal(read_raster(result.files["caution"]) % 4 > 0, ~known)
    assert any("has not met '77'" in warning for warning in result.warnings)


def test_missing_and_strange_factors_are_refused_or_left_out_on_request(land, saved, tmp_path):
    dem = write_raster(tmp_path / "other.tif", land.heights)
    with pytest.raises(InputError, match="also needs 'geology', 'rain'"):
        predict(saved, quiet_study(dem=dem))
    with pytest.raises(InputError, match="no factor 'wet_year'"):
        predict(saved, quiet_study(dem=land.dem, factors={"wet_year": {"path": land.rainfall}}))
    named = write_vector(tmp_path / "named.gpkg", [shapely.Point(*centres(60, 70)).buffer(5000)], rock=["shale"])
    with pytest.raises(InputError, match="No class of 'geology'"):
        predict(saved, quiet_study(dem=land.dem, factors={"geology": {"path": named, "field": "rock"}}))
    result = predict(saved, quiet_study(dem=dem, without=["geology", "rain"]))
    assert (
        np.all(read_raster(result.files["caution"]) % 4 == 1) and np.isfinite(read_raster(result.files["score"])).all()
    )


def test_a_damaged_or_absent_model_is_refused(land, saved, tmp_path):
    with pytest.raises(InputError, match="no model"):
        predict(tmp_path, land.study())
    (tmp_path / "model.npz").write_bytes((saved.folder / "model.npz").read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        predict(tmp_path, land.study())
    with pytest.raises(InputError, match="would be lost"):
        predict(saved, land.study(), saved.folder, overwrite=True)


def test_the_same_file_keeps_how_it_was_read(land, tmp_path):
    feet = write_raster(tmp_path / "feet.tif", land.heights / 0.3048)
    before = map_susceptibility(land.study(dem={"path": feet, "units": "ft"}))
    after = predict(before, quiet_study(dem=feet, factors={"rain": {"path": land.rainfall}}))
    assert np.array_equal(read_raster(after.files["score"]), read_raster(before.files["score"]))


def test_a_storm_scenario_keeps_the_soil(land, tmp_path):
    bed = write_raster(tmp_path / "bed.tif", land.heights / 50 - 10)
    before = map_susceptibility(
        quiet_study(bathymetry=bed, waves={"height": 5, "height_is": "maximum", "period": 8, "cyclic_resistance": 0.13})
    )
    same, higher = (predict(before, quiet_study(bathymetry=bed, waves={"height": height})) for height in (5, 6))
    assert np.array_equal(read_raster(same.files["score"]), read_raster(before.files["score"]))
    assert read_raster(higher.files["score"]).mean() > 1.2 * read_raster(before.files["score"]).mean()


def test_a_predictions_study_reruns_with_predict_and_not_with_map(land, saved):
    first = predict(saved, quiet_study(dem=land.dem, without=["rain"]))
    again = predict(first, first.folder / "study.toml")
    assert np.array_equal(read_raster(again.files["score"]), read_raster(first.files["score"]))
    with pytest.raises(InputError, match="slipmap predict"):
        map_susceptibility(first.folder / "study.toml")


@pytest.fixture(scope="module")
def of_terrain(land):
    return map_susceptibility(land.study(factors={}, **QUICK | {"terrain": None}))


def test_a_finer_dem_is_averaged_to_the_models_cells(land, of_terrain, tmp_path):
    bumps = np.tile([[2, -2], [-2, 2]], land.heights.shape)  # They cancel in each of the model's cells.
    heights = (np.kron(land.heights, np.ones((2, 2))) + bumps).astype(np.float32)
    dem = write_raster(tmp_path / "fine.tif", heights, TRANSFORM * Affine.scale(0.5))
    result = predict(of_terrain, quiet_study(dem=dem), tmp_path / "out")
    assert sum("are 15 m and the model's were 30 m" in warning for warning in result.warnings) == 1
    for found in (result, predict(result, result.folder / "study.toml")):
        levels, own = (read_raster(one.files["susceptibility"]) for one in (found, of_terrain))
        assert levels.shape == own.shape and np.mean(levels == own) > 0.99


def test_a_coarser_dem_is_refused_unless_its_cells_are_asked_for_or_do_not_matter(land, of_terrain, tmp_path):
    dem = write_raster(tmp_path / "coarse.tif", land.heights[::2, ::2], TRANSFORM * Affine.scale(2))
    with pytest.raises(InputError, match=r"are 60 m and the model's were 30 m.* make the model again"):
        predict(of_terrain, quiet_study(dem=dem))
    grid = {"crs": CRS, "bounds": [WEST + 30, NORTH - 3030, WEST + 3030, NORTH - 30], "spacing": 60}
    assert any("cells are 60 m" in one for one in predict(of_terrain, quiet_study(dem=dem, grid=grid)).warnings)
    by_height = map_susceptibility(land.study(factors={}, **QUICK | {"terrain": ["elevation"]}))
    assert read_raster(predict(by_height, quiet_study(dem=dem)).files["score"]).shape == (65, 75)


def test_finer_cells_do_not_make_a_coarse_dem_pass_unless_the_models_was_as_coarse(land, of_terrain, tmp_path):
    coarse = land.heights[::2, ::2]
    dem, other = (write_raster(tmp_path / name, coarse, TRANSFORM * Affine.scale(2)) for name in ("a.tif", "b.tif"))
    enlarged = write_raster(tmp_path / "enlarged.tif", coarse.repeat(2, axis=0).repeat(2, axis=1))
    for given in ({"dem": dem, "grid": {"spacing": 30}}, {"dem": enlarged}):
        with pytest.raises(InputError, match="are 60 m and the model's were 30 m"):
            predict(of_terrain, quiet_study(**given))
    as_coarse = map_susceptibility(land.study(dem=dem, grid={"spacing": 30}, factors={}, **QUICK))
    for given in ({"dem": dem}, {"dem": other, "grid": {"spacing": 30}}):
        assert predict(as_coarse, quiet_study(**given)).raster("score").equals(as_coarse.raster("score"))


def test_a_spacing_alone_covers_the_dem_from_its_corner(land):
    with rasterio.open(map_susceptibility(quiet_study(dem=land.dem, grid={"spacing": 200})).files["score"]) as score:
        assert (score.crs, score.shape, score.transform) == (CRS, (20, 23), Affine(200, 0, WEST, 0, -200, NORTH))
    with pytest.raises(InputError, match="go together"):
        quiet_study(dem=land.dem, grid={"spacing": 200, "crs": CRS})


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_coarser_dem_is_refused_under_the_name_of_the_models_own(land, tmp_path, is_whole):
    dem = write_raster(tmp_path / "dem.tif", land.heights)
    folder = map_susceptibility(quiet_study(dem=dem), tmp_path / "map").folder
    if not is_whole:
        (folder / "summary.json").unlink()
    write_raster(dem, land.heights[::3, ::3], TRANSFORM * Affine.scale(3))
    with pytest.raises(InputError, match="are 90 m and the model's were 30 m"):
        predict(folder, quiet_study(dem=dem))
