from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from slipmap.cluster.agglomerate import agglomerate
from slipmap.cluster.cure import Cure
from slipmap.cluster.partition import Partition, Points
from slipmap.core.columns import Column
from slipmap.models.encoding import fit_encoding

SCIPY_NAMES = {"euclidean": "euclidean", "manhattan": "cityblock"}
seeds, metrics = st.integers(0, 10**6), st.sampled_from(list(SCIPY_NAMES))


def brute_force(rows, count, wanted, shrink, metric):
    def representatives(members):
        points = rows[members]
        mean = points.mean(axis=0)
        chosen = [cdist(points, [mean], metric).argmax()]
        while len(chosen) < min(wanted, len(points)):
            chosen.append(cdist(points, points[chosen], metric).min(axis=1).argmax())
        return points[chosen] + shrink * (mean - points[chosen])

    clusters = [[row] for row in range(len(rows))]
    while len(clusters) > count:
        found = [representatives(members) for members in clusters]
        a, b = min(combinations(range(len(found)), 2), key=lambda ab: cdist(found[ab[0]], found[ab[1]], metric).min())
        clusters[a] += clusters.pop(b)
    return [next(at for at, members in enumerate(clusters) if row in members) for row in range(len(rows))]


@given(seeds, metrics, st.integers(2, 6), st.integers(2, 5))
def test_merging_agrees_with_brute_force(seed, metric, count, wanted):
    rows = np.random.default_rng(seed).normal(size=(40, 3)).astype(np.float32)
    rules = (wanted, 0.3, 0, metric == "euclidean")
    labels, _, _ = agglomerate(rows, np.ones(40), np.arange(40), count, np.inf, rules)
    assert adjusted_rand_score(labels, brute_force(rows.astype(float), count, wanted, 0.3, SCIPY_NAMES[metric])) == 1


@pytest.mark.parametrize("partitions", [1, 3])
def test_finds_the_clusters_of_cure_t2_despite_its_outliers(data, partitions):
    table = np.loadtxt(data / "clustering/cure/cure_t2.csv", delimiter=",", skiprows=1)
    rows, truth = table[:, :2], table[:, 2]
    scored = (truth >= 1) & (truth <= 5)
    scores = []
    for seed in range(8):
        partition = Cure(5, partitions=partitions).fit(np.random.default_rng(seed).permutation(rows))
        scores.append(adjusted_rand_score(truth[scored], partition.assign(Points.from_rows(rows))[scored]))
    assert np.mean(scores) >= 0.95


def test_influence_test_keeps_outliers_out_of_the_representatives():
    angles = np.arange(5) * 2 * np.pi / 5
    outliers = 12 * np.column_stack([np.cos(angles), np.sin(angles)])
    rows = np.vstack([np.random.default_rng(0).normal(size=(600, 2)), outliers])

    def far_representatives(influence_test):
        cure = Cure(1, shrink=0, metric="manhattan", influence_test=influence_test, drop_outliers=False)
        return int((np.linalg.norm(cure.fit(rows).prototypes, axis=1) > 8).sum())

    assert far_representatives(False) == 5
    assert far_representatives(True) == 0


def test_interval_distance_separates_intervals_that_differ_only_in_width():
    rng = np.random.default_rng(0)
    is_wide = np.arange(400) % 2
    middles, radii = rng.normal(100, 1, 400), rng.normal(2 + 18 * is_wide, 0.5)
    values = {"rain": np.array([middles - radii, middles + radii], np.float32)}

    def agreement(with_radius):
        encoding = fit_encoding((Column("rain", "interval"),), values, "standard", with_radius)
        partition = Cure(2, metric="manhattan", influence_test=True).fit(encoding.rows(values))
        return adjusted_rand_score(is_wide, partition.assign(encoding.points(values)))

    assert agreement(with_radius=True) == 1
    assert agreement(with_radius=False) < 0.05


def test_stops_at_a_distance():
    rows = np.array([[0.0], [1], [2], [50], [51], [100]])
    partition = Cure(1, merge_distance=10, drop_outliers=False).fit(rows)
    assert adjusted_rand_score(partition.assign(Points.from_rows(rows)), [0, 0, 0, 1, 1, 2]) == 1


def test_weights_pull_the_mean():
    partition = Cure(1, shrink=1, drop_outliers=False).fit(np.array([[0.0], [10]]), np.array([9.0, 1]))
    assert partition.prototypes == pytest.approx(1)


@given(seeds, metrics, st.integers(1, 400))
def test_rows_take_the_nearest_prototype_on_the_coordinates_they_have(seed, metric, count):
    rng = np.random.default_rng(seed)
    prototypes = rng.normal(size=(count, 7)).astype(np.float32)
    plain = np.where(rng.random((3, 200)) < 0.2, np.nan, rng.normal(size=(3, 200))).astype(np.float32)
    points = Points(plain, rng.integers(-1, 4, (1, 200), np.int32), (np.eye(4, dtype=np.float32),))
    found = Partition(prototypes, np.arange(count), metric).assign(points)
    for row, cluster in zip(points.full(), found):
        known = ~np.isnan(row)
        distances = cdist([row[known]], prototypes[:, known], SCIPY_NAMES[metric])[0]
        assert distances[cluster] == pytest.approx(distances.min(), abs=1e-5) if known.any() else cluster == -1
