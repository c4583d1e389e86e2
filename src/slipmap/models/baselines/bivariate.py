"""Weights of evidence and frequency ratio, and the few classes of each factor that they count landslides in."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slipmap.core.columns import Column, Values, midpoints
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample, weighted_quantiles
from slipmap.models.classes import range_labels
from slipmap.models.curves.bins import Binning, to_bins
from slipmap.models.learner import Fit, Learner
from slipmap.models.scorer import Scorer
from slipmap.study.sections import ModelSettings

_CLASSES, _MOST_CODES = 8, 30
_COMPASS = ("flat", "north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
MISSING = "no data"


@dataclass(frozen=True, eq=False)
class FactorClasses:
    binning: Binning
    labels: tuple[str, ...]
    """The last is for missing values."""
    of_bins: Array
    """Each bin's class. North has two bins."""
    breaks: tuple[float, ...] = ()
    """For a measurement, the greatest value of each class but the last."""

    def of(self, values: Values) -> Array:
        return self.of_bins[to_bins((self.binning,), values)[0]]


def factor_classes(sample: Sample) -> list[FactorClasses]:
    """A factor's own classes, or else about eight with equal shares of the ground and round ends."""
    ground = sample.exposure if sample.exposure.any() else sample.area
    return [_classes_of(column, midpoints(sample.values[column.name]), ground) for column in sample.mapped_columns]


def _classes_of(column: Column, values: Array, ground: Array) -> FactorClasses:
    if column.kind == "circular":
        binning = Binning(column, np.r_[-0.5, np.arange(22.5, 360, 45)].astype(np.float32))
        return FactorClasses(binning, (*_COMPASS, MISSING), np.r_[:9, 1, 9])
    breaks: tuple[float, ...] = ()
    codes = np.arange(len(column.labels)) + (column.kind == "ordinal")
    codes = codes if column.labels else np.unique(values[~np.isnan(values)])
    if column.labels or len(codes) <= (_MOST_CODES if column.kind == "ordinal" else _CLASSES):
        edges, labels = (codes[1:] + codes[:-1]) / 2, tuple(column.label_of(float(code)) for code in codes)
    else:
        breaks = _round_breaks(values, ground if ground[~np.isnan(values)].any() else np.ones(len(values)), codes)
        edges, labels = np.nextafter(np.array(breaks, np.float32), np.inf), range_labels(breaks, column.units)
    return FactorClasses(
        Binning(column, edges.astype(np.float32)), (*labels, MISSING), np.arange(len(labels) + 1), breaks
    )


def _round_breaks(values: Array, ground: Array, distinct: Array) -> tuple[float, ...]:
    quantiles = weighted_quantiles(values, ground, np.arange(1, _CLASSES) / _CLASSES).astype(float)
    found = np.unique(np.minimum(quantiles, distinct[-2]))
    gaps = np.diff(np.r_[distinct[0], found, distinct[-1]])
    nearest = np.where(gaps[:-1] > 0, np.minimum(gaps[:-1], gaps[1:]), gaps[1:])
    return tuple(
        sorted({round(float(one), -int(np.floor(np.log10(gap / 2)))) + 0.0 for one, gap in zip(found, nearest)})
    )


@dataclass(frozen=True, eq=False)
class BivariateScorer(Scorer):
    classes: list[FactorClasses]
    ratios: list[Array]
    """Each class's share of the landslides over its share of the ground."""
    multiplies: bool

    def outputs(self, values: Values) -> dict[str, Array]:
        ratios = np.array([ratio[one.of(values)] for one, ratio in zip(self.classes, self.ratios)])
        score = np.exp(np.clip(np.log(ratios).sum(axis=0), -60, 60)) if self.multiplies else ratios.mean(axis=0) + 1e-6
        return {"score": score.astype(np.float32)}


class BivariateLearner(Learner):
    """Weights of evidence sums each factor's W+. Frequency ratio takes the mean of each factor's ratio."""

    gives_densities = False  # Factors that repeat one another count twice.

    def __init__(self, sample: Sample, settings: ModelSettings, seed: int, is_evidence: bool) -> None:
        super().__init__(sample, settings, seed)
        self._is_evidence, self._classes = is_evidence, factor_classes(sample)
        self._of_rows = [one.of(sample.values) for one in self._classes]

    def fit(self, training: Array) -> Fit:
        sample, ratios = self.sample, []
        ground = (sample.surveyed if self._is_evidence else sample.exposure) * training
        for one, rows in zip(self._classes, self._of_rows):
            found, area = (np.bincount(rows, part, len(one.labels)) for part in (sample.learnt * training, ground))
            expected = area * found.sum() / (area.sum() or 1)
            half = 0.5 * self._is_evidence  # It keeps the log of an empty class finite.
            ratio = np.divide(found + half, expected + half, np.ones(len(found)), where=expected + half > 0)
            ratios.append(np.append(ratio[:-1], 1))
        scorer = BivariateScorer(self._classes, ratios, self._is_evidence)
        return Fit(scorer, partial(scorer.scores, sample.values))
