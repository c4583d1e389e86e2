"""Places and chainages, as people type and paste them."""

import re
from contextlib import suppress
from urllib.parse import unquote

import numpy as np
from pyproj import CRS, Transformer

from slipmap.core.codes import Code
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError
from slipmap.core.grid import Grid
from slipmap.io.crs import could_be_degrees, mover, report_unknown_shift
from slipmap.io.table.numerals import parse_angle, parse_number

WGS84 = CRS.from_epsg(4326)
_DECIMAL = r"-?\d+(?:\.\d+)?"
_IN_A_LINK = (
    rf"!3d({_DECIMAL})!4d({_DECIMAL})",
    rf"mlat=({_DECIMAL})&mlon=({_DECIMAL})",
    rf"(?:[?&](?:q|query|ll)=|geo:)({_DECIMAL}),\+?({_DECIMAL})",
)
_MIDDLE_OF_A_VIEW = re.compile(rf"(?:@|map=[\d.]+/)({_DECIMAL})[,/]({_DECIMAL})")
_AXIS = re.compile(
    r"\b(?:(lat(?:itude)?|y|northing)|lon(?:g|gitude)?|lng|x|easting)(?![a-z])\.?\s*[=:]?", re.IGNORECASE
)
_SEPARATORS = (r"[;\t/]", r",\s+|\s+,", r"(?<=[NSEW])[\s,]*(?=[-\d])", r"(?<=[^A-Z])[\s,]*(?=[NSEW]\s*\d)", r"\s+", ",")


def place_on(grid: Grid, text: str) -> tuple[float, float]:
    """x and y in the grid's CRS, from those or from latitude and longitude."""
    (first, second), is_y_first = _pair(text)
    readings: dict[bool, tuple[float, float]] = {}
    for is_swapped in (False, True) if is_y_first is None else (is_y_first,):
        x, y = np.array([[second], [first]] if is_swapped else [[first], [second]])
        is_in_degrees = grid.crs and could_be_degrees(x, y) and (grid.is_geographic or not _is_on(grid, x, y))
        if is_in_degrees and (not grid.is_geographic or is_swapped):
            report_unknown_shift(f"'{text}'", WGS84, grid)
        x, y = mover(WGS84 if is_in_degrees and (is_swapped or not grid.is_geographic) else None, grid)(x, y)
        readings[is_swapped] = float(x[0]), float(y[0])
    on_the_map = {order: one for order, one in readings.items() if _is_on(grid, *np.array(one)[:, None])}
    if len(set(on_the_map.values())) > 1 and could_be_degrees(np.array(first), np.array(second)) and grid.crs:
        raise InputError(
            f"'{text}' is on the map whichever is the latitude. Say which, as in 'lat {first:g} lon {second:g}'.",
            Code.AMBIGUOUS_INPUT,
            "at",
        )
    usual = is_y_first if is_y_first is not None else bool(grid.crs) and abs(first) <= 90 and abs(second) <= 360
    if usual not in on_the_map and on_the_map:
        order = "longitude" if usual else "y"
        report(Code.ASSUMED_CRS, f"'{text}' was read with its {order} first, which puts it on the map.", "at")
        return on_the_map[not usual]
    return readings[usual]


def in_both_forms(grid: Grid, x: float, y: float) -> str:
    on_the_map = f"x {x:.1f}, y {y:.1f}"
    if grid.crs is None:
        return on_the_map
    lon, lat = Transformer.from_crs(grid.crs.to_2d(), WGS84, always_xy=True).transform(x, y)
    return f"{on_the_map}; " * (not grid.is_geographic) + f"latitude {lat:.6f}, longitude {lon:.6f}"


def _is_on(grid: Grid, x: np.ndarray, y: np.ndarray) -> bool:
    return bool(grid.window.holds(*grid.to_position(x, y))[0])


def _pair(text: str) -> tuple[list[float], bool | None]:
    """Two numbers, and whether the first is y or the latitude; None if the text does not say."""
    for pattern in _IN_A_LINK:
        if found := re.search(pattern, unquote(text)):
            return [float(one) for one in found.groups()], True
    if view := _MIDDLE_OF_A_VIEW.search(text):
        raise InputError(
            f"That link has no pin, and only says that the view is centred on {view[1]}, {view[2]}. Give those numbers "
            "if you mean them, or else the link or the coordinates of a pin.",
            Code.AMBIGUOUS_INPUT,
            "at",
        )
    rest = re.sub(r"^POINT|[()\[\]]", "", text.strip().upper().replace("\uff0c", ",")).strip()
    rest = re.sub(r"(?<=\d)\s*M(?=\s*(?:[EN,;]|$))", "", rest)  # As in "347064 mE".
    labels = [found[1] is not None for found in _AXIS.finditer(rest)]
    splits = [_AXIS.split(rest)[2::2]] if len(labels) == 2 else [re.split(one, rest) for one in _SEPARATORS]
    words = rest.split()
    splits += [[" ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])]] * (len(words) in (4, 6))
    for halves in ([one.strip(" ,;") for one in split] for split in splits if len(split) == 2):
        with suppress(ValueError):
            numbers = [_coordinate(half) for half in halves]
            if max(map(abs, numbers)) > 360:  # Then neither is in degrees, and a comma may part the thousands.
                numbers = [
                    _coordinate(re.sub(r"(?<![\d.,])(\d{1,3}),(\d{3})(?![\d,])", r"\1\2", half)) for half in halves
                ]
            sides = [side[0] in "NS" if (side := re.search("[NSEW]", half)) else None for half in halves]
            first, second = labels if len(labels) == 2 else sides
            if first is not None and first == second:
                break
            is_y_first = first if first is not None else None if second is None else not second
            return numbers, False if text.strip().upper().startswith("POINT") else is_y_first
    raise InputError(
        f"'{text[:80]}' is not a place. Give x and y in the map's CRS, as in '347064, 3845234', or latitude and "
        """longitude, as in '34.55, 73.35' or 34°33'N 73°21'E.""",
        Code.INVALID_VALUE,
        "at",
    )


def _coordinate(text: str) -> float:
    if re.fullmatch(r"-?\d{1,3}(,\d{3}){2,}(\.\d+)?|-?\d{1,3},\d{3}\.\d+|-?([4-9]\d|3[7-9])\d,\d{3}", text):
        return parse_number(text, ".")  # Too large for degrees, so the commas part the thousands.
    is_spaced = re.fullmatch(r"-?\d{1,3}(\s\d{3})+([.,]\d+)?", text)  # Minutes would have two digits.
    return parse_angle(re.sub(r"\s", "", text) if is_spaced else text)


def chainage_in_metres(text: str, is_in_km: bool = False) -> float:
    """From 12500, 12+500, 12.5 km or KP 12.5. It raises a ValueError for anything else."""
    found = re.fullmatch(
        r"(kp|pk|km|k|ch|sta)?[\s.:]*(-?[\d.,]+)\s*(?:\+\s*(\d{3}(?:[.,]\d+)?))?\s*(k?m)?", text.lower()
    )
    if not found:
        raise ValueError(text)
    before, number, more, unit = found.groups()
    if more:
        return int(number) * 1000 + parse_number(more, "," if "," in more else ".") * (-1 if "-" in number else 1)
    is_in_km = unit == "km" or (not unit and (is_in_km or before in ("kp", "pk", "km", "k")))
    return parse_number(number, "," if is_in_km and "." not in number else None) * (1000 if is_in_km else 1)
