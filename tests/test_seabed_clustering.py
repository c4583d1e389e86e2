import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import laplacian
from sklearn import metrics
from sklearn.cluster import SpectralClustering

from landscapes import PLAIN_TERRAIN, quiet_study, slipmap
from slipmap import map_susceptibility
from slipmap.cluster.indices import adjusted_rand, cluster_indices
from slipmap.cluster.kmeans import kmeans
from slipmap.cluster.linkage import hierarchical
from slipmap.cluster.partition import Points
from slipmap.cluster.spectral import affinities, embedding, spectral

pytestmark = pytest.mark.usefixtures("without_resamples")

seeds = st.integers(0, 10**6)
LINKAGES = [("ward", "euclidean")] + [
    (a, b) for a in ("average", "complete") for b in ("euclidean", "manhattan", "cosine")
]


def repeated(seed, size=30):
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(size=(size, 3)).astype(np.float32), rng.integers(1, 6, size)
    return rows, weights.astype(float), np.repeat(np.arange(size), weights)


def nine_factors(data, method):
    return map_susceptibility(
        quiet_study(table=data / "nine-factors/data.txt", model={"preset": "submarine", "method": method})
    )


def test_spectral_on_nine_factors_is_scikit_learns(data, tmp_path):
    table = data / "nine-factors/data.txt"
    assert slipmap("map", table, "--preset", "submarine", "--method", "spectral", "--out", tmp_path).exit_code == 0
    with (tmp_path / "susceptibility.csv").open() as file:
        ours = [row["cluster"] for row in csv.DictReader(file)]
    theirs = SpectralClustering(4, gamma=1, random_state=0).fit_predict(np.loadtxt(table))
    assert metrics.adjusted_rand_score(ours, theirs) == 1
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert list(summary["indices"].values()) == pytest.approx([148.15, 0.2778, 1.1715], rel=1e-4)
    assert summary["importance"][0]["factor"] == "column_7"
    assert {row["varied"] for row in summary["sweep"]} == {"clusters", "gamma"}


def test_kmeans_on_nine_factors_reaches_the_best_known_index(data):
    assert nine_factors(data, "kmeans").summary["indices"]["calinski_harabasz"] >= 171.025


def test_best_keeps_the_model_that_ranks_first(data):
    summary = nine_factors(data, "best").summary
    (chosen,) = (row for row in summary["models"] if row["chosen"])
    assert {row["method"] for row in summary["models"]} == {"kmeans", "spectral", "hierarchical"}
    assert chosen["rank"] == min(row["rank"] for row in summary["models"]) and chosen["method"] == summary["method"]
    assert summary["indices"]["silhouette"] == chosen["silhouette"]
    assert {row["varied"] for row in summary["sweep"]} == {"clusters", "gamma", "linkage"}


@given(seeds, st.sampled_from(LINKAGES), st.integers(2, 8))
def test_weighted_linkage_is_scipys_on_the_repeated_rows(seed, options, count):
    rows, weights, copies = repeated(seed)
    tree = linkage(rows[copies].astype(float), options[0], options[1].replace("manhattan", "cityblock"))
    ours = hierarchical(rows, weights, count, *options).assign(Points.from_rows(rows))
    assert metrics.adjusted_rand_score(ours[copies], fcluster(tree, count, "maxclust")) == 1


@given(seeds, st.booleans())
def test_weighted_eigenvalues_are_those_of_the_repeated_rows(seed, normalised):
    rows, weights, copies = repeated(seed)
    expected = np.linalg.eigvalsh(
        laplacian(metrics.pairwise.rbf_kernel(rows[copies].astype(float), gamma=0.3), normalised)
    )
    values, _ = embedding(affinities(rows, weights, 0.3, "full"), weights, 3, normalised)
    # The repeated rows have further eigenvalues, which only tell copies of one row apart.
    assert np.abs(values[:, None] - expected).min(axis=1).max() < 1e-8
    assert not normalised or values == pytest.approx(expected[:3], abs=1e-8)


@given(seeds, st.integers(2, 6))
def test_weighted_indices_are_scikit_learns_on_the_repeated_rows(seed, count):
    rows, weights, copies = repeated(seed)
    labels, others = np.arange(30) % count, np.random.default_rng(seed).integers(3, size=30)
    scorers = metrics.calinski_harabasz_score, metrics.silhouette_score, metrics.davies_bouldin_score
    expected = [score(rows[copies].astype(float), labels[copies]) for score in scorers]
    assert list(cluster_indices(rows, labels, weights).values()) == pytest.approx(expected, abs=1e-5)
    assert adjusted_rand(labels, others, weights) == pytest.approx(
        metrics.adjusted_rand_score(labels[copies], others[copies])
    )


@given(seeds)
def test_weighted_kmeans_has_the_objective_of_the_repeated_rows(seed):
    rows, weights, copies = repeated(seed, 12)

    def objective(partition):
        return ((rows[copies, None] - partition.prototypes) ** 2).sum(axis=2).min(axis=1).sum()

    plain = kmeans(rows[copies], np.ones(len(copies)), 3, np.random.default_rng(1), starts=300)
    assert objective(kmeans(rows, weights, 3, np.random.default_rng(0), starts=300)) == pytest.approx(
        objective(plain), 1e-5
    )


def test_the_neighbour_graph_unlinks_two_rings(data):
    table = np.loadtxt(data / "clustering/fcps/chainlink.csv", delimiter=",", skiprows=1)
    partition = spectral(table[:, :3], np.ones(len(table)), 2, np.random.default_rng(0), graph="neighbours")
    assert metrics.adjusted_rand_score(partition.clusters, table[:, 3]) == 1


def test_an_isolated_row_is_a_cluster_and_no_error():
    rows = np.vstack([np.random.default_rng(0).normal(size=(30, 2)), [[500, 500]]])
    labels = spectral(rows, np.ones(31), 2, np.random.default_rng(0), gamma=1).clusters
    assert sorted(np.bincount(labels)) == [1, 30]


@pytest.mark.parametrize("method", ["kmeans", "spectral", "hierarchical", "best"])
def test_the_methods_work_on_land_with_continuous_factors(land, method):
    model = {"method": method, "clusters": 20, "cluster_sample_size": 800}
    summary = map_susceptibility(land.study(terrain=PLAIN_TERRAIN, model=model)).summary
    assert summary["validation"]["held_out"]["auc"] > 0.65
    assert {"index_ratio", "ari", "auc_without"} <= set(summary["importance"][0])
