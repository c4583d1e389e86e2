"""What the ensemble and the single clusterings share. Neither clusters on landslides, so a refit only recounts."""

from abc import abstractmethod
from functools import partial

import numpy as np

from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.core.simd import LANES
from slipmap.core.tasks import Mapper
from slipmap.models.curves.fitting import CurvePrior, curve_prior, fit_curves
from slipmap.models.curves.likelihood import Likelihood
from slipmap.models.learner import Fit, Learner
from slipmap.models.levels import Levels
from slipmap.models.prior import fit_prior
from slipmap.models.scorer import ResampledScorer, Scorer
from slipmap.study.sections import ModelSettings


class CurveLearner[Fitted: ResampledScorer](Learner):
    def __init__(self, sample: Sample, settings: ModelSettings, seed: int) -> None:
        super().__init__(sample, settings, seed)
        self.prior = fit_prior(sample)
        self.curve_priors = [
            curve_prior(binning, bins, sample, self.prior) for binning, bins in zip(self.binnings, self.bins)
        ]
        self._learnt = self._landslide_weights()
        self._evidence = np.flatnonzero(sample.surveyed + self._learnt)
        self._evidence_bins = np.ascontiguousarray(self.bins[:, self._evidence])

    def _landslide_weights(self) -> Array:
        return self.sample.learnt

    @abstractmethod
    def calibrate(self, landslides: Array, ground: Array, priors: list[CurvePrior]) -> Fitted:
        """The scorer that `priors` and these weights of the sample's rows lead to. Either may be all 0."""

    @abstractmethod
    def sample_scores(self, scorer: Fitted) -> Array: ...

    @property
    def is_ranked(self) -> bool:
        return bool(self.sample.landslide_count or self.prior)

    def fit(self, training: Array) -> Fit:
        scorer = self.calibrate(self._learnt * training, self.sample.surveyed * training, self.curve_priors)
        return Fit(scorer, partial(self.sample_scores, scorer))

    def _final(self, mapper: Mapper) -> tuple[Scorer, Levels | None]:
        lanes = list(range(LANES if self.sample.landslide_count > 1 else 1))
        (scorer, levels), *resamples = mapper(self._fit_lane, lanes)
        return scorer.with_resamples([one for one, _ in resamples]) if resamples else scorer, levels

    def _fit_lane(self, lane: int) -> tuple[Fitted, Levels | None]:
        """The first lane is the fit itself, and only it has levels."""
        if lane:
            return self._resampled(lane), None
        return self._with_levels(self.calibrate(self._learnt, self.sample.surveyed, self.curve_priors))

    def _with_levels(self, scorer: Fitted) -> tuple[Fitted, Levels | None]:
        return scorer, self.levels(self.sample_scores(scorer)) if self.is_ranked else None

    def _resampled(self, lane: int) -> Fitted:
        """Return an approximate posterior draw: a fit with random landslide weights and a random prior mean.

        The weights alone would show no spread where the landslides are too few to move the fit from the prior.
        """
        rng = np.random.default_rng([self.seed, 4, lane])
        weights = rng.exponential(size=self.sample.landslide_count)
        weights = np.append(weights / weights.mean(), 0)
        priors = [prior.draw(rng, (lane - 0.5) / (LANES - 1)) for prior in self.curve_priors]
        return self.calibrate(self._learnt * weights[self.sample.landslide_id], self.sample.surveyed, priors)

    def _curves(
        self, landslides: Array, ground: Array, priors: list[CurvePrior]
    ) -> tuple[list[Array], Likelihood | None]:
        """Each binning's curve and, if there are landslides, the likelihood of the rows that bear on them."""
        if not (landslides.any() and ground.any()):
            return [prior.centred(prior.mean) for prior in priors], None
        likelihood = Likelihood(landslides[self._evidence], ground[self._evidence], self.sample.has_absences)
        return fit_curves(priors, self._evidence_bins, likelihood), likelihood

    def _summed(self, curves: list[Array], role: str) -> Array:
        """The sum of the curves of the factors in a role, for every row of the sample."""
        terms = zip(self.binnings, curves, self.bins)
        parts = (np.append(curve, 0)[bins] for binning, curve, bins in terms if binning.column.role == role)
        return sum(parts, np.zeros(len(self.sample)))


def odds_scale(densities: Array, landslides: Array, ground: Array) -> float:
    """With absences: the log of the factor that turns densities into odds with the right count of landslide rows."""
    rows, shift = landslides + ground, 0.0
    for _ in range(50):
        shares = 1 / (1 + np.exp(-shift) / densities)
        change = (landslides.sum() - rows @ shares) / (rows @ (shares * (1 - shares)) + 1e-12)
        shift += float(np.clip(change, -1, 1))
        if abs(change) < 1e-6:
            break
    return shift
