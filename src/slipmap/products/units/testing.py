"""Tests the units on spatial folds that keep every unit, and every landslide, whole."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slipmap.core.compiled import Array
from slipmap.core.sample import MappingUnit, Sample
from slipmap.core.tasks import Mapper
from slipmap.evaluate.figures import UnitFigures
from slipmap.evaluate.metrics import area_ranks, auc
from slipmap.evaluate.validation import Folds, interval_of, resampled_aucs, testable_folds
from slipmap.models.learner import Learner
from slipmap.models.model import Model
from slipmap.study.schema import Study

_FEWEST_UNITS, _FEWEST_OF_A_KIND = 25, 10


@dataclass(frozen=True, eq=False)
class UnitTest:
    units: Sample
    """A row for each unit. Those that were not surveyed have no weight."""
    folds: Folds
    models: list[Model]
    """By fold: one that has seen neither its units nor any landslide that touches them."""


def plan_test(
    learner: Learner, model: Model, members: Array, areas: Array, landslides: Array, study: Study, mapper: Mapper
) -> UnitTest | None:
    """None where there is no fair test.

    `members` (2, pairs) has units and the rows of the sample in them. `areas` are the units' surveyed km², and have two
    more rows for their positions.
    """
    none, (surveyed, *position) = np.zeros(areas.shape[1]), areas
    weights = surveyed, surveyed, landslides * (surveyed > 0), none.astype(int) - 1, none
    units = Sample((), {}, *weights, np.array(position), MappingUnit.SITE)
    if np.count_nonzero(surveyed) < _FEWEST_UNITS:
        return None
    if (folds := testable_folds(units, study.validation.model_copy(update={"repeats": 1}), study.seed)) is None:
        return None
    tests = [members[1, folds.numbers[0, members[0]] == fold] for fold in range(folds.numbers.max() + 1)]
    return UnitTest(units, folds, list(mapper(partial(_model_without, learner, model), tests)))


def _model_without(learner: Learner, model: Model, rows: Array) -> Model:
    ids = learner.sample.landslide_id
    training = (ids < 0) | ~np.isin(ids, ids[rows])
    training[rows] = False
    fit = learner.fit(training)
    return replace(model, scorer=fit.scorer, levels=learner.levels(fit.scores, training))


def unit_figures(test: UnitTest, scores: Array, levels: Array, count: int, seed: int) -> UnitFigures:
    """`scores` and `levels` are each unit's, from the model of its fold."""
    units, is_tested = test.units, test.units.surveyed > 0
    slid, stable = 1.0 * (units.landslides > 0), 1.0 * (is_tested & (units.landslides == 0))
    ranks = area_ranks(scores, units.surveyed)
    found = UnitFigures(
        units=int(is_tested.sum()),
        units_with_landslides=int(slid.sum()),
        auc=None,
        auc_interval=None,
        auc_of_size=None,
        auc_of_density=auc(ranks, units.landslides, units.surveyed) or 0.0,
        auc_of_density_interval=interval_of(resampled_aucs(ranks[None], units, test.folds, seed)) or [0.0, 1.0],
        level_shares=(np.bincount(levels, units.landslides, count + 1)[1:] / units.landslides.sum()).tolist(),
    )
    if min(slid.sum(), stable.sum()) >= _FEWEST_OF_A_KIND:
        ranks, marked = area_ranks(scores * units.surveyed, stable), replace(units, landslides=slid, surveyed=stable)
        found["auc"], found["auc_of_size"] = auc(ranks, slid, stable), auc(units.surveyed, slid, stable)
        found["auc_interval"] = interval_of(resampled_aucs(ranks[None], marked, test.folds, seed))
    return found
