"""Joins the steps of an assessment, and writes its tables."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report, report_unused
from slipmap.core.errors import InputError, listing
from slipmap.io.crs import crs_name
from slipmap.io.raster.bands import Band
from slipmap.io.table.writer import significant
from slipmap.io.vector.writer import VectorLayer, beside, write_package
from slipmap.models.levels import Levels
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.read.reopening import reopen_factors, reopen_landslides
from slipmap.pipeline.runner import Runner
from slipmap.pipeline.tiles.outputs import level_band
from slipmap.products.assessment.explaining import Explained, explained
from slipmap.products.assessment.findings import findings_of, safety_findings
from slipmap.products.assessment.places import Places
from slipmap.products.assessment.routes import Routes, with_parts_joined
from slipmap.products.assessment.rows import (
    Rows,
    point_rows,
    polygon_rows,
    rows_without_a_place,
    stretch_rows,
)
from slipmap.products.assessment.statuses import MAPPED, NO_DATA, PARTLY_MAPPED, STATUSES, may_be_reached_from_beyond
from slipmap.products.assessment.stretches import Stretches, cut_into_stretches
from slipmap.products.assessment.totals import totals_of
from slipmap.products.rasters import NO_SAFETY, MapRasters, Worst
from slipmap.products.tables import stacked
from slipmap.results.result import Result

WIDTH, LEAST_LENGTH = 20.0, 50.0
"""The defaults, in metres: a road with its earthworks, and a stretch that is worth a row."""
_WIDEST_CELLS = 400
_CAUTIONS = ("a factor is missing", "unlike any surveyed ground", "upslope leaves the DEM")
_LAYERS = ("points", "stretches", "polygons")


@dataclass(frozen=True)
class LineSettings:
    width: float | None = None
    min_length: float | None = None
    start: float | str | None = None

    @property
    def corridor(self) -> float:
        return WIDTH if self.width is None else self.width

    @property
    def least(self) -> float:
        return LEAST_LENGTH if self.min_length is None else self.min_length


@dataclass(frozen=True, eq=False)
class Assessed:
    """Everything that the files and the page are made from. Its arrays run over the rows."""

    places: Places
    own: dict[str, Array]
    """slipmap's columns, but for those of the threats."""
    explained: Explained
    has_reach: bool
    why: dict[str, Array]
    totals: dict[str, Array]
    dimensions: Array
    geometries: Array
    names: Array
    band: Band
    settings: LineSettings
    lines: tuple[Routes, Stretches] | None
    source: GridSource | None

    @cached_property
    def columns(self) -> dict[str, Array]:
        """All of slipmap's. It waits for the threats, so other work is best done first."""
        return self.own | (self.explained.threat_columns() if self.has_reach else {})

    @property
    def findings(self) -> tuple[str, ...]:
        return *findings_of(self.totals, self.band.names[1:]), *safety_findings(self.own, self.names)

    @cached_property
    def table(self) -> dict[str, Array]:
        rows = self.own["feature"] - 1
        fields = beside({name: one[rows] for name, one in self.places.fields.items()}, self.columns)
        return {"feature": self.own["feature"]} | fields | self.columns


def assess_places(
    result: Result, places: Places, settings: LineSettings, rasters: MapRasters, runner: Runner, stack: ExitStack
) -> Assessed:
    """The study's layers stay open until `stack` closes."""
    kinds, lines = _read_rows(result, places, settings, rasters, runner)
    order = np.argsort(np.concatenate([rows.features for rows in kinds]), kind="stable")
    facts = [
        {"feature": rows.features + 1, "status": rows.statuses, "dimension": np.full(len(rows), rows.dimension)}
        | rows.columns
        for rows in kinds
    ]
    found = {name: one[order] for name, one in stacked(facts).items()}
    worst, band = Worst.joined([rows.worst for rows in kinds])[order], _level_band(result)
    features, statuses, dimensions = (found.pop(name) for name in ("feature", "status", "dimension"))
    _report_unknown(places, statuses, dimensions, found.get("length_m"), rasters)

    factors = [column.name for column in result.model.columns] if result.model else []
    source, gone = reopen_factors(result, factors, rasters.grid, runner, stack)
    reasons = explained(result, source, gone, worst, rasters, runner, stack)
    own = {"feature": features} | {name: found.pop(name) for name in ("from_m", "to_m", "length_m") if name in found}
    own |= _level_columns(worst, statuses, band, rasters.has_reach) | found | {"why": reasons.sentences}
    if rasters.has_safety:  # Where a part is unmapped, only a failing factor is sure to be the least.
        is_known = (worst.safety < NO_SAFETY) | ((statuses == MAPPED) & (worst.safety >= 1) & (worst.safety < np.inf))
        own["safety"] = np.where(is_known, significant(worst.safety, 4), np.nan)
        if "weakest_m" in own:
            own["weakest_m"] = np.where(is_known, own.pop("weakest_m"), np.nan)
            own["unstable_m"] = own.pop("unstable_m")
    else:
        own = {name: one for name, one in own.items() if name not in ("weakest_m", "unstable_m")}
    why: dict[str, Array] = {name: own[name][reasons.rows] for name in ("feature", "from_m") if name in own}
    why |= {"score": significant(worst.scores[0, reasons.rows], 5)} | reasons.factors
    names = places.names()[features - 1]
    totals = totals_of(own, dimensions, names, rasters.level_count, rasters.has_reach)
    geometries = np.concatenate([rows.geometries for rows in kinds])[order]
    return Assessed(
        places,
        own,
        reasons,
        rasters.has_reach,
        why,
        totals,
        dimensions,
        geometries,
        names,
        band,
        settings,
        lines,
        source,
    )


def _read_rows(
    result: Result, places: Places, settings: LineSettings, rasters: MapRasters, runner: Runner
) -> tuple[list[Rows], tuple[Routes, Stretches] | None]:
    points, (routed, lines), polygons = places.by_dimension()
    kinds, cut, mapper = [], None, runner.mapper("Reading the map")
    if len(routed):
        _check_width(settings.corridor, rasters)
        lines, turned = with_parts_joined(lines, places.crs)
        starts, routes = places.starts(settings.start or 0, routed), Routes.of(lines, places.crs, rasters.grid)
        cut = routes, cut_into_stretches(routes, settings.corridor, settings.least, rasters, mapper)
        kinds.append(stretch_rows(cut[1], routed, starts))
        _report_on_parts(places, routed[np.bincount(routes.owners, None, len(routed)) > 1], routed[turned])
        _report_on_merging(cut[1], settings)
    for name in (name for name, value in vars(settings).items() if value is not None and not len(routed)):
        report_unused(name, f"there are no lines in {places.name}")
    if len(points[0]):
        kinds.append(point_rows(places, *points, rasters, mapper))
    if len(polygons[0]):
        kinds.append(polygon_rows(places, *polygons, _landslides(result, rasters, runner), rasters, mapper))
    placed = np.concatenate([np.empty(0, np.int64), *(rows.features for rows in kinds)])
    if len(rest := np.setdiff1d(np.arange(len(places.geometries)), placed)):
        kinds.append(rows_without_a_place(rest, kinds[0].dimension if kinds else 0))
    return kinds, cut


def _check_width(width: float, rasters: MapRasters) -> None:
    if width > (widest := _WIDEST_CELLS * rasters.grid.cell_size):
        raise InputError(
            f"A corridor of {width:,g} m is over the limit of {_WIDEST_CELLS} cells, or {widest:,.0f} m on this map. "
            "Narrow it, or buffer the line in your GIS and assess that polygon.",
            Code.OVER_LIMIT,
            "width",
        )


def _landslides(result: Result, rasters: MapRasters, runner: Runner) -> Array | None:
    try:
        return reopen_landslides(result, rasters.grid, runner)
    except InputError:
        message = "The inventory that the result's study.toml names cannot be read now, so no landslides are counted."
        report(Code.NO_REASONS, message)
        return None


def _level_band(result: Result) -> Band:
    rows = result.summary["levels"]
    levels = Levels((0.0,) * (len(rows) - 1), given_colours=result.study.model.level_colours or ())
    return replace(level_band(levels), names=("", *(row["name"] for row in rows))).with_unknown()


def _level_columns(worst: Worst, statuses: Array, band: Band, has_reach: bool) -> dict[str, Array]:
    """What is only partly mapped, or could be reached from beyond the DEM, may be worse. Only a high level is given."""
    columns = {"status": np.array(STATUSES, object)[statuses]}
    names, known = np.array(band.names, object), []
    for kind, (level, score) in enumerate((("level", "score"), ("reach_level", "reach_score"))):
        is_partial = (statuses == PARTLY_MAPPED) | (may_be_reached_from_beyond(worst) & bool(kind))
        levels = worst.levels[kind] * (has_reach or not kind)
        known.append(np.where(is_partial & (levels <= len(names) / 2), 0, levels))
        columns[level] = np.ma.masked_equal(known[kind].astype(np.int32), 0)
        columns[f"{level}_name"] = names[known[kind]]
        is_floor = is_partial & (levels > 0) & (levels < len(names) - 1)
        columns[f"{level}_name"][is_floor] = np.where(known[kind], "", "not known; ")[is_floor].astype(object)
        columns[f"{level}_name"][is_floor] += "at least " + names[levels[is_floor]]
        columns[score] = np.where(known[kind] > 0, significant(worst.scores[kind], 5), np.nan)
    order = np.lexsort((-worst.scores[1], -known[0], -known[has_reach]))
    columns["rank"] = np.ma.array(np.argsort(order).astype(np.int32) + 1, mask=known[has_reach] == 0)
    words = ["; ".join(one for bit, one in enumerate(_CAUTIONS) if flags >> bit & 1) for flags in range(8)]
    return columns | {"caution": np.array(words, object)[worst.cautions & 7]}


def _report_on_parts(places: Places, broken: Array, turned: Array) -> None:
    """Both are features."""
    if len(broken):
        report(
            Code.ASSUMED_PART,
            f"The parts of {listing(places.names()[broken], 5)} do not join up, so the chainage runs through them "
            "in the file's order, and leaves out the gaps.",
        )
    if len(turned):
        report(
            Code.ASSUMED_PART,
            f"The parts of {listing(places.names()[turned], 5)} were drawn both ways, so the chainage runs as most of "
            "their length does.",
        )


def _report_on_merging(stretches: Stretches, settings: LineSettings) -> None:
    if stretches.raised:
        report(
            Code.GENERALISED,
            f"Stretches under {settings.least:g} m joined a higher neighbour, which raised {stretches.raised:,.0f} m "
            "in all. None was lowered.",
            "min_length",
        )


def _report_unknown(
    places: Places, statuses: Array, dimensions: Array, lengths: Array | None, rasters: MapRasters
) -> None:
    if not rasters.has_reach:
        report(
            Code.NO_REACH,
            "The map has no reach, so these levels are only for landslides that start at each place. One that is low "
            "here can still be struck from above. Map again with reach, which on the seabed needs --reach-angle.",
        )
    if np.all(statuses == MAPPED):
        return
    counts = np.bincount(dimensions[statuses != MAPPED], None, 3)
    amounts = [f"{count:,} of its {kind}" for kind, count in zip(_LAYERS, counts) if count]
    if counts[1] and lengths is not None:
        amounts[int(counts[0] > 0)] += f" ({np.nansum(lengths[statuses != MAPPED]):,.0f} m)"
    words = f"{places.name}: the map has no data for all or part of {' and '.join(amounts)}. "
    words += "That ground has no level, which does not mean a low one."
    if np.all(statuses > NO_DATA):
        west, south, east, north = rasters.grid.bounds
        words += (
            f" The map spans x {west:.7g} to {east:.7g}, y {south:.7g} to {north:.7g} ({crs_name(rasters.grid.crs)}), "
            "so check the coordinates and their CRS."
        )
    report(Code.SITES_OFF_THE_MAP, words)


def write_layers(assessed: Assessed, path: Path) -> None:
    """A layer for each kind of row, coloured by its reach if the map has that."""
    table, layers = assessed.table, []
    field, shown = ("reach_level", "reach") if assessed.has_reach else ("level", "start")
    unknown, *levels = assessed.band.names  # The two kinds of level share their names and colours.
    band = replace(assessed.band, names=(unknown, *(f"{name} ({shown})" for name in levels)))
    for dimension in np.unique(assessed.dimensions).tolist():
        rows = np.flatnonzero(assessed.dimensions == dimension)
        unused = [name for name in assessed.own if _is_for(name) not in (None, dimension)]
        fields = {name: one[rows] for name, one in table.items() if name not in unused}
        layers.append(VectorLayer(_LAYERS[dimension], dimension, assessed.geometries[rows], fields, field, band))
    write_package(path, layers, assessed.places.crs)


def _is_for(column: str) -> int | None:
    """The dimension of the only rows that fill it."""
    return 1 if column.endswith("_m") else 2 if column.endswith("_m2") or column == "landslides" else None
