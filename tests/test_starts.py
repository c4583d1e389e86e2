"""Which cells of a landslide count as its start, and what is said where little is known."""

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.features import rasterize

import start_trials
from areas import sample_of, study_of
from landscapes import CRS, NORTH, TRANSFORM, WEST, centres, checked, hills, quiet_study, refusal, write_vector
from reach_trials import compute_held_out_auc, with_outlines
from slipmap import assess, map_susceptibility, predict
from slipmap.core.columns import select_rows
from slipmap.models.methods import make_learner

ROWS, COLS = np.indices((130, 150))
RAMP = (hills(ROWS.shape) / 50 + 3000 - 30 * np.tan(np.radians(20)) * ROWS, TRANSFORM, CRS)


def make_tracks(length, first_row=5):
    """Return polygons that run `length` cells down the ramp, from its `first_row`."""
    (west, east), (north, south) = centres([first_row, first_row + length], [3, 4])
    return [shapely.box(west + step - 10, south, east + step + 10, north + 10) for step in range(0, 4200, 300)]


@pytest.mark.parametrize("length", [10, 100])
def test_crown_does_not_grow_with_the_runout(tmp_path, length):
    inventory = {
        "path": write_vector(tmp_path / "a.gpkg", make_tracks(length)),
        "test": write_vector(tmp_path / "b.gpkg", make_tracks(10, 115)),
        "surveyed": "all",
    }
    sample = sample_of(quiet_study(dem=RAMP, inventory=inventory))
    rows = sample.cells // 150
    assert set(rows[sample.landslides > 0]) == {5, 6} and set(rows[sample.test > 0]) == {115, 116}
    assert rows[sample.toes > 0].min() > 5 + 0.6 * length
    assert sample.landslide_area.sum() == pytest.approx(14 * 2 * (length + 1) * 9e-4, rel=0.01)


def test_landslide_whose_crown_is_unsurveyed_is_counted_and_left_out(tmp_path):
    surveyed = ((ROWS > 20) | (COLS < 100)).astype("uint8"), TRANSFORM, CRS
    inventory = {"path": write_vector(tmp_path / "a.gpkg", make_tracks(60)), "surveyed": surveyed}
    counts = checked(dem=RAMP, inventory=inventory)[0]["landslides"]
    assert (counts["used"], counts["with_their_start_outside_the_mask_or_the_surveyed_area"]) == (10, 4)


def test_reach_angle_follows_the_bends_of_a_path(tmp_path):
    """Two legs at 45 degrees to the fall line are longer than the chord by the root of 2."""
    path = write_vector(tmp_path / "a.gpkg", [shapely.linestrings(*centres([5, 45, 85], [20, 60, 20]))])
    angles = sample_of(quiet_study(dem=RAMP, inventory={"path": path, "surveyed": "all"})).reach_angles
    assert np.tan(np.radians(angles)) == pytest.approx([np.tan(np.radians(20)) / 2**0.5], rel=0.03)


@pytest.mark.parametrize("form", ["circles", "squares", "degrees", "raster"])
def test_buffered_points_are_points(form):
    cells = np.random.default_rng(0).permutation(np.argwhere(np.ones((12, 14))) * 10 + 7)[:40]
    points = shapely.points(*centres(*cells.T))
    shapes = geopandas.GeoSeries(
        shapely.buffer(points, 80, cap_style="square" if form == "squares" else "round"), crs=CRS
    )
    layer = (shapes.to_crs(4326) if form == "degrees" else shapes).to_frame("geometry")
    if form == "raster":
        layer = rasterize(shapes, ROWS.shape, transform=TRANSFORM, dtype="uint8"), TRANSFORM, CRS
    sample = sample_of(quiet_study(dem=RAMP, inventory={"path": layer, "surveyed": "all"}))
    assert sample.toes is None and sample.reach_angles is None
    assert sorted(sample.cells[sample.landslides > 0]) == sorted(cells @ [150, 1])


def test_merged_buffers_have_no_path_and_outlines_beside_them_keep_theirs(tmp_path):
    circles = shapely.buffer(shapely.points(*centres(np.full(24, 100), np.arange(24) * 6 + 3)), 70)
    chain = shapely.union_all(shapely.buffer(shapely.points(*centres(np.arange(50, 70, 3), np.full(7, 9))), 70))
    path = write_vector(tmp_path / "a.gpkg", [*circles, chain, *make_tracks(10)])
    sample = sample_of(quiet_study(dem=RAMP, inventory={"path": path, "surveyed": "all"}))
    assert (sample.landslide_count, sample.crown_count, sample.toes.sum()) == (39, 14, pytest.approx(14))


def test_dissolved_inventory_is_split(tmp_path):
    circles = shapely.buffer(shapely.points(*centres(*(np.argwhere(np.ones((6, 4))) * 6 + 20).T)), 80)
    path = write_vector(tmp_path / "a.gpkg", shapely.multipolygons(circles.reshape(2, 12)))
    assert checked(dem=RAMP, inventory={"path": path, "surveyed": "all"})[0]["landslides"]["used"] == 24


def test_toes_of_any_shape_are_traced_and_need_their_slopes_surveyed(tmp_path):
    inventory = {"path": write_vector(tmp_path / "a.gpkg", make_tracks(6, 100)), "learn_from": "toes"}
    sample = sample_of(quiet_study(dem=RAMP, inventory=inventory | {"surveyed": "all"}))
    assert sample.landslide_count == 14 and (sample.cells[sample.landslides > 0] // 150).max() < 103
    corridor = (ROWS > 98).astype("uint8"), TRANSFORM, CRS
    assert "up to the ridges" in refusal(dem=RAMP, inventory=inventory | {"surveyed": corridor})


def test_crowns_and_toes_find_the_true_sources(data):
    sources, outlines = sample_of(study_of("olivares")), sample_of(with_outlines("olivares"))
    toes = start_trials.make_toe_points(outlines, data / "olivares/srtm3.tif")
    assert "--learn-from toes" in refusal(dem=data / "olivares/srtm3.tif", inventory=toes)
    study = study_of("olivares").with_changes(inventory={"path": toes, "learn_from": "toes"})
    samples = sources, outlines, sample_of(study), sample_of(study.with_changes(inventory=None))
    from_sources, from_crowns, from_toes, from_prior = (
        compute_held_out_auc(sample, sources, study.model, 0) for sample in samples
    )
    assert from_crowns > from_sources - 0.015 and from_toes >= from_prior
    result = map_susceptibility(study.with_changes(output={"reach": True}))
    assert "starts are unvalidated" in result.verdict and result.summary["reach"]["held_out"]["auc"] > 0.75


@pytest.mark.parametrize(
    ("area", "inventory"),
    [
        ("vinschgau", {"path": "landslides.gpkg"}),
        ("hongkong-storms", {"path": "incidents.csv", "crs": 2326, "label": "none"}),
    ],
)
def test_points_along_roads_are_not_asked_about(data, area, inventory):
    checked(
        dem=data / area / "dem.tif", inventory=inventory | {"path": data / area / inventory["path"]}, terrain=["slope"]
    )


def test_uncertainty_covers_the_full_model_and_falls_with_more_landslides(data):
    study = study_of("ecuador", model={"sample_size": 5000})
    sample = sample_of(study)
    values = select_rows(sample.values, sample.background)
    subsets = [start_trials.keep_landslides(sample, count, np.random.default_rng(0)) for count in (3, 25)]
    *fits, full = (make_learner(each, study.model, 0).model().predict(values) for each in (*subsets, sample))
    for fit in fits:
        assert np.mean(np.abs(np.log(fit["score"] / full["score"])) > 2 * fit["uncertainty"]) < 0.15
    assert np.all(np.diff([np.median(fit["uncertainty"]) for fit in (*fits, full)]) < 0)


def test_site_on_a_valley_floor_has_no_known_reach():
    floor = 100 + hills((30, 30)) / 200
    dem = {"path": (floor, Affine(10, 0, WEST, 0, -10, NORTH), CRS), "units": "m"}
    result = map_susceptibility(quiet_study(dem=dem).with_changes(output={"reach": True}))
    site = shapely.Point(WEST + 150, NORTH - 150)
    places = [site, site.buffer(30), shapely.LineString([(WEST + 50, NORTH - 150), (WEST + 250, NORTH - 150)])]
    assessment = assess(result, geopandas.GeoDataFrame(geometry=places, crs=CRS))
    table = assessment.table
    assert (table["reach_level_name"] == "not known; at least very low").all() and table["reach_level"].isna().all()
    assert (table["level"] == 1).all() and "reach is not known" in " ".join(assessment.findings)
    assert table["reach_not_known_m2"][1] == table["area_m2"][1] and "0%" not in " ".join(assessment.findings)
    closed = map_susceptibility(result.study.with_changes(dem=dem, reach={"whole_catchment": True}))
    for each in (closed, predict(closed, quiet_study(dem=dem).with_changes(output={"reach": True}))):
        assert each.summary["caution"]["upslope leaves the DEM"] == 0


def test_divides_are_recognized_and_an_outline_across_slopes_is_not(data):
    with rasterio.open(data / "arenosa/DEM_Arenosa.tif") as file:
        heights, transform = file.read(1, masked=True).astype("float32").filled(np.nan), file.transform
    offsets = np.indices(heights.shape) - np.array(heights.shape)[:, None, None] / 2
    shares = [
        map_susceptibility(
            quiet_study(dem=(each, transform, CRS), terrain=["slope"]).with_changes(output={"reach": True})
        ).summary["caution"]["upslope leaves the DEM"]
        for each in (heights, np.where(np.hypot(*offsets) < 80, heights, np.nan))
    ]
    assert shares[0] == 0 and shares[1] > 0.3
