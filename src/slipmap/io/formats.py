"""Which reader a layer needs, and whether it is there to be read."""

import shutil
import warnings
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from rasterio.errors import RasterioIOError
lazy import pyogrio

from slipmap.core.codes import Code
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, listing, suggestion
from slipmap.io.archives import is_archive, scratch_folder, unpacked
from slipmap.io.network import check_local, first_bytes, offline_vectors, open_locally, unasked_error
from slipmap.study.in_memory import InMemory
from slipmap.study.layers import Layer
from slipmap.study.paths import is_sidecar

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
# Where a suffix says what a file is, that spares opening it. Any other file is judged by what opens it.
_TABLES = WORKBOOKS | {".csv", ".tsv", ".txt", ".dat", ".xyz"}
_VECTORS = {".shp", ".gpkg", ".geojson", ".json", ".kml", ".kmz", ".gdb", ".fgb", ".gml", ".tab", ".gpx", ".dxf"}
_TEXT_GRIDS = ["AAIGrid", "GRASSASCIIGrid", "GSAG"]
_MAY_BE_RASTERS = {".txt": _TEXT_GRIDS, ".dat": [*_TEXT_GRIDS, "ENVI"], ".gpkg": ["GPKG"]}
_PARTS = {".dbf", ".shx", ".prj", ".cpg", ".map", ".id", ".mid", ".hdr", ".aux", ".rrd", ".xml", ".pdf"}


def format_of(layer: Layer | Path, is_surface: bool = False) -> str:
    """Whether it is a "raster", a "vector" or a "table"; for an archive, whether what it holds is."""
    layer = layer if isinstance(layer, Layer) else Layer.model_construct(path=layer)
    if layer.memory:
        return require_object(layer.memory).kind or ""
    if layer.is_unasked:
        raise unasked_error("The study", layer.path.as_posix())
    found = files_inside(layer, layer.path, "raster" if is_surface else "vector")[0]
    return _format_of_file(next(iter(found.values()))) or "raster"


def files_inside(layer: Layer, path: Path, wanted: str) -> tuple[dict[str, Path], Layer]:
    """The datasets that one of a layer's paths stands for, by name, and the layer less a name that picked among them.

    Unless one is picked, an archive stands for those of the `wanted` format, or else for its vector layers, its rasters
    or its tables, in that order.
    """
    if not is_archive(path):
        return {path.name: path}, layer
    found = _datasets(unpacked(path))
    for key in ("layer", "field"):
        pattern, _, rest = (getattr(layer, key) or "").partition("#")
        if picked := {name: one for name, one in found.items() if _is_named(name, pattern.casefold())}:
            return picked, layer.model_copy(update={key: rest or None})
    for kind in (wanted, "vector", "raster", "table"):
        if picked := {name: one for name, one in found.items() if _format_of_file(one) == kind}:
            return picked, layer
    raise InputError(f"{path.name} holds no raster, vector layer or table. Check the file.", Code.EMPTY_INPUT)


def only_file(layer: Layer, path: Path, wanted: str) -> tuple[Path, Layer]:
    """The same, where one dataset is needed."""
    found, rest = files_inside(layer, path, wanted)
    if len(found) > 1:
        raise InputError(
            f"{path.name} holds several files: {listing(found)}. Pick one, as in {path.name}#{next(iter(found))}, or "
            "join the tiles of a raster with a pattern such as #*.tif.",
            Code.AMBIGUOUS_INPUT,
            "layer",
        )
    return next(iter(found.values())), rest


def report_rest_of_archive(layer: Layer, read_as: str) -> None:
    """Name the layers of an archive that are not read, unless the user made the choice."""
    if layer.memory is None and is_archive(layer.path):
        found, rest = files_inside(layer, layer.path, read_as)
        others = [name for name in _datasets(unpacked(layer.path)) if name not in found and not name.endswith(".txt")]
        if others and rest is layer:
            report(Code.ASSUMED_PART, f"{layer.name} also holds {listing(others)}, which #NAME would pick.", "layer")


def _is_named(name: str, pattern: str) -> bool:
    """By its whole name or its last part, or by a pattern."""
    forms = (name.casefold(), name.casefold().rpartition("/")[2])
    return any(form == pattern or ("*" in pattern and fnmatchcase(form, pattern)) for form in forms)


@cache
def _datasets(folder: Path) -> dict[str, Path]:
    """By their paths in the folder, without sidecars. A geodatabase and an ArcInfo grid are folders of parts."""
    files = [one for one in sorted(folder.rglob("[!.]*")) if one.is_file() and "__MACOSX" not in one.parts]
    names = set(map(str, files))
    whole = (
        one.parent if ".adf" in one.suffix.lower() or ".gdb" in one.parent.suffix.lower() else one for one in files
    )
    paths = [
        one for one in dict.fromkeys(whole) if one.suffix.lower() not in _PARTS and not is_sidecar(str(one), names)
    ]
    return {one.relative_to(folder).as_posix(): one for one in paths if _format_of_file(one)}


def _format_of_file(path: Path) -> str | None:
    suffix = path.suffix.lower()
    usual = "table" if suffix in _TABLES else "vector" if suffix in _VECTORS else None
    if suffix in (".tif", ".tiff") or not path.exists() or (usual and suffix not in _MAY_BE_RASTERS):
        return usual or "raster"
    check_local(path)
    if _is_raster(path, _MAY_BE_RASTERS.get(suffix)) and not (usual == "vector" and _has_shapes(path)):
        return "raster"
    return usual or ("vector" if _has_shapes(path) else None)


def _is_raster(path: Path, drivers: list[str] | None) -> bool:
    """Whether GDAL opens it as a raster with a place on the ground, or as several."""
    try:
        with warnings.catch_warnings(action="ignore"), open_locally(str(path), drivers) as dataset:
            return not dataset.count or not dataset.transform.is_identity
    except RasterioIOError:
        return False


def _has_shapes(path: Path) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"), offline_vectors():
            return any(kind for _, kind in pyogrio.list_layers(safe_to_open(path)))
    except pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError:
        return False


def safe_to_open(path: Path) -> str:
    """A vector file, or a copy of it: GDAL writes a .gfs beside a GML file, and pyogrio cuts a path at a "!"."""
    check_local(path)
    head = first_bytes(path) if path.is_file() else b""
    if "!" not in str(path) and not (b"opengis.net/gml" in head and b"\0" not in head):
        return str(path)
    folder = scratch_folder()
    for part in (one for one in path.parent.iterdir() if one.stem.casefold() == path.stem.casefold()):
        (shutil.copytree if part.is_dir() else shutil.copyfile)(part, folder / part.name.replace("!", "_"))
    return str(folder / path.name.replace("!", "_"))


def require_object(memory: InMemory) -> InMemory:
    if memory.content is None:
        raise InputError(
            f"'{memory.key}' was an object in memory ({memory.type_name}), which a saved study cannot hold. Put a file "
            "or a name in its place, or give the object again with study.with_changes(...).",
            Code.MISSING_OBJECT,
            memory.key,
        )
    return memory


def require_layer(layer: Layer) -> None:
    if layer.memory:
        require_object(layer.memory)
        return
    if format_of(layer, is_surface=True) != "raster" and layer.tiles:
        raise InputError(
            f"{layer.name}: only the tiles of a raster can be joined. Merge these files into one.", Code.INVALID_SETTING
        )
    if layer.path.suffix.lower() in (".dbf", ".shx", ".prj"):
        raise InputError(
            f"{layer.name} is only a part of a shapefile. Give {layer.path.stem}.shp.", Code.UNREADABLE_INPUT
        )
    for path in layer.paths:
        if path.exists():
            continue
        if not path.parent.is_dir():
            raise InputError(f"There is no file {path}, nor a folder {path.parent}. Check the path.", Code.MISSING_FILE)
        alike = sorted(one.name for one in path.parent.iterdir() if one.suffix.lower() == path.suffix.lower())
        raise InputError(
            f"There is no file {path}. {suggestion(path.name, alike) if alike else 'Check the path.'}",
            Code.MISSING_FILE,
        )


def files_of(layer: Layer) -> list[Path]:
    """The layer's files. A lazy DataArray or an open dataset is still backed by the file that it was opened from."""
    if layer.memory is None:
        return [] if layer.is_unasked else list(layer.paths)
    content = layer.memory.content
    encoding = getattr(content, "encoding", None) if layer.memory.kind == "raster" else {}
    name = encoding.get("source") if isinstance(encoding, dict) else getattr(content, "name", None)
    return [Path(name).resolve()] if isinstance(name, str) else []
