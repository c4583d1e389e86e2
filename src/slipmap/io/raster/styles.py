"""The files beside a raster that make it open ready in a GIS: class names, an attribute table and a QGIS style."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent, parse

import numpy as np

from slipmap.io.colours import hex_of
from slipmap.io.raster.bands import Band

_INTEGER, _REAL, _TEXT = 0, 1, 2
_GENERIC, _NAME, _VALUE, _RED = 0, 2, 5, 6


def write_sidecars(raster: Path, band: Band, areas: np.ndarray | None = None) -> None:
    """Every raster gets an .aux.xml, so that none left by a GIS goes stale. `areas` are km² by value."""
    path, auxiliary = raster.with_name(f"{raster.name}.aux.xml"), _auxiliary(band, areas)
    if path.exists():  # GDAL has put a CRS there that GeoTIFF's own keys cannot hold.
        auxiliary[:0] = parse(path).findall("SRS")
    _write(path, auxiliary)
    if band.colours:
        _write(raster.with_suffix(".qml"), _classes_style(band) if band.names else _ramp_style(band))


def _auxiliary(band: Band, areas: np.ndarray | None) -> Element:
    dataset = Element("PAMDataset")
    element = SubElement(dataset, "PAMRasterBand", band="1")
    SubElement(element, "Description").text = band.description
    if not band.names:
        return dataset
    categories = SubElement(element, "CategoryNames")
    for name in band.names:
        SubElement(categories, "Category").text = name
    table = SubElement(element, "GDALRasterAttributeTable", tableType="thematic")
    fields = [("Value", _INTEGER, _VALUE), ("Name", _TEXT, _NAME)]
    fields += [(name, _INTEGER, _RED + at) for at, name in enumerate(("Red", "Green", "Blue"))]
    fields += [("Area_km2", _REAL, _GENERIC)] * (areas is not None) + [("Legend", _TEXT, _GENERIC)] * bool(
        band.meanings
    )
    for index, field in enumerate(fields):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, text in zip(("Name", "Type", "Usage"), field):
            SubElement(definition, tag).text = str(text)
    for index, value in enumerate(band.values):
        row = SubElement(table, "Row", index=str(index))
        for cell in (
            value,
            band.names[value],
            *band.colours[value],
            *([] if areas is None else [f"{areas[value]:.6g}"]),
            *[band.legend(value)] * bool(band.meanings),
        ):
            SubElement(row, "F").text = str(cell)
    return dataset


def _renderer(kind: str, **attributes: str) -> tuple[Element, Element]:
    style = Element("qgis", version="3.22", styleCategories="Symbology")
    return style, SubElement(
        SubElement(style, "pipe"), "rasterrenderer", {"type": kind, "band": "1", "opacity": "1"} | attributes
    )


def _classes_style(band: Band) -> Element:
    style, renderer = _renderer("paletted")
    palette = SubElement(renderer, "colorPalette")
    for value in band.values:
        SubElement(
            palette,
            "paletteEntry",
            value=str(value),
            color=hex_of(band.colours[value]),
            alpha="255",
            label=band.legend(value),
        )
    return style


def _ramp_style(band: Band) -> Element:
    ends = {"classificationMin": f"{band.stops[0]:.6g}", "classificationMax": f"{band.stops[-1]:.6g}"}
    style, renderer = _renderer("singlebandpseudocolor", **ends)
    shader = SubElement(SubElement(renderer, "rastershader"), "colorrampshader", colorRampType="INTERPOLATED", clip="0")
    for stop, colour in zip(band.stops, band.colours):
        SubElement(shader, "item", value=f"{stop:.6g}", color=hex_of(colour), alpha="255", label=f"{stop:.2g}")
    return style


def _write(path: Path, root: Element) -> None:
    indent(root)
    ElementTree(root).write(path, encoding="utf-8")
