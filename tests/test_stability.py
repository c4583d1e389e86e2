import numpy as np
import pytest
import shapely

from areas import TEXTBOOK_SOIL, study_of
from landscapes import CELL, centres, factor_maps, quiet_study, read_raster, write_raster, write_vector
from slipmap import InputError, assess, compare, load_study, map_susceptibility, predict
from slipmap.factors import infinite_slope, waves

pytestmark = pytest.mark.usefixtures("without_resamples")

SOIL = {"cohesion": 5, "friction_angle": 32, "soil_depth": 2, "unit_weight": 19, "saturation": 0.5}
ROWS, COLS = np.indices((12, 20))


def drained(slope, cohesion, friction_angle, soil_depth, unit_weight, saturation, seismic_coefficient=0):
    sin, cos, weight, k = np.sin(slope), np.cos(slope), unit_weight * soil_depth, seismic_coefficient
    normal = weight * cos * (cos - k * sin) - saturation * 9.81 * soil_depth * cos**2
    return (cohesion + np.maximum(normal, 0) * np.tan(np.radians(friction_angle))) / (weight * cos * (sin + k * cos))


def on_a_plane(folder, degrees, stability, key="dem", top=0, **more):
    """The factor in the middle of a plane."""
    heights = top + 1 + COLS * CELL * np.tan(np.radians(degrees))
    maps, _ = factor_maps(**{key: write_raster(folder / "plane.tif", heights)}, stability=stability, **more)
    return maps["safety"][6, 10]


def test_the_worked_values(tmp_path):
    mud = {"strength_ratio": 0.25, "unit_weight": 17}
    assert on_a_plane(tmp_path, 30, SOIL) == pytest.approx(1.107, abs=0.002)
    assert on_a_plane(tmp_path, 30, SOIL | {"cohesion": ["4", "6"], "soil_depth": "2"}) == pytest.approx(
        1.107, abs=0.002
    )
    assert on_a_plane(tmp_path, 5, mud, "bathymetry") == pytest.approx(2.88, abs=0.005)
    assert on_a_plane(tmp_path, 5, mud | {"seismic_coefficient": 0.05}, "bathymetry") == pytest.approx(1.21, abs=0.005)


def test_dry_sand_stands_at_its_angle_of_friction_in_air_and_under_water(tmp_path):
    sand = {"cohesion": 0, "friction_angle": 30}
    assert on_a_plane(tmp_path, 30, sand, "bathymetry") == pytest.approx(1, abs=0.002)
    assert on_a_plane(tmp_path, 30, sand | {"saturation": 0, "unit_weight": 18}) == pytest.approx(1, abs=0.002)


def test_waves_add_their_stress(tmp_path):
    clay, slope = {"undrained_strength": 8, "soil_depth": 5, "unit_weight": 17}, np.radians(1)
    depth = 11 + 10 * CELL * np.tan(slope)
    k = waves.wave_number(10, depth)
    stress = 7 * 5 * np.sin(slope) * np.cos(slope) + waves.bottom_pressure(6, 10, depth) * k * 5 * np.exp(-k * 5)
    found = on_a_plane(tmp_path, 1, clay, "bathymetry", 10, waves={"height": 6, "height_is": "maximum", "period": 10})
    assert found == pytest.approx(8 / stress, 0.003)


def test_steady_recharge_wets_the_soil_by_its_catchment(land):
    soil = {key: one for key, one in SOIL.items() if key != "saturation"} | {"recharge": 50, "transmissivity": 30}
    maps, _ = factor_maps(dem=land.dem, stability=soil, factors={"spread_catchment_area": {}})
    slope = np.radians(maps["slope"])
    wet = np.minimum(0.05 * maps["spread_catchment_area"] / CELL / (30 * np.sin(slope)), 1)
    assert 0.1 < (wet < 1).mean() < 0.9
    assert maps["safety"] == pytest.approx(drained(slope, **SOIL | {"saturation": wet}), 0.005)


@pytest.fixture(scope="module")
def ranged(land):
    soil = {"cohesion": [0, 8], "friction_angle": [25, 40], "soil_depth": [1, 3], "unit_weight": [16, 21]}
    soil |= {"saturation": [0.2, 1], "seismic_coefficient": [0, 0.1]}
    result = map_susceptibility(land.study(stability=soil, output={"factors": True, "reach": False}))
    return soil, result, np.radians(read_raster(next(result.folder.glob("factors/??_slope.tif"))))


def test_the_probability_agrees_with_a_plain_monte_carlo_and_has_no_noise(ranged):
    soil, result, slope = ranged
    rng, found = np.random.default_rng(0), result.raster("failure_probability").values
    draws = {key: rng.uniform(*ends, 50_000) for key, ends in soil.items()}
    expected = [(drained(one, **draws) < 1).mean() for one in slope.ravel()[::97]]
    assert np.ptp(expected) > 0.9 and found.ravel()[::97] == pytest.approx(expected, abs=0.02)
    assert np.diff(found[slope < 0.7][np.argsort(slope[slope < 0.7])]).min() > -0.002


def test_random_ranges_agree_with_a_plain_monte_carlo():
    rng, errors = np.random.default_rng(1), []
    for _ in range(150):
        ends = np.sort(rng.uniform([0, 20, 0.5, 15, 0, 0], [12, 45, 4, 22, 1, 0.2], (2, 6)), axis=0)
        ends[1] = np.where(rng.random(6) < 0.3, ends[0], ends[1])
        slope, rows = np.radians(rng.uniform(15, 45)), np.tile([0, 0, 0, 0, 0, 0, 1.0, 0], (2, 1))
        rows[:, [0, 1, 3, 4, 5, 7]] = ends * [1, np.pi / 180, 1, 1, 1, 1]
        middles, halves = (np.float32(one)[:, None] for one in (rows.mean(axis=0), np.ptp(rows, axis=0) / 2))
        site, waters = np.float32([[slope], [1], [0], [0]]), np.float32([9.81, 0])
        (found,) = infinite_slope.failure_probability(middles, halves, site, *waters, infinite_slope.even_draws())
        errors.append(found - (drained(slope, *rng.uniform(*ends, (60_000, 6)).T) < 1).mean())
    assert np.abs(errors).max() < 0.02 and np.count_nonzero(errors) > 50


def test_the_critical_coefficient_brings_the_factor_to_one(ranged):
    soil, result, slope = ranged
    critical = result.raster("critical_seismic").values
    middles = {key: np.mean(ends) for key, ends in soil.items()}
    assert result.raster("safety").values == pytest.approx(drained(slope, **middles), 1e-3)
    shaken = drained(slope, **middles | {"seismic_coefficient": critical})
    assert shaken[critical > 0] == pytest.approx(1, abs=1e-3) and shaken[critical == 0].max() < 1.001


def test_the_classes_and_the_conflicts_match_the_rasters(ranged):
    _, result, _ = ranged
    safety, is_high = result.raster("safety").values, result.raster("susceptibility").values > 3
    found, page = result.summary["stability"], result.report.read_text(encoding="utf-8")
    shares = np.histogram(safety, [0, 1, 1.25, 1.5, np.inf])[0] / safety.size
    assert [row["share_of_area"] for row in result.tables["stability"]] == pytest.approx(shares, abs=1e-3)
    assert found["share_unstable_but_not_high"] == pytest.approx(((safety < 1) & ~is_high).mean(), abs=1e-3)
    assert found["share_high_but_stable"] == pytest.approx(((safety >= 1.5) & is_high).mean(), abs=1e-3)
    assert "25 to 40" in page and "figure-safety" in page


def test_it_changes_no_level_unless_it_is_a_factor(land, ranged):
    soil, result, _ = ranged
    assert result.raster("score").equals(map_susceptibility(land.study()).raster("score"))
    learnt = map_susceptibility(land.study(stability=soil).with_changes(factors={"safety": {}}))
    assert "safety" in [column.name for column in learnt.model.columns]
    assert predict(learnt, learnt.study).raster("score").equals(learnt.raster("score"))


def test_it_is_a_baseline(land, ranged):
    soil, result, _ = ranged
    rows = compare(land.study(stability=soil), methods=["safety", "slope"]).tables["comparison"]
    aucs = {row["method"]: row["auc"] for row in rows}
    assert aucs["safety"] == pytest.approx(aucs["slope"], abs=0.003)  # With one soil, slope alone orders the ground.
    assert aucs["safety"] == pytest.approx(result.summary["stability"]["auc"], abs=0.005)
    with pytest.raises(InputError, match=r"\[stability\]"):
        compare(land.study(), methods=["safety", "slope"])


def test_a_stretch_has_the_least_factor_along_it(ranged, tmp_path):
    _, result, _ = ranged
    line = write_vector(tmp_path / "line.gpkg", [shapely.linestrings(*centres([40, 40], [0, 149]))])
    rows = assess(result, line, width=0).table.to_dict("records")
    along = result.raster("safety").values[40]
    for row in rows:
        first, last = (int((float(row[key]) + step) / CELL + 0.5) for key, step in (("from_m", 5), ("to_m", -5)))
        assert float(row["safety"]) == pytest.approx(along[first : last + 1].min(), 1e-3)
        assert along[int(row["weakest_m"] / CELL + 0.5)] == along[first : last + 1].min()
    assert len(rows) > 5 and sum(row["unstable_m"] for row in rows) == pytest.approx((along < 1).sum() * CELL, abs=CELL)


def test_properties_by_class_and_by_layer_survive_the_saved_study(land, tmp_path):
    depth = (1 + (land.rain - land.rain.min()) / 200).astype(np.float32)
    depth[:10] = np.nan
    soil = SOIL | {
        "cohesion": {"by": "geology", "10": 2, "20": [4, 8], "30": 12},
        "soil_depth": write_raster(tmp_path / "depth.tif", depth),
    }
    result = map_susceptibility(land.study(stability=soil, output={"factors": True, "report": False}))
    slope, cohesion = (
        read_raster(next(result.folder.glob("factors/??_slope.tif"))),
        np.array([2, 6, 12])[land.rock // 10 - 1],
    )
    expected = np.minimum(drained(np.radians(slope), **SOIL | {"cohesion": cohesion, "soil_depth": depth}), 1000)
    assert result.raster("safety").values == pytest.approx(expected, 1e-3, nan_ok=True)
    assert any("8% of the map has no factor of safety" in one for one in result.summary["warnings"])
    saved = load_study(result.folder / "study.toml")
    for again in (map_susceptibility(saved), predict(result, quiet_study(dem=land.dem))):
        assert again.raster("failure_probability").equals(result.raster("failure_probability"))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"cohesion": None}, "write cohesion = 0"),
        ({"soil_depth": None}, "needs 'soil_depth', for which there is no default"),
        ({"saturation": None}, "needs 'saturation'"),
        ({"undrained_strength": 20}, "one kind of strength"),
        ({"friction_angle": 0.55}, "not believable.*degrees"),
        ({"unit_weight": 1900}, "not believable.*kN/m³"),
        ({"cohesion": 5000}, "not believable.*kPa"),
        ({"soil_depth": 150}, "in metres"),
        ({"saturation": 50}, "from 0 to 1"),
        ({"recharge": 50}, "both 'recharge' and 'transmissivity'"),
        ({"cohesion": [1, 2, 3]}, "not a number, a range"),
        ({"cohesion": {"by": "geology", "10": 2}}, "no value for '20' and '30'|no value for '20', '30'"),
        ({"cohesion": {"by": "rain", "10": 2}}, "which has none"),
    ],
)
def test_nothing_has_a_default_and_wrong_units_are_refused(land, changes, words):
    with pytest.raises(InputError, match=words):
        map_susceptibility(land.study(stability={key: one for key, one in (SOIL | changes).items() if one is not None}))


def test_a_layer_in_other_units_is_refused(land):
    with pytest.raises(InputError, match=r"rain.tif runs from .* 'soil_depth' is from"):
        map_susceptibility(land.study(stability=SOIL | {"soil_depth": land.rainfall}))


def test_textbook_ranges_rank_ecuador_beyond_chance(data):
    found = map_susceptibility(study_of("ecuador", stability=TEXTBOOK_SOIL)).summary["stability"]
    assert found["auc"] > 0.65 and 0 < found["share_unstable"] < 0.1


def test_two_ranges_alone_meet_the_closed_form():
    """The margin is a plane over cohesion and weight, which a lattice of draws once missed by 0.03."""
    weights = np.linspace(16, 19, 10_001)
    for slope in np.radians(np.linspace(15, 28, 60)):
        lacking = (1 - drained(slope, 0, 30, 2, weights, 1)) * weights * 2 * np.sin(slope) * np.cos(slope)
        middles = np.float32([2.5, np.pi / 6, 0, 2, 17.5, 1, 1, 0])[:, None]
        halves, site = np.float32([2.5, 0, 0, 0, 1.5, 0, 0, 0])[:, None], np.float32([[slope], [1], [0], [0]])
        found = infinite_slope.failure_probability(
            middles, halves, site, *np.float32([9.81, 0]), infinite_slope.even_draws()
        )
        assert found[0] == pytest.approx(np.clip(lacking / 5, 0, 1).mean(), abs=0.001)


def test_a_gap_hides_a_sound_factor_but_not_a_failing_one(land, tmp_path):
    depth = np.where(np.indices(land.rain.shape)[1] == 70, 0, 2).astype(np.float32)
    result = map_susceptibility(land.study(stability=SOIL | {"soil_depth": write_raster(tmp_path / "z.tif", depth)}))
    safety = result.raster("safety").values
    assert np.isnan(safety[:, 70]).all()
    row = np.argmax(np.minimum(safety[:, 69], safety[:, 71]))
    plots = [shapely.box(*centres(120, 10), *centres(10, 140)), shapely.box(*centres(row + 0.2, 69), *centres(row, 71))]
    found = assess(result, write_vector(tmp_path / "plots.gpkg", plots))
    assert found.table["safety"].tolist() == pytest.approx(
        [np.nanmin(safety[10:121, 10:141]), np.nan], 1e-3, nan_ok=True
    )
    assert "under 1 at 1 of 2 places" in found.findings[-1]


def test_a_prediction_can_leave_out_the_factor_that_the_strength_goes_by(land):
    soil = SOIL | {"cohesion": {"by": "Geology", "10": 2, "20": 6, "30": 12}}
    results = [map_susceptibility(land.study(stability=one)) for one in (soil, None)]
    first, second = (predict(one, quiet_study(dem=land.dem, without=["geology"])) for one in results)
    assert first.raster("score").equals(second.raster("score")) and not first.raster("score").equals(
        results[0].raster("score")
    )
    assert first.raster("safety").equals(results[0].raster("safety"))


def test_sand_that_liquefies_to_the_slip_surface_has_no_strength(tmp_path):
    sand, storm = (
        {"cohesion": 0, "friction_angle": 32, "unit_weight": 19},
        {"height": 5, "height_is": "maximum", "period": 8},
    )
    found = [on_a_plane(tmp_path, 0.1, sand | {"soil_depth": z}, "bathymetry", 8, waves=storm) for z in (2, 9)]
    assert found[0] == 0 and found[1] > 1.5


def test_a_layer_of_ones_own_called_safety_is_not_taken_for_it(land):
    study = land.study().with_changes(factors={"safety": land.rainfall})
    with pytest.raises(InputError, match="cannot run"):
        compare(study, methods=["safety", "slope"])
    with pytest.raises(InputError, match="another name"):
        map_susceptibility(study.with_changes(stability=SOIL))
