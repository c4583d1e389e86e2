import numpy as np
import pytest
import shapely
from scipy.interpolate import griddata
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from areas import opened, study_of
from landscapes import (
    CELL,
    CRS,
    NORTH,
    WEST,
    centres,
    factor_maps,
    quiet_study,
    read_raster,
    slipmap,
    write_raster,
    write_vector,
)
from slipmap import InputError, load_study, map_susceptibility, predict
from slipmap.factors import waves
from slipmap.factors.folk import CLASSES, folk_classes

ROWS, COLS = np.indices((40, 60))
DEPTH = (1 + 0.3 * COLS + 0.5 * np.sin(ROWS / 4)).astype(np.float32)
SUBMARINE = {"preset": "submarine"}


@pytest.fixture
def bed(tmp_path):
    return write_raster(tmp_path / "bed.tif", DEPTH)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert "SIMULATED" in slipmap("demo", "seabed", "--out", folder).output
    return map_susceptibility(load_study(folder / "study.toml").with_changes(output={"report": False})), folder


def write_points(path, x, y, **fields):
    lines = zip(x, y, *fields.values())
    path.write_text("\n".join([",".join(["x", "y", *fields]), *(",".join(map(str, line)) for line in lines)]))
    return path


def test_waves_reproduce_the_worked_values():
    assert waves.wave_number(8, 10) == pytest.approx(0.088622, abs=1e-6)
    assert waves.bottom_pressure(5, 8, 10) == pytest.approx(17.714, abs=1e-3)
    assert waves.liquefied_depth(5, 8, 10, np.array([0.10, 0.12, 0.15]), 9) == pytest.approx(
        [6.28, 4.22, 1.70], abs=0.005
    )


def test_waves_in_deep_shallow_and_no_water():
    assert waves.wave_number(8, 5000) == pytest.approx((2 * np.pi / 8) ** 2 / 9.81)
    assert waves.orbital_velocity(5, 4, 11_000) < 1e-12 and waves.liquefied_depth(5, 4, 11_000, 0.1, 9) == 0
    assert waves.wave_number(100, 1) == pytest.approx(2 * np.pi / (100 * np.sqrt(9.81)), 1e-3)
    assert waves.bottom_pressure(0.5, 100, 1) == pytest.approx(10.055 * 0.25, 1e-3)
    assert waves.orbital_velocity(0.5, 100, 1) == pytest.approx(0.25 * np.sqrt(9.81), 1e-3)
    assert waves.bottom_pressure(9, 8, 2) == waves.bottom_pressure(0.78 * 2, 8, 2)
    assert waves.liquefied_depth(5, 8, 0, 0.1, 9) == waves.orbital_velocity(5, 8, 0) == 0


def test_liquefaction_is_an_interval_and_spares_clay(bed, tmp_path):
    halves = [shapely.box(WEST, NORTH - (top + 20) * CELL, WEST + 60 * CELL, NORTH - top * CELL) for top in (0, 20)]
    sediment = {"path": write_vector(tmp_path / "soil.gpkg", halves, kind=["Silt", "Silty Clay"]), "field": "kind"}
    factors = {"sediment": sediment, "orbital_velocity": {}}
    maps, _ = factor_maps(bathymetry=bed, waves={"height": 5, "height_is": "maximum", "period": 8}, factors=factors)
    for end, resistance in zip(maps["liquefaction"], (0.15, 0.10)):
        assert end[:20] == pytest.approx(waves.liquefied_depth(5, 8, DEPTH[:20], resistance, 9), abs=1e-3)
        assert not end[20:].any()
    assert maps["orbital_velocity"] == pytest.approx(waves.orbital_velocity(5, 8, DEPTH), 1e-4)


def test_either_sign_a_lake_and_soundings_give_the_same_depths(bed, tmp_path):
    np.savetxt(tmp_path / "bed.xyz", np.column_stack([*centres(ROWS.ravel(), COLS.ravel()), -DEPTH.ravel()]), "%.6f")
    for layer in (
        bed,
        write_raster(tmp_path / "up.tif", -DEPTH),
        {"path": write_raster(tmp_path / "lake.tif", 372 - DEPTH), "water_level": 372},
        {"path": tmp_path / "bed.xyz", "crs": CRS},
    ):
        assert factor_maps(bathymetry=layer)[0]["depth"] == pytest.approx(DEPTH, abs=1e-4)


def test_both_signs_need_a_word_and_then_land_is_masked(tmp_path):
    coast = write_raster(tmp_path / "coast.tif", 4 - DEPTH)
    with pytest.raises(InputError, match="either sign"):
        factor_maps(bathymetry=coast)
    result = map_susceptibility(quiet_study(bathymetry={"path": coast, "positive": "up"}))
    assert np.array_equal(read_raster(result.files["susceptibility"]) > 0, DEPTH > 4)


@pytest.mark.usefixtures("without_figures")
def test_scattered_soundings_from_the_command_line(tmp_path):
    lon, lat = np.random.default_rng(0).uniform([3, 54], [3.05, 54.03], (3000, 2)).T
    table = write_points(tmp_path / "survey.csv", lon, lat, depth=20 + 300 * (lon - 3) ** 2 + 100 * (lat - 54))
    assert slipmap("map", table, "--bathymetry", "--out", tmp_path / "out").exit_code == 0
    assert 2500 < np.count_nonzero(read_raster(tmp_path / "out/susceptibility.tif")) < 3500


def by_formula(method, points, known, places, variogram=None):
    apart = cdist(places, points)
    if method == "idw":
        return (known / apart**2).sum(axis=1) / (1 / apart**2).sum(axis=1)
    if method != "kriging":
        return griddata(points, known, places, method)

    def semivariance(distances):
        return (distances > 0) * (1 - (1 - variogram["nugget"]) * np.exp(-3 * distances / variogram["range_m"]))

    system = np.pad(semivariance(cdist(points, points)), (0, 1), constant_values=1)
    system[-1, -1] = 0
    return known @ np.linalg.solve(system, np.vstack([semivariance(apart).T, np.ones(len(places))]))[:-1]


@pytest.mark.parametrize("method", ["idw", "linear", "kriging", "nearest"])
def test_interpolation_and_its_leave_one_out_error_match_the_formulas(bed, tmp_path, method):
    rng = np.random.default_rng(0)
    points = np.column_stack(centres(rng.uniform(-5, 45, 30), rng.uniform(-5, 65, 30)))
    known = (np.sin(points[:, 0] / 400) + rng.normal(0, 0.2, 30)).round(3)
    factors = {"it": {"path": f"{write_points(tmp_path / 'p.csv', *points.T, v=known)}#v", "interpolation": method}}
    with opened(quiet_study(bathymetry=bed, factors=factors)) as found:
        (quality,) = found.interpolations
    variogram, cells = quality.get("variogram"), np.column_stack(centres(ROWS.ravel(), COLS.ravel()))
    ours = factor_maps(bathymetry=bed, factors=factors)[0]["it"].ravel()
    assert ours == pytest.approx(by_formula(method, points, known, cells, variogram), abs=1e-4, nan_ok=True)
    left_out = [
        by_formula(method, np.delete(points, at, 0), np.delete(known, at), points[[at]], variogram)[0]
        for at in range(30)
    ]
    assert quality["error"] == pytest.approx(np.sqrt(np.nanmean((left_out - known) ** 2)), 1e-4)


@pytest.mark.parametrize("method", ["idw", "linear", "kriging"])
def test_a_hundred_thousand_points_that_cover_half_the_map(bed, tmp_path, method):
    rng = np.random.default_rng(0)
    rows, cols = rng.uniform(-1, 41, 100_000), rng.uniform(-1, 30, 100_000)
    table = write_points(tmp_path / "p.csv", *centres(rows, cols), v=np.sin(rows / 5))
    maps, notes = factor_maps(bathymetry=bed, factors={"it": {"path": f"{table}#v", "interpolation": method}})
    assert maps["it"][:, :29] == pytest.approx(np.sin(ROWS / 5)[:, :29], abs=0.02)
    assert any("47% of the map is over 45 m from any point" in note for note in notes)


def test_folk_classes():
    shares = {
        "mud": (95, 5, 0),
        "sandy mud": (60, 40, 0),
        "muddy sand": (30, 70, 0),
        "sand": (5, 95, 0),
        "slightly gravelly sand": (2, 95, 3),
        "gravelly mud": (60, 25, 15),
        "muddy sandy gravel": (15, 35, 50),
        "sandy gravel": (2, 48, 50),
        "gravel": (0.05, 0.1, 0.85),
    }
    assert [CLASSES[int(code)] for code in folk_classes(*np.array(list(shares.values())).T)] == list(shares)


def test_engineering_zones_count_from_the_edge_of_a_wide_line(tmp_path):
    pipe = write_vector(tmp_path / "pipe.gpkg", [shapely.linestrings(*centres([-9, 50], [0, 0]))])
    study = quiet_study(
        grid={"crs": CRS, "bounds": [WEST + 15, NORTH - 600, WEST + 3015, NORTH], "spacing": 100},
        factors={"engineering": {"distance_to": pipe, "width": 250}},
        model=SUBMARINE,
    )
    levels = read_raster(map_susceptibility(study).files["susceptibility"])
    assert levels.shape == (7, 31) and levels[0].tolist() == [4] * 2 + [3] * 5 + [2] * 10 + [1] * 14


def test_the_demo_has_the_papers_sites_and_pattern(demo):
    result, folder = demo
    levels = read_raster(folder / "susceptibility.tif")
    assert levels.shape == (27, 41) and np.array_equal(levels, read_raster(result.files["susceptibility"]))
    top = result.tables["levels"][-1]
    assert top["name"] == "very high" and top["depth_from"] > 4 and top["depth_to"] < 15
    assert "raised by liquefaction" in next(row for row in result.tables["clusters"] if row["level"] == 4)["reason"]
    assert result.summary["reference"]["is_independent"] is False
    assert len(result.summary["importance"]) == 9


def test_a_saved_model_keeps_its_classes(demo):
    result, folder = demo
    study = load_study(folder / "inputs/study.toml")
    assert np.array_equal(read_raster(predict(result, study).files["score"]), read_raster(result.files["score"]))


def test_a_table_of_sites_samples_the_layers(bed, tmp_path):
    rows, cols = np.array([3, 30, 12, 12, 39, 200]), np.array([50, 2, 20, 35, 12, 0])
    sites = write_points(tmp_path / "sites.csv", *centres(rows, cols), soil_strength=[120, 90, 40, 60, 100, 70])
    with opened(quiet_study(table=sites, bathymetry=bed, model=SUBMARINE)) as found:
        values = found.source.all_values
    assert list(values) == ["depth", "slope", "soil_strength"]
    assert np.array_equal(values["depth"], [*DEPTH[rows[:5], cols[:5]], np.nan], equal_nan=True)


def test_a_classed_table_and_its_measurements_give_the_same_levels(tmp_path):
    codes = np.random.default_rng(0).integers(1, 5, (3, 200))
    x = y = np.arange(200)
    classed = write_points(tmp_path / "a.csv", x, y, liquefaction=codes[0], depth=codes[1], sediment=codes[2])
    measured = write_points(
        tmp_path / "b.csv",
        x,
        y,
        liquefaction=np.array([0.1, 1.2, 3.3, 6])[codes[0] - 1],
        depth=5 * codes[1] - 2.5,
        sediment=np.array(["Silty sand", "SILT", "silty clay", "clay"])[codes[2] - 1],
    )
    first, second = (map_susceptibility(quiet_study(table=one, model=SUBMARINE)) for one in (classed, measured))
    assert first.tables["clusters"] == second.tables["clusters"]


def test_levels_can_be_given_by_hand(bed, data):
    before = map_susceptibility(quiet_study(bathymetry=bed, model=SUBMARINE)).tables["clusters"]
    lowest = next(row["cluster"] for row in before if row["level"] == 1)
    after = map_susceptibility(quiet_study(bathymetry=bed, model=SUBMARINE | {"cluster_levels": {lowest: "Very High"}}))
    assert [row["level"] for row in after.tables["clusters"]] == [
        4 if row["level"] == 1 else row["level"] for row in before
    ]
    assert np.all(read_raster(after.files["susceptibility"])[read_raster(after.files["clusters"]) == lowest] == 4)
    by_hand = SUBMARINE | {"cluster_levels": {1: 2, 2: 4, 3: 1, 4: 3}}
    result = map_susceptibility(quiet_study(table=data / "nine-factors/data.txt", model=by_hand))
    assert [row["level"] for row in result.tables["clusters"]] == [2, 4, 1, 3]


def test_a_reference_is_compared_but_not_used(land, tmp_path):
    survey = write_raster(tmp_path / "survey.tif", (land.gradient + land.rain / 500).astype(np.float32))
    plain = map_susceptibility(quiet_study(dem=land.dem))
    result = map_susceptibility(quiet_study(dem=land.dem, factors={"survey": {"path": survey, "role": "reference"}}))
    levels, found = read_raster(result.files["susceptibility"]), result.summary["reference"]
    assert np.array_equal(levels, read_raster(plain.files["susceptibility"])) and found["is_independent"]
    assert found["rank_correlation"] == pytest.approx(
        spearmanr(levels.ravel(), read_raster(survey).ravel()).statistic, 1e-4
    )
    assert np.sum(found["shares"], axis=0) == pytest.approx(0.25, abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"factors": {"depth": {"breaks": [5, 15, 10]}}}, "out of order"),
        ({"factors": {"depth": {"breaks": [5, 10], "labels": ["a", "b"]}}}, "3 classes but 2 labels"),
        ({"model": SUBMARINE | {"clusters": 30}}, "distinct combinations"),
        ({"model": {"linkage": "ward", "metric": "cosine"}}, "Ward"),
        ({"waves": {"period": 8}}, "no 'height'"),
        ({"waves": {"period": -8}}, "'waves.period' cannot be -8"),
    ],
)
def test_settings_that_make_no_sense(bed, changes, words):
    with pytest.raises(InputError, match=words):
        map_susceptibility(quiet_study(**{"bathymetry": bed, "model": SUBMARINE} | changes))


def test_a_class_that_the_preset_does_not_know(bed, tmp_path):
    cores = write_points(tmp_path / "cores.csv", *centres([5, 30], [5, 50]), soil=["silt", "gravel"])
    sediment = {"path": f"{cores}#soil"}
    with pytest.raises(InputError, match=r"class 'gravel'.*knows only 'silty sand'"):
        map_susceptibility(quiet_study(bathymetry=bed, model=SUBMARINE, factors={"sediment": sediment}))
    own = {"sediment": sediment | {"order": ["gravel", "silt"], "effect": "increases"}}
    assert (
        "'sediment'" in map_susceptibility(quiet_study(bathymetry=bed, model=SUBMARINE, factors=own)).summary["verdict"]
    )


@pytest.mark.parametrize(
    ("area", "phrases"),
    [
        ("german-bight", ["steepest sampled is 1.2 degrees", "cannot clear a site"]),
        ("petrel", ["'depth' was left out", "'slope' was cut at 0.3°", "guesswork", "whole metres"]),
    ],
)
def test_real_seabeds_carry_their_warnings(data, area, phrases):
    summary = map_susceptibility(study_of(area)).summary
    assert "unvalidated" in summary["verdict"]
    assert [phrase for phrase in phrases if phrase not in " ".join(summary["warnings"])] == []


def test_the_papers_own_breaks_are_kept_if_they_are_given_and_get_their_warnings(data):
    breaks = {"depth": {"breaks": [5, 10, 15]}, "slope": {"breaks": [0.029, 0.057, 0.115]}}
    said = " ".join(map_susceptibility(study_of("petrel").with_changes(factors=breaks)).summary["warnings"])
    assert "one class of 'depth'" in said and "quantiles = 4" in said and "levels say little" in said
