"""The grid on which reach is worked out, and the windows that cover it.

A landslide cannot run further than the DEM's relief over the tangent of its reach angle. A window reaches that far
beyond its core, so there are no seams. Windows depend on the study alone, and not on the workers or the tile size.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np
from affine import Affine

from slipmap.core.compiled import Array
from slipmap.core.grid import Grid, Window
from slipmap.factors.dem import Dem
from slipmap.factors.routing import step_lengths
from slipmap.factors.runout import Paths, range_of_influence

_FINEST_METRES = 4.0
"""On finer cells a landslide is wider than a path, and would be led by every furrow."""
_MOST_CELLS, _WIDEST_HALO = 10_000_000, 700
_PIECE = 512


@dataclass(frozen=True, eq=False)
class ReachTerrain:
    """Its windows count blocks of `step` by `step` cells of the DEM."""

    dem: Dem
    step: int
    halo: int
    least_angle: float
    is_whole_catchment: bool = False
    _begun: dict[Window, Future[Paths]] = field(default_factory=dict)

    @classmethod
    def of(cls, dem: Dem, least_angle: float, mapped: Window) -> ReachTerrain:
        """The finest on which the mapped window fits in memory, as a whole or in parts."""
        cell = float(step_lengths(dem.grid, dem.grid.window)[:, :2].min())
        longest = range_of_influence(dem.relief, least_angle)
        for step in count(int(np.ceil(_FINEST_METRES / dem.grid.cell_size - 1e-6)) or 1):
            terrain = cls(dem, step, int(longest / (cell * step)) + 2, least_angle)
            if terrain.halo <= _WIDEST_HALO or terrain.fits(terrain._core_over(mapped)):
                return terrain
        raise AssertionError

    @cached_property
    def grid(self) -> Grid:
        own = self.dem.grid
        return Grid(own.crs, own.transform * Affine.scale(self.step), self.blocks_over(own.window).shape)

    def blocks_over(self, cells: Window) -> Window:
        top, left = cells.row // self.step, cells.col // self.step
        bottom, right = -(-(cells.row + cells.height) // self.step), -(-(cells.col + cells.width) // self.step)
        return Window(top, left, bottom - top, right - left)

    def _core_over(self, cells: Window) -> Window:
        """With the blocks that their values are interpolated from."""
        return self.blocks_over(cells).padded(self.step > 1).overlap(self.grid.window) or cells

    def fits(self, core: Window) -> bool:
        return bool(np.prod(self.around(core).shape) <= _MOST_CELLS)

    def cores(self, mapped: Window, chunks: Sequence[Window]) -> list[Window]:
        """Windows of about one size that hold all of the mapped chunks."""
        whole = self._core_over(mapped)
        if self.fits(whole):
            return [whole]
        most = int(np.sqrt(_MOST_CELLS)) - 2 * self.halo
        parts = whole.split(*(-(-size // -(-size // most)) for size in whole.shape))
        return [part for part in parts if any(part.overlap(self._core_over(chunk)) for chunk in chunks)]

    def around(self, core: Window, most: int | None = None) -> Window:
        """The core with its halo, a ring that shows the DEM's edge, and a rim."""
        inside = core.padded(min(self.halo, most or self.halo)).overlap(self.grid.window)
        assert inside is not None
        return inside.padded(2)

    def paths(self, window: Window) -> Paths:
        begun = self._begun.pop(window, None)
        return begun.result() if begun else Paths(*self._ground(window))

    def begin_paths(self, window: Window, threads: Executor) -> None:
        """They need no scores, so they can be found while the model is fitted."""
        self._begun[window] = threads.submit(Paths, *self._ground(window))

    def _ground(self, window: Window) -> tuple[Array, Array, float]:
        heights = self.means(self.dem.heights, window)
        heights[[0, -1]] = heights[:, [0, -1]] = np.nan
        return heights, step_lengths(self.grid, window), self.least_angle

    def means(self, read: Callable[[Window], Array], window: Window) -> Array:
        """Each block's mean of what `read` gives for the DEM's cells; NaN where it has none."""
        means, step = np.full(window.shape, np.nan, np.float32), self.step
        for piece in self.pieces(window):
            cells = read(Window(*(one * step for one in piece)))
            if step > 1:
                blocks = cells.reshape(piece.height, step, piece.width, step)
                with np.errstate(invalid="ignore"):
                    cells = np.nansum(blocks, (1, 3), float) / (~np.isnan(blocks)).sum((1, 3))
            means[piece.shifted(-window.row, -window.col).slices] = cells
        return means

    def pieces(self, window: Window) -> list[Window]:
        """The parts of a window that lie on the grid, small enough to read at once."""
        side, inside = max(_PIECE // self.step, 1), window.overlap(self.grid.window)
        assert inside is not None
        aligned = Window(0, 0, inside.row + inside.height, inside.col + inside.width).split(side, side)
        return [piece for one in aligned if (piece := one.overlap(inside))]
