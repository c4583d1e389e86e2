"""Which classes of sediment waves can liquefy, by their names."""

import re

_LIQUEFIES = re.compile(r"(sand|silt)s?|loess")
_HOLDS = re.compile(
    r"(clay|gravel|pebble|granule|cobble|boulder|shell|peat|till|marl)s?|shingle|diamict\w*|reef|coral|hardground"
    r"|\w*rocks?|\w*stones?|outcrops?|shale|chalk|granite|basalt|gneiss|schist"
)
_MUD = re.compile(r"muds?|oozes?")
_LESSER_PART = re.compile(r"\(.*?\)|\b(with|over|on|overlying)\b.*")
_FOLK_CODE = re.compile(r"(\(g\)|g)?(?P<lesser>[mszc]{0,2})(?P<main>[GSMZC])")
_UNIFIED_CODES = {
    **dict.fromkeys(("SW", "SP", "SM", "SC", "ML", "SW-SM", "SP-SM", "SW-SC", "SP-SC", "SC-SM", "CL-ML"), True),
    **dict.fromkeys(("GW", "GP", "GM", "GC", "CL", "CI", "CH", "MH", "OH", "OL", "PT", "Pt"), False),
}


def can_liquefy(name: str) -> bool | None:
    """None if the name does not say. It goes by the main soil, and a mixture can if any of its main soils can.

    Sand and silt can. Clay and rock are too cohesive, and gravel drains between two waves. Mud can only if it is sandy
    or silty.
    """
    if code := _FOLK_CODE.fullmatch(name.strip()):
        return code["main"] in "SZ" or (code["main"] == "M" and "s" in code["lesser"])
    if name.strip() in _UNIFIED_CODES:
        return _UNIFIED_CODES[name.strip()]
    found: set[bool | None] = set()
    for member in re.split(r"\b(?:and|or)\b|[/&;+]", _LESSER_PART.sub("", name.casefold())):
        # A part such as "soft" in "soft to firm clay" names no soil, and need not.
        soils = {_main_soil(re.findall(r"[a-z]+", part), member) for part in re.split(r"\bto\b|[-,]", member)}
        found |= soils - {None} or {None}
    return True if True in found else None if None in found else False


def _main_soil(words: list[str], context: str) -> bool | None:
    for word in reversed(words):
        if _MUD.fullmatch(word):
            return "sandy" in context or "silty" in context
        if _LIQUEFIES.fullmatch(word) or _HOLDS.fullmatch(word):
            return bool(_LIQUEFIES.fullmatch(word))
    return None
