"""The default model: a curve for each factor, corrected by boosting over many small clusterings."""

from functools import cached_property

import numpy as np

from slipmap.cluster.reduce import Clusterer
from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError
from slipmap.core.sample import Sample
from slipmap.models.curves.fitting import CurvePrior
from slipmap.models.curves.learner import CurveLearner, odds_scale
from slipmap.models.ensemble.members import fit_members
from slipmap.models.ensemble.scorer import EnsembleScorer
from slipmap.models.lanes import in_every_lane
from slipmap.study.sections import ModelSettings

_CLUSTERS = 32
_MOST_CLUSTERS = 250
_NEIGHBOURS = 5
_MOST_LANDSLIDE_ROWS = 50_000


class Ensemble(CurveLearner[EnsembleScorer]):
    def __init__(self, sample: Sample, settings: ModelSettings, seed: int, cluster: Clusterer) -> None:
        if (count := settings.clusters or _CLUSTERS) > _MOST_CLUSTERS:
            raise InputError(
                f"{count} clusters were asked for, but each member of the ensemble has at most {_MOST_CLUSTERS}. "
                "Ask for fewer, or for one large clustering with --method ocure.",
                Code.OVER_LIMIT,
                "model.clusters",
            )
        super().__init__(sample, settings, seed)
        self._mapped = [at for at, binning in enumerate(self.binnings) if binning.column.role == "factor"]
        self._mapped_bins = np.ascontiguousarray(self.bins[self._mapped])
        curve_priors = [self.curve_priors[at] for at in self._mapped]
        usable = [at for at, prior in enumerate(curve_priors) if len(prior.mean) > 1 and sample.landslide_count]
        rng = np.random.default_rng([seed, 5])
        self._members = fit_members(
            curve_priors, usable, self._mapped_bins[:, sample.sloping_background], count, cluster, rng
        )
        self._evidence_clusters = self._members.clusters(np.ascontiguousarray(self._mapped_bins[:, self._evidence]))

    def _landslide_weights(self) -> Array:
        """A very large inventory is sampled, as the ground is. A row that is kept weighs for those that are not."""
        weights, most = self.sample.learnt, max(_MOST_LANDSLIDE_ROWS, self.settings.sample_size)
        if np.count_nonzero(weights) <= most:
            return weights
        chances = weights * most / weights.sum()
        is_kept = np.random.default_rng([self.seed, 9]).random(len(weights)) < chances
        return np.divide(weights, np.minimum(chances, 1), np.zeros(len(weights)), where=is_kept)

    @property
    def clusters(self) -> int:
        return self._members.count

    def calibrate(self, landslides: Array, ground: Array, priors: list[CurvePrior]) -> EnsembleScorer:
        curves, likelihood = self._curves(landslides, ground, priors)
        weights = np.zeros((len(self._members.binnings), self.clusters + 1))
        densities = np.exp(self._summed(curves, "factor"))
        if likelihood:
            before = likelihood.density.copy()
            weights = likelihood.boost(self._evidence_clusters, self.clusters + 1)
            densities[self._evidence] *= likelihood.density / before

        for at, doubt in self._doubts.items() if likelihood else ():
            change = doubt * (self._assumed_curve(at, curves[at], priors[at].mean) - curves[at])
            curves[at], densities = curves[at] + change, densities * np.exp(np.append(change, 0))[self.bins[at]]

        saturation = likelihood.saturation if likelihood and self.sample.has_absences else 0.0
        if saturation:
            constant = odds_scale(*(one[self._evidence] for one in (densities, landslides, ground))) - np.log(
                saturation
            )
        else:
            area = ground if likelihood else self.sample.area
            constant = np.log(area.sum() / (area @ densities))
        table = np.zeros((len(self._mapped), self._members.coarse.shape[1]))
        for row, at in zip(table, self._mapped):
            row[: len(curves[at])] = curves[at]
        table[0] += constant  # The last entry, which no curve reaches, then holds the constant alone.
        binnings = tuple(self.binnings[at] for at in self._mapped)
        return EnsembleScorer(binnings, self._members, in_every_lane(table), in_every_lane(weights), saturation)

    def _shares(self, at: int, weights: Array) -> Array:
        size = self.binnings[at].size
        return np.bincount(self.bins[at], weights / weights.sum(), size + 1)[:size]

    @cached_property
    def _doubts(self) -> dict[int, Array]:
        """For each bin of elevation, from 0 to 1: how much rarer it is on the surveyed ground than on the map.

        The summits of a surveyed valley are as high as the mid-slopes of the next, and must not make those look safe.
        """
        sample, found = self.sample, {}
        is_partial = not sample.has_absences and sample.surveyed.sum() < 0.999 * sample.area.sum()
        for at in self._mapped if is_partial else ():
            if self.binnings[at].column.quantity in ("elevation", "depth") and self.binnings[at].size >= _NEIGHBOURS:
                surveyed, mapped = (
                    np.convolve(self._shares(at, one), np.ones(_NEIGHBOURS), "same")
                    for one in (sample.surveyed, sample.area)
                )
                found[at] = np.maximum(1 - surveyed / np.maximum(mapped, 1e-12), 0)
        return found

    def _assumed_curve(self, at: int, fitted: Array, assumed: Array) -> Array:
        """The prior's curve, at the height of the fitted one over the surveyed ground."""
        shares = self._shares(at, self.sample.surveyed) + 1e-12
        return assumed + np.log(shares @ np.exp(fitted) / (shares @ np.exp(assumed)))

    def sample_scores(self, scorer: EnsembleScorer) -> Array:
        return scorer.of_bins(self._mapped_bins)["score"]
