"""The outputs that scoring writes: each one's file, type, class names and colours."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from slipmap.core.columns import Column, Values
from slipmap.io import colours
from slipmap.io.colours import Colour
from slipmap.io.raster.bands import Band
from slipmap.models.caution import CAUTIONS
from slipmap.models.levels import Levels
from slipmap.models.model import Model
from slipmap.models.reach import Reach

BEYOND_THE_DEM = len(CAUTIONS)
"""What is added to a cell's caution where landslides could come from beyond the DEM."""
_CAUTION = Band("caution.tif", "reason for caution", np.uint8, 255, CAUTIONS, colours.CAUTION)
SURVEYED = Band(
    "surveyed.tif", "ground taken as surveyed", np.uint8, 255, ("not surveyed", "surveyed"), colours.SURVEYED
)
DISAGREEMENT = Band(
    "disagreement.tif",
    "how far the three clusterings' levels differ",
    np.uint8,
    255,
    ("all three agree", "they differ by one level", "they differ by two or more"),
    colours.UNCERTAINTY[::2],
)


def level_band(levels: Levels, meanings: Sequence[str] = ()) -> Band:
    palette = list(map(colours.from_hex, levels.given_colours)) or colours.ramp(levels.count)
    band = _classes("susceptibility.tif", "susceptibility level", np.uint8, levels.names, palette)
    return replace(band, meanings=("", *meanings)) if meanings else band


def _score_band(levels: Levels) -> Band:
    """On a fixed scale the score is only an order within the area, so it must not wear the levels' colours."""
    if levels.scale:
        return Band("score.tif", "order within the area", colours=colours.AMOUNT, stops=(0.2, 0.5, 1, 1.5, 2.5))
    stops = tuple(np.exp(levels.typical_logs()).tolist())
    return Band("score.tif", "susceptibility score", colours=level_band(levels).colours[1:], stops=stops)


def bands_of(model: Model, meanings: Sequence[str] = ()) -> dict[str, Band]:
    """The model's outputs by name. `meanings` go beside the levels in a legend."""
    levels, count = model.levels or Levels(()), model.cluster_count or 0
    names = tuple(f"cluster {number + 1}" for number in range(count))
    spread = "standard deviation of ln(score) over draws from the posterior"
    bands = {
        "level": level_band(levels, meanings),
        "score": _score_band(levels),
        "uncertainty": Band("uncertainty.tif", spread, colours=colours.UNCERTAINTY, stops=(0, 0.35, 0.7, 1.05, 1.4)),
        "caution": _CAUTION,
        "cluster": _classes("clusters.tif", "cluster", np.uint16, names, colours.distinct(count)),
    }
    return {name: bands[name] for name in model.output_names}


def reach_bands(levels: Levels, reach: Reach) -> dict[str, Band]:
    """They include the caution output again, now with the flag for the DEM's edge."""
    level = replace(level_band(levels), file="reach.tif", description="level of reach: where landslides start or pass")
    own = Levels(reach.breaks) if not levels.scale else Levels((0.5, 2, 8, 30))
    stops = tuple(np.exp(own.typical_logs()).tolist())
    palette = colours.blend(colours.AMOUNT if levels.scale else level.colours[1:], len(stops))
    flagged = ("upslope leaves the DEM", *(f"{name}; upslope leaves the DEM" for name in CAUTIONS[1:]))
    return {
        "reach": level,
        "reach_score": Band("reach_score.tif", "reach score", colours=tuple(palette), stops=stops),
        "caution": replace(_CAUTION, names=(*CAUTIONS, *flagged), colours=(*colours.CAUTION, *colours.BEYOND)),
    }


def factor_bands(columns: tuple[Column, ...]) -> dict[str, Band]:
    """A raster for each factor, or for each end of an interval, under a name that any system takes."""
    bands: dict[str, Band] = {}
    for at, column in enumerate(columns, 1):
        stem = f"factors/{at:02}_" + re.sub(r"\W+", "_", column.name)[:60].strip("_")
        if column.kind == "categorical":
            palette = colours.distinct(len(column.labels))
            bands[f"{at}"] = _classes(f"{stem}.tif", column.name, np.uint16, column.labels, palette)
        else:
            for end in ("_low", "_high") if column.kind == "interval" else ("",):
                bands[f"{at}{end}"] = Band(f"{stem}{end}.tif", f"{column.name} {column.units}".strip())
    return bands


def factor_outputs(columns: tuple[Column, ...], values: Values) -> Values:
    """The values for `factor_bands`."""
    outputs = {}
    for at, column in enumerate(columns, 1):
        found = values[column.name]
        if column.kind == "interval":
            outputs[f"{at}_low"], outputs[f"{at}_high"] = found
        else:
            outputs[f"{at}"] = np.nan_to_num(found + 1).astype(np.uint16) if column.kind == "categorical" else found
    return outputs


def _classes(file: str, description: str, dtype: type, names: tuple[str, ...], palette: list[Colour]) -> Band:
    """Classes from 1, with 0 for no data."""
    return Band(file, description, dtype, 0, ("", *names), ((255, 255, 255), *palette))
