"""Kernels run without bounds checks, so a wrong index would give a quietly wrong number. Here they have them."""

import importlib
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
from affine import Affine
from numba.extending import is_jitted

import slipmap
from landscapes import Landscape, quiet_study, write_raster, write_vector
from slipmap.core.compiled import kernel
from slipmap.models.clustering.algorithms import ALGORITHMS


def test_every_kernel_stays_within_its_arrays(tmp_path):
    checked = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_OPT": "1",  # The time goes to compiling, and the checks are the same.
        "NUMBA_LOOP_VECTORIZE": "0",
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    run = subprocess.run([sys.executable, __file__, tmp_path], env=os.environ | checked, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@kernel
def past_the_end(values):
    return values[len(values)]


def run_every_kernel(folder):
    """On odd sizes, with holes, ragged tiles, gaps and every kind of factor."""
    land = Landscape(folder, (37, 53))
    land.heights[:2], land.heights[11:14, 20:23], land.rain[:, 40:] = np.nan, np.nan, np.nan
    land.heights[25:, :9] = land.heights[20:].min() - 90
    places = shapely.get_coordinates(land.points)
    np.savetxt(folder / "few.csv", np.c_[places[:9], 0.5 + np.arange(9)], delimiter=",")
    np.savetxt(folder / "many.csv", np.c_[places[:70], np.sin(places[:70, 0] / 300)], delimiter=",")
    plots = write_vector(folder / "plots.gpkg", shapely.buffer(land.points[:5], 500), name=list("abcab"))
    factors = {
        "geology": {"path": land.geology, "kind": "categorical"},
        "plots": f"{plots}#name",
        "road": {"distance_to": land.road},
        "rain": {
            "low": write_raster(folder / "low.tif", land.rain),
            "high": write_raster(folder / "high.tif", land.rain * 2),
        },
        "warped": write_raster(folder / "warped.tif", land.rain, Affine(3e-4, 0, 15.002, 0, -2e-4, 45.153), 4326),
        "few": folder / "few.csv",
        "kriged": {"path": folder / "many.csv", "interpolation": "kriging"},
        "many": folder / "many.csv",
    }
    dem = write_raster(folder / "holes.tif", land.heights)
    study = quiet_study(
        dem=dem, inventory=land.slides, factors=factors, run={"tile_size": 17}, validation={"repeats": 1}
    )
    flow = {name: {} for name in ("wetness", "spread_catchment_area", "hillslope_position")}
    output = {"zones": True, "slope_units": True, "unit_size_ha": 4}
    soil = {"cohesion": [0, 9], "friction_angle": 30, "soil_depth": [1, 2], "unit_weight": 18, "saturation": 0.5}
    result = slipmap.map_susceptibility(study.with_changes(factors=flow, output=output, stability=soil))
    for features in (land.road, plots):
        slipmap.assess(result, features, width=100)
    slipmap.map_susceptibility(land.study(terrain=["slope"], factors={}))  # An ensemble without members.
    kinds = {name: factors[name] for name in ("geology", "rain")}  # With the terrain, one factor of each kind.
    study = study.with_changes(terrain=["slope", "aspect"], factors=dict.fromkeys(factors.keys() - kinds.keys()))
    study = study.with_changes(output={"reach": False}, validation={"folds": 2})
    for method in ("ensemble", *ALGORITHMS, "dtu", "best"):
        slipmap.map_susceptibility(
            study.with_changes(model={"method": method, "clusters": 7, "cluster_sample_size": 301})
        )


if __name__ == "__main__":
    with pytest.raises(IndexError):
        past_the_end(np.zeros(3))
    run_every_kernel(Path(sys.argv[1]))
    names = [one.name for one in pkgutil.walk_packages(slipmap.__path__, "slipmap.")]
    kernels = {one for name in names for one in vars(importlib.import_module(name)).values() if is_jitted(one)}
    unused = [one.__name__ for one in kernels if not one.signatures and one.targetoptions.get("inline") != "always"]
    assert len(kernels) > 30 and not unused, f"These kernels did not run: {unused}"
