"""Rankings that learn nothing from landslides: by slope, by the expected effects, and by the factor of safety."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slipmap.core.columns import SLOPES, Values, midpoints
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.models.learner import Fit, Learner
from slipmap.models.prior import Prior, expected_log_scores, fit_prior
from slipmap.models.scorer import Scorer
from slipmap.study.sections import ModelSettings


@dataclass(frozen=True)
class SlopeScorer(Scorer):
    name: str
    steepest: np.float32

    def outputs(self, values: Values) -> dict[str, Array]:
        return {"score": np.exp(np.nan_to_num(midpoints(values[self.name]) / self.steepest, nan=0.5))}


@dataclass(frozen=True, eq=False)
class PriorScorer(Scorer):
    prior: Prior

    def outputs(self, values: Values) -> dict[str, Array]:
        return {"score": np.exp(expected_log_scores(self.prior, values)).astype(np.float32)}


@dataclass(frozen=True)
class SafetyScorer(Scorer):
    def outputs(self, values: Values) -> dict[str, Array]:
        return {"score": 1 / np.clip(np.nan_to_num(values["safety"], nan=1.5), np.float32(0.01), np.float32(100))}


class FixedLearner(Learner):
    gives_densities = False

    def __init__(self, sample: Sample, settings: ModelSettings, seed: int, scorer: Scorer, assumed: list[str]) -> None:
        """`assumed` names the factors on whose expected effect the scorer rests."""
        super().__init__(sample, settings, seed)
        self._scorer, self._assumed = scorer, assumed

    @property
    def assumed(self) -> list[str]:
        return self._assumed

    def fit(self, training: Array) -> Fit:
        return Fit(self._scorer, partial(self._scorer.scores, self.sample.values))


def slope_factor(sample: Sample) -> str | None:
    return next((column.name for column in sample.mapped_columns if column.quantity in SLOPES), None)


def slope_learner(sample: Sample, settings: ModelSettings, seed: int) -> Learner:
    name = slope_factor(sample)
    assert name is not None
    return FixedLearner(sample, settings, seed, SlopeScorer(name, np.nanmax(sample.values[name])), [name])


def prior_learner(sample: Sample, settings: ModelSettings, seed: int) -> Learner:
    prior = fit_prior(sample)
    return FixedLearner(sample, settings, seed, PriorScorer(prior), list(prior))


def safety_learner(sample: Sample, settings: ModelSettings, seed: int) -> Learner:
    return FixedLearner(sample, settings, seed, SafetyScorer(), ["safety"])
