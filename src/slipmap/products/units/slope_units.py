"""Slope units: small half basins, joined until they have the size that is wanted. Plains are left out."""

from functools import partial

import numpy as np
lazy from scipy.ndimage import maximum_filter, uniform_filter

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError
from slipmap.core.grid import Grid, Window
from slipmap.core.tasks import Mapper
from slipmap.factors.dem import Dem
from slipmap.factors.routing import step_lengths
from slipmap.factors.terrain import Terrain
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.products.units.half_basins import RIVER, half_basins
from slipmap.products.units.merging import distinct_borders, merge_patches

_DEFAULT_CELLS, _LEAST_DEFAULT_HECTARES, _FEWEST_CELLS = 600, 5.0, 25
_STREAM, _RIVER = 1 / 12, 8
"""The catchments, in units, at which a stream has banks of its own, and at which no unit may span it."""
_PLAIN_DEGREES, _SEABED_PLAIN_DEGREES = 3.0, 0.2
_PLAIN_METRES = 150.0, 250.0
"""The distance over which a plain's slope is measured, and its least width."""
_ROUGHEST_PLAIN = 0.15
"""The mean gradient of its cells. Noise stays under this, and gullies, whose sides cancel out, do not."""
_TILE = 512


def cells_per_unit(hectares: float | None, grid: Grid) -> float:
    cell = grid.cell_size**2 / 1e4
    if hectares is not None and hectares < _FEWEST_CELLS * cell:
        raise InputError(
            f"Slope units of {hectares:g} ha would have under {_FEWEST_CELLS} cells. Give --unit-size "
            f"{np.ceil(_FEWEST_CELLS * cell * 100) / 100:g} or more.",
            Code.INVALID_SETTING,
            "output.unit_size_ha",
        )
    return hectares / cell if hectares else max(_DEFAULT_CELLS, _LEAST_DEFAULT_HECTARES / cell)


def slope_units(source: GridSource, mapped: Window, size: float, is_seabed: bool, mapper: Mapper) -> Array:
    """int32 numbers from 1, with 0 for none, over the `mapped` window and a rim. `size` is the mean, in cells."""
    dem, window, tiles = source.dem, mapped.padded(1), mapped.split(_TILE, _TILE)
    assert dem is not None
    surface, kinds = np.full(window.shape, np.nan, np.float32), np.zeros(window.shape, np.uint8)
    plain = np.tan(np.radians(_SEABED_PLAIN_DEGREES if is_seabed else _PLAIN_DEGREES))
    for tile, (heights, is_slope) in zip(tiles, mapper(partial(_read, source, dem, plain), tiles)):
        inside = tile.shifted(-window.row, -window.col).slices
        surface[inside], kinds[inside] = heights, is_slope
    lengths, block = step_lengths(dem.grid, window), max(round(size**0.5 / 5), 2)
    patches = half_basins(surface, lengths, kinds, max(_STREAM * size, 4), _RIVER * size, block)
    if (count := int(patches.max())) == 0:
        return patches

    sums, pairs, borders = np.zeros((5, count)), [], []
    for some, summed, *touching in mapper(partial(_describe, dem, patches, kinds, window), tiles):
        sums[:, some] += summed
        pairs.append(touching[0])
        borders.append(touching[1])
    numbers = np.r_[0, merge_patches(sums, *distinct_borders(np.hstack(pairs), np.hstack(borders)), size)]
    for rows in np.array_split(patches, len(tiles)):
        rows[:] = numbers[rows]
    return patches


def _read(source: GridSource, dem: Dem, plain: float, tile: Window) -> tuple[Array, Array]:
    """The heights, and whether each cell is mapped and on no plain. A plain is gentler than that gradient, and wide."""
    span, width = (max(int(metres / dem.grid.cell_size) | 1, least) for metres, least in zip(_PLAIN_METRES, (3, 5)))
    halo = span + width + 1
    heights, inner = dem.heights(tile.padded(halo)), (slice(halo, -halo),) * 2
    across, down = step_lengths(dem.grid, tile)[tile.height // 2, :2]
    rises = np.array(np.gradient(heights, down, across))
    is_known = ~np.isnan(rises).any(axis=0)
    rises, known = np.where(is_known, rises, 0), uniform_filter(is_known.astype(np.float32), span) + 1e-4
    is_gentle = np.hypot(*uniform_filter(rises, (1, span, span))) < plain * known
    is_gentle &= uniform_filter(np.hypot(*rises), span) < _ROUGHEST_PLAIN * known
    gentle, ground = (uniform_filter(one.astype(np.float32), width) for one in (is_gentle & is_known, is_known))
    is_plain = is_gentle & maximum_filter((gentle > 0.85 * ground) & (ground > 0.4), width + span + 1)
    cells = source.cells(tile)
    return heights[inner], cells.spread(~cells.take(is_plain[inner]), False)


def _describe(dem: Dem, patches: Array, kinds: Array, window: Window, tile: Window) -> tuple[Array, ...]:
    """The patches of a tile, from 0; their sums there; and their borders, as `merge_patches` takes them."""
    own = tile.shifted(-window.row, -window.col)
    rows, cols = np.nonzero(patches[own.slices])
    some, which = np.unique(patches[own.slices][rows, cols], return_inverse=True)
    aspects = Terrain(dem, {"aspect": 1}).blocks(tile)["aspect"][rows, cols]
    angles = np.radians(np.where(aspects >= 0, aspects, np.nan))
    amounts = None, np.nan_to_num(np.sin(angles)), np.nan_to_num(np.cos(angles)), rows + own.row, cols + own.col
    pairs, is_open = [], []
    for other in (own.shifted(1, 0), own.shifted(0, 1)):
        here, there = patches[own.slices], patches[other.slices]
        is_border = (here != there) & (here > 0) & (there > 0)
        pairs.append([here[is_border] - 1, there[is_border] - 1])
        is_open.append((kinds[own.slices][is_border] != RIVER) & (kinds[other.slices][is_border] != RIVER))
    lengths = np.array([found := np.concatenate(is_open), np.ones(len(found))], np.float32)
    return (
        some - 1,
        np.array([np.bincount(which, one) for one in amounts]),
        *distinct_borders(np.hstack(pairs), lengths),
    )
