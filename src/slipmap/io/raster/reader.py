"""One band of a raster, read by windows, with NaN for every kind of no data."""

import math
from dataclasses import dataclass

import numpy as np
from affine import Affine

from slipmap.core.codes import Code
from slipmap.core.columns import number_label
from slipmap.core.compiled import Array, kernel
from slipmap.core.errors import InputError
from slipmap.core.grid import Grid, Window
from slipmap.core.units import get_conversion_factor, is_unit_declared
from slipmap.io.crs import declared_crs
from slipmap.io.nodata import LARGEST_VALUE
from slipmap.io.raster.stored import Holds, StoredBand
from slipmap.io.vector.geometry import Runs
from slipmap.study.layers import Layer

_STRIP_CELLS = 1 << 19


@dataclass(frozen=True)
class Collar:
    """A constant area at the edge that may not be data."""

    value: float
    runs: Runs
    is_certain: bool = False
    is_sea: bool = False
    is_blurred: bool = False


class Raster:
    """A band, turned north-up. It can be shared between threads and pickled; close it after use."""

    def __init__(self, band: StoredBand, layer: Layer, holds: Holds) -> None:
        self.name, self.holds, self._band = layer.name, holds, band
        header = self.header = band.header
        self.units, self.bytes_per_strip_row = layer.units or header.units, header.bytes_per_strip_row
        self.may_guess_no_data = layer.nodata != "none"
        self.repair = layer.repair
        # A scan adds to these three what it finds.
        self.nodata = [value for value in (header.nodata, layer.nodata) if not isinstance(value, str | None)]
        self.collars: list[Collar] = []
        self.only_codes: Array | None = None
        transform, (height, width), crs = header.transform, header.shape, declared_crs(layer, header.crs)
        if transform.is_identity:
            raise InputError(
                f"{layer.name} has no position on the ground. Georeference it, or restore its world file. In NetCDF, "
                "the last two dimensions must be y and x.",
                Code.BAD_CRS,
            )
        self._south_up = transform.e > 0 and transform.b == 0
        if self._south_up:
            transform = Affine(
                transform.a, 0, transform.c, transform.d, -transform.e, transform.f + transform.e * height
            )
        self._west_right = transform.a < 0 and transform.d == 0
        if self._west_right:
            transform = Affine(
                -transform.a, transform.b, transform.c + transform.a * width, 0, transform.e, transform.f
            )
        self.grid = Grid(crs, transform, (height, width))

    def read(self, window: Window, dtype: type = np.float32) -> Array:
        """The window's values, scaled as the file says. Cells beyond the raster are NaN."""
        values = self.read_stored(window, dtype)
        return values if (self.header.scale, self.header.offset) == (1, 0) else self.scaled(values)

    def strips(self, window: Window) -> list[Window]:
        """Pieces in which to read a window through, so that no block of the file is unpacked twice."""
        if self.header.block[1] >= self.grid.shape[1]:
            return window.split(max(_STRIP_CELLS // window.width, 1), window.width)
        height, width = (
            self.header.block[0],
            max(_STRIP_CELLS // math.prod(self.header.block), 1) * self.header.block[1],
        )
        return [piece for whole in self.grid.window.split(height, width) if (piece := whole.overlap(window))]

    @property
    def exact_type(self) -> type:
        """A float type that keeps every stored value, and so every class code, distinct."""
        return self.header.exact_type

    @property
    def metres_per_stored_unit(self) -> float:
        """Of a surface. Heights without a known unit count as metres."""
        is_declared = self.holds.is_surface and is_unit_declared(self.units)
        return abs(self.header.scale) * ((is_declared and get_conversion_factor(self.units, "m")) or 1.0)

    def label_of(self, code: float) -> str:
        """A class's name, or else its colour or its code."""
        is_colour = self.header.colours == "bands"
        return self.header.names.get(code) or (f"#{int(code):06x}" if is_colour else number_label(code))

    def close(self) -> None:
        self._band.close()

    def scaled(self, values: Array) -> Array:
        return (values.astype(float) * self.header.scale + self.header.offset).astype(values.dtype)

    def read_stored(self, window: Window, dtype: type | None = None) -> Array:
        """The window's numbers before they are scaled; by default as `exact_type`."""
        inside, dtype = window.overlap(self.grid.window), dtype or self.exact_type
        if inside is None:
            return np.full(window.shape, np.nan, dtype)
        row = self.grid.shape[0] - inside.row - inside.height if self._south_up else inside.row
        col = self.grid.shape[1] - inside.col - inside.width if self._west_right else inside.col
        values = self._band.read(Window(row, col, *inside.shape))
        for value in [value for value in self.nodata if abs(float(value)) < LARGEST_VALUE] or [np.nan]:
            _blank(values.ravel(), self.exact_type(value))
        if self.only_codes is not None:
            values[~np.isin(values, self.only_codes)] = np.nan
        values = values[:: -1 if self._south_up else 1, :: -1 if self._west_right else 1]
        for collar in self.collars:
            values[collar.runs.owners_in(inside) >= 0] = np.nan
        if inside == window:
            return np.ascontiguousarray(values, dtype)
        padded: Array = np.full(window.shape, np.nan, dtype)
        padded[inside.shifted(-window.row, -window.col).slices] = values
        return padded


@kernel
def _blank(values: Array, nodata: float) -> None:
    for cell in range(len(values)):
        value = values[cell]
        values[cell] = value if abs(value) < LARGEST_VALUE and value != nodata else np.nan
