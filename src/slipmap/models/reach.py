"""What a model knows of reach: the spread of reach angles, and where the levels of reach begin."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from slipmap.core.compiled import Array
from slipmap.core.sample import weighted_quantiles
from slipmap.core.simd import LANES
from slipmap.models.level_rules import pam_breaks, share_breaks, shares_below
from slipmap.models.levels import Levels
from slipmap.study.sections import ModelSettings

# Its 16 quantiles run from 11 degrees, the least that Rickenmann and Zimmermann (1993) found for debris flows, to 37.
_USUAL = NormalDist(24, 7)
_USUAL_IS_WORTH, _LEAST_USUAL_SHARE = 10, 2 / LANES
"""In landslides; and however many there are, since an inventory may lack the rare long one."""
_FEWEST_TO_LEARN_FROM, _LEAST_ANGLE = 3, 3.0
_RATIO_OF_LEVELS, _SLOPE_LENGTHS = 3.0, 3.0
"""On the fixed scale, each level sends this many times the landslides of the last. A level of reach is as much as this
many times UNIT_METRES of ground of that level would send."""
UNIT_METRES = 30.0
"""The length of slope whose landslides count as one in a reach score, so that it is the same at any cell size."""


@dataclass(frozen=True)
class Reach:
    angles: tuple[float, ...]
    """LANES of them in degrees, rising, and equally likely."""
    learnt_from: int = 0
    """How many landslides gave their angles."""
    is_given: bool = False
    breaks: tuple[float, ...] = ()
    """Where the second and later levels begin."""

    @property
    def basis(self) -> str:
        """A sentence on the angles."""
        low, high = (f"{round(one, 1 if one < 10 else None):g}°" for one in (self.angles[0], self.angles[-1]))
        span = low if low == high else f"{low} to {high}"
        if self.learnt_from:
            return f"Reach angles of {span} were learnt from {self.learnt_from:,} landslides."
        return f"The reach angle was given as {span}." if self.is_given else f"Reach angles are the default, {span}."


def fit_reach(given: tuple[float, float] | None, measured: Array | None) -> Reach:
    """The user's range, or else the quantiles of the measured angles, mixed with the usual ones."""
    if given:
        return Reach(tuple(np.linspace(min(given), max(given), LANES).tolist()), is_given=True)
    shares = (np.arange(LANES) + 0.5) / LANES
    known = np.empty(0) if measured is None else measured[~np.isnan(measured)]
    if len(known) < _FEWEST_TO_LEARN_FROM:
        return Reach(tuple(map(_USUAL.inv_cdf, shares)))
    usual = [_USUAL.inv_cdf(share) for share in (np.arange(200) + 0.5) / 200]
    weight = max(_USUAL_IS_WORTH / (len(known) + _USUAL_IS_WORTH), _LEAST_USUAL_SHARE)
    weights = np.r_[np.full(len(known), (1 - weight) / len(known)), np.full(200, weight / 200)]
    angles = weighted_quantiles(np.r_[known, usual], weights, shares)
    return Reach(tuple(np.maximum(angles, _LEAST_ANGLE).tolist()), len(known))


def source_weights(levels: Levels, graded: Array) -> Array:
    """On the fixed scale: what ground of each level sends, whatever else is on the map."""
    return np.float32(_RATIO_OF_LEVELS) ** (graded - np.float32(levels.count))


def reach_breaks(
    levels: Levels, settings: ModelSettings, scores: Array, area: Array, surveyed: Array
) -> tuple[float, ...]:
    """By the rule of the start map's `levels`, on the reach scores of a sample."""
    if levels.rule in ("landslides", "area"):
        amounts = scores * surveyed if levels.rule == "landslides" else area
        return share_breaks(scores, amounts, shares_below(levels.rule, settings, levels.count))[0]
    return pam_breaks(scores, area, levels.count, "log") if levels.rule == "pam" else breaks_like(levels)


def breaks_like(levels: Levels) -> tuple[float, ...]:
    """From the start map's breaks alone: the reach score below some length of slope that is just in each level."""
    if levels.scale:
        return tuple((_SLOPE_LENGTHS * source_weights(levels, np.arange(2, levels.count + 1))).tolist())
    return tuple((1 + _SLOPE_LENGTHS) * one for one in levels.breaks)
