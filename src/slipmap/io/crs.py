"""Coordinate reference systems: reading them, supplying missing ones, and moving between them."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, giving
from slipmap.core.grid import Grid
from slipmap.study.layers import Layer

_GPS_AXIS = 6_378_137.0
_USUAL_SHIFT = (50, 400)
"""Metres between a local datum and WGS 84."""

type Move = Callable[[Array, Array], tuple[Array, Array]]


def declared_crs(layer: Layer, in_file: str | None) -> CRS | None:
    """The CRS that the study gives for a layer, or else the file's own."""
    return parse_crs(layer.crs or in_file, layer.name)


def parse_crs(text: str | None, owner: str) -> CRS | None:
    try:
        crs = CRS.from_user_input(text) if text else None
    except CRSError:
        raise InputError(
            f"{owner}: '{text}' is not a known CRS. Give a code, such as \"EPSG:32643\".", Code.BAD_CRS, "crs"
        ) from None
    return crs if crs is not None and (crs.is_projected or crs.is_geographic) else None


def crs_name(crs: CRS | None) -> str:
    if crs is None:
        return "no CRS"
    names = [one.name for one in crs.sub_crs_list or [crs] if one.name.casefold() not in ("unknown", "unnamed")]
    projection = crs.to_2d().coordinate_operation
    return " + ".join(names) or (f"unnamed {projection.method_name}" if projection else "unnamed CRS")


def could_be_degrees(x: Array, y: Array) -> bool:
    return bool(np.all(np.abs(x) <= 361) and np.all(np.abs(y) <= 91))


def assume_crs(name: str, x: Array, y: Array, grid: Grid) -> CRS | None:
    """The CRS of a layer that has none: the map's, or else longitude and latitude."""
    if grid.crs is None:
        return None
    if not grid.is_geographic and could_be_degrees(x, y) and not could_be_degrees(*grid.to_map(*grid.probes(2))):
        return CRS.from_epsg(4326)
    if grid.is_geographic and not could_be_degrees(x, y):
        raise InputError(
            f"{name} has no CRS, and its coordinates (such as {x[0]:g}, {y[0]:g}) are not degrees, as the "
            f"map's are. Give its CRS: {giving(name, 'crs', 'EPSG:...')}.",
            Code.BAD_CRS,
            "crs",
        )
    if not grid.is_geographic:
        report(Code.ASSUMED_CRS, f"{name} has no CRS and was taken to be in the map's, {crs_name(grid.crs)}.", "crs")
    return grid.crs


def mover(source: CRS | None, target: Grid) -> Move:
    """A function that takes coordinates to the target's CRS, with longitudes on the target's side of the globe."""
    transformer = _transformer(source, target.crs) if source and target.crs else None

    def move(x: Array, y: Array) -> tuple[Array, Array]:
        if transformer:
            x, y = (np.where(np.isfinite(axis), axis, np.nan) for axis in transformer.transform(x, y))
        if target.is_geographic:
            x = x - 360 * np.round((x - (target.bounds[0] + target.bounds[2]) / 2) / 360)
        return x, y

    return move


def report_unknown_shift(name: str, source: CRS | None, target: Grid) -> None:
    """Where PROJ knows no shift between two datums it takes them for the same, which it calls a ballpark."""
    if not (source and target.crs and (transformer := _transformer(source, target.crs))):
        return
    ellipsoids = [crs.ellipsoid for crs in (source, target.crs) if crs.ellipsoid]
    # Datums on the ellipsoid of GPS are centred on the Earth, and agree to a metre or two.
    if all(abs(one.semi_major_metre - _GPS_AXIS) < 0.5 for one in ellipsoids):
        return
    x, y = target.to_map(*np.array(target.shape)[:, None] / 2)
    transformer.transform(*transformer.transform(x[0], y[0], direction="INVERSE"))
    try:
        steps = transformer.get_last_used_operation().description
    except ProjError:
        steps = transformer.description
    if "ballpark" in steps.casefold():
        low, high = (metres / target.cell_size for metres in _USUAL_SHIFT)
        report(
            Code.UNKNOWN_DATUM_SHIFT,
            f"{name} is in {source.name}, and no datum shift from that to {target.crs.name} is known here, so none was "
            f"applied. Such shifts are usually {_USUAL_SHIFT[0]} to {_USUAL_SHIFT[1]} m, or {low:.2g} to {high:.2g} "
            "cells. Transform it with local parameters, or give them in its CRS as +towgs84.",
            "crs",
        )


@lru_cache(maxsize=64)
def _transformer(source: CRS, target: CRS) -> Transformer | None:
    if source.to_2d().equals(target.to_2d(), ignore_axis_order=True):
        return None
    try:
        return Transformer.from_crs(source.to_2d(), target.to_2d(), always_xy=True)
    except ProjError:
        raise InputError(
            f"There is no known way from {source.name} to {target.name}. Check both, and give the right one: "
            "--crs FILE=EPSG:...",
            Code.BAD_CRS,
            "crs",
        ) from None


def off_the_map(name: str, x: Array, y: Array, grid: Grid) -> InputError:
    """The error for a layer that misses the map; x and y are its coordinates in the map's CRS."""
    west, south, east, north = grid.bounds
    known = np.isfinite(x) & np.isfinite(y)
    where = f"around x {np.median(x[known]):.7g}, y {np.median(y[known]):.7g}" if known.any() else "elsewhere"
    return InputError(
        f"{name} does not overlap the map: it lies {where}, and the map spans x {west:.7g} to {east:.7g}, "
        f"y {south:.7g} to {north:.7g} ({crs_name(grid.crs)}). Check that it is the right file; if its CRS is "
        f"wrong or missing, give it: {giving(name, 'crs', 'EPSG:...')}.",
        Code.OFF_THE_MAP,
        "crs",
    )
