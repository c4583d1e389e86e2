"""A stage works out some outputs for every mapped cell, a tile at a time, and writes them to disk."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from slipmap.core.columns import Values
from slipmap.core.compiled import Array, kernel
from slipmap.core.grid import Cells, Window
from slipmap.io.raster.bands import Band
from slipmap.io.raster.writer import RasterWriter
from slipmap.io.table.writer import TableWriter
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.read.source import Source
from slipmap.pipeline.tiles.previews import Lattice, Preview
from slipmap.pipeline.workspace import Workspace

type Areas = dict[str, Array]
"""For some outputs that have classes: the mapped and the surveyed area of each value, as (2, values).

It also has the totals of what a stage sums.
"""


@dataclass(frozen=True)
class Stage:
    name: str
    """What the progress bar says."""
    compute: Callable[[Cells], Values]
    """Picklable. A cell's values must not depend on which other cells are asked for with it."""
    bands: dict[str, Band]
    """The computed values that are written, by key."""
    measured: tuple[str, ...] = ()
    """The bands of classes whose areas are wanted."""
    summed: tuple[str, ...] = ()
    """The computed values that are not by cell, and are added up over the tiles."""


class _Tile(NamedTuple):
    cells: Cells
    outputs: Values
    areas: Areas
    previewed: list[tuple[Array, Values]]


def run_stage(stage: Stage, inputs: Inputs, workspace: Workspace, previews: Sequence[Preview] = ()) -> Areas:
    """When it returns, the stage's files are finished, a later stage can read them, and `previews` are filled."""
    task = partial(_compute_tile, stage, inputs.source, [(one.lattice, one.keys) for one in previews])
    totals: Areas = {}
    with (
        closing(_writer(stage.bands, inputs, workspace)) as writer,
        closing(workspace.runner.run(stage.name, task, inputs.cell_counts.chunks)) as tiles,
    ):
        for tile in tiles:
            writer.write(tile.cells, tile.outputs)
            totals = {key: totals.get(key, 0) + part for key, part in tile.areas.items()}
            for preview, picked in zip(previews, tile.previewed):
                preview.add(*picked)
        writer.finish({key: totals[key][0] for key in stage.measured})
    return totals


def _writer(bands: dict[str, Band], inputs: Inputs, workspace: Workspace) -> RasterWriter | TableWriter:
    """The one place where the mapping unit decides the form of the output."""
    if inputs.grid:
        return RasterWriter(workspace.staging, inputs.grid, bands, workspace.runner.mapper("Writing the maps"))
    assert inputs.table is not None
    return TableWriter(workspace.staging / "susceptibility.csv", inputs.table, bands)


def _compute_tile(
    stage: Stage, source: Source, previews: list[tuple[Lattice, dict[str, str]]], window: Window
) -> _Tile:
    cells = source.cells(window)
    values = stage.compute(cells)
    area, surveyed = source.areas(cells), source.surveyed(cells)
    return _Tile(
        Cells(window, cells.index),  # Without the rows and columns that it has cached, which need not be sent back.
        {key: values[key] for key in stage.bands},
        {key: _areas_by(values[key], len(stage.bands[key].names), area, surveyed) for key in stage.measured}
        | {key: values[key] for key in stage.summed},
        [lattice.pick(cells, {name: values[key] for name, key in keys.items()}) for lattice, keys in previews],
    )


@kernel
def _areas_by(classes: Array, count: int, area: Array, surveyed: Array) -> Array:
    sums = np.zeros((2, count))
    for cell in range(len(classes)):
        sums[0, classes[cell]] += area[cell]
        sums[1, classes[cell]] += area[cell] * surveyed[cell]
    return sums
