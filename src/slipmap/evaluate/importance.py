"""Which factors matter, and what each one does."""

from functools import partial
from typing import Any

import numpy as np

from slipmap.core.columns import Column, TableRows, Values, midpoints, select_rows
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.core.tasks import Mapper
from slipmap.evaluate.metrics import area_ranks, auc
from slipmap.models.learner import Fit, Learner
from slipmap.models.scorer import Scorer

_ROWS_PER_FOLD = 1500
_RESPONSE_ROWS = 200
_RESPONSE_QUANTILES = np.r_[0.002, 0.01, 0.025, np.arange(1, 20) / 20, 0.975, 0.99, 0.998]
_MOST_CLASSES = 500


def auc_drops(sample: Sample, fits: list[tuple[Array, Fit]], seed: int, mapper: Mapper) -> dict[str, float]:
    """How far the held-out AUC falls when a factor's values are shuffled among the test rows."""
    tested = [(test, fit) for test, fit in fits if sample.landslides[test].any() and sample.surveyed[test].any()]
    if not tested:
        return {}
    drops = list(mapper(partial(_drops_in_fold, sample, seed), tested))
    means = np.average(drops, axis=0, weights=[sample.landslides[test].sum() for test, _ in tested])
    return {column.name: float(mean) for column, mean in zip(sample.mapped_columns, means)}


def _drops_in_fold(sample: Sample, seed: int, tested: tuple[Array, Fit]) -> list[float]:
    (test, fit), rng = tested, np.random.default_rng([seed, 6])
    slid, ground = (
        rng.choice(len(sample), _ROWS_PER_FOLD, p=weights * test / (weights @ test))
        for weights in (sample.landslides, sample.surveyed)
    )
    rows, is_slid = np.concatenate([slid, ground]), np.repeat([1.0, 0.0], _ROWS_PER_FOLD)
    values, donors = select_rows(sample.values, rows), select_rows(sample.values, rng.choice(ground, len(rows)))
    shuffled = (fit.scorer.scores(values | {column.name: donors[column.name]}) for column in sample.mapped_columns)
    whole, *without = (auc(scores, is_slid, 1 - is_slid) or 0.0 for scores in (fit.scores[rows], *shuffled))
    return [whole - one for one in without]


def aucs_alone(learner: Learner, folds: Array) -> dict[str, float | None]:
    """The held-out AUC of a map of each factor's own landslide density, bin by bin."""
    sample, found = learner.sample, {}
    for binning, bins in zip(learner.binnings, learner.bins):
        if binning.is_radius:
            continue
        shape = int(folds.max()) + 1, binning.size + 1
        slid, ground = (
            np.bincount(folds * shape[1] + bins, weights, shape[0] * shape[1]).reshape(shape)
            for weights in (sample.landslides, sample.surveyed)
        )
        ranks = []
        for counts, area in zip(slid.sum(axis=0) - slid, ground.sum(axis=0) - ground):
            expected = area * counts.sum() / (area.sum() or 1)
            ranks.append(area_ranks((counts + 3) / (expected + 3), ground.sum(axis=0)))
        found[binning.column.name] = auc(np.ravel(ranks), slid.ravel(), ground.ravel())
    return found


def response_curves(scorer: Scorer, sample: Sample) -> TableRows:
    """For values of each factor in the user's units: the typical score if all sloping ground had that value.

    "Typical" is the geometric mean. `share` is the part of that ground whose own value is nearest to this one.
    """
    rows, curves = sample.sloping_background[:_RESPONSE_ROWS], []
    for column in sample.mapped_columns:
        settings, labels, shares = _settings(column, sample.values[column.name][..., sample.sloping_background])
        values: Values = select_rows(sample.values, np.tile(rows, len(labels)))
        values[column.name] = np.repeat(settings.astype(np.float32), len(rows), axis=-1)
        scores = np.exp(np.log(scorer.scores(values)).reshape(len(labels), len(rows)).mean(axis=1))
        curves += [
            {"factor": column.name, "units": column.units, "value": label, "score": score, "share": share}
            for label, score, share in zip(labels, scores, shares)
        ]
    return curves


def response_spreads(curves: TableRows) -> dict[str, float]:
    """The standard deviation of each factor's response, in natural logs of the score."""
    spreads = {}
    for name in dict.fromkeys(point["factor"] for point in curves):
        heights, shares = np.array([(np.log(one["score"]), one["share"]) for one in curves if one["factor"] == name]).T
        spreads[name] = round(float(np.sqrt(np.cov(heights, aweights=shares + 1e-12, bias=True))), 5)
    return spreads


def _settings(column: Column, values: Array) -> tuple[Array, list[Any], Array]:
    """The values to try, how to show them, and their shares of the ground."""
    values = values[..., ~np.isnan(midpoints(values))]
    middles = midpoints(values)
    if len(middles) == 0:
        return values, [], middles
    if column.kind == "categorical":
        counts = np.bincount(middles.astype(np.int64))
        codes = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_CLASSES)]
        return codes, [column.labels[code] for code in codes], counts[codes] / len(middles)
    if column.kind == "circular":
        tried = np.arange(11.25, 360, 22.5)
    else:
        tried = np.unique(np.quantile(middles, _RESPONSE_QUANTILES, method="nearest"))
    nearest = np.searchsorted((tried[1:] + tried[:-1]) / 2, middles)
    shares = np.bincount(nearest, minlength=len(tried)) / len(middles)
    if column.kind == "interval":
        radius = np.median(values[1] - values[0]) / 2
        return np.stack([tried - radius, tried + radius]), tried.tolist(), shares
    return tried, [column.label_of(code) for code in tried] if column.labels else tried.tolist(), shares
