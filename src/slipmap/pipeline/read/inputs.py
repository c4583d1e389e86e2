"""Resolves a study, reads each of its layers once, and draws the sample."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.diagnostics import report, report_unused
from slipmap.core.errors import InputError, Problems
from slipmap.core.grid import Grid
from slipmap.core.sample import Sample
from slipmap.factors.base import InterpolationQuality
from slipmap.factors.dem import check_is_above_sea
from slipmap.io.formats import require_layer, require_object
from slipmap.io.layer_reader import LayerFacts
from slipmap.io.raster.gdal_state import check_proj_database
from slipmap.io.table.table import Table
from slipmap.io.vector.features import Features
from slipmap.pipeline.reach.tracing import weight_by_prior
from slipmap.pipeline.read.checks import (
    check_interpolations,
    check_one_kind,
    check_resolution,
    check_steepness,
    count_landslides,
    screen_factors,
)
from slipmap.pipeline.read.grid_inputs import ReadContext, read_grid_source
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.read.outlines import add_toes_and_angles
from slipmap.pipeline.read.overlays import Overlay
from slipmap.pipeline.read.sampling import CellCounts, count_cells, draw_sample
from slipmap.pipeline.read.sites import Sites, locate_sites
from slipmap.pipeline.read.slopes import ModelSlope, convert_slopes
from slipmap.pipeline.read.source import Source
from slipmap.pipeline.read.starts import check_slope_auc
from slipmap.pipeline.read.survey import check_not_explained, empty_ground, infer_survey
from slipmap.pipeline.read.table_inputs import read_samples, read_table_source, table_facts
from slipmap.pipeline.resolve.factors import resolve_grid
from slipmap.pipeline.resolve.table_columns import are_sites_on_a_map, resolve_sites, resolve_table
from slipmap.pipeline.resolve.unused import report_unused_in_layers
from slipmap.pipeline.runner import Runner
from slipmap.study.factors import Factor
from slipmap.study.in_memory import InMemory
from slipmap.study.schema import ResolvedStudy, Study


@dataclass(frozen=True)
class Inputs:
    """Everything that can be known before a model is fitted."""

    study: ResolvedStudy
    source: Source
    table: Table | None
    cell_counts: CellCounts
    sample: Sample
    """As it was read: with every factor, and not yet cut into classes."""
    landslide_counts: dict[str, int] | None
    layer_facts: list[LayerFacts]
    interpolations: list[InterpolationQuality]
    sites: Sites | None = None
    """A table whose rows take their scores from the grid's map."""
    mapping_units: Features | None = None
    overlays: tuple[Overlay, ...] = ()

    @property
    def grid(self) -> Grid | None:
        """None where the rows are not cells."""
        return self.source.grid if isinstance(self.source, GridSource) else None

    @property
    def dem_cell_size(self) -> float | None:
        """The metres of a raster DEM's true cells, which need not be the map's."""
        return self.source.dem.true_cell_size if isinstance(self.source, GridSource) and self.source.dem else None


@contextmanager
def read_inputs(
    study: Study,
    runner: Runner,
    check_grid: Callable[[Grid], None] = lambda _: None,
    dry_run: Problems | None = None,
    model_slopes: Mapping[str, ModelSlope] | None = None,
) -> Iterator[Inputs]:
    """Files stay open until the block ends. Faults are raised together.

    In a dry run they are noted in `dry_run` instead, the sound layers are read, and long work is skipped.
    `model_slopes` says how a saved model learnt its slopes, by factor.
    """
    runner.announce("Reading the layers")
    check_proj_database()
    problems = dry_run or Problems()
    for layer in study.layers:
        with problems.noting():
            require_layer(layer)
    if isinstance(method := study.model.method, InMemory):
        with problems.noting():
            require_object(method)
    with ExitStack() as stack:
        inputs = None
        with problems.noting():
            inputs = _read(
                study, ReadContext(stack, runner, problems, check_grid, dry_run is not None, model_slopes or {})
            )
        if inputs is None or dry_run is None:
            problems.raise_any()
        assert inputs is not None
        yield inputs


def _read(asked: Study, context: ReadContext) -> Inputs:
    runner, problems = context.runner, context.problems
    table, site_table = read_samples(asked), None
    if table and are_sites_on_a_map(asked, table):
        study, table, site_table = resolve_sites(asked, table), None, table
    else:
        study = resolve_table(asked, table) if table else resolve_grid(asked)
    report_unused_in_layers(study, table)
    source: Source = (
        read_table_source(study, table, context) if table else read_grid_source(study, study.factors, context)
    )
    if context.is_dry_run and not (source.columns or problems.found):  # Every factor was long work.
        source = read_grid_source(study, {"slope": Factor()}, replace(context, layer_facts=[]), table)
        study = ResolvedStudy.of(study, {"slope": Factor()})
    table, sites = table and table.for_writing(), None
    if site_table and isinstance(source, GridSource):
        context.layer_facts.append(table_facts(site_table))
        with problems.noting():
            sites = locate_sites(site_table, source.grid)
    if not (context.is_dry_run and source.columns):
        problems.raise_any()  # Before the long work.
    counts = count_cells(source, runner)
    if counts.mapped == 0:
        raise InputError(
            "There is nothing to map: the DEM, the mask and the factors have no ground in common. "
            "Check their extents and their CRS.",
            Code.EMPTY_INPUT,
        )
    sample, landslides = draw_sample(source, counts, study.model.sample_size, study.seed, runner), None
    if isinstance(source, GridSource) and study.inventory and study.inventory.surveyed in (None, "infer"):
        with problems.noting():
            source, counts, sample = _within_the_survey(source, counts, sample, study, runner)
    if study.inventory and study.inventory.learn_by == "area":
        sample = replace(sample, learns_by_area=sample.landslide_area is not None)
        if not sample.learns_by_area:
            report_unused("inventory.learn_by", "no landslide covers more than one cell")
    with problems.noting():
        landslides = count_landslides(source, counts, sample)
    source, sample = convert_slopes(source, sample, study, context.model_slopes, problems)
    sample = screen_factors(sample, study.factors, problems)
    with problems.noting():
        check_one_kind(source.evidence.doubts, sample)
    if isinstance(source, GridSource) and sample.cells is not None:
        context.interpolations += check_interpolations(source, sample.cells[sample.background])
        check_resolution(source, sample)
        if study.dem and source.dem and source.dem.may_hold_sea:
            with problems.noting():
                check_is_above_sea(study.dem, source.heights_at(sample.cells[sample.background[:5000]]))
    if not problems.found:  # A slope in units that were refused would seem too steep as well.
        with problems.noting():
            check_steepness(study.surface.name if study.surface else None, sample)
    if isinstance(source, GridSource) and source.dem and study.inventory:
        is_traced = study.inventory.learn_from == "toes"
        sample = add_toes_and_angles(sample, source, is_traced)
        sample = replace(sample, crown_count=source.evidence.crown_count, is_traced=is_traced)
        sample = weight_by_prior(sample) if is_traced and not problems.found else sample
        if study.dem and study.inventory.learn_from == "upper" and not problems.found:
            with problems.noting():
                check_slope_auc(sample)
    if sample.crown_count:
        report(
            Code.ASSUMED_LABELS,
            f"{sample.crown_count:,} landslides are long enough to hold their deposits too, so only the ground near "
            "their crowns counts as their start. If the outlines are of sources alone, give --learn-from sources.",
            "inventory.learn_from",
        )
    gathered = context.layer_facts, context.interpolations, sites, context.mapping_units, context.overlays
    return Inputs(study, source, table, counts, sample, landslides, *gathered)


def _within_the_survey(
    source: GridSource, counts: CellCounts, sample: Sample, study: ResolvedStudy, runner: Runner
) -> tuple[GridSource, CellCounts, Sample]:
    """The same again, without the ground that the inventory seems to leave out, if there is any."""
    grid = source.grid
    if (survey := infer_survey(sample, grid, sample.landslides > 0)) is None:
        return source, counts, sample
    if study.inventory and study.inventory.surveyed is None:
        check_not_explained(survey, sample, grid)
    source = replace(source, surveyed_area=survey)
    counts = count_cells(source, runner)
    sample = draw_sample(source, counts, study.model.sample_size, study.seed, runner)
    report(
        Code.PART_NOT_SURVEYED,
        f"{empty_ground(survey, sample, grid, 1 - counts.surveyed / counts.mapped)} That ground was taken as not "
        "surveyed: it is mapped, but neither learnt from nor tested on, and a map's surveyed.tif shows it. "
        "If it was searched too, give --surveyed all.",
        "inventory.surveyed",
    )
    if sample.test is not None and sample.cells is not None:  # The test's landslides may come from other ground.
        wider = infer_survey(sample, grid, sample.landslides + sample.test > 0)
        is_tested = wider.at(*np.divmod(sample.cells, grid.shape[1])) if wider else True
        sample = replace(sample, test_ground=sample.area * is_tested)
    return source, counts, sample
