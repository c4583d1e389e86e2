"""Unit strings as PROJ, the CF conventions and people spell them."""

import re
from functools import cache
from tokenize import TokenError
from typing import Any

from pyproj.database import get_units_map
lazy import pint

from slipmap.core.codes import Code
from slipmap.core.errors import InputError, giving
from slipmap.core.steepness import steepness_unit

_PLACEHOLDERS = ("", "-", "unknown", "unspecified", "undefined", "none", "n/a", "elevation", "height")
"""What some drivers write in place of a missing unit."""
_DATUM = r"(a\.?(m\.?)?s\.?l|s\.?[nl]\.?m|msl|navd|ngvd|ahd|a?od|lat|cd|nh?n|egm|bg[sl]|ml?lw|nap)[ _]?\d*"
_DATUM_AFFIX = re.compile(
    rf"(?<=\w)\.?[\s_(,]+((above|below|relative|ü|{_DATUM}).*|(?-i:[A-Z]{{2,}})\d*\)?$)"
    rf"|(?<=^m)(am?sl|bsl|bgl|s[nl]m|ahd|a?od)|^{_DATUM}[\s_,]+",
    re.IGNORECASE,
)
_EXPONENT = re.compile(r"(?<=[a-zA-Z])(?<!\de)(?:\^|\*\*)?(-?\d)(?!\d)")
_EXPRESSION = re.compile(r"(\d[\d.]*(e-?\d\d?)?)?([ */·]*+(%|[^\W\d]++)(\*\*-\d|\*\*\d|[²³])?)*")
"""A product of powers. Pint would evaluate any arithmetic, however long that takes."""
_SYMBOLS = {"kpa": "kPa", "mpa": "MPa", "pa": "Pa", "kn": "kN", "n": "N", "m": "m", "per": "/"}
_SYMBOLS |= dict.fromkeys(("fraction", "dimensionless", "unitless", "ratio"), "1")
_HEADING_UNIT = re.compile(
    r"(?:(?<![^\W_])(?<!\d )|(?-i:(?<=[a-z])(?=[A-Z])))"
    r"(mm|cm|km|ft|feet|fathoms?|inch|inches|[km]pa|psf|psi|pcf)"
    r"(?![^\W_])(?![ _.]?(?:[/^²³-]|(?:per|days?|d|y|yr|year|a|s|h|hr)(?![a-z])))",
    re.IGNORECASE,
)
"""A word of a heading, but not a depth such as "5 cm", nor a part of a rate."""
_BRACKETED = re.compile(r"[(\[]([^\W\d][^()\[\]]*|[%°])[)\]]")
_TARGET_UNITS = ("m", "degrees", "1", "kPa", "kN/m³", "s", "g", "mm/day", "m²/day")
_EQUIVALENCES = {
    "kPa": "gravity",
    "kN/m³": "gravity",
    "g": "gravity",
    "mm/day": "liter/kilogram",
}
"""By target unit: what turns a mass into its weight, a coefficient into an acceleration, or rain's mass into depth."""


def is_unit_declared(units: str | None) -> bool:
    text = (units or "").strip().casefold()
    return text not in _PLACEHOLDERS and not re.fullmatch(_DATUM, text)


def parse_heading_units(heading: str) -> str:
    """Return the units that a column's `heading` gives, as "depth_ft" and "cohesion (kN/m2)" do, or else ""."""
    bracketed = _BRACKETED.findall(heading)
    for text in bracketed:
        if any(get_conversion_factor(text, target) for target in _TARGET_UNITS):
            return text
    words = _BRACKETED.sub("", heading).strip()
    if match := _HEADING_UNIT.search(words) or re.search(r"(?<=[ _])(m)$", words):
        return match[1]
    return next((text for text in bracketed if _HEADING_UNIT.search(text)), "")  # Unlike a remark, it will be refused.


@cache
def get_conversion_factor(source: str, target: str) -> float | None:
    """Return how many `target` units one `source` unit is, or None if it is unknown or of another dimension."""
    if target == "m" and (metres := _get_proj_lengths().get(_normalize_length_name(source))):
        return metres
    bare_units = _DATUM_AFFIX.sub("", source.strip().removeprefix("[").removesuffix("]")).replace(" a day", "/day")
    if bare_units != source:
        return get_conversion_factor(bare_units, target)
    if source == target:
        return 1.0
    if target == "degrees":  # Pint takes angles for dimensionless, and would convert a percentage.
        return {"degrees": 1.0, "radians": 57.29577951308232}.get(
            steepness_unit(re.sub("^(arc|angular)_", "", source)) or ""
        )
    return _convert_with_pint(source, target)


def require_conversion_factor(source: str, target: str, layer_name: str, quantity: str) -> float:
    """Return `get_conversion_factor`, or 1 if `source` declares nothing. Raise InputError for an unknown unit."""
    if not is_unit_declared(source):
        return 1.0
    if (factor := get_conversion_factor(source, target)) is None:
        raise InputError(
            f"{layer_name} is declared to be in '{source}', which is not a known unit of {quantity}. If it is the "
            f"right layer, give its unit: {giving(layer_name, 'units', 'UNIT')}, where UNIT converts to {target}.",
            Code.INVALID_VALUE,
            "units",
        )
    return factor


def is_same_unit(first: str, second: str) -> bool:
    """Return whether two strings spell one unit."""
    keys = [steepness_unit(units) or "".join(units.casefold().split()) for units in (first, second)]
    if keys[0] == keys[1] or any(map(steepness_unit, (first, second))):
        return keys[0] == keys[1]
    metres = [get_conversion_factor(units, "m") for units in (first, second)]
    ratio = metres[0] / metres[1] if metres[0] and metres[1] else get_conversion_factor(first, second)
    return ratio is not None and abs(ratio - 1) < 1e-4


def _normalize_length_name(name: str) -> str:
    key = re.sub(r"[\s_-]+", " ", name.casefold()).strip(" .").replace("feet", "foot").replace("meter", "metre")
    return re.sub(r"(?<=[a-z]{4})s$|^(international|intl) ", "", key)


@cache
def _get_proj_lengths() -> dict[str, float]:
    units = get_units_map(category="linear").values()
    lengths = {name: unit.conv_factor for unit in units for name in (unit.name, unit.proj_short_name) if name}
    lengths |= dict.fromkeys(
        ("ftUS", "foot_US", "US foot", "survey foot", "usft", "ft (US)"), lengths["US survey foot"]
    )
    lengths |= dict.fromkeys(("metro", "mètre", "metri", "米", "м"), 1.0)
    lengths["fm"] = lengths["fathom"]
    lengths |= dict.fromkeys(("decimeter", "dm"), 0.1)  # PROJ's database has 0.01 for these.
    return {_normalize_length_name(name): metres for name, metres in lengths.items()}


@cache
def _get_registry() -> Any:
    registry: Any = pint.UnitRegistry()
    for definition in ("psf = lbf / ft**2", "ksf = 1000 * psf", "pcf = lbf / ft**3"):
        registry.define(definition)
    return registry


def _convert_with_pint(source: str, target: str) -> float | None:
    def normalize_symbol(match: re.Match[str]) -> str:
        symbol = match[0].casefold()
        if symbol == "g" and target == "g":
            return "gravity"
        return "mPa" if match[0] == "mPa" else _SYMBOLS.get(symbol, symbol if len(symbol) > 3 else match[0])

    # CF writes "kg.m-2", where Pint needs "kg*m**-2".
    expressions = [
        _EXPONENT.sub(r"**\1", re.sub(r"[^\W\d²³]+", normalize_symbol, re.sub(r"\.(?=[a-zA-Z])", "*", units)))
        for units in (source, target)
    ]
    if not all(map(_EXPRESSION.fullmatch, expressions)):
        return None
    registry = _get_registry()
    try:
        ratio = registry.Quantity(expressions[0]) / registry.Quantity(expressions[1])
    except pint.PintError, TokenError, ValueError, AssertionError:
        return None
    candidates = ratio, ratio * registry.Quantity(_EQUIVALENCES.get(target, "1"))
    return next((float(candidate.m_as("")) for candidate in candidates if candidate.dimensionless), None) or None
