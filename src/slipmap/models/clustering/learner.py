"""One clustering, in which each cluster has one score: the papers' way."""

from dataclasses import replace
from functools import partial

import numpy as np

from slipmap.cluster.indices import group_means
from slipmap.cluster.partition import Partition, Points
from slipmap.cluster.reduce import WeightedRows, distinct_rows
from slipmap.core.codes import Code
from slipmap.core.columns import select_rows
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError
from slipmap.core.sample import Sample
from slipmap.models.clustering.algorithms import ALGORITHMS, default_count
from slipmap.models.clustering.scorer import ClusterScorer
from slipmap.models.curves.fitting import CurvePrior
from slipmap.models.curves.learner import CurveLearner, odds_scale
from slipmap.models.encoding import Encoding, fit_encoding
from slipmap.models.lanes import in_every_lane
from slipmap.models.learner import Fit
from slipmap.models.levels import Levels
from slipmap.models.prior import expected_log_scores
from slipmap.study.sections import ModelSettings

_ROWS_PER_CLUSTER = 5
"""A default count of clusters shrinks until each has this many rows on average."""
_PSEUDO_COUNT = 10.0
"""A cluster's own count outweighs what its factors predict once this many landslides are expected in it."""


class SingleClustering(CurveLearner[ClusterScorer]):
    def __init__(
        self, sample: Sample, settings: ModelSettings, seed: int, algorithm: str, count: int | None = None
    ) -> None:
        """`count` replaces the algorithm's default count of clusters. It is lowered if the data cannot fill it."""
        super().__init__(sample, settings, seed)
        self.algorithm, chosen = algorithm, ALGORITHMS[algorithm]
        self._cluster = partial(chosen.cluster, settings)
        self._default_count = count or default_count(chosen, settings, sample)
        background = select_rows(sample.values, sample.background)
        self.encoding = fit_encoding(sample.mapped_columns, background, settings.scaling, chosen.uses_intervals)
        self._clustered = select_rows(background, slice(settings.cluster_sample_size))
        self.partition = self._partition(self.encoding)
        if settings.adaptive_weights:
            self.encoding = self.encoding.stretched(self._adaptive_weights())
            self.partition = self._partition(self.encoding)
        self.labels = self.partition.assign(self.encoding.points(sample.values))

    @property
    def clusters(self) -> int:
        return self.partition.count

    def calibrate(self, landslides: Array, ground: Array, priors: list[CurvePrior]) -> ClusterScorer:
        if landslides.any() and ground.any():
            densities = self._densities(landslides, ground, priors)
            exposure = self._totals(ground + landslides * self.sample.has_absences)
        else:
            densities = np.exp(self._means(expected_log_scores(self.prior, self.sample.values)))
            exposure = self._totals(self.sample.area)
        weights = np.log(densities * exposure.sum() / (densities @ exposure))
        return ClusterScorer(self.encoding, self.partition, in_every_lane(weights))

    def sample_scores(self, scorer: ClusterScorer) -> Array:
        return scorer.of_clusters(self.labels)["score"]

    def scores_at(self, fit: Fit, rows: Array) -> Array:
        return fit.scores[rows]  # Their clusters are known, and need not be searched for again.

    def _densities(self, landslides: Array, ground: Array, priors: list[CurvePrior]) -> Array:
        """Each cluster's density: the posterior mean of a gamma-Poisson model around what its factors predict."""
        curves, _ = self._curves(landslides, ground, priors)
        predicted = np.exp(self._summed(curves, "factor"))
        as_seen = predicted * np.exp(self._summed(curves, "bias"))
        if self.sample.has_absences:
            scale = np.exp(odds_scale(as_seen, landslides, ground))
            predicted, as_seen = (1 / (1 + 1 / (scale * odds)) for odds in (predicted, as_seen))
            ground = ground + landslides
        scale = landslides.sum() / (ground @ as_seen)
        counts, expected = self._totals(landslides), self._totals(ground * as_seen) * scale
        densities = self._means(predicted) * scale * (counts + _PSEUDO_COUNT) / (expected + _PSEUDO_COUNT)
        if self.settings.density == "raw":
            # A cluster with a landslide has some ground, even if none of it was sampled.
            exposure = np.maximum(self._totals(ground * as_seen / predicted), np.median(ground[ground > 0]))
            np.divide(counts, exposure, out=densities, where=counts > 0)
        return densities

    def _with_levels(self, scorer: ClusterScorer) -> tuple[ClusterScorer, Levels | None]:
        """A cluster that is given a level by hand gets a score within that level, so that the two maps agree."""
        scorer, levels = super()._with_levels(scorer)
        if not (given := self.settings.cluster_levels):
            return scorer, levels
        if levels is None:
            if len(given) < self.clusters:
                raise InputError(
                    f"Nothing else ranks the clusters, so 'cluster_levels' must name all {self.clusters}.",
                    Code.MISSING_SETTING,
                    "model.cluster_levels",
                )
            count, names, colours = self.settings.level_count, self.settings.level_names, self.settings.level_colours
            breaks = tuple(np.exp(np.arange(1, count) - count / 2).tolist())
            levels = Levels(breaks, given_names=names or (), given_colours=colours or ())
        weights = scorer.weights.copy()
        for cluster, name in given.items():
            if not 1 <= cluster <= self.clusters:
                raise InputError(
                    f"'cluster_levels' names cluster {cluster}, but they run from 1 to {self.clusters}.",
                    Code.INVALID_SETTING,
                    "model.cluster_levels",
                )
            weights[cluster - 1] = levels.typical_logs()[levels.numbered(name) - 1]
        return replace(scorer, weights=weights), levels

    def _partition(self, encoding: Encoding) -> Partition:
        """Clusters are numbered from the largest down."""
        rows = encoding.rows(self._clustered)
        distinct, weights, _ = distinct_rows(rows, np.ones(len(rows)))
        count = self.settings.clusters or min(
            self._default_count, len(distinct), max(len(rows) // _ROWS_PER_CLUSTER, 2)
        )
        if count > len(distinct):
            raise InputError(
                f"{count:,} clusters were asked for, but the factors take only {len(distinct):,} distinct combinations "
                f"in the sample. Ask for {len(distinct):,} or fewer, or add factors.",
                Code.TOO_LITTLE_VARIETY,
                "model.clusters",
            )
        partition = self._cluster(
            WeightedRows(distinct, weights, encoding.radii), count, np.random.default_rng([self.seed, 5])
        )
        sizes = np.bincount(partition.assign(Points.from_rows(distinct)), weights, partition.count)
        return replace(partition, clusters=np.argsort(np.argsort(-sizes, kind="stable"))[partition.clusters])

    def _adaptive_weights(self) -> Array:
        """Weights inversely proportional to each factor's spread within clusters, with a product of 1."""
        rows = self.encoding.rows(self._clustered)
        labels = self.partition.assign(Points.from_rows(rows))
        centres = group_means(rows, labels, np.ones(len(rows)), self.partition.count)
        spreads = np.bincount(self.encoding.owners, np.abs(rows - centres[labels]).mean(axis=0))
        # The floor keeps a factor that happens not to vary within clusters from outweighing all others.
        spreads = np.maximum(spreads, 0.1 * spreads.mean() or 1)
        return np.exp(np.log(spreads).mean()) / spreads

    def _totals(self, weights: Array) -> Array:
        return np.bincount(self.labels + 1, weights, self.clusters + 1)[1:]

    def _means(self, values: Array) -> Array:
        """Each cluster's mean over its area; for a cluster too small to be sampled, the mean of all."""
        area = self.sample.area
        totals = self._totals(area)
        return np.divide(
            self._totals(area * values), totals, np.full(self.clusters, area @ values / area.sum()), where=totals > 0
        )
