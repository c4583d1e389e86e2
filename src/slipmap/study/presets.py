"""Each paper's settings, as defaults that the user's own settings override."""

import re
from dataclasses import dataclass, field
from math import degrees
from typing import Any

_LANDFORM = ("profile_curvature", "plan_curvature", "position_index", "relief")


@dataclass(frozen=True)
class Preset:
    model: dict[str, Any] = field(default_factory=dict)
    """Defaults for the [model] section."""
    terrain: tuple[str, ...] = ("elevation", "slope", "aspect", *_LANDFORM)
    """The factors that are derived from a DEM."""
    seabed: tuple[str, ...] = ("depth", "slope", "aspect", *_LANDFORM)
    """The factors that are derived from bathymetry."""
    clusters: int | None = None
    """Kept apart from `model`, because a default count shrinks to fit the data and a given one does not."""
    levels: int = 5
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Defaults for factors, by a pattern for their names."""

    def table_of(self, name: str) -> dict[str, Any] | None:
        words = "_".join(re.findall(r"[a-z0-9]+", re.sub(r"\(.*", "", name.casefold())))
        return next((table for pattern, table in self.tables.items() if re.fullmatch(pattern, words)), None)


_METRES = ("m", "m|met(re|er)s?")
"""A unit's name, and a pattern for the letters in its spellings."""
_DEPTHS = ("under 5 m", "5 to 10 m", "10 to 15 m", "over 15 m")
_SEDIMENTS = ("silty sand", "silt", "silty clay", "clay")

# The classes are the paper's. The weights and directions are a reconstruction of how it labels its clusters.
_DELTA: dict[str, dict[str, Any]] = {
    "liquefaction(_depth)?(_m)?": {
        "breaks": (0.5, 2.0, 4.0),
        "units": _METRES,
        "labels": ("under 0.5 m", "0.5 to 2 m", "2 to 4 m", "over 4 m"),
        "effect": "increases",
        "weight": 3.0,
    },
    "wave_height(_m)?|waves?": {
        "breaks": (2.5, 4.0),
        "units": _METRES,
        "labels": ("under 2.5 m", "2.5 to 4 m", "over 4 m"),
        "effect": "increases",
        "weight": 2.0,
    },
    "(soil_)?strength(_kpa)?": {
        "breaks": (50.0, 80.0, 110.0),
        "units": ("kPa", "kpa|knm"),
        "labels": ("under 50 kPa", "50 to 80 kPa", "80 to 110 kPa", "over 110 kPa"),
        "effect": "decreases",
        "weight": 2.0,
    },
    "(water_)?depth(_m)?": {
        "breaks": (5.0, 10.0, 15.0),
        "units": _METRES,
        "labels": _DEPTHS,
        "scores": dict(zip(_DEPTHS, (2.0, 4.0, 3.0, 1.0))),
        "weight": 2.0,
    },
    "sediment(_type)?": {"labels": _SEDIMENTS, "scores": dict(zip(_SEDIMENTS, (3.0, 4.0, 2.0, 1.0))), "weight": 1.0},
    "erosion(_rate)?": {
        "breaks": (0.02, 0.05, 0.1),
        "units": ("m a year", "m(a|y|yr|year)?"),
        "labels": ("under 0.02 m a year", "0.02 to 0.05 m a year", "0.05 to 0.1 m a year", "over 0.1 m a year"),
        "effect": "increases",
        "weight": 1.0,
    },
    "(bottom_)?current(_velocity|_speed)?": {
        "breaks": (0.5, 1.0),
        "units": ("m/s", "ms"),
        "labels": ("under 0.5 m/s", "0.5 to 1 m/s", "over 1 m/s"),
        "effect": "increases",
        "weight": 1.0,
    },
    "slope(_angle)?": {
        "breaks": tuple(round(degrees(1 / run), 7) for run in (2000, 1000, 500)),
        "units": ("degrees", "deg(rees?)?|°"),
        "labels": ("under 1:2000", "1:2000 to 1:1000", "1:1000 to 1:500", "over 1:500"),
        "effect": "increases",
        "weight": 0.5,
    },
    "engineering|structures": {
        "breaks": (0.0, 500.0, 1500.0),
        "units": _METRES,
        "labels": ("on a structure", "within 500 m", "within 1,500 m", "beyond 1,500 m"),
        "effect": "decreases",
        "weight": 0.5,
    },
}

NO_PRESET = Preset()

PRESETS = {
    "ocure-pam": Preset(
        model={"method": "ocure", "scaling": "maximum", "density": "raw", "level_scale": "raw", "drop_collinear": True},
        terrain=("elevation", "slope", "aspect", "profile_curvature"),
        seabed=("depth", "slope", "aspect", "profile_curvature"),
        clusters=485,
    ),
    "submarine": Preset(
        model={
            "method": "spectral",
            "scaling": "none",
            "gamma": 1.0,
            "linkage": "average",
            "metric": "manhattan",
            "sweep": True,
        },
        seabed=("depth", "slope"),
        clusters=4,
        levels=4,
        tables=_DELTA,
    ),
}
