"""Terrain attributes that a window of the DEM decides."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.columns import FLAT, Column, Values
from slipmap.core.compiled import Array, kernel
from slipmap.core.grid import Cells, Grid, Window
from slipmap.factors.base import Provider
from slipmap.factors.dem import Dem
from slipmap.factors.derivatives import HALO, angle_of, cells_per_metre, derivatives
from slipmap.factors.spec import DerivedSpec, FactorContext
from slipmap.study.factors import Factor

ATTRIBUTES = {
    column.name: column
    for column in (
        Column("elevation", units="m", quantity="elevation"),
        Column("depth", units="m", quantity="depth"),
        Column("slope", units="degrees", quantity="slope"),
        Column("aspect", "circular", "degrees", quantity="aspect"),
        Column("profile_curvature", units="1/m", quantity="profile_curvature"),
        Column("plan_curvature", units="1/m", quantity="plan_curvature"),
        Column("position_index", units="m", quantity="position_index"),
        Column("relief", units="m", quantity="relief"),
    )
}
_HILLSLOPE_METRES = 100.0
_MOST_STEPS = 3
"""A wider window is read at 7 × 7 evenly spaced cells, so that its cost does not grow."""
_FROM_DERIVATIVES = ("slope", "aspect", "profile_curvature", "plan_curvature")
"""In the order in which `_shape` gives them."""
_SURROUNDINGS = ("position_index", "relief")


@dataclass(frozen=True)
class Terrain:
    """Slope is in degrees. Aspect is the downhill direction, clockwise from grid north.

    Curvatures are positive where the ground is convex: profile curvature down the slope, and plan
    curvature along the contour. Position index is the height above the mean of a square window, and
    relief is the range of heights in it.
    """

    dem: Dem
    radii: dict[str, int]
    """The attributes wanted, each with its window's radius in cells."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(ATTRIBUTES[name] for name in self.radii)

    def values(self, cells: Cells) -> Values:
        return {name: cells.take(block) for name, block in self.blocks(cells.window).items()}

    def blocks(self, window: Window) -> Values:
        """The attributes as float32 arrays of the window's shape."""
        halo = max(HALO, *self.radii.values())
        heights = self.dem.heights(window.padded(halo))

        def with_halo(width: int) -> Array:
            return np.ascontiguousarray(
                heights[window.shifted(halo - window.row, halo - window.col).padded(width).slices]
            )

        found = {"elevation": with_halo(0)}
        if "depth" in self.radii:
            found["depth"] = -found["elevation"]
        if any(name in self.radii for name in _FROM_DERIVATIVES):
            found |= zip(
                _FROM_DERIVATIVES, _shape(derivatives(with_halo(HALO)), cells_per_metre(self.dem.grid, window))
            )
        for radius in {self.radii[name] for name in _SURROUNDINGS if name in self.radii}:
            offsets = np.linspace(-radius, radius, 2 * min(radius, _MOST_STEPS) + 1).round().astype(np.int64)
            blocks = zip(_SURROUNDINGS, _surroundings(with_halo(radius), offsets))
            found |= {name: block for name, block in blocks if self.radii.get(name) == radius}
        return {name: found[name] for name in self.radii}


def default_radius(grid: Grid) -> int:
    """The cells in 100 m: the scale of a hillslope, which slope and curvature do not see."""
    return int(np.clip(_HILLSLOPE_METRES // grid.cell_size, 2, 100))


@kernel
def _shape(by_cell: Array, scales: Array) -> Array:
    """Slope, aspect, profile and plan curvature, from derivatives by cell."""
    out = np.empty((4, by_cell.shape[1], by_cell.shape[2]), np.float32)
    zero, one, two = np.float32(0), np.float32(1), np.float32(2)
    for row in range(out.shape[1]):
        at = min(row, scales.shape[1] - 1)
        line = np.empty((4, out.shape[2]), np.float32)  # The compiler knows that a new array overlaps no other.
        for col in range(out.shape[2]):
            col_e, row_e = scales[0, at, col], scales[1, at, col]
            col_n, row_n = scales[2, at, col], scales[3, at, col]
            east = by_cell[0, row, col] * col_e + by_cell[1, row, col] * row_e
            north = by_cell[0, row, col] * col_n + by_cell[1, row, col] * row_n
            gradient = np.sqrt(east * east + north * north)
            level = gradient < np.float32(1e-9)
            line[0, col] = gradient if np.isnan(gradient) else angle_of(gradient, one)

            bearing = angle_of(abs(east), abs(north))
            bearing = np.float32(180) - bearing if north > 0 else bearing
            bearing = np.float32(360) - bearing if east > 0 else bearing
            line[1, col] = gradient if np.isnan(gradient) else np.float32(FLAT) if level else bearing

            # Unit steps up the slope and along the contour, in columns and rows.
            up_col, up_row = (
                (east * col_e + north * col_n) / gradient,
                (east * row_e + north * row_n) / gradient,
            )
            on_col, on_row = (
                (north * col_e - east * col_n) / gradient,
                (north * row_e - east * row_n) / gradient,
            )
            cc, cr, rr = by_cell[2, row, col], by_cell[3, row, col], by_cell[4, row, col]
            bend_up = cc * up_col * up_col + two * cr * up_col * up_row + rr * up_row * up_row
            bend_on = cc * on_col * on_col + two * cr * on_col * on_row + rr * on_row * on_row
            secant_squared = one + gradient * gradient
            line[2, col] = zero if level else -bend_up / (secant_squared * np.sqrt(secant_squared))
            line[3, col] = zero if level else -bend_on / gradient
        for attribute in range(4):
            for col in range(out.shape[2]):
                out[attribute, row, col] = line[attribute, col]
    return out


@kernel
def _surroundings(heights: Array, offsets: Array) -> Array:
    """Position index and relief. A missing cell mirrors the one opposite, so a plane stays a plane at edges.

    `offsets` are the rows, and the columns, of the window that are read: from -radius to radius.
    """
    radius, middle = offsets[-1], len(offsets) // 2
    height, width = heights.shape[0] - 2 * radius, heights.shape[1] - 2 * radius
    out = np.empty((2, height, width), np.float32)
    zero = np.float32(0)
    for row in range(height):
        centres = heights[row + radius, radius:]
        total, top, bottom = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.float32)
        for down in offsets[middle:]:
            for across in offsets[0 if down else middle + 1 :]:
                ahead = heights[row + radius + down, radius + across :]
                behind = heights[row + radius - down, radius - across :]
                for col in range(width):
                    first, second = ahead[col] - centres[col], behind[col] - centres[col]
                    first = -second if np.isnan(first) else first
                    first = zero if np.isnan(first) else first
                    second = -first if np.isnan(second) else second
                    total[col] += first + second
                    top[col] = max(top[col], first, second)
                    bottom[col] = min(bottom[col], first, second)
        for col in range(width):
            hole = centres[col] - centres[col]  # NaN in a hole, and otherwise 0.
            out[0, row, col] = hole - total[col] / np.float32(len(offsets) ** 2 - 1)
            out[1, row, col] = hole + top[col] - bottom[col]
    return out


def _open(factors: dict[str, Factor], dem: Dem, context: FactorContext) -> list[Provider]:
    return [Terrain(dem, {name: one.radius or default_radius(dem.grid) for name, one in factors.items()})]


TERRAIN = DerivedSpec(
    names=lambda study: [name for name in ATTRIBUTES if name != ("elevation" if study.bathymetry else "depth")],
    open=_open,
    settings=dict.fromkeys(_SURROUNDINGS, ("radius",)),
    defaults=lambda study: study.model.defaults.seabed if study.bathymetry else study.model.defaults.terrain,
)
