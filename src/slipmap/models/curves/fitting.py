"""A smooth curve for each factor, which starts at the prior and follows the landslides as they come.

Each curve is a Gaussian process over the factor's bins. The curves are fitted in turn (backfitting).
"""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from slipmap.cluster.indices import group_means
from slipmap.core.columns import SLOPES, Kind
from slipmap.core.compiled import Array
from slipmap.core.sample import FLAT_GROUND_DEGREES, Sample
from slipmap.models.curves.bins import SECTORS, Binning
from slipmap.models.curves.likelihood import Likelihood
from slipmap.models.prior import Prior

# The kernel's amplitudes, as standard deviations of log density: a linear trend, a smooth bend and local roughness;
# the effect of a category and of a direction; and that of a hotspot, which is hardly shrunk at all.
_LINEAR, _SMOOTH, _ROUGH = 0.4, 0.3, 0.05
_CATEGORY, _DIRECTION, _HOTSPOT = 0.45, 0.25, 2.0
_PRIOR_ERROR = 0.3
"""The share by which the prior's own strength may be off."""
_AMPLITUDE_LOG_SD, _DRAW_SCALE = 0.9, 1.15
"""For the uncertainty alone. Some areas have far stronger effects than the amplitudes allow, and interactions too."""

_LOCAL_SHAPE = (
    *(*SLOPES, "profile_curvature", "plan_curvature", "position_index", "relief"),
    *("roughness", "broad_roughness", "convexity", "slope_contrast", "broad_position", "aspect_alignment"),
)
_TERRAIN = (*_LOCAL_SHAPE, "elevation", "aspect")
_LANDSLIDES_FOR_HALF_TRUST = 6
_HOTSPOT_Z_SCORE = 3.0
"""The standard errors by which a hotspot must exceed its curve."""
_INTERCEPT_VARIANCE = 100.0
"""A variance so large that it leaves a curve's intercept free."""
_SWEEPS = 3


@dataclass(frozen=True, eq=False)
class CurvePrior:
    """The Gaussian prior of one binning's curve, bin by bin."""

    kind: Kind
    mean: Array
    covariance: Array
    shares: Array
    """Each bin's share of the sloping ground."""
    coordinates: Array
    """(bins, dimensions): where the bins lie for clustering."""
    hotspots: Array
    """(candidates, bins): small sets of bins that may turn out far worse than the curve allows."""

    is_terrain: bool

    def centred(self, curve: Array) -> Array:
        """The curve, shifted so that a missing value, which adds 0, counts as average ground."""
        return curve - np.log(self.shares @ np.exp(curve))

    def draw(self, rng: np.random.Generator, quantile: float) -> CurvePrior:
        """Return this prior with a random draw from it as its mean, and with this `quantile` of its amplitude."""
        factor = np.linalg.cholesky(self.covariance + 1e-9 * np.eye(len(self.mean)))
        offsets = _DRAW_SCALE * factor @ rng.standard_normal(len(self.mean))
        amplitude = np.exp(NormalDist(0, _AMPLITUDE_LOG_SD).inv_cdf(quantile))
        return replace(self, mean=self.mean + offsets, covariance=self.covariance * amplitude**2)


def curve_prior(binning: Binning, bins: Array, sample: Sample, prior: Prior) -> CurvePrior:
    """`bins` has each sampled row's bin in this binning."""
    column, size = binning.column, binning.size
    counts = np.bincount(bins[sample.sloping_background], minlength=size + 1)[:size] + 1e-3
    shares = counts / counts.sum()
    mean = np.zeros(size)
    if column.name in prior and not binning.is_radius:
        rows = sample.background
        typical = group_means(binning.numbers(sample.values)[rows, None], bins[rows], sample.area[rows], size + 1)[
            :size, 0
        ]
        mean = prior[column.name](
            np.where(np.isnan(typical), np.r_[binning.edges[:1] - 1, binning.edges, 0][:size], typical)
        )

    if column.kind == "categorical":
        coordinates, covariance, hotspots = np.eye(size), _CATEGORY**2 * np.eye(size), np.eye(size)
    elif column.kind == "circular":
        angles = (np.arange(SECTORS) + 0.5) * 2 * np.pi / SECTORS
        coordinates = np.vstack([[0, 0], np.column_stack([np.sin(angles), np.cos(angles)])])
        apart = ((coordinates[:, None] - coordinates) ** 2).sum(axis=2)
        covariance, hotspots = _DIRECTION**2 * (coordinates @ coordinates.T + np.exp(-apart) / 2), np.empty((0, size))
    else:
        coordinates, covariance, hotspots = _along_ranks(shares)
    covariance = covariance * _amplitude_scale(binning) ** 2 + _PRIOR_ERROR**2 * np.outer(mean, mean)
    if column.quantity == "slope" and column.units == "degrees":
        # Flat ground gets a free offset, so that the lack of landslides on a plain does not bend the other curves.
        is_flat = np.append(binning.edges <= FLAT_GROUND_DEGREES, False)
        covariance = covariance + np.outer(is_flat, is_flat)
    return CurvePrior(column.kind, mean, covariance, shares, coordinates, hotspots, column.quantity in _TERRAIN)


def _along_ranks(shares: Array) -> tuple[Array, Array, Array]:
    """Coordinates, covariance and hotspots of ordered bins. Ranks make them the same in any units."""
    ranks = np.clip(np.cumsum(shares) - shares / 2, 0.001, 0.999)
    normal = np.array([NormalDist().inv_cdf(rank) for rank in ranks])
    straight = ((ranks - 0.5) * np.sqrt(12) + np.clip(normal, -2, 2)) / 2
    apart = np.abs(normal[:, None] - normal)
    covariance = (
        _LINEAR**2 * np.outer(straight, straight)
        + _SMOOTH**2 * np.exp(-(apart**2) / 2)
        + _ROUGH**2 * np.exp(-2 * apart)
    )
    low_tails = np.tri(len(shares))[:-1]
    tails = np.vstack([low_tails, 1 - low_tails])
    return straight[:, None], covariance, tails[tails @ shares < 0.2]


def _amplitude_scale(binning: Binning) -> float:
    """How much a curve may bend, relative to that of a factor of which nothing is known."""
    if binning.column.role == "bias" or binning.column.quantity == "elevation":
        return 2.0  # Elevation stands in for climate, soil, land use and rock, which the study may lack.
    return 0.7 if binning.column.quantity in _LOCAL_SHAPE or binning.is_radius else 1.0


def fit_curves(curve_priors: list[CurvePrior], bins: Array, likelihood: Likelihood) -> list[Array]:
    """Fit each binning's curve, and leave their sum in the likelihood's density. `bins` is (binnings, rows)."""
    curves = [prior.centred(prior.mean) for prior in curve_priors]
    for curve, groups in zip(curves, bins):
        likelihood.add(groups, np.append(curve, 0))
    covariances = [prior.covariance for prior in curve_priors]
    for sweep in range(_SWEEPS):
        likelihood.fit_intercept()
        for at, (prior, groups) in enumerate(zip(curve_priors, bins)):
            size = len(prior.mean)
            found = likelihood.found(groups, size + 1)[:size]
            expected, information = likelihood.expected(groups, size + 1)[:, :size]
            counts = _Counts(curves[at], found, expected, information / np.maximum(expected, 1e-30))
            fitted = _posterior_mode(curves[at], prior.mean, covariances[at], counts)
            if sweep and (hotspot := _hotspot(prior.hotspots, fitted, covariances[at], counts)) is not None:
                covariances[at] = covariances[at] + _HOTSPOT**2 * np.outer(hotspot, hotspot)
                fitted = _posterior_mode(fitted, prior.mean, covariances[at], counts)
            centred = prior.centred(fitted)
            # The curve's intercept goes to all rows, also to those that lack the factor.
            likelihood.add(groups, np.append(fitted - curves[at], fitted[0] - centred[0]))
            curves[at] = centred
    # Among a dozen terrain factors, a few landslides always seem to favour some. So these go only part of the way.
    doubt = 1 / (1 + likelihood.total / _LANDSLIDES_FOR_HALF_TRUST)
    for at, (prior, groups) in enumerate(zip(curve_priors, bins)):
        if prior.is_terrain:
            tempered = prior.centred(curves[at] + doubt * (prior.mean - curves[at]))
            likelihood.add(groups, np.append(tempered - curves[at], 0))
            curves[at] = tempered
    likelihood.fit_intercept()
    return curves


@dataclass(frozen=True, eq=False)
class _Counts:
    """Landslides by bin: found, and expected under one curve."""

    curve: Array
    found: Array
    expected: Array
    response: Array
    """How the log of the expected count follows the curve: 1, or less where it saturates."""

    def under(self, curve: Array) -> tuple[Array, Array]:
        """The excess of landslides under another curve, and the information that they carry."""
        expected = self.expected * np.exp(self.response * (curve - self.curve))
        return self.found - expected, expected * self.response


def _posterior_mode(curve: Array, mean: Array, covariance: Array, counts: _Counts) -> Array:
    """Newton's method for one curve, with the others held and its intercept free."""
    covariance, identity = covariance + _INTERCEPT_VARIANCE, np.eye(len(curve))
    for _ in range(6):
        excess, information = counts.under(curve)
        pull = np.linalg.solve(identity + information[:, None] * covariance, information * (curve - mean) + excess)
        change = mean + covariance @ pull - curve
        curve = curve + np.clip(change, -1.5, 1.5)
        if np.abs(change).max() < 0.3:
            break
    return curve


def _hotspot(hotspots: Array, curve: Array, covariance: Array, counts: _Counts) -> Array | None:
    """The hotspot whose excess of landslides the curve can least explain, if any is beyond chance (a score test)."""
    excess, information = counts.under(curve)
    hotspots = hotspots[hotspots @ excess > 2]
    if len(hotspots) == 0:
        return None
    system = np.eye(len(curve)) + information[:, None] * (covariance + _INTERCEPT_VARIANCE)
    variances = (hotspots.T * np.linalg.solve(system, information[:, None] * hotspots.T)).sum(axis=0)
    evidence = hotspots @ excess / np.sqrt(variances + 1 / _HOTSPOT**2)
    return hotspots[evidence.argmax()] if evidence.max() > _HOTSPOT_Z_SCORE else None
