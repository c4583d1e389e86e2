"""CURE (Guha, Rastogi and Shim 1998) and O-CURE: partitions, outlier phases and the final Partition."""

from dataclasses import dataclass

import numpy as np

from slipmap.cluster.agglomerate import agglomerate
from slipmap.cluster.distances import Metric
from slipmap.cluster.partition import Partition
from slipmap.core.compiled import Array

_PARTITION_ROWS = 12_000


@dataclass(frozen=True)
class Cure:
    """CURE's settings. O-CURE is CURE with the Manhattan metric and the influence test."""

    clusters: int
    representatives: int = 10
    shrink: float = 0.3
    """How far each representative moves towards its cluster's mean."""
    metric: Metric = "euclidean"
    influence_test: bool = False
    """Reject scattered points that stand for almost none of their cluster (partition influence weight)."""
    merge_distance: float | None = None
    """Stop early once the closest clusters are farther apart than this."""
    drop_outliers: bool = True
    partitions: int | None = None
    """Into how many parts the rows are split for pre-clustering. Default: one per 12,000 rows."""

    def fit(self, rows: Array, weights: Array | None = None) -> Partition:
        """Cluster (rows, dimensions). `weights` says how many points each row stands for."""
        if not 1 <= self.clusters <= len(rows):
            raise ValueError(f"CURE cannot make {self.clusters} clusters of {len(rows)} rows.")
        rows = np.ascontiguousarray(rows, np.float32)
        weights = np.ones(len(rows)) if weights is None else np.ascontiguousarray(weights, float)
        tiny = weights.sum() / self.clusters / 20
        third = max(len(rows) // 3, self.clusters)

        # Outliers merge slowly, so they are still small when a third remain, and again near the end.
        labels, _, _ = self._merge(rows, weights, self._precluster(rows, weights), third)
        labels = self._drop_small(labels, weights, min(2.0, tiny))
        labels, _, _ = self._merge(rows, weights, labels, 3 * self.clusters)
        labels = self._drop_small(labels, weights, tiny)
        _, prototypes, owners = self._merge(rows, weights, labels, self.clusters)
        return Partition(prototypes, owners, self.metric)

    def _precluster(self, rows: Array, weights: Array) -> Array:
        """Halve the count of clusters within each partition."""
        parts = min(self.partitions or -(-len(rows) // _PARTITION_ROWS), len(rows))
        labels, count = np.arange(len(rows)), max(len(rows) // 2, self.clusters)
        if parts == 1:
            return labels
        used = 0
        for part in range(parts):
            members = np.arange(part, len(rows), parts)
            share = -(-count * len(members) // len(rows))
            found, _, _ = self._merge(rows[members], weights[members], np.arange(len(members)), share)
            labels[members] = found + used
            used += int(found.max()) + 1
        return labels

    def _drop_small(self, labels: Array, weights: Array, limit: float) -> Array:
        """Label as -1 the clusters of at most `limit` points, but keep as many as are asked for."""
        if not self.drop_outliers:
            return labels
        sizes = np.bincount(labels + 1, weights)[1:]
        kept = sizes > limit
        kept[np.argsort(-sizes, kind="stable")[: self.clusters]] = True
        return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[labels]

    def _merge(self, rows: Array, weights: Array, labels: Array, count: int) -> tuple[Array, Array, Array]:
        squared = self.metric == "euclidean"
        reach = np.inf if self.merge_distance is None else self.merge_distance ** (2 if squared else 1)
        rounds = 3 if self.influence_test else 0
        rules = (self.representatives, float(self.shrink), rounds, squared)
        return agglomerate(rows, weights, labels, count, float(reach), rules)
