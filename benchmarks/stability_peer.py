"""The probability of failure beside Landlab's, on Ecuador's DEM. benchmarks/speed runs this.

Landlab may be in another environment, whose Python $LANDLAB_PYTHON names.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from areas import TEXTBOOK_SOIL, opened, study_of
from slipmap.core.grid import Cells
from slipmap.factors.stability import InfiniteSlope
from timing import row


def main(folder):
    """Both are timed on one thread, with their inputs at hand. slipmap's time includes the slope."""
    with opened(study_of("ecuador", stability=TEXTBOOK_SOIL)) as inputs:
        slope = next(one for one in inputs.source.providers if isinstance(one, InfiniteSlope))
        cells, times = Cells.filling(inputs.grid.window), []
        for _ in range(6):
            start = time.perf_counter()
            found = slope.outputs(cells, True)["failure_probability"]
            times.append(time.perf_counter() - start)
        np.save(
            folder / "slopes.npy", np.nan_to_num(inputs.source.values(cells)["slope"], nan=1).reshape(inputs.grid.shape)
        )
    command = os.environ.get("LANDLAB_PYTHON", sys.executable), Path(__file__).with_name("landlab_peer.py")
    peer = float(subprocess.run([*command, folder / "slopes.npy"], check=True, capture_output=True).stdout)
    name = f"Probability of failure: {len(cells):,} cells, {np.mean((found > 0) & (found < 1)):.0%} of them in doubt"
    row(name, [statistics.median(times[1:])], "Landlab", [peer])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
