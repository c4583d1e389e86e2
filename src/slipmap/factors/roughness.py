"""The ground's shape over some tens of metres: how rough it is, how convex, and how steep beside its surroundings."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.columns import Column, Values
from slipmap.core.compiled import Array, kernel
from slipmap.core.grid import Cells
from slipmap.factors.dem import Dem
from slipmap.factors.derivatives import angle_of, cells_per_metre
from slipmap.factors.spec import DerivedSpec, for_learning

_UNITS = {"roughness": "1/m", "broad_roughness": "1/m", "convexity": "1/m", "slope_contrast": "degrees"}
"""In the order in which `_means` gives them."""
_STEP_METRES, _MOST_CELLS_A_STEP = 10.0, 10
_NEAR_METRES, _BROAD_METRES = 15.0, 60.0
"""The standard deviations of the two Gaussian windows."""


@dataclass(frozen=True)
class Roughness:
    """A cell's bend is minus the Laplacian of height, between cells about 10 m apart, so it is positive on a bump.

    Roughness is the mean size of the bend, nearby and in a broad window. Convexity is the mean bend nearby less that
    in the broad window, which the position index has. Slope contrast is the slope less the mean slope nearby.
    """

    dem: Dem
    names: tuple[str, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(Column(name, units=_UNITS[name], quantity=name) for name in self.names)

    def values(self, cells: Cells) -> Values:
        grid = self.dem.grid
        step = int(np.clip(round(_STEP_METRES / grid.cell_size), 1, _MOST_CELLS_A_STEP))
        metres = max(step * grid.cell_size, _STEP_METRES / np.sqrt(2))
        near, near_stride = _gaussian(max(_NEAR_METRES / metres, 0.7), step)
        broad, broad_stride = _gaussian(max(_BROAD_METRES / metres, 2), step)
        near_reach, broad_reach = len(near) // 2 * near_stride, len(broad) // 2 * broad_stride
        window = cells.window.padded(near_reach + broad_reach)
        scales = cells_per_metre(grid, window)
        per_step = (scales[:2] ** 2 + scales[2:] ** 2) / np.float32(step**2)
        own = _bends_and_slopes(self.dem.heights(window.padded(step)), step, per_step)
        nearby = _blurred(own, near, near_stride)
        found = _means(own, nearby, _blurred(nearby[:3], broad, broad_stride))
        return {name: cells.take(block) for name, block in zip(_UNITS, found) if name in self.names}


def _gaussian(deviation: float, step: int) -> tuple[Array, int]:
    """At most seven weights, and the cells between them, for a standard deviation in steps."""
    stride = max(round(deviation / 2), 1)
    reach = min(round(2 * deviation / stride), 3)
    return np.exp(-((np.arange(-reach, reach + 1) * stride / deviation) ** 2) / 2).astype(np.float32), stride * step


@kernel
def _bends_and_slopes(heights: Array, step: int, per_step: Array) -> Array:
    """Whether a cell has its four neighbours, and if so the size of its bend, its bend, and its slope; otherwise 0.

    `per_step` has one over the square of a step's metres, across and down.
    """
    out = np.empty((4, heights.shape[0] - 2 * step, heights.shape[1] - 2 * step), np.float32)
    zero, one, quarter = np.float32(0), np.float32(1), np.float32(0.25)
    for row in range(out.shape[1]):
        at = min(row, per_step.shape[1] - 1)
        above, below, level = heights[row, step:], heights[row + 2 * step, step:], heights[row + step, step:]
        left, right = heights[row + step], heights[row + step, 2 * step :]
        line = np.empty((4, out.shape[2]), np.float32)  # The compiler knows that a new array overlaps no other.
        for col in range(out.shape[2]):
            across, down = per_step[0, at, col], per_step[1, at, col]
            w, e = left[col] - level[col], right[col] - level[col]
            n, s = above[col] - level[col], below[col] - level[col]
            bend = -(w + e) * across - (n + s) * down
            slope = angle_of(np.sqrt(((e - w) * (e - w) * across + (s - n) * (s - n) * down) * quarter), one)
            is_known = not np.isnan(bend)
            line[0, col], line[1, col] = one if is_known else zero, abs(bend) if is_known else zero
            line[2, col], line[3, col] = bend if is_known else zero, slope if is_known else zero
        for layer in range(4):
            for col in range(out.shape[2]):
                out[layer, row, col] = line[layer, col]
    return out


@kernel
def _blurred(layers: Array, weights: Array, stride: int) -> Array:
    """Weighted sums down and then across. The result lacks the rim that the window reaches beyond."""
    rim = (len(weights) - 1) * stride
    out = np.zeros((len(layers), layers.shape[1] - rim, layers.shape[2] - rim), np.float32)
    for layer in range(len(layers)):
        for row in range(out.shape[1]):
            down, sums = np.zeros(layers.shape[2], np.float32), out[layer, row]
            for tap in range(len(weights)):
                weight, source = weights[tap], layers[layer, row + tap * stride]
                for col in range(len(down)):
                    down[col] += weight * source[col]
            for tap in range(len(weights)):
                weight, source = weights[tap], down[tap * stride :]
                for col in range(len(sums)):
                    sums[col] += weight * source[col]
    return out


@kernel
def _means(own: Array, nearby: Array, broad: Array) -> Array:
    """The four factors, from the layers of `_bends_and_slopes` and their sums, each with its own rim."""
    out = np.empty((4, broad.shape[1], broad.shape[2]), np.float32)
    near_rim, own_rim = (nearby.shape[1] - broad.shape[1]) // 2, (own.shape[1] - broad.shape[1]) // 2
    for row in range(out.shape[1]):
        weights, slopes = nearby[0, row + near_rim, near_rim:], nearby[3, row + near_rim, near_rim:]
        sizes, bends = nearby[1, row + near_rim, near_rim:], nearby[2, row + near_rim, near_rim:]
        is_known, slope = own[0, row + own_rim, own_rim:], own[3, row + own_rim, own_rim:]
        for col in range(out.shape[2]):
            out[0, row, col] = sizes[col] / weights[col]
        for col in range(out.shape[2]):
            out[1, row, col] = broad[1, row, col] / broad[0, row, col]
        for col in range(out.shape[2]):
            out[2, row, col] = bends[col] / weights[col] - broad[2, row, col] / broad[0, row, col]
        for col in range(out.shape[2]):
            out[3, row, col] = is_known[col] * (slope[col] - slopes[col] / weights[col])
    return out


ROUGHNESS = DerivedSpec(
    names=lambda _: _UNITS,
    open=lambda factors, dem, _: [Roughness(dem, tuple(factors))],
    defaults=for_learning(_UNITS),
)
