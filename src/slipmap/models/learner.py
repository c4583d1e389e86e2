"""What every method does with a sample."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from slipmap.core.columns import select_rows
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.core.tasks import Mapper
from slipmap.models.caution import fit_training_ranges
from slipmap.models.curves.bins import Binning, fit_binnings, to_bins
from slipmap.models.level_rules import pam_breaks, rule_of, share_breaks, shares_below, slope_breaks
from slipmap.models.levels import Levels
from slipmap.models.model import Model
from slipmap.models.prior import Prior
from slipmap.models.scorer import Scorer
from slipmap.models.slope_scale import SlopeScale, fit_slope_scale, liquefaction_floor
from slipmap.study.sections import ModelSettings


@dataclass(eq=False)
class Fit:
    """What was learnt from some training rows."""

    scorer: Scorer
    score_sample: Callable[[], Array]
    """Gives `scorer.scores` of the sample, perhaps by a quicker way."""
    _scores: Array | None = None

    @property
    def scores(self) -> Array:
        """For every row of the sample, worked out when first asked for."""
        if self._scores is None:
            self._scores = self.score_sample()
        return self._scores


class Learner(ABC):
    """A method on one sample. It holds what does not depend on the landslides, so that each fold reuses that."""

    gives_densities = True
    """Whether its scores are in proportion to the landslides that are expected, and not only an order."""

    def __init__(self, sample: Sample, settings: ModelSettings, seed: int) -> None:
        self.sample, self.settings, self.seed = sample, settings, seed
        self.prior: Prior = {}
        """The expected effects, if the method uses them."""

    @abstractmethod
    def fit(self, training: Array) -> Fit:
        """Learn from the landslides and the ground of the training rows alone."""

    def scores_at(self, fit: Fit, rows: Array) -> Array:
        """A fit's scores for a few rows of the sample."""
        return fit.scorer.scores(select_rows(self.sample.values, rows))

    @property
    def clusters(self) -> int | None:
        """The count of clusters that was used, which the saved study records."""
        return None

    @property
    def assumed(self) -> list[str]:
        """The factors whose effect the method assumes."""
        return list(self.prior)

    @property
    def is_ranked(self) -> bool:
        """Whether anything says which ground is the more susceptible."""
        return True

    @cached_property
    def binnings(self) -> tuple[Binning, ...]:
        return fit_binnings(self.sample)

    @cached_property
    def bins(self) -> Array:
        """Each sampled row's bin in each binning."""
        return to_bins(self.binnings, self.sample.values)

    def expected_landslides(self, scores: Array, rows: Array | slice, training: Array | bool) -> Array:
        """In proportion, for some rows of the sample. Scores that are only an order leave it to the known ones."""
        known = (self.sample.learnt * training)[rows]
        return scores * self.sample.exposure[rows] if self.gives_densities or not known.any() else known

    def threshold(self, scores: Array, training: Array | bool = True, rows: Array | slice = slice(None)) -> float:
        """The score above which a landslide is likelier than other ground, were the two equally common.

        It is 1 for a relative density, and for even odds. For a mere order, it is where sensitivity plus specificity is
        greatest on the training rows. `scores` are for some `rows` of the sample.
        """
        slid, ground = ((weights * training)[rows] for weights in (self.sample.landslides, self.sample.surveyed))
        if self.gives_densities or not (slid.any() and ground.any()):
            return 1.0
        values, which = np.unique(np.nan_to_num(scores), return_inverse=True)
        return float(values[np.argmax(np.cumsum(np.bincount(which, ground / ground.sum() - slid / slid.sum())))])

    def levels(self, scores: Array, training: Array | bool = True, rows: Array | None = None) -> Levels:
        """`scores` are those of the whole sample, or of some `rows` of it."""
        sample, settings, count = self.sample, self.settings, self.settings.level_count
        rule, area = rule_of(settings, sample), sample.area if rows is None else sample.exposure[rows]
        styled = partial(Levels, given_names=settings.level_names or (), given_colours=settings.level_colours or ())
        scale, relative_to = self._slope_scale if rule == "fixed" else (None, ())
        if rule == "landslides":
            expected = self.expected_landslides(scores, slice(None) if rows is None else rows, training)
            breaks, shares = share_breaks(scores, expected, shares_below(rule, settings, count))
            return styled(breaks, rule, sample.learns_by_area, shares)
        if rule == "area":
            breaks, shares = share_breaks(scores, area, shares_below(rule, settings, count))
            return styled(breaks, rule, shares=shares)
        if rule == "score" or scale:
            usual = partial(slope_breaks, cell_size=sample.cell_size, is_weak=settings.weak_ground)
            breaks = settings.level_breaks or usual(count, is_seabed=bool(scale and scale.is_seabed))
            if scale and scale.liquefaction:
                scale = replace(scale, floor=liquefaction_floor(breaks))
            return styled(breaks, rule, scale=scale, relative_to=relative_to)
        return styled(pam_breaks(scores, area, count, self._level_scale), relative_to=relative_to)

    @property
    def _level_scale(self) -> str:
        return self.settings.level_scale or "log"

    @cached_property
    def _slope_scale(self) -> tuple[SlopeScale | None, tuple[str, ...]]:
        return fit_slope_scale(self.sample, self.settings.weak_ground and not self.settings.level_breaks)

    def model(self, mapper: Mapper = map) -> Model:
        """The model that all of the sample gives."""
        sample = self.sample
        scorer, levels = self._final(mapper)
        return Model(sample.measured_columns, scorer, levels, fit_training_ranges(sample), sample.landslide_count)

    def _final(self, mapper: Mapper) -> tuple[Scorer, Levels | None]:
        fit = self.fit(np.ones(len(self.sample), bool))
        return fit.scorer, self.levels(fit.scores)
