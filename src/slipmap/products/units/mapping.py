"""Writes units.gpkg and units.tif, for slope units or for the user's polygons."""

from dataclasses import replace
from functools import partial

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import TableRows, Values
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.grid import Cells, Grid
from slipmap.evaluate.verdict import units_verdict
from slipmap.io.raster.bands import Band
from slipmap.io.vector.coverage import Coverage
from slipmap.io.vector.geometry import Runs, polygon_areas
from slipmap.io.vector.tracing import traced
from slipmap.io.vector.writer import VectorLayer, beside, write_layer
from slipmap.models.levels import share_text
from slipmap.pipeline.findings import UnitShapes
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.tiles.stage import Stage
from slipmap.products.product import FinishedMap, Product, check_can_be_traced
from slipmap.products.units.scoring import ScoredUnits, score_units
from slipmap.products.units.slope_units import cells_per_unit, slope_units
from slipmap.results.summary import UnitSummary
from slipmap.study.schema import Study

_NUMBERS = Band("units.tif", "mapping unit", np.int32, 0)


def _check_slope_units(study: Study, grid: Grid) -> None:
    check_can_be_traced("Slope units", "slope_units", grid)
    cells_per_unit(study.output.unit_size_ha, grid)


def _map_slope_units(finished: FinishedMap) -> None:
    inputs, grid, source = finished.inputs, finished.grid, finished.inputs.source
    assert isinstance(source, GridSource)
    size, window = cells_per_unit(inputs.study.output.unit_size_ha, grid), inputs.cell_counts.extent
    numbers = slope_units(source, window, size, inputs.study.is_seabed, finished.workspace.runner.mapper("Slope units"))
    if not len(runs := Runs.of_labels(numbers, window.padded(1))):
        report(Code.OUTSIDE_UNITS, "All of the map is a plain, so it has no slope units.", "output.slope_units")
        return
    polygons, units, areas = traced(numbers, window.padded(1), grid)
    del numbers
    order = np.argsort(units)
    _write_units("slope units", polygons[order], areas[order], runs, Coverage.of_runs(runs), {}, finished)


def _map_own_units(finished: FinishedMap) -> None:
    features, grid = finished.inputs.mapping_units, finished.grid
    assert features is not None
    polygons, coverage = features.geometries, Coverage.of_polygons(features.geometries, grid)
    runs, areas = Runs.covering(polygons, grid), np.nan_to_num(polygon_areas(polygons, grid))
    _write_units("polygons", polygons, areas, runs, coverage, features.table.as_fields(), finished)


def _write_units(
    kind: str,
    polygons: Array,
    areas: Array,
    runs: Runs,
    coverage: Coverage,
    own: dict[str, Array],
    finished: FinishedMap,
) -> None:
    source, findings, count = finished.inputs.source, finished.findings, len(polygons)
    assert isinstance(source, GridSource)
    stage = Stage(
        "Writing the units", partial(_numbers, runs, count, source), {"units": _NUMBERS}, (), ("cells", "area")
    )
    painted, scored = finished.run(stage), score_units(coverage, areas, finished, source)
    fields = {"unit": np.arange(1, count + 1, dtype=np.int32)} | scored.fields
    rows, levels = _level_rows(scored, finished.bands["level"]), np.ma.filled(fields["level"], 0)
    band = replace(finished.bands["level"], meanings=("", *(row["meaning"] for row in rows)))
    band = band if levels.all() else band.with_unknown()
    layer = VectorLayer("units", 2, polygons, {"unit": fields["unit"]} | beside(own, fields) | fields, "level", band)
    write_layer(finished.workspace.staging / "units.gpkg", layer, finished.grid.crs)

    outside = float(painted["area"][0] / painted["area"].sum())
    findings.tables["unit_levels"] = findings.summary["unit_levels"] = rows
    findings.summary["units"] = UnitSummary(
        kind=kind,
        count=count,
        mean_size_ha=float(areas.mean() / 1e4),
        share_of_map=1 - outside,
        verdict=units_verdict(scored.held_out),
        held_out=scored.held_out,
    )
    findings.exhibits.units.append(UnitShapes(polygons, finished.grid, levels, band))
    _report_gaps(kind, outside, levels, painted["cells"])


def _numbers(runs: Runs, count: int, source: GridSource, cells: Cells) -> Values:
    """With the cells of each unit, and the area outside and inside them all."""
    numbers = runs.owners_at(cells) + np.int32(1)
    area = np.bincount(numbers > 0, source.areas(cells), 2)
    return {"units": numbers, "cells": np.bincount(numbers, None, count + 1)[1:], "area": area}


def _level_rows(scored: ScoredUnits, band: Band) -> TableRows:
    fields, levels, rows = scored.fields, np.ma.filled(scored.fields["level"], 0), []
    areas = fields["area_km2"] * fields["mapped_share"]
    for level in band.values:
        is_own = levels == level
        row = {"level": level, "name": band.names[level], "units": int(is_own.sum()), "area_km2": areas[is_own].sum()}
        row["share_of_area"] = row["area_km2"] / (areas.sum() or 1)
        for key in (
            key for key in ("expected_landslides", "landslides") if not np.isnan(fields.get(key, np.nan)).all()
        ):
            row[key] = np.nansum(fields[key][is_own])
        row["meaning"] = "untested"
        if scored.held_out:
            row["share_of_landslides_held_out"] = share = scored.held_out["level_shares"][level - 1]
            row["meaning"] = f"{share_text(share)} of unseen landslides"
        rows.append(row)
    return rows


def _report_gaps(kind: str, outside: float, levels: Array, cells: Array) -> None:
    setting = "output.slope_units" if kind == "slope units" else "mapping_units"
    if outside >= 0.0005:
        where = (
            "is plain, or a small knoll on one, and so in no slope unit" if kind == "slope units" else "is in no unit"
        )
        advice = " Landslides can still reach it." * (kind == "slope units")
        report(Code.OUTSIDE_UNITS, f"{share_text(outside)} of the map {where}.{advice}", setting)
    if unknown := int(np.sum(levels == 0)):
        report(
            Code.SITES_OFF_THE_MAP,
            f"{unknown:,} of {len(levels):,} units lie mostly off the map or on no data. They have no level, which "
            "does not mean a low one.",
            setting,
        )
    if unseen := int(np.sum((levels > 0) & (cells == 0))):
        message = (
            f"{unseen:,} units are smaller than a cell or lie under another, so units.gpkg has them and units.tif not."
        )
        report(Code.OUTSIDE_UNITS, message, setting)


SLOPE_UNITS = Product("output.slope_units", ("level", "score"), _map_slope_units, _check_slope_units)
MAPPING_UNITS = Product("mapping_units", ("level", "score"), _map_own_units)
