"""The state of GDAL and PROJ, which belongs to the whole process and so to slipmap's host."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import rasterio
from rasterio.env import get_gdal_config, set_gdal_config
from rasterio.errors import CRSError

from slipmap.core.codes import Code
from slipmap.core.errors import InputError

_lock = threading.Lock()
_wanted: list[int] = []
_hosts_size: list[int] = []


@contextmanager
def gdal_cache(size: int) -> Iterator[None]:
    """Hold GDAL's block cache to `size` bytes. Blocks that overlap add up, and the last restores the host's size."""
    with _lock:
        if not _wanted:
            _hosts_size[:] = [get_gdal_config("GDAL_CACHEMAX")]
        _wanted.append(size)
        set_gdal_config("GDAL_CACHEMAX", sum(_wanted))
    try:
        yield
    finally:
        with _lock:
            _wanted.remove(size)
            set_gdal_config("GDAL_CACHEMAX", sum(_wanted) if _wanted else _hosts_size[0])


def check_proj_database() -> None:
    """With another GIS's database, rasterio would read a file's CRS as a nameless local one, and not fail."""
    if names := [name for name in ("PROJ_DATA", "PROJ_LIB") if name in os.environ]:
        try:
            rasterio.crs.CRS.from_epsg(4326)
        except CRSError:
            raise InputError(
                f"{names[0]} points to {os.environ[names[0]]}, whose proj.db does not suit rasterio. Remove that "
                "variable before rasterio is imported; slipmap's command line does so itself.",
                Code.BAD_CRS,
            ) from None


def is_from_gdal(error: Exception) -> bool:
    """rasterio raises some of GDAL's errors, a full disk among them, as classes that it does not publish."""
    return type(error).__module__.partition(".")[0] == "rasterio"
