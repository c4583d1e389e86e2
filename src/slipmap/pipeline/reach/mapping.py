"""Adds reach to the findings of a map or a prediction."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import TableRows, Values
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report, report_unused
from slipmap.core.grid import Cells, Window
from slipmap.evaluate.evaluation import Evaluation
from slipmap.evaluate.figures import ReachFigures
from slipmap.evaluate.verdict import reach_verdict
from slipmap.io.raster.opening import open_raster
from slipmap.io.raster.reader import Raster
from slipmap.io.raster.styles import write_sidecars
from slipmap.models.lanes import rounded_to_bits
from slipmap.models.levels import Levels, share_text
from slipmap.models.model import Model
from slipmap.models.reach import Reach, breaks_like, fit_reach, reach_breaks, source_weights
from slipmap.pipeline.findings import Findings
from slipmap.pipeline.reach.flux import Flux, Sources, swept
from slipmap.pipeline.reach.terrain import ReachTerrain
from slipmap.pipeline.reach.testing import held_out_reach
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.runner import Runner
from slipmap.pipeline.tiles.outputs import BEYOND_THE_DEM, reach_bands
from slipmap.pipeline.tiles.stage import Areas, Stage, run_stage
from slipmap.pipeline.workspace import Workspace
from slipmap.results.summary import ReachSummary
from slipmap.study.layers import Layer


@dataclass(frozen=True, eq=False)
class ReachPlan:
    reach: Reach
    terrain: ReachTerrain
    cores: list[Window]


def plan_reach(inputs: Inputs, runner: Runner, saved: Reach | None = None) -> ReachPlan | None:
    """None if reach is not wanted, or cannot be had. `saved` is that of a model which is being applied."""
    study, source, counts = inputs.study, inputs.source, inputs.cell_counts
    if not (study.output.reach and isinstance(source, GridSource) and source.dem):
        for key in (key for key, value in study.reach.given.items() if value):
            report_unused(f"reach.{key}", "reach needs a map on a DEM" if study.output.reach else "reach is off")
        return None
    if study.is_seabed and not (study.reach.angle or saved):
        return None  # Under water, angles run from about 1 degree to over 10, and no default would be safe.
    reach = fit_reach(study.reach.angle, inputs.sample.reach_angles)
    if saved:
        reach = replace(reach, breaks=saved.breaks) if study.reach.angle else saved
    terrain = ReachTerrain.of(source.dem, reach.angles[0], counts.extent)
    terrain = replace(terrain, is_whole_catchment=study.reach.whole_catchment)
    if len(cores := terrain.cores(counts.extent, counts.chunks)) == 1:
        terrain.begin_paths(terrain.around(cores[0]), runner.threads)
    return ReachPlan(reach, terrain, cores)


def with_reach(
    findings: Findings,
    plan: ReachPlan | None,
    inputs: Inputs,
    workspace: Workspace,
    evaluation: Evaluation | None = None,
) -> Findings:
    """The start map's rasters must be finished. A saved model has no `evaluation`."""
    model, source, sample = findings.model, inputs.source, findings.exhibits.sample
    if not (plan and model and model.levels and isinstance(source, GridSource)):
        return findings
    reach, terrain = plan.reach, plan.terrain
    testing = workspace.runner.mapper("Testing reach")
    held_out = held_out_reach(terrain, model, sample, evaluation, inputs, testing) if evaluation else None

    workspace = workspace.reading_back()
    bands, staging = findings.exhibits.bands, workspace.staging
    files = {key: staging / bands[key].file for key in ("score", "level")}
    files["caution"] = (staging / bands["caution"].file).rename(staging / "start-caution.tif")
    with ExitStack() as stack:
        start = {key: stack.enter_context(closing(open_raster(Layer(path=path)))) for key, path in files.items()}
        sources = _sources(start, model.for_columns(source.columns), source)
        path, meanwhile = staging / "flux.tif", partial(workspace.meanwhile, findings)
        flux = stack.enter_context(swept(terrain, plan.cores, sources, reach, workspace.runner, path, meanwhile))
        if not (reach.breaks or evaluation):  # Breaks from this area would make its worst ground "very high".
            reach = replace(reach, breaks=breaks_like(model.levels))
        if not reach.breaks:
            assert sample.cells is not None
            passed = source.scattered(lambda cells: {"flux": flux.at(cells)[0]}, sample.cells)["flux"]
            scores = findings.exhibits.fitted["score"] + passed
            reach = replace(
                reach, breaks=reach_breaks(model.levels, inputs.study.model, scores, sample.area, sample.surveyed)
            )
        added = reach_bands(model.levels, reach)
        stage = Stage("Mapping reach", partial(_outputs, start, flux, model.levels, reach), added, ("reach", "caution"))
        previews = [replace(one, keys={key: key for key in added}) for one in findings.exhibits.previews[:1]]
        areas = run_stage(stage, inputs, workspace, previews)
    files["caution"].unlink()

    rows = _level_rows(model.levels, reach, areas, held_out)
    added["reach"] = replace(added["reach"], meanings=("", *(row["meaning"] for row in rows)))
    write_sidecars(staging / added["reach"].file, added["reach"], areas["reach"][0])
    bands |= added
    _summarise(findings, terrain, reach, areas, rows, held_out)
    return replace(findings, model=replace(model, reach=reach))


def _sources(start: dict[str, Raster], model: Model, source: GridSource) -> list[Sources]:
    """By score and, for the fixed scale, which must not depend on the area, by level too."""
    by_score, by_level = (partial(_beyond_the_mask_too, start[key], key, model, source) for key in ("score", "level"))
    levels = model.levels
    assert levels is not None
    return [by_score, partial(_weights, levels, by_level)] if levels.scale else [by_score]


def _weights(levels: Levels, by_level: Sources, window: Window) -> Array:
    return source_weights(levels, by_level(window))


def _beyond_the_mask_too(raster: Raster, key: str, model: Model, source: GridSource, window: Window) -> Array:
    values, inside = raster.read(window), window.overlap(source.grid.window)
    if source.mask and source.dem and inside:
        part = values[inside.shifted(-window.row, -window.col).slices]
        if (is_unscored := np.isnan(part) & ~np.isnan(source.dem.heights(inside))).any():
            part[is_unscored] = model.predict(source.values(Cells(inside, np.flatnonzero(is_unscored))))[key]
    return values


def _outputs(start: dict[str, Raster], flux: Flux, levels: Levels, reach: Reach, cells: Cells) -> Values:
    score, level, caution = (cells.take(start[key].read(cells.window)) for key in ("score", "level", "caution"))
    passed = flux.at(cells)
    summed = np.where(passed[0] > 0, np.maximum(rounded_to_bits(score + passed[0], 14), score), score)
    graded = Levels(reach.breaks).of(passed[1] if levels.scale else summed)
    return {
        "reach_score": summed,
        "reach": np.maximum(graded, np.nan_to_num(level).astype(np.uint8)),
        "caution": caution.astype(np.uint8) + np.uint8(BEYOND_THE_DEM) * (passed[-1] >= 0.5),
    }


def _level_rows(levels: Levels, reach: Reach, areas: Areas, held_out: ReachFigures | None) -> TableRows:
    mapped, shares = areas["reach"][0, 1:], held_out.get("level_shares") if held_out else None
    rows, relative = [], ", relative to the area" * levels.is_relative
    for at, name in enumerate(levels.names):
        row = {"level": at + 1, "name": name, "area_km2": mapped[at], "share_of_area": mapped[at] / mapped.sum()}
        if not levels.scale:
            row["reach_score_from"] = (0.0, *reach.breaks, *[None] * levels.count)[at]
        if shares:
            row["share_of_toes_held_out"] = shares[at]
        tested = f"{share_text(shares[at])} of unseen toes" if shares else "untested"
        rows.append(row | {"meaning": f"start or pass{relative}; {tested}"})
    return rows


def _summarise(
    findings: Findings,
    terrain: ReachTerrain,
    reach: Reach,
    areas: Areas,
    rows: TableRows,
    held_out: ReachFigures | None,
) -> None:
    summary, metres = findings.summary, terrain.step * terrain.dem.grid.cell_size
    summary["reach"] = ReachSummary(
        verdict=reach_verdict(held_out, summary["command"] == "predict"),
        basis=reach.basis,
        angles=list(reach.angles),
        cell_size_m=metres,
        held_out=held_out,
    )
    summary["reach_levels"] = findings.tables["reach_levels"] = rows
    beyond = areas["caution"][0, BEYOND_THE_DEM:].sum() / areas["caution"][0].sum()
    summary["caution"]["upslope leaves the DEM"] = beyond
    if beyond == 0 and not terrain.is_whole_catchment:
        report(
            Code.ASSUMED_PART,
            "No landslide was taken to enter the map from beyond the DEM, whose edges lie far off or look like divides "
            "or shores. If higher ground adjoins them, give a wider DEM.",
        )
    if beyond >= 0.1:
        report(
            Code.UPSLOPE_MISSING,
            f"{beyond:.0%} of the map could be reached from slopes beyond the DEM, so reach may be too low there. "
            "The caution output shows where. Give a DEM that reaches the ridges, and your area as --mask. If this one "
            "already ends at its divides, give --whole-catchment.",
            "mask",
        )
    if terrain.step > 1:
        report(Code.COARSER_REACH, f"Reach was worked out on cells of {metres:.3g} m, and interpolated to the map's.")
