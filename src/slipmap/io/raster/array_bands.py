"""Bands in memory: an array with its transform, or an xarray DataArray, which may itself be lazy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from affine import Affine

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError, find_name, listing
from slipmap.core.grid import Grid, Window
from slipmap.io.raster.stored import Header, get_descriptions, pick_band, sign_of_depth
from slipmap.study.layers import Layer

_OFF_LATTICE = 0.05
"""The share of a cell by which a coordinate may miss its place, as float32 coordinates do."""
_X_NAMES, _Y_NAMES = ("x", "lon", "longitude", "easting"), ("y", "lat", "latitude", "northing")


@dataclass(eq=False)
class ArrayBand:
    values: Any
    """Anything that two slices turn into an array of (rows, columns). It is never written to."""
    header: Header

    def read(self, window: Window) -> Array:
        part = self.values[window.slices]
        values: Array = np.array(part, self.header.exact_type, order="C")
        if np.ma.is_masked(part):
            values[part.mask] = np.nan
        return values

    def close(self) -> None:
        """There is nothing to release."""


def array_band(layer: Layer) -> ArrayBand:
    assert layer.memory is not None
    content = layer.memory.content
    band = _from_tuple(content, layer) if isinstance(content, tuple) else _from_xarray(content, layer)
    if band.header.dtype.kind not in "biuf" or 0 in band.header.shape:
        raise InputError(
            f"{layer.name} has the shape {band.header.shape} and holds {band.header.dtype}, and a raster needs cells "
            "with real numbers. Give classes as codes.",
            Code.UNREADABLE_INPUT,
        )
    return band


def _from_tuple(given: tuple[Any, ...], layer: Layer) -> ArrayBand:
    if len(given) not in (2, 3) or not isinstance(given[1], Affine) or given[0].ndim not in (2, 3):
        raise InputError(
            f"{layer.name} must be (array, transform, crs), with an array of rows and columns and an Affine transform. "
            "For GDAL's six numbers, use Affine.from_gdal.",
            Code.UNREADABLE_INPUT,
        )
    values, transform, crs = given[0], given[1], given[2] if len(given) == 3 else None
    bands = values if values.ndim == 3 else values[None]
    values = bands[pick_band([str(at + 1) for at in range(len(bands))], layer.field, layer.name)]
    return ArrayBand(values, Header(values.shape, transform, _crs_text(crs), values.dtype, (1, values.shape[1])))


def _from_xarray(array: Any, layer: Layer) -> ArrayBand:
    import rioxarray  # noqa: F401 (It gives arrays their `rio`.)

    name = layer.field
    if hasattr(array, "data_vars"):
        array, name = _variable(array, layer), None
    y, x = (_dimension(array, axis, names, layer.name) for axis, names in (("Y", _Y_NAMES), ("X", _X_NAMES)))
    array = array.squeeze([one for one in array.dims if one not in (y, x) and array.sizes[one] == 1])
    if others := [one for one in array.dims if one not in (y, x, "band")]:
        raise InputError(
            f"{layer.name} has {array.sizes[others[0]]} steps along '{others[0]}'. Pick one with .sel(), or reduce "
            f'them, as with .mean("{others[0]}").',
            Code.AMBIGUOUS_INPUT,
        )
    array, at = _band(array, name, layer.name)

    def attribute(plural: str, singular: str, default: Any) -> Any:
        """rioxarray keeps a value for each band of the file where they differ."""
        found = array.attrs.get(plural, array.attrs.get(singular, default))
        return found[at] if isinstance(found, tuple | list) else found

    array = array.transpose(y, x)
    if array.size == 0:
        raise InputError(
            f"{layer.name} has no cells. Check its selection: a slice must run in the order of the coordinates.",
            Code.EMPTY_INPUT,
        )
    is_in_degrees = array[x].attrs.get("units") == "degrees_east"
    attributes = {**array.attrs, "long_name": attribute("long_name", "long_name", "")}
    header = Header(
        array.shape,
        _transform(array, y, x, layer.name),
        _crs_text(array.rio.crs) or ("EPSG:4326" if is_in_degrees else None),
        array.dtype,
        (1, array.shape[1]),
        _nodata(array),
        float(attribute("scales", "scale_factor", 1)),
        float(attribute("offsets", "add_offset", 0)),
        str(attribute("units", "units", None) or ""),
        sign_of_depth=sign_of_depth([array.name], attributes),
        positive=str(attributes.get("positive", "")).lower(),
        descriptions=get_descriptions([array.name], attributes),
    )
    return ArrayBand(array.variable, header)


def _nodata(array: Any) -> float | None:
    """A comparison keeps the attributes of its array, whose nodata value the new type may not hold."""
    try:
        return None if (value := array.rio.nodata) is None else float(value)
    except OverflowError:
        return None


def _variable(dataset: Any, layer: Layer) -> Any:
    grids = {str(name): one for name, one in dataset.data_vars.items() if one.ndim > 1}
    if layer.field is None and len(grids) != 1:
        message = f'{layer.name} holds the grids {listing(grids) or "of no variable"}. Pick one: field = "NAME".'
        raise InputError(message, Code.AMBIGUOUS_INPUT, "field")
    return grids[find_name(layer.field or next(iter(grids)), grids, f"{layer.name} has no variable")]


def _band(array: Any, name: str | None, owner: str) -> tuple[Any, int]:
    """One band, and its position among the bands of the file that it came from."""
    bands = np.atleast_1d(array["band"]).tolist() if "band" in array.coords or "band" in array.dims else [1]
    numbers = [one if isinstance(one, int) and "band" in array.coords else at + 1 for at, one in enumerate(bands)]
    described = array.attrs.get("long_name")
    described = list(described) if isinstance(described, tuple | list) else [described] * (len(bands) == 1)
    labels = [
        one if isinstance(one, str) else (described[number - 1] if number <= len(described) else None) or str(number)
        for one, number in zip(bands, numbers)
    ]
    is_number = name is not None and name.isdigit()
    if is_number and numbers != list(range(1, len(bands) + 1)):  # A selection of bands keeps their numbers.
        at = numbers.index(int(find_name(str(name), map(str, numbers), f"{owner} has no band")))
    else:
        at = pick_band(labels, name, owner)
    return array.isel(band=at, missing_dims="ignore"), numbers[at] - 1


def _dimension(array: Any, axis: str, names: tuple[str, ...], owner: str) -> str:
    for one in array.dims:
        if str(one).casefold() in names or array[one].attrs.get("axis") == axis:
            return one
    raise InputError(
        f"{owner} has no dimension {names[0]} among {listing(array.dims)}. Rename the right one with .rename().",
        Code.BAD_CRS,
    )


def _transform(array: Any, y: str, x: str, owner: str) -> Affine:
    """From the coordinates, since a stored transform goes stale when an array is sliced. Its digits are the better."""
    stored = array.rio.set_spatial_dims(x, y, inplace=False).rio.transform()
    if not (x in array.coords and y in array.coords):
        return _rotated(array, stored, owner)
    (width, west), (height, north) = (
        _lattice(np.asarray(array[one], float), step, start, f"{owner}, along '{one}',")
        for one, step, start in ((x, stored.a, stored.c), (y, stored.e, stored.f))
    )
    return Affine(width, 0, west, 0, height, north)


def _lattice(centres: Array, step: float, start: float, owner: str) -> tuple[float, float]:
    """The step and the outer edge of evenly spaced centres. `step` and `start` are those of the stored transform."""
    places = np.arange(len(centres)) + 0.5
    own = (centres[-1] - centres[0]) / (len(centres) - 1) if len(centres) > 1 else step
    shifted = start + step * round((centres[0] - start) / step - 0.5)
    for size, edge, tolerance in ((step, shifted, 1e-6), (own, centres[0] - own / 2, _OFF_LATTICE)):
        if np.abs(edge + size * places - centres).max() < tolerance * abs(size):
            return float(size), float(edge)
    raise InputError(
        f"{owner} is not evenly spaced. Put it on a regular grid, as with .interp() or .rio.reproject().", Code.BAD_CRS
    )


def _rotated(array: Any, stored: Affine, owner: str) -> Affine:
    """rioxarray gives a rotated grid the coordinates xc and yc for every cell."""
    if {"xc", "yc"} <= set(array.coords):
        corners = np.array([[array[name][at, at] for at in (0, -1)] for name in ("xc", "yc")])
        expected = np.array(
            Grid(None, stored, array.shape).to_map(*(np.array([0.5, one - 0.5]) for one in array.shape))
        )
        if np.abs(corners - expected).max() > _OFF_LATTICE * abs(stored.determinant) ** 0.5:
            message = f"{owner} is rotated, and its transform no longer fits its cells. Use .rio.write_transform()."
            raise InputError(message, Code.BAD_CRS)
    return stored


def _crs_text(crs: Any) -> str | None:
    if crs is None or not str(crs):
        return None
    return crs.to_wkt(version="WKT2_2019") if hasattr(crs, "to_wkt") else str(crs)
