"""Heights in metres, on land or under water."""

from dataclasses import dataclass, replace

import numpy as np
from pyproj import CRS

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, giving
from slipmap.core.grid import Cells, Grid, Window
from slipmap.core.units import is_unit_declared, require_conversion_factor
from slipmap.factors.base import Provider, only_values
from slipmap.io.raster.band_choice import picture_error
from slipmap.io.raster.resample import PlacedRaster
from slipmap.study.layers import Bathymetry, Layer
from slipmap.study.schema import Study

_EVEN_STEPS = np.array([0.7548777, 0.5698403])
"""Their multiples spread evenly over a square."""
_ROUGHEST = 0.1
"""The mean change from cell to cell, in standard deviations. A hillshade's is about 0.2."""
_SLOPE_RASTER_ROUGHNESS = 0.22
"""In the same measure. Real DEMs stay under 0.16, and their slopes are over 0.27."""
_HIGHEST_LAND_M = 9_000
_LOWEST_LAND_M = -450
"""The shore of the Dead Sea is just above this."""
_LEAST_SHARE = 0.01
"""A sea takes more than this of a DEM, and more than this of the sea is lower than any land. Spikes and pits do not."""
_LOWEST_USUAL_LAND_M = -30
"""Polders, the Caspian's shore and a DEM's noise along a coast are above this."""


@dataclass(frozen=True, eq=False)
class Dem:
    grid: Grid
    surface: Provider
    relief: float
    """In metres, from its lowest cell to its highest."""
    scale: float = 1.0
    """Metres up per stored unit."""
    water_level: float | None = None
    """For a seabed or lake bed, in metres. Heights then count from it, and dry ground is no data."""
    has_sea: bool = False
    """A DEM of land that also holds the seabed. Ground below 0 is then no data."""
    may_hold_sea: bool = False
    """Whether it goes lower than most land does, and the study does not say what that ground is."""
    is_stored_whole: bool = False
    """Whether its file is known to have a value for every cell of the grid."""
    true_cell_size: float | None = None
    """In metres: of a raster's own cells or, if it repeats them, of those that it was enlarged from."""

    def cells(self, window: Window) -> Cells:
        """Those that have a height."""
        is_whole = self.is_stored_whole and self.water_level is None and not self.has_sea
        if is_whole and window.overlap(self.grid.window) == window:
            return Cells.filling(window)
        return Cells(window, np.flatnonzero(~np.isnan(self.heights(window))))

    def heights(self, window: Window) -> Array:
        """float32 metres, positive up; NaN in holes and beyond the edges."""
        heights = only_values(self.surface, Cells.filling(window)).reshape(window.shape)
        if self.scale != 1:
            heights = heights * np.float32(self.scale)
        if self.water_level is not None:
            heights = heights - np.float32(self.water_level)
            heights[heights >= 0] = np.nan
        if self.has_sea:
            heights = np.where(heights < 0, np.float32(np.nan), heights)
        return heights

    def fingerprint(self) -> float:
        """A weighted mean of some heights all over the grid, by which another DEM can be told from this one."""
        return float(np.average(np.nan_to_num(self.scattered_heights(24)), weights=np.arange(1, 25)))

    def scattered_heights(self, count: int) -> Array:
        """At cells that are spread evenly over the grid."""
        shares = (np.arange(1, count + 1)[:, None] * _EVEN_STEPS) % 1
        places = (shares * self.grid.shape).astype(int).tolist()
        return np.array([self.heights(Window(row, col, 1, 1)).item() for row, col in places])


def make_dem(
    layer: Layer, surface: Provider, own: Grid, extremes: tuple[float, float], grid: Grid, study: Study
) -> Dem:
    """`own` is the layer's own grid, and `extremes` are its least and greatest values as stored."""
    key = "bathymetry" if isinstance(layer, Bathymetry) else "dem"
    lowest, highest = extremes
    unit = _get_metres_per_unit(layer, surface.columns[0].units, own, max(highest, -lowest))
    if lowest == highest:
        raise InputError(
            f"{layer.name} is {lowest:g} everywhere, so it has no terrain. Check that it is the right file.",
            Code.IMPLAUSIBLE_VALUES,
        )
    if lowest * unit < -11_500 or highest * unit > (_HIGHEST_LAND_M if key == "dem" else 11_500):
        raise InputError(
            f"{layer.name} runs from {lowest:g} to {highest:g}, beyond any height on Earth. Give its unit or its "
            f"nodata value: {giving(layer.name, 'units', 'ft')}, or {giving(layer.name, 'nodata', '...')}.",
            Code.IMPLAUSIBLE_VALUES,
            "units",
        )
    if isinstance(layer, Bathymetry):
        sign = _upward_sign(layer, lowest, highest)
        return Dem(grid, surface, (highest - lowest) * unit, sign * unit, (layer.water_level or 0.0) * unit)
    whole = Dem(grid, surface, (highest - lowest) * unit, unit)
    if not study.all_land and _holds_sea(layer, whole, lowest * unit, highest * unit, study.has_sea):
        return Dem(grid, surface, highest * unit, unit, has_sea=True)
    return replace(whole, may_hold_sea=not study.all_land and lowest * unit < _LOWEST_USUAL_LAND_M)


def check_is_above_sea(layer: Layer, heights: Array) -> None:
    """Ask whether low ground is land or seabed. `heights` are in metres, at a sample of the mapped cells."""
    if (share := np.mean(heights < _LOWEST_USUAL_LAND_M)) > _LEAST_SHARE:
        raise InputError(
            f"{share:.0%} of {layer.name} is below {_LOWEST_USUAL_LAND_M} m. If it is all dry land, give --all-land. "
            "If its ground below 0 is the seabed, leave that out with --has-sea, or map that part with --bathymetry "
            "--positive up.",
            Code.AMBIGUOUS_INPUT,
            "all_land",
        )


def _holds_sea(layer: Layer, whole: Dem, lowest: float, highest: float, is_declared: bool) -> bool:
    """From its extremes in metres. A seabed slides at slopes that are safe on land, so it must not pass for land."""
    insisting = "If it is all dry land, give --all-land."
    if highest <= 0:
        raise InputError(
            f"{layer.name} has no ground above sea level, and goes down to {lowest:.0f} m, so it seems to be a "
            f"seabed. To map it as one, add --bathymetry. {insisting}",
            Code.AMBIGUOUS_INPUT,
            "bathymetry",
        )
    if lowest >= (0 if is_declared else _LOWEST_LAND_M):
        return False
    heights = whole.scattered_heights(1000)
    heights = heights[~np.isnan(heights)]
    deep, below = (np.count_nonzero(heights < level) for level in (_LOWEST_LAND_M, 0))
    is_certain = deep > _LEAST_SHARE * below and below > _LEAST_SHARE * len(heights)
    if not (is_certain or is_declared):
        return False
    report(
        Code.SEA_LEFT_OUT,
        f"{layer.name} goes down to {lowest:.0f} m, and its ground below 0 was taken "
        f"for the sea and left out: about {np.mean(heights < 0):.0%} of it. To map that part, add --bathymetry "
        f"--positive up. {insisting}",
        "bathymetry",
    )
    return True


def check_is_not_depth(layer: Layer, sign_of_depth: str, crs: CRS | None, is_all_land: bool) -> None:
    """Depths look like low hills, so only the layer's own word can keep them from being mapped upside down.

    That word does not say which way is positive: survey grids often hold negative heights in a CRS of depth.
    """
    if crs is not None and any(axis.direction == "down" for axis in crs.axis_info):
        sign_of_depth = "its vertical CRS"
    if sign_of_depth and not (isinstance(layer, Bathymetry) or is_all_land):
        raise InputError(
            f"{layer.name} is given as a DEM of land, but {sign_of_depth} says that it holds depths. To map it as a "
            "seabed, give it as 'bathymetry' (--bathymetry). If it holds heights of dry land, give --all-land.",
            Code.AMBIGUOUS_INPUT,
            "bathymetry",
        )


def check_holds_heights(layer: Layer, placed: PlacedRaster) -> None:
    """Refuse classes and pictures. To give the layer's units is to insist."""
    contents, header, insisting = placed.contents, placed.raster.header, giving(layer.name, "units", "m")
    if layer.units:
        return
    is_whole = contents.classes is not None and not np.any(contents.classes % 1)
    # Terrain has many heights. A shallow seabed in whole metres has fewer, but more than a map of classes.
    most = 8 if isinstance(layer, Bathymetry) else 32
    class_count = 0 if contents.classes is None else len(contents.classes)
    is_gradual = (
        class_count > 12 and contents.roughness < 0.5
    )  # Neighbouring heights differ by a step, and codes by any.
    if is_whole and 1 < class_count <= most and not is_gradual:
        raise InputError(
            f"{layer.name} holds only {class_count} whole numbers, so it seems to be classes and not "
            f"heights. Pass it with --categorical or, if they are heights, give {insisting}.",
            Code.AMBIGUOUS_INPUT,
            "units",
        )
    if header.colours:
        raise picture_error(layer.name, "has a table of colours", insisting)
    if not header.units and (header.scale, header.offset) == (1, 0) and _is_picture(placed, is_whole):
        raise picture_error(layer.name, f"runs from {contents.lowest:g} to {contents.highest:g}", insisting)
    is_rough = contents.changing * contents.roughness > _SLOPE_RASTER_ROUGHNESS
    is_slope_range = 0 <= contents.lowest < 0.05 * contents.highest and contents.highest < 1000
    if is_rough and is_slope_range and not header.units and not isinstance(layer, Bathymetry):
        raise InputError(
            f"{layer.name} runs from {contents.lowest:.3g} to {contents.highest:.3g}, and changes from cell to cell as "
            f"a slope does and heights do not. If it is a slope, give it as --factor slope={layer.name}, without a DEM "
            f"or beside one. If it holds heights, give {insisting}.",
            Code.AMBIGUOUS_INPUT,
            "units",
        )


def check_is_not_inverted(layer: Layer, placed: PlacedRaster, is_all_land: bool) -> None:
    """Ask about a DEM that rises from a shore at 0 to one level top, as the depths of a model's grid do."""
    contents = placed.contents
    has_gaps = contents.count < 0.9 * placed.footprint.height * placed.footprint.width
    has_level_top = contents.highest_count > max(0.002 * contents.count, 25)
    is_answered = isinstance(layer, Bathymetry) or is_all_land
    if has_gaps and has_level_top and abs(contents.lowest) < 0.005 * contents.highest and not is_answered:
        raise InputError(
            f"{layer.name} rises from 0 to a level top of {contents.highest:g} ({contents.highest_count:,} cells), as "
            "a grid of depths does and land seldom does. If it holds depths, give it as 'bathymetry' (--bathymetry). "
            "If it holds heights of dry land, give --all-land.",
            Code.AMBIGUOUS_INPUT,
            "bathymetry",
        )


def _is_picture(placed: PlacedRaster, is_whole: bool) -> bool:
    """A drawing fills a byte, a hillshade is rough and about two thirds white, and aspect fills a circle."""
    contents = placed.contents
    lowest, highest, is_rough = contents.lowest, contents.highest, contents.changing * contents.roughness > _ROUGHEST
    white = 1 if highest <= 1 else 255
    is_bright = lowest >= 0 and 0.7 * white < highest <= white
    is_stretched = is_whole and (placed.raster.header.dtype == np.uint8 or (lowest <= 1 and highest >= 254))
    is_shaded = is_rough and 0.5 < contents.typical / white < 0.78 and lowest < 0.5 * white
    is_aspect = is_rough and -1 <= lowest <= 1 and 359 <= highest <= 360 and 90 < contents.typical < 270
    return bool(is_aspect or (is_bright and (is_stretched or is_shaded)))


def _upward_sign(layer: Bathymetry, lowest: float, highest: float) -> int:
    if layer.positive or layer.water_level is not None:
        return -1 if layer.positive == "down" else 1
    if lowest < 0 < highest:
        raise InputError(
            f"{layer.name} runs from {lowest:g} to {highest:g}, so either sign could be under water. Say which way is "
            "positive: --positive up, or down.",
            Code.AMBIGUOUS_INPUT,
            "bathymetry.positive",
        )
    dry = ", and cells of 0 as dry land" if 0 in (lowest, highest) else ""
    if highest > 0:
        report(
            Code.ASSUMED_UNITS,
            f"{layer.name} is positive and was read as depth below the water{dry}. If it holds the heights of a lake "
            "bed, give the lake's water_level.",
            "bathymetry.water_level",
        )
    else:
        report(
            Code.ASSUMED_UNITS,
            f"{layer.name} is negative and was read as height below sea level{dry}.",
            "bathymetry.positive",
        )
    return -1 if highest > 0 else 1


def _get_metres_per_unit(layer: Layer, file_units: str, native_grid: Grid, max_magnitude: float) -> float:
    """Return the metres in one unit of height, by the study, the file or the vertical CRS, in that order."""
    if is_unit_declared(units := layer.units or file_units):
        return require_conversion_factor(units, "m", layer.name, "height")
    crs = native_grid.crs
    if crs is not None and len(crs.axis_info) == 3:
        return crs.axis_info[2].unit_conversion_factor
    if crs is None or native_grid.is_geographic or np.isclose(native_grid.metres_per_unit, 1, 1e-3):
        return 1.0
    crs_unit = crs.axis_info[0].unit_name
    if max_magnitude <= _HIGHEST_LAND_M:
        spelling = "us-ft" if crs_unit == "US survey foot" else "ft" if "foot" in crs_unit else f'"{crs_unit}"'
        raise InputError(
            f"{layer.name} does not declare the unit of its heights, and the unit of its CRS is the {crs_unit}. If "
            f"its heights are in that unit too, give {giving(layer.name, 'units', spelling)}. If they are metres, "
            f"give {giving(layer.name, 'units', 'm')}.",
            Code.AMBIGUOUS_INPUT,
            "units",
        )
    report(
        Code.ASSUMED_UNITS,
        f"{layer.name} reaches {max_magnitude:g}, which cannot be metres, so its CRS's unit was used: {crs_unit}.",
        "units",
    )
    return native_grid.metres_per_unit
