"""Undoes an enlargement by nearest neighbour, whose copied cells would be steps in the slope."""

from dataclasses import dataclass, replace

import numpy as np
from affine import Affine

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, giving
from slipmap.core.grid import Cells, Grid, Window
from slipmap.io.raster.reader import Raster
from slipmap.io.raster.resample import PlacedRaster
from slipmap.io.raster.stored import Header
from slipmap.study.layers import Layer

_NARROWEST_BOX = 3.0
_MIN_IRREGULAR_RATIO = 1.5


@dataclass
class _KeptLines:
    """One row and one column of each set of copies, in a ring that continues their slopes to the very edge."""

    header: Header
    raster: Raster
    rows: Array
    cols: Array

    def read(self, window: Window) -> Array:
        kept = Window(0, 0, len(self.rows), len(self.cols))
        part = window.shifted(-1, -1).padded(2).overlap(kept)
        assert part is not None
        rows, cols = self.rows[part.slices[0]], self.cols[part.slices[1]]
        whole = Window(int(rows[0]), int(cols[0]), int(rows[-1] - rows[0]) + 1, int(cols[-1] - cols[0]) + 1)
        values = np.pad(self.raster.read(whole)[rows - rows[0]][:, cols - cols[0]], 1, "reflect", reflect_type="odd")
        return np.ascontiguousarray(values[window.shifted(-part.row, -part.col).slices])

    def close(self) -> None:
        self.raster.close()


class Interpolated(PlacedRaster):
    """The true cells, with data just where the enlarged raster has some."""

    def __init__(self, true: Raster, grid: Grid, enlarged: PlacedRaster) -> None:
        super().__init__(true, grid, enlarged.contents)
        self._enlarged, self.given_grid = enlarged, enlarged.raster.grid

    def averaged(self, cells: Cells) -> Array:
        return np.where(np.isnan(self._enlarged.nearest(cells)), np.float32(np.nan), super().averaged(cells))


def at_true_spacing(placed: PlacedRaster, layer: Layer, grid: Grid) -> PlacedRaster:
    """Return the surface as bilinear interpolation would have given it, if it is certainly an enlargement."""
    raster, contents = placed.raster, placed.contents
    (rows, top, height), (cols, left, width) = (_lattice(one) for one in _new_lines(raster, placed.footprint))
    is_regular = np.allclose([height, width], contents.repeats, rtol=0.15) and max(height, width) > 1.01
    ratio = max((height, width) if is_regular else contents.repeats)
    if not is_regular and ratio < _MIN_IRREGULAR_RATIO:  # Rounding alone makes some neighbours equal.
        return PlacedRaster(raster, grid, replace(contents, repeats=(1.0, 1.0)))
    finding = (
        f"{raster.name} repeats its values as if it was resampled by nearest neighbour, from cells about "
        f"{ratio:.{2 if ratio > 1.1 else 3}g} times as wide."
    )
    keep_option = giving(raster.name, "repair", "no")
    if not (is_regular or layer.repair):
        raise InputError(
            f"{finding} Its slope would then be a staircase. Give the original DEM, or "
            f"{giving(raster.name, 'repair', 'yes')} to smooth this one. If its steps are real, give {keep_option}.",
            Code.AMBIGUOUS_INPUT,
            "repair",
        )
    report(
        Code.RESAMPLED,
        f"{finding} It was interpolated between those cells, and the map has no finer detail than they have. To use "
        f"it as it is stored, give {keep_option}.",
        "repair",
    )
    if not is_regular:  # It was also reprojected. A box a little wider than the true cells then smooths it.
        return PlacedRaster(raster, grid, contents, np.maximum(1.4 * np.array(contents.repeats), _NARROWEST_BOX) / 2)
    transform = raster.grid.transform * Affine.translation(left - width, top - height) * Affine.scale(width, height)
    header = replace(
        raster.header, shape=(len(rows) + 2, len(cols) + 2), transform=transform, dtype=np.dtype(np.float32)
    )
    header = replace(header, nodata=None, scale=1.0, offset=0.0)
    band = _KeptLines(header, raster, rows, cols)
    true = Raster(band, layer.model_copy(update={"nodata": "none"}), raster.holds)
    return Interpolated(true, grid, placed)


def _new_lines(raster: Raster, window: Window) -> list[Array]:
    """For the rows and for the columns: the first with data, each that is no copy of the one before, and the end."""
    has_data, differs = ([np.zeros(size + 1, bool) for size in raster.grid.shape] for _ in range(2))
    for strip in raster.strips(window):
        values = raster.read(Window(strip.row - 1, strip.col - 1, strip.height + 1, strip.width + 1))
        for axis, part in enumerate(strip.slices):
            has_data[axis][part] |= ~np.isnan(values[1:, 1:]).all(axis=1 - axis)
            differs[axis][part] |= (np.abs(np.diff(values, axis=axis)) > 0).any(axis=1 - axis)
    ends = (np.flatnonzero(one)[[0, -1]] + [0, 1] for one in has_data)
    return [np.union1d(np.flatnonzero(one), end) for one, end in zip(differs, ends)]


def _lattice(edges: Array) -> tuple[Array, float, float]:
    """The line to keep of each true cell, and the first edge and the size of those cells; NaN if they are uneven."""
    inner, kept = edges[1:-1], (edges[:-1] + edges[1:] - 1) // 2
    if len(inner) < 2:
        return kept, np.nan, np.nan
    size, start = np.polyfit(np.arange(1, len(inner) + 1), inner, 1)
    is_even = np.abs(start + size * np.arange(1, len(inner) + 1) - inner).max() < 0.75
    is_even &= max(edges[1] - edges[0], edges[-1] - edges[-2]) < size + 1
    # A copy's edges fall on whole lines, which shifts the fit by up to half of one.
    start = edges[0] if abs(start - edges[0]) < 0.5 else start
    return (kept, float(start), float(size)) if is_even else (kept, np.nan, np.nan)
