"""Ordered levels: where each begins, and what it means."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slipmap.core.columns import Values
from slipmap.core.compiled import Array
from slipmap.core.errors import find_name, listing
from slipmap.models.slope_scale import SlopeScale

_NAMES = {
    1: ("undivided",),
    2: ("low", "high"),
    3: ("low", "moderate", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "moderate", "high", "very high"),
}


@dataclass(frozen=True)
class Levels:
    breaks: tuple[float, ...]
    """Where the second and later levels begin: scores or, with a `scale`, degrees."""
    rule: str = "pam"
    """A value of `levels_by`."""
    is_by_area: bool = False
    """Whether the shares are of the landslides' area, and not of their number."""
    shares: tuple[float, ...] = ()
    """What each level was expected to hold, of the landslides or of the area, if the rule goes by that."""
    scale: SlopeScale | None = None
    relative_to: tuple[str, ...] = ()
    """The factors that have no fixed scale, and so kept a map without landslides from having one."""
    given_names: tuple[str, ...] = ()
    given_colours: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        return len(self.breaks) + 1

    @property
    def usual_names(self) -> tuple[str, ...]:
        return _NAMES.get(self.count) or tuple(f"{level} of {self.count}" for level in range(1, self.count + 1))

    @property
    def names(self) -> tuple[str, ...]:
        return self.given_names or tuple(name + " (relative)" * bool(self.relative_to) for name in self.usual_names)

    @property
    def is_relative(self) -> bool:
        """Whether the same ground could get another level on a map of another extent, for no better reason."""
        return self.rule in ("pam", "area") or bool(self.relative_to)

    @property
    def _measure(self) -> str:
        return "landslide area" if self.is_by_area else "landslides"

    @property
    def meanings(self) -> tuple[str, ...]:
        """A few words on each level, for a legend."""
        if self.rule == "landslides":
            return tuple(f"{share_text(share)} of {self._measure} expected" for share in self.shares)
        if self.rule == "area":
            return tuple(f"{share_text(share)} of the area" for share in self.shares)
        if self.is_relative:
            return ("relative to the area",) * self.count
        ends = [f"{round(one, 2):g}°" if self.scale else f"{one:g}" for one in self.breaks]
        spans = (f"under {ends[0]}", *(f"{low} to {high}" for low, high in pairwise(ends)), f"from {ends[-1]}")
        measure = "score" if self.scale is None else "equivalent slope" if self.scale.factors else "slope"
        floor = self.scale and self.scale.floor
        liquefied = dict(zip(floor.heights.tolist(), floor.knots.tolist())) if floor else {}
        others = (f", or liquefied to {liquefied[one]:g} m" if one in liquefied else "" for one in (None, *self.breaks))
        return tuple(f"{measure} {span}{other}" for span, other in zip(spans, others))

    @property
    def basis(self) -> str:
        """A sentence on what the levels stand on."""
        if self.relative_to and not self.scale:
            return "Levels are relative to this area, since there is no fixed scale without a slope in degrees."
        if self.relative_to:
            return (
                f"Levels are relative to this area, since there is no fixed scale for {listing(self.relative_to, 3)}."
            )
        if self.is_relative:
            return (
                "Levels are relative to this area: they divide its scores, and cannot be compared with another map's."
            )
        if self.scale:
            effects = " and the declared effects" * bool(self.scale.factors)
            effects += " and the depth of liquefaction" * bool(self.scale.liquefaction)
            effects += ", for the seabed" * self.scale.is_seabed + ", for weak ground" * self.scale.is_for_weak_ground
            return f"Levels stand on a fixed scale of slope{effects}, whatever else is on the map."
        if self.rule == "score":
            return "Levels are cut at the scores that were given."
        return f"Levels go by the share of {self._measure} that each is expected to hold."

    def of(self, scores: Array, values: Values | None = None) -> Array:
        """Levels from 1, and 0 where the score is NaN. A fixed scale needs the rows' factors as `values`."""
        graded = scores
        if self.scale:
            assert values is not None
            # Ground of unknown slope must not read as low.
            graded = np.nan_to_num(self.scale.degrees(values), nan=self.breaks[self.count // 2 - 1])
            graded[np.isnan(scores)] = np.nan
        levels = (~np.isnan(graded)).astype(np.uint8)
        for limit in self.breaks:
            levels += graded >= np.float32(limit)
        return levels

    def typical_logs(self) -> Array:
        """The log of a score in the middle of each level."""
        breaks = np.log(self.breaks or [1.0])
        step = (np.ptp(breaks) / (len(breaks) - 1) if len(breaks) > 1 else 0) or 1.0
        ends = np.r_[breaks[0] - step, breaks, breaks[-1] + step]
        return (ends[1:] + ends[:-1]) / 2

    def numbered(self, level: int | str) -> int:
        """A level's number, given that or its name."""
        names = [*self.names, *map(str, range(1, self.count + 1)), *self.usual_names]
        return names.index(find_name(str(level), list(dict.fromkeys(names)), "The map has no level")) % self.count + 1

    def is_high(self, levels: Array) -> Array:
        """Whether levels lie above the middle: "high" or "very high"."""
        return levels > (self.count + 1) / 2


def share_text(share: float) -> str:
    return f"{share:.1%}" if 0.0005 < min(share, 1 - share) < 0.0095 else f"{share:.0%}"
