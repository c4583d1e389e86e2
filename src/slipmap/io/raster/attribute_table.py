"""The names of a raster's classes, from ArcGIS's .vat.dbf or from GDAL's attribute table."""

import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio.shutil
from rasterio.io import MemoryFile

from slipmap.core.codes import Code
from slipmap.core.diagnostics import report
from slipmap.core.errors import listing
from slipmap.io.network import open_locally
from slipmap.io.raster.gdal_state import is_from_gdal
from slipmap.io.table.numerals import is_number
from slipmap.io.vector.files import read_fields
from slipmap.study.layers import Layer

type Names = dict[float, str]


def class_names(raster: Path, layer: Layer) -> tuple[Names, bool]:
    """Each code's name, and whether the layer's field picked a column of the table and so is no band's name."""
    table = _from_dbf(raster, layer) or _from_gdal(raster)
    by_key = {name.casefold(): name for name in table}
    if "value" not in by_key or not all(map(is_number, table[by_key["value"]])):
        return {}, False
    codes = list(map(float, table[by_key["value"]]))
    if picked := by_key.get((layer.field or "").casefold()):
        return {} if picked == by_key["value"] else _named(codes, table[picked]), True
    # Unasked, only names that keep the classes apart are used, so that they never change the map.
    texts = {name: _named(codes, column) for name, column in table.items() if not all(map(is_number, column))}
    distinct = {name: one for name, one in texts.items() if len(set(one.values())) == len(one) > len(codes) / 2}
    if not distinct or layer.field:
        return {}, False
    shortest = min(distinct, key=lambda name: np.mean(list(map(len, distinct[name].values()))))
    if len(texts) > 1:
        message = f"{layer.name}: classes are named by '{shortest}'. #FIELD picks another of {listing(texts)}."
        report(Code.ASSUMED_PART, message, "field")
    return distinct[shortest], False


def _named(codes: list[float], names: list[str]) -> Names:
    return {code: name for code, name in zip(codes, names) if name}


def _from_dbf(raster: Path, layer: Layer) -> dict[str, list[str]]:
    path = raster.with_name(f"{raster.name}.vat.dbf")
    if not path.is_file():
        return {}
    columns = read_fields(Layer(path=path, encoding=layer.encoding))
    return {name: list(map(str, column.tolist())) for name, column in columns.items()}


def _from_gdal(raster: Path) -> dict[str, list[str]]:
    """Read the attribute table or the category names, wherever GDAL finds them: in the file, or in its .aux.xml.

    rasterio has no interface to either, but a VRT of the dataset spells them out.
    """
    try:
        with warnings.catch_warnings(action="ignore"), open_locally(str(raster)) as dataset, MemoryFile() as vrt:
            rasterio.shutil.copy(dataset, vrt.name, driver="VRT")
            band = ElementTree.fromstring(vrt.read().decode(errors="replace")).find("VRTRasterBand")
    except Exception as error:
        if not is_from_gdal(error):
            raise
        return {}  # The band's reader names the fault.
    if band is None:
        return {}
    if rows := [[(cell.text or "").strip() for cell in row] for row in band.iterfind("GDALRasterAttributeTable/Row")]:
        fields = band.iterfind("GDALRasterAttributeTable/FieldDefn")
        return {field.findtext("Name", ""): list(column) for field, column in zip(fields, zip(*rows))}
    names = [(category.text or "").strip() for category in band.iterfind("CategoryNames/Category")]
    return {"value": [str(code) for code, name in enumerate(names) if name], "name": list(filter(None, names))}
