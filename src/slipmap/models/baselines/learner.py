"""Trains any classifier on landslides against surveyed ground, with the two classes weighted equally."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from slipmap.core.columns import Values, select_rows
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.models.encoding import Encoding, fit_encoding, imputed, known_means
from slipmap.models.learner import Fit, Learner
from slipmap.models.scorer import Scorer
from slipmap.study.sections import ModelSettings

_FEWEST_GROUND_ROWS, _MOST_GROUND_ROWS = 2000, 20_000

type Chances = Callable[[Array], Array]
"""From rows of encoded factors to the chance that each is a landslide."""


@dataclass(frozen=True, eq=False)
class Training:
    rows: Array
    """The encoded and standardised factors as (rows, dimensions), with none missing."""
    is_landslide: Array
    weights: Array
    landslide_id: Array
    radii: list[int]
    """Which columns of `rows` hold half the width of an interval."""
    seed: int


@dataclass(frozen=True, eq=False)
class ClassifierScorer(Scorer):
    """The score is the odds of a landslide, held between about 1/100 and 100."""

    encoding: Encoding
    means: Array
    """Of the training rows. They stand in for missing values."""
    chances: Chances | None
    """None where one of the two classes had no training rows."""

    def outputs(self, values: Values) -> dict[str, Array]:
        return {"score": self.of_rows(self.encoding.points(values).full())}

    def of_rows(self, rows: Array) -> Array:
        chance = self.chances(imputed(rows, self.means)) if self.chances else np.full(len(rows), 0.5)
        return ((chance + 0.01) / (1.01 - chance)).astype(np.float32)


class ClassifierLearner(Learner):
    def __init__(
        self, sample: Sample, settings: ModelSettings, seed: int, train: Callable[[Training], Chances]
    ) -> None:
        super().__init__(sample, settings, seed)
        self._train = train
        self._encoding = fit_encoding(sample.mapped_columns, select_rows(sample.values, sample.background), "standard")
        self._rows = self._encoding.points(sample.values).full()

    @property
    def _level_scale(self) -> str:
        """Odds are so skewed that PAM on the raw ones, as a preset asks, would leave the high levels nearly empty."""
        return "log"

    def expected_landslides(self, scores: Array, rows: Array | slice, training: Array | bool) -> Array:
        return scores * self.sample.surveyed[rows]  # Odds are against the other ground.

    def fit(self, training: Array) -> Fit:
        landslides, surveyed = self.sample.learnt * training, self.sample.surveyed * training
        count, slid = landslides.sum(), np.flatnonzero(landslides)
        ground = np.flatnonzero(surveyed)[: int(np.clip(5 * count, _FEWEST_GROUND_ROWS, _MOST_GROUND_ROWS))]
        chosen = np.r_[slid, ground]
        means, chances = known_means(self._rows[chosen]), None
        if len(slid) and len(ground):
            # Each class weighs as much as the landslides, so that a penalty means the same whatever ground is drawn.
            weights = np.r_[landslides[slid], surveyed[ground] * count / surveyed[ground].sum()]
            rows, ids = imputed(self._rows[chosen], means), self.sample.landslide_id[chosen]
            chances = self._train(
                Training(rows, landslides[chosen] > 0, weights, ids, list(self._encoding.radii), self.seed)
            )
        scorer = ClassifierScorer(self._encoding, means, chances)
        return Fit(scorer, partial(scorer.of_rows, self._rows))
