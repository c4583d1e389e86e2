"""Cross-validation: every row is scored by a model that saw neither it nor its block."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slipmap.core.compiled import Array
from slipmap.core.sample import MappingUnit, Sample
from slipmap.core.tasks import Mapper
from slipmap.evaluate.figures import Figures
from slipmap.evaluate.metrics import Confusion, area_ranks, auc, rate_curve
from slipmap.models.learner import Fit, Learner
from slipmap.models.levels import Levels
from slipmap.study.sections import ValidationSettings

FEWEST_LANDSLIDES = 10
"""With fewer, chance moves an AUC by 0.2 either way, and none is given."""

_FEWEST_BLOCKS, _FEWEST_CELLS = 3, 400
_RESAMPLES = 1000
_RANK_STEPS = 1024


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a map says of the sample's rows, as (repeats, rows)."""

    scores: Array
    ranks: Array
    """The share of the surveyed ground that scores lower: one scale for the models of all folds."""
    levels: Array
    high: Array
    """Whether the level is above the middle."""
    flagged: Array | None = None
    """Whether the score is above the method's own threshold, which depends on no rule for levels."""


@dataclass(frozen=True, eq=False)
class Folds:
    """Each row's block and fold, as (repeats, rows)."""

    blocks: Array
    numbers: Array


def make_folds(sample: Sample, settings: ValidationSettings, seed: int) -> Folds:
    rng = np.random.default_rng([seed, 1])
    blocks, numbers = zip(
        *(sample.spatial_folds(settings.blocks, settings.folds, rng) for _ in range(settings.repeats))
    )
    return Folds(np.array(blocks), np.array(numbers))


def testable_folds(sample: Sample, settings: ValidationSettings, seed: int) -> Folds | None:
    """None where the landslides are too few, or lie in too few blocks, for a figure to mean anything."""
    if sample.landslide_count < FEWEST_LANDSLIDES:
        return None
    if (
        sample.unit is MappingUnit.CELL
        and sample.cell_size
        and sample.surveyed.sum() * 1e6 / sample.cell_size**2 < _FEWEST_CELLS
    ):
        return None
    folds = make_folds(sample, settings, seed)
    shares = [np.bincount(blocks, sample.landslides) / sample.landslides.sum() for blocks in folds.blocks]
    return folds if np.mean([1 / (one @ one) for one in shares]) >= _FEWEST_BLOCKS else None


def predictions_of(sample: Sample, scores: Array, levels: Levels, threshold: float = 1.0) -> Predictions:
    graded = levels.of(scores, sample.values)[None]
    ranks = area_ranks(scores, sample.surveyed)[None]
    return Predictions(scores[None], ranks, graded, levels.is_high(graded), scores[None] > threshold)


def cross_validate(learner: Learner, folds: Folds, mapper: Mapper = map) -> tuple[Predictions, list[tuple[Array, Fit]]]:
    """Scores and levels are both learnt anew in each fold. Also gives the first repeat's test rows and fits."""
    shape = folds.numbers.shape
    held_out = Predictions(
        np.empty(shape, np.float32), np.empty(shape), np.empty(shape, np.uint8), *np.empty((2, *shape), bool)
    )
    tests = [(repeat, numbers == fold) for repeat, numbers in enumerate(folds.numbers) for fold in np.unique(numbers)]
    learnt = mapper(partial(_learn, learner), [~test for _, test in tests])
    fits = []
    for (repeat, test), (fit, predictions) in zip(tests, learnt):
        for name in ("scores", "ranks", "levels", "high", "flagged"):
            getattr(held_out, name)[repeat, test] = getattr(predictions, name)[0, test]
        if repeat == 0:
            fits.append((test, fit))
    return held_out, fits


def _learn(learner: Learner, training: Array) -> tuple[Fit, Predictions]:
    fit = learner.fit(training)
    levels, threshold = learner.levels(fit.scores, training), learner.threshold(fit.scores, training)
    return fit, predictions_of(learner.sample, fit.scores, levels, threshold)


def mean_auc(ranks: Array, sample: Sample, rows: Array | bool = True) -> float | None:
    """The AUC among some rows, averaged over the repeats."""
    found = [auc(repeat, sample.landslides * rows, sample.surveyed * rows) for repeat in ranks]
    return None if None in found else float(np.mean(found))  # type: ignore[arg-type]


def resampled_aucs(ranks: Array, sample: Sample, folds: Folds, seed: int, rows: Array | bool = True) -> Array:
    """AUCs with the blocks drawn again and again. The same seed draws the same blocks for any map."""
    rng = np.random.default_rng([seed, 2])
    count = int(folds.blocks.max()) + 1
    found = []
    for repeat, blocks in zip(np.broadcast_to(ranks, folds.blocks.shape), folds.blocks):
        slot = blocks * _RANK_STEPS + np.minimum(repeat * _RANK_STEPS, _RANK_STEPS - 1).astype(np.int64)
        slid, ground = (
            np.bincount(slot, weights * rows, count * _RANK_STEPS).reshape(count, -1)
            for weights in (sample.landslides, sample.surveyed)
        )
        wins = slid @ (np.cumsum(ground, axis=1) - ground / 2).T
        draws = rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        pairs = (draws @ slid.sum(axis=1)) * (draws @ ground.sum(axis=1))
        found.append(((draws @ wins) * draws).sum(axis=1)[pairs > 0] / pairs[pairs > 0])
    return np.concatenate(found)


def interval_of(resampled: Array) -> list[float] | None:
    """The central 95% of resampled figures."""
    return np.percentile(resampled, [2.5, 97.5]).tolist() if len(resampled) else None


def negatives(sample: Sample, seed: int) -> Array:
    """The stable samples, or else as many random surveyed cells as there are landslides."""
    if sample.stable.any():
        return sample.stable
    drawn = np.random.default_rng([seed, 3]).multinomial(
        sample.landslide_count, sample.surveyed / sample.surveyed.sum()
    )
    return drawn.astype(float)


def figures(predictions: Predictions, sample: Sample, folds: Folds, seed: int) -> Figures:
    """Every measure of one map. Those named "sloping" leave out flat ground, which flatters any map."""
    high = predictions.high.mean(axis=0)
    confusion = Confusion.of(high, sample.landslides, negatives(sample, seed))
    curves = [rate_curve(ranks, sample.landslides, sample.surveyed) for ranks in predictions.ranks]
    found: Figures = {
        "auc": mean_auc(predictions.ranks, sample),
        "auc_interval": interval_of(resampled_aucs(predictions.ranks, sample, folds, seed)) or [0.0, 1.0],
        "auc_sloping": mean_auc(predictions.ranks, sample, sample.sloping),
        "auc_sloping_interval": interval_of(resampled_aucs(predictions.ranks, sample, folds, seed, sample.sloping)),
        "accuracy": confusion.accuracy,
        "sensitivity": confusion.sensitivity,
        "specificity": confusion.specificity,
        "kappa": confusion.kappa,
        "tp": confusion.tp,
        "fn": confusion.fn,
        "tn": confusion.tn,
        "fp": confusion.fp,
        "high_share_of_area": float(high @ sample.exposure / sample.exposure.sum()),
        "rate_curve": np.mean(curves, axis=0).tolist(),
    }
    if sample.stable.any() and not sample.has_absences:
        found["auc_stable"] = mean_auc(predictions.ranks, replace(sample, surveyed=sample.stable))
        curves = [rate_curve(ranks, sample.landslides, sample.stable) for ranks in predictions.ranks]
        found["roc_stable"] = np.mean(curves, axis=0).tolist()
    if (areas := sample.landslide_area) is not None:
        found["auc_by_area"] = mean_auc(predictions.ranks, replace(sample, landslides=areas))
        found["sensitivity_by_area"] = float(high @ areas / areas.sum())
    return found


def slope_alone(sample: Sample, high_share: float) -> Predictions | None:
    """The map that flags the steepest `high_share` of the surveyed ground."""
    if sample.slope is None:
        return None
    high = area_ranks(sample.slope, sample.exposure)[None] > 1 - high_share
    return Predictions(sample.slope[None], area_ranks(sample.slope, sample.surveyed)[None], 1 + high, high)
