"""Factors that rasters hold: measurements, classes, intervals and NDVI."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.columns import Column, Kind, Values, by_class, number_label
from slipmap.core.compiled import Array, kernel
from slipmap.core.errors import InputError
from slipmap.core.grid import Cells
from slipmap.factors.spec import LayerSpec
from slipmap.io.raster.resample import PlacedRaster
from slipmap.io.raster.value_counts import MAX_CLASSES


@dataclass(frozen=True)
class RasterValues:
    """Measurements, which are averaged over a cell; or ordinal codes or directions, which are not."""

    name: str
    kind: Kind
    placed: PlacedRaster

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(self.name, self.kind, self.placed.raster.units),)

    def values(self, cells: Cells) -> Values:
        return {self.name: self.placed.averaged(cells) if self.kind == "numeric" else self.placed.nearest(cells)}


class RasterClasses:
    def __init__(self, name: str, placed: PlacedRaster) -> None:
        if placed.contents.classes is None and placed.contents.questions:  # An answer may leave few enough.
            raise InputError.of_all(question.diagnostic for question in placed.contents.questions)
        if placed.contents.classes is None:
            raise InputError(
                f"{placed.raster.name} has more than {MAX_CLASSES:,} different values, too many for categories. "
                + (
                    "Its colours are blurred, as JPEG blurs them. Use a copy without loss, or the map's polygons."
                    if placed.raster.header.colours == "bands"
                    else "If they are measurements, pass it with --factor."
                ),
                Code.OVER_LIMIT,
                f"factors.{name}.kind",
            )
        self._placed, self._codes = placed, placed.contents.classes
        names = [placed.raster.label_of(code) for code in self._codes.tolist()]
        positions = {label: at for at, label in enumerate(dict.fromkeys(names))}
        # A field of the attribute table may give several codes one name, which makes them one class.
        self._merged = [positions[name] for name in names] if len(positions) < len(names) else None
        has_aliases = bool(placed.raster.header.names) and self._merged is None
        codes = tuple(map(number_label, self._codes)) if has_aliases else ()
        self.columns = (Column(name, "categorical", labels=tuple(positions), codes=codes),)

    def values(self, cells: Cells) -> Values:
        found = _positions(self._placed.nearest(cells, self._codes.dtype.type), self._codes)
        if self._merged is not None:
            found = by_class(self._merged, found).astype(np.float32)
        return {self.columns[0].name: found}


@kernel
def _positions(values: Array, codes: Array) -> Array:
    """Each value's position among the sorted codes, or NaN."""
    out = np.empty(len(values), np.float32)
    recent = np.zeros(256, np.int64)  # Where values with the same last byte were last found.
    for cell, value in enumerate(values):
        out[cell] = np.nan
        if np.isnan(value):
            continue
        slot = np.int64(value) & 255
        if codes[recent[slot]] != value:
            low, high = 0, len(codes) - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if codes[middle] < value else (low, middle)
            recent[slot] = low
        if codes[recent[slot]] == value:
            out[cell] = recent[slot]
    return out


@dataclass(frozen=True)
class RasterInterval:
    name: str
    low: PlacedRaster
    high: PlacedRaster

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(self.name, "interval", self.low.raster.units),)

    def values(self, cells: Cells) -> Values:
        return {self.name: interval(self.name, self.low.averaged(cells), self.high.averaged(cells))}


def interval(name: str, low: Array, high: Array) -> Array:
    """Two ends as one interval, which is missing if either is."""
    if np.any(crossed := low > high + 1e-4 * np.abs(high)):
        raise InputError(
            f"The low end of '{name}' exceeds its high end in places, such as {low[crossed][0]:g} against "
            f"{high[crossed][0]:g}. Swap the two, or take their minimum and maximum.",
            Code.IMPLAUSIBLE_VALUES,
        )
    return np.stack([np.minimum(low, high), np.maximum(low, high)]).astype(np.float32, copy=False)


@dataclass(frozen=True)
class Ndvi:
    """(near infrared - red) / (near infrared + red)."""

    name: str
    red: PlacedRaster
    nir: PlacedRaster

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(self.name),)

    def values(self, cells: Cells) -> Values:
        red, nir = self.red.averaged(cells), self.nir.averaged(cells)
        total = nir + red
        return {self.name: np.clip((nir - red) / np.where(total > 0, total, np.float32(np.nan)), -1, 1)}


INTERVAL = LayerSpec(lambda name, factor, context: RasterInterval(name, *map(context.reader.raster, factor.layers)))
NDVI = LayerSpec(lambda name, factor, context: Ndvi(name, *map(context.reader.raster, factor.layers)))
