"""Reach beside AvaFrame's com4FlowPy, and catchment area beside SAGA's, on Balakot. benchmarks/speed runs this.

AvaFrame may be in another environment, whose Python $AVAFRAME_PYTHON names.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import rasterio
from scipy.ndimage import maximum_filter

import slipmap
from areas import opened, study_of
from slipmap.core.grid import Cells
from timing import row


def seconds_to_predict(result, reach):
    start = time.perf_counter()
    slipmap.predict(result, result.study.with_changes(output={"reach": reach}))
    return time.perf_counter() - start


def beside_flowpy(folder):
    """Both read rasters and write rasters. The peer gets only the very high cells, and one angle."""
    result = slipmap.map_susceptibility(study_of("balakot", model={"levels_by": "pam"}))
    with rasterio.open(result.study.dem.path) as dataset:
        heights, profile = dataset.read(1), dataset.profile | {"dtype": "float32", "nodata": -9999}
    is_source = result.raster("susceptibility").values == 5
    for name, values in (("dem.tif", heights), ("release.tif", is_source)):
        with rasterio.open(folder / name, "w", **profile) as dataset:
            dataset.write(values.astype(np.float32), 1)
    python, script = os.environ.get("AVAFRAME_PYTHON", sys.executable), Path(__file__).with_name("flowpy_peer.py")
    command = [python, script, folder / "dem.tif", folder / "release.tif", folder]
    peer = float(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1])
    ours = statistics.median([seconds_to_predict(result, True) - seconds_to_predict(result, False) for _ in range(9)])
    row(
        f"Reach: {heights.size:,} sources, 16 angles",
        [ours],
        f"com4FlowPy: {is_source.sum():,} sources, 1 angle",
        [peer],
    )


def beside_saga(folder):
    study = study_of("balakot", terrain=["catchment_area", "spread_catchment_area"], factors={}, inventory=None)
    with opened(study) as inputs:
        ours, shape = inputs.source.values(Cells.filling(inputs.grid.window)), inputs.grid.shape
    filled = folder / "filled.tif"
    saga = ["saga_cmd", "-f=s"]
    subprocess.run(
        [*saga, "ta_preprocessor", "5", "-ELEV", study.dem.path, "-FILLED", filled, "-MINSLOPE", "0.001"], check=True
    )
    for name, method in (("catchment_area", "0"), ("spread_catchment_area", "4")):
        flow = folder / f"{name}.tif"
        subprocess.run([*saga, "ta_hydrology", "0", "-ELEVATION", filled, "-FLOW", flow, "-METHOD", method], check=True)
        with rasterio.open(flow) as dataset:
            own, theirs = ours[name].reshape(shape), dataset.read(1)
        alike = np.mean(np.abs(own / theirs - 1) < 0.05)
        streams = np.mean(maximum_filter(theirs >= 5e5, 3)[own >= 5e5])
        print(
            f"{name}: largest {own.max() / 1e6:.1f} km², SAGA's {theirs.max() / 1e6:.1f}; {alike:.1%} of cells "
            f"within 5%; {streams:.1%} of stream cells within a cell of SAGA's."
        )


if __name__ == "__main__":
    beside_saga(Path(sys.argv[1]))
    beside_flowpy(Path(sys.argv[1]))
