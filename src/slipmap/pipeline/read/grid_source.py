"""Factors on a grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from slipmap.core.columns import Column, Values, join_rows, select_rows
from slipmap.core.compiled import Array
from slipmap.core.grid import Cells, Grid, Window
from slipmap.core.sample import Design, MappingUnit
from slipmap.factors.base import Provider
from slipmap.factors.dem import Dem
from slipmap.io.inventory.cells import Evidence
from slipmap.io.regions import Region
from slipmap.pipeline.read.survey import InferredSurvey

if TYPE_CHECKING:  # A dataclass reads its annotations, which would load a lazy import.
    from slipmap.factors.interpolation import Interpolator

_SMALL_TILE = 256


@dataclass(frozen=True, eq=False)
class GridSource:
    grid: Grid
    columns: tuple[Column, ...]
    providers: tuple[Provider, ...]
    bounded: tuple[Provider, ...]
    """The providers that cover only some ground, unlike distances and interpolations."""
    interpolations: tuple[Interpolator, ...] = ()
    dem: Dem | None = None
    mask: Region | None = None
    surveyed_area: Region | InferredSurvey | None = None
    evidence: Evidence = field(default_factory=Evidence)
    conversions: Mapping[str, Callable[[Array], Array]] = field(default_factory=dict)
    unit = MappingUnit.CELL
    design = Design.PRESENCE_BACKGROUND

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.shape

    @property
    def cell_size(self) -> float:
        return self.grid.cell_size

    @property
    def is_survey_inferred(self) -> bool:
        return isinstance(self.surveyed_area, InferredSurvey)

    def chunks(self, tile_size: int) -> list[Window]:
        return self.grid.window.split(tile_size, tile_size)

    def cells(self, window: Window) -> Cells:
        """The DEM's cells within the mask; with neither, the cells where most factors exist."""
        cells = self.dem.cells(window) if self.dem else Cells.filling(window)
        if self.mask and len(cells):
            cells = Cells(window, cells.index[self.mask.contains(cells)])
        if self.dem or not self.bounded or not len(cells):
            return cells
        present = [~np.isnan(np.atleast_2d(values)[0]) for one in self.bounded for values in one.values(cells).values()]
        needed = 1 if self.mask else len(present) // 2 + 1
        return Cells(window, cells.index[np.sum(present, axis=0, dtype=np.int16) >= needed])

    def values(self, cells: Cells) -> Values:
        found = {name: values for provider in self.providers for name, values in provider.values(cells).items()}
        return found | {name: convert(found[name]) for name, convert in self.conversions.items()}

    def converted(self, column: Column, convert: Callable[[Array], Array]) -> GridSource:
        columns = tuple(column if one.name == column.name else one for one in self.columns)
        return replace(self, columns=columns, conversions={**self.conversions, column.name: convert})

    def values_at(self, cells: Array) -> Values:
        return self.scattered(self.values, cells)

    def heights_at(self, cells: Array) -> Array:
        dem = self.dem
        assert dem is not None
        return self.scattered(lambda some: {"height": some.take(dem.heights(some.window))}, cells)["height"]

    def scattered(self, compute: Callable[[Cells], Values], cells: Array) -> Values:
        """What `compute` gives for any cells of the flattened grid, however far apart."""
        rows, cols = np.divmod(cells, self.shape[1])
        tiles = rows // _SMALL_TILE * self.shape[1] + cols // _SMALL_TILE
        order = np.argsort(tiles, kind="stable")
        parts = []
        for group in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
            top, left = int(rows[group].min()), int(cols[group].min())
            window = Window(top, left, int(rows[group].max()) - top + 1, int(cols[group].max()) - left + 1)
            index, which = np.unique((rows[group] - top) * window.width + cols[group] - left, return_inverse=True)
            parts.append(select_rows(compute(Cells(window, index)), which))
        return select_rows(join_rows(parts), np.argsort(order))

    def surveyed(self, cells: Cells) -> Array:
        if self.surveyed_area and len(cells):
            return self.surveyed_area.contains(cells)
        return np.full(len(cells), self.evidence.landslides is not None)

    def areas(self, cells: Cells) -> Array:
        return self.grid.cell_areas(cells)

    def positions(self, rows: Array, cols: Array) -> Array:
        middle = np.array(self.shape)[:, None] / 2
        return self.grid.ground_steps(*middle).reshape(2, 2) @ np.array([cols, rows])

    def locate(self, cells: Array) -> dict[str, Array]:
        rows, cols = np.divmod(cells, self.shape[1])
        return dict(zip("xy", self.grid.to_map(rows + 0.5, cols + 0.5)))
