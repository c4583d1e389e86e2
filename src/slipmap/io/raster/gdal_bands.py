"""Bands that GDAL reads: those of a file, and those of a dataset that the user has opened."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError
from slipmap.core.grid import Window
from slipmap.io.network import check_local, first_bytes, offline_rasters, open_locally
from slipmap.io.nodata import LARGEST_VALUE, USUAL_SENTINELS
from slipmap.io.raster.array_bands import ArrayBand
from slipmap.io.raster.attribute_table import class_names
from slipmap.io.raster.band_choice import Bands, pick_bands, pick_variable
from slipmap.io.raster.gdal_state import is_from_gdal
from slipmap.io.raster.stored import Header, Holds, get_descriptions, sign_of_depth
from slipmap.study.layers import Layer

_MOST_OPEN_FILES = 24
_USERS_DATASETS = threading.Lock()
"""GDAL's datasets cannot be read by two threads at once, and one dataset may serve several layers."""


class OpenFiles:
    """Each thread's own handles on the files that it read last. A mosaic may have more tiles than can be open."""

    def __init__(self) -> None:
        self._handles: dict[int, dict[str, Any]] = {}
        self.shared_lock = threading.Lock()

    def handle(self, address: str, is_shared: bool = False) -> Any:
        """One that `is_shared` by all threads needs the lock."""
        own = self._handles.setdefault(0 if is_shared else threading.get_ident(), {})
        own[address] = own.pop(address) if address in own else open_locally(address)
        if len(own) > _MOST_OPEN_FILES:
            own.pop(next(iter(own))).close()
        return own[address]

    def close(self) -> None:
        while self._handles:
            for handle in self._handles.popitem()[1].values():
                handle.close()

    def __reduce__(self) -> Any:
        return OpenFiles, ()


class FileBand:
    """`path` is the layer's file, or one of its tiles, outside any archive."""

    def __init__(self, path: Path, layer: Layer, holds: Holds, files: OpenFiles) -> None:
        self._name, self._files, field = layer.name, files, layer.field
        path = path.with_suffix(".sdat") if path.suffix == ".sgrd" else path  # SAGA's header.
        check_local(path)
        names, is_field_used = class_names(path, layer) if holds is Holds.CATEGORIES else ({}, False)
        self._address, field = str(path), None if is_field_used else field
        with ExitStack() as stack:
            dataset = stack.enter_context(_opened(self._address, layer.name))
            if not dataset.count:
                self._address, field = pick_variable(dataset, field, holds, layer.name)
                dataset = stack.enter_context(_opened(self._address, layer.name))
            self._reader = _BandReader.of(dataset, field, holds, layer.name)
            self._names_no_other_file = dataset.driver == "GTiff"
            # Terrain reads round each tile, and GDAL would unpack those blocks again for every handle.
            self._is_shared = holds in (Holds.HEIGHTS, Holds.DEPTHS) and bool(dataset.compression)
        self.header = replace(self._reader.header, names=names)

    def read(self, window: Window) -> Array:
        with (
            _explained(self._name),
            nullcontext() if self._names_no_other_file else offline_rasters(),
            self._files.shared_lock if self._is_shared else nullcontext(),
        ):
            return self._reader.read(self._files.handle(self._address, self._is_shared), window)

    def close(self) -> None:
        self._files.close()


class DatasetBand:
    """It is read through the user's own handle, which may be a warped view or hold changes that are not on disk."""

    def __init__(self, layer: Layer, holds: Holds) -> None:
        assert layer.memory is not None
        self._name, self._dataset = layer.name, layer.memory.content
        if self._dataset.closed or self._dataset.mode == "w" or not self._dataset.count:
            raise InputError(
                f"{layer.name} is closed, is open for writing only, or has no bands. Run the study inside the `with` "
                "block that opens it for reading, or give the file's path.",
                Code.UNREADABLE_INPUT,
            )
        with _explained(layer.name):
            self._reader = _BandReader.of(self._dataset, layer.field, holds, layer.name)
        self.header = self._reader.header

    def read(self, window: Window) -> Array:
        with _USERS_DATASETS, _explained(self._name):
            return self._reader.read(self._dataset, window)

    def close(self) -> None:
        """The dataset is the user's to close."""

    def __reduce__(self) -> Any:
        """A handle cannot go to another process, so its values do."""
        return ArrayBand, (self.read(Window(0, 0, *self.header.shape)), self.header)


@dataclass(frozen=True)
class _BandReader:
    """Reads one band of a dataset, or several as one."""

    bands: Bands
    headers: tuple[Header, ...]
    has_mask: bool

    @classmethod
    def of(cls, dataset: Any, field: str | None, holds: Holds, owner: str) -> _BandReader:
        bands = Bands((1,)) if holds is Holds.ANYTHING else pick_bands(dataset, field, holds, owner)
        has_mask = MaskFlags.per_dataset in dataset.mask_flag_enums[bands.numbers[0] - 1]
        return cls(bands, tuple(_header(dataset, number) for number in bands.numbers), has_mask)

    @property
    def header(self) -> Header:
        if not self.bands.joined_by:
            return self.headers[0]
        joined = replace(self.headers[0], dtype=np.dtype(np.float32), nodata=None, scale=1.0, offset=0.0)
        return replace(joined, colours="bands" if self.bands.joined_by == "colour" else None)

    def read(self, dataset: Any, window: Window) -> Array:
        ranges = tuple((side.start, side.stop) for side in window.slices)
        bands = (
            dataset.read(number, window=ranges).astype(header.exact_type, copy=False)
            for number, header in zip(self.bands.numbers, self.headers)
        )
        values = self._joined(bands).astype(np.float32) if self.bands.joined_by else next(bands)
        if self.has_mask:
            values[dataset.read_masks(self.bands.numbers[0], window=ranges) == 0] = np.nan
        return values

    def _joined(self, bands: Iterator[Array]) -> Array:
        """A sum needs every step. The others take the steps that there are."""
        if self.bands.joined_by == "colour":
            colour, nodata = reduce(lambda high, low: 256 * high + low, bands), self.headers[0].nodata
            return colour if nodata is None else np.where(colour == nodata * 0x010101, np.nan, colour)
        steps = map(_step_values, bands, self.headers)
        if self.bands.joined_by != "mean":
            return reduce({"sum": np.add, "min": np.fmin, "max": np.fmax}[str(self.bands.joined_by)], steps)
        total, count = reduce(np.add, (np.array([np.nan_to_num(one), ~np.isnan(one)]) for one in steps))
        return total / np.where(count, count, np.nan)


def _step_values(stored: Array, header: Header) -> Array:
    """A gap in one step would not show in their mean, so the usual negative sentinels are taken out unseen."""
    gaps = [value for value in USUAL_SENTINELS if value < 0 and header.offset == 0] + [header.nodata]
    is_gap = np.isin(stored, np.array(gaps, float).astype(stored.dtype)) | ~(np.abs(stored) < LARGEST_VALUE)
    return np.where(is_gap, np.nan, stored.astype(float)) * header.scale + header.offset


def _header(dataset: Any, number: int) -> Header:
    at, width = number - 1, dataset.width
    dtype, block = np.dtype(dataset.dtypes[at]), dataset.block_shapes[at]
    tags = (dataset.tags() if dataset.count == 1 else {}) | dataset.tags(number)
    is_striped = block[1] == width and (dataset.compression or dataset.driver != "GTiff")
    return Header(
        dataset.shape,
        dataset.transform,
        _crs_of(dataset),
        dtype,
        block,
        dataset.nodatavals[at],
        dataset.scales[at],
        dataset.offsets[at],
        dataset.units[at] or tags.get("units") or "",
        width * dtype.itemsize * dataset.count if is_striped else 0,
        colours="palette" if dataset.colorinterp[at].name == "palette" else None,
        sign_of_depth=sign_of_depth([dataset.descriptions[at], Path(dataset.name).stem], tags),
        positive=tags.get("positive", "").lower(),
        descriptions=get_descriptions([dataset.descriptions[at]], tags),
    )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_from_gdal(error):
            raise
        raise InputError(
            f"{name} cannot be read as a raster: {error.__cause__ or error} "
            "If it opens in your GIS, export it from there as a GeoTIFF.",
            Code.UNREADABLE_INPUT,
        ) from None


@contextmanager
def _opened(address: str, name: str) -> Iterator[Any]:
    if Path(address).is_file() and (head := first_bytes(Path(address))).startswith(b"CDF") and b"xysize" in head:
        raise InputError(
            f"{name} is a GMT grid in the old layout, which cannot be read. Convert it: gmt grdconvert {name} new.nc",
            Code.UNREADABLE_INPUT,
        )
    with (
        _explained(name),
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        offline_rasters(),
        open_locally(address) as dataset,
    ):
        yield dataset


def _crs_of(dataset: Any) -> str | None:
    if dataset.crs:
        return dataset.crs.to_wkt(version="WKT2_2019")
    return "EPSG:4326" if "degrees_east" in dataset.tags().values() else None  # NetCDF may give only its axes' units.
