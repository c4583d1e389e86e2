from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from areas import sample_of, study_of
from simulations import with_landslides
from slipmap.core.columns import Column
from slipmap.core.sample import Sample
from slipmap.evaluate.collinearity import collinear_factors, inflation_factors
from slipmap.evaluate.metrics import Confusion, auc, rate_curve
from slipmap.evaluate.validation import cross_validate, make_folds, mean_auc, resampled_aucs
from slipmap.models.methods import make_learner
from slipmap.study.sections import ModelSettings, ValidationSettings


def test_confusion_figures_reproduce_the_published_ones():
    ca_aqd, ocure = Confusion(268, 25, 200, 13), Confusion(270, 23, 204, 9)
    assert (ca_aqd.accuracy, ca_aqd.kappa) == pytest.approx((0.9249, 0.8471), abs=5e-5)
    assert (ocure.accuracy, ocure.sensitivity, ocure.specificity) == pytest.approx((0.9368, 0.9215, 0.9577), abs=5e-5)
    assert ocure.kappa == pytest.approx(0.8714, abs=5e-5)


@given(st.integers(0, 10**6), st.integers(2, 50))
def test_auc_and_kappa_match_scikit_learn_with_ties_and_weights(seed, distinct):
    rng = np.random.default_rng(seed)
    scores, slid, weights = rng.integers(distinct, size=200).astype(float), np.arange(200) % 3 == 0, rng.random(200)
    expected = roc_auc_score(slid, scores, sample_weight=weights)
    assert auc(scores, weights * slid, weights * ~slid) == pytest.approx(expected)
    curve = rate_curve(scores, weights * slid, weights * ~slid, 2001)
    assert np.trapezoid(curve, dx=1 / 2000) == pytest.approx(expected, abs=2e-3)
    flagged = scores >= distinct // 2
    kappa = Confusion.of(flagged, weights * slid, weights * ~slid).kappa
    assert kappa == pytest.approx(cohen_kappa_score(slid, flagged, sample_weight=weights))


def test_blocks_share_the_ground_and_split_no_landslide(data):
    sample = sample_of(study_of("arenosa"))
    layouts = make_folds(sample, ValidationSettings(), 0)
    slid = sample.landslide_id >= 0
    for blocks, folds in zip(layouts.blocks, layouts.numbers):
        assert len(set(zip(sample.landslide_id[slid], blocks[slid]))) == sample.landslide_count
        ground = sample.surveyed * np.where(sample.slope < 5, 0.1, 1)
        assert np.bincount(blocks, ground) == pytest.approx(ground.sum() / 25, rel=0.02)
        assert len(set(zip(blocks, folds))) == 25 and set(folds) == set(range(5))
        spreads = [sample.position[:, blocks == block].std(axis=1).max() for block in range(25)]
        assert np.median(spreads) < sample.position.std(axis=1).min() / 3


@pytest.mark.parametrize("method", ["ensemble", "ocure"])
def test_a_fit_does_not_depend_on_the_landslides_that_it_is_tested_on(land, method):
    sample = sample_of(land.study())
    training = make_folds(sample, ValidationSettings(), 0).numbers[0] != 0
    changed = replace(sample, landslides=np.where(training, sample.landslides, 5 * sample.landslides))
    first, second = (make_learner(one, ModelSettings(method=method), 0).fit(training) for one in (sample, changed))
    assert np.array_equal(first.scores, second.scores)


def test_random_landslides_hold_out_at_chance_though_they_fit_well(data):
    ground = sample_of(study_of("ecuador", model={"sample_size": 15_000}))
    held_out, fitted = [], []
    for seed in range(20):
        sample = with_landslides(ground, np.ones(len(ground)), 150, seed)
        learner = make_learner(sample, ModelSettings(preset="ocure-pam", cluster_sample_size=2500).with_preset(), 0)
        outcome, _ = cross_validate(learner, make_folds(sample, ValidationSettings(), seed))
        held_out.append(mean_auc(outcome.ranks, sample))
        fitted.append(auc(learner.fit(np.ones(len(sample), bool)).scores, sample.landslides, sample.surveyed))
    assert np.mean(held_out) == pytest.approx(0.5, abs=0.03)
    assert np.mean(fitted) > 0.7


def test_resampled_aucs_centre_on_the_estimate(land):
    sample = sample_of(land.study())
    learner, layouts = make_learner(sample, ModelSettings(), 0), make_folds(sample, ValidationSettings(), 0)
    ranks = cross_validate(learner, layouts)[0].ranks
    resampled = resampled_aucs(ranks, sample, layouts, 0)
    assert resampled.mean() == pytest.approx(mean_auc(ranks, sample), abs=0.005)
    assert 0.005 < resampled.std() < 0.05


def plain_sample(columns, values):
    ones = np.ones(len(values[0]))
    values = {column.name: one.astype(np.float32) for column, one in zip(columns, values)}
    return Sample(tuple(columns), values, ones, 0 * ones, 0 * ones, -ones.astype(int), 0 * ones, None)


def test_vif_is_that_of_a_regression():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    rows = np.array([a, b, a + b + 0.3 * noise])
    sample = plain_sample([Column(name) for name in "abc"], rows)
    for at, found in enumerate(inflation_factors(sample).values()):
        others = np.delete(rows, at, axis=0).T
        assert found == pytest.approx(1 / (1 - LinearRegression().fit(others, rows[at]).score(others, rows[at])), 1e-4)
    assert collinear_factors(sample) == ["c"]


def test_generalised_vif_ignores_category_codes():
    rng = np.random.default_rng(0)
    rock = rng.integers(4, size=500)
    wetness = np.array([0, 5, 1, 9])[rock] + rng.normal(size=500)
    columns = [Column("rock", "categorical", labels=tuple("wxyz")), Column("wetness")]
    first, second = (inflation_factors(plain_sample(columns, [codes, wetness])) for codes in (rock, (rock + 2) % 4))
    explained = LinearRegression().fit(np.eye(4)[rock], wetness).score(np.eye(4)[rock], wetness)
    assert first == pytest.approx(second)
    assert first == pytest.approx({"wetness": 1 / (1 - explained), "rock": (1 - explained) ** (-1 / 3)}, 1e-4)
