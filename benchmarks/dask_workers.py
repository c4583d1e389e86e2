"""Jobs on this machine's threads, and on one and two Dask workers of one thread: python dask_workers.py FOLDER."""

import sys
import time
from pathlib import Path

import numpy as np
import rasterio
from distributed import LocalCluster
from sklearn.ensemble import GradientBoostingClassifier

import slipmap


def timed(study, executor):
    """The second run, when the workers have their libraries."""
    for _ in range(2):
        start = time.perf_counter()
        result = slipmap.map_susceptibility(study, executor=executor)
    return time.perf_counter() - start, result


def are_equal(first, second):
    for path in first.folder.glob("*.tif"):
        with rasterio.open(path) as own, rasterio.open(second.folder / path.name) as other:
            if not np.array_equal(own.read(), other.read(), equal_nan=True):
                return False
    return True


if __name__ == "__main__":
    kriged = slipmap.load_study(Path(sys.argv[1]) / "100,000 points, kriging.toml")
    kriged = kriged.with_changes(output={"report": False})
    plain = slipmap.load_study(Path(sys.argv[1]) / "Wetness.toml").with_changes(terrain=None, output={"report": False})
    jobs = {
        "The reference job with reach": plain,
        "The same with kriging of 100,000 points": kriged,
        "The reference job with `--method dtu`": plain.with_changes(model={"method": "dtu"}),
        # It holds Python's lock while it predicts, so threads take turns and processes do not.
        "The reference job with scikit-learn's gradient boosting": plain.with_changes(
            model={"method": GradientBoostingClassifier(n_estimators=200, max_features=1, subsample=0.3)},
            validation={"repeats": 1},
        ),
    }
    print("| Job | Two threads | One worker | Two workers | Equal rasters |\n|---|---|---|---|---|")
    for name, study in jobs.items():
        runs = [timed(study, None)]
        for count in (1, 2):
            with LocalCluster(n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as own:
                runs.append(timed(study, own.scheduler_address))
        times = " | ".join(f"{seconds:.3g} s" for seconds, _ in runs)
        print(f"| {name} | {times} | {all(are_equal(runs[0][1], one) for _, one in runs[1:])} |", flush=True)
