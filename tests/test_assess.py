"""Points and polygons, their reasons, and the files that are handed over."""

import re
import shutil
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import assume, given
from hypothesis import strategies as st

from landscapes import (
    CELL,
    CRS,
    NORTH,
    QUICK,
    SMALL_KMEANS,
    WEST,
    Landscape,
    centres,
    quiet_study,
    slipmap,
    write_raster,
    write_table,
    write_vector,
)
from slipmap import InputError, assess, map_susceptibility, predict
from slipmap.core.diagnostics import collecting
from slipmap.core.grid import Grid
from slipmap.io.crs import parse_crs
from slipmap.io.pasted import chainage_in_metres, place_on
from slipmap.io.vector.coverage import Coverage

ROWS, COLS = np.random.default_rng(0).integers(0, 130, (2, 300))
POINTS = geopandas.GeoSeries(shapely.points(*centres(ROWS, COLS)), crs=CRS)


@pytest.fixture(scope="module")
def result(land):
    return map_susceptibility(land.study())


def codes(found):
    return [one.code for one in found.diagnostics]


def box(top, left, bottom, right):
    return shapely.box(WEST + left * CELL, NORTH - bottom * CELL, WEST + right * CELL, NORTH - top * CELL)


@pytest.mark.parametrize(
    "changes", [{}, {"inventory": None}, {"model": SMALL_KMEANS}, {"model": {"method": "logistic"}}]
)
def test_points_have_the_rasters_values_and_their_multiples_give_the_score(land, changes):
    result = map_susceptibility(land.study(**changes, reach={"whole_catchment": True}))
    found = assess(result, POINTS.to_crs(4326))
    table, why = found.table, found.why
    for column, name in {"level": "susceptibility", "reach_level": "reach", "score": "score"}.items():
        assert table[column].values == pytest.approx(result.raster(name).values[ROWS, COLS], 1e-4)
    assert (why.baseline * why.filter(like="_multiple").prod(axis=1)).values == pytest.approx(table.score.values, 3e-3)
    assert why.rain.values == pytest.approx(land.rain[ROWS, COLS], 1e-3)
    assert why.geology.astype(int).tolist() == land.rock[ROWS, COLS].tolist()
    if "cluster" in why:
        clusters = result.raster("clusters").values[ROWS, COLS]
        assert all(words.startswith(f"in cluster {one:.0f}, which") for words, one in zip(table.why, clusters))
    else:
        products = [np.prod(list(map(float, re.findall(r"×([\d.e-]+)", words)))) for words in table.why]
        assert products == pytest.approx(table.score.values, 0.02)
    if "inventory" in changes:  # Whose level does not come from its score.
        assert (np.digitize(why.equivalent_slope, result.model.levels.breaks) + 1 == table.level).all()
        assert table.why.str.startswith("its level goes by its slope").all()


def test_a_prediction_is_explained_by_its_own_layers_and_units(land, tmp_path):
    degrees = np.degrees(np.arctan(land.gradient)).astype("f4")
    first = map_susceptibility(land.study(factors={"slope": write_raster(tmp_path / "degrees.tif", degrees)}))
    percent = {"path": write_raster(tmp_path / "percent.tif", (80 * land.gradient).astype("f4")), "units": "%"}
    predict(first, quiet_study(dem=land.dem, factors={"slope": percent}), tmp_path / "out")
    why = assess(tmp_path / "out", POINTS).why
    assert why.slope.values == pytest.approx(np.degrees(np.arctan(0.8 * land.gradient))[ROWS, COLS], 1e-3)


def test_levels_need_only_the_result_and_no_reason_comes_from_a_changed_layer(tmp_path):
    land = Landscape(tmp_path)
    map_susceptibility(land.study(**QUICK), tmp_path / "out")
    whole = assess(tmp_path / "out", POINTS).table
    write_raster(land.rainfall, np.where(np.arange(150) < 60, land.rain + 200, land.rain))
    found = assess(tmp_path / "out", POINTS)
    assert (found.table.why == "not known")[COLS < 60].mean() > 0.95 and "no-reasons" in codes(found)
    assert found.table.why[COLS >= 60].equals(whole.why[COLS >= 60])
    land.dem.unlink()
    found = assess(tmp_path / "out", POINTS, tmp_path / "assessed")
    assert found.table.reach_level.equals(whole.reach_level) and set(found.table.why) == {"not known"}
    assert "'dem.tif' cannot be found" in found.diagnostics[-1].message
    assess(tmp_path / "out", land.road, tmp_path / "road")
    assert str(tmp_path) not in (tmp_path / "road/assessment.html").read_text()


@pytest.mark.parametrize("folder", ["1/results/map", "3/levels/fixed"])
def test_an_older_result_can_be_assessed(folder, tmp_path):
    folder = Path(__file__).parent / "formats" / folder
    if not (folder / "susceptibility.tif").exists():
        with pytest.raises(InputError):
            assess(folder, at="1, 2")
        return
    with rasterio.open(folder / "susceptibility.tif") as dataset:
        (x, y), level = dataset.xy(5, 5), dataset.read(1)[5, 5]
    found = assess(folder, out=tmp_path, at=f"{x}, {y}")
    assert found.table.level[0] == level and np.isnan(found.table.reach_level[0]) and "no-reach" in codes(found)


@pytest.mark.parametrize(("turns", "side"), [(0, "north"), (1, "west"), (2, "south"), (3, "east")])
def test_the_threat_comes_from_the_hill(tmp_path, turns, side):
    heights = np.rot90(np.maximum(40 - np.indices((81, 81))[0], 0) * CELL * 0.8 + 100, turns).astype("f4")
    result = map_susceptibility(
        quiet_study(dem=write_raster(tmp_path / "dem.tif", heights, nodata=-1), reach={"angle": 25})
    )
    (row,), (col,) = np.nonzero(np.rot90(np.pad([[1]], ((44, 36), (40, 40))), turns))
    place = assess(result, at="{}, {}".format(*centres(row, col))).table.iloc[0]
    assert place.level < place.reach_level and f"to the {side} and" in place.reach_why
    source = result.raster("score").sel(x=place.source_x, y=place.source_y, method="nearest")
    rise = heights[int((NORTH - source.y) // CELL), int((source.x - WEST) // CELL)] - 100
    assert rise > np.tan(np.radians(25)) * np.hypot(*np.subtract(centres(row, col), (place.source_x, place.source_y)))


corners = st.tuples(*[st.integers(-6, 30).map(lambda half: half / 2) | st.floats(-3, 15, width=32)] * 2)


@given(st.lists(corners, min_size=3, max_size=8), st.sampled_from([Affine(1, 0, 0, 0, -1, 12), Affine.rotation(20)]))
def test_coverage_is_shapelys_intersection(ring, transform):
    polygon = shapely.make_valid(shapely.Polygon(ring), method="structure")
    assume(polygon.area > 1e-3)
    grid, found = Grid(None, transform, (12, 9)), np.zeros((12, 9))
    for row, start, stop, _, share in zip(*vars(Coverage.of_polygons(np.array([polygon]), grid).cut_at(4)).values()):
        found[row, start:stop] += share
    rows, cols = np.indices((12, 9))
    cells = shapely.transform(
        shapely.box(cols, rows, cols + 1, rows + 1), lambda x, y: grid.to_map(y, x), interleaved=False
    )
    assert found == pytest.approx(shapely.area(shapely.intersection(cells, polygon)), abs=1e-6)


def test_polygons_have_their_areas_by_level_and_their_landslides(result, land):
    levels = result.raster("susceptibility").values
    parcel, house = box(10, 20, 70, 90).difference(box(30, 30, 40, 50)), box(5.2, 5.2, 5.5, 5.6)
    table = assess(result, geopandas.GeoSeries([parcel, house], crs=CRS)).table
    counts = np.bincount(levels[10:70, 20:90].astype(int).ravel(), None, 6) - np.bincount(
        levels[30:40, 30:50].astype(int).ravel(), None, 6
    )
    assert table.filter(regex=r"level_\d_m2").values[0] == pytest.approx(counts[1:] * CELL**2)
    assert table.landslides[0] == shapely.contains(parcel, land.points).sum() > 20
    assert (table.level[1], table.area_m2[1]) == (levels[5, 5], pytest.approx(house.area))


def test_a_parcel_inside_a_large_landslide_has_one(land, tmp_path):
    slides = write_vector(tmp_path / "slides.gpkg", [box(10, 10, 100, 100), *shapely.buffer(land.points, 20)])
    result = map_susceptibility(land.study(inventory={"path": slides, "surveyed": "all"}))
    houses = geopandas.GeoSeries([box(at + 0.2, 50.2, at + 0.4, 50.4) for at in range(11, 99)], crs=CRS)
    assert assess(result, houses).table.landslides.min() == 1


def test_what_is_not_wholly_mapped_never_reads_as_low(result, tmp_path):
    row = int(np.argmax(result.raster("reach").values[:, 0] <= 2))
    shapes = [box(row, -9, row + 1, 1), box(0, -9, 130, 60), box(-9, -9, -5, -5), None, shapely.Point(0, 0)]
    found = assess(result, geopandas.GeoSeries(shapes, crs=CRS), tmp_path)
    table = pd.read_csv(tmp_path / "assessment.csv")
    assert table.status.tolist() == ["partly mapped", "partly mapped", "off the map", "no position", "off the map"]
    assert table.level.isna().tolist() == table.reach_level.isna().tolist() == [True, False, True, True, True]
    assert table.level_name[0].startswith("not known; at least") and table.unmapped_m2[0] == pytest.approx(9 * CELL**2)
    assert "sites-off-the-map" in codes(found) and (tmp_path / "assessment.html").read_text().count("off the map") == 2


def test_the_users_fields_are_kept_and_stay_text(result, tmp_path):
    x, y = centres([5, 6], [7, 8])
    own = {"name": ["=1+1", "<script>$x$"], "Level": [3, ""], "fid": ["007", "007"], "geom": [1.5, 2]}
    places = write_table(tmp_path / "places.csv", x=x, y=y, **own)
    assert slipmap("assess", result.folder, places, "--out", tmp_path / "out").exit_code == 0
    written = geopandas.read_file(tmp_path / "out/assessment.gpkg", layer="points")
    assert written.name.tolist() == own["name"] and written.fid.tolist() == own["fid"] and written.Level_input[0] == 3
    assert written.geom.tolist() == own["geom"] and written.crs == CRS and written.geometry.x.tolist() == x.tolist()
    assert "'=1+1" in (tmp_path / "out/assessment.csv").read_text()
    assert "<script>" not in (page := (tmp_path / "out/assessment.html").read_text()) and "&lt;script&gt;" in page


def test_a_mixed_layer_gets_a_layer_for_each_kind(result, tmp_path):
    line = shapely.linestrings(*centres([5, 50], [5, 50]))
    shapes = [
        POINTS[0],
        line,
        shapely.GeometryCollection([POINTS[1], box(3, 3, 9, 9)]),
        shapely.MultiPolygon([box(0, 0, 1, 1)]),
    ]
    found = assess(result, write_vector(tmp_path / "mixed.gpkg", shapes), tmp_path / "out")
    layers = {
        name: geopandas.read_file(tmp_path / "out/assessment.gpkg", layer=name) for name in ("points", "polygons")
    }
    assert layers["points"].feature.tolist() == [1, 3] and layers["polygons"].feature.tolist() == [3, 4]
    assert found.totals.of.tolist() == ["line", "points", "polygons", "area of polygons"]


def test_the_map_is_never_replaced(result, land, tmp_path):
    shutil.copytree(result.folder, tmp_path / "map")
    for out in (result.folder, tmp_path / "map"):
        run = slipmap("assess", result.folder, land.road, "--out", out, "--overwrite")
        assert run.exit_code == 2 and "holds a map" in run.output and (out / "score.tif").exists()


def test_one_place_is_printed(result):
    run = slipmap("assess", result.folder, "--at", "{} {}".format(*centres(20, 30)), "--at", "-45.5, 15")
    assert f"Start level {result.raster('susceptibility').values[20, 30]:.0f}" in run.output
    assert re.search(r"geology +\d0 +× ", run.output) and "not known: off the map" in run.output


BALAKOT = Grid(parse_crs("EPSG:32643", ""), Affine(30, 0, 339_000, 0, -30, 3_847_000), (1000, 800))


@pytest.mark.parametrize(
    "text",
    [
        *("348607.6, 3824378.1", "348607,6 3824378,1", "348607,6; 3824378,1", "3824378 348608", "x=348608 y=3824378"),
        *(
            "348608 mE, 3824378 mN",
            "E 348608 N 3824378",
            "348,607.6 3,824,378.1",
            "348 608 ; 3 824 378",
            "348608,3824378",
            "348,608 3,824,378",
        ),
        *(
            "34.55, 73.35",
            "34.55,73.35",
            "(34.55 73.35)",
            "34,55 73,35",
            "34,55, 73,35",
            "73.35, 34.55",
            "34.55\t73.35",
        ),
        *("34°33'00\"N 73°21'00\"E", "N34 33.0 E73 21.0", "73.35°E, 34.55°N", "34.55N73.35E", "34 33 0 73 21 0"),
        *("Lon: 73.35, Lat: 34.55", "POINT (73.35 34.55)", "geo:34.55,73.35", "34° 33′ N, 73° 21′ E"),
        "https://www.google.com/maps/place/X/@34.5,73.3,15z/data=!3d34.55!4d73.35",
    ],
)
def test_a_place_is_read_as_people_paste_it(text):
    with collecting():
        assert place_on(BALAKOT, text) == pytest.approx((348_607.6, 3_824_378.1), abs=1)


@pytest.mark.parametrize("text", ["", "34.55", "Balakot", "34.5N 73.3N", "1,2,3", "34,55,73,35", "nan nan"])
def test_what_is_no_place_is_refused(text):
    with collecting(), pytest.raises(InputError, match="is not a place"):
        place_on(BALAKOT, text)


def test_a_place_that_is_on_the_map_either_way_round_is_refused():
    grid = Grid(parse_crs("EPSG:4326", ""), Affine(0.01, 0, 44, 0, -0.01, 46), (200, 200))
    with collecting(), pytest.raises(InputError, match="whichever is the latitude"):
        place_on(grid, "44.5, 45.5")
    with collecting():
        assert place_on(grid, "44.5N 45.5E") == (45.5, 44.5)


@pytest.mark.parametrize(
    "text", ["12500", "12+500", "KP 12.5", "12.5 km", "km 12,5", "K12+500.0", "12.500 km", "ch. 12500 m"]
)
def test_a_chainage_is_read_as_people_write_it(text):
    assert chainage_in_metres(text) == 12_500


def test_a_plot_that_is_drawn_as_a_closed_line_is_assessed_within_too(result):
    table = assess(result, geopandas.GeoSeries([box(10, 20, 40, 50), box(10, 20, 40, 50).boundary], crs=CRS)).table
    areas = table.dropna(subset="area_m2").filter(like="_m2").values
    assert np.array_equal(*areas) and table.length_m.sum() == pytest.approx(120 * CELL)


def test_long_identifiers_with_a_blank_keep_their_digits(result, tmp_path):
    fields = {"parcel": pd.array([2**60 + 1, None], "Int64"), "floors": pd.array([None, 3], "Int32")}
    geopandas.GeoDataFrame(fields, geometry=POINTS[:2]).to_file(tmp_path / "parcels.gpkg")
    assess(result, tmp_path / "parcels.gpkg", tmp_path / "out")
    assert (tmp_path / "out/assessment.csv").read_text("utf-8-sig").splitlines()[1].startswith(f"1,{2**60 + 1},,")


def test_a_link_without_a_pin_is_refused():
    with pytest.raises(InputError, match="no pin"):
        place_on(BALAKOT, "https://www.google.com/maps/place/Balakot/@34.60,73.40,13z")


def test_no_threat_is_traced_on_another_dem(tmp_path):
    land = Landscape(tmp_path)
    map_susceptibility(land.study(model={"method": "logistic"}), tmp_path / "out")
    assert assess(tmp_path / "out", POINTS).table.reach_why.str.startswith("from").sum() > 30
    write_raster(land.dem, land.heights[::-1])
    assert set(assess(tmp_path / "out", POINTS).table.reach_why) == {"", "not known"}
