"""A raster's values at the cells of another grid."""

from copy import copy
from dataclasses import replace

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.compiled import Array, kernel
from slipmap.core.errors import InputError
from slipmap.core.grid import Cells, Grid, Window
from slipmap.core.tasks import Mapper
from slipmap.io.crs import assume_crs, mover, off_the_map
from slipmap.io.raster.reader import Collar, Raster
from slipmap.io.raster.scan import Contents, scan

_ROUNDING = 0.01
"""Grids that differ by less than this share of a cell are the same grid."""
_MOST_CELLS_AT_ONCE = 1 << 22
_MOST_MARKED_CELLS = 10_000_000


class PlacedRaster:
    """A raster on the map's grid. A cell's value does not depend on which cells are asked for with it."""

    def __init__(
        self,
        raster: Raster,
        grid: Grid,
        contents: Contents | None = None,
        least_reach: Array | None = None,
        mapper: Mapper = map,
    ) -> None:
        """It is scanned, unless its `contents` are known. `least_reach` smooths it over so many rows and columns."""
        self.raster, self._grid, self._own = raster, grid, raster.grid
        self.given_grid = raster.grid
        corners = self._own.to_map(*self._own.probes(2))
        if self._own.crs is None:
            self._own = replace(self._own, crs=assume_crs(raster.name, *corners, grid))

        probes = np.array(grid.probes(33))
        positions = self._positions(*probes)
        shift = positions - probes
        self._shift = None
        if np.all(np.abs(shift - np.round(shift[:, :1])) < _ROUNDING) and least_reach is None:
            self._shift = round(shift[0, 0]), round(shift[1, 0])
        steps = [self._positions(*(probes + step)) - positions for step in ([[1], [0]], [[0], [1]])]
        spans = np.hypot(*steps)[:, np.isfinite(steps).all(axis=(0, 1))]
        self._reach = np.maximum(np.median(spans, axis=1), 1) / 2 if spans.size else np.full(2, 0.5)
        self._reach = self._reach if least_reach is None else np.maximum(self._reach, least_reach)

        # Where the map straddles the seam of a global raster, positions jump, and cannot be interpolated.
        jumps = np.abs(np.diff(positions[1].reshape(33, 33))) * self._own.transform.a
        self._has_seam = self._own.is_geographic and bool(np.any(jumps > 90))
        footprint = _around(positions, self._reach).overlap(self._own.window) if spans.size else None
        if footprint is None:
            raise off_the_map(raster.name, *mover(self._own.crs, grid)(*corners), grid)
        self.footprint, self.contents = footprint, contents or scan(raster, footprint, mapper)
        if self.contents.count == 0:
            raise InputError(
                f"{raster.name} has no data within the map. Check its nodata value and its extent, or leave it out.",
                Code.EMPTY_INPUT,
                "nodata",
            )

    @property
    def is_aligned(self) -> bool:
        return self._shift is not None

    @property
    def fills_the_grid(self) -> bool:
        """Whether it has just the map's cells, and a value in each."""
        rows, cols = self._grid.shape
        return self._shift == (0, 0) and self._own.shape == (rows, cols) and self.contents.count == rows * cols

    def nearest(self, cells: Cells, dtype: type = np.float32) -> Array:
        """The value under each cell's centre: for classes and directions, which cannot be averaged."""
        return self._values(cells, np.zeros(2), dtype)

    def averaged(self, cells: Cells) -> Array:
        """The mean over each cell, which is bilinear interpolation where the raster is not the finer."""
        return self._values(cells, self._reach, np.float32)

    def compute_share_in(self, collar: Collar, probes: list[Cells]) -> float:
        """Return the share of the cells of `probes` that would lose their value if `collar` were removed."""
        clipped = copy(self)
        clipped.raster = copy(self.raster)
        clipped.raster.collars = [*self.raster.collars, collar]
        is_lost = [np.isnan(clipped.nearest(cells)) & ~np.isnan(self.nearest(cells)) for cells in probes if len(cells)]
        return float(np.mean(np.concatenate(is_lost))) if is_lost else 1.0

    def marked_points(self) -> tuple[Array, Array, Array, Array]:
        """The raster's non-zero cells: x and y in the map's CRS, flat index in the raster, and value."""
        found, count, width = [], 0, self._own.shape[1]
        for strip in self.raster.strips(self._own.window):
            values = self.raster.read(strip, self.raster.exact_type).ravel()
            index = np.flatnonzero(np.abs(values) > 0)
            found.append(((index // strip.width + strip.row) * width + index % strip.width + strip.col, values[index]))
            if (count := count + len(index)) > _MOST_MARKED_CELLS:
                raise InputError(
                    f"{self.raster.name} has more than {_MOST_MARKED_CELLS:,} cells that are not 0, and each "
                    "would count as a feature. Set the background to 0 or no data, or convert it to vectors.",
                    Code.OVER_LIMIT,
                    "nodata",
                )
        if count == 0:
            raise InputError(
                f"{self.raster.name} is 0 everywhere. Mark its features with other values.", Code.EMPTY_INPUT
            )
        index, values = map(np.concatenate, zip(*found))
        index, values = np.sort(index), values[np.argsort(index)]
        x, y = mover(self._own.crs, self._grid)(*self._own.to_map(index // width + 0.5, index % width + 0.5))
        return x, y, index, values

    def _values(self, cells: Cells, reach: Array, dtype: type) -> Array:
        if self._shift is not None:
            return cells.take(self.raster.read(cells.window.shifted(*self._shift), dtype))
        if self._has_seam:
            return self._gather(self._positions(cells.rows + 0.5, cells.cols + 0.5), reach, dtype)
        return self._gather(cells.smoothly(self._positions), reach, dtype)

    def _gather(self, positions: Array, reach: Array, dtype: type) -> Array:
        values: Array = np.full(positions.shape[1], np.nan, dtype)
        inside = self._own.window.holds(*positions)
        if not inside.any():
            return values
        window = _around(positions if inside.all() else positions[:, inside], reach)
        if window.height * window.width <= _MOST_CELLS_AT_ONCE or len(values) == 1:
            _resample(self.raster.read(window, dtype), window.row, window.col, positions, reach, values)
            return values
        order = np.argsort(positions[int(window.width > window.height)])
        for half in np.array_split(order, 2):
            values[half] = self._gather(np.ascontiguousarray(positions[:, half]), reach, dtype)
        return values

    def _positions(self, rows: Array, cols: Array) -> Array:
        """Positions on the map's grid, as positions on the raster's own."""
        return np.array(self._own.to_position(*mover(self._grid.crs, self._own)(*self._grid.to_map(rows, cols))))


def _around(positions: Array, reach: Array) -> Window:
    top, left = (int(edge) for edge in np.floor(np.nanmin(positions, axis=1) - reach) - 1)
    bottom, right = (int(edge) for edge in np.ceil(np.nanmax(positions, axis=1) + reach) + 1)
    return Window(top, left, bottom - top, right - left)


@kernel
def _resample(block: Array, top: int, left: int, positions: Array, reach: Array, out: Array) -> None:
    """Average the block over a box round each position, by overlap. No data under the centre is no data."""
    for cell in range(len(out)):
        row, col = positions[0, cell], positions[1, cell]
        # The nudge keeps a centre that lies on an edge from falling to either side by rounding.
        i, j = np.floor(row + 1e-6) - top, np.floor(col + 1e-6) - left
        if not (0 <= i < block.shape[0] and 0 <= j < block.shape[1]):
            continue
        out[cell] = block[int(i), int(j)]
        if reach[0] == 0 or np.isnan(out[cell]):
            continue
        total = weight = 0.0
        for source_row in range(int(np.floor(row - reach[0])), int(np.ceil(row + reach[0]))):
            height = min(source_row + 1, row + reach[0]) - max(source_row, row - reach[0])
            for source_col in range(int(np.floor(col - reach[1])), int(np.ceil(col + reach[1]))):
                value = block[source_row - top, source_col - left]
                if not np.isnan(value):
                    overlap = height * (min(source_col + 1, col + reach[1]) - max(source_col, col - reach[1]))
                    total, weight = total + overlap * value, weight + overlap
        out[cell] = total / weight
