"""Single steps beside their peers, inside one warm process: python kernels.py FOLDER_OF_THE_REFERENCE_JOB."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pyclustering.cluster.cure import cure
from scipy.spatial import KDTree
from sklearn import metrics
from sklearn.cluster import AgglomerativeClustering, SpectralClustering

from areas import opened
from slipmap import Study
from slipmap.cluster.cure import Cure
from slipmap.cluster.indices import cluster_indices
from slipmap.cluster.reduce import distinct_rows
from slipmap.core.grid import Cells
from slipmap.estimators.clusterers import WeightedHierarchical, WeightedSpectral
from slipmap.factors.dem import Dem
from slipmap.factors.rasters import RasterValues
from slipmap.factors.terrain import Terrain
from slipmap.io.raster.opening import open_raster
from slipmap.io.raster.resample import PlacedRaster
from slipmap.models.encoding import fit_encoding
from slipmap.study.layers import Layer
from timing import row


def seconds(work, repeats=3):
    """The median time; where there are several runs, after one to warm up."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return [np.median(times[-repeats:])]


def cure_and_labelling(folder, pool):
    """On seven numeric factors of the reference job, standardised."""
    names = ["elevation", "slope", "profile_curvature", "plan_curvature", "position_index", "relief"]
    factors = {"rock": {"path": folder / "geology.tif", "kind": "numeric"}}
    with opened(Study(dem=folder / "dem.tif", terrain=names, factors=factors)) as found:
        encoding = fit_encoding(found.sample.columns, found.sample.values, "standard")
        rows = encoding.rows(found.sample.values)[:10_000]
        tiles = [encoding.points(found.source.values(Cells.filling(window))) for window in found.cell_counts.chunks]

    def peer():
        cure(rows.tolist(), 485, 10, 0.3, ccore=True).process()

    # Outliers are kept, as the peer keeps them.
    row(
        "CURE fit",
        seconds(lambda: Cure(485, drop_outliers=False).fit(rows)),
        "pyclustering, C++ core",
        seconds(peer, 1),
    )

    partition = Cure(485, metric="manhattan", influence_test=True).fit(rows)
    cells = np.vstack([tile.plain.T for tile in tiles])
    ours = seconds(lambda: list(pool.map(partition.assign, tiles)))
    row(
        "Labelling",
        ours,
        "SciPy's k-d tree, L1",
        seconds(lambda: KDTree(partition.prototypes).query(cells, p=1, workers=-1), 1),
    )


def slope_and_aspect(folder, pool):
    def ours():
        raster = open_raster(Layer(path=folder / "dem.tif"))
        surface = RasterValues("height", "numeric", PlacedRaster(raster, raster.grid))
        terrain, out = (
            Terrain(Dem(raster.grid, surface, relief=0), {"slope": 1, "aspect": 1}),
            np.empty((2, *raster.grid.shape), np.float32),
        )

        def fill(window):
            out[0][window.slices], out[1][window.slices] = terrain.blocks(window).values()

        list(pool.map(fill, raster.grid.window.split(256, 256)))
        raster.close()

    def peer():
        """Both at once, each to GDAL's own memory."""
        runs = [
            subprocess.Popen(["gdaldem", name, "-q", "-of", "MEM", folder / "dem.tif", "memory"])
            for name in ("slope", "aspect")
        ]
        assert not any(run.wait() for run in runs)

    row("Slope and aspect", seconds(ours), "gdaldem", seconds(peer))


def classed_clustering():
    """5,000 rows of nine classed factors, 400 of them distinct, with the three indices."""
    rng = np.random.default_rng(0)
    rows = np.clip(rng.integers(1, 5, (8, 9))[rng.integers(8, size=420)] + rng.integers(-1, 2, (420, 9)), 1, 4)
    rows = rows[rng.integers(420, size=5000)].astype(float)

    def ours(estimator):
        distinct, weights, _ = distinct_rows(rows, np.ones(len(rows)))
        cluster_indices(distinct, estimator.fit(distinct, sample_weight=weights).labels_, weights)

    def theirs(estimator):
        labels = estimator.fit_predict(rows)
        for score in (metrics.calinski_harabasz_score, metrics.silhouette_score, metrics.davies_bouldin_score):
            score(rows, labels)

    options = {"linkage": "average", "metric": "manhattan"}
    for name, own, other in (
        ("Spectral", WeightedSpectral(4), SpectralClustering(4, gamma=1, n_jobs=-1)),
        ("Hierarchical", WeightedHierarchical(4, **options), AgglomerativeClustering(4, **options)),
    ):
        row(f"{name}, with indices", seconds(lambda: ours(own)), "scikit-learn", seconds(lambda: theirs(other)))  # noqa: B023


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as threads:
        slope_and_aspect(Path(sys.argv[1]), threads)
        cure_and_labelling(Path(sys.argv[1]), threads)
    classed_clustering()
