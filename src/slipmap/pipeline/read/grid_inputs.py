"""Reads a study's rasters and vectors into a GridSource."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from slipmap.core.errors import Problems
from slipmap.core.grid import Grid
from slipmap.factors.base import InterpolationQuality, Provider
from slipmap.factors.catalogue import FROM_LAYERS, derive_factors, open_factors
from slipmap.factors.kinds import described
from slipmap.factors.one_layer import open_dem
from slipmap.factors.spec import FactorContext
from slipmap.io.inventory.reader import read_whole_inventory
from slipmap.io.layer_reader import LayerFacts, LayerReader
from slipmap.io.regions import read_region
from slipmap.io.table.table import Table
from slipmap.io.vector.features import Features
from slipmap.pipeline.read.grid_choice import grid_of
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.read.mapping_units import read_mapping_units
from slipmap.pipeline.read.overlays import Overlay, read_overlay
from slipmap.pipeline.read.slopes import ModelSlope
from slipmap.pipeline.read.starts import make_evidence
from slipmap.pipeline.runner import Runner
from slipmap.study.factors import Factor
from slipmap.study.layers import Layer
from slipmap.study.schema import ResolvedStudy


@dataclass
class ReadContext:
    """What reading a study needs, and what it gathers on the way."""

    stack: ExitStack
    """Closes the files."""
    runner: Runner
    problems: Problems
    check_grid: Callable[[Grid], None]
    """Refuses a grid that a later step cannot take, before any long work."""
    is_dry_run: bool
    model_slopes: Mapping[str, ModelSlope]
    layer_facts: list[LayerFacts] = field(default_factory=list)
    interpolations: list[InterpolationQuality] = field(default_factory=list)
    mapping_units: Features | None = None
    overlays: tuple[Overlay, ...] = ()


def read_grid_source(
    study: ResolvedStudy, factors: dict[str, Factor], context: ReadContext, table: Table | None = None
) -> GridSource:
    """A layer that is at fault is noted and left out. With `table`, the grid serves only to sample at its sites."""
    reader, problems = (
        LayerReader(grid_of(study, factors, table), context.runner.mapper("Reading the layers")),
        context.problems,
    )
    context.stack.callback(reader.close)
    context.check_grid(reader.grid)
    opened, inventory = FactorContext(study, reader), None if table else study.inventory
    mask = surveyed = landslides = None
    with problems.noting():
        opened.dem = open_dem(study.surface, opened) if study.surface else None
    open_factors(factors, opened, problems)
    with problems.noting():
        landslides = read_whole_inventory(inventory, reader) if inventory else None
    with problems.noting():
        mask = read_region(study.mask, reader) if study.mask else None
    with problems.noting():
        surveyed = (
            read_region(inventory.surveyed, reader) if inventory and isinstance(inventory.surveyed, Layer) else None
        )
    with problems.noting():
        context.mapping_units = read_mapping_units(study.mapping_units, reader) if study.mapping_units else None
    for name, layer in (study.overlays or {}).items():
        with problems.noting():
            context.overlays += (read_overlay(name, layer, reader),)
    derive_factors(factors, opened, problems, context.is_dry_run, context.runner.announce)

    context.layer_facts += reader.facts
    context.stack.enter_context(context.runner.caching_strips(reader.bytes_per_strip_row))
    providers = tuple({id(one): one for one in opened.providers.values()}.values())
    found = {column.name: column for provider in providers for column in provider.columns}
    source = GridSource(
        reader.grid,
        columns=tuple(described(found[name], one, study.is_seabed) for name, one in factors.items() if name in found),
        providers=providers,
        bounded=tuple(one for name, one in opened.providers.items() if _bounds_the_map(factors[name], one, opened)),
        interpolations=tuple(opened.interpolations),
        dem=opened.dem,
        mask=mask,
        surveyed_area=surveyed,
    )
    problems.found += reader.get_questions(map(source.cells, reader.grid.sample_rows()))
    if landslides and (source.dem or not study.surface):
        with problems.noting():
            source = replace(source, evidence=make_evidence(landslides, source, study))
    return source


def _bounds_the_map(factor: Factor, provider: Provider, opened: FactorContext) -> bool:
    if factor.origin is None or factor.role == "reference" or provider in opened.interpolations:
        return False
    return FROM_LAYERS[factor.origin].bounds_the_map
