"""QGIS styles for vector layers."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from slipmap.io.colours import Colour
from slipmap.io.raster.bands import Band

_OUTLINE = "60,60,60,255"
_SYMBOLS = (
    ("marker", "SimpleMarker", "color", {"size": "2.6", "outline_color": _OUTLINE}),
    ("line", "SimpleLine", "line_color", {"line_width": "1.2", "capstyle": "flat"}),
    ("fill", "SimpleFill", "color", {"outline_color": "60,60,60,90", "outline_width": "0.1"}),
)


def vector_style(dimension: int, field: str, band: Band) -> str:
    """Coloured by a field's classes. If the band names its value for no data, a blank is drawn under that name."""
    style = Element("qgis", version="3.22", styleCategories="Symbology")
    renderer = SubElement(style, "renderer-v2", type="categorizedSymbol", attr=field)
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    keys = [(str(value), band.legend(value), band.colours[value]) for value in band.values]
    keys += [("", band.names[0], band.colours[0])] * bool(band.names[0])
    for at, (value, label, colour) in enumerate(keys):
        SubElement(categories, "category", value=value, label=label, symbol=str(at), render="true")
        _add_symbol(symbols, str(at), dimension, colour)
    indent(style)
    return tostring(style, "unicode")


def _add_symbol(symbols: Element, name: str, dimension: int, colour: Colour) -> None:
    kind, drawn_as, colour_key, settings = _SYMBOLS[dimension]
    symbol, own = SubElement(symbols, "symbol", name=name, type=kind), ",".join(map(str, (*colour, 255)))
    casing = [settings | {colour_key: _OUTLINE, "line_width": "1.6"}] * (kind == "line")  # Or a pale line would vanish.
    for layer in (*casing, settings | {colour_key: own}):
        options = SubElement(SubElement(symbol, "layer", {"class": drawn_as}), "Option", type="Map")
        for key, value in layer.items():
            SubElement(options, "Option", name=key, value=value, type="QString")
