"""classes.csv: the ground and the landslides in each class of each factor."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.columns import TableRows, Values, midpoints
from slipmap.core.compiled import Array, kernel
from slipmap.core.sample import Sample
from slipmap.models.baselines.bivariate import FactorClasses, factor_classes
from slipmap.models.classes import Classes, classify
from slipmap.pipeline.prepare import Prepared


@dataclass(frozen=True, eq=False)
class ClassCounter:
    """Counts every surveyed cell, a tile at a time, so that the table agrees with a GIS."""

    declared: tuple[Classes, ...]
    classes: list[FactorClasses]

    @classmethod
    def of(cls, prepared: Prepared) -> ClassCounter | None:
        return cls(prepared.classes, factor_classes(prepared.sample)) if prepared.sample.landslide_count else None

    def count(self, values: Values, is_surveyed: Array) -> Array:
        """The cells in each bin of each factor in turn."""
        values, chosen = classify(self.declared, values), slice(None) if is_surveyed.all() else is_surveyed
        return np.concatenate(
            [
                _count_bins(np.ascontiguousarray(midpoints(values[one.binning.column.name])[chosen]), one.binning.edges)
                for one in self.classes
            ]
        )

    def rows(self, counts: Array, sample: Sample) -> TableRows:
        rows = []
        for one, of_bins in zip(self.classes, np.split(counts, np.cumsum([len(one.of_bins) for one in self.classes]))):
            slid = np.bincount(one.of(sample.values), sample.landslides, len(one.labels))
            cells = np.bincount(one.of_bins, of_bins) + slid * sample.has_absences
            ends = (None, *one.breaks, None, None) if one.breaks else (None,) * (len(cells) + 1)
            measures = _measures(cells, slid)
            rows += [
                {"factor": one.binning.column.name, "class": label, "above": ends[at], "up_to": ends[at + 1]}
                | {"cells": round(cells[at]), "landslides": slid[at]}
                | {name: float(values[at]) for name, values in measures.items()}
                for at, label in enumerate(one.labels)
                if cells[at] or slid[at]
            ]
        return rows


def _measures(cells: Array, slid: Array) -> dict[str, Array]:
    """After Bonham-Carter (1994), with each landslide as one cell. A measure that would be infinite is NaN."""
    stable = np.maximum(cells - slid, 0)
    slid_outside, stable_outside = (np.round(one.sum() - one, 9) for one in (slid, stable))
    with np.errstate(divide="ignore", invalid="ignore"):
        inside = np.log(slid / slid.sum() / (stable / stable.sum()))
        outside = np.log(slid_outside / slid.sum() / (stable_outside / stable.sum()))
        measures = {
            "frequency_ratio": slid / slid.sum() / (cells / cells.sum()),
            "w_plus": inside,
            "w_minus": outside,
            "contrast": inside - outside,
            "contrast_standard_error": np.sqrt(1 / slid + 1 / stable + 1 / slid_outside + 1 / stable_outside),
        }
    return {name: np.where(np.isfinite(values), values, np.nan) for name, values in measures.items()}


def _count_bins(numbers: Array, edges: Array) -> Array:
    """The numbers in each bin, and then the missing ones."""
    if len(edges) <= 100:
        return _count_by_passes(numbers, edges)
    bins = np.where(np.isnan(numbers), len(edges) + 1, np.searchsorted(edges, numbers, side="right"))
    return np.bincount(bins, minlength=len(edges) + 2)


@kernel
def _count_by_passes(numbers: Array, edges: Array) -> Array:
    """With few edges, a pass for each is quicker than a search."""
    counts = np.zeros(len(edges) + 2, np.int64)
    for start in range(0, len(numbers), 4096):
        part, before = numbers[start : start + 4096], np.int32(0)
        for at in range(len(edges) + 1):
            below, edge = np.int32(0), edges[at] if at < len(edges) else np.float32(np.inf)
            for row in range(len(part)):
                below = np.int32(below + np.int32(part[row] < edge))
            counts[at], before = counts[at] + below - before, below
        counts[-1] += len(part) - before
    return counts
