"""The first stage: a model's outputs for the whole area."""

from functools import partial
from typing import cast

import numpy as np

from slipmap.core.columns import TableRows, Values
from slipmap.core.grid import Cells
from slipmap.factors.dem import Dem
from slipmap.io.raster.bands import Band
from slipmap.io.raster.styles import write_sidecars
from slipmap.models.model import Model
from slipmap.pipeline.class_table import ClassCounter
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.read.source import Source
from slipmap.pipeline.rivals import Rivals
from slipmap.pipeline.tiles.outputs import DISAGREEMENT, SURVEYED, bands_of, factor_bands, factor_outputs
from slipmap.pipeline.tiles.previews import Preview, blank_previews
from slipmap.pipeline.tiles.stage import Areas, Stage, run_stage
from slipmap.pipeline.workspace import Workspace


def score_area(
    model: Model | None,
    inputs: Inputs,
    workspace: Workspace,
    counter: ClassCounter | None = None,
    rivals: Rivals | None = None,
) -> tuple[Areas, tuple[Preview, ...]]:
    """Gives the areas of the classes and, for a grid that gets a report, previews of the outputs and the factors.

    Without a model nothing is written. What a `counter` counts is among the areas, as "classes"; and so is
    the "surveyed score", summed over the surveyed area.
    """
    source, wanted = inputs.source, inputs.study.output
    bands = (bands_of(model) if model else {}) | ({"disagreement": DISAGREEMENT} if rivals else {})
    dem, previews = None, cast(tuple[Preview, ...], ())
    if isinstance(source, GridSource) and wanted.report:
        dem = source.dem
        is_partial = counter is not None and inputs.cell_counts.surveyed < inputs.cell_counts.mapped
        outputs = {key: key for key in (*bands, *["height"] * bool(dem), *["surveyed"] * is_partial)}
        previews = blank_previews(source.grid, outputs, {one.name: f"factor {one.name}" for one in source.columns})
    if not (model or previews or counter):
        return {}, ()
    bands |= {"surveyed": SURVEYED} if model and source.is_survey_inferred else {}
    measured = tuple(key for key, band in bands.items() if band.names)
    with_factors = bool(model and wanted.factors)
    bands |= factor_bands(source.columns) if with_factors else {}
    compute = partial(_score, source, model, dem, with_factors, counter, rivals)
    summed = ("classes",) * bool(counter) + ("surveyed score",) * bool(counter and model and model.levels)
    stage = Stage("Mapping" if model else "Reading the factors", compute, bands, measured, summed)
    return run_stage(stage, inputs, workspace, previews), previews


def _score(
    source: Source,
    model: Model | None,
    dem: Dem | None,
    with_factors: bool,
    counter: ClassCounter | None,
    rivals: Rivals | None,
    cells: Cells,
) -> Values:
    values = source.values(cells)
    found = {f"factor {name}": one for name, one in values.items()} | (model.predict(values) if model else {})
    if rivals:
        found["disagreement"] = rivals.disagreement(values)
    if dem:
        found["height"] = cells.take(dem.heights(cells.window))
    if counter:
        is_surveyed = source.surveyed(cells)
        found |= {"classes": counter.count(values, is_surveyed), "surveyed": is_surveyed.view(np.uint8)}
        if "score" in found:
            found["surveyed score"] = np.nansum(found["score"] * source.areas(cells), where=is_surveyed, keepdims=True)
    return found | (factor_outputs(source.columns, values) if with_factors else {})


def with_legends(
    model: Model, levels: TableRows, areas: Areas, inputs: Inputs, workspace: Workspace
) -> dict[str, Band]:
    """The model's bands. The style of the levels is written again, since its legend waits for the validation."""
    bands = bands_of(model, [row["meaning"] for row in levels])
    if levels and inputs.grid:
        write_sidecars(workspace.staging / bands["level"].file, bands["level"], areas["level"][0])
    return bands
