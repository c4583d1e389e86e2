"""Clustering methods. They do not scale their input: put a scaler before them in a pipeline."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from slipmap.cluster import linkage, spectral
from slipmap.cluster.chameleon import adaptive_chameleon, chameleon
from slipmap.cluster.cure import Cure
from slipmap.cluster.distances import Metric, exact_costs
from slipmap.cluster.pam import pam
from slipmap.cluster.partition import Partition, Points
from slipmap.cluster.reduce import WeightedRows, distinct_rows, landmarks
from slipmap.core.compiled import Array
from slipmap.estimators.inputs import Intervals, check_choice, ends_of, generator, weights_of

_MOST_PAM_ROWS = 5000
_MOST_CHAMELEON_ROWS = 10_000


class _Clusterer(ClusterMixin, BaseEstimator):
    """Equal rows are clustered once, with their summed weight. Any row takes the cluster of its nearest prototype.

    After `fit`: `labels_`, `prototypes_` and `prototype_labels_`.
    """

    n_clusters: int
    random_state: Any = 0
    _choices: ClassVar[dict[str, tuple[str, ...]]] = {}

    def _partition(self, rows: WeightedRows, count: int, rng: np.random.Generator) -> Partition:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        given = self.get_params()
        for name in given.keys() & {"n_clusters", "n_representatives", "n_neighbors", "sample_size"}:
            check_scalar(given[name], name, Integral, min_val=1)
        for name in given.keys() & {"shrink", "part_share"}:
            check_scalar(given[name], name, Real, min_val=0, max_val=1)
        if given.get("gamma") is not None:
            check_scalar(given["gamma"], "gamma", Real, min_val=0, include_boundaries="neither")
        for name, choices in self._choices.items():
            check_choice(self, name, choices)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Numbers, already scaled, with none missing.
        y : None
            It is not used.
        sample_weight : array-like of shape (rows,), optional
            How many rows each one stands for.

        Returns
        -------
        self
            With ``labels_``, ``prototypes_`` and ``prototype_labels_``.
        """
        self._check_parameters()
        X = validate_data(self, X, dtype=np.float64)
        weights = weights_of(sample_weight, X)
        if len(X) < self.n_clusters:
            raise ValueError(f"n_samples={len(X)} should be >= n_clusters={self.n_clusters}.")
        # The kernels work in float32, which a large offset would leave with few digits. Angles and widths need it.
        stays = getattr(self, "metric", None) == "cosine" or getattr(self, "intervals", None)
        self._origin = np.zeros(X.shape[1]) if stays else X[weights > 0].min(axis=0)
        coordinates, radii = self._coordinates(X)
        distinct, summed, _ = distinct_rows(coordinates[weights > 0], weights[weights > 0])
        order, rng = np.lexsort(distinct.T), generator(self.random_state)
        order = rng.permutation(order)  # The order of the input does not matter, and a head of it is a fair sample.
        partition = self._partition(
            WeightedRows(distinct[order], summed[order], radii), min(self.n_clusters, len(order)), rng
        )

        # A cluster whose prototypes are nearest to no row is dropped, so that labels have no gaps.
        labels = partition.assign(Points.from_rows(coordinates))
        used = np.unique(labels[weights > 0])
        kept = np.isin(partition.clusters, used)
        self.prototype_labels_ = np.searchsorted(used, partition.clusters[kept])
        self._fitted = Partition(
            partition.prototypes[kept], self.prototype_labels_, partition.metric, partition.transform
        )
        self.prototypes_ = self._fitted.prototypes + (0 if radii or partition.transform is not None else self._origin)
        self.labels_ = self._fitted.assign(Points.from_rows(coordinates)).astype(np.int64)
        return self

    def predict(self, X: Any) -> Array:
        """Give rows the cluster of their nearest prototype.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            As in `fit`.

        Returns
        -------
        numpy.ndarray
            Each row's cluster, numbered from 0.
        """
        check_is_fitted(self)
        coordinates, _ = self._coordinates(validate_data(self, X, dtype=np.float64, reset=False))
        return self._fitted.assign(Points.from_rows(coordinates)).astype(np.int64)

    def _coordinates(self, X: Array) -> tuple[Array, tuple[int, ...]]:
        """Plain columns, then each interval's midpoint and radius; and which coordinates are radii."""
        low, high, wide = ends_of(self, X - self._origin)
        rows = np.insert((low + high) / 2, [at + 1 for at in wide], (high - low)[:, wide] / 2, axis=1)
        return rows.astype(np.float32), tuple(at + 1 + before for before, at in enumerate(wide))


class CURE(_Clusterer):
    """Clustering using representatives (Guha, Rastogi and Shim 1998).

    Parameters
    ----------
    n_clusters : int, default 8
        How many clusters to make.
    n_representatives : int, default 10
        The most scattered points that stand for one cluster.
    shrink : float, default 0.3
        The share of the way, from 0 to 1, by which those points move towards their cluster's mean.
    drop_outliers : bool, default True
        Whether very small clusters are dropped while the others merge.
    sample_size : int, default 20000
        The most distinct rows that are clustered. The others join their nearest prototype.
    random_state : int, RandomState or None, default 0
        The seed.

    Examples
    --------
    >>> from slipmap.estimators import CURE
    >>> labels = CURE(n_clusters=2).fit_predict([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]])
    >>> len(set(labels[:3])), len(set(labels))
    (1, 2)
    """

    _metric: Metric = "euclidean"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_representatives: int = 10,
        shrink: float = 0.3,
        drop_outliers: bool = True,
        sample_size: int = 20_000,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters, self.n_representatives, self.shrink = n_clusters, n_representatives, shrink
        self.drop_outliers, self.sample_size, self.random_state = drop_outliers, sample_size, random_state

    def _partition(self, rows: WeightedRows, count: int, rng: np.random.Generator) -> Partition:
        test, rows = getattr(self, "influence_test", False), rows.first(max(self.sample_size, count))
        cure = Cure(count, self.n_representatives, self.shrink, self._metric, test, drop_outliers=self.drop_outliers)
        return cure.fit(rows.coordinates, rows.weights)


class OCURE(CURE):
    """CURE with the city-block distance on midpoints and radii, and the partition influence test.

    Parameters
    ----------
    n_clusters : int, default 8
        How many clusters to make.
    intervals : list of pairs, optional
        The columns, by position or name, that hold each interval's low and high ends.
    influence_test : bool, default True
        Whether a scattered point that is nearest to very few rows is barred.
    n_representatives : int, default 10
        The most scattered points that stand for one cluster.
    shrink : float, default 0.3
        The share of the way, from 0 to 1, by which those points move towards their cluster's mean.
    drop_outliers : bool, default True
        Whether very small clusters are dropped while the others merge.
    sample_size : int, default 20000
        The most distinct rows that are clustered. The others join their nearest prototype.
    random_state : int, RandomState or None, default 0
        The seed.

    Examples
    --------
    >>> from slipmap.estimators import OCURE
    >>> rain = [[10, 12], [10, 13], [11, 13], [2, 20], [3, 20], [3, 21]]
    >>> labels = OCURE(n_clusters=2, intervals=[(0, 1)]).fit_predict(rain)
    >>> len(set(labels[:3])), len(set(labels))
    (1, 2)
    """

    _metric: Metric = "manhattan"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        intervals: Intervals = None,
        influence_test: bool = True,
        n_representatives: int = 10,
        shrink: float = 0.3,
        drop_outliers: bool = True,
        sample_size: int = 20_000,
        random_state: Any = 0,
    ) -> None:
        self.intervals, self.influence_test = intervals, influence_test
        shared = {"drop_outliers": drop_outliers, "sample_size": sample_size, "random_state": random_state}
        super().__init__(n_clusters, n_representatives=n_representatives, shrink=shrink, **shared)


class PAM(_Clusterer):
    """Partitioning around medoids, by BUILD and SWAP. Beyond 5,000 distinct rows, a sample of them is used.

    Parameters
    ----------
    n_clusters : int, default 5
        How many clusters to make.
    metric : {"euclidean", "manhattan"}, default "euclidean"
        The distance between two rows.

    Examples
    --------
    >>> from slipmap.estimators import PAM
    >>> sorted(PAM(n_clusters=2).fit([[1], [2], [3], [10], [11], [12]]).cluster_centers_.tolist())
    [[2.0], [11.0]]
    """

    _choices: ClassVar[dict[str, tuple[str, ...]]] = {"metric": ("euclidean", "manhattan")}

    def __init__(self, n_clusters: int = 5, *, metric: Metric = "euclidean") -> None:
        self.n_clusters, self.metric = n_clusters, metric

    @property
    def cluster_centers_(self) -> Array:
        return self.prototypes_

    def _partition(self, rows: WeightedRows, count: int, rng: np.random.Generator) -> Partition:
        rows = rows.first(max(_MOST_PAM_ROWS, count))
        costs = exact_costs(rows.coordinates, self.metric)
        medoids = pam(np.sqrt(costs, out=costs) if self.metric == "euclidean" else costs, count, rows.weights)
        return Partition(rows.coordinates[medoids], np.arange(count), self.metric)


class Chameleon(_Clusterer):
    """Chameleon (Karypis, Han and Kumar 1999), or its adaptive form CA-AQD.

    Beyond 10,000 distinct rows it clusters a sample, and the others join their nearest row in it.

    Parameters
    ----------
    n_clusters : int, default 8
        How many clusters to make.
    n_neighbors : int, default 10
        The neighbours to which each row is linked.
    part_share : float, default 0.025
        The share of the rows, from 0 to 1, down to which the graph is cut before its parts merge.
    adaptive : bool, default False
        Whether to learn a quadratic distance from a first partition, as CA-AQD does.
    intervals : list of pairs, optional
        The columns, by position or name, that hold each interval's low and high ends.

    Examples
    --------
    >>> from slipmap.estimators import Chameleon
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.metrics import adjusted_rand_score
    >>> rows, moon = make_moons(400, noise=0.05, random_state=0)
    >>> adjusted_rand_score(moon, Chameleon(n_clusters=2).fit_predict(rows))
    1.0
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_neighbors: int = 10,
        part_share: float = 0.025,
        adaptive: bool = False,
        intervals: Intervals = None,
    ) -> None:
        self.n_clusters, self.n_neighbors, self.part_share = n_clusters, n_neighbors, part_share
        self.adaptive, self.intervals = adaptive, intervals

    def _partition(self, rows: WeightedRows, count: int, rng: np.random.Generator) -> Partition:
        rows = rows.first(max(_MOST_CHAMELEON_ROWS, count))
        if self.adaptive:
            return adaptive_chameleon(rows, count, self.n_neighbors, self.part_share)
        return Partition(
            rows.coordinates, chameleon(rows.coordinates, count, self.n_neighbors, self.part_share), "euclidean"
        )


class WeightedSpectral(_Clusterer):
    """Spectral clustering in which repeated rows cost nothing. Beyond 2,500 distinct rows, landmarks are used.

    Parameters
    ----------
    n_clusters : int, default 4
        How many clusters to make.
    gamma : float or None, default 1.0
        The RBF kernel's coefficient, per squared unit of distance. None is one over the rows' total variance.
    graph : {"full", "neighbours"}, default "full"
        The RBF kernel between all rows, or links to the 10 nearest.
    normalised : bool, default True
        Whether the Laplacian is normalised, as in scikit-learn.
    random_state : int, RandomState or None, default 0
        The seed.

    Examples
    --------
    >>> from slipmap.estimators import WeightedSpectral
    >>> labels = WeightedSpectral(n_clusters=2).fit_predict([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]])
    >>> len(set(labels[:3])), len(set(labels))
    (1, 2)
    """

    _choices: ClassVar[dict[str, tuple[str, ...]]] = {"graph": ("full", "neighbours")}

    def __init__(
        self,
        n_clusters: int = 4,
        *,
        gamma: float | None = 1.0,
        graph: str = "full",
        normalised: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters, self.gamma, self.graph = n_clusters, gamma, graph
        self.normalised, self.random_state = normalised, random_state

    def _partition(self, rows: WeightedRows, count: int, rng: np.random.Generator) -> Partition:
        reduced = landmarks(rows.coordinates, rows.weights, spectral.MOST_ROWS, count, rng)
        return spectral.spectral(*reduced, count, rng, self.gamma, self.graph, self.normalised)


class WeightedHierarchical(_Clusterer):
    """Linkage in which repeated rows cost nothing. Beyond 4,000 distinct rows, landmarks are used.

    Parameters
    ----------
    n_clusters : int, default 4
        How many clusters to make.
    linkage : {"ward", "average", "complete"}, default "ward"
        The distance between two clusters.
    metric : {"euclidean", "manhattan", "cosine"}, default "euclidean"
        The distance between two rows.

    Examples
    --------
    >>> from slipmap.estimators import WeightedHierarchical
    >>> labels = WeightedHierarchical(n_clusters=2).fit_predict([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]])
    >>> len(set(labels[:3])), len(set(labels))
    (1, 2)
    """

    _choices: ClassVar[dict[str, tuple[str, ...]]] = {
        "linkage": tuple(linkage.LINKAGES),
        "metric": ("euclidean", "manhattan", "cosine"),
    }

    def __init__(self, n_clusters: int = 4, *, linkage: str = "ward", metric: str = "euclidean") -> None:
        self.n_clusters, self.linkage, self.metric = n_clusters, linkage, metric

    def _partition(self, rows: WeightedRows, count: int, rng: np.random.Generator) -> Partition:
        if self.linkage == "ward" and self.metric != "euclidean":
            raise ValueError(f"Ward's linkage cannot use the {self.metric} metric. Use 'average' or 'complete'.")
        reduced = landmarks(rows.coordinates, rows.weights, linkage.MOST_ROWS, count, rng)
        return linkage.hierarchical(*reduced, count, self.linkage, self.metric)
