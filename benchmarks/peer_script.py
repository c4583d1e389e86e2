"""What a capable user would write instead of slipmap: python peer_script.py forest|kmeans FOLDER OUT."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage

method, folder, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
with rasterio.open(folder / "dem.tif") as dataset:
    dem, profile, cell = dataset.read(1), dataset.profile, np.float32(dataset.res[0])
classes = [rasterio.open(folder / name).read(1) for name in ("geology.tif", "landcover.tif")]

with ThreadPoolExecutor() as pool:
    filters = [
        pool.submit(ndimage.sobel, dem, 1),
        pool.submit(ndimage.sobel, dem, 0),
        pool.submit(ndimage.correlate1d, dem, [1, -2, 1], 1),
        pool.submit(ndimage.correlate1d, dem, [1, -2, 1], 0),
        pool.submit(ndimage.correlate, dem, [[1, 0, -1], [0, 0, 0], [-1, 0, 1]]),
        pool.submit(ndimage.uniform_filter, dem, 7),
        pool.submit(lambda: ndimage.maximum_filter(dem, 7) - ndimage.minimum_filter(dem, 7)),
    ]
    p, q, r, t, s, mean, relief = (future.result() for future in filters)
del filters
p, q, r, t, s = p / (8 * cell), q / (8 * cell), r / cell**2, t / cell**2, s / (4 * cell**2)
squared = p * p + q * q + np.float32(1e-12)
gradient = np.sqrt(squared)

X = np.empty((dem.size, 10), np.float32)
X[:, 0], X[:, 1] = dem.ravel(), np.arctan(gradient).ravel()
X[:, 2], X[:, 3] = (p / gradient).ravel(), (q / gradient).ravel()
X[:, 4] = (-(r * p * p + 2 * s * p * q + t * q * q) / (squared * (1 + squared) * np.sqrt(1 + squared))).ravel()
X[:, 5] = (-(r * q * q - 2 * s * p * q + t * p * p) / (squared * gradient)).ravel()
X[:, 6], X[:, 7], X[:, 8], X[:, 9] = (dem - mean).ravel(), relief.ravel(), classes[0].ravel(), classes[1].ravel()
del p, q, r, s, t, squared, gradient, mean, relief

x, y = np.loadtxt(folder / "landslides.csv", delimiter=",", skiprows=1).T
slid = np.ravel_multi_index(rasterio.transform.rowcol(profile["transform"], x, y), dem.shape)
ground = np.random.default_rng(0).integers(len(X), size=20_000)

if method == "forest":
    from sklearn.ensemble import RandomForestClassifier

    rows = np.r_[slid, ground[: len(slid)]]
    forest = RandomForestClassifier(100, min_samples_leaf=10, class_weight="balanced", n_jobs=-1, random_state=0)
    forest.fit(X[rows], np.arange(len(rows)) < len(slid))
    score = np.concatenate([forest.predict_proba(part)[:, 1].astype(np.float32) for part in np.array_split(X, 20)])
else:
    from sklearn.cluster import KMeans

    X -= X[ground].mean(axis=0)
    X /= X[ground].std(axis=0)
    labels = KMeans(485, n_init=1, random_state=0).fit(X[ground]).predict(X)
    density = np.bincount(labels[slid], minlength=485) / np.maximum(np.bincount(labels, minlength=485), 1)
    score = density.astype(np.float32)[labels]

levels = (np.digitize(score, np.quantile(score[ground], [0.2, 0.4, 0.6, 0.8])) + 1).astype(np.uint8)
out.mkdir(exist_ok=True)
for name, values in (("score.tif", score), ("susceptibility.tif", levels)):
    options = profile | {"dtype": values.dtype, "nodata": None, "compress": "deflate", "num_threads": "all_cpus"}
    with rasterio.open(out / name, "w", **options) as dataset:
        dataset.write(values.reshape(dem.shape), 1)
