import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from scipy.special import entr
from scipy.stats import entropy
from sklearn.cluster import OPTICS
from sklearn.metrics import adjusted_rand_score

from areas import interval_agreement
from landscapes import PLAIN_TERRAIN, read_raster, write_raster
from slipmap import map_susceptibility, predict
from slipmap.cluster.chameleon import _whitening, adaptive_chameleon
from slipmap.cluster.intervals import ahc_olid, divergence, hausdorff_distances, optics
from slipmap.cluster.partition import Points
from slipmap.cluster.reduce import WeightedRows
from slipmap.estimators import Chameleon, UncertainTree

pytestmark = pytest.mark.usefixtures("without_resamples")

seeds = st.integers(0, 10**6)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("chameleon/chameleon_t4_8k", 0.8),
        ("chameleon/chameleon_t7_10k", 0.8),
        ("fcps/chainlink", 0.95),
        ("fcps/atom", 0.95),
    ],
)
def test_chameleon_finds_the_shapes(data, name, least):
    table = np.loadtxt(data / "clustering" / f"{name}.csv", delimiter=",", skiprows=1)
    truth = table[:, -1]
    labels = Chameleon(int(truth.max())).fit_predict(table[:, :-1])
    assert adjusted_rand_score(truth[truth > 0], labels[truth > 0]) >= least


@pytest.mark.parametrize(
    ("a", "b", "there", "back"), [((1, 2), (0, 4), 0, 1.6), ((0, 2), (1, 4), 2 / 3, 1.5), ((0, 1), (3, 5), 6, 20 / 3)]
)
def test_the_divergence_reproduces_its_worked_values(a, b, there, back):
    apart, radii = abs(np.mean(a) - np.mean(b)), (np.ptp(a) / 2, np.ptp(b) / 2)
    assert (divergence(apart, *radii), divergence(apart, *radii[::-1])) == pytest.approx((there, back))


@given(seeds)
def test_on_points_ahc_olid_is_average_linkage(seed):
    rows = np.random.default_rng(seed).normal(size=(40, 3))
    expected = fcluster(linkage(rows, "average", "cityblock"), 4, "maxclust")
    assert adjusted_rand_score(ahc_olid(WeightedRows(rows, np.ones(40)), 4).clusters, expected) == 1


@given(seeds)
def test_optics_on_hausdorff_distances_is_scikit_learns(seed):
    rows = np.abs(np.random.default_rng(seed).normal(size=(60, 3)))
    ends = np.column_stack([rows[:, 1] - rows[:, 2], rows[:, 1] + rows[:, 2]])
    distances = hausdorff_distances(WeightedRows(rows, np.ones(60), (2,)))
    assert distances == pytest.approx(np.hypot(cdist(rows[:, :1], rows[:, :1]), cdist(ends, ends, "chebyshev")))
    order, reach, core = optics(distances, np.ones(60), 4)
    theirs = OPTICS(min_samples=4, metric="precomputed").fit(distances)
    assert np.array_equal(order, theirs.ordering_)
    assert reach == pytest.approx(theirs.reachability_) and core == pytest.approx(theirs.core_distances_)


def test_the_adaptive_distance_is_the_quadratic_form_on_both_ends():
    rng = np.random.default_rng(0)
    residuals, step = rng.normal(size=(500, 3)) @ rng.normal(size=(3, 3)), rng.normal(size=3)
    low, high = np.array([[1, 0], [0, 1], [0, -1]]), np.array([[1, 0], [0, 1], [0, 1]])
    scatter = sum((residuals @ end).T @ (residuals @ end) for end in (low, high))
    scatter += 0.01 * np.trace(scatter) / 2 * np.eye(2)
    metric = np.sqrt(np.linalg.det(scatter)) * np.linalg.inv(scatter)
    expected = sum(step @ end @ metric @ end.T @ step for end in (low, high))
    assert 2 * np.sum((step @ _whitening(residuals, [2])) ** 2) == pytest.approx(expected)


def test_ca_aqd_labels_new_rows_in_its_own_metric():
    rng = np.random.default_rng(0)
    band = np.arange(1200) % 2
    rows = np.column_stack([rng.normal(0, 10, 1200), band * 3 + rng.normal(0, 0.2, 1200)]).astype(np.float32)
    partition = adaptive_chameleon(WeightedRows(rows[:600], np.ones(600)), 2)
    nearest = cdist(rows @ partition.transform[:-1], partition.prototypes).argmin(axis=1)
    assert np.array_equal(partition.assign(Points.from_rows(rows)), partition.clusters[nearest])
    assert partition.transform[1, 1] > 2 * partition.transform[0, 0]


@pytest.mark.parametrize("method", ["ocure", "ca-aqd", "ahc-olid", "oa-hd"])
def test_interval_methods_find_structure_in_the_interval_sets(data, method):
    found = [interval_agreement(name, {"method": method}) for name in ("cars27", "cars33", "china_temp", "fish12")]
    assert max(found) > 0.2  # Chance is 0. The figures themselves are in benchmarks/quality.


@pytest.mark.parametrize("method", ["ca-aqd", "ahc-olid", "oa-hd"])
def test_each_maps_a_whole_raster_of_intervals_and_reruns(land, tmp_path, method):
    factors = land.study().factors | {
        "rain": {"low": land.rainfall, "high": write_raster(tmp_path / "wet.tif", land.rain * 1.2)}
    }
    result = map_susceptibility(
        land.study(
            factors=factors,
            terrain=PLAIN_TERRAIN,
            model={"method": method, "clusters": 60, "cluster_sample_size": 1500},
        )
    )
    score = read_raster(result.files["score"])
    assert np.isfinite(score).all() and result.summary["validation"]["held_out"]["auc"] > 0.6
    assert np.array_equal(score, read_raster(map_susceptibility(result.study).files["score"]))
    assert np.array_equal(
        score, read_raster(predict(result, land.study(factors=factors, run={"tile_size": 50})).files["score"])
    )


def plain_tree(rows, classes, depth):
    """C4.5's choice, by brute force: each feature's threshold of most gain, then the best ratio among good gains."""

    def impurity(some):
        return entr(np.bincount(some) / len(some)).sum() / np.log(2) * len(some) / len(classes)

    splits = []
    for feature, values in enumerate(rows.T):
        distinct = np.unique(values)
        gains = [
            (round(impurity(classes) - impurity(classes[values <= cut]) - impurity(classes[values > cut]), 12), -cut)
            for cut in (distinct[1:] + distinct[:-1]) / 2
        ]
        gain, cut = max(gains, default=(0, 0))
        if gain > 0:
            splits.append((gain, round(gain / entropy(np.bincount(values <= -cut), base=2), 10), -feature, -cut))
    if depth == 0 or not splits:
        return lambda row: classes.mean()
    _, feature, cut = max(split[1:] for split in splits if split[0] >= np.mean([one[0] for one in splits]) - 1e-11)
    left = rows[:, -feature] <= cut
    below, above = (plain_tree(rows[side], classes[side], depth - 1) for side in (left, ~left))
    return lambda row: (below if row[-feature] <= cut else above)(row)


@pytest.mark.parametrize("seed", range(5))
def test_dtu_with_zero_widths_is_a_plain_gain_ratio_tree(seed):
    rng = np.random.default_rng(seed)
    rows, new = rng.normal(size=(2, 120, 3))
    classes = (rows[:, 0] + rows[:, 1] ** 2 + rng.normal(size=120) > 1).astype(int)
    tree = UncertainTree(intervals=[(0, 3), (1, 4), (2, 5)], max_depth=3, min_weight_fraction_leaf=0)
    ours = tree.fit(np.tile(rows, 2), classes).predict_proba(np.tile(new, 2))[:, 1]
    assert ours == pytest.approx(list(map(plain_tree(rows, classes, 3), new)))


def test_dtu_sends_an_interval_down_both_branches():
    tree = UncertainTree(intervals=[(0, 1)]).fit([[0, 0], [1, 1], [3, 3], [4, 4]], [0, 0, 1, 1])
    assert tree.predict_proba([[1, 5], [0, 1.5]])[:, 1] == pytest.approx([0.75, 0])
