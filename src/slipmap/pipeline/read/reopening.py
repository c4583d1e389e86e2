"""Opens the layers of a finished result again, to ask about a few of its cells."""

from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import collecting
from slipmap.core.errors import InputError, Problems
from slipmap.core.grid import Grid
from slipmap.factors.slope_units import convert_valid_slope
from slipmap.io.formats import require_layer
from slipmap.io.inventory.reader import read_whole_inventory
from slipmap.io.layer_reader import LayerReader
from slipmap.pipeline.read.grid_inputs import ReadContext, read_grid_source
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.runner import Runner
from slipmap.results.migrations import add_recorded_answers
from slipmap.results.result import Result
from slipmap.study.layers import Layer
from slipmap.study.schema import ResolvedStudy, Study


def reopen_factors(
    result: Result, names: list[str], grid: Grid, runner: Runner, stack: ExitStack
) -> tuple[GridSource | None, list[str]]:
    """The DEM and those of the factors that can still be read, if any; and the names of the layers that are gone."""
    saved = add_recorded_answers(result.study, result)
    saved = Study.assembled(saved, inventory=None, table=None, mapping_units=None, mask=None, overlays=None)
    has_sea = any(diagnostic.code == Code.SEA_LEFT_OUT.text for diagnostic in result.diagnostics)
    waves = saved.waves and saved.waves.as_answered()
    saved = Study.assembled(saved, waves=waves, all_land=not has_sea, has_sea=has_sea)
    names = [*names, *(saved.stability.factors if saved.stability else ())]
    study = ResolvedStudy.of(saved, {name: saved.factors[name] for name in names if name in saved.factors})
    gone = list(dict.fromkeys(layer.name for layer in study.layers if not _is_there(layer)))
    with suppress(InputError), collecting():  # The result has said all that there is to say of its layers.
        context = ReadContext(stack, runner, Problems(), partial(_check_same, grid), False, {})
        source = _with_slopes_as_mapped(read_grid_source(study, study.factors, context), result)
        mapped = result.summary["input"].get("dem_fingerprint")
        is_another = source.dem and mapped is not None and not np.isclose(source.dem.fingerprint(), mapped, 1e-5, 0)
        return replace(source, dem=None) if is_another else source, gone
    return None, gone


def _is_there(layer: Layer) -> bool:
    with suppress(InputError):
        require_layer(layer)
        return True
    return False


def _check_same(mapped: Grid, found: Grid) -> None:
    if not mapped.matches(found):
        raise InputError("The study's layers are no longer on the grid of its map.", Code.MODEL_MISMATCH)


def _with_slopes_as_mapped(source: GridSource, result: Result) -> GridSource:
    learnt = {column.name: column.given_units for column in result.model.columns} if result.model else {}
    facts = {row["factor"]: row for row in result.summary["factors"]}
    for column in source.columns:
        if given := facts.get(column.name, {}).get("given_units", learnt.get(column.name)):
            wanted = facts[column.name]["units"]
            convert = partial(convert_valid_slope, source_units=given, target_units=wanted)
            source = source.converted(replace(column, units=wanted), convert)
    return source


def reopen_landslides(result: Result, grid: Grid, runner: Runner) -> Array | None:
    """The runs of all that the study's inventories hold, surveyed or not, as in `Footprints`."""
    if not (inventory := result.study.inventory):
        return None
    with collecting(), closing(LayerReader(grid, runner.mapper("Reading the landslides"))) as reader:
        for layer in inventory.layers_by_key.values():
            require_layer(layer)
        found = read_whole_inventory(inventory, reader)
    later = [found.test.runs + np.array([[0], [0], [0], [found.known.runs[3].max() + 1]])] if found.test else []
    return np.hstack([found.known.runs, *later])
