"""Each cell against the valley side that it lies on: a plane that is fitted to some hundreds of metres of ground."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from slipmap.core.columns import Column, Values
from slipmap.core.compiled import Array, inlined, kernel
from slipmap.core.grid import Cells, Window
from slipmap.factors.dem import Dem
from slipmap.factors.derivatives import cells_per_metre
from slipmap.factors.spec import DerivedSpec, for_learning

_UNITS = {"broad_position": "m", "aspect_alignment": ""}
"""In the order in which `_against_planes` gives them."""
_BLOCK_METRES = 150.0
_WEIGHTS = np.exp(-((np.arange(-4, 5) / 2) ** 2) / 2)
"""By block: a Gaussian with a standard deviation of 300 m."""
_PATCH_CELLS, _CACHE_BYTES = 256, 2**24


@dataclass(frozen=True)
class ValleySide:
    """Broad position is the height above the plane: positive on a ridge, and negative in a valley.

    Aspect alignment is the cosine between the two aspects: 1 where a cell faces as the valley side does, and 0 on the
    wall of a gully that runs down it. It fades to 0 on level ground.
    """

    dem: Dem
    names: tuple[str, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return ValleySide, (self.dem, self.names)  # Without the cache.

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(Column(name, units=_UNITS[name], quantity=name) for name in self.names)

    def values(self, cells: Cells) -> Values:
        window, size = cells.window, self._block_size
        # Planes are fitted at the middles of blocks that are fixed to the grid, so the tiling does not matter.
        places = [(start + np.arange(count) + 0.5) / size - 0.5 for start, count in zip(window[:2], window.shape)]
        rows, cols = (np.floor(one).astype(np.int64) for one in places)
        down, across = ((one % 1).astype(np.float32) for one in places)
        fitted = Window(int(rows[0]), int(cols[0]), int(np.ptp(rows)) + 2, int(np.ptp(cols)) + 2)
        planes = _planes(self._blocks(fitted.padded(len(_WEIGHTS) // 2)), _WEIGHTS)
        heights, scales = self.dem.heights(window.padded(1)), cells_per_metre(self.dem.grid, window)
        per_cell = scales[:2] ** 2 + scales[2:] ** 2
        found = _against_planes(heights, planes, rows - rows[0], down, cols - cols[0], across, per_cell)
        return {name: cells.take(block) for name, block in zip(_UNITS, found) if name in self.names}

    @property
    def _block_size(self) -> int:
        return int(np.clip(round(_BLOCK_METRES / self.dem.grid.cell_size), 1, 600))

    @property
    def _patch_size(self) -> int:
        """In blocks."""
        return -(-_PATCH_CELLS // self._block_size)

    @cached_property
    def _patch(self) -> Callable[[int, int], Array]:
        """Neighbouring tiles share their blocks, or a fine DEM would be read many times over."""
        read = partial(_read_patch, self.dem, self._block_size, self._patch_size)
        return lru_cache(_CACHE_BYTES // (16 * self._patch_size**2 + 512))(read)

    def _blocks(self, window: Window) -> Array:
        """`_block_means` for a window of blocks."""
        side = self._patch_size
        rows, cols = (range(at // side, (at + count - 1) // side + 1) for at, count in zip(window[:2], window.shape))
        joined = np.concatenate([np.concatenate([self._patch(row, col) for col in cols], 1) for row in rows])
        return np.ascontiguousarray(joined[window.shifted(-rows[0] * side, -cols[0] * side).slices])


def _read_patch(dem: Dem, size: int, side: int, row: int, col: int) -> Array:
    window = Window(row * side * size, col * side * size, side * size, side * size)
    is_on_grid = window.overlap(dem.grid.window)
    return _block_means(dem.heights(window), size) if is_on_grid else np.zeros((side, side, 4), np.float32)


@kernel
def _block_means(heights: Array, size: int) -> Array:
    """Each block's share of known cells, their mean height, and their mean place down and across from its middle."""
    out = np.zeros((heights.shape[0] // size, heights.shape[1] // size, 4), np.float32)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            count, total, rows, cols = 0, 0.0, 0, 0
            for row in range(size):
                line = heights[i * size + row, j * size :]
                for col in range(size):
                    if not np.isnan(line[col]):
                        count, total, rows, cols = count + 1, total + line[col], rows + row, cols + col
            if count:
                out[i, j, 0], out[i, j, 1] = count / size**2, total / count
                out[i, j, 2], out[i, j, 3] = (rows / count + 0.5) / size - 0.5, (cols / count + 0.5) / size - 0.5
    return out


@kernel
def _planes(blocks: Array, weights: Array) -> Array:
    """By weighted least squares: the height at each block's middle, and the rise a block down and across.

    Unlike a mean height, a plane is not biased at an edge or beside a hole.
    """
    reach = len(weights) // 2
    out = np.empty((3, blocks.shape[0] - 2 * reach, blocks.shape[1] - 2 * reach), np.float32)
    for i in range(out.shape[1]):
        for j in range(out.shape[2]):
            n = y = x = z = yy = xy = xx = yz = xz = 0.0
            for row in range(len(weights)):
                for col in range(len(weights)):
                    weight = weights[row] * weights[col] * blocks[i + row, j + col, 0]
                    height = blocks[i + row, j + col, 1]
                    down, across = row - reach + blocks[i + row, j + col, 2], col - reach + blocks[i + row, j + col, 3]
                    by_y, by_x = weight * down, weight * across
                    n, y, x, z = n + weight, y + by_y, x + by_x, z + weight * height
                    yy, xy, xx = yy + by_y * down, xy + by_y * across, xx + by_x * across
                    yz, xz = yz + by_y * height, xz + by_x * height
            y, x, z = y / n, x / n, z / n
            # The small ridge keeps the plane level across ground that is only one block wide.
            yy, xy, xx = yy / n - y * y + 1e-4, xy / n - x * y, xx / n - x * x + 1e-4
            yz, xz = yz / n - y * z, xz / n - x * z
            by_y, by_x = (yz * xx - xz * xy) / (yy * xx - xy * xy), (xz * yy - yz * xy) / (yy * xx - xy * xy)
            out[0, i, j], out[1, i, j], out[2, i, j] = z - by_y * y - by_x * x, by_y, by_x
    return out


@kernel
def _against_planes(
    heights: Array, planes: Array, rows: Array, down: Array, cols: Array, across: Array, per_cell: Array
) -> Array:
    """A cell lies the shares `down` and `across` of a block beyond the plane at its `rows` and `cols`.

    `heights` has a halo of 1, and `per_cell` one over the square of a cell's metres, across and down.
    """
    lines = np.empty((3, planes.shape[1], len(cols)), np.float32)
    for part in range(3):
        for i in range(planes.shape[1]):
            for col in range(len(cols)):
                before, after = planes[part, i, cols[col]], planes[part, i, cols[col] + 1]
                lines[part, i, col] = before + across[col] * (after - before)
    out = np.empty((2, len(rows), len(cols)), np.float32)
    for row in range(len(rows)):
        at, plane = min(row, per_cell.shape[1] - 1), np.empty((3, len(cols)), np.float32)
        for part in range(3):
            upper, lower, share = lines[part, rows[row]], lines[part, rows[row] + 1], down[row]
            for col in range(len(cols)):
                plane[part, col] = upper[col] + share * (lower[col] - upper[col])
        above, level, below = heights[row], heights[row + 1], heights[row + 2]
        line = np.empty(len(cols), np.float32)  # The compiler knows that a new array overlaps no other.
        for col in range(len(cols)):
            centre, x_scale, y_scale = level[col + 1], per_cell[0, at, col], per_cell[1, at, col]
            x = _rise(centre - level[col], level[col + 2] - centre)
            y = _rise(centre - above[col + 1], below[col + 1] - centre)
            broad = np.sqrt(plane[2, col] * plane[2, col] * x_scale + plane[1, col] * plane[1, col] * y_scale)
            own = np.sqrt(x * x * x_scale + y * y * y_scale) + np.float32(0.02)
            line[col] = (x * plane[2, col] * x_scale + y * plane[1, col] * y_scale) / (own * broad + np.float32(1e-9))
        for col in range(len(cols)):
            out[0, row, col] = level[col + 1] - plane[0, col]
        for col in range(len(cols)):
            out[1, row, col] = line[col]
    return out


@inlined
def _rise(before: np.float32, after: np.float32) -> np.float32:
    """The mean of the rises on both sides of a cell, or the one that is known."""
    return after if np.isnan(before) else before if np.isnan(after) else (before + after) * np.float32(0.5)


VALLEY_SIDE = DerivedSpec(
    names=lambda _: _UNITS,
    open=lambda factors, dem, _: [ValleySide(dem, tuple(factors))],
    defaults=for_learning(_UNITS),
)
