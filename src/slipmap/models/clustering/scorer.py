"""A score for each cluster of one clustering."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from slipmap.cluster.partition import Partition
from slipmap.core.columns import Values
from slipmap.core.compiled import Array
from slipmap.models.encoding import Encoding
from slipmap.models.lanes import first_and_spread, first_lanes
from slipmap.models.scorer import ResampledScorer


@dataclass(frozen=True, eq=False)
class ClusterScorer(ResampledScorer):
    """One clustering, with a log score for each cluster."""

    encoding: Encoding
    partition: Partition
    weights: Array
    """float32 (clusters, LANES)."""

    @property
    def cluster_count(self) -> int:
        return self.partition.count

    def outputs(self, values: Values) -> dict[str, Array]:
        return self.of_clusters(self.partition.assign(self.encoding.points(values)))

    def of_clusters(self, clusters: Array) -> dict[str, Array]:
        log_scores, spreads = np.pad(first_and_spread(self.weights), ((0, 0), (0, 1)), constant_values=np.nan)
        return {
            "cluster": (clusters + 1).astype(np.uint16),
            "score": np.exp(log_scores)[clusters],
            "uncertainty": spreads[clusters],
        }

    def with_resamples(self, resamples: list[Self]) -> Self:
        return replace(self, weights=first_lanes([one.weights for one in (self, *resamples)]))
