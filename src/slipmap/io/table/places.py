"""Where a table's rows are: two columns of coordinates, known by their names or their values, or one of shapes."""

import re
from itertools import pairwise

import numpy as np
import shapely

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, giving, listing
from slipmap.io.table.numerals import is_blank
from slipmap.io.table.table import Table, spread_sample

_X_NAMES = ("x", "easting", "east", "lon", "long", "longitude", "lng", "longitud", "rechtswert", "经度")
_Y_NAMES = ("y", "northing", "north", "lat", "latitude", "latitud", "hochwert", "纬度")
_COORDINATE_WORDS = {
    *("point", "coord", "coordinate", "utm", "wgs84", "dd", "deg", "m", "decimal", "centroid", "proj", "s")
}
_SHORT_NAMES = {"e": "east", "n": "north", "x1": "x", "x2": "y"}
"""As in UTM_E, and in R's coords.x1."""
_IN_DEGREES = (("longitud", "latitud"), ("long", "lat"), ("lon", "lat"), ("lng", "lat"))
_OTHER_AXES = (("east", "north"), ("x", "y"), ("e", "n"))
_SHAPE = re.compile(
    r"(?P<wkt>(SRID=\d+;\s*)?(MULTI)?(POINT|LINESTRING|POLYGON|GEOMETRYCOLLECTION)\s*[ZM]*\s*(\(|EMPTY))"
    r'|(?P<geojson>\{.*"(coordinates|geometries)")|(?P<wkb>0[01][0-9A-F]{40,}$)'
    r"|(?P<pair>\(?-?\d+\.\d+\s*[,; ]\s*-?\d+\.\d+\)?$)",
    re.IGNORECASE | re.DOTALL,
)

type Pair = tuple[str, str]


def coordinate_pair(table: Table) -> Pair | None:
    """The columns that hold x and y."""
    if table.layer.x and table.layer.y:
        return table.find(table.layer.x), table.find(table.layer.y)
    if pair := next(zip(_named(table, _X_NAMES), _named(table, _Y_NAMES)), None):
        return pair
    return next(iter(_alike(table) or ([] if shape_column(table) else _unnamed(table))), None)


def guessed_pair(table: Table) -> Pair | None:
    """The same, if only their values say so."""
    pair = coordinate_pair(table)
    return None if table.layer.x or _named(table, _X_NAMES) or _alike(table) else pair


def has_places(table: Table) -> bool:
    return bool(coordinate_pair(table) or shape_column(table))


def coordinate_columns(table: Table) -> list[str]:
    """Every column that says where a row is, used or not, and under whatever name."""
    pair, shapes = coordinate_pair(table), shape_column(table)
    found = [*(pair or ()), *_named(table, _X_NAMES + _Y_NAMES), *(name for one in _alike(table) for name in one)]
    copies = [name for name in table.columns if pair and name not in found and _follows(name, pair, table)]
    return list(dict.fromkeys(found + copies + ([shapes] if shapes else [])))


def coordinates(table: Table) -> tuple[Array, Array]:
    """Each row's x and y, with NaN where it has none. A shape is at a point within it."""
    if (pair := coordinate_pair(table)) is None:
        points = shapely.point_on_surface(shapes(table)[0])
        points[shapely.is_empty(points)] = None
        return shapely.get_x(points), shapely.get_y(points)
    if not (table.layer.x or _named(table, _X_NAMES)):
        report(Code.ASSUMED_PART, f"{table.layer.name}: {listing(pair)} were taken for x and y.", "x")
    return table.numbers(pair[0], may_be_angles=True), table.numbers(pair[1], may_be_angles=True)


def shape_column(table: Table) -> str | None:
    """The first column that holds WKT, GeoJSON, WKB or pairs of numbers."""
    for name, column in table.columns.items():
        texts = [text for text in spread_sample(column)[::7] if not is_blank(text)] if column.dtype == object else []
        if texts and sum(bool(_SHAPE.match(text)) for text in texts) > len(texts) / 2:
            return name
    return None


def shapes(table: Table) -> tuple[Array, str | None]:
    """Each row's geometry or None, and the CRS if the shapes name one."""
    if (name := shape_column(table)) is None:
        x, y = (giving(table.layer.name, key, key.upper()) for key in "xy")
        raise InputError(
            f"{table.layer.name} has no columns of coordinates among {listing(table.columns)}. Each row must be one "
            f"place or record. Call them x and y, or lon and lat, or name them: {x} {y}.",
            Code.MISSING_SETTING,
            "x",
        )
    texts = table.columns[name]
    found = np.array([None if is_blank(text) else _shape(text, name, table) for text in texts], object)
    codes = {int(code[1]) for text in texts if (code := re.match(r"SRID=(\d+)", text, re.IGNORECASE))}
    if len(codes := (codes | set(shapely.get_srid(found).tolist())) - {0, -1}) > 1:
        message = (
            f"The shapes of {table.layer.name} are in several CRSs: {listing(sorted(codes))}. Convert them to one."
        )
        raise InputError(message, Code.BAD_CRS)
    return found, f"EPSG:{codes.pop()}" if codes else None


def _shape(text: str, name: str, table: Table) -> shapely.Geometry:
    found, shape = _SHAPE.match(text), None
    if found and found["pair"]:
        shape = shapely.Point(*map(float, re.findall(r"-?[\d.]+", text)))
    elif found and found["wkt"]:
        shape = shapely.from_wkt(text.rpartition(";")[2], on_invalid="fix")
    elif found:
        shape = (shapely.from_geojson if found["geojson"] else shapely.from_wkb)(text, on_invalid="ignore")
    if shape is None:
        message = f"{table.place_of(name, text)} is not a shape in WKT or GeoJSON. Correct it, or leave it empty."
        raise InputError(message, Code.INVALID_VALUE)
    return shape


def _named(table: Table, usual: tuple[str, ...]) -> list[str]:
    """The columns whose names say nothing but one of these, best first."""
    ranks = {}
    for name in table.columns:
        words = set(re.findall(r"[^\W_]+", re.sub(r"[(\[].*|coord(?!i)", " ", name.casefold()))) - _COORDINATE_WORDS
        words = {_SHORT_NAMES.get(word, word) for word in words} if len(name) > 2 else words
        is_yes_or_no = words == {"y"} and len(table) > 10 and set(table.glimpse(name).tolist()) in ({0, 1}, {-1, 1})
        if words and words <= set(usual) and not is_yes_or_no:
            ranks[name] = max(map(usual.index, words))
    return sorted(ranks, key=ranks.__getitem__)


def _alike(table: Table) -> list[Pair]:
    """Columns whose names differ only in the axis, as UTMX and UTMY do, and whose values can be places."""
    names, pairs = {name.casefold(): name for name in table.columns}, []
    for folded, name in names.items():
        for across, up in _IN_DEGREES + _OTHER_AXES:
            for found in re.finditer(across, folded):
                before, after = folded[: found.start()], folded[found.end() :]
                if other := names.get(before + up + after):
                    x, y = table.glimpse(name), table.glimpse(other)
                    is_plain = across == "x" and not re.search(r"[^\W\d_]", before + after)
                    is_named = is_plain or ((across, up) in _IN_DEGREES and _are_within_degrees(x, y))
                    pairs += [(name, other)] * (is_named or _are_far_from_zero(x, y))
    return list(dict.fromkeys(pairs))


def _unnamed(table: Table) -> list[Pair]:
    """Neighbouring columns whose values alone show them to be places. Which is x, the map decides."""
    return [(x, y) for x, y in pairwise(table.columns) if _are_far_from_zero(table.glimpse(x), table.glimpse(y), True)]


def _are_within_degrees(x: Array, y: Array) -> bool:
    known = np.isfinite(x + y)
    return bool(known.any() and np.median(np.abs(x[known])) <= 360 and np.median(np.abs(y[known])) <= 180)


def _are_far_from_zero(x: Array, y: Array, strictly: bool = False) -> bool:
    """Coordinates are large beside their spread, seldom repeat together, and vary apart. Measurements rarely do."""
    pairs = np.array([x, y])[:, np.isfinite(x + y)]
    if pairs.shape[1] < (10 if strictly else 3) or not np.all(pairs.std(axis=1) > 0):
        return False
    size = np.abs(np.median(pairs, axis=1))
    spread = np.median(np.abs(np.abs(pairs).T - size), axis=0) / np.maximum(size, 1e-9)
    if size.max() <= 180 and size.min() <= 90:
        has_digits = np.mean(np.abs(pairs * 100 - np.round(pairs * 100)) > 1e-3) > 0.5
        is_narrow = spread.max() < 0.01 and (spread * size).max() < 0.1 if strictly else spread.min() < 0.02
        return bool(has_digits and is_narrow)
    is_large = (
        size.min() > (1e5 if strictly else 1e4) and size.max() < 5e7 and spread.max() < (0.1 if strictly else 0.3)
    )
    return bool(is_large and not (strictly and abs(np.corrcoef(pairs)[0, 1]) > 0.999))


def _follows(name: str, pair: Pair, table: Table) -> bool:
    """Whether a column repeats a coordinate, or is one in another CRS."""
    rows = np.array([table.glimpse(one) for one in (name, *pair)])
    values, x, y = rows[:, np.isfinite(rows).all(axis=0)]
    if len(values) < 10 or values.std() == 0:
        return False
    if any(np.abs(values - axis).max() <= 0.01 * axis.std() for axis in (x, y)):
        return True
    design = np.column_stack([x - x.mean(), y - y.mean()])
    gradient = np.linalg.lstsq(design, values - values.mean())[0]
    rest, size = (values - values.mean() - design @ gradient).std(), abs(values.mean())
    is_in_km = abs(np.hypot(*gradient) - 1e-3) < 1e-4
    if not np.any(values % 1):  # Whole kilometres, or the rows and columns of a grid, which rounding moves by 0.29.
        is_index = (is_in_km or values.min() < 0.2 * values.max()) and len(np.unique(values)) > 5
        if is_index and rest < max(0.01 * values.std(), min(0.31, values.std() / 3)):
            return True
    is_like_one = size > 1e5 or (size <= 180 and values.std() < 0.02 * size) or is_in_km
    return bool(rest < 0.01 * values.std() and is_like_one)
