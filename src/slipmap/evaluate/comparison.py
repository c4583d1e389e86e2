"""Several methods on the same sample and folds."""

import time
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from slipmap.core.columns import TableRows, Values, select_rows
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.core.tasks import Mapper
from slipmap.evaluate.metrics import Confusion, area_ranks, auc
from slipmap.evaluate.validation import (
    Folds,
    Predictions,
    cross_validate,
    interval_of,
    negatives,
    predictions_of,
    resampled_aucs,
)
from slipmap.models.learner import Fit, Learner
from slipmap.models.levels import Levels

_SHARES = np.arange(20, 81, 10)
_COUNTS = (5, 10, 25, 50, 100, 250)
_SHARE_DRAWS = 2
_PROBE_ROWS = 4000


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    learner: Learner
    seconds: float
    """Spent before any landslide is seen, as in clustering."""


@dataclass(frozen=True, eq=False)
class MethodRun:
    candidate: Candidate
    fit: Fit
    levels: Levels
    fitted: Predictions
    held_out: Predictions | None
    seconds: float
    """To prepare, fit once and score the sample."""


def run(candidate: Candidate) -> MethodRun:
    """The fit on all of the sample."""
    learner, start = candidate.learner, time.perf_counter()
    fit = learner.fit(np.ones(len(learner.sample), bool))
    scores = fit.scores
    seconds = candidate.seconds + time.perf_counter() - start
    levels = learner.levels(scores)
    fitted = predictions_of(learner.sample, scores, levels, learner.threshold(scores))
    return MethodRun(candidate, fit, levels, fitted, None, seconds)


def tested(one: MethodRun, folds: Folds, mapper: Mapper) -> MethodRun:
    return replace(one, held_out=cross_validate(one.candidate.learner, folds, mapper)[0])


def confusion_of(predictions: Predictions, learner: Learner) -> Confusion:
    """At the method's own threshold, unless the user gave one rule of levels for all."""
    predicted = predictions.high if learner.settings.levels_by or predictions.flagged is None else predictions.flagged
    return Confusion.of(predicted.mean(axis=0), learner.sample.landslides, negatives(learner.sample, learner.seed))


def differences_from_best(
    runs: list[MethodRun], sample: Sample, folds: Folds, seed: int, rows: Array | bool
) -> list[Any]:
    """For each run, the 95% interval of its AUC less the first run's, over the same draws of blocks."""
    resampled = [resampled_aucs(one.held_out.ranks, sample, folds, seed, rows) for one in runs if one.held_out]
    return [interval_of(one - resampled[0]) for one in resampled]


def agreements(runs: list[MethodRun], sample: Sample) -> TableRows:
    """For each pair of maps: the rank correlation of their scores, and the area on which their levels agree."""
    rows, area = sample.background, sample.area[sample.background] / sample.area.sum()
    ranks = {one: area_ranks(one.fit.scores[rows], area) - 0.5 for one in runs}
    found = []
    for first, second in combinations(runs, 2):
        spread = np.sqrt((area @ ranks[first] ** 2) * (area @ ranks[second] ** 2))
        found.append(
            {
                "method": first.candidate.name,
                "other": second.candidate.name,
                "rank_correlation": area @ (ranks[first] * ranks[second]) / spread if spread > 1e-12 else None,
                "same_level": area @ (first.fitted.levels == second.fitted.levels)[0, rows],
                "same_high_or_not": area @ (first.fitted.high == second.fitted.high)[0, rows],
            }
        )
    return found


def learning_curves(
    candidates: list[Candidate], sample: Sample, folds: Folds, is_random: bool, seed: int, mapper: Mapper
) -> TableRows:
    """Accuracy and AUC on unseen blocks, as a method gets more of the blocks, or more landslides, to learn from."""
    rng, blocks, numbers = np.random.default_rng([seed, 8]), folds.blocks[0], folds.numbers[0]
    if is_random:  # Each landslide, and each row of other ground, is then a block of its own.
        blocks = np.where(sample.landslide_id < 0, np.arange(len(sample)), len(sample) + sample.landslide_id)
        blocks = np.unique(blocks, return_inverse=True)[1]
        numbers = rng.integers(numbers.max() + 1, size=blocks.max() + 1)[blocks]
    splits: list[tuple[str, int, Array, Array]] = []
    for _ in range(_SHARE_DRAWS):
        turn = rng.permutation(blocks.max() + 1)[blocks] / (blocks.max() + 1)
        splits += [("percent", int(share), turn < share / 100 - 1e-9, turn >= share / 100 - 1e-9) for share in _SHARES]
    for fold in np.unique(numbers):
        known = rng.permutation(np.unique(sample.landslide_id[(numbers != fold) & (sample.landslide_id >= 0)]))
        for count in (count for count in _COUNTS if count <= 0.7 * sample.landslide_count):
            training = (numbers != fold) & ((sample.landslide_id < 0) | np.isin(sample.landslide_id, known[:count]))
            splits.append(("landslides", count, training, numbers == fold))

    probe = np.concatenate(
        [rng.permutation(np.flatnonzero(one))[:_PROBE_ROWS] for one in (sample.surveyed, sample.landslides)]
    )
    splits = [
        one for one in splits if (sample.landslides * one[3])[probe].any() and (sample.surveyed * one[3])[probe].any()
    ]
    jobs = [(candidate, *split) for candidate in candidates for split in splits]
    points: dict[tuple[str, str, int], list[Any]] = {}
    for job, figures in zip(jobs, mapper(partial(_point, sample, probe, select_rows(sample.values, probe)), jobs)):
        points.setdefault((job[0].name, job[1], job[2]), []).append(figures)
    return [
        {"method": name, "unit": unit, "training": amount} | dict(zip(("auc", "accuracy"), np.mean(found, axis=0)))
        for (name, unit, amount), found in points.items()
    ]


def _point(sample: Sample, probe: Array, values: Values, job: tuple[Candidate, str, int, Array, Array]) -> Any:
    candidate, _, _, training, test = job
    scores = candidate.learner.scores_at(candidate.learner.fit(training), probe)
    slid, ground = ((weights * test)[probe] for weights in (sample.landslides, sample.surveyed))
    if candidate.learner.settings.levels_by:
        levels = candidate.learner.levels(scores, training, probe)
        flagged = levels.is_high(levels.of(scores, values))
    else:
        flagged = scores > candidate.learner.threshold(scores, training, probe)
    confusion = Confusion.of(flagged, slid / slid.sum(), ground / ground.sum())
    return auc(scores, slid, ground), confusion.accuracy
