"""Tiles of one raster, as one band. No data is see-through. Later tiles lie on top, but resampled ones beneath."""

import math
from dataclasses import dataclass, replace

import numpy as np
from affine import Affine

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, listing
from slipmap.core.grid import Cells, Grid, Window
from slipmap.core.units import is_same_unit
from slipmap.io.crs import mover
from slipmap.io.nodata import FEW_VALUES
from slipmap.io.raster.reader import Raster
from slipmap.io.raster.resample import PlacedRaster
from slipmap.io.raster.scan import Contents, scan
from slipmap.io.raster.stored import Header, Holds
from slipmap.study.layers import Layer

_SEAM = 3
"""Tiles often share a row or two, which hides no collar."""


@dataclass(frozen=True)
class _Tile:
    window: Window
    """Its place in the mosaic."""
    source: Raster | PlacedRaster

    def read(self, part: Window, dtype: type) -> Array:
        if isinstance(self.source, Raster):
            return self.source.read(part.shifted(-self.window.row, -self.window.col), dtype)
        holds, classes, cells = self.source.raster.holds, self.source.contents.classes, Cells.filling(part)
        is_measured = holds.is_surface or (holds is Holds.AMOUNTS and (classes is None or len(classes) > FEW_VALUES))
        return (self.source.averaged(cells) if is_measured else self.source.nearest(cells, dtype)).reshape(part.shape)


@dataclass
class Mosaic:
    header: Header
    tiles: list[_Tile]
    is_zero_transparent: bool
    """Whether 0 is a background, which must not hide the marks of another tile."""

    def read(self, window: Window) -> Array:
        values: Array = np.full(window.shape, np.nan, self.header.exact_type)
        for tile in self.tiles:
            if part := tile.window.overlap(window):
                found = tile.read(part, self.header.exact_type)
                target = values[part.shifted(-window.row, -window.col).slices]
                is_hidden = self.is_zero_transparent & (found == 0) & ~np.isnan(target)
                np.copyto(target, found, where=~np.isnan(found) & ~is_hidden)
        return values

    def close(self) -> None:
        for tile in self.tiles:
            (tile.source if isinstance(tile.source, Raster) else tile.source.raster).close()


def joined(tiles: list[Raster], layer: Layer) -> Raster:
    """One raster on the lattice of the finest tile. Tiles on another lattice are joined first, and then resampled."""
    _check_alike(tiles, layer)
    holds, grid = tiles[0].holds, _grid_round(tiles)
    if holds not in (Holds.ANYTHING, Holds.MARKS) and (pairs := _overlapping(tiles, grid)):
        kept = _without_collars(tiles)
        _check_side_by_side([pair for pair in pairs if set(pair) <= set(kept)], grid, layer)
        tiles = kept
    placed, others = [], [one for one in tiles if not _is_on(grid, one.grid) and holds is not Holds.ANYTHING]
    while others:
        group = [one for one in others if one is others[0] or _is_on(others[0].grid, one.grid)]
        others = [one for one in others if one not in group]
        raster = _joined_on(_grid_round(group), group, [], layer) if len(group) > 1 else group[0]
        if (contents := scan(raster, raster.grid.window)).count:
            placed.append(_Tile(_window_in(grid, raster.grid).padded(1), PlacedRaster(raster, grid, contents)))
            report(
                Code.ASSUMED_PART,
                f"{listing((one.name for one in group), 3)}: cells of {raster.grid.cell_size:.3g} m on another "
                f"lattice, which were resampled to the {grid.cell_size:.3g} m of the finest tile.",
            )
    return _joined_on(grid, tiles, placed, layer)


def _joined_on(grid: Grid, tiles: list[Raster], placed: list[_Tile], layer: Layer) -> Raster:
    is_scaled = placed or any((one.header.scale, one.header.offset) != (1, 0) for one in tiles)
    dtype = np.result_type(*(one.header.dtype for one in tiles), *[np.float32] * bool(is_scaled))
    header = Header(grid.shape, grid.transform, grid.crs.to_wkt() if grid.crs else None, dtype, (512, 1024))
    header = replace(
        header,
        units=next((one.header.units for one in tiles if one.header.units), ""),
        bytes_per_strip_row=grid.shape[1] * dtype.itemsize * any(one.bytes_per_strip_row for one in tiles),
        names={code: name for one in tiles for code, name in one.header.names.items()},
        colours=tiles[0].header.colours,
        sign_of_depth=max(one.header.sign_of_depth for one in tiles),
        positive=tiles[0].header.positive,
        descriptions=tiles[0].header.descriptions,
    )
    aligned = [_Tile(_window_in(grid, one.grid), one) for one in tiles if _is_on(grid, one.grid)]
    return Raster(Mosaic(header, placed + aligned, tiles[0].holds is Holds.MARKS), layer, tiles[0].holds)


def _check_alike(tiles: list[Raster], layer: Layer) -> None:
    if len({one.grid.crs is None for one in tiles}) > 1:
        raise InputError(f"Only some tiles of {layer.name} have a CRS. Give it for all: --crs.", Code.BAD_CRS, "crs")
    units = sorted({tile.header.units for tile in tiles} - {""})
    if not all(is_same_unit(units[0], other) for other in units[1:]):
        message = f"The tiles of {layer.name} are in different units: {listing(units)}. Convert them to one."
        raise InputError(message, Code.UNREADABLE_INPUT)


def _without_collars(tiles: list[Raster]) -> list[Raster]:
    """A collar that lies over another tile's ground no longer touches any edge once they are joined."""
    found = [scan(one, one.grid.window) for one in tiles]
    if questions := [question.diagnostic for contents in found for question in contents.questions]:
        raise InputError.of_all(questions[:1])  # One answer holds for all the tiles.
    fill_values = {value for one in found for value in one.fill_values}
    return [tile for tile, one in zip(tiles, found) if not (one.lowest == one.highest and one.lowest in fill_values)]


def _overlapping(tiles: list[Raster], grid: Grid) -> list[tuple[Raster, Raster]]:
    """Each tile with the earlier one that it shares most with, if that is more than a seam."""
    windows, pairs = np.array([_window_in(grid, one.grid) for one in tiles]), []
    starts, stops = windows[:, :2], windows[:, :2] + windows[:, 2:]
    for at in range(1, len(tiles)):
        shared = np.minimum(stops[:at], stops[at]) - np.maximum(starts[:at], starts[at])
        cells = shared.prod(axis=1) * (shared > _SEAM).all(axis=1)
        pairs += [(tiles[cells.argmax()], tiles[at])] * bool(cells.any())
    return pairs


def _check_side_by_side(pairs: list[tuple[Raster, Raster]], grid: Grid, layer: Layer) -> None:
    """Files of one ground, such as the months of a year, are no tiles: the last would hide the others."""
    for first, second in pairs:
        windows = [_window_in(grid, one.grid) for one in (first, second)]
        shared = windows[0].overlap(windows[1])
        if not shared or math.prod(shared.shape) < 0.9 * max(math.prod(one.shape) for one in windows):
            continue
        rows = shared.split(1, shared.width)[:: shared.height // 20 + 1]
        under, over = (
            np.concatenate([PlacedRaster(one, grid, Contents(1)).nearest(Cells.filling(row)) for row in rows])
            for one in (first, second)
        )
        if np.count_nonzero(np.abs(under - over) > 0) > 0.3 * np.count_nonzero(~np.isnan(under)):
            raise InputError(
                f"{first.name} and {second.name} cover the same ground with different values, so they are no tiles of "
                "one raster. Give one of them or, for their #mean or #sum, stack them as the bands of one file.",
                Code.AMBIGUOUS_INPUT,
            )


def _grid_round(tiles: list[Raster]) -> Grid:
    def fineness(grid: Grid) -> float:
        return abs(grid.transform.determinant) if grid.crs == tiles[0].grid.crs else np.inf

    finest = min((one.grid for one in tiles), key=lambda grid: float(f"{fineness(grid):.6g}"))
    top, left, height, width = np.array([_window_in(finest, one.grid) for one in tiles]).T
    shape = int((top + height).max() - top.min()), int((left + width).max() - left.min())
    return Grid(finest.crs, finest.transform * Affine.translation(left.min(), top.min()), shape)


def _positions_in(grid: Grid, tile: Grid) -> Array:
    return np.array(grid.to_position(*mover(tile.crs, grid)(*tile.to_map(*tile.probes(5)))))


def _window_in(grid: Grid, tile: Grid) -> Window:
    positions = _positions_in(grid, tile)
    (top, left), (bottom, right) = (end(positions, axis=1).round().astype(int).tolist() for end in (np.min, np.max))
    return Window(top, left, bottom - top, right - left)


def _is_on(grid: Grid, tile: Grid) -> bool:
    """Whether a tile's cells are the grid's, to within 1% of a cell."""
    shift = _positions_in(grid, tile) - tile.probes(5)
    return bool(np.abs(shift - shift[:, :1].round()).max() < 0.01)
