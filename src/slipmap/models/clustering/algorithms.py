"""The ways to make one clustering."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from slipmap.cluster import intervals, linkage
from slipmap.cluster.cure import Cure
from slipmap.cluster.distances import Metric
from slipmap.cluster.kmeans import kmeans
from slipmap.cluster.partition import Partition
from slipmap.cluster.reduce import WeightedRows, landmarks
from slipmap.core.sample import Sample
from slipmap.study.sections import ModelSettings
lazy from slipmap.cluster import spectral
lazy from slipmap.cluster.chameleon import adaptive_chameleon

Generator = np.random.Generator


@dataclass(frozen=True)
class Algorithm:
    """A way to make one clustering."""

    description: str
    cluster: Callable[[ModelSettings, WeightedRows, int, Generator], Partition]
    settings: tuple[str, ...] = ()
    """The keys of [model] that it reads."""
    clusters: int = 64
    """The default count of clusters where landslides rank them."""
    clusters_without_landslides: int = 10
    """The default count where there are none, and a person must read the clusters."""
    uses_intervals: bool = False
    """Whether an interval's radius counts, or only its midpoint."""
    options: tuple[dict[str, Any], ...] = ()
    """The settings that a sweep tries. An algorithm with none is too slow to be fitted again and again."""


def _cure(
    metric: Metric, influence_test: bool, settings: ModelSettings, rows: WeightedRows, count: int, _: Generator
) -> Partition:
    influence_test = influence_test if settings.influence_test is None else settings.influence_test
    cure = Cure(count, settings.representatives, settings.shrink, metric, influence_test, settings.merge_distance)
    return cure.fit(rows.coordinates, rows.weights)


def _kmeans(_: ModelSettings, rows: WeightedRows, count: int, rng: Generator) -> Partition:
    # Restarts matter for a few clusters, and hardly at all for hundreds.
    starts = int(np.clip(2e6 / (len(rows.weights) * count), 1, 200))
    return kmeans(rows.coordinates, rows.weights, count, rng, starts)


def quick_kmeans(rows: WeightedRows, count: int, rng: Generator) -> Partition:
    """Quick members differ more from each other, which suits an ensemble."""
    return kmeans(rows.coordinates, rows.weights, count, rng, starts=1, iterations=5)


def _spectral(settings: ModelSettings, rows: WeightedRows, count: int, rng: Generator) -> Partition:
    reduced = landmarks(rows.coordinates, rows.weights, spectral.MOST_ROWS, count, rng)
    return spectral.spectral(*reduced, count, rng, settings.gamma, settings.graph, settings.laplacian == "normalised")


def _hierarchical(settings: ModelSettings, rows: WeightedRows, count: int, rng: Generator) -> Partition:
    metric = settings.metric or "euclidean"
    rule = settings.linkage or ("ward" if metric == "euclidean" else "average")
    reduced = landmarks(rows.coordinates, rows.weights, linkage.MOST_ROWS, count, rng)
    return linkage.hierarchical(*reduced, count, rule, metric)


def _ca_aqd(_: ModelSettings, rows: WeightedRows, count: int, rng: Generator) -> Partition:
    return adaptive_chameleon(rows.first(max(linkage.MOST_ROWS, count)), count)


def _ahc_olid(_: ModelSettings, rows: WeightedRows, count: int, rng: Generator) -> Partition:
    return intervals.ahc_olid(rows.first(max(linkage.MOST_ROWS, count)), count)


def _oa_hd(_: ModelSettings, rows: WeightedRows, count: int, rng: Generator) -> Partition:
    return intervals.oa_hd(rows.first(linkage.MOST_ROWS), count)


_LINKAGES = [("ward", "euclidean"), *product(("average", "complete"), ("euclidean", "manhattan", "cosine"))]
_CURE_SETTINGS = ("representatives", "shrink", "influence_test", "merge_distance")

ALGORITHMS = {
    "ocure": Algorithm(
        "O-CURE (CURE with a city-block distance on intervals and a partition influence test)",
        partial(_cure, "manhattan", True),
        _CURE_SETTINGS,
        485,
        485,
        uses_intervals=True,
    ),
    "cure": Algorithm("CURE", partial(_cure, "euclidean", False), _CURE_SETTINGS, 485, 485),
    "kmeans": Algorithm("k-means", _kmeans, options=({},)),
    "spectral": Algorithm(
        "spectral clustering",
        _spectral,
        ("gamma", "graph", "laplacian"),
        options=tuple({"gamma": gamma} for gamma in (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)),
    ),
    "hierarchical": Algorithm(
        "agglomerative hierarchical clustering",
        _hierarchical,
        ("linkage", "metric"),
        options=tuple({"linkage": one, "metric": other} for one, other in _LINKAGES),
    ),
    "ca-aqd": Algorithm(
        "a reconstruction of CA-AQD (Chameleon with an adaptive quadratic distance)",
        _ca_aqd,
        clusters=485,
        uses_intervals=True,
    ),
    "ahc-olid": Algorithm(
        "a reconstruction of AHC-OLID (average linkage on the overlapped interval divergence)",
        _ahc_olid,
        clusters=485,
        uses_intervals=True,
    ),
    "oa-hd": Algorithm(
        "a reconstruction of OA-HD (OPTICS with the Hausdorff distance)", _oa_hd, clusters=485, uses_intervals=True
    ),
}
CONTENDERS = ("spectral", "kmeans", "hierarchical")
"""The algorithms among which "best" chooses, in the order that settles a tie."""


def default_count(algorithm: Algorithm, settings: ModelSettings, sample: Sample) -> int:
    own = algorithm.clusters if sample.landslide_count else algorithm.clusters_without_landslides
    return settings.defaults.clusters or own
