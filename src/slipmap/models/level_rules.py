"""The rules that place the breaks between levels."""

from collections.abc import Sequence

import numpy as np

from slipmap.cluster.pam import pam
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.models.prior import sets_fixed_scale
from slipmap.study.sections import ModelSettings

FEWEST_FOR_SHARES = 10
"""Fewer landslides say too little of where the rest lie, and one on a gentle hill would make it "very high"."""
_LANDMARKS = 256

# The breaks below the lowest high level, downwards from it, and those above it.
_LANDSLIDE_SHARES = ((0.3, 0.1, 0.02, 0.005, 0.001), (0.6, 0.8, 0.9, 0.95))
_DEGREES = ((25, 7, 3, 1.5, 0.5), (38, 44, 50, 60))
_SEABED_DEGREES = ((2, 0.5, 0.2, 0.1, 0.05), (6, 10, 15, 25))
"""Saturated mud fails on slopes that would be a plain on land."""
_FINEST_METRES, _FLATTENING = 10.0, 0.15
"""Coarser cells than these flatten a slope, by their size to this power."""
_WEAKNESS = 2.0


def rule_of(settings: ModelSettings, sample: Sample) -> str:
    """The rule that was asked for, or else the method's own."""
    if settings.levels_by:
        return settings.levels_by
    if settings.method != "ensemble" or settings.preset or settings.level_scale:
        return "pam"
    has_slope = any(map(sets_fixed_scale, sample.mapped_columns))
    return "landslides" if sample.landslide_count >= (FEWEST_FOR_SHARES if has_slope else 1) else "fixed"


def shares_below(rule: str, settings: ModelSettings, count: int) -> Sequence[float]:
    """For levels by landslides or by area: the share below each break, as given or by default."""
    usual = landslide_shares(count) if rule == "landslides" else [at / count for at in range(1, count)]
    return settings.break_shares or usual


def landslide_shares(count: int) -> Sequence[float]:
    """The share of landslides below each break. Whatever their count, the high levels hold 70%."""
    return _around_the_middle(*_LANDSLIDE_SHARES, count)


def slope_breaks(count: int, cell_size: float | None, is_weak: bool, is_seabed: bool = False) -> tuple[float, ...]:
    """In degrees, as a DEM of that cell size shows them."""
    flattening = max((cell_size or 0) / _FINEST_METRES, 1) ** _FLATTENING * (_WEAKNESS if is_weak else 1)
    usual, digits = (_SEABED_DEGREES, 2) if is_seabed else (_DEGREES, 1)
    return tuple(round(one / flattening, digits) for one in _around_the_middle(usual[0], usual[1], count))


def _around_the_middle(downwards: Sequence[float], upwards: Sequence[float], count: int) -> Sequence[float]:
    return (*downwards[: (count + 1) // 2][::-1], *upwards[: count // 2 - 1])


def share_breaks(scores: Array, amounts: Array, shares: Sequence[float]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The scores below which some shares of the amounts lie, and the share that each level then has.

    Equal scores go together, to the level in which the middle of their amount falls. So a level may be empty.
    """
    kept = (amounts > 0) & ~np.isnan(scores)
    values, which = np.unique(scores[kept], return_inverse=True)
    held = np.bincount(which, amounts[kept]) / amounts[kept].sum()
    firsts = np.searchsorted(np.cumsum(held) - held / 2, np.array(shares) - 1e-12)
    padded = np.r_[values[0] / 2, values, values[-1] * 2].astype(float)
    breaks = np.maximum(
        np.sqrt(padded[firsts] * padded[firsts + 1]).astype("f4"), np.nextafter(padded[firsts].astype("f4"), np.inf)
    )
    return tuple(breaks.tolist()), tuple(np.diff(np.r_[0, np.cumsum(held)][np.r_[0, firsts, len(held)]]).tolist())


def pam_breaks(scores: Array, area: Array, count: int, scale: str) -> tuple[float, ...]:
    """Group scores into `count` levels, or into as many as there are distinct scores.

    On the "log" scale each score weighs by its area; on the "raw" scale each distinct one counts once.
    """
    kept = (area > 0) & ~np.isnan(scores)
    values, which = np.unique(scores[kept], return_inverse=True)
    weights = np.bincount(which, area[kept]) if scale == "log" else np.ones(len(values))
    values = np.log(values, dtype=float) if scale == "log" else values.astype(float)
    if len(values) > _LANDMARKS:
        step = ((values - values[0]) / (values[-1] - values[0]) * (_LANDMARKS - 1)).astype(np.int64)
        sums, weights = np.bincount(step, weights * values), np.bincount(step, weights)
        values, weights = sums[weights > 0] / weights[weights > 0], weights[weights > 0]
    medoids = np.sort(values[pam(np.abs(values[:, None] - values), min(count, len(values)), weights)])
    breaks = (medoids[1:] + medoids[:-1]) / 2
    return tuple((np.exp(breaks) if scale == "log" else breaks).tolist())
