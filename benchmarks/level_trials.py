"""What the levels hold, through the public interface. benchmarks/quality runs these."""

from dataclasses import replace

import geopandas
import numpy as np
import rasterio
import shapely

import slipmap
from areas import DATA, WITH_A_DEM, opened, study_of
from slipmap.pipeline.read.survey import infer_survey

_WHOLE_INVENTORIES = ("balakot", "wenchuan", "hongkong/dem", "arenosa")


def print_table(title, headings, rows, has_mean=False):
    print(f"\n{title}\n\n| |", " | ".join(headings), "|\n" + "|---" * (len(headings) + 1) + "|")
    for name, row in (rows | ({"mean": np.mean(list(rows.values()), axis=0)} if has_mean else {})).items():
        print(f"| {name} |", " | ".join(f"{one:.3f}" for one in row), "|", flush=True)


def by_landslides():
    rows, by_area = {}, {}
    for area in WITH_A_DEM:
        study = study_of(area, validation={"repeats": 5})
        summary = slipmap.map_susceptibility(study).summary
        found = summary["validation"]["held_out"]
        shares = [row["share_of_landslides_held_out"] for row in reversed(summary["levels"])]
        rows[area] = [*shares, found["sensitivity"], found["high_share_of_area"]]
        if "auc_by_area" in found:
            other = slipmap.map_susceptibility(study.with_changes(inventory={"learn_by": "area"})).summary
            by_area[area] = [
                one[key] for one in (found, other["validation"]["held_out"]) for key in ("auc", "auc_by_area")
            ]
    headings = ["very high", "high", "moderate", "low", "very low", "both high levels", "their ground"]
    print_table("Shares of unseen landslides", headings, rows, True)
    print_table("AUC", ["by count", "by area", "learnt by area: by count", "learnt by area: by area"], by_area)


def _levels(dem):
    return slipmap.map_susceptibility(slipmap.Study(dem=dem, output={"report": False})).raster("susceptibility").values


def same_level_when_cropped(path, levels):
    """The share of a site of 1 km², in the middle of the map and without its rim of cells, that keeps its level."""
    with rasterio.open(path) as dataset:
        side = max(round(1000 / (abs(dataset.transform.e) * (111_000 if dataset.crs.is_geographic else 1))), 20)
        top, left = (int(np.median(one)) - side // 2 for one in np.nonzero(levels > 0))
        window = rasterio.windows.Window(left, top, side, side)
        site = _levels((dataset.read(1, window=window, masked=True), dataset.window_transform(window), dataset.crs))
    inner, whole = site[1:-1, 1:-1], levels[window.toslices()][1:-1, 1:-1]
    return np.mean((inner == whole)[whole > 0])


def with_a_tenth_of_the_relief(path):
    with rasterio.open(path) as dataset:
        return _levels((dataset.read(1, masked=True) / 10, dataset.transform, dataset.crs))


def on_the_fixed_scale():
    rows = {}
    for area in WITH_A_DEM:
        study = study_of(area)
        result = slipmap.map_susceptibility(study.with_changes(inventory=None))
        tested = slipmap.validate(result.files["susceptibility"], study.inventory).tables["levels"]
        low, high, ground = (
            sum(row[key] for row in tested if row["name"] in names)
            for key, names in (("share_of_landslides", "12"), ("share_of_landslides", "45"), ("share_of_area", "45"))
        )
        rows[area] = [
            low,
            high,
            ground,
            same_level_when_cropped(study.dem.path, result.raster("susceptibility").values),
        ]
    headings = ["landslides in the low levels", "in the high levels", "their ground", "same level when cropped"]
    print_table("Without landslides", headings, rows, True)
    gentle = with_a_tenth_of_the_relief(DATA / "ecuador/dem.tif")
    print(f"\nEcuador with a tenth of its relief: {np.sum(gentle > 3)} high cells.")


def quarter_of_balakot(surveyed):
    """Learnt in the south-west: the held-out AUC, the AUC elsewhere, and the other landslides' share in the low levels.

    `surveyed` is None, "all" or "quarter".
    """
    slides, study = geopandas.read_file(DATA / "balakot/landslides.shp"), study_of("balakot")
    with rasterio.open(study.dem.path) as dataset:
        (west, south, east, north), crs = dataset.bounds, dataset.crs
    quarter = shapely.box(west, south, (west + east) / 2, (south + north) / 2)
    inside, outside = (
        geopandas.GeoDataFrame(geometry=[one], crs=crs) for one in (quarter, shapely.box(*dataset.bounds) - quarter)
    )
    is_known = slides.to_crs(crs).centroid.within(quarter)
    inventory = {"path": slides[is_known], "surveyed": inside if surveyed == "quarter" else surveyed}
    result = slipmap.map_susceptibility(study.with_changes(inventory=inventory))
    others = {"path": slides[~is_known], "surveyed": outside}
    by_score, by_level = (slipmap.validate(result.files[name], others) for name in ("score", "susceptibility"))
    low = sum(row["share_of_landslides"] for row in by_level.tables["levels"] if row["name"] in "12")
    return [result.summary["validation"]["held_out"]["auc"], by_score.summary["validation"]["test"]["auc"], low]


def random_inventories_cut(area, counts, draws):
    with opened(study_of(area).with_changes(inventory={"surveyed": "all"})) as inputs:
        sample, grid = inputs.sample, inputs.grid
    rng, cut = np.random.default_rng(0), 0
    for count in np.repeat(counts, draws):
        is_slide = np.isin(np.arange(len(sample)), rng.choice(sample.background, count, replace=False))
        drawn = replace(sample, landslides=is_slide * 1.0, landslide_id=np.cumsum(is_slide) * is_slide - 1)
        cut += infer_survey(drawn, grid, is_slide) is not None
    return cut


def of_partial_inventories():
    rows = {
        name: quarter_of_balakot(given)
        for name, given in (("default", None), ("--surveyed", "quarter"), ("all", "all"))
    }
    print_table(
        "Balakot's south-west quarter", ["held-out AUC", "AUC elsewhere", "other landslides in the low levels"], rows
    )
    rows = {}
    for area in (*_WHOLE_INVENTORIES, "korea"):
        study, rows[area] = study_of(area), []
        for surveyed in (None, "all"):
            summary = slipmap.map_susceptibility(study.with_changes(inventory={"surveyed": surveyed})).summary
            rows[area] += [summary["validation"]["held_out"]["auc"]]
            rows[area] += [] if surveyed else [summary["input"]["cells_surveyed"] / summary["input"]["cells_mapped"]]
    print_table(
        "Whole inventories", ["held-out AUC by default", "ground taken as surveyed", "with --surveyed all"], rows
    )
    counts, draws = (5, 10, 15, 25, 50, 100, 1000), 50
    cut = sum(random_inventories_cut(area, counts, draws) for area in WITH_A_DEM)
    print(f"\nEvenly random inventories of {counts}: {cut} of {len(counts) * draws * len(WITH_A_DEM):,} were cut.")
