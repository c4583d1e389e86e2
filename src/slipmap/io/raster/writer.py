"""Writes cloud-optimised GeoTIFFs tile by tile."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import rasterio
import rasterio.shutil

from slipmap.core.compiled import Array
from slipmap.core.grid import Cells, Grid
from slipmap.core.tasks import Mapper
from slipmap.io.raster.bands import Band
from slipmap.io.raster.gdal_state import is_from_gdal
from slipmap.io.raster.styles import write_sidecars

_BLOCK = 256
"""The side of a default tile. A later stage would unpack a larger block once for each of its tiles."""


class RasterWriter:
    """Tiles go to plain GeoTIFFs first, because GDAL would hold a whole raster to write it as a COG directly."""

    def __init__(self, folder: Path, grid: Grid, bands: dict[str, Band], mapper: Mapper) -> None:
        self._folder, self._bands, self._mapper = folder, bands, mapper
        profile = {
            "height": grid.shape[0],
            "width": grid.shape[1],
            "count": 1,
            "crs": grid.crs.to_wkt() if grid.crs else None,
            "transform": grid.transform,
            "tiled": True,
            "blockxsize": _BLOCK,
            "blockysize": _BLOCK,
            "sparse_ok": True,
            "bigtiff": "if_safer",
        }
        self._drafts = {}
        for key, band in bands.items():
            path = folder / f"draft-{key}.tif"
            self._drafts[key] = draft = rasterio.open(
                path, "w", "GTiff", dtype=band.dtype, nodata=band.nodata, **profile
            )
            draft.set_band_description(1, band.description)
            if band.names:
                draft.write_colormap(1, dict(enumerate(band.colours)))

    def write(self, cells: Cells, outputs: dict[str, Array]) -> None:
        rows, cols = cells.window.slices
        with as_os_error():
            for key, band in self._bands.items():
                block = cells.spread(outputs[key], band.nodata)
                self._drafts[key].write(block[None], window=((rows.start, rows.stop), (cols.start, cols.stop)))

    def finish(self, areas: dict[str, Array]) -> None:
        """`areas` has, for some bands, the km² of each value."""
        self.close()
        list(
            self._mapper(
                partial(self._finish_one, areas), sorted(self._bands, key=lambda key: bool(self._bands[key].names))
            )
        )

    def _finish_one(self, areas: dict[str, Array], key: str) -> None:
        band = self._bands[key]
        with rasterio.Env(COG_TMP_COMPRESSION="NONE"):
            draft = self._folder / f"draft-{key}.tif"
            (self._folder / band.file).parent.mkdir(exist_ok=True)
            with as_os_error():
                rasterio.shutil.copy(
                    draft,
                    self._folder / band.file,
                    driver="COG",
                    blocksize=_BLOCK,
                    compress="deflate",
                    level=1,
                    predictor="no" if band.names else "yes",
                    resampling="nearest",  # Any average would invent classes.
                    bigtiff="if_safer",
                )
            for leftover in self._folder.glob(f"{draft.name}*"):
                leftover.unlink()
            write_sidecars(self._folder / band.file, band, areas.get(key))

    def close(self) -> None:
        for draft in self._drafts.values():
            draft.close()


@contextmanager
def as_os_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_from_gdal(error):
            raise
        raise OSError(str(error.__cause__ or error)) from error
