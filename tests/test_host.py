"""slipmap leaves its host as it found it, and relies on no unpublished part of a library without a test."""

import ast
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from importlib.metadata import requires
from pathlib import Path

import numba
import numpy as np
import pytest
import rasterio
from rasterio.env import get_gdal_config

import slipmap
from slipmap.cli.compiling_ahead import usual_kernels
from slipmap.core import simd

pytestmark = pytest.mark.usefixtures("without_resamples")


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_importing_changes_nothing():
    code = """
import gc, logging, os, sys, warnings
def state(): return dict(os.environ), gc.get_threshold(), warnings.filters[:], logging.root.handlers[:], sys.path[:]
before = state()
import slipmap, slipmap.cli.app
assert state() == before and "numpy" not in sys.modules
"""
    python(code, **dict.fromkeys(("PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH"), "/somewhere"))


@pytest.mark.parametrize("around", [nullcontext, rasterio.Env, lambda: rasterio.Env(GDAL_CACHEMAX=77 << 20)])
def test_runs_leave_gdals_cache_and_the_environment(land, around):
    with around():
        before = get_gdal_config("GDAL_CACHEMAX"), dict(os.environ)
        slipmap.map_susceptibility(land.study())
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(slipmap.check, [land.study(), land.study(mask="gone.shp")] * 2))
        assert (get_gdal_config("GDAL_CACHEMAX"), dict(os.environ)) == before


def test_another_giss_database_gives_an_error_and_no_map_without_a_crs(land, tmp_path):
    (tmp_path / "proj.db").write_bytes(b"of another version")
    code = "import sys, slipmap; print(slipmap.check(slipmap.Study(dem=sys.argv[1])).problems)"
    assert "PROJ_DATA points to" in python(code, land.dem, PROJ_DATA=str(tmp_path))


def test_the_command_line_does_without_the_heavy_libraries(land, tmp_path):
    code = """
import atexit, sys
atexit.register(lambda: print({"xarray", "geopandas", "pandas", "sklearn", "scipy.linalg"} & set(sys.modules)))
from slipmap.cli.app import main
main()
"""
    arguments = "map", land.dem, "--inventory", land.slides, "--zones", "--no-report", "--out", tmp_path, "--overwrite"
    python(code, *arguments)  # Compiling imports more.
    assert python(code, *arguments).endswith("set()\n")


def test_no_private_name_is_imported_and_numba_has_an_upper_bound():
    imported = [
        f"{getattr(node, 'module', '')}.{alias.name}"
        for path in Path(slipmap.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    assert [name for name in imported if "._" in name and not name.startswith("slipmap.")] == []
    assert any(one.startswith("numba") and "<" in one for one in requires("slipmap"))


def test_the_vector_instructions_match_numpy():
    @numba.njit
    def lanes(a, b, out):
        first, second = simd.load(a, 1), simd.load(b, 0)
        simd.store(out, 0, simd.larger(first * second, simd.magnitude(first - second) + simd.splat(np.float32(0.5))))
        bits = simd.at_most(first, second)
        return simd.least(simd.magnitude(first)), bits, simd.lowest_bit(bits)

    (a, b), out = np.random.default_rng(0).normal(size=(2, 32)).astype(np.float32), np.empty(16, np.float32)
    least, bits, lowest = lanes(a, b, out)
    a, b = a[16:], b[:16]
    assert np.array_equal(out, np.maximum(a * b, np.abs(a - b) + np.float32(0.5))) and least == np.abs(a).min()
    assert (bits, lowest) == ((a <= b) @ (1 << np.arange(16)), np.argmax(a <= b))


def test_a_second_process_can_compile_the_usual_kernels_for_the_first(tmp_path):
    listed = list(usual_kernels())
    for kernel, arguments in listed:
        assert len(arguments) == kernel.py_func.__code__.co_argcount, "Run benchmarks/write_usual_kernels.py."
    turn, cache = [kernel.__name__ for kernel, _ in listed].index("_blank"), {"NUMBA_CACHE_DIR": str(tmp_path)}
    ahead = [sys.executable, "-m", "slipmap.cli.compiling_ahead", str(turn), str(len(listed))]
    subprocess.run(ahead, env=os.environ | cache, check=True)
    code = (
        "import numpy as np; from slipmap.io.raster.reader import _blank; _blank(np.ones(1, 'f4'), np.float32(0)); "
        "print(sum(_blank.stats.cache_hits.values()))"
    )
    assert python(code, **cache).strip() == "1"
