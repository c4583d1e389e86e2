"""From a vector file, or a GeoDataFrame, to geometries and fields."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from pyproj import CRS
lazy import pyogrio
lazy from pyogrio.errors import DataLayerError, DataSourceError

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, find_name, giving, listing
from slipmap.core.text import require_encoding
from slipmap.io.crs import declared_crs
from slipmap.io.formats import files_inside, require_layer, safe_to_open
from slipmap.io.network import first_bytes, offline_vectors
from slipmap.io.table.table import Table
from slipmap.study.layers import Layer
lazy from slipmap.io.table.frames import table_of_frame


def read_vector(layer: Layer) -> tuple[Array, Table, CRS | None, str | None]:
    """The geometries with any Z, their fields, the CRS, and the field that is left to pick."""
    require_layer(layer)
    return _from_frame(layer.memory.content, layer) if layer.memory else _from_file(layer)


def _from_frame(frame: Any, layer: Layer) -> tuple[Array, Table, CRS | None, str | None]:
    frame = frame.to_frame("geometry") if frame.ndim == 1 else frame
    if frame.active_geometry_name not in frame.columns:
        raise InputError(f"{layer.name} has no active geometry. Choose it with .set_geometry().", Code.UNREADABLE_INPUT)
    table = table_of_frame(frame.loc[:, frame.dtypes != "geometry"], layer)
    crs = declared_crs(layer, frame.crs.to_wkt() if frame.crs else None)
    return frame.geometry.to_numpy().copy(), table, crs, layer.field


def read_fields(layer: Layer) -> dict[str, Array]:
    """The columns of a DBF file that has no shapes beside it."""
    with _reading(layer):
        return _read_part(layer, safe_to_open(layer.path), None).columns


class _Part(NamedTuple):
    wkb: Array
    columns: dict[str, Array]
    crs: str | None


@contextmanager
def _reading(layer: Layer) -> Iterator[None]:
    try:
        # GDAL remarks on ring order and the like, which change nothing here.
        with warnings.catch_warnings(action="ignore"), offline_vectors():
            yield
    except UnicodeError as error:
        message = f"{layer.name} cannot be read as text: {error}. Give its encoding, such as --encoding cp1250."
        raise InputError(message, Code.UNREADABLE_INPUT, "encoding") from None
    except (DataSourceError, DataLayerError, LookupError, OSError) as error:
        raise InputError(
            f"{layer.name} cannot be read as a vector layer: {str(error).split('; It might')[0].rstrip('.')}. "
            "A shapefile needs its .shx and .dbf beside it; otherwise export it from your GIS as a GeoPackage.",
            Code.UNREADABLE_INPUT,
        ) from None


def _from_file(layer: Layer) -> tuple[Array, Table, CRS | None, str | None]:
    files, rest = files_inside(layer, layer.path, "vector")
    with _reading(layer):
        places = _places({name: safe_to_open(path) for name, path in files.items()})
        names, field = _pick_layers(rest, places)
        parts = [_read_part(layer, *places[name]) for name in names]
    wkb = np.concatenate([part.wkb for part in parts])
    columns = {name: _joined(name, parts) for part in parts for name in part.columns}
    table = Table(layer, columns, np.arange(1, len(wkb) + 1), "feature")
    return shapely.from_wkb(wkb, on_invalid="fix"), table, declared_crs(layer, parts[0].crs), field


def _places(files: dict[str, str]) -> dict[str, tuple[str, Any]]:
    """Each layer's file and name, by a name that no other layer has."""
    found = [(file, at, name) for file, at in files.items() for name, kind in pyogrio.list_layers(at) if kind]
    counts = Counter(name for *_, name in found)
    if len(files) > 1:
        return {name if counts[name] == 1 else file: (at, name) for file, at, name in found}
    # KML's folders may share a name, so they are read by number.
    numbered = any(count > 1 for count in counts.values())
    return {
        f"{name} {n + 1}" if numbered else name: (at, n if numbered else name) for n, (_, at, name) in enumerate(found)
    }


def _pick_layers(layer: Layer, places: dict[str, tuple[str, Any]]) -> tuple[list[str], str | None]:
    """The layers to read, and the field to use: FILE#NAME may name either."""
    names = list(places)
    if not names:
        raise InputError(
            f"{layer.name} holds no layer with geometries. Check that it is the right file.", Code.EMPTY_INPUT
        )
    if layer.layer:
        return [find_name(layer.layer, names, f"{layer.name} has no layer")], layer.field
    if len(names) > 1 and layer.field in names:
        return [layer.field], None
    if len(names) == 1 or layer.path.suffix.lower() in (".kml", ".kmz"):  # KML's layers are mere folders.
        return names, layer.field
    is_gpx = "waypoints" in names  # It offers each track twice, as a line and as its points.
    filled = [name for name in names if _has_features(*places[name]) and not (is_gpx and name.endswith("_points"))]
    if len(filled) == 1:
        report(
            Code.ASSUMED_PART, f"{layer.name}: '{filled[0]}' is its only layer with features, and was read.", "layer"
        )
        return filled, layer.field
    raise InputError(
        f"{layer.name} holds several layers: {listing(filled or names)}. Pick one with {layer.name}#NAME or, if #NAME "
        f"is to pick a field, with {giving(layer.name, 'layer', 'NAME')}.",
        Code.AMBIGUOUS_INPUT,
        "layer",
    )


def _has_features(address: str, name: str) -> bool:
    return pyogrio.read_info(address, name, force_feature_count=True)["features"] > 0


def _read_part(layer: Layer, address: str, name: Any) -> _Part:
    path = Path(address)
    is_dbf = path.suffix.lower() in (".shp", ".dbf")

    is_undeclared = is_dbf and not layer.encoding and not _declares_encoding(path)
    encoding = "ISO-8859-1" if is_undeclared else layer.encoding
    sql = _dates_as_text(address, encoding) if is_dbf else None
    metadata, _, wkb, values = pyogrio.raw.read(
        address, None if sql else name, sql=sql, encoding=encoding, datetime_as_string=True
    )
    columns = dict(zip(metadata["fields"], map(_as_column, values)))
    for field, dtype in zip(metadata["fields"], metadata["dtypes"]):
        if dtype == "int64" and columns[field].dtype.kind == "f" and np.any(np.abs(columns[field]) >= 2**53):
            columns[field] = _digits(address, name, field)
    return _Part(wkb, _decoded(columns, layer.name) if is_undeclared else columns, metadata["crs"])


def _declares_encoding(path: Path) -> bool:
    """Return whether a shapefile has a .cpg, or a code page in its DBF. 0x57 there means only "the system's own"."""
    if any(path.with_suffix(suffix).exists() for suffix in (".cpg", ".CPG")):
        return True
    tables = [table for suffix in (".dbf", ".DBF") if (table := path.with_suffix(suffix)).exists()]
    return not tables or first_bytes(tables[0])[29:30] not in (b"\0", b"\x57")


def _digits(address: str, name: Any, field: str) -> Array:
    """A field of long identifiers as text. With a blank among them, pyogrio would round them to floats."""
    sql = f'SELECT CAST("{field}" AS CHARACTER(20)) FROM "{pyogrio.read_info(address, name)["layer_name"]}"'
    return _as_column(pyogrio.raw.read(address, sql=sql, sql_dialect="OGRSQL", read_geometry=False)[3][0])


def _dates_as_text(address: str, encoding: str | None) -> str | None:
    """A query for all the fields of a DBF with dates, since pyogrio fails on one such as 20040000."""
    facts = pyogrio.read_info(address, encoding=encoding)
    fields = {f'"{name}"': kind.startswith("datetime") for name, kind in zip(facts["fields"], facts["dtypes"])}
    columns = (f"CAST({name} AS CHARACTER(10)) AS {name}" if is_date else name for name, is_date in fields.items())
    return f'SELECT {", ".join(columns)} FROM "{facts["layer_name"]}"' if any(fields.values()) else None


def _texts(columns: dict[str, Array]) -> set[str]:
    return {text for column in columns.values() if column.dtype == object for text in column} | set(columns)


def _as_column(values: Array) -> Array:
    if values.dtype.kind == "M":
        return np.where(np.isnat(values), "", values.astype(str)).astype(object)
    if values.dtype != object:
        return values
    return np.array(["" if value is None else str(value).strip(" \t\r\n") for value in values], object)


def _joined(name: str, parts: list[_Part]) -> Array:
    """A field of several layers, which is blank in those that lack it."""
    is_text = any(part.columns[name].dtype == object for part in parts if name in part.columns)
    pieces = [part.columns.get(name, np.full(len(part.wkb), np.nan)) for part in parts]
    if is_text:
        pieces = [
            one if one.dtype == object else np.where(np.isnan(one), "", one.astype(str)).astype(object)
            for one in pieces
        ]
    return np.concatenate(pieces)


def _decoded(columns: dict[str, Array], owner: str) -> dict[str, Array]:
    """The text of a shapefile that does not name its encoding, from its bytes as Latin-1."""
    stored = {text: text.encode("latin-1") for text in sorted(_texts(columns)) if not text.isascii()}
    if not stored:
        return columns
    encoding = require_encoding(b"\n".join(stored.values()), owner)
    spelt = {text: raw.decode(encoding, "replace") for text, raw in stored.items()}
    respell = np.frompyfunc(lambda text: spelt.get(text, text), 1, 1)
    return {spelt.get(name, name): respell(one) if one.dtype == object else one for name, one in columns.items()}
