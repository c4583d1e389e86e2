"""Every inventory, flag, date and landslide that the user gives is used or named."""

import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely
from pyproj import Transformer
from rasterio.features import shapes
from sklearn.metrics import roc_auc_score

from areas import sample_of
from landscapes import CRS, TRANSFORM, checked, quiet_study, refusal, slipmap, write_raster, write_table, write_vector
from slipmap import InputError, Study, check, load_study, map_susceptibility, validate
from slipmap.cli.flags import study_from_flags

pytestmark = pytest.mark.usefixtures("without_resamples")


def get_cells(points):
    cols, rows = np.array(~TRANSFORM * shapely.get_coordinates(points).T, int)
    return rows, cols


def test_inventories_are_merged_and_saved(land, tmp_path):
    lon, lat = np.round(
        Transformer.from_crs(CRS, 4326, always_xy=True).transform(*shapely.get_coordinates(land.points).T), 5
    )
    old = write_vector(tmp_path / "old.gpkg", land.points[:130])
    new = write_table(tmp_path / "new.csv", a=lon[100:], b=lat[100:])
    flags = [
        "--inventory",
        old,
        "--inventory",
        new,
        "--x",
        "new.csv=a",
        "--y",
        "new.csv=b",
        "--no-report",
        "--no-reach",
    ]
    assert slipmap("map", land.dem, *flags, "--out", tmp_path / "out").exit_code == 0
    saved = load_study(tmp_path / "out/study.toml")
    merged, expected = sample_of(saved), sample_of(saved.with_changes(inventory=land.slides))
    assert merged.landslide_count == 200 and np.array_equal(merged.cells, expected.cells)


def test_outline_replaces_its_point_and_a_nested_landslide_stays(land, tmp_path):
    centres = shapely.points(*(TRANSFORM * (np.arange(10, 140, 13) + 0.5, np.full(10, 60.5))))
    outlines = shapely.buffer(centres, 100)
    redrawn_and_nested = [*shapely.buffer(centres[:4], 110), *shapely.buffer(centres[4:7], 30)]
    paths = [
        write_vector(tmp_path / f"{index}.gpkg", each)
        for index, each in enumerate([centres, outlines, redrawn_and_nested])
    ]
    counts = checked(dem=land.dem, inventory=paths)[0]["landslides"]
    assert (counts["read"], counts["duplicated"], counts["used"]) == (27, 14, 13)
    assert sample_of(land.study(inventory=paths[:2])).landslide_area is not None


def test_raster_inventories_are_merged_with_each_other_and_with_points(land, tmp_path):
    marks = np.zeros((2, *land.heights.shape), "uint8")
    marks[0, 10:120:10, 20:23] = marks[1, 60:120:10, 20:23] = marks[1, 10:120:10, 90] = 1
    paths = [write_raster(tmp_path / f"{index}.tif", values) for index, values in enumerate(marks)]
    assert checked(dem=land.dem, inventory=paths)[0]["landslides"]["used"] == 22
    points = write_vector(
        tmp_path / "a.gpkg", shapely.points(*(TRANSFORM * (np.array([21.5, 130.5]), np.full(2, 10.5))))
    )
    assert checked(dem=land.dem, inventory=[*paths, points])[0]["landslides"]["used"] == 23


def test_point_of_another_year_within_an_outline_stays(land, tmp_path):
    centres = shapely.points(*(TRANSFORM * (np.arange(10, 140, 13) + 0.5, np.full(10, 60.5))))
    outlines = write_vector(tmp_path / "a.gpkg", shapely.buffer(centres, 100), year=np.full(10, 1950))
    points = write_vector(tmp_path / "b.gpkg", centres, year=np.repeat([1950, 2020], [3, 7]))
    assert checked(dem=land.dem, inventory=[outlines, points])[0]["landslides"]["used"] == 17


def test_duplicates_within_one_of_several_inventories_count_once(land, tmp_path):
    copies = write_vector(tmp_path / "a.gpkg", shapely.transform(np.tile(land.points, 2), lambda xy: xy + 5))
    assert checked(dem=land.dem, inventory=[land.slides, copies])[0]["landslides"]["used"] == 200


def test_condition_needs_a_match_in_only_one_inventory(land, tmp_path):
    marks = np.zeros(land.heights.shape, "uint8")
    marks[0, :50:10] = 1
    paths = [
        write_vector(tmp_path / "a.gpkg", land.points[:100], type=["flow", "slide"] * 50),
        write_vector(tmp_path / "b.gpkg", land.points[100:], type=["slide"] * 100),
        write_raster(tmp_path / "c.tif", marks),
    ]
    assert checked(dem=land.dem, inventory={"path": paths, "where": {"type": "flow"}})[0]["landslides"]["used"] == 55
    assert "'flows'" in check(land.study(inventory={"path": paths, "where": {"type": "flows"}})).problems[0]


def test_second_inventory_off_the_map_is_refused(land, tmp_path):
    elsewhere = write_vector(tmp_path / "elsewhere.gpkg", land.points, "EPSG:32634")
    assert "elsewhere.gpkg does not overlap" in refusal(dem=land.dem, inventory=[land.slides, elsewhere])


@pytest.mark.parametrize(
    "flags",
    [
        ["--mask", "a.gpkg", "--mask", "b.gpkg"],
        ["--seed", "1", "--seed=2"],
        ["--set", "seed=1", "--set", "seed=2"],
        ["--seed", "1", "--set", "seed=2"],
        ["--inventory", "a.gpkg", "--set", "inventory=b.gpkg"],
        ["--set", 'model={"levels": 3}', "--set", 'model={"levels": 4}'],
        ["--units", "ft", "--set", "dem.units=m"],
        ["--nodata", "0", "--nodata", "1"],
        ["--nodata", "dem.tif=0", "--nodata", "dem=1"],
        ["--factor", "rain=a.tif", "--categorical", "rain=b.tif"],
        ["--kind", "rain=numeric", "--kind", "rain=ordinal"],
    ],
)
def test_repeated_flag_is_an_error(land, flags):
    run = slipmap("check", land.dem, *flags)
    assert run.exit_code == 2 and ("Give it once" in run.output or "Keep one" in run.output)


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("factors.rain=new.tif", {"factors": {"rain": "new.tif"}}),
        ("factors.rain.path=new.tif", {"factors": {"rain": {"path": "new.tif"}}}),
        ("factors.road=new.gpkg", {"factors": {"road": "new.gpkg"}}),
        ("factors.road=null", {"factors": {"road": None}}),
        ("inventory=new.gpkg", {"inventory": "new.gpkg"}),
        ("dem.units=ft", {"dem": {"units": "ft"}}),
        ("model.levels=3", {"model": {"levels": 3}}),
    ],
)
def test_set_and_with_changes_agree(tmp_path, monkeypatch, text, changes):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.toml").write_text(
        'dem = "dem.tif"\ninventory = {path = "old.gpkg", crs = 4326, surveyed = "all"}\n'
        'factors.rain = {path = "old.tif", units = "mm", effect = "increases"}\n'
        'factors.road = {distance_to = "old.shp", role = "bias"}\n'
    )
    study = study_from_flags(["study.toml"], {"set": [text]})
    assert study.model_dump() == load_study("study.toml").with_changes(**changes).model_dump()
    assert (study.factors["rain"].effect, study.inventory.surveyed) == ("increases", "all")
    assert (study.factors["rain"].units is None) == text.startswith("factors.rain")


@pytest.mark.parametrize(
    ("earlier", "later", "others", "unreadable_count"),
    [
        ("2008", "2019", ["20198", "20199", "20221", "22015"], 4),
        ("2008", "2019", ["Placemark", "202", "2", "2915"], 4),
        ("2008.0", "2019.0", ["-9999", "0", "", "NULL"], 0),
        ("39600", "43678", ["", "", "0", "soon"], 1),
        ("1212278400000", "1564617600000", ["0", "", "", ""], 0),
        ("-86400000000", "1564617600000", [""] * 4, 0),
        ("1212278400", "1564617600", [""] * 4, 0),
        ("/Date(1212278400000)/", "/Date(1564617600000+0800)/", [""] * 4, 0),
        ("2008/06/01 00:00:00+00", "2019-08-01T00:00:00.000Z", ["1899-12-30", "1899/12/30 00:00:00", "", ""], 0),
        ("20080601", "20190801", ["201908011", "2005123", "160701", "190810"], 4),
        ("1212278400", "1564617600", ["15646176000"] * 4, 4),
        ("1.2122784E+12", "1.5646176E+12", [""] * 4, 0),
        ("2000s", "after 2016", ["2010s", "2014-2016", "after 2003", "before 2020"], 4),
        ("20080601120000", "20190801T1200", [""] * 4, 0),
        ("6/13/2008 12:00:00 AM", "Thu, 01 Aug 2019 00:00:00 GMT", ["unknown"] * 4, 4),
    ],
)
def test_unreadable_dates_are_named_and_the_rest_are_used(land, tmp_path, earlier, later, others, unreadable_count):
    x, y = shapely.get_coordinates(land.points[:60]).T
    path = write_table(tmp_path / "a.csv", x=x, y=y, when=[earlier] * 40 + [later] * 16 + others)
    inventory = {"path": path, "date": "when", "test_from": 2015, "surveyed": "all"}
    sample = sample_of(land.study(inventory=inventory, terrain=["slope"]))
    assert (sample.landslide_count, sample.test.sum()) == (40, 16)
    messages = checked(dem=land.dem, inventory=inventory, terrain=["slope"])[1]
    assert (f"{unreadable_count} landslides were left out, since" in messages) == bool(unreadable_count)


@pytest.fixture(scope="module")
def levels(land):
    return (np.digitize(land.gradient, np.quantile(land.gradient, [0.2, 0.4, 0.6, 0.8])) + 1).astype("uint8")


def assert_auc(result, scores, land):
    """The reference is scikit-learn's AUC of the landslides' cells against all cells."""
    values = np.r_[scores[get_cells(land.points)], scores.ravel()]
    test = result.summary["validation"]["test"]
    assert test["landslides"] == 200
    assert test["auc"] == pytest.approx(roc_auc_score(np.arange(len(values)) < 200, values), abs=0.005)


def write_zones(path, levels, names):
    polygons, codes = zip(*shapes(levels, levels > 0, transform=TRANSFORM))
    codes = np.array(codes, int)
    return write_vector(
        path, list(map(shapely.geometry.shape, polygons)), code=codes, name=[names[code - 1] for code in codes]
    )


NAMES = ["Very Low", "Low", "Moderate", "High", "Very High"]


@pytest.mark.parametrize("field", ["code", "name"])
def test_validate_polygons(land, levels, tmp_path, field):
    zones = write_zones(tmp_path / "zones.gpkg", levels, NAMES)
    for dem in (land.dem, None):
        assert_auc(validate(f"{zones}#{field}", land.slides, dem=dem), levels, land)


def test_validate_polygons_with_gaps(land, levels, tmp_path):
    hazardous = levels * (levels > 3)
    zones = write_zones(tmp_path / "zones.gpkg", hazardous, NAMES)
    with pytest.raises(InputError, match="--unmapped lowest"):
        validate(f"{zones}#name", land.slides, dem=land.dem)
    assert_auc(validate(f"{zones}#name", land.slides, dem=land.dem, unmapped="lowest"), hazardous, land)
    assert_auc(validate(zones, land.slides, dem=land.dem), hazardous > 0, land)
    skipped = validate(f"{zones}#name", land.slides, unmapped="skip")
    assert f"Another {np.sum(hazardous[get_cells(land.points)] == 0)} landslides" in skipped.verdict


def test_validate_polygons_far_apart(land, levels, tmp_path):
    zones = pyogrio.read_dataframe(write_zones(tmp_path / "zones.gpkg", levels, NAMES))
    zones.loc[len(zones)] = 1, NAMES[0], shapely.transform(zones.geometry[0], lambda xy: np.add(xy, [90_000, 0]))
    zones.set_crs(CRS, allow_override=True).to_file(tmp_path / "far.gpkg")
    rows = validate(f"{tmp_path}/far.gpkg#name", land.slides).summary["levels"]
    assert [row["landslides"] for row in rows] == pytest.approx(np.bincount(levels[get_cells(land.points)])[1:], abs=1)


def test_validate_asks_about_tied_names_and_skips_omitted_classes(land, levels, tmp_path):
    names = ["Water", "Low", "High", "Very high", "Extremely high"]
    zones = f"{write_zones(tmp_path / 'zones.gpkg', levels, names)}#name"
    result = validate(zones, land.slides, order=names[1:], unmapped="skip")
    assert [row["name"] for row in result.summary["levels"]] == names[1:]
    with pytest.raises(InputError, match="'Hihg'"):
        validate(zones, land.slides, order=["Low", "Hihg"])
    with pytest.raises(InputError, match="LOWEST"):
        validate(f"{write_zones(tmp_path / 'tied.gpkg', levels, ['None', *names[1:]])}#name", land.slides)


def test_validate_refuses_a_dem_that_would_drop_landslides(land, levels, tmp_path):
    path = write_raster(tmp_path / "map.tif", levels)
    for heights in (land.heights[:, :100], np.where(np.arange(150) < 100, land.heights, np.nan)):
        with pytest.raises(InputError, match=f"{np.sum(get_cells(land.points)[1] >= 100)} landslides lie on the map"):
            validate(path, land.slides, dem=(heights, TRANSFORM, CRS))


def test_validate_named_codes(land, levels, tmp_path):
    path = write_raster(tmp_path / "hazard.tif", np.array([0, 5, 3, 1, 4, 2], "uint8")[levels])

    def write_names(names):
        pyogrio.write_dataframe(
            pd.DataFrame({"Value": [5, 3, 1, 4, 2], "Class": names}), f"{path}.vat.dbf", driver="ESRI Shapefile"
        )

    write_names(NAMES)
    (tmp_path / "summary.json").write_text("{}")
    assert_auc(validate(path, land.slides), levels, land)
    write_names(colours := ["blue", "green", "yellow", "orange", "red"])
    with pytest.raises(InputError, match="--order"):
        validate(path, land.slides)
    assert_auc(validate(path, land.slides, order=colours), levels, land)


def test_validate_zero_scores(land, levels, tmp_path):
    rows, cols = np.indices(levels.shape)
    scores = np.where(np.hypot(rows - 65, cols - 75) < 55, levels / 5, 0).astype("float32")
    path = write_raster(tmp_path / "map.tif", scores)
    with pytest.raises(InputError, match=r"--nodata map\.tif=none"):
        validate(path, land.slides)
    assert_auc(validate({"path": path, "nodata": "none"}, land.slides), scores, land)
    assert_auc(validate({"path": path, "nodata": 0}, land.slides, unmapped="lowest"), scores, land)


def test_validate_result_folder(land, tmp_path):
    result = map_susceptibility(quiet_study(dem=land.dem, model={"level_names": ["c", "a", "b"]}), tmp_path / "map")
    assert_auc(validate(result.folder, land.slides), result.raster("score").values, land)
    assert_auc(validate(result.files["susceptibility"], land.slides), result.raster("susceptibility").values, land)
    assert "on 200 landslides" in slipmap("validate", result.folder, "--inventory", land.slides).output


def test_list_of_objects_is_merged(land):
    frame = pyogrio.read_dataframe(land.slides)
    study = Study(dem=land.dem, inventory=[frame[:120], frame[80:]], terrain=["slope"])
    assert sample_of(study).landslide_count == 200
