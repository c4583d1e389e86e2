"""Agreement of the levels with a reference layer, such as liquefaction depth or a survey of slides."""

from typing import NotRequired, TypedDict

import numpy as np

from slipmap.core.columns import Column, midpoints
from slipmap.core.compiled import Array
from slipmap.core.sample import weighted_quantiles
from slipmap.evaluate.metrics import area_ranks
from slipmap.models.classes import Classes, range_labels

_MOST_CLASSES = 8


class Agreement(TypedDict):
    factor: str
    rank_correlation: float | None
    levels: list[str]
    classes: list[str]
    shares: list[list[float]]
    """Of the area, by level and then by class."""
    is_independent: NotRequired[bool]
    """False if the reference helped to shape the map."""


def agreement(column: Column, values: Array, levels: Array, names: tuple[str, ...], area: Array) -> Agreement:
    """Spearman's rank correlation, and the share of the area in each level and class of the reference.

    The correlation is positive where higher levels go with the reference's more susceptible end.
    """
    values = midpoints(values)
    known = ~np.isnan(values) & (area > 0) & (levels > 0)
    values, levels, area = values[known], levels[known], area[known]
    correlation = None
    if column.kind not in ("categorical", "circular") and np.ptp(values) and np.ptp(levels):
        covariance = np.cov([area_ranks(one.astype(float), area) for one in (values, levels)], aweights=area)
        correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
        correlation *= column.direction

    distinct, classes = np.unique(values, return_inverse=True)
    if column.labels or len(distinct) <= _MOST_CLASSES:
        labels = tuple(map(column.label_of, distinct))
    else:
        breaks = tuple(np.unique(weighted_quantiles(values, area, [0.25, 0.5, 0.75])).tolist())
        labels = range_labels(breaks, column.units)
        classes = Classes(column.name, labels, breaks)(values).astype(np.int64) - 1
    table = np.zeros((len(names), len(labels)))
    np.add.at(table, (levels - 1, classes), area / area.sum())
    return Agreement(
        factor=column.name,
        rank_correlation=correlation,
        levels=list(names),
        classes=list(labels),
        shares=table.tolist(),
    )
