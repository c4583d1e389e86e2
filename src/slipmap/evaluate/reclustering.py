"""Clusters the same rows again in other ways: the sweep, the choice of the best method, drop-one importance."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slipmap.cluster.indices import INDICES, adjusted_rand, cluster_indices
from slipmap.cluster.partition import Points
from slipmap.cluster.reduce import WeightedRows, distinct_rows
from slipmap.core.columns import TableRows, midpoints, select_rows
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.core.tasks import Mapper
from slipmap.evaluate.metrics import area_ranks
from slipmap.models.clustering.algorithms import ALGORITHMS
from slipmap.models.encoding import fit_encoding
from slipmap.study.sections import ModelSettings

_MOST_DISTINCT_ROWS = 1200
_COUNTS = range(2, 11)
_SLIVER = 0.01
"""The indices reward a cluster of a few stray cells, which is no use as a zone. Such results rank last."""


@dataclass(frozen=True, eq=False)
class Variant:
    labels: Array
    indices: dict[str, float | None]

    @property
    def smallest_share(self) -> float:
        return float(np.bincount(self.labels).min() / len(self.labels))


class Reclustering:
    """Holds the first background rows, as many as have 1,200 distinct ones among them."""

    def __init__(self, sample: Sample, settings: ModelSettings, seed: int) -> None:
        self._settings, self._seed = settings, seed
        background = select_rows(sample.values, sample.background)
        self._encoding = fit_encoding(sample.mapped_columns, background, settings.scaling, with_radius=False)
        rows = self._encoding.rows(select_rows(background, slice(settings.cluster_sample_size)))
        which = distinct_rows(rows, np.ones(len(rows)))[2]
        self._rows = rows[np.maximum.accumulate(which) < _MOST_DISTINCT_ROWS]
        self.rows = sample.background[: len(self._rows)]

    def run(self, changes: dict[str, Any], kept: Array | slice = slice(None)) -> Variant:
        """Cluster on the `kept` coordinates, with changed settings that include "method" and "clusters"."""
        settings = self._settings.model_copy(update=changes)
        distinct, weights, which = distinct_rows(self._rows[:, kept], np.ones(len(self._rows)))
        labels = np.arange(len(distinct))
        if len(distinct) > changes["clusters"]:
            rng = np.random.default_rng([self._seed, 5])
            partition = ALGORITHMS[changes["method"]].cluster(
                settings, WeightedRows(distinct, weights), changes["clusters"], rng
            )
            labels = partition.assign(Points.from_rows(distinct))
        return Variant(labels[which], cluster_indices(distinct, labels, weights))

    def sweep(self, methods: tuple[str, ...], count: int, mapper: Mapper) -> TableRows:
        """The indices for each count of clusters, and for each option at the count that was asked for."""
        tried = [("clusters", {"method": name, "clusters": one}) for name in methods for one in _COUNTS]
        tried += [
            (next(iter(option)), {"method": name, "clusters": count} | option)
            for name in methods
            for option in ALGORITHMS[name].options
            if option
        ]
        blank = dict.fromkeys(("method", "varied", "clusters", "gamma", "linkage", "metric"))
        return [
            blank | changes | {"varied": varied} | variant.indices | {"smallest_share": variant.smallest_share}
            for (varied, changes), variant in zip(tried, mapper(self.run, [changes for _, changes in tried]))
        ]

    def choose_best(
        self, methods: tuple[str, ...], count: int, reference: Array | None, mapper: Mapper
    ) -> tuple[dict[str, Any], TableRows]:
        """The winning settings, and a row for each method at its best. Options that the user gave are kept."""
        given, entries = self._settings.model_dump(exclude_none=True), []
        for name in methods:
            options = [
                one for one in ALGORITHMS[name].options if all(given.get(key, one[key]) == one[key] for key in one)
            ]
            tried = [{"method": name, "clusters": count} | option for option in options or [{}]]
            variants = list(mapper(self.run, tried))
            best = int(np.argmin(_index_ranks(variants)))
            entries.append((tried[best], variants[best]))

        ranks = _index_ranks([variant for _, variant in entries])
        shares = [
            None if reference is None else _explained(midpoints(reference)[self.rows], one.labels) for _, one in entries
        ]
        if reference is not None:
            ranks = ranks + _ranks(-np.array(shares, float))  # It counts as much as the three indices together.
        winner = int(np.argmin(ranks))
        blank = dict.fromkeys(("method", "clusters", "gamma", "linkage", "metric"))
        rows = [
            blank | changes | variant.indices | {"reference_explained": share, "rank": rank, "chosen": at == winner}
            for at, ((changes, variant), share, rank) in enumerate(zip(entries, shares, ranks))
        ]
        return entries[winner][0], rows

    def side_by_side(self, methods: tuple[str, ...], count: int) -> TableRows:
        """Rows like those of `choose_best`, for each method with the settings as they are."""
        rows: TableRows = []
        for name in methods:
            changes, used = {"method": name, "clusters": count}, ALGORITHMS[name].settings
            options = {
                key: getattr(self._settings, key) if key in used else None for key in ("gamma", "linkage", "metric")
            }
            rows.append(changes | options | self.run(changes).indices | {"chosen": name == self._settings.method})
        return rows

    def drop_one(self, algorithm: str, count: int, mapper: Mapper) -> dict[str, dict[str, Any]]:
        """For each factor, the indices without it as ratios to those with all, so that lower means more important."""
        if len(columns := self._encoding.columns) < 2:
            return {}
        run = partial(self.run, {"method": algorithm, "clusters": count})
        whole, *others = mapper(run, [slice(None), *(self._encoding.owners != at for at in range(len(columns)))])
        found = {}
        for column, variant in zip(columns, others):
            ratios = {
                name: np.divide(variant.indices[name] or np.nan, whole.indices[name] or np.nan) for name in INDICES
            }
            ratios["davies_bouldin"] = 2 - ratios["davies_bouldin"]
            known = [ratio for ratio in ratios.values() if np.isfinite(ratio)]
            agreement = adjusted_rand(whole.labels, variant.labels, np.ones(len(variant.labels)))
            found[column.name] = {"index_ratio": np.mean(known or [1.0]), "ratios": ratios, "ari": agreement}
        return found


def _ranks(values: Array) -> Array:
    """From 1 for the lowest, with ties sharing; NaN comes last."""
    values = np.nan_to_num(values, nan=np.inf)
    return 0.5 + (values[:, None] > values).sum(axis=1) + (values[:, None] == values).sum(axis=1) / 2


def _index_ranks(variants: list[Variant]) -> Array:
    table = np.array([[variant.indices[name] for name in INDICES] for variant in variants], float) * [-1, -1, 1]
    is_sliver = np.array([variant.smallest_share * (variant.labels.max() + 1) < 4 * _SLIVER for variant in variants])
    return np.mean([_ranks(index.round(6)) for index in table.T], axis=0) + 2 * len(variants) * is_sliver


def _explained(reference: Array, labels: Array) -> float:
    """The share of the variance in the reference's ranks that lies between the clusters."""
    known = ~np.isnan(reference)
    ranks, labels = area_ranks(reference[known], np.ones(known.sum())) - 0.5, labels[known]
    between = (np.bincount(labels, ranks) ** 2 / np.maximum(np.bincount(labels), 1)).sum()
    return float(between / (ranks @ ranks)) if ranks.any() else 0.0
