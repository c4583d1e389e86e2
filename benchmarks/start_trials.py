"""How well the map learns where landslides start, and how well its uncertainty and edge flags cover its errors.

python benchmarks/start_trials.py [starts] [uncertainty] [edges]
"""

import sys
from dataclasses import replace

import geopandas
import numpy as np
import rasterio
import shapely

import slipmap
from areas import DATA, WITH_A_DEM, sample_of, study_of
from level_trials import print_table
from reach_trials import compute_held_out_auc, with_outlines
from slipmap.core.columns import select_rows
from slipmap.models.methods import make_learner


def make_toe_points(outline_sample, dem_path):
    """Return the lowest sampled cell of each outline, as a layer of points."""
    with rasterio.open(dem_path) as dem:
        rows = np.flatnonzero(outline_sample.toes)
        rows = rows[np.argsort(dem.read(1).ravel()[outline_sample.cells[rows]])]
        rows = rows[np.unique(outline_sample.landslide_id[rows], return_index=True)[1]]
        x, y = dem.xy(*np.divmod(outline_sample.cells[rows], dem.width))
        return geopandas.GeoDataFrame(geometry=shapely.points(x, y), crs=dem.crs)


def measure_starts():
    sources, outlines = study_of("olivares"), with_outlines("olivares")
    toes = make_toe_points(sample_of(outlines), DATA / "olivares/srtm3.tif")
    studies = {
        "true sources": sources,
        "outlines": outlines,
        "whole outlines": with_outlines("olivares", learn_from="whole"),
        "toes": sources.with_changes(inventory={"path": toes, "learn_from": "toes"}),
        "no inventory": sources.with_changes(inventory=None),
    }
    test = sample_of(sources)
    rows = {
        name: [np.mean([compute_held_out_auc(sample_of(study), test, study.model, seed) for seed in range(5)])]
        for name, study in studies.items()
    }
    print_table("Olivares: held-out AUC on the true sources (mean of 5 seeds)", ["AUC"], rows)


def keep_landslides(sample, count, rng):
    """Return `sample` with only `count` of its landslides, chosen at random."""
    ids = np.full(sample.landslide_count + 1, -1)
    ids[rng.choice(sample.landslide_count, count, replace=False)] = np.arange(count)
    ids = ids[sample.landslide_id]
    return replace(sample, landslide_id=ids, landslides=sample.landslides * (ids >= 0))


def measure_uncertainty(counts=(3, 10, 25), seeds=range(5)):
    shares, medians = {}, {}
    for area in WITH_A_DEM:
        study = study_of(area)
        sample = sample_of(study)
        values = select_rows(sample.values, sample.background)
        full = make_learner(sample, study.model, 0).model().predict(values)
        shares[area], medians[area] = [], []
        for count in counts:
            subsets = (keep_landslides(sample, count, np.random.default_rng(seed)) for seed in seeds)
            fits = [
                make_learner(subset, study.model, seed).model().predict(values) for seed, subset in enumerate(subsets)
            ]
            errors = [np.abs(np.log(fit["score"] / full["score"])) / fit["uncertainty"] for fit in fits]
            shares[area].append(np.mean(np.greater(errors, 2)))
            medians[area].append(np.mean([np.median(fit["uncertainty"]) for fit in fits]))
        medians[area].append(np.median(full["uncertainty"]))
    headings = list(map(str, counts))
    print_table("Share of cells over two standard deviations from the full model", headings, shares, True)
    print_table("Median uncertainty", [*headings, "all"], medians)


def measure_edges(site_metres=300, site_count=100):
    """Cut random sites from a DEM, and count the cells that read lower there than their high reach level."""
    rows = {}
    for area in ("balakot", "korea"):
        study = slipmap.Study(dem=study_of(area).dem, output={"report": False})
        expected_levels = slipmap.map_susceptibility(study).raster("reach").values
        rng, totals = np.random.default_rng(0), []
        with rasterio.open(study.dem.path) as dem:
            size = round(site_metres / dem.res[0])
            while len(totals) < site_count:
                row, col = rng.integers(0, np.array(dem.shape) - size)
                window = rasterio.windows.Window(col, row, size, size)
                expected = expected_levels[window.toslices()]
                if not np.all(expected > 0):
                    continue
                heights = dem.read(1, window=window).astype("float32")
                layer = {"path": (heights, dem.window_transform(window), dem.crs), "units": "m", "nodata": "none"}
                site = slipmap.map_susceptibility(slipmap.Study(dem=layer, output={"report": False}))
                is_lower = (expected >= 4) & (site.raster("reach").values < expected)
                is_flagged = site.raster("caution").values >= 4
                totals.append([is_lower.sum(), (is_lower & ~is_flagged).sum(), is_flagged.mean() / site_count])
        rows[area] = np.sum(totals, axis=0)
    print_table("Sites of 300 m", ["high cells that read lower", "of them, without a flag", "share flagged"], rows)


if __name__ == "__main__":
    trials = {"starts": measure_starts, "uncertainty": measure_uncertainty, "edges": measure_edges}
    for name in sys.argv[1:] or trials:
        trials[name]()
