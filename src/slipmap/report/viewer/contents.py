"""Chooses what the page holds in full, within its size, and what it holds only as a picture."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from slipmap.core.columns import FLAT, SLOPES
from slipmap.io.colours import OVERLAYS, SLIDES
from slipmap.io.raster.bands import Band
from slipmap.models.saving import can_be_saved
from slipmap.pipeline.tiles.previews import Lattice
from slipmap.products.assessment.why import signatures
from slipmap.report.data import LEVEL_LIGHT, MapLayer, ReportData
from slipmap.report.viewer import places
from slipmap.report.viewer.details import MULTIPLES, STEPS_TO_DOUBLE, Details
from slipmap.report.viewer.layers import Encoded, as_picture, in_full, of_classes, packed
from slipmap.report.words import about_layer

_MOST_BYTES = 9_500_000
"""The figures add about 2 MB."""
_PICTURE_CELLS = 300_000
_BYTES_A_CELL = 0.8
"""A measurement seldom takes less, so with less room than this none is tried."""
_PRECISION = {"score": (3, 1e-30), "reach_score": (3, 1e-30), "uncertainty": (2, 0.01)}
"""Significant digits, and the finest step."""


def viewer_shapes(data: ReportData) -> list[dict[str, Any]]:
    """For the thread that draws the figures. Shapely locks an array while it works on it, so two cannot share one."""
    if not data.exhibits.previews:
        return []
    grid = data.exhibits.previews[0].lattice.grid
    drawn = [places.shapes(one, OVERLAYS[at % len(OVERLAYS)], grid) for at, one in enumerate(data.overlays)]
    if data.landslides:
        drawn.insert(0, places.shapes(data.landslides, SLIDES, grid) | {"areLandslides": True})
    return drawn


def viewer_data(data: ReportData, details: Details | None, drawn: list[dict[str, Any]]) -> dict[str, Any] | None:
    if not data.exhibits.previews:
        return None
    grid, model = data.exhibits.previews[0].lattice.grid, data.result.model
    east_col, east_row, north_col, north_row = grid.ground_steps(*np.array(grid.shape)[:, None] / 2)[:, 0]
    sources = _sources(data)
    layers = {key: _at_least(key, layer, data) for key, layer in sources.items()}
    found: dict[str, Any] = {
        "shape": grid.shape,
        "transform": grid.transform[:6],
        "decimals": max(0, int(np.ceil(-np.log10(abs(grid.transform.determinant)) / 2)) + 1),
        "cell": [float(np.hypot(east_col, north_col)), float(np.hypot(east_row, north_row))],
        "north": float(
            np.arctan2(north_col / np.hypot(east_col, north_col), -north_row / np.hypot(east_row, north_row))
        ),
        "isGeographic": grid.is_geographic,
        "globe": places.globe(grid),
        "levelLight": LEVEL_LIGHT,
        "partsOfACell": places.PARTS_OF_A_CELL,
        "shapes": drawn,
        "canBeAssessed": bool(model and model.levels and can_be_saved(model)),
        "isOnFixedScale": bool(model and model.levels and model.levels.scale),
    }
    room = _MOST_BYTES - _size(drawn) - _size(layers)
    if details and model and "reasons" in details:
        reasons = {
            "factors": [column.name for column in model.columns],
            "multiples": MULTIPLES,
            "stepsToDouble": STEPS_TO_DOUBLE,
            "slots": [packed(one) for one in details.whole("reasons", 0)],
        }
        if _size(reasons) <= room:
            found["reasons"], room = reasons, room - _size(reasons)
    if details and model and model.levels and model.cluster_count:
        found["signatures"] = signatures(data.result, data.columns).tolist()
    for key in _by_need(data, sources) if details else ():
        assert details is not None
        fits = key in details and (sources[key].band.names or room > _BYTES_A_CELL * details.count)
        if fits and (whole := _whole(key, sources[key], details)) and _size(whole) - _size(layers[key]) <= room:
            layers[key], room = whole, room - _size(whole) + _size(layers[key])
    groups = {key: "Factors" if key.startswith("factor ") else "Result" for key in layers} | {"shade": "Factors"}
    return found | {
        "layers": [
            one | {"key": key, "group": groups[key], "about": about_layer(key, data)} for key, one in layers.items()
        ]
    }


def _sources(data: ReportData) -> dict[str, MapLayer]:
    found = data.outputs | ({"surveyed": data.surveyed} if data.surveyed else {})
    found |= {f"factor {name}": layer for name, layer in data.factors.items()}
    if data.shade is not None:
        greys = Band("", "", colours=((0, 0, 0), (255, 255, 255)), stops=(0, 1))
        found["shade"] = MapLayer("Hillshade", data.exhibits.previews[0].lattice, data.shade, greys)
    return found


def _at_least(key: str, layer: MapLayer, data: ReportData) -> Encoded:
    if graded := data.graded.get(key):
        holds = "worst" if graded.lattice.takes_highest else "each"
        return of_classes(replace(layer, lattice=graded.lattice), graded.codes, holds) | {"isGraded": True}
    if layer.band.names and layer.lattice.stride == 1:
        return in_full(layer, 0, 0) or {}
    step = 1 if key == "shade" else int(np.sqrt(layer.values.size / _PICTURE_CELLS)) + 1
    lattice = Lattice(layer.lattice.grid, layer.lattice.stride * step)
    return as_picture(replace(layer, lattice=lattice, values=layer.shown[::step, ::step], high=None))


def _by_need(data: ReportData, sources: dict[str, MapLayer]) -> Iterator[str]:
    """What a reader of one place wants most comes first."""
    slopes = [one.name for one in data.columns if one.quantity in SLOPES]
    own = [name for name in data.factors if data.result.study.factors[name].origin]
    classes = [key for key, layer in sources.items() if layer.band.names]
    wanted = [*classes, *(f"factor {name}" for name in slopes[:1]), "score", "safety"]
    wanted += [*(f"factor {name}" for name in own), "uncertainty", "failure_probability"]
    wanted += [*(f"factor {row['factor']}" for row in data.result.summary["importance"]), *sources]
    return (key for key in dict.fromkeys(wanted) if key in sources)


def _whole(key: str, layer: MapLayer, details: Details) -> Encoded | None:
    values, lattice = details.whole(key), Lattice(layer.lattice.grid, 1)
    low, high = values if values.ndim == 3 else (values, None)
    usual = (4, np.ptp(layer.band.stops or (0, 1)) / 300) if key.startswith("factor ") else (3, 0.001)
    found = in_full(replace(layer, lattice=lattice, values=low, high=high), *_PRECISION.get(key, usual))
    if found and layer.band.stops[-1:] == (360,) and found["labels"][:1] == [f"{FLAT:g}"]:
        found["labels"][0] = "flat"
    return found


def _size(part: Any) -> int:
    return len(json.dumps(part, separators=(",", ":")))
