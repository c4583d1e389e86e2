"""The flags that describe a study, which several commands share."""

import inspect
from collections import Counter
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from slipmap.cli.events import WANTED
from slipmap.study.method_names import METHOD_NAMES

type Flags = dict[str, tuple[Any, str, str]]
"""By name: the type, the placeholder and the help."""

_MANY, _FILE = list[str] | None, "[NAME=]FILE[#FIELD]"

LAYERS: Flags = {
    "bathymetry": (bool, "", "INPUT is the seabed: a raster, XYZ soundings or a table of sites."),
    "positive": (str | None, "up|down", "Which way the seabed's values grow, where they have both signs."),
    "all_land": (bool, "", "The DEM is all dry land, however far below sea level it goes."),
    "has_sea": (bool, "", "The DEM's ground below 0 is the seabed: leave it out."),
    "factor": (_MANY, _FILE, "Add a measured factor; for a table, name a column. Repeatable, as are the next five."),
    "categorical": (_MANY, _FILE, "Add a factor of classes without an order, such as geology."),
    "ordinal": (_MANY, _FILE, "Add a factor of ordered class codes."),
    "distance_to": (_MANY, "[NAME=]FILE", "Add the distance to a layer's features, such as faults."),
    "terrain": (_MANY, "NAME", "Also derive this from the DEM, such as wetness or stream_distance."),
    "without": (_MANY, "NAME", "Leave out a factor."),
    "kind": (_MANY, "NAME=KIND", "Say that a factor is numeric, circular, categorical or ordinal."),
    "trust": (_MANY, "NAME", "Use a factor that was refused as a leak."),
    "extrapolate": (_MANY, "NAME", "In predict, use a factor that lies outside the saved model's training range."),
    "mask": (str | None, "FILE", "The area to map: polygons, or a raster's non-zero cells."),
    "set": (_MANY, "KEY=VALUE", "Any key of a study, as in waves.period=8. VALUE is JSON, or else text. Repeatable."),
}
READING: Flags = {
    "crs": (_MANY, "[FILE=]CRS", "A layer's CRS, such as EPSG:32643. FILE is needed unless just one layer has none."),
    "nodata": (
        _MANY,
        "[FILE=]VALUE",
        "A value that means no data; or none, to have none guessed. Default FILE: INPUT.",
    ),
    "repair": (_MANY, "[FILE=]yes|no", "Whether to make the correction that an error asks about. Default FILE: INPUT."),
    "units": (_MANY, "[FILE=]UNITS", "Of a DEM, such as ft, or of a slope, such as %. FILE may be a factor's name."),
    "layer": (_MANY, "[FILE=]NAME", "A layer of a GeoPackage, or a sheet of a workbook."),
    "x": (_MANY, "[FILE=]COLUMN", "A table's column of x or longitude."),
    "y": (_MANY, "[FILE=]COLUMN", "A table's column of y or latitude."),
    "encoding": (_MANY, "[FILE=]NAME", "The encoding of a table or a shapefile, such as cp1250."),
    "decimal": (_MANY, "[FILE=]MARK", "A table's decimal mark."),
}
READING_PLACES: Flags = {
    "crs": (str | None, "CRS", "That of the features, such as EPSG:32643, if their file has none."),
    **{
        name: (str | None, one[1][7:], one[2])
        for name, one in READING.items()
        if name not in ("crs", "nodata", "repair", "units")
    },
}
EVIDENCE: Flags = {
    "inventory": (_MANY, "FILE", "Known landslides: points, lines, polygons, a raster or a table. Several are merged."),
    "label": (str | None, "COLUMN[=VALUE]", "The column that tells landslides from other rows; or none."),
    "surveyed": (
        str | None,
        "FILE|all|infer",
        "Where landslides were looked for; by default, not in empty regions.",
    ),
    "stable": (str | None, "FILE", "Known non-landslide samples; for a table of landslides, a second table."),
    "where": (_MANY, "FIELD=VALUE", "Use only the landslides with this value, such as type=slide."),
    "join_points": (bool, "", "Count the points of a tight clump as one landslide."),
    "separate_points": (bool, "", "Count each point as a landslide, even where many lie on one scar."),
}
TESTS: Flags = {
    "date": (str | None, "FIELD", "The inventory's field with each landslide's year or date."),
    "test_from": (str | None, "YEAR|DATE", "Learn from the landslides before this, and test on the rest."),
    "test_inventory": (str | None, "FILE", "Other landslides to test on."),
    "reference": (str | None, "FILE[#FIELD]|NAME", "A layer, or a factor, to compare the levels with."),
}
MODEL: Flags = {
    "increases": (_MANY, "NAME", "A factor whose higher values are expected to raise susceptibility."),
    "decreases": (_MANY, "NAME", "A factor whose higher values are expected to lower it."),
    "effect_range": (_MANY, "NAME=LOW,HIGH", "The values between which a factor's effect grows, on any map."),
    "learn_by": (str | None, "count|area", "Whether each landslide counts once, or by its area."),
    "learn_from": (
        str | None,
        "upper|whole|sources|toes",
        "The part of a long outline that is its start; or that points mark toes.",
    ),
    "bias": (_MANY, "NAME", "A factor that explains where people looked: fitted, then held constant."),
    "method": (str | None, "NAME", f"The first is the default: {', '.join(METHOD_NAMES)}."),
    "preset": (str | None, "NAME", "ocure-pam or submarine: a paper's settings, which other flags override."),
    "sweep": (bool, "", "Also try other counts of clusters and other options, for information."),
    "clusters": (int | None, "N", "How many clusters."),
    "seed": (int | None, "N", "The same seed gives the same map; 0 by default."),
}
LEVELS: Flags = {
    "levels": (int | None, "N", "How many levels; 5 by default."),
    "levels_by": (str | None, "RULE", "landslides (the default with them), fixed (without), area, score or pam."),
    "level_breaks": (str | None, "A,B,...", "From the lowest level up: percentages below, scores, or degrees."),
    "level_names": (str | None, "A,B,...", "Your own names, from the lowest level up."),
    "level_colours": (str | None, "A,B,...", "Your own colours, from the lowest level up, as names or #RRGGBB."),
    "weak_ground": (bool, "", "Without landslides: the ground fails on gentle slopes, as clay, marl or flysch do."),
}
REPORT: Flags = {
    "no_report": (bool, "", "Write neither report.html nor figures/."),
    "title": (str | None, "TEXT", "The title of the report and its sheets."),
    "author": (str | None, "TEXT", "Who made the map, for the report and its sheets."),
    "overlay": (_MANY, _FILE, "Draw these roads, sites or plots over the map. FIELD labels them. Repeatable."),
}
EXPORTS: Flags = {
    "no_reach": (bool, "", "Map only where landslides start, and not where they go."),
    "reach_angle": (str | None, "A[,B]", "The reach angle in degrees, or its range. Offshore, reach needs it."),
    "whole_catchment": (bool, "", "The DEM ends at its divides, so no landslide arrives from beyond it."),
    "zones": (bool, "", "Also write the levels as polygons, to zones.gpkg."),
    "min_zone": (float | None, "HECTARES", "The smallest such polygon; 25 cells by default."),
    "slope_units": (bool, "", "Also make slope units, and score them: units.gpkg and units.tif."),
    "unit_size": (float | None, "HECTARES", "Their mean size; by default 600 cells, and at least 5 ha."),
    "mapping_units": (str | None, "FILE", "Score these polygons in the same way."),
    "export_factors": (bool, "", "Also write every factor on the map's grid, to factors/."),
}
RUN: Flags = {"workers": (int | None, "N", "How many threads; by default one a core.")}


class ProgressForm(StrEnum):
    BAR = "bar"
    JSON = "json"


_PROGRESS: Flags = {
    "progress": (ProgressForm | None, "bar|json", "json gives progress, warnings and errors as JSON lines on stderr.")
}


class StrictCommand(TyperCommand):
    """Refuses a repeated single-valued flag, of which Click would silently keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parameters = self.make_parser(ctx).parse_args(list(args))[2]
        for parameter, count in Counter(parameters).items():
            if count > 1 and not parameter.multiple:
                ctx.fail(f"{parameter.opts[0]} is given {count} times, and takes one value. Give it once.")
        return super().parse_args(ctx, args)


def options_of_one_file(file: str, flags: dict[str, Any]) -> dict[str, Any]:
    """Flags of READING_PLACES. Messages offer them as FILE=VALUE, so that is taken too."""
    names = file, file.partition("#")[0], Path(file.partition("#")[0]).name
    return {
        key: value.partition("=")[2] if value.partition("=")[0] in names else value
        for key, value in flags.items()
        if value is not None
    }


def taking(flags: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these flags, which it receives in **flags, and --progress."""

    def decorate(command: Any) -> Any:
        @wraps(command)
        def run(progress: ProgressForm | None, **arguments: Any) -> None:
            WANTED.set(progress == ProgressForm.JSON)
            command(**arguments)

        signature = inspect.signature(command)
        own = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if kind is bool else None,
                annotation=Annotated[kind, typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=words)],
            )
            for name, (kind, metavar, words) in (flags | _PROGRESS).items()
        ]
        run.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        return run

    return decorate
