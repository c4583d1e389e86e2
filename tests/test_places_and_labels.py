"""An inventory is what it says, and its places are where they are."""

import json

import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

from areas import sample_of
from landscapes import (
    CRS,
    centres,
    checked,
    hills,
    quiet_study,
    refusal,
    scatter,
    write_raster,
    write_table,
    write_vector,
)
from slipmap import check, map_susceptibility
from slipmap.io.inventory.scars import join_points
from slipmap.io.table.numerals import parse_angle

pytestmark = pytest.mark.usefixtures("without_resamples")

TO_DEGREES = Transformer.from_crs(CRS, 4326, always_xy=True).transform


def dms(angle, letters, form):
    minutes, seconds = divmod(round(abs(angle) * 3600, 2), 60)
    parts = {"d": int(minutes // 60), "m": int(minutes % 60), "s": round(seconds, 2), "side": letters[int(angle < 0)]}
    return form.format(**parts, sign="-" * int(angle < 0), whole=abs(angle), minutes=minutes % 60 + seconds / 60)


FORMS = [
    "{d}°{m}'{s}\"{side}",
    "{side} {d}º {m}′ {s}″",
    "{sign}{d}:{m}:{s}",
    "{d} {m} {s} {side}",
    "{d}d{m}m{s}s{side}",
    "{whole:.7f}° {side}",
    "{side}{d} {minutes:.5f}",
    "{d}°{m}'{s}''{side}",
]


@given(angle=st.floats(-179, 179).filter(lambda one: abs(one) > 1e-3), form=st.sampled_from(FORMS))
def test_degrees_minutes_and_seconds(angle, form):
    assert parse_angle(dms(angle, "EW", form)) == pytest.approx(angle, abs=3e-6)


@pytest.mark.parametrize("text", ["3°75'10\"S", "N 3 S", "3.5°10'", "near 3", "3 O"])
def test_what_is_no_angle(text):
    with pytest.raises(ValueError):
        parse_angle(text)


def forms_of(points):
    x, y = shapely.get_coordinates(points).T
    lon, lat = TO_DEGREES(x, y)
    in_degrees = shapely.points(lon, lat)
    return {
        "dms": {
            "Latitude": [dms(one, "NS", FORMS[0]) for one in lat],
            "Longitude": [dms(one, "EW", FORMS[0]) for one in lon],
        },
        "wkt": {"id": range(len(x)), "geometry": shapely.to_wkt(points)},
        "wkt alone": {"WKT": shapely.to_wkt(shapely.buffer(points, 3, quad_segs=1))},
        "ewkt": {"geom": [f"SRID=4326;{one.wkt}" for one in in_degrees], "id": range(len(x))},
        "wkb": {"geom": shapely.to_wkb(points, hex=True), "id": range(len(x))},
        "earth engine": {
            "system:index": [f"{at}_0" for at in range(len(x))],
            ".geo": [json.dumps(one.__geo_interface__) for one in in_degrees],
        },
        "pasted": {
            "name": [f"LS{at}" for at in range(len(x))],
            "place": [f"{b:.6f}, {a:.6f}" for a, b in zip(lon, lat)],
        },
        "long names": {"Latitude_Centrepoint": lat, "Longitude_Centrepoint": lon},
        "no telling names": {"Hoch": y, "Rechts": x},
    }


@pytest.mark.parametrize("form", forms_of(shapely.points([[5e5, 5e6]])))
def test_coordinates_in_any_form(land, tmp_path, form):
    columns = forms_of(land.points)[form]
    table = write_table(tmp_path / "a.csv", **columns)
    assert np.array_equal(sample_of(land.study(inventory=table)).cells, sample_of(land.study()).cells)
    rng = np.random.default_rng(0)
    samples = write_table(tmp_path / "b.csv", **columns, rain=rng.random(200), label=rng.integers(0, 2, 200))
    sample = sample_of(quiet_study(table=samples, inventory={"label": "label"}))
    assert sample.position is not None and [one.name for one in sample.columns] == ["rain"]


@given(seed=st.integers(0, 999), count=st.integers(1, 59), fault=st.sampled_from([None, "unknown", "-", "45.1?"]))
def test_in_any_order_every_row_is_used_counted_or_asked_about(land, tmp_path_factory, seed, count, fault):
    """The first rows are in degrees, minutes and seconds, or are at fault."""
    order = np.random.default_rng(seed).permutation(60)
    lon, lat = (axis.astype(object) for axis in TO_DEGREES(*shapely.get_coordinates(land.points[order]).T))
    for axis, letters in ((lon, "EW"), (lat, "NS")):
        axis[:count] = [fault or dms(one, letters, FORMS[0]) for one in axis[:count]]
    table = write_table(tmp_path_factory.mktemp("t") / "a.csv", name=[f"LS{at}" for at in order], lat=lat, lon=lon)
    found = check(quiet_study(dem=land.dem, terrain=["slope"], inventory=table))
    if found.problems:
        assert fault and fault in found.problems[0]
        return
    counts = found.found["landslides"]
    assert counts["used"] == 60 - count * bool(fault)
    assert counts["read"] == 60 or f"line {', '.join(map(str, range(2, 62 - counts['read'])))} (" in " ".join(
        found.warnings
    )


def test_a_row_of_dashes_under_the_header_is_no_site(tmp_path):
    table = write_table(
        tmp_path / "a.csv",
        rain=["-", *range(900, 1500, 7)][:41],
        rock=["-", *"ab" * 20],
        ndvi=["[-]", *np.sin(range(40))],
    )
    found, said = checked(table=table)
    assert found["input"]["rows"] == 40 and "line 2 (units" in said


def test_where_counts_what_it_leaves_out(land, tmp_path):
    path = write_vector(
        tmp_path / "a.gpkg", land.points, type=["slide", "slide."] * 75 + ["flow"] * 47 + ["slide?"] * 3
    )
    found, said = checked(dem=land.dem, inventory={"path": path, "where": {"type": "Slide"}})
    assert found["landslides"]["used"] == 150 and "'slide?' (3), 'flow' (47). If 'slide?' means the same" in said


def test_a_rasters_negative_cells_are_no_landslides_and_its_values_can_be_picked(land, tmp_path):
    marks = np.zeros(land.heights.shape, "float32")
    marks[10:110:20, 10:110:25], marks[15:110:20, 20:110:50], marks[3, 3:60:5] = 1, -1, 2
    path = write_raster(tmp_path / "a.tif", marks)
    found, said = checked(dem=land.dem, inventory=path)
    assert found["landslides"]["used"] == 32 and "1 (20 cells), 2 (12 cells)" in said
    assert "values 0, 1, 2, and -1 not counted" in found["layers"][-1]["contents"]
    assert checked(dem=land.dem, inventory={"path": path, "where": {"value": 1}})[0]["landslides"]["used"] == 20


@pytest.mark.parametrize(
    ("yes", "no", "label"),
    [
        ([1], [-1], "k"),
        ([1, 2, 7], [0], "k"),
        (["Landslide"], ["No landslide"], "k"),
        (["滑坡"], ["非滑坡"], "k"),
        (["unstable"], ["stable"], "k"),
        ([2], [1], "k=2"),
        (["Deslizamiento"], ["Estable"], "k=deslizamiento"),
    ],
)
def test_stable_points_in_an_inventory_are_noticed_under_any_name_and_read(land, tmp_path, yes, no, label):
    points = [*scatter(land.gradient**4, 200), *scatter(np.ones_like(land.gradient), 130, 1)]
    path = write_vector(tmp_path / "a.gpkg", points, k=[*np.resize(yes, 200).tolist(), *no * 130])
    if len(yes) == 1:
        assert "its column 'k'" in refusal(dem=land.dem, inventory=path)
    if "=" in label:
        assert "--label k=VALUE" in refusal(dem=land.dem, inventory={"path": path, "label": "k"})
    sample = sample_of(land.study(inventory={"path": path, "label": label}))
    assert sample.landslide_count == 200 and 125 <= sample.stable.sum() <= 130
    assert sample_of(land.study(inventory={"path": path, "label": "none"})).landslide_count > 320


def test_two_kinds_of_landslide_are_not_asked_about(land, tmp_path):
    fields = {"type": ["slide", "flow"] * 100, "year": [2005, 2010] * 100, "sure": np.arange(200) % 5 > 0}
    assert (
        checked(dem=land.dem, inventory=write_vector(tmp_path / "a.gpkg", land.points, **fields))[0]["landslides"][
            "used"
        ]
        == 200
    )


def test_ecuadors_samples_under_another_name(data, tmp_path):
    text = (
        (data / "ecuador/lsl.csv").read_text().replace("lslpts", "grid_code").replace("TRUE", "1").replace("FALSE", "0")
    )
    (tmp_path / "a.csv").write_text(text)
    assert "--label grid_code" in refusal(dem=data / "ecuador/dem.tif", inventory=tmp_path / "a.csv")


def test_landslides_and_stable_samples_in_two_tables_or_as_polygons(tmp_path):
    rng = np.random.default_rng(0)
    slope, rain = rng.uniform(2, 45, 300).round(2), rng.uniform(900, 1500, 300).round(1)
    slid = np.arange(300) < 120
    one = write_table(tmp_path / "all.csv", slope=slope, rain=rain, landslide=slid * 1)
    first = write_table(tmp_path / "a.csv", slope=slope[slid], volume=rain[slid], rain=rain[slid])
    second = write_table(
        tmp_path / "b.csv", RAIN=[str(one).replace(".", ",") for one in rain[~slid]], Slope=slope[~slid]
    )
    clean = map_susceptibility(quiet_study(table=one, inventory={"label": "landslide"}))
    joined = map_susceptibility(quiet_study(table=first, inventory={"stable": second}))
    assert joined.table("susceptibility").equals(clean.table("susceptibility"))
    assert any("'volume': in only one" in one for one in joined.warnings)
    units = shapely.buffer(shapely.points(*centres(*np.divmod(np.arange(300) * 10, 200))), 100)
    layer = write_vector(tmp_path / "units.shp", units, slope=slope, count=slid * rng.integers(1, 4, 300))
    found, _ = checked(table=layer, inventory={"label": "count"})
    assert (found["input"]["rows"], found["landslides"]["used"]) == (300, 120)


@pytest.mark.parametrize("pattern", ["cells", "degrees", "thrown"])
def test_many_points_on_one_scar_are_one_landslide(land, tmp_path, pattern):
    scars = np.array(centres(*(np.indices((3, 5)).reshape(2, -1) * [[40], [28]] + 15))).T
    offsets = np.indices((7, 7)).reshape(2, -1).T * 10.0
    offsets = np.random.default_rng(0).uniform(0, 70, (15, 49, 2)) if pattern == "thrown" else offsets
    x, y = (scars[:, None] + offsets).reshape(-1, 2).T
    x, y = np.round(TO_DEGREES(x, y), 6) if pattern == "degrees" else (x, y)
    path = write_table(tmp_path / "a.csv", x=x, y=y)
    answer = {"join_points": True} if pattern == "thrown" else {}
    if answer:
        assert "--join-points" in refusal(dem=land.dem, inventory=path)
    found, said = checked(dem=land.dem, inventory={"path": path, **answer})
    assert found["landslides"]["used"] == 15 and "735 points" in said
    assert checked(dem=land.dem, inventory={"path": path, "join_points": False})[0]["landslides"]["used"] == 735
    far, label = np.random.default_rng(1).normal(0, 1, 300), [1] * 735 + [0] * 300
    table = write_table(
        tmp_path / "b.csv", x=np.r_[x, x[:300] + far], y=np.r_[y, y[:300]], a=np.sin(range(1035)), label=label
    )
    assert checked(table=table, inventory={"label": "label", **answer})[0]["landslides"]["used"] == 15


@pytest.mark.parametrize(
    ("folder", "dem", "name", "count"),
    [("hongkong", "dem.tif", "landslides.csv", 11_201), ("korea", "tingrid.tif", "Landslides_updated.shp", 842)],
)
def test_real_clumps_of_landslides_are_not_joined(data, folder, dem, name, count):
    assert checked(dem=data / folder / dem, inventory=data / folder / name)[0]["landslides"]["used"] == count


@given(seed=st.integers(0, 9999), count=st.integers(20, 300))
def test_landslides_that_crowd_the_cells_by_chance_are_not_joined(seed, count):
    points = shapely.get_coordinates(scatter(np.ones((40, 40)), count, seed))
    assert np.array_equal(join_points("slides", points, {}, None), np.arange(count))


def test_coarse_locations_are_named(land, tmp_path):
    lon, lat = TO_DEGREES(*shapely.get_coordinates(land.points).T)
    catalogue = write_table(
        tmp_path / "a.csv", location_accuracy=["exact", "1km", "5km", "25km", "50km"] * 40, lon=lon, lat=lat
    )
    assert "160 of 200 landslides are placed only to 1-50 km" in checked(dem=land.dem, inventory=catalogue)[1]
    exact = {"path": catalogue, "where": {"location_accuracy": "exact"}}
    assert "placed only" not in checked(dem=land.dem, inventory=exact)[1]
    rounded = write_table(tmp_path / "b.csv", lon=lon.round(2), lat=lat.round(2))
    assert "rounded to about 1,110 m" in checked(dem=land.dem, inventory=rounded)[1]


@pytest.mark.parametrize(
    ("crs", "place", "is_unknown"),
    [
        ("EPSG:4610", (105, 31), True),
        ("EPSG:4214", (88, 29), True),
        ("EPSG:4042", (75, 33), True),
        ("EPSG:4490", (105, 31), False),
        ("EPSG:4277", (-3, 55), False),
    ],
)
def test_a_datum_without_a_known_shift_is_reported(tmp_path, crs, place, is_unknown):
    dem = (hills((40, 40)), Affine(0.001, 0, place[0], 0, -0.001, place[1]), "EPSG:4326")
    road = write_vector(tmp_path / "a.gpkg", [shapely.LineString([place, np.add(place, [0.03, -0.02])])], crs)
    assert ("usually 50 to 400 m" in checked(dem=dem, factors={"road": {"distance_to": road}})[1]) == is_unknown


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("9 Aug 2019", "10 Aug 2019"),
        ("August 9, 2019", "Sept 2019"),
        (43686, 43687),
        (20180000, 20190810),
        ("13/03/2019", "10/08/2019"),
        ("03/13/2019", "10/08/2019"),
        ("2019年8月9日", "2019-08-10T09:00"),
        ("2017-2018", "2020"),
        ("pre-2019", "after 2019"),
    ],
)
def test_dates_as_people_write_them(land, tmp_path, before, after):
    x, y = shapely.get_coordinates(land.points).T
    path = write_table(tmp_path / "a.csv", x=x, y=y, when=[before] * 120 + [after] * 80)
    sample = sample_of(land.study(inventory={"path": path, "date": "when", "test_from": "2019-08-10"}))
    assert (sample.landslide_count, sample.test.sum()) == (120, 80)


def test_a_date_that_could_lie_on_either_side_is_asked_about(land, tmp_path):
    x, y = shapely.get_coordinates(land.points).T
    path = write_table(tmp_path / "a.csv", x=x, y=y, when=["01/02/2018", "03/10/2019"] * 100)
    assert "'03/10/2019'" in refusal(dem=land.dem, inventory={"path": path, "date": "when", "test_from": "2019-08-10"})


def test_a_dbf_with_a_date_of_only_a_year(land, tmp_path):
    dates = np.array(["2004-06-15"] * 120 + ["2010-06-15"] * 80, "datetime64[D]")
    dbf = write_vector(tmp_path / "a.shp", land.points, when=dates).with_suffix(".dbf")
    dbf.write_bytes(dbf.read_bytes().replace(b"20040615", b"20040000"))
    sample = sample_of(land.study(inventory={"path": tmp_path / "a.shp", "date": "when", "test_from": 2005}))
    assert (sample.landslide_count, sample.test.sum()) == (120, 80)


@pytest.mark.parametrize(
    ("names", "encoding", "language"),
    [
        (["砂岩", "页岩"], "gbk", 77),
        (["Grès", "łupek"], "utf-8", 87),
        (["сланец", "гранит"], "cp1251", 87),
        (["bâti", "a"], "cp1252", 3),
        (["żwir", "a"], "cp1250", 200),
    ],
)
def test_dbf_encoding_is_declared_or_else_detected(land, tmp_path, names, encoding, language):
    boxes = [shapely.box(*centres(131, left), *centres(-1, left + 76)) for left in (-1, 75)]
    path = write_vector(tmp_path / "a.shp", boxes, CRS, {"encoding": encoding}, name=names)
    path.with_suffix(".cpg").unlink()
    content = bytearray(path.with_suffix(".dbf").read_bytes())
    content[29] = language
    path.with_suffix(".dbf").write_bytes(content)
    assert set(checked(dem=land.dem, factors={"rock": f"{path}#name"})[0]["factors"][-1]["classes"]) == set(names)


@pytest.mark.parametrize(
    ("name", "yes", "no"),
    [
        ("k", [1] * 199 + ["?"], 0),
        ("type", ["slide", "flow"], "no landslide"),
        ("landslide", [1, 2, 3], 0),
        ("landslide", ["yes"], ""),
    ],
)
def test_a_third_value_or_a_blank_does_not_hide_stable_points(land, tmp_path, name, yes, no):
    x, y = shapely.get_coordinates([*scatter(land.gradient**4, 200), *scatter(np.ones_like(land.gradient), 130, 1)]).T
    path = write_table(tmp_path / "a.csv", x=x, y=y, **{name: [*np.resize(yes, 200), *[no] * 130]})
    assert f"its column '{name}'" in refusal(dem=land.dem, inventory=path)


@pytest.mark.parametrize(("name", "values"), [("is_stable", ["yes", "no"]), ("state", ["stable", "unknown"])])
def test_a_label_that_could_mean_the_opposite_is_asked_about(tmp_path, name, values):
    table = write_table(tmp_path / "a.csv", rain=np.sin(range(60)), **{name: values * 30})
    assert f"--label {name}=VALUE" in refusal(table=table, inventory={"label": name})


def test_narrow_scars_of_points_are_asked_about(land, tmp_path):
    corners = np.indices((3, 5)).reshape(2, -1, 1) * [[[40]], [[28]]] + 5
    x, y = centres(*(corners + np.indices((2, 12)).reshape(2, 1, -1)).reshape(2, -1))
    path = write_table(tmp_path / "a.csv", x=x, y=y)
    assert "--separate-points" in refusal(dem=land.dem, inventory=path)
    assert checked(dem=land.dem, inventory={"path": path, "join_points": True})[0]["landslides"]["used"] == 15


@pytest.mark.parametrize("dates", [["19/08/10", "18/07/25"]])
def test_other_dates_that_are_in_doubt(land, tmp_path, dates):
    x, y = shapely.get_coordinates(land.points).T
    path = write_table(tmp_path / "a.csv", x=x, y=y, when=dates * 100)
    assert "not clear whether" in refusal(dem=land.dem, inventory={"path": path, "date": "when", "test_from": 2019})
