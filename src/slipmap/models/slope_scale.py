"""The fixed scale of a map without landslides: slope, made steeper or gentler by the effects that were declared."""

from dataclasses import dataclass, replace

import numpy as np

from slipmap.core.columns import Column, Values, midpoints
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.models.prior import STRENGTH, Expectation, expected_log_scores, fit_prior, sets_fixed_scale

_STEEPENING = 0.5
"""The log of the slope's multiple for each unit of log score, as the prior's slope curve has it at about 30 degrees."""
_MOST_MULTIPLE = 2.0
_NEGLIGIBLE = 0.05
"""In log score. It would move a break by half a degree."""
_LIQUEFIED_METRES = 0, 0.5, 2, 4
_BY_DISTANCE = ((0, 50, 200, 500, 1000), (1, 0.8, 0.5, 0.2, 0))


@dataclass(frozen=True, eq=False)
class SlopeScale:
    slope: str
    factors: tuple[str, ...] = ()
    effects: tuple[Expectation, ...] = ()
    is_for_weak_ground: bool = False
    is_seabed: bool = False
    liquefaction: str | None = None
    """The factor, in metres, whose `floor` in degrees holds however level the seabed is."""
    floor: Expectation | None = None

    def degrees(self, values: Values) -> Array:
        """The equivalent slope."""
        slope = midpoints(values[self.slope])
        if self.factors:
            multiples = np.exp(_STEEPENING * expected_log_scores(dict(zip(self.factors, self.effects)), values))
            slope = slope * np.clip(multiples, 1 / _MOST_MULTIPLE, _MOST_MULTIPLE).astype(np.float32)
        if self.liquefaction and self.floor:
            floor = self.floor(values[self.liquefaction]).astype(np.float32)
            slope = np.where(floor > 0, np.fmax(slope, floor), slope)
        return slope

    @property
    def adjusted_by(self) -> tuple[str, ...]:
        return (*self.factors, *filter(None, [self.liquefaction]))


def liquefaction_floor(breaks: tuple[float, ...]) -> Expectation:
    """A bed that liquefies fails without a slope. The submarine paper's classes begin moderate, high and very high."""
    high = len(breaks) // 2
    below, above = breaks[high - 1] if high else breaks[0] / 2, breaks[min(high + 1, len(breaks) - 1)]
    return Expectation(np.array(_LIQUEFIED_METRES), np.array([0, below, breaks[high], above]))


def fit_slope_scale(sample: Sample, is_weak: bool) -> tuple[SlopeScale | None, tuple[str, ...]]:
    """The scale, if there is a slope in degrees, and the factors whose effect is relative to the area."""
    prior = fit_prior(sample)
    slope = next(filter(sets_fixed_scale, sample.mapped_columns), None)
    if slope is None:
        return None, tuple(prior)
    effects, relative, is_seabed = {}, [], slope.quantity == "seabed_slope"
    liquefied = next((one for one in sample.mapped_columns if is_seabed and is_liquefied_depth(one)), None)
    for column in sample.mapped_columns:
        if column is slope or column is liquefied or column.name not in prior or not (column.effect or column.scores):
            continue  # Plan curvature and elevation count by their rank in the area, so they stay in the score alone.
        if (effect := fixed_effect(column)) is None:
            if np.abs((effect := prior[column.name]).heights).max() < _NEGLIGIBLE:
                continue
            relative.append(column.name)
        effects[column.name] = Expectation(effect.knots, effect.heights / slope.weight)
    scale = SlopeScale(slope.name, tuple(effects), tuple(effects.values()), is_weak, is_seabed)
    return replace(scale, liquefaction=liquefied.name if liquefied else None), tuple(relative)


def is_liquefied_depth(column: Column) -> bool:
    return "liquefaction" in column.name.casefold() and (column.units, column.effect) == ("m", "increases")


def fixed_effect(column: Column) -> Expectation | None:
    """From what was declared alone, so that it is the same in any area."""
    if not (column.scores or column.effect in ("increases", "decreases")):
        return None
    strength = STRENGTH * column.weight
    if column.scores:
        low, high = min(column.scores.values()), max(column.scores.values())
        knots = np.arange(len(column.labels)) + (column.kind == "ordinal")
        knots = (
            knots
            if column.labels
            else np.sort([float(code) for code in column.scores if code.lstrip("-").replace(".", "", 1).isdigit()])
        )
        scores = np.array([column.scores.get(column.label_of(float(knot)), np.nan) for knot in knots])
        return Expectation(knots, np.nan_to_num(strength * (2 * scores - low - high) / (high - low or 1)))
    if column.effect_range:
        return Expectation(np.array(column.effect_range), np.array([-strength, strength]) * column.direction)
    if (column.quantity, column.units, column.effect) == ("distance", "m", "decreases"):
        return Expectation(np.array(_BY_DISTANCE[0], float), strength * np.array(_BY_DISTANCE[1]))
    return None
