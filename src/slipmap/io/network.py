"""Keeps other people's files from sending GDAL to the network. A VRT, whatever its name, may point anywhere."""

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import rasterio
from rasterio.io import DatasetReader
lazy import pyogrio

from slipmap.core.codes import Code
from slipmap.core.errors import InputError
from slipmap.io.archives import is_archive, unpacked
from slipmap.study.paths import ALLOW_NETWORK, host_of, is_network_allowed

# Beneath the checks, for formats that name other files in ways of their own. curl refuses this proxy unconnected.
_OFFLINE = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "offline://none",
    "GDAL_HTTPS_PROXY": "offline://none",
    "GML_DOWNLOAD_SCHEMA": "NO",
    "GML_DOWNLOAD_WFS_SCHEMA": "NO",
}
_SERVICE_DRIVERS = {
    *("DAAS", "EEDAI", "GDALG", "GTI", "HTTP", "KMLSUPEROVERLAY", "NGW", "OGCAPI", "PLMOSAIC", "PostGISRaster"),
    *("STACIT", "STACTA", "WCS", "WMS", "WMTS"),
}
_VIRTUAL = re.compile(rb"<(VRTDataset|OGRVRTDataSource)", re.IGNORECASE)
_VECTOR_SERVICE = re.compile(rb"<(\w+:)?(OGRWFSDataSource|WFS_Capabilities)|gdal_streamed_alg", re.IGNORECASE)
_LINKED_CRS = re.compile(rb'"crs"\s*:\s*\{[^{}]*\{[^{}]*"(?:href|url)"\s*:\s*"([^"]*)', re.IGNORECASE)
_ADDRESS = re.compile(r"\w://|/vsi(?!zip/|gzip/|tar/|subfile/)\w+[/?]", re.IGNORECASE)
_SOURCE_TAG = re.compile(r"source(filename|dataset)|srcdatasource|dempath|.*_dataset", re.IGNORECASE)


def unasked_error(owner: str, place: str) -> InputError:
    return InputError(
        f"{owner} points to {place}, and slipmap does not go to the network on a file's word. Copy the data to this "
        f"machine or, if you trust the file, set the environment variable {ALLOW_NETWORK}=1.",
        Code.UNASKED_NETWORK,
    )


def offline_rasters() -> Any:
    return rasterio.Env(**({} if is_network_allowed() else _OFFLINE))


@contextmanager
def offline_vectors() -> Iterator[None]:
    """pyogrio has a GDAL of its own, whose settings belong to the process."""
    options = {} if is_network_allowed() else _OFFLINE
    before = {key: pyogrio.get_gdal_config_option(key) for key in options}
    pyogrio.set_gdal_config_options(options)
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options(before)


@cache
def _file_drivers() -> list[str]:
    with rasterio.Env() as gdal:
        return [name for name in gdal.drivers() if name not in _SERVICE_DRIVERS]


def open_locally(address: str, drivers: list[str] | None = None) -> Any:
    """A raster dataset, by any driver that reads files. Call `check_local` on its file first."""
    # GMT writes NetCDF axes without the attributes by which GDAL would know them.
    with offline_rasters(), rasterio.Env(GDAL_NETCDF_IGNORE_XY_AXIS_NAME_CHECKS="YES"):
        return DatasetReader(address, driver=drivers or (None if is_network_allowed() else _file_drivers()))


def check_local(path: Path, seen: set[Path] | None = None) -> None:
    """Refuse a file that refers, itself or through other files, to anything that is not on its own machine."""
    seen = set() if seen is None else seen
    if is_network_allowed() or path in seen or not path.is_file():
        return
    seen.add(path)
    for suffix in (".ovr", ".msk", ".OVR", ".MSK"):  # GDAL opens these unasked, as any format.
        _check_source(path.with_name(path.name + suffix), seen)
    head = first_bytes(path)
    if _VECTOR_SERVICE.search(head):
        raise unasked_error(path.name, "a web service")
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            link = next((found[1].decode("latin-1") for found in _LINKED_CRS.finditer(content)), None)
        if link:
            raise unasked_error(f"The CRS of {path.name}", link)
    for source in _sources(path) if _VIRTUAL.search(head) else ():
        if _ADDRESS.search(source) or "<" in source:
            raise unasked_error(path.name, source[:200])
        # As in NETCDF:"rain.nc":precip, any part may be a file, from the VRT's folder or from the working one.
        parts = {source, *re.split(r'"|(?<=\w\w):', source)} - {""}
        if shares := [part for part in parts if host_of(part) not in (None, host_of(path))]:
            raise unasked_error(path.name, shares[0])
        files = [one for part in parts for folder in (path.parent, Path()) if (one := _on_disk(part, folder)).exists()]
        if not files:  # It may be a database or a service, and what is not here cannot be checked.
            message = (
                f"{path.name} refers to {source[:200]}, which is no file here. Put it back, or write the VRT again."
            )
            raise InputError(message, Code.MISSING_FILE)
        for one in files:
            _check_source(one, seen)


def _on_disk(source: str, folder: Path) -> Path:
    """A source's file. One within an archive is unpacked, to be checked like any other."""
    found = re.fullmatch(r"/vsi(?:zip|gzip|tar)/(.*?\.(?:zip|tar\.gz|tgz|tar|gz))(?:[/\\](.*))?", source, re.IGNORECASE)
    if not found or host_of(found[1]) or not is_archive(archive := folder / found[1]):
        return folder / source
    return unpacked(archive) / found[2] if found[2] else next(unpacked(archive).iterdir(), archive)


def first_bytes(path: Path) -> bytes:
    """More than GDAL reads to tell a file's format."""
    try:
        with path.open("rb") as file:
            return file.read(8192)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the file.", Code.UNREADABLE_INPUT) from None


def _sources(path: Path) -> set[str]:
    try:
        elements = list(ElementTree.parse(path).iter())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path.name} is a damaged VRT: {error}. Write it again.", Code.UNREADABLE_INPUT) from None
    # GDAL takes an attribute wherever it takes an element, and a tag's key names what the tag holds.
    named = [(one.get("key") or one.tag.rpartition("}")[2], one.text or "") for one in elements]
    named += [pair for one in elements for pair in one.attrib.items()]
    return {text.strip() for name, text in named if _SOURCE_TAG.fullmatch(name)}


def _check_source(path: Path, seen: set[Path]) -> None:
    """GDAL opens a source with any driver, so one that describes a service must be refused here."""
    if path in seen or not path.is_file():
        return
    check_local(path, seen)
    head = first_bytes(path).lstrip(b"\xef\xbb\xbf \t\r\n")
    is_description = head.startswith(b"<") or b"stac_" in head or ".gti" in path.name.lower()
    if is_description and not _VIRTUAL.search(head):
        raise unasked_error(path.name, "data that it only describes")
