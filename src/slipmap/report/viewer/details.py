"""Every cell's factors, outputs and leading reasons, for a map that is small enough for the page to hold them."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from slipmap.core.columns import Values
from slipmap.core.compiled import Array
from slipmap.core.grid import Window
from slipmap.io.raster.opening import open_raster
from slipmap.io.raster.reader import Raster
from slipmap.models.model import Model
from slipmap.models.saving import can_be_saved
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.workspace import Workspace
from slipmap.products.reasons import leading
from slipmap.report.data import ReportData
from slipmap.report.graded import GRADED, MOST_CELLS
from slipmap.study.layers import Layer

_MOST_MAPPED = 1_300_000
REASONS = 3
STEPS_TO_DOUBLE, MULTIPLES = 8, 128
"""A reason is the factor's number, from 1, times MULTIPLES, plus the multiple's step from the middle of these."""


@dataclass(frozen=True, eq=False)
class Details:
    shape: tuple[int, int]
    tiles: list[tuple[Array, Values]]
    """The flat places of some cells, and their values: outputs by key, "factor NAME" and "reasons"."""

    def __contains__(self, key: str) -> bool:
        return key in self.tiles[0][1]

    @property
    def count(self) -> int:
        return sum(len(places) for places, _ in self.tiles)

    def whole(self, key: str, nodata: float = np.nan) -> Array:
        first = self.tiles[0][1][key]
        found = np.full((*first.shape[:-1], self.shape[0] * self.shape[1]), nodata, first.dtype)
        for places, values in self.tiles:
            found[..., places] = values[key]
        return found.reshape(*first.shape[:-1], *self.shape)


def read_details(data: ReportData, inputs: Inputs, workspace: Workspace) -> Details | None:
    source, model = inputs.source, data.result.model
    if not isinstance(source, GridSource) or inputs.cell_counts.mapped > _MOST_MAPPED:
        return None
    if np.prod(source.shape) > MOST_CELLS:
        return None
    # A classifier would have to score every cell twice for each factor, and a cluster's reason is its signature.
    is_a_sum = model and model.levels and can_be_saved(model) and not model.cluster_count
    keys = [key for key in data.outputs if key not in GRADED]
    with ExitStack() as stack:
        paths = {key: workspace.staging / data.exhibits.bands[key].file for key in keys}
        rasters = {key: stack.enter_context(closing(open_raster(Layer(path=path)))) for key, path in paths.items()}
        task = partial(_tile, source, rasters, model.for_columns(source.columns) if model and is_a_sum else None)
        return Details(source.shape, list(workspace.runner.mapper("Explaining")(task, inputs.cell_counts.chunks)))


def _tile(
    source: GridSource, rasters: Mapping[str, Raster], model: Model | None, window: Window
) -> tuple[Array, Values]:
    cells = source.cells(window)
    values = source.values(cells)
    found = {f"factor {name}": one for name, one in values.items()}
    found |= {key: cells.take(raster.read(window)) for key, raster in rasters.items()}
    if model:
        terms = model.contributions(values).terms
        found["reasons"] = _reasons(np.array([terms[column.name] for column in model.columns], np.float32))
    return cells.rows.astype(np.int64) * source.shape[1] + cells.cols, found


def _reasons(terms: Array) -> Array:
    at, middle = leading(terms, REASONS), MULTIPLES // 2
    steps = np.clip(np.round(np.take_along_axis(terms, at, 0) * (STEPS_TO_DOUBLE / np.log(2))), -middle, middle - 1)
    return (((at + 1) * MULTIPLES + steps + middle) * ((at >= 0) & (steps != 0))).astype(np.uint16)
