"""Where a model speaks of ground that it does not know."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.columns import Values, count_rows, midpoints
from slipmap.core.compiled import Array, kernel
from slipmap.core.sample import Sample

CAUTIONS = ("none", "a factor is missing", "unlike any surveyed ground", "missing and unlike")
_MISSING, _UNLIKE = 1, 2
_MARGIN = 0.1
"""A value is unlike the surveyed ground once it lies this share of their range beyond it."""


@dataclass(frozen=True, eq=False)
class TrainingRange:
    """What one factor was like on the surveyed ground: a range, or for categories which ones occur."""

    name: str
    low: float
    high: float
    seen: Array

    @property
    def width(self) -> float:
        """Of the values themselves, without the margins."""
        return (self.high - self.low) / (1 + 2 * _MARGIN)

    @property
    def ends(self) -> tuple[float, float]:
        return self.low + _MARGIN * self.width, self.high - _MARGIN * self.width


def fit_training_ranges(sample: Sample) -> tuple[TrainingRange, ...]:
    """Without an inventory, the mapped area stands for the surveyed ground."""
    rows = (sample.surveyed > 0) | (sample.landslides > 0) if sample.landslide_count else sample.area > 0
    found = []
    for column in sample.measured_columns:
        values = midpoints(sample.measured.values[column.name])[rows]
        values = values[~np.isnan(values)]
        low, high, seen = -np.inf, np.inf, np.empty(0, bool)
        if len(values) == 0:
            low, high = high, low
        elif column.kind == "categorical":
            # One more place, never seen, is for the classes that another area may bring.
            seen = np.bincount(values.astype(np.int64), minlength=len(column.labels) + 1) > 0
        elif column.kind != "circular" and column.quantity != "plan_curvature":  # Which is unbounded on flats.
            low, high = values.min() - _MARGIN * np.ptp(values), values.max() + _MARGIN * np.ptp(values)
        found.append(TrainingRange(column.name, float(low), float(high), seen))
    return tuple(found)


def cautions(training_ranges: tuple[TrainingRange, ...], values: Values) -> Array:
    """Each row's position in CAUTIONS."""
    flags = np.zeros(count_rows(values), np.uint8)
    for known in training_ranges:
        _flag(np.ascontiguousarray(midpoints(values[known.name])), known.low, known.high, known.seen, flags)
    return flags


@kernel
def _flag(values: Array, low: float, high: float, seen: Array, flags: Array) -> None:
    for row in range(len(values)):
        flags[row] |= _MISSING * np.isnan(values[row]) + _UNLIKE * ((values[row] < low) | (values[row] > high))
    if len(seen):
        for row in range(len(values)):
            if not np.isnan(values[row]) and not seen[int(values[row])]:
                flags[row] |= _UNLIKE
