"""Chooses the grid on which a study is mapped."""

import numpy as np
from pyproj import CRS

from slipmap.core.codes import Code
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, giving
from slipmap.core.grid import Grid
from slipmap.io.crs import could_be_degrees, parse_crs
from slipmap.io.formats import format_of
from slipmap.io.raster.opening import raster_grid
from slipmap.io.soundings import grid_of_soundings, grid_through, own_points
from slipmap.io.table.table import Table
from slipmap.study.factors import Factor
from slipmap.study.schema import Study
from slipmap.study.sections import GridSettings

MAX_CELLS = 20_000_000_000
_CELLS_ACROSS_SITES = 20_000

type Bounds = tuple[float, float, float, float]


def grid_of(study: Study, factors: dict[str, Factor], table: Table | None) -> Grid:
    """The grid that the study gives; or else the DEM's, or the first raster's, or a fine one round a table's sites."""
    layers = [layer for factor in factors.values() for layer in factor.layers] + ([study.mask] if study.mask else [])
    layer = study.surface or next((layer for layer in layers if format_of(layer) == "raster"), None)
    if study.grid and study.grid.bounds:
        name, grid = "[grid]", _given_grid(study.grid, study.grid.bounds, parse_crs(study.grid.crs, "[grid]"))
    elif layer:
        is_raster = format_of(layer, is_surface=True) == "raster"
        name, grid = layer.name, raster_grid(layer) if is_raster else grid_of_soundings(layer)
    elif table:
        crs, x, y = own_points(table.layer, table)
        step = (max(np.ptp(x), np.ptp(y)) or 0.01) / _CELLS_ACROSS_SITES
        bounds = x.min() - step, y.min() - step, x.max() + step, y.max() + step
        name, grid = table.layer.name, grid_through(crs, bounds, step, step)
    else:
        raise InputError(
            "Nothing sets the map's grid. Add a DEM or a raster factor, or give bounds and spacing in [grid].",
            Code.MISSING_SETTING,
            "grid",
        )
    if study.grid and not study.grid.bounds:
        grid = _given_grid(study.grid, _centres_over(grid, study.grid), grid.crs)
    _check(name, grid)
    return grid


def _spacing(settings: GridSettings) -> tuple[float, float]:
    return settings.spacing if isinstance(settings.spacing, tuple) else (settings.spacing,) * 2


def _centres_over(grid: Grid, settings: GridSettings) -> Bounds:
    """Of the outermost cells of that spacing, which begin at the grid's north-west corner and cover it."""
    (west, south, east, north), (width, height) = grid.bounds, _spacing(settings)
    across, down = np.ceil([(east - west) / width - 0.01, (north - south) / height - 0.01]).clip(1).tolist()
    return west + width / 2, north - (down - 0.5) * height, west + (across - 0.5) * width, north - height / 2


def _given_grid(settings: GridSettings, bounds: Bounds, crs: CRS | None) -> Grid:
    width, height = _spacing(settings)
    grid = grid_through(crs, bounds, width, height)
    if min(grid.shape) < 2:
        in_degrees = f", which are degrees: {width:g} m of latitude is {width / 111_200:.3g}"
        raise InputError(
            f"A spacing of {width:g} in [grid] leaves the map only {grid.shape[1]} by {grid.shape[0]} cells. "
            f"Give it in the units of the map's CRS{in_degrees if grid.is_geographic else ''}.",
            Code.INVALID_SETTING,
            "grid.spacing",
        )
    return grid


def _check(name: str, grid: Grid) -> None:
    if (cells := grid.shape[0] * grid.shape[1]) > MAX_CELLS:
        raise InputError(
            f"{name} has {cells:,} cells, and the limit is {MAX_CELLS:,}. Use larger cells, or split it.",
            Code.OVER_LIMIT,
        )
    x, y = grid.to_map(*grid.probes(2))
    if grid.crs is None and could_be_degrees(x, y) and grid.cell_size < 0.1:
        raise InputError(
            f"{name} has no CRS, and its coordinates look like degrees. Restore its .prj file, or give its CRS, "
            f"such as {giving(name, 'crs', 'EPSG:4326')}.",
            Code.BAD_CRS,
            "crs",
        )
    if grid.crs is None:
        report(
            Code.NO_CRS, f"{name} has no CRS. Its units were taken as metres, and all layers as sharing them.", "crs"
        )
    elif (grid.is_geographic and not could_be_degrees(x, y)) or not np.isfinite(grid.cell_size):
        raise InputError(
            f"{name} says that it is in {grid.crs.name}, but its corner at {x[0]:.7g}, {y[0]:.7g} cannot be. "
            f"Give its true CRS: {giving(name, 'crs', 'EPSG:...')}.",
            Code.BAD_CRS,
            "crs",
        )
