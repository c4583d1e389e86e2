"""Where landslides go."""

from functools import cache
from xml.etree.ElementTree import parse

import numpy as np
import pytest
import shapely
from affine import Affine

import reach_trials
from landscapes import (
    CRS,
    NORTH,
    PLAIN_TERRAIN,
    SMALL_KMEANS,
    WEST,
    centres,
    hills,
    quiet_study,
    slipmap,
    write_raster,
    write_vector,
)
from slipmap import InputError, Study, map_susceptibility, open_result, predict
from slipmap.factors.routing import ACROSS, DOWN
from slipmap.factors.runout import Paths
from slipmap.models.reach import fit_reach
from slipmap.pipeline.reach import terrain

pytestmark = pytest.mark.usefixtures("without_resamples", "without_charts")

TEN_METRES = Affine(10, 0, WEST, 0, -10, NORTH)
SOUTH, EAST = (np.indices((241, 241)) - 120) * 10.0


def tan(degrees):
    return np.tan(np.radians(degrees))


def mapped(heights, transform=TEN_METRES, crs=CRS, **settings):
    dem = {"path": (heights.astype(np.float32), transform, crs), "units": "m", "nodata": "none"}
    return map_susceptibility(quiet_study(dem=dem, terrain=["slope"], **settings))


def passing(result):
    """Relative to the highest start score, which is that of the steep ground."""
    score = result.raster("score").values
    return (result.raster("reach_score").values - score) / np.nanmax(score)


def plane_and_flat(turn, east=EAST, south=SOUTH):
    """A slope of 40 degrees and 300 m whose foot runs through the middle; and each cell's distance beyond that foot."""
    beyond = east * np.cos(np.radians(turn)) + south * np.sin(np.radians(turn))
    return 100 + np.clip(-beyond * tan(40), 0, 300), beyond


def flux_of(heights, sources, angle, cell=10):
    padded = (np.pad(one.astype(np.float32), 1, constant_values=np.nan) for one in (heights, sources))
    paths = Paths(next(padded), np.tile(cell * np.hypot(DOWN, ACROSS), (len(heights) + 2, 1)).astype("f4"), angle)
    return paths.passing(next(padded), np.full(16, angle))[1:-1, 1:-1], paths.surface


@pytest.mark.parametrize("turn", [0, 30, 45, 200])
def test_below_a_plane_it_stops_where_the_energy_line_meets_the_flat(turn):
    heights, beyond = plane_and_flat(turn)
    flux, is_near = flux_of(heights, np.ones(heights.shape), 25)[0], np.hypot(EAST, SOUTH) < 500
    end = 300 / tan(25) - 300 / tan(40)
    # A cell short of the end, the closed form has 3.5% of the flux at the foot. Under 1% strays further.
    assert beyond[is_near & (flux > 0.01 * flux[is_near].max())].max() == pytest.approx(end, abs=10.5)
    assert np.all(flux[is_near & (beyond > 0) & (beyond < end - 15)] > 0)
    # Energies are evenly spread at the foot, so the flux falls in a straight line.
    on_flat = is_near & (beyond > 40) & (beyond < end - 40)
    assert flux[on_flat] == pytest.approx(
        flux[is_near & (np.abs(beyond + 100) < 5)].mean() * 357.5 / 257.5 * (1 - beyond[on_flat] / end), rel=0.15
    )


def test_round_a_cone_it_ends_on_the_closed_forms_circle_without_streaks():
    radius = np.hypot(EAST, SOUTH)
    flux = flux_of(np.maximum(400 - radius * tan(40), 0), np.ones(radius.shape), 25)[0]
    assert radius[flux > 0].max() == pytest.approx(400 / tan(25), abs=12)
    assert np.all(flux[(radius > 20) & (radius < 400 / tan(25) - 12)] > 0)
    for distance in (300, 600):
        ring = flux[np.abs(radius - distance) < 3]
        assert ring == pytest.approx(ring.mean(), rel=0.15)


def traced_alone(heights, surface, source, angle, cell=10):
    """Every path from one source, with its own share and energy."""
    flux, waiting, steps = np.zeros(surface.shape), [(source[0] + 1, source[1] + 1, 1.0, 0.0)], np.c_[DOWN, ACROSS]
    heights = np.pad(heights, 1, constant_values=np.nan)

    @cache
    def ways_on(*here):
        """Each next cell, with its share of what leaves here and the energy that is gained on the way."""
        falls = surface[*here] - surface[*(here + steps).T]
        falls = np.where(np.isnan(falls), surface[*(here - steps).T] - surface[*here], falls)
        slopes = np.nan_to_num(np.maximum(falls, 0)) / (cell * np.hypot(DOWN, ACROSS))
        main, side = sorted([slopes[[0, 2]].max(), slopes[[1, 3]].max()], reverse=True)
        steepest = max(np.hypot(main, min(side, max(np.sqrt(2) * slopes[4:].max() - main, 0))), slopes.max())
        taken = (slopes >= 0.05 * slopes.max()) & (slopes > 0)
        cells = (here + steps[taken]).T
        gains = heights[*here] - heights[*cells] - tan(angle) * falls[taken] / steepest
        return list(zip(*cells.tolist(), slopes[taken] / slopes[taken].sum(), gains))

    while waiting:
        *here, share, energy = waiting.pop()
        for row, col, part, gain in ways_on(*here):
            if energy + gain > 0:
                flux[row, col] += share * part
                waiting.append((row, col, share * part, energy + gain))
    return flux[1:-1, 1:-1]


@pytest.mark.parametrize("seed", range(6))
def test_one_sweep_agrees_with_tracing_each_source_alone(seed):
    rng = np.random.default_rng(seed)
    heights = (hills((5, 6), seed) - 1000) / 3 + rng.normal(0, 1, (5, 6))
    heights, sources = heights.astype(np.float32), rng.exponential(size=(5, 6))
    flux, surface = flux_of(heights, sources, 24)
    alone = sum(weight * traced_alone(heights, surface, source, 24) for source, weight in np.ndenumerate(sources))
    assert np.array_equal(flux > 1e-9, alone > 1e-9) and alone.sum() > 3
    assert np.abs(flux - alone).sum() < 0.05 * alone.sum()


def test_it_crosses_pits_noise_and_holes_and_is_the_same_in_degrees():
    heights, beyond = plane_and_flat(0)
    band = (np.abs(SOUTH) < 400) & (beyond > 100) & (beyond < 150)
    clean = passing(mapped(heights, reach={"angle": 25}))[band].mean()
    rough = heights + np.random.default_rng(0).normal(0, 0.5, heights.shape) - 4 * (np.hypot(EAST - 50, SOUTH) < 30)
    rough[100:104, 110:113] = np.nan
    assert passing(mapped(rough, reach={"angle": 25}))[band].mean() == pytest.approx(clean, rel=0.15)
    in_degrees = Affine(10 / 55_800, 0, 10, 0, -10 / 111_412, 60 + 1205 / 111_412)
    assert passing(mapped(heights, in_degrees, 4326, reach={"angle": 25}))[band].mean() == pytest.approx(
        clean, rel=0.02
    )


def test_it_gathers_in_a_gully():
    found = passing(mapped(2000 - SOUTH * tan(30) + 0.3 * np.minimum(np.abs(EAST), 300)))
    assert found[200, 120] > 5 * found[200, 20] > 0


@pytest.mark.parametrize("cell", [1, 5, 20])
def test_the_same_ground_gets_the_same_reach_at_any_cell_size(cell):
    south, east = (np.indices((600 // cell, 1000 // cell)) + 0.5) * cell
    heights, beyond = plane_and_flat(0, east - 500, south)
    result = mapped(heights, Affine(cell, 0, WEST, 0, -cell, NORTH), reach={"angle": 25})
    row = passing(result)[len(south) // 2]
    assert np.interp(100, beyond[0], row) == pytest.approx(357.5 / 30 * (1 - 100 / 286), rel=0.2)
    assert result.summary["reach"]["cell_size_m"] == max(cell, 4)


def test_ground_outside_the_mask_sends_landslides_and_ground_outside_the_dem_is_flagged(tmp_path):
    heights, beyond = plane_and_flat(0)
    whole = mapped(heights)
    flat = mapped(heights, mask=((beyond > -30).astype(np.uint8), TEN_METRES, CRS))
    assert np.array_equal(flat.raster("reach").values[:, 118:], whole.raster("reach").values[:, 118:])
    assert whole.raster("reach")[120, 125] == 5 and whole.raster("susceptibility")[120, 125] == 1
    assert whole.raster("caution")[120, 60:190].max() < 4
    cut = mapped(heights[:, 100:], TEN_METRES * Affine.translation(100, 0))
    caution = cut.raster("caution").values[120]
    assert (
        np.all(caution[:30] >= 4)
        and np.all(caution[92:104] < 4)
        and "upslope-missing" in [one.code for one in cut.diagnostics]
    )


@pytest.mark.parametrize(
    "model", [{}, SMALL_KMEANS, {"method": "logistic"}, {"levels_by": "area"}, {"levels_by": "fixed"}]
)
def test_reach_is_never_below_the_start_with_any_method_or_rule(land, model):
    result = map_susceptibility(land.study(terrain=PLAIN_TERRAIN, model=model))
    start, reach = result.raster("susceptibility"), result.raster("reach")
    assert (reach >= start).all() and (reach > start).mean() > 0.02
    assert (result.raster("reach_score") >= result.raster("score")).all()
    assert [row["share_of_area"] for row in result.tables["reach_levels"]] == pytest.approx(
        np.bincount(reach.values.astype(int).ravel())[1:] / reach.size, abs=1e-5
    )


def test_workers_and_tiles_change_nothing(land):
    study = land.study(reach={"angle": [22, 35]})
    whole = map_susceptibility(study)
    other = map_susceptibility(study.with_changes(run={"workers": 1, "tile_size": 37}))
    assert all(other.raster(name).equals(whole.raster(name)) for name in ("reach", "reach_score", "caution"))


def test_windows_leave_no_seams(data, monkeypatch):
    study = quiet_study(dem=data / "balakot/AW3D30.tif", reach={"angle": [28, 40]})
    whole, cores, original = map_susceptibility(study), [], terrain.ReachTerrain.cores
    monkeypatch.setattr(terrain, "_MOST_CELLS", 820**2)
    monkeypatch.setattr(terrain.ReachTerrain, "cores", lambda *given: cores.extend(original(*given)) or cores)
    in_parts = map_susceptibility(study)
    assert len(cores) >= 9
    assert np.mean(~np.isclose(in_parts.raster("reach_score"), whole.raster("reach_score"), rtol=0.01)) < 1e-4
    assert (in_parts.raster("reach") != whole.raster("reach")).mean() < 1e-5


def test_angles_are_given_or_learnt_with_shrinkage():
    usual = np.array(fit_reach(None, None).angles)
    assert usual[[0, -1]] == pytest.approx([11, 37], abs=0.1) and fit_reach((30, 20), None).angles[::15] == (20, 30)
    few, many = (np.array(fit_reach(None, np.full(count, 8.0)).angles) for count in (4, 400))
    assert np.median(many) == 8 and 15 < np.median(few) < np.median(usual)
    assert fit_reach(None, np.full(400, 45.0)).angles[0] < 25


@pytest.mark.parametrize(
    ("typed", "ends"), [("25", [25, 25]), ("20-35", [20, 35]), ("20°, 35°", [20, 35]), ("22,5", [22.5, 22.5])]
)
def test_an_angle_as_people_type_it(land, tmp_path, typed, ends):
    slipmap("map", land.dem, "--reach-angle", typed, "--no-report", "--out", tmp_path / "out")
    assert open_result(tmp_path / "out").summary["reach"]["angles"][::15] == ends


def test_it_can_be_switched_off_and_offshore_it_needs_an_angle(land, tmp_path):
    slipmap("map", land.dem, "--no-reach", "--no-report", "--out", tmp_path / "out")
    assert "reach" not in open_result(tmp_path / "out").files
    assert "reach" not in map_susceptibility(quiet_study(bathymetry=land.dem)).files
    assert "reach" in map_susceptibility(quiet_study(bathymetry=land.dem, reach={"angle": 5})).files
    with pytest.raises(InputError, match="arctangent"):
        Study(dem=land.dem, reach={"angle": 0.4})


def test_a_saved_model_keeps_its_angles_and_its_breaks(land, tmp_path):
    result = map_susceptibility(land.study(factors={}, reach={"angle": 18}), tmp_path / "out")
    assert predict(result.folder, quiet_study(dem=land.dem)).raster("reach").equals(result.raster("reach"))
    steeper = predict(result.folder, quiet_study(dem=land.dem, reach={"angle": 35}))
    assert (steeper.raster("reach") <= result.raster("reach")).mean() > 0.99
    assert steeper.tables["reach_levels"][-1]["area_km2"] < result.tables["reach_levels"][-1]["area_km2"]


def test_long_outlines_give_their_angle_and_only_their_crown_is_a_start(tmp_path):
    rows = np.indices((130, 150))[0]
    dem = write_raster(tmp_path / "dem.tif", hills(rows.shape) / 50 + 3000 - 30 * tan(15) * rows)
    tops = np.random.default_rng(0).permutation(np.argwhere(np.ones((8, 37))) * [15, 4] + [3, 1])[:120]
    lines = write_vector(
        tmp_path / "tracks.gpkg", [shapely.linestrings(*centres([row, row + 9], [col, col])) for row, col in tops]
    )
    result = map_susceptibility(Study(dem=dem, inventory=lines))
    assert np.median(result.summary["reach"]["angles"]) == pytest.approx(15, abs=1)
    assert result.summary["reach"]["held_out"]["landslides"] == 120
    learnt = result.samples.query("landslide_weight > 0")
    assert set(((NORTH - learnt["y"]) // 30 - 3) % 15) == {0, 1, 2}
    page = result.report.read_text()
    assert "crowns of the 120" in page and "Reach level" in page and (result.folder / "figures/reach.png").exists()
    assert "unseen toes" in next(parse(result.folder / "reach.qml").iter("paletteEntry")).get("label")
    whole = map_susceptibility(quiet_study(dem=dem, inventory={"path": lines, "learn_from": "whole"}))
    assert len(whole.samples.query("landslide_weight > 0")) == 10 * 120


def test_without_outlines_reach_is_called_unvalidated(land):
    assert "unvalidated" in map_susceptibility(land.study()).summary["reach"]["verdict"]


def test_on_real_debris_flows_it_finds_the_deposits(data):
    found = map_susceptibility(reach_trials.with_outlines("olivares")).summary["reach"]["held_out"]
    assert found["auc"] >= 0.78 and found["auc"] > found["start_auc"] + 0.1
    assert reach_trials.without_an_inventory("olivares")[0] >= 0.72


def test_a_void_on_the_slope_still_sends_landslides():
    heights, _ = plane_and_flat(0)
    whole = mapped(heights).raster("reach").values[120, 121:160]
    heights[40:200, 90:117] = np.nan
    assert np.abs(mapped(heights).raster("reach").values[120, 121:160] - whole).max() <= 1


def test_a_fan_is_crossed_whatever_stands_on_the_far_side_of_the_valley():
    near = 100 + np.clip(-(EAST + 300) * tan(40), 0, 300) + np.clip(-EAST * 0.03, 0, 9) - 0.005 * SOUTH
    alone, facing = (
        passing(mapped(near + np.clip((EAST - 300) * 1.5, 0, height)))[120, 92:115] for height in (0, 1300)
    )
    assert alone.min() > 0 and facing / facing[0] == pytest.approx(alone / alone[0], rel=0.05)


def test_a_model_without_reach_takes_its_breaks_from_itself_and_not_from_the_new_area(land):
    saved = map_susceptibility(
        quiet_study(dem=land.dem, model={"levels_by": "pam"}, output={"report": False, "reach": False})
    )
    gentle = predict(saved, quiet_study(dem=write_raster(land.folder / "gentle.tif", land.heights / 5)))
    assert gentle.raster("reach").max() <= 3


def test_outlines_of_sources_give_no_angles_and_no_test(land, tmp_path):
    scars = write_vector(tmp_path / "scars.gpkg", shapely.buffer(land.points, 70))
    reach = map_susceptibility(land.study(inventory={"path": scars, "learn_from": "sources"})).summary["reach"]
    assert "default" in reach["basis"] and reach["held_out"] is None
