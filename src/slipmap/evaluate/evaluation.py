"""The parts of a summary that say how far a model can be trusted, and why it scores as it does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from slipmap.core.columns import TableRows
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.core.tasks import Mapper
from slipmap.evaluate.figures import Figures, Validation, no_validation
from slipmap.evaluate.importance import auc_drops, aucs_alone, response_curves, response_spreads
from slipmap.evaluate.leaks import scar_classes
from slipmap.evaluate.metrics import area_ranks, auc
from slipmap.evaluate.reclustering import Reclustering
from slipmap.evaluate.validation import (
    Folds,
    Predictions,
    cross_validate,
    figures,
    mean_auc,
    predictions_of,
    slope_alone,
    testable_folds,
)
from slipmap.evaluate.verdict import has_skill, headline
from slipmap.models.baselines.fixed import PriorScorer
from slipmap.models.clustering.algorithms import ALGORITHMS
from slipmap.models.clustering.learner import SingleClustering
from slipmap.models.learner import Fit, Learner
from slipmap.models.methods import make_learner
from slipmap.models.model import Model
from slipmap.study.sections import ValidationSettings


@dataclass(frozen=True)
class Evaluation:
    validation: Validation
    importance: TableRows
    """Most important first: by the fall in held-out AUC or, without one, by the drop-one indices or the response."""
    responses: TableRows
    held_out: Predictions | None = None
    folds: Folds | None = None
    fits: Sequence[tuple[Array, Fit]] = ()
    """The first repeat's test rows and fits."""
    without_scars: Mapping[str, float | None] = field(default_factory=dict)
    """The held-out AUC without each factor that may hold the scars as a class."""


def evaluate_model(
    learner: Learner, model: Model, fitted: dict[str, Array], settings: ValidationSettings, mapper: Mapper
) -> Evaluation:
    """`fitted` has the model's outputs for the learner's sample."""
    sample = learner.sample
    # Without landslides a cluster is ranked by the assumed effects. To move a cell between clusters would show others.
    is_assumed = isinstance(learner, SingleClustering) and learner.prior and not sample.landslide_count
    responses = (
        response_curves(PriorScorer(learner.prior) if is_assumed else model.scorer, sample) if model.levels else []
    )
    measures: dict[str, dict[str, Any]] = {column.name: {} for column in sample.mapped_columns}
    _add(measures, "spread", response_spreads(responses))
    is_refitted = False
    if isinstance(learner, SingleClustering) and (is_refitted := bool(ALGORITHMS[learner.algorithm].options)):
        reclustering = Reclustering(sample, learner.settings, learner.seed)
        for name, found in reclustering.drop_one(learner.algorithm, learner.clusters, mapper).items():
            measures[name] |= found

    fits: list[tuple[Array, Fit]] = []
    validation, held_out, folds, without_scars = no_validation(), None, None, {}
    if model.levels and (folds := testable_folds(sample, settings, learner.seed)):
        held_out, fits = cross_validate(learner, folds, mapper)
        fit = predictions_of(sample, fitted["score"], model.levels)
        validation = validation_figures(sample, held_out, fit, folds, settings, learner.seed)
        _add(measures, "auc_drop", auc_drops(sample, fits, learner.seed, mapper))
        _add(measures, "auc_alone", aucs_alone(learner, folds.numbers[0]))
        if is_refitted and len(measures) > 1:
            without = mapper(partial(_auc_without, learner, folds), list(measures))
            _add(measures, "auc_without", dict(zip(measures, without)))
        suspects = {one.factor for one in scar_classes(sample) if len(measures) > 1}
        without_scars = {name: _auc_without(learner, folds, name) for name in suspects}
    if model.levels and sample.test is not None:
        validation["test"] = figures_of_test(
            sample, predictions_of(sample, fitted["score"], model.levels), settings, learner.seed
        )
    importance: TableRows = [{"factor": name} | found for name, found in measures.items() if found]
    importance.sort(key=lambda one: (-one.get("auc_drop", 0), one.get("index_ratio", 0), -one.get("spread", 0)))
    return Evaluation(validation, importance, responses, held_out, folds, fits, without_scars)


def validation_figures(
    sample: Sample, held_out: Predictions, fit: Predictions, folds: Folds, settings: ValidationSettings, seed: int
) -> Validation:
    found = figures(held_out, sample, folds, seed)
    by_slope = slope_alone(sample, found["high_share_of_area"])
    return Validation(
        scheme="stratified folds" if sample.position is None else "spatial blocks",
        folds=settings.folds,
        blocks=settings.blocks,
        repeats=settings.repeats,
        negatives="stable samples" if sample.stable.any() else "random surveyed cells",
        held_out=found,
        fit=figures(fit, sample, folds, seed),
        slope_only=figures(by_slope, sample, folds, seed) if by_slope else {"auc": None},
        headline=headline(found),
        has_skill=has_skill(found) and not sample.is_traced,
    )


def figures_of_test(sample: Sample, predictions: Predictions, settings: ValidationSettings, seed: int) -> Figures:
    """How a map does on the landslides that were kept aside, and whether they lie where the others do."""
    assert sample.test is not None
    tested = replace(
        sample, landslides=sample.test, landslide_id=np.full(len(sample), -1), landslide_area=sample.test_area
    )
    tested = tested if sample.test_ground is None else replace(tested, surveyed=sample.test_ground)
    predictions = replace(predictions, ranks=area_ranks(predictions.scores[0], tested.surveyed)[None])
    found: Figures = {"landslides": tested.landslide_count, "auc": None}
    if (folds := testable_folds(tested, settings, seed)) is None:
        return found
    learnt, kept = (np.bincount(folds.blocks[0], weights) for weights in (sample.landslides, sample.test))
    rng, pooled = np.random.default_rng([seed, 7]), (learnt + kept) / (learnt + kept).sum()
    by_chance = np.minimum(
        *(rng.multinomial(count, pooled, 200) / count for count in (sample.landslide_count, tested.landslide_count))
    )
    overlap = np.minimum(learnt / learnt.sum(), kept / kept.sum()).sum()
    found["overlap"] = overlap
    found["covers_other_ground"] = overlap < np.percentile(by_chance.sum(axis=1), 5) - 0.1
    found["slope_only_auc"] = None if sample.slope is None else auc(sample.slope, sample.test, tested.surveyed)
    return found | figures(predictions, tested, folds, seed)


def _auc_without(learner: Learner, folds: Folds, name: str) -> float | None:
    """The held-out AUC once the ground is clustered again without one factor."""
    settings = learner.settings.model_copy(update={"clusters": None})
    other = make_learner(learner.sample.without([name]), settings, learner.seed, learner.clusters)
    return mean_auc(cross_validate(other, folds)[0].ranks, other.sample)


def _add(measures: dict[str, dict[str, Any]], key: str, by_factor: dict[str, Any]) -> None:
    for name in measures.keys() & by_factor.keys():
        measures[name][key] = by_factor[name]
