import numpy as np
import pytest
import shapely
from pyproj import Transformer

from areas import opened, sample_of, study_of
from landscapes import CELL, CRS, NORTH, WEST, centres, write_raster, write_vector
from slipmap import InputError, check


def slid_heights(sample):
    return np.sort(sample.values["elevation"][sample.landslides > 0])


def test_points_tiny_polygons_and_tables_of_coordinates_agree(land, tmp_path):
    x, y = shapely.get_coordinates(land.points).T
    lon, lat = Transformer.from_crs(CRS, 4326, always_xy=True).transform(x, y)
    np.savetxt(tmp_path / "metres.csv", np.c_[x, y], delimiter=",", header="Easting,Northing", comments="")
    np.savetxt(tmp_path / "degrees.csv", np.c_[lat, lon], delimiter=",", header="lat,lon", comments="")
    tiny = write_vector(tmp_path / "tiny.shp", shapely.buffer(shapely.points(x + 8, y - 8), 2))
    rows, cols = (NORTH - y) // CELL, (x - WEST) // CELL
    expected = np.sort(land.heights[rows.astype(int), cols.astype(int)])
    for path in (land.slides, tiny, tmp_path / "metres.csv", tmp_path / "degrees.csv"):
        assert np.array_equal(slid_heights(sample_of(land.study(inventory=path))), expected)


def test_a_landslide_counts_once_whatever_its_size(land, tmp_path):
    shapes = [
        shapely.Point(*centres(60, 60)).buffer(900),
        shapely.linestrings(*centres([5, 5], [5, 9])),
        shapely.Point(*centres(120, 3)),
    ]
    sample = sample_of(
        land.study(inventory={"path": write_vector(tmp_path / "mixed.gpkg", shapes), "learn_from": "whole"})
    )
    slid = sample.landslides > 0
    assert np.bincount(sample.landslide_id[slid], sample.landslides[slid]) == pytest.approx([1, 1, 1])
    assert np.bincount(sample.landslide_id[slid]).tolist() == [5, pytest.approx(np.pi * 30**2, rel=0.02), 1]


def test_raster_patches_are_landslides(land, tmp_path):
    marks = np.zeros(land.heights.shape, np.uint8)
    marks[5:8, 5:8] = marks[8, 8] = marks[20, -1] = marks[21, 0] = 1
    assert sample_of(land.study(inventory=write_raster(tmp_path / "marks.tif", marks))).landslide_count == 3


def test_lost_landslides_are_counted_by_cause(land, tmp_path):
    heights = land.heights.copy()
    heights[:10, :10] = np.nan
    points = [*shapely.points(*centres([50, 50, 60, -20, 3, 100], [50, 50, 20, 5, 3, 140])), None]
    west_half = shapely.box(WEST, NORTH - 130 * CELL, WEST + 75 * CELL, NORTH)
    inventory = {
        "path": write_vector(tmp_path / "slides.gpkg", points),
        "surveyed": write_vector(tmp_path / "surveyed.gpkg", [west_half]),
    }
    study = land.study(dem=write_raster(tmp_path / "dem.tif", heights), inventory=inventory)
    with opened(study) as found:
        causes = ("without_a_position", "duplicated", "off_the_map", "on_no_data", "outside_the_surveyed_area")
        assert found.landslide_counts == {"read": 7, "used": 2} | dict.fromkeys(causes, 1)
        assert found.sample.surveyed.sum() == pytest.approx((130 * 75 - 100) * CELL**2 / 1e6)
    assert any("2 of 7 landslides" in note for note in check(study).warnings)


def test_a_table_of_landslides_and_other_places_needs_its_label(data):
    with pytest.raises(InputError, match="--label lslpts"):
        sample_of(study_of("ecuador", inventory="landslides_all.csv"))
    sample = sample_of(study_of("ecuador", inventory={"path": "landslides_all.csv", "label": "lslpts"}))
    assert sample.landslide_count == 175 and sample.stable.sum() > 1000
