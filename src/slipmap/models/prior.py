"""What is expected of each factor before any landslide is seen, as shares of the log score."""

from dataclasses import dataclass, replace

import numpy as np

from slipmap.core.columns import SLOPES, Column, Values, count_rows, midpoints, select_rows
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.models.encoding import fit_scale

_MOST_SPREAD = 1.5
STRENGTH = 0.5
"""The rise in log density that is expected of one standard deviation of a factor of weight 1."""
_FULL_VARIATION = 0.25
"""A measurement gets all of that strength once its standard deviation is this share of its mean."""
_FULL_VARIATION_OF_HEIGHT = 300.0
"""In metres, since the sea is no natural zero for a slope's stability."""

# Shear stress grows with slope, but beyond the friction angle little soil is left to slide, and
# nearly level ground does not slide at all. The curve is in degrees, so no other ground can shift it.
_SLOPE_CURVE = ((0, 1, 2, 5, 10, 42, 50, 90), (-3.0, -2.6, -2.2, -1.55, -0.9, 1.0, 1.15, 1.2))

# These are by a cell's rank among the sloping ground, from 0 to 1.
_RANK_CURVES = {
    "plan_curvature": ((0, 1), (0.35, -0.35)),  # Hollows gather water and loose soil.
    "elevation": ((0, 0.5, 0.7, 0.85, 0.95, 1), (0, 0, -0.07, -0.27, -0.68, -1.0)),  # Summits have little of either.
}


@dataclass(frozen=True, eq=False)
class Expectation:
    """One factor's share of the log score: straight between knots, level beyond them, 0 where it is missing."""

    knots: Array
    heights: Array

    def __call__(self, values: Array) -> Array:
        return np.nan_to_num(np.interp(midpoints(values), self.knots, self.heights))


type Prior = dict[str, Expectation]


def expected_log_scores(prior: Prior, values: Values) -> Array:
    return sum((expectation(values[name]) for name, expectation in prior.items()), np.zeros(count_rows(values)))


def fit_prior(sample: Sample) -> Prior:
    """Factors are ranked and standardised over sloping ground only, so that a plain changes nothing."""
    prior = {}
    for column in sample.columns:
        values = midpoints(sample.values[column.name])[sample.sloping_background]
        values = values[~np.isnan(values)]
        if len(values) and column.role == "factor" and (curve := _curve(column, values, sample.is_seabed)):
            weight = column.weight * variation(column, sample)
            prior[column.name] = Expectation(np.array(curve[0], float), weight * np.array(curve[1]))
    # Many factors that all point one way would add up to a certainty that no experience supports.
    spread = expected_log_scores(prior, select_rows(sample.values, sample.sloping_background[:5000])).std()
    damping = min(1.0, _MOST_SPREAD / (spread or 1))
    return {name: replace(one, heights=damping * one.heights) for name, one in prior.items()}


def follows_slope_curve(column: Column) -> bool:
    return (column.quantity, column.units, column.effect or "increases") == ("slope", "degrees", "increases")


def sets_fixed_scale(column: Column) -> bool:
    """Whether it is a slope in degrees, on land or under water, that is taken to raise susceptibility."""
    return column.quantity in SLOPES and (column.units, column.effect or "increases") == ("degrees", "increases")


def variation(column: Column, sample: Sample) -> float:
    """From 0 to 1: how far a measurement with a declared effect really varies. A declared scale counts in full."""
    measured = next(one for one in sample.measured.columns if one.name == column.name)
    is_free = column.effect in ("increases", "decreases") and not column.effect_range and column.quantity not in SLOPES
    if not is_free or measured.kind not in ("numeric", "interval"):
        return 1.0
    values = midpoints(sample.measured.values[column.name])[sample.sloping_background].astype(float)
    full = _FULL_VARIATION_OF_HEIGHT if column.quantity == "elevation" else _FULL_VARIATION * abs(np.nanmean(values))
    spread = max(np.nanstd(values), (np.nanmax(values) - np.nanmin(values)) / 5)  # A small patch may differ greatly.
    return float(min(spread / full, 1)) if full else 1.0


def _curve(
    column: Column, values: Array, is_seabed: bool
) -> tuple[Array | tuple[float, ...], Array | tuple[float, ...]] | None:
    if column.scores:
        return _by_class(column, values)
    effect = column.effect or ("increases" if column.quantity in SLOPES else None)
    if column.effect_range and column.kind != "ordinal":  # As strong as an even spread over that range would be.
        return column.effect_range, column.direction * STRENGTH * np.sqrt(3) * np.array([-1, 1])
    if follows_slope_curve(column):
        return _SLOPE_CURVE
    ranks = np.linspace(0, 1, 129)
    knots, first = np.unique(np.quantile(values, ranks, method="nearest"), return_index=True)
    if effect is None and column.quantity in _RANK_CURVES and not is_seabed:
        return knots, np.interp(ranks[first], *_RANK_CURVES[column.quantity])
    if effect in (None, "none"):
        return None
    scale = fit_scale(column, values, "standard")
    if column.quantity == "seabed_slope":  # No angle is too steep to slide under water, so there is no cap.
        scale = replace(scale, high=None)
    return knots, column.direction * _scaled(scale.transformed(knots), scale.transformed(values))


def _by_class(column: Column, values: Array) -> tuple[Array, Array]:
    """A class without a score counts as average."""
    knots = np.arange(len(column.labels)) + (column.kind == "ordinal") if column.labels else np.unique(values)
    scores = np.array([column.scores.get(column.label_of(float(knot)), np.nan) for knot in knots])
    of_rows = scores[np.searchsorted(knots, values)]
    scored = of_rows[~np.isnan(of_rows)]
    return knots, np.nan_to_num(_scaled(scores, scored if len(scored) else np.array(list(column.scores.values()))))


def _scaled(heights: Array, of_rows: Array) -> Array:
    """Standardise; but however rare a value is, it stays within five deviations of the rest."""
    spread = max(float(of_rows.std()), float(np.nanmax(heights) - np.nanmin(heights)) / 5)
    return STRENGTH * (heights - of_rows.mean()) / (spread or 1)
