"""The units in which slopes are given."""

import re

import numpy as np

from slipmap.core.compiled import Array

_SPELLINGS = {
    "degrees": r"deg(ree)?s?\.?|°|º|grad(os)?|度",
    "%": r"%|pct|perc|per ?cent(age)?( rise)?",
    "radians": r"rad(ian)?s?",
    "m/m": r"m/m|ratio|tan(gent)?",
}
STEEPNESS_UNITS = tuple(_SPELLINGS)
STEEPEST_RATIO = 4.0
"""A slope that stays under this may be in radians or in m/m."""


def steepness_unit(text: str) -> str | None:
    """One of STEEPNESS_UNITS, however it is spelt."""
    return next((unit for unit, pattern in _SPELLINGS.items() if re.fullmatch(pattern, text.strip().casefold())), None)


def convert_slope(values: Array, given: str, wanted: str = "degrees") -> Array:
    """As float32."""
    given, wanted = str(steepness_unit(given)), str(steepness_unit(wanted))
    if given == wanted:
        return values
    rises = {"%": 100, "m/m": 1}
    exact = values.astype(float)
    angles = np.arctan(exact / rises[given]) if given in rises else np.radians(exact) if given == "degrees" else exact
    found = np.tan(angles) * rises[wanted] if wanted in rises else np.degrees(angles) if wanted == "degrees" else angles
    return found.astype(np.float32)


def steepness_unit_by_range(values: Array) -> str | None:
    highest = np.nanmax(values)
    return "degrees" if 12 < highest <= 90 else "%" if highest > 90 and np.nanmedian(values) < 150 else None
