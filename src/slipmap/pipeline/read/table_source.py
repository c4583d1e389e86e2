"""Factors in the columns of a table."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from slipmap.core.columns import Column, Values, count_rows, select_rows
from slipmap.core.compiled import Array
from slipmap.core.grid import Cells, Window
from slipmap.core.sample import Design, MappingUnit
from slipmap.io.crs import could_be_degrees
from slipmap.io.inventory.cells import Evidence


@dataclass(frozen=True, eq=False)
class TableSource:
    name: str
    columns: tuple[Column, ...]
    all_values: Values
    labels: Array | None = None
    """1 for a landslide, 0 for none, NaN for unknown."""
    coordinates: Array | None = None
    """x and y as (2, rows), with NaN where a row has none."""
    evidence: Evidence = field(default_factory=Evidence)
    cell_size: float | None = None
    is_survey_inferred = False
    unit = MappingUnit.SITE
    design = Design.PRESENCE_ABSENCE

    @property
    def shape(self) -> tuple[int, int]:
        return count_rows(self.all_values), 1

    def converted(self, column: Column, convert: Callable[[Array], Array]) -> TableSource:
        columns = tuple(column if one.name == column.name else one for one in self.columns)
        values = self.all_values | {column.name: convert(self.all_values[column.name])}
        return replace(self, columns=columns, all_values=values)

    def chunks(self, tile_size: int) -> list[Window]:
        return Window(0, 0, *self.shape).split(tile_size**2, 1)

    def cells(self, window: Window) -> Cells:
        """The rows that have at least one factor."""
        values = select_rows(self.all_values, window.slices[0]).values()
        return Cells(window, np.flatnonzero(~np.isnan(np.vstack(list(values))).all(axis=0)))

    def values(self, cells: Cells) -> Values:
        return select_rows(self.all_values, cells.rows)

    def surveyed(self, cells: Cells) -> Array:
        return np.zeros(len(cells), bool) if self.labels is None else self.labels[cells.rows] == 0

    def areas(self, cells: Cells) -> Array:
        return np.ones(len(cells))

    def positions(self, rows: Array, cols: Array) -> Array | None:
        if self.coordinates is None:
            return None
        is_known = np.isfinite(self.coordinates).all(axis=0)
        x, y = (np.where(is_known, axis, np.median(axis[is_known])) for axis in self.coordinates)
        return np.array([x * np.cos(np.radians(y.mean())) if could_be_degrees(x, y) else x, y])[:, rows]

    def locate(self, cells: Array) -> dict[str, Array]:
        return {"row": cells} | ({} if self.coordinates is None else dict(zip("xy", self.coordinates[:, cells])))
