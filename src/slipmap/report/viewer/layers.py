"""A layer for the page: a list of its distinct values with their colours, and each cell's place in that list."""

import base64
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from slipmap.core.compiled import Array
from slipmap.io.colours import hex_of
from slipmap.report.data import MapLayer

type Encoded = dict[str, Any]
"""Its "holds" is "each" cell's value, the "worst" of each square, or a "picture", from which no value is read."""

_PICTURE_STEPS = 12
"""From one colour of a ramp to the next."""
_MOST_CODES = 2**16 - 1


def of_classes(layer: MapLayer, codes: Array, holds: str) -> Encoded:
    """`codes` are the classes plus one, with 0 for no data."""
    band = layer.band
    shown = band.values if len(band.values) <= 10 else [at - 1 for at in np.unique(codes).tolist() if at]
    keys = [[hex_of(band.colours[at]), band.legend(at)] for at in shown]
    return _encoded(layer, codes, np.arange(len(band.names)), holds) | {"labels": list(band.names), "keys": keys}


def as_picture(layer: MapLayer) -> Encoded:
    if layer.band.names:
        return of_classes(layer, _class_codes(layer), "picture")
    layer = _up_to_its_highest(layer)
    stops, steps = layer.band.stops, np.arange(len(layer.band.stops)) * _PICTURE_STEPS
    codes = np.nan_to_num(np.interp(layer.shown, stops, steps) + 1.5).astype(np.uint8)
    return _encoded(layer, codes, np.interp(range(steps[-1] + 1), steps, stops), "picture") | _ramp(layer)


def in_full(layer: MapLayer, digits: int, finest: float) -> Encoded | None:
    """To as many as `digits`, and at least two; the last need be no finer than `finest`. None if they are too many."""
    if layer.band.names:
        return of_classes(layer, _class_codes(layer), "each")
    layer, known = _up_to_its_highest(layer), ~np.isnan(layer.values)
    ends = [_rounded(one[known], digits, finest) for one in (layer.values, layer.high) if one is not None]
    distinct = np.unique(values := ends[0] if len(ends) == 1 else ends[0] + 1j * ends[1])
    if len(distinct) >= _MOST_CODES // 4:
        return None
    codes = np.zeros(known.shape, np.uint16)
    codes[known] = np.searchsorted(distinct, values) + 1
    labels = [f"{one:g}" if len(ends) == 1 else f"{one.real:g} to {one.imag:g}" for one in distinct.tolist()]
    middles = distinct if len(ends) == 1 else (distinct.real + distinct.imag) / 2
    return _encoded(layer, codes, middles, "each") | _ramp(layer) | {"labels": labels}


def _class_codes(layer: MapLayer) -> Array:
    return np.nan_to_num(layer.values + 1).astype(np.uint16)


def _encoded(layer: MapLayer, codes: Array, values: Array, holds: str) -> Encoded:
    return {
        "title": layer.title,
        "units": layer.units,
        "holds": holds,
        "stride": layer.lattice.stride,
        "width": layer.lattice.shape[1],
        "shadeDepth": layer.shade_depth,
        "colours": packed(layer.colour(values)),
        "codes": packed(codes, is_smooth=not layer.band.names),
    }


def _up_to_its_highest(layer: MapLayer) -> MapLayer:
    """With one more colour, if the band's own stop far short of the highest value."""
    band, highest = layer.band, float(np.fmax.reduce(layer.shown, axis=None))
    if not (band.file.endswith("score.tif") and highest > 1.5 * band.stops[-1]):
        return layer
    red, green, blue = (channel // 4 for channel in band.colours[-1])
    return replace(layer, band=replace(band, stops=(*band.stops, highest), colours=(*band.colours, (red, green, blue))))


def _ramp(layer: MapLayer) -> Encoded:
    return {"ramp": list(map(hex_of, layer.band.colours)), "ticks": layer.ticks, "isEven": layer.has_even_stops}


def _rounded(values: Array, digits: int, finest: float) -> Array:
    powers = np.floor(np.log10(np.maximum(np.abs(values), 1e-30, dtype=float))) - digits + 1
    steps = 10 ** np.clip(np.floor(np.log10(finest)), powers, powers + digits - 2)
    return np.round(values / steps) * steps + 0.0


def packed(numbers: Array, is_smooth: bool = False) -> Encoded:
    """Whole numbers, as compressed planes of bytes. Smooth ones are stored as the steps between them."""
    flat = numbers.ravel()
    if is_smooth:
        steps: Array = np.diff(flat.astype(np.int32), prepend=np.int32(0))
        flat = (steps << 1) ^ (steps >> 31)  # 0, -1, 1, -2 become 0, 1, 2, 3.
    count = max(-(-int(flat.max(initial=0)).bit_length() // 8), 1)
    compressor = zlib.compressobj(1, strategy=zlib.Z_RLE)
    planes = b"".join(compressor.compress((flat >> 8 * at).astype(np.uint8).tobytes()) for at in range(count))
    return {"planes": count, "isSmooth": is_smooth, "text": base64.b64encode(planes + compressor.flush()).decode()}
