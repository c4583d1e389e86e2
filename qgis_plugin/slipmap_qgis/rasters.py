"""Copies a raster with GDAL, since QGIS's own writer loses its units, its classes' names and its rotation."""

import shutil
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsProcessingException

_ROWS = 256


def copy_raster(source: str, path: Path, band: int | None, gaps: list[tuple[float, float]], keeps_all: bool) -> None:
    """`gaps` are ranges that become no data, and `keeps_all` takes the file's own no data for data."""
    options = ["COMPRESS=DEFLATE", "TILED=YES", "BIGTIFF=IF_SAFER"]
    copy = gdal.Translate(
        str(path), source, bandList=band and [band], noData="none" if keeps_all else None, creationOptions=options
    )
    if copy is None:
        raise QgsProcessingException(f"Cannot copy {source}: {gdal.GetLastErrorMsg()}. Export it as a GeoTIFF.")
    if (names := Path(f"{source}.vat.dbf")).is_file():
        for part in names.parent.iterdir():
            if part.stem == names.stem:
                shutil.copyfile(part, f"{path}.vat{part.suffix}")
    if gaps:
        _blank(copy.GetRasterBand(1), gaps)


def _blank(band: gdal.Band, gaps: list[tuple[float, float]]) -> None:
    nodata = band.GetNoDataValue()
    for top in range(0, band.YSize, _ROWS):
        values = band.ReadAsArray(0, top, band.XSize, min(_ROWS, band.YSize - top))
        for low, high in gaps:  # An open end is NaN.
            is_gap = ~((values < low) | (values > high))
            if is_gap.any():
                nodata = float(values[is_gap][0]) if nodata is None else nodata
                values[is_gap] = nodata
        band.WriteArray(values, 0, top)
    if nodata is not None:
        band.SetNoDataValue(nodata)
