"""The study of a map that is to be validated, and the order of its named classes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from pyproj import Transformer

from slipmap.core.codes import Code
from slipmap.core.diagnostics import collecting
from slipmap.core.errors import InputError, find_name, giving, listing
from slipmap.core.spelling import label_key
from slipmap.io.formats import files_of, format_of, require_layer
from slipmap.io.raster.attribute_table import class_names
from slipmap.io.vector.files import read_vector
from slipmap.io.vector.geometry import dimension_of
from slipmap.study.layers import Layer, LayerInput
from slipmap.study.schema import Study

_MIN_CELLS_ACROSS, _MAX_CELLS_ACROSS = 2000, 20_000
_CELLS_PER_POLYGON_WIDTH = 20
_RESULT_MAPS = ("susceptibility.tif", "reach.tif", "score.tif")
_LEVEL_WORDS = (
    r"none|nil|no|null|negligible|nul[ao]|keine?",
    r"low|baj[ao]|baix[ao]|bass[ao]|faible|gering|niedrig|低",
    r"moderate|medium|m[eé]di[ao]|moderad[ao]|moderat[ao]|moyen(ne)?|modérée?|mittel|中",
    r"high|alt[ao]|elevat[ao]|fort|forte|élevée?|hoch|高",
    r"extreme|severe",
)
_INTENSIFIER = r"very|extremely|muy|muito|molto|très|sehr|极|很"
_FILLER = r"\d+|landslide|susceptibility|hazard|risk|zone|class|level|易发区?"


def make_validation_study(
    susceptibility: LayerInput,
    inventory: LayerInput,
    mask: LayerInput,
    dem: LayerInput,
    fills_gaps: bool,
    **others: Any,
) -> Study:
    """Return a study whose one factor, "map", is the map. If it `fills_gaps`, they do not bound the tested area."""
    if inventory is None:
        raise InputError(
            "There are no landslides to test the map on. Give --inventory.", Code.MISSING_SETTING, "inventory"
        )
    study = Study(
        factors={"map": {"path": susceptibility, "trust": True}},
        terrain=[] if dem is None else ["slope"],
        inventory=inventory,
        mask=mask,
        dem=dem,
        output={"report": False},
        **others,
    )
    require_layer(layer := study.factors["map"].layers[0])
    role = "reference" if fills_gaps else "factor"
    if format_of(layer) == "raster":
        kind = "categorical" if _has_class_names(layer) else "ordinal"
        return study.with_changes(factors={"map": {"kind": kind, "role": role}})
    with collecting():  # The run reads the layer again, and gives its notes then.
        polygons = read_vector(layer) if format_of(layer) == "vector" else None
    if polygons is None or not len(polygons[0]) or dimension_of(polygons[0]) < 2:
        raise InputError(
            f"{layer.name} is not a raster or a layer of polygons. To test on a table, map it with --label.",
            Code.UNREADABLE_INPUT,
        )
    field = polygons[3]
    has_area = bool(study.dem or study.mask)
    if not has_area and (fills_gaps or not field):
        raise InputError(
            f"To count the ground outside the polygons of {layer.name} as the lowest level, the tested area is needed: "
            "give --dem or --mask."
            + f" To test the polygons alone, give their field: {layer.name}#FIELD."
            * (not field),
            Code.MISSING_SETTING,
            "mask",
        )
    # An effect makes whole numbers amounts, and a reference may have gaps in the tested area.
    changes: dict[str, Any] = {"factors": {"map": {"effect": "increases", "role": "reference" if has_area else role}}}
    if not study.dem and not (study.mask and format_of(study.mask) == "raster"):
        regions = study.mask, study.inventory.surveyed if study.inventory else None
        vectors = [region for region in regions if isinstance(region, Layer) and format_of(region) == "vector"]
        changes["grid"] = _make_grid_settings(layer, vectors[0] if vectors else layer)
    return study.with_changes(**changes)


def _make_grid_settings(map_layer: Layer, area_layer: Layer) -> dict[str, Any]:
    """Return a grid over the polygons of `area_layer`, fine enough for those of `map_layer`."""
    with collecting():
        polygons, _, crs, _ = read_vector(map_layer)
        area_polygons, _, area_crs, _ = (
            (polygons, None, crs, None) if area_layer is map_layer else read_vector(area_layer)
        )
    if crs is None:
        remedy = giving(map_layer.name, "crs", "EPSG:...")
        raise InputError(f"{map_layer.name} has no CRS, and there is no --dem. Give it: {remedy}.", Code.BAD_CRS, "crs")
    bounds = shapely.total_bounds(area_polygons).tolist()
    west, south, east, north = Transformer.from_crs(area_crs or crs, crs, always_xy=True).transform_bounds(*bounds)
    extent = max(east - west, north - south)
    mean_width = 4 * np.nansum(shapely.area(polygons)) / np.nansum(shapely.length(polygons))
    cells_across = np.clip(_CELLS_PER_POLYGON_WIDTH * extent / mean_width, _MIN_CELLS_ACROSS, _MAX_CELLS_ACROSS)
    if extent / cells_across > mean_width / 4:
        raise InputError(
            f"The polygons of {map_layer.name} are too small for so wide an area: it is {extent / mean_width:,.0f} of "
            f"their widths across, and the limit is {_MAX_CELLS_ACROSS // 4:,}. Test a part at a time, with --mask.",
            Code.OVER_LIMIT,
            "mask",
        )
    return {"crs": crs, "bounds": [west, south, east, north], "spacing": float(extent / cells_across)}


def _has_class_names(layer: Layer) -> bool:
    """Return whether a raster's classes go by an attribute table. The codes of slipmap's own levels are in order."""
    paths = [
        path
        for path in files_of(layer)[:1]
        if not (
            path.name in _RESULT_MAPS and all(path.with_name(name).exists() for name in ("summary.json", "study.toml"))
        )
    ]
    with collecting():
        return any(any(class_names(path, layer)) for path in paths)


def rank_class_names(names: Sequence[str], order: Sequence[str] | None, layer_name: str) -> tuple[list[float], bool]:
    """Return a rank for each of a map's class `names`, and whether it certainly rises with susceptibility.

    The ranks come from `order`, or else from words such as "very high", or else from the numbers in the names. A class
    that `order` omits, such as water, has the rank NaN.
    """
    if order:
        keys = [label_key(name) for name in order]
        if any(label_key(name) not in keys for name in names):  # Then a name that the map lacks may be a typing error.
            keys = [label_key(find_name(name, names, f"{layer_name} has no class")) for name in order]
        return [keys.index(label_key(name)) if label_key(name) in keys else np.nan for name in names], True
    word_ranks = [_rank_level_name(name) for name in names]
    if None not in word_ranks and len(set(word_ranks)) == len(names):
        return [rank or 0 for rank in word_ranks], True
    numbers = [float(match[0]) for name in names if (match := re.search(r"(?<![\d.])-?\d+(\.\d+)?", name))]
    if len(set(numbers)) == len(names):
        return numbers, False
    raise InputError(
        f"The classes of {layer_name} are named {listing(names)}, which does not show their order. List them from the "
        'lowest to the highest, as in --order "LOWEST,...,HIGHEST", and omit any that is no level.',
        Code.AMBIGUOUS_INPUT,
        "order",
    )


def _rank_level_name(name: str) -> float | None:
    words = " ".join(re.sub(rf"{_FILLER}|[\W_]", " ", label_key(name)).split())
    for rank, pattern in enumerate(_LEVEL_WORDS):
        if match := re.fullmatch(rf"(?P<very>({_INTENSIFIER}) ?)?({pattern})", words):
            return rank + 0.5 * np.sign(rank - 2) * bool(match["very"])
    return None
