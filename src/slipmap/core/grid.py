"""Where cells are, and how large they are on the ground.

Positions on a grid are (row, column), counted from the top left corner: the first cell's centre
is (0.5, 0.5). Map coordinates are (x, y), east before north, in the units of the CRS.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from affine import Affine
from pyproj import CRS, Transformer

from slipmap.core.compiled import Array, kernel

# Below this error of scale a projection's metres are taken as they are, as any GIS takes them.
_NEGLIGIBLE_DISTORTION = 0.005
_LATTICE_STEP = 16
_COUNTING = np.arange(600 * 600)
"""Enough for a usual tile with its halo. Each is read several times, and need not be numbered anew."""


class Window(NamedTuple):
    """A rectangle of cells. It may reach beyond the grid."""

    row: int
    col: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.col, self.col + self.width)

    def padded(self, halo: int) -> Window:
        return Window(self.row - halo, self.col - halo, self.height + 2 * halo, self.width + 2 * halo)

    def shifted(self, rows: int, cols: int) -> Window:
        return Window(self.row + rows, self.col + cols, self.height, self.width)

    def overlap(self, other: Window) -> Window | None:
        row, col = max(self.row, other.row), max(self.col, other.col)
        height = min(self.row + self.height, other.row + other.height) - row
        width = min(self.col + self.width, other.col + other.width) - col
        return Window(row, col, height, width) if height > 0 and width > 0 else None

    def holds(self, rows: Array, cols: Array) -> Array:
        down, across = rows - self.row, cols - self.col
        return (down >= 0) & (down < self.height) & (across >= 0) & (across < self.width)

    def split(self, height: int, width: int) -> list[Window]:
        bottom, right = self.row + self.height, self.col + self.width
        return [
            Window(row, col, min(height, bottom - row), min(width, right - col))
            for row in range(self.row, bottom, height)
            for col in range(self.col, right, width)
        ]


@dataclass(frozen=True, eq=False)
class Cells:
    """Some cells of one window, as ascending positions in the flattened window."""

    window: Window
    index: Array

    @classmethod
    def filling(cls, window: Window) -> Cells:
        count = window.height * window.width
        return cls(window, _COUNTING[:count] if count <= len(_COUNTING) else np.arange(count))

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def rows(self) -> Array:
        return self.index // self.window.width + self.window.row

    @cached_property
    def cols(self) -> Array:
        return self.index - (self.rows - self.window.row) * self.window.width + self.window.col

    def take(self, block: Array) -> Array:
        """These cells' values, from an array whose last two axes cover the window."""
        flat = block.reshape(*block.shape[:-2], -1)
        return flat if len(self) == flat.shape[-1] else flat.take(self.index, axis=-1)

    def spread(self, values: Array, nodata: float) -> Array:
        """The window as an array, with `values` in these cells."""
        if len(self) == self.window.height * self.window.width:
            return values.reshape(self.window.shape)
        block = np.full(self.window.shape, nodata, values.dtype)
        block.ravel()[self.index] = values
        return block

    def smoothly(self, function: Callable[[Array, Array], Array]) -> Array:
        """A costly, smooth function of (rows, columns) at these cells' centres, as (outputs, cells).

        It is interpolated from a lattice that is fixed to the grid, so the tiling does not matter.
        """
        row, col, height, width = self.window
        top, left = row - row % _LATTICE_STEP, col - col % _LATTICE_STEP
        rows, cols = np.mgrid[
            top : row + height + _LATTICE_STEP : _LATTICE_STEP,
            left : col + width + _LATTICE_STEP : _LATTICE_STEP,
        ]
        nodes = function(rows.ravel() + 0.5, cols.ravel() + 0.5).reshape(-1, *rows.shape)
        return _between_nodes(np.ascontiguousarray(nodes), self.rows - top, self.cols - left)


@kernel
def _between_nodes(nodes: Array, rows: Array, cols: Array) -> Array:
    out = np.empty((len(nodes), len(rows)))
    for output in range(len(nodes)):
        node = nodes[output]
        for cell in range(len(rows)):
            i, j = rows[cell] // _LATTICE_STEP, cols[cell] // _LATTICE_STEP
            down, across = rows[cell] / _LATTICE_STEP - i, cols[cell] / _LATTICE_STEP - j
            upper = node[i, j] + across * (node[i, j + 1] - node[i, j])
            lower = node[i + 1, j] + across * (node[i + 1, j + 1] - node[i + 1, j])
            out[output, cell] = upper + down * (lower - upper)
    return out


@dataclass(frozen=True)
class Grid:
    """A CRS, a transform and a shape. Without a CRS, map units are metres."""

    crs: CRS | None
    transform: Affine
    shape: tuple[int, int]

    @property
    def window(self) -> Window:
        return Window(0, 0, *self.shape)

    def matches(self, other: Grid) -> bool:
        """Whether the two have the same cells. A file may spell a CRS anew, so only a sure difference counts."""
        if self.shape != other.shape or (self.crs is None) != (other.crs is None):
            return False
        x, y = other.to_map(*other.probes(2))
        if self.crs and other.crs and self.crs != other.crs:
            x, y = Transformer.from_crs(other.crs.to_2d(), self.crs.to_2d(), always_xy=True).transform(x, y)
        return bool(np.isfinite([x, y]).all() and np.allclose(self.to_position(x, y), self.probes(2), 0, 0.01))

    def to_map(self, rows: Array, cols: Array) -> tuple[Array, Array]:
        a, b, c, d, e, f = self.transform[:6]
        return a * cols + b * rows + c, d * cols + e * rows + f

    def to_position(self, x: Array, y: Array) -> tuple[Array, Array]:
        a, b, c, d, e, f = self.transform[:6]
        determinant = a * e - b * d
        return (a * (y - f) - d * (x - c)) / determinant, (e * (x - c) - b * (y - f)) / determinant

    def sample_rows(self, count: int = 40) -> list[Window]:
        """Return up to `count` whole rows, evenly spaced, by which to judge a layer without reading all of it."""
        height, width = self.shape
        return [Window(row, 0, 1, width) for row in np.unique(np.linspace(0, height - 1, count).astype(int)).tolist()]

    def probes(self, count: int = 9) -> tuple[Array, Array]:
        """The positions of count × count points that span the grid from corner to corner."""
        rows, cols = np.meshgrid(*(np.linspace(0, size, count) for size in self.shape), indexing="ij")
        return rows.ravel(), cols.ravel()

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        x, y = self.to_map(*self.probes(2))
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    @cached_property
    def is_geographic(self) -> bool:
        return self.crs is not None and self.crs.is_geographic

    @cached_property
    def metres_per_unit(self) -> float:
        """The length of a projected CRS's unit."""
        return 1.0 if self.crs is None else self.crs.axis_info[0].unit_conversion_factor

    @cached_property
    def is_true_to_scale(self) -> bool:
        """Whether map distances are ground distances everywhere on the grid."""
        if self.crs is None or not (self.crs.is_projected or self.is_geographic):
            return True
        if self.is_geographic:
            return False
        stretch = self._stretch(*self.probes(3)) / self.metres_per_unit
        return bool(np.all(np.abs(stretch - [[1], [0], [1]]) < _NEGLIGIBLE_DISTORTION))

    def ground_points(self, x: Array, y: Array) -> Array:
        """Map coordinates as (3, points) in metres, such that straight lines give ground distances."""
        if self.is_true_to_scale:
            return np.stack([x, y, np.zeros_like(x)]) * self.metres_per_unit
        return self.geocentric(x, y)

    def ground_centres(self, cells: Cells) -> Array:
        """`ground_points` of the cells' centres."""
        return cells.smoothly(lambda rows, cols: self.ground_points(*self.to_map(rows, cols)))

    def ground_steps(self, rows: Array, cols: Array) -> Array:
        """Metres east per column, east per row, north per column and north per row, as (4, points).

        North is grid north: the direction in which y grows.
        """
        if self.is_true_to_scale:
            east = north = np.full(len(rows), self.metres_per_unit)
            shear = np.zeros(len(rows))
        else:
            east, shear, north = self._stretch(rows, cols)
        a, b, _, d, e, _ = self.transform[:6]
        return np.stack([east * a, east * b, shear * a + north * d, shear * b + north * e])

    @cached_property
    def cell_size(self) -> float:
        """The side in metres of a square as large as the middle cell."""
        return float(np.sqrt(self.areas_at(np.array([self.shape[0] / 2]), np.array([self.shape[1] / 2]))[0]))

    def cell_areas(self, cells: Cells) -> Array:
        """True ground areas, in km²."""
        if self.is_true_to_scale:
            return np.full(len(cells), self.cell_size**2 / 1e6)
        return cells.smoothly(self.areas_at)[0] / 1e6

    def true_north(self) -> Array:
        """The direction of north in the middle of the map, as a unit vector along x and y."""
        if self.crs is None or self.is_geographic:
            return np.array([0.0, 1.0])
        x, y = self.to_map(*np.array(self.shape)[:, None] / 2)
        lon, lat = self._to_geodetic.transform(x[0], y[0])
        step = np.array(self._to_geodetic.transform(lon, lat - 1e-4, direction="INVERSE")) - [x[0], y[0]]
        return -step / np.hypot(*step)

    def areas_at(self, rows: Array, cols: Array) -> Array:
        """The area in m² of a cell at each position."""
        steps = self.ground_steps(rows, cols)
        return np.abs(steps[0] * steps[3] - steps[1] * steps[2])

    def _stretch(self, rows: Array, cols: Array) -> Array:
        """Metres east per unit of x, north per unit of x, and north per unit of y."""
        x, y = self.to_map(rows, cols)
        half = np.sqrt(abs(self.transform.determinant)) / 8
        along_x = (self.geocentric(x + half, y) - self.geocentric(x - half, y)) / (2 * half)
        along_y = (self.geocentric(x, y + half) - self.geocentric(x, y - half)) / (2 * half)
        north = np.linalg.norm(along_y, axis=0)
        shear = (along_x * along_y).sum(axis=0) / north
        return np.stack([np.sqrt(np.abs((along_x**2).sum(axis=0) - shear**2)), shear, north])

    @cached_property
    def _to_geodetic(self) -> Transformer:
        assert self.crs is not None
        return Transformer.from_crs(self.crs, self.crs.geodetic_crs, always_xy=True)

    def geocentric(self, x: Array, y: Array) -> Array:
        """Map coordinates as (3, points) on the ellipsoid, in metres from its centre."""
        assert self.crs is not None and self.crs.geodetic_crs is not None and self.crs.ellipsoid is not None
        to_radians = self.crs.geodetic_crs.axis_info[0].unit_conversion_factor
        angles = np.array(self._to_geodetic.transform(x, y)) * to_radians
        lon, lat = np.where(np.isfinite(angles), angles, np.nan)
        major, minor = self.crs.ellipsoid.semi_major_metre, self.crs.ellipsoid.semi_minor_metre
        normal = major**2 / np.hypot(major * np.cos(lat), minor * np.sin(lat))
        radius = normal * np.cos(lat)
        return np.stack([radius * np.cos(lon), radius * np.sin(lon), normal * (minor / major) ** 2 * np.sin(lat)])
