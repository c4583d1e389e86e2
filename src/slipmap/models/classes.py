"""Factors cut into ordered classes. A model keeps its classes, so that it cuts any other area the same way."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from slipmap.core.columns import Column, Values, midpoints
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample


@dataclass(frozen=True)
class Classes:
    """Codes from 1, by breaks or, for categories, by a list of each one's code (0 for none)."""

    name: str
    labels: tuple[str, ...]
    breaks: tuple[float, ...] = ()
    """The greatest value of each class but the last."""
    codes: tuple[int, ...] = ()

    def __call__(self, values: Array) -> Array:
        if self.codes:
            codes = np.array([code or np.nan for code in (*self.codes, 0)], np.float32)
            return codes[np.fmin(values, len(self.codes)).astype(np.int64)]
        values = midpoints(values)
        found = values * np.float32(0) + np.float32(1)
        for limit in self.breaks:
            found += values > np.float32(limit)
        return found

    def column(self, measured: Column) -> Column:
        return replace(measured, kind="ordinal", labels=self.labels, units="")


def classify(classes: tuple[Classes, ...], values: Values) -> Values:
    return values | {one.name: one(values[one.name]) for one in classes if one.name in values}


def classed_sample(sample: Sample, classes: tuple[Classes, ...]) -> Sample:
    if not classes:
        return sample
    by_name = {one.name: one for one in classes}
    columns = tuple(by_name[one.name].column(one) if one.name in by_name else one for one in sample.columns)
    return replace(sample, columns=columns, values=classify(classes, sample.values), unclassed=sample)


def range_labels(breaks: tuple[float, ...], units: str) -> tuple[str, ...]:
    ends = next(
        texts for digits in range(3, 18) if len(set(texts := [f"{one:.{digits}g}" for one in breaks])) == len(breaks)
    )
    ends = [f"{float(end):g}" if "e+" in end else end for end in ends]
    labels = [f"up to {ends[0]}", *(f"{low} to {high}" for low, high in pairwise(ends)), f"over {ends[-1]}"]
    return tuple(f"{label} {units}".strip() for label in labels)
