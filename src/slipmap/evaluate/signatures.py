"""What groups of cells are like, in the user's units."""

from typing import Any

import numpy as np

from slipmap.cluster.indices import INDICES, cluster_indices, group_means
from slipmap.cluster.reduce import distinct_rows
from slipmap.core.columns import Column, select_rows
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.models.clustering.scorer import ClusterScorer
from slipmap.models.encoding import Encoding, fit_encoding
from slipmap.models.model import Model
from slipmap.models.prior import Prior

_INDEX_ROWS = 5000


def signatures(sample: Sample, groups: Array, count: int) -> list[dict[str, Any]]:
    """For each group, every factor's mean, mean direction or commonest class. `groups` has each row's, or -1."""
    described: dict[str, list[Any]] = {}
    for column in sample.columns:
        described |= _describe(column, sample.values[column.name], groups, sample.area, count)
    return [{name: cells[group] for name, cells in described.items()} for group in range(count)]


def _describe(column: Column, values: Array, groups: Array, area: Array, count: int) -> dict[str, list[Any]]:
    name = column.name
    if column.labels:
        values = values - (column.kind == "ordinal")
        known = ~np.isnan(values) & (groups >= 0)
        slots = groups[known] * len(column.labels) + values[known].astype(np.int64)
        areas = np.bincount(slots, area[known], count * len(column.labels)).reshape(count, -1)
        return {
            name: [column.labels[row.argmax()] if row.any() else None for row in areas],
            f"{name}_share": [row.max() / row.sum() if row.any() else None for row in areas],
        }
    if column.kind == "circular":
        radians = np.radians(np.where(values < 0, np.nan, values))
        east, north = group_means(np.column_stack([np.sin(radians), np.cos(radians)]), groups, area, count).T
        return {name: (np.degrees(np.arctan2(east, north)) % 360).tolist()}
    means = group_means(np.atleast_2d(values).T, groups, area, count).T.tolist()
    return dict(zip([f"{name}_low", f"{name}_high"] if column.kind == "interval" else [name], means))


def model_indices(model: Model, sample: Sample, fitted: dict[str, Array]) -> dict[str, float | None]:
    """The internal indices of a single clustering, on its own coordinates; None for an ensemble."""
    if not isinstance(model.scorer, ClusterScorer):
        return dict.fromkeys(INDICES)
    return _indices(model.scorer.encoding, sample, fitted["cluster"])


def common_indices(sample: Sample, scaling: str, clusters: Array) -> dict[str, float | None]:
    """The indices on coordinates that are the same for every method."""
    encoding = fit_encoding(sample.mapped_columns, select_rows(sample.values, sample.background), scaling)
    return _indices(encoding, sample, clusters)


def _indices(encoding: Encoding, sample: Sample, clusters: Array) -> dict[str, float | None]:
    rows = sample.background[:_INDEX_ROWS]
    labelled = np.column_stack([encoding.rows(select_rows(sample.values, rows)), clusters[rows].astype(np.float32)])
    distinct, weights, _ = distinct_rows(labelled, np.ones(len(rows)))
    return cluster_indices(distinct[:, :-1], distinct[:, -1], weights)


def reasons(sample: Sample, prior: Prior, groups: Array, described: list[dict[str, Any]]) -> list[str]:
    """For each group, the factors that the prior most raises and lowers it by, with their values there."""
    expected = np.column_stack([expectation(sample.values[name]) for name, expectation in prior.items()])
    pushes = group_means(expected - sample.area @ expected / sample.area.sum(), groups, sample.area, len(described))
    names, found = list(prior), []
    for push, signature in zip(np.nan_to_num(pushes), described):
        parts = []
        for verb, sign in (("raised", 1), ("lowered", -1)):
            strongest = [
                at for at in np.argsort(-sign * push)[:3] if sign * push[at] > max(np.abs(push).max() / 5, 0.01)
            ]
            if strongest:
                parts.append(f"{verb} by " + ", ".join(_with_value(names[at], signature) for at in strongest))
        found.append("; ".join(parts) or "average in every ranking factor")
    return found


def _with_value(name: str, signature: dict[str, Any]) -> str:
    ends = [signature[name]] if name in signature else [signature[f"{name}_low"], signature[f"{name}_high"]]
    return f"{name} ({' to '.join(f'{end:.3g}' if isinstance(end, float) else str(end) for end in ends)})"
