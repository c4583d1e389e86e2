import kmedoids
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from slipmap.cluster.pam import pam
from slipmap.models.level_rules import pam_breaks
from slipmap.models.levels import Levels


def cost(distances, medoids, weights=1):
    return (distances[medoids].min(axis=0) * weights).sum()


@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(1, 4))
def test_cost_matches_the_kmedoids_package(seed, count, dimensions):
    points = np.random.default_rng(seed).lognormal(size=(150, dimensions))
    distances = cdist(points, points)
    assert cost(distances, pam(distances, count)) <= 1.001 * kmedoids.pam(distances, count, init="build").loss


@given(st.integers(0, 10**6))
def test_weights_act_as_repeated_points(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(40, 2)), rng.integers(1, 6, 40)
    repeated = np.repeat(points, weights, axis=0)
    distances, all_distances = cdist(points, points), cdist(repeated, repeated)
    expected = cost(all_distances, pam(all_distances, 4))
    assert cost(distances, pam(distances, 4, weights), weights) == pytest.approx(expected)


def test_levels_find_separate_groups_in_order():
    truth = np.arange(5000) % 5
    scores = np.exp(truth + np.random.default_rng(0).uniform(-0.2, 0.2, 5000)).astype(np.float32)
    levels = Levels(pam_breaks(scores, np.ones(5000), 5, "log"))
    assert np.array_equal(levels.of(scores), truth + 1)
    assert levels.of(np.array([np.nan], np.float32)) == 0


def test_levels_shrink_to_the_distinct_scores():
    assert Levels(pam_breaks(np.array([1, 1, 4], np.float32), np.ones(3), 5, "log")).names == ("low", "high")
