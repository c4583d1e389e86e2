from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.stats import spearmanr

from areas import sample_of, study_of
from landscapes import CELL, centres, hills, quiet_study, read_raster, scatter, write_raster, write_table, write_vector
from simulations import clumps, with_landslides
from slipmap import InputError, map_susceptibility
from slipmap.core.columns import Column
from slipmap.evaluate.evaluation import evaluate_model
from slipmap.evaluate.verdict import verdict
from slipmap.models.curves.bins import Binning, to_bins
from slipmap.models.ensemble import learner
from slipmap.models.methods import make_learner
from slipmap.study.sections import ModelSettings, ValidationSettings


def score_of(study):
    return read_raster(map_susceptibility(study).files["score"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("without_resamples")
def test_small_dangerous_ground_is_not_smoothed_away(tmp_path, seed):
    shape = (400, 400)
    heights, rock = hills(shape, seed), np.digitize(hills(shape, 10), [960, 1000, 1040]).astype(np.int16)
    rock[50:70, 300:340] = 9
    road = shapely.linestrings(*centres([-1, 250, 401], [30, 170, 190]))
    corridor = shapely.distance(shapely.points(*centres(*np.indices(shape))), road) <= 30
    usual = np.exp(2 * np.hypot(*np.gradient(heights, CELL)))
    ordinary = ~corridor & (rock != 9)
    planted = [scatter(part, round(20 * 250 * part.sum() / ordinary.sum()), seed) for part in (corridor, rock == 9)]
    slides = np.concatenate([scatter(usual * ordinary, 250, seed), *planted])
    factors = {
        "rock": {"path": write_raster(tmp_path / "rock.tif", rock), "kind": "categorical"},
        "road": {"distance_to": write_vector(tmp_path / "road.gpkg", [road])},
    }
    dem, inventory = write_raster(tmp_path / "dem.tif", heights), write_vector(tmp_path / "slides.gpkg", slides)
    score = score_of(quiet_study(dem=dem, inventory=inventory, factors=factors))
    elsewhere = score[ordinary].mean()
    assert 10 <= score[rock == 9].mean() / elsewhere < 40
    assert 10 <= score[corridor].mean() / elsewhere < 40


@pytest.mark.parametrize("with_inventory", [False, True])
@pytest.mark.usefixtures("without_resamples")
def test_a_wide_plain_leaves_the_ranking_of_the_hills(land, tmp_path, with_inventory):
    plain = land.heights.min() - 5 + hills((130, 600), 5) / 100 - 10
    plain[:, :5] = np.nan  # Or the step down to the plain would be a cliff.
    wide = write_raster(tmp_path / "wide.tif", np.hstack([land.heights, plain]))
    inventory = land.slides if with_inventory else None
    alone, beside = (score_of(quiet_study(dem=dem, inventory=inventory)) for dem in (land.dem, wide))
    assert spearmanr(alone.ravel(), beside[:, :150].ravel()).statistic > (0.97 if with_inventory else 0.995)
    assert np.nanpercentile(beside[:, 160:], 99) < np.percentile(beside[:, :150], 10)


@pytest.mark.parametrize("clumped", [False, True])
@pytest.mark.usefixtures("without_resamples")
def test_random_landslides_show_no_skill(data, clumped):
    ground, denials = sample_of(study_of("ecuador", model={"sample_size": 10_000})), 0
    for seed in range(10):
        sample = with_landslides(ground, clumps(ground, 12, 100, seed) if clumped else 1, 200, seed)
        learner = make_learner(sample, ModelSettings(), seed)
        model = learner.model()
        validation = evaluate_model(learner, model, model.predict(sample.values), ValidationSettings(), map).validation
        denials += "no shown skill" in verdict(validation, sample, [], model.levels)
    assert denials >= 9


@pytest.mark.usefixtures("without_resamples")
def test_held_out_density_rises_from_level_to_level(data):
    tables = [map_susceptibility(study_of(area)).tables["levels"] for area in ("ecuador", "balakot", "arenosa")]
    densities = np.array([[row["density_held_out"] for row in table] for table in tables])
    shares = np.mean([[row["share_of_landslides_held_out"] for row in table] for table in tables], axis=0)
    assert np.all(np.diff((densities / densities.mean(axis=1, keepdims=True)).mean(axis=0)) > 0)
    assert shares == pytest.approx([0.02, 0.08, 0.2, 0.3, 0.4], abs=0.03)


def test_the_data_overrule_a_wrong_prior(land, tmp_path):
    gentle = write_vector(tmp_path / "gentle.gpkg", scatter(np.exp(-4 * land.gradient), 300))
    score = score_of(land.study(inventory={"path": gentle, "learn_from": "sources"}))
    assert spearmanr(score.ravel(), land.gradient.ravel()).statistic < -0.8


def test_declared_effects_weights_and_class_scores_shape_the_prior(land):
    def log_score(**factors):
        return np.log(score_of(quiet_study(factors=factors)))

    rain = {"path": land.rainfall, "effect": "increases"}
    once = log_score(rain=rain)
    assert spearmanr(once.ravel(), land.rain.ravel()).statistic > 0.99
    assert log_score(rain=rain | {"weight": 2}).std() == pytest.approx(2 * once.std(), rel=1e-3)
    assert np.corrcoef(log_score(rain=rain | {"effect": "decreases"}).ravel(), once.ravel())[0, 1] < -0.999
    scored = log_score(rock={"path": land.geology, "kind": "categorical", "scores": {"10": 2, "20": 3, "30": 1}})
    assert scored[land.rock == 20].min() > scored[land.rock == 10].max() > scored[land.rock == 30].max()
    with pytest.raises(InputError, match="unknown class '40'"):
        log_score(rock={"path": land.geology, "kind": "categorical", "scores": {"40": 2}})


@pytest.mark.parametrize("method", ["ensemble", "ocure"])
@pytest.mark.usefixtures("without_resamples")
def test_a_bias_is_pointed_out_and_then_held_constant(land, tmp_path, method):
    road = shapely.linestrings(*centres([-5, 60, 140], [10, 80, 90]))
    near = shapely.distance(shapely.points(*centres(*np.indices(land.rock.shape))), road) < 150
    slides = write_vector(tmp_path / "seen.gpkg", scatter(np.exp(2 * land.gradient) * np.where(near, 40, 1), 300))

    def mapped(role):
        factors = {"road": {"distance_to": land.road, "role": role}}
        result = map_susceptibility(land.study(inventory=slides, factors=factors, model={"method": method}))
        score = read_raster(result.files["score"])
        return score[near].mean() / score[~near].mean(), " ".join(result.warnings)

    (copied, advice), (corrected, _) = mapped("factor"), mapped("bias")
    assert copied > 5 and 'role = "bias"' in advice
    assert corrected == pytest.approx(1, abs=0.3)


@pytest.mark.usefixtures("without_resamples")
def test_vietnams_roads_are_pointed_out(data):
    result = map_susceptibility(study_of("vietnam", output={"report": False, "reach": False}))
    assert any("'roads' alone" in warning for warning in result.warnings)
    assert any("'Tr Hy'" in warning for warning in result.warnings)
    assert result.summary["input"]["cells_mapped"] == pytest.approx(13.7e6, rel=0.01)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_any_number_and_kind_of_factors(land, tmp_path, count):
    """The landslides follow 200 categories, or an interval's width."""
    codes = (np.arange(130)[:, None] // 13 * 20 + np.arange(150) // 7.5).astype(np.int16)
    is_bad = codes % 7 == 0
    radius = np.where(is_bad, 80, 20) + hills(codes.shape, 3) / 100
    ends = {
        end: write_raster(tmp_path / f"{end}.tif", land.rain + sign * radius)
        for end, sign in (("low", -1), ("high", 1))
    }
    choices = [
        {"unit": {"path": write_raster(tmp_path / "units.tif", codes), "kind": "categorical"}},
        {"rain": ends, "rock": {"path": land.geology, "kind": "ordinal"}},
        {"rain": ends, "road": {"distance_to": land.road}, "rock": {"path": land.geology, "kind": "categorical"}},
    ]
    slides = write_vector(tmp_path / "slides.gpkg", scatter(np.where(is_bad, 10, 1), 1000))
    score = score_of(quiet_study(factors=choices[count - 1], inventory=slides))
    assert score[is_bad].mean() > 4 * score[~is_bad].mean()


@pytest.mark.parametrize("method", ["ensemble", "ocure"])
def test_caution_marks_missing_factors_and_unknown_ground(land, tmp_path, method):
    rain, rock = land.rain.copy(), land.rock.copy()
    rain[:20], rain[100:, 120:], rock[50:60, 120:] = np.nan, rain[100:, 120:] + 4000, 99
    surveyed = write_raster(tmp_path / "surveyed.tif", np.tile(np.arange(150) < 110, (130, 1)).astype(np.uint8))
    factors = {
        "rain": {"path": write_raster(tmp_path / "rain.tif", rain)},
        "rock": {"path": write_raster(tmp_path / "rock.tif", rock), "kind": "categorical"},
    }
    inventory = {"path": land.slides, "surveyed": surveyed}
    result = map_susceptibility(land.study(factors=factors, inventory=inventory, model={"method": method}))
    caution, score = read_raster(result.files["caution"]) % 4, read_raster(result.files["score"])
    assert np.array_equal(caution & 1 > 0, np.isnan(rain))
    assert np.all(caution[100:, 120:] == 2) and np.all(caution[50:60, 120:] == 2) and not caution[20:, :110].any()
    assert spearmanr(score[:20].ravel(), land.gradient[:20].ravel()).statistic > 0.4
    assert 0.6 < score[:20].mean() / score[20:].mean() < 1.6


def test_uncertainty_matches_the_error_against_the_true_density(land):
    """On simulated inventories. It may err on the large side."""
    ground = sample_of(land.study())
    density = np.exp(0.05 * ground.values["slope"] + (ground.values["geology"] == 2))
    outputs = []
    for seed in range(12):
        model = make_learner(with_landslides(ground, density, 300, seed), ModelSettings(), 0).model()
        outputs.append(model.predict(ground.values))
    errors = np.log([one["score"] for one in outputs]) - np.log(density / np.average(density, weights=ground.area))
    ratio = np.mean([one["uncertainty"] for one in outputs]) / np.sqrt(np.mean(errors**2, axis=0)).mean()
    assert 0.9 < ratio < 1.4


def test_response_curves_are_in_the_users_units(land):
    ground = sample_of(land.study())
    sample = with_landslides(ground, np.exp((ground.values["rain"] - 1000) / 100), 2000, 0)
    sample = replace(sample, columns=tuple(replace(column, effect="none") for column in sample.columns))
    learner = make_learner(sample, ModelSettings(), 0)
    model = learner.model()
    found = evaluate_model(learner, model, model.predict(sample.values), ValidationSettings(), map)
    values, scores = np.array([(one["value"], one["score"]) for one in found.responses if one["factor"] == "rain"]).T
    assert np.polyfit(values[3:-3], np.log(scores[3:-3]), 1)[0] == pytest.approx(1 / 100, rel=0.15)
    assert (
        found.importance[0]["factor"] == "rain"
        and found.importance[0]["auc_drop"] > 5 * found.importance[1]["auc_drop"]
    )


def test_ocure_members_are_other_clusterings_that_find_an_interaction(land):
    """Landslides are 8 times as dense where exactly one of two factors is high, which no sum of curves can follow."""
    ground = sample_of(land.study(terrain=["elevation"], factors={"rain": land.rainfall}))
    is_bad = (ground.values["elevation"] > 1000) ^ (ground.values["rain"] > 1000)
    sample = with_landslides(ground, np.where(is_bad, 8, 1), 2000, 0)
    scores = {
        members: make_learner(sample, ModelSettings(members=members), 0).model().predict(ground.values)["score"]
        for members in ("ocure", "kmeans")
    }
    assert all(2.5 < one[is_bad].mean() / one[~is_bad].mean() < 8 for one in scores.values())  # Curves alone give 1.
    assert 0.8 < spearmanr(scores["ocure"], scores["kmeans"]).statistic < 0.999


def test_a_sample_of_a_very_large_inventory_gives_the_true_chances(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    slope = rng.uniform(0, 50, 20_000).round(2)
    chance = 1 / (1 + np.exp((25 - slope) / 8))
    table = write_table(tmp_path / "rows.csv", slope=slope, label=(rng.random(len(slope)) < chance).astype(int))
    study = quiet_study(table=table, inventory={"label": "label"}, model={"sample_size": 2000})
    whole = map_susceptibility(study).table("susceptibility")["score"]
    monkeypatch.setattr(learner, "_MOST_LANDSLIDE_ROWS", 2000)
    thinned = map_susceptibility(study).table("susceptibility")["score"]
    assert not thinned.equals(whole) and abs(thinned.mean() / whole.mean() - 1) < 0.03
    assert np.corrcoef(thinned, chance)[0, 1] > 0.98


@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 32, 52])
def test_bins_are_those_of_a_binary_search(count):
    rng = np.random.default_rng(count)
    edges = np.sort(rng.normal(size=count)).astype(np.float32)
    values = np.r_[rng.normal(size=2500), edges, np.inf, -np.inf, np.nan].astype(np.float32)
    (found,) = to_bins((Binning(Column("rain"), edges),), {"rain": values})
    assert found.tolist() == [*np.searchsorted(edges, values[:-1], "right"), count + 1]
