"""The units of a slope that the user gives as a layer or a column."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, Values
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError
from slipmap.core.grid import Cells
from slipmap.core.steepness import (
    STEEPEST_RATIO,
    STEEPNESS_UNITS,
    convert_slope,
    steepness_unit,
    steepness_unit_by_range,
)
from slipmap.factors.base import Provider

RELATIVE_UNITS = "relative"
_CLOSE_RATIO, _FAR_RATIO = 1.25, 1.5
"""To the DEM's slope. That of a DEM of another resolution may lie between them."""


@dataclass(frozen=True, eq=False)
class SlopeInDegrees:
    source: Provider
    source_units: str

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.source.columns

    def values(self, cells: Cells) -> Values:
        slopes = self.source.values(cells)
        return {name: convert_valid_slope(values, self.source_units, "degrees") for name, values in slopes.items()}


def convert_valid_slope(values: Array, source_units: str, target_units: str) -> Array:
    """Convert slope `values` to `target_units`, with NaN for negative ones."""
    return convert_slope(np.where(values < 0, np.float32(np.nan), values), source_units, target_units)


def detect_slope_units(
    column: Column, values: Array, dem_slopes: Array | None, are_units_required: bool, has_breaks: bool = False
) -> str | None:
    """Return the units of a sample of slope `values`, or None if only their order can be used.

    `dem_slopes` are the DEM's own in degrees, for the first of the `values`. If `are_units_required`, the result
    depends on the absolute slope, so values that could be degrees or percent raise InputError.
    """
    name = column.name
    setting = f"factors.{name}.units"
    if column.units == RELATIVE_UNITS:
        return None
    if len(negative := np.unique(values[values < 0])) > 3 or not np.any(values >= 0):
        report(Code.ASSUMED_UNITS, f"'{name}' is negative in places, as no slope is, so only its order is used.")
        return None
    for value in negative:
        report(Code.ASSUMED_NODATA, f"'{name}': {value:g} is no slope, and was read as no data.")
    highest = np.nanmax(values)
    misfits = {} if dem_slopes is None else _compute_misfits(values[: len(dem_slopes)], dem_slopes)
    best = min(misfits, key=misfits.__getitem__, default=None)
    matching = best if best and misfits[best] < (_CLOSE_RATIO if best in ("degrees", "%") else _FAR_RATIO) else None
    remedy = f"Give --units {name}=degrees or --units {name}=%; or radians, m/m, or {RELATIVE_UNITS} for a mere order."
    span = f"'{name}' runs from {values[values >= 0].min():.3g} to {highest:.3g}"
    if declared := steepness_unit(column.units):
        is_too_large = highest > {"degrees": 90.01, "radians": 1.58}.get(declared, np.inf)
        if is_too_large or (matching and misfits[declared] > _FAR_RATIO):
            hint = f" It matches the DEM's slope in {matching}." if matching else ""
            raise InputError(f"{span}, which cannot be {declared}.{hint} {remedy}", Code.IMPLAUSIBLE_VALUES, setting)
        return declared
    if matching:
        report(Code.ASSUMED_UNITS, f"{span}, and is in {matching}, as the DEM's own slope shows.", setting)
        return matching
    is_on_land = column.quantity == "slope"
    if highest < STEEPEST_RATIO and is_on_land and not has_breaks:
        raise InputError(f"{span}, as radians and ratios do. {remedy}", Code.AMBIGUOUS_INPUT, setting)
    units = steepness_unit_by_range(values)
    if are_units_required and units != "%":
        message = f"'{name}' declares no units, its values do not show them, and the result depends on them. {remedy}"
        raise InputError(message, Code.AMBIGUOUS_INPUT, setting)
    if units == "%":
        message = f"{span}, so it was read in %. If it is scaled, give --units {name}={RELATIVE_UNITS}."
    elif units:
        message = f"{span}, and was read in degrees. Another unit would move some levels by one. {remedy}"
    else:
        message = f"{span}, which shows no units, so only its order is used. {remedy}"
    report(Code.ASSUMED_UNITS, message, setting)
    return units


def _compute_misfits(values: Array, dem_slopes: Array) -> dict[str, float]:
    """Return, for each unit, the ratio by which `values` differ from `dem_slopes`; nothing if unrelated."""
    pairs = np.array([values, dem_slopes])
    values, dem_slopes = pairs[:, (pairs > 0).all(axis=0)]
    if len(values) < 30 or min(values.std(), dem_slopes.std()) == 0:
        return {}
    if np.corrcoef(np.log([values, dem_slopes]))[0, 1] < 0.5:
        return {}
    is_steep = dem_slopes >= np.median(dem_slopes)  # Where radians and ratios differ.
    ratios = {
        unit: convert_slope(values[is_steep], unit).mean() / dem_slopes[is_steep].mean() for unit in STEEPNESS_UNITS
    }
    return {unit: float(max(ratio, 1 / ratio)) for unit, ratio in ratios.items()}
