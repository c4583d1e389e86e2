"""Factors that give the landslides away, known by their values and not by their names."""

from typing import NamedTuple

import numpy as np

from slipmap.core.columns import SLOPES, Column
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample, weighted_quantiles

_FEWEST = 10
_NEARLY_ALL, _STRAY_ROWS = 0.9, 0.02
_TERRAIN = (*SLOPES, "elevation", "depth", "relief")
"""Stable samples may all be drawn on flat or low ground, which is a poor sample but no leak."""
_SCAR_RATIO, _SCAR_COVER = 20, 0.3


class Leak(NamedTuple):
    evidence: str
    """In words that follow the factor's name."""
    is_certain: bool
    """False where a very strong factor, or stable samples from one kind of ground, would look the same."""


def leak_in(column: Column, values: Array, landslides: Array, ground: Array, slid_share: float = 0.0) -> Leak | None:
    """Return how a factor gives the answer away, if it does.

    `landslides` and `ground` weigh the rows. Ground that is drawn from a grid includes the `slid_share` that slid.
    """
    known = ~np.isnan(values)
    values, landslides, ground = values[known], landslides[known], ground[known]
    count, ground_rows = landslides.sum(), np.count_nonzero(ground)
    if min(count, ground_rows) < _FEWEST:
        return None
    distinct, which = np.unique(values, return_inverse=True)
    slid, other = (np.bincount(which, weights) / weights.sum() for weights in (landslides, ground))

    def is_only_scars(share_of_ground: float, share_of_landslides: float) -> bool:
        if slid_share:  # A scar's outline seldom fits the cells exactly, and the ground is a sample.
            covered = slid_share * share_of_landslides
            return bool(share_of_ground <= min(2.5 * covered, covered + 0.03) + 3 * np.sqrt(covered / ground_rows))
        is_no_chance = (count / (count + ground_rows)) ** (count * share_of_landslides) < 1e-4
        return is_no_chance and share_of_ground <= (_STRAY_ROWS if share_of_landslides >= _NEARLY_ALL else 1e-9)

    usual, marked = other.argmax(), slid.argmax()
    if slid[usual] <= 0.75 and is_only_scars(1 - other[usual], 1 - slid[usual]):
        return Leak("has one value wherever there is no landslide, and others at landslides", True)
    if slid[marked] >= _NEARLY_ALL and is_only_scars(other[marked], slid[marked]):
        return Leak("has one value at the landslides, and hardly anywhere else", True)
    if column.quantity in _TERRAIN:
        return None
    if column.kind == "categorical":
        is_pure = not slid_share and len(distinct) < count / 5 and not np.any(slid * other)
        return Leak("has classes that are all landslides or all not", False) if is_pure else None
    low, high = weighted_quantiles(values, landslides, [0.05, 0.95] if slid_share else [0, 1 - 1e-9])
    beyond = min(other[distinct >= low].sum(), other[distinct <= high].sum())
    is_apart = is_only_scars(beyond, 1) if slid_share else beyond == 0 and min(count, ground_rows) >= 2 * _FEWEST
    return Leak("parts the landslides from all other ground by one threshold", False) if is_apart else None


class ScarClass(NamedTuple):
    factor: str
    label: str
    share_of_landslides: float
    share_of_ground: float


def scar_classes(sample: Sample) -> list[ScarClass]:
    """Classes that hold many of the landslides on so little ground that they may have been mapped from the scars."""
    found = []
    for column in sample.mapped_columns if sample.landslide_count >= 2 * _FEWEST else ():
        values = sample.values[column.name]
        if column.kind != "categorical" or not sample.surveyed[known := ~np.isnan(values)].any():
            continue
        slid, ground = (
            np.bincount(values[known].astype(np.int64), weights[known]) / weights.sum()
            for weights in (sample.landslides, sample.surveyed)
        )
        is_covered = (slid * sample.slid_share >= _SCAR_COVER * ground) & (slid >= 3 * ground)
        for code in np.flatnonzero((slid >= 0.1) & (is_covered | (slid >= _SCAR_RATIO * ground))):
            found.append(ScarClass(column.name, column.labels[code], slid[code], ground[code]))
    return found
