"""Protects and speeds up a process that is slipmap's alone. The library itself does none of this."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def drop_foreign_gis_settings() -> None:
    """A wheel of rasterio brings its own PROJ and GDAL, which fail on the data that another GIS's variables name."""
    if (rasterio := find_spec("rasterio")) and Path(rasterio.origin or "").with_name("proj_data").is_dir():
        for variable in ("PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH"):
            os.environ.pop(variable, None)


@contextmanager
def quick_process() -> Iterator[None]:
    """Imports make millions of objects that never die, and the collector would walk them again and again."""
    gc.set_threshold(300_000)
    try:
        yield
    finally:
        gc.freeze()


def preload(needs_vectors: bool) -> None:
    """Two libraries import a large one only to see whether it is there, for features that slipmap does not use."""
    _import_without("numba.np.arraymath", "scipy.linalg")
    if needs_vectors:
        _import_without("pyogrio", "pandas", "geopandas")


def _import_without(module: str, *unwanted: str) -> None:
    modules: dict[str, Any] = sys.modules
    hidden = [name for name in unwanted if name not in modules]
    modules.update(dict.fromkeys(hidden))
    try:
        import_module(module)
    finally:
        for name in hidden:
            del modules[name]
