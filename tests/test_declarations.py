"""What a file declares is used, and what it leaves in doubt is asked about."""

import json

import numpy as np
import pyogrio
import pytest
import rasterio
import rasterio.shutil
import shapely
from pyproj.database import get_units_map
from scipy.io import netcdf_file

from landscapes import (
    CRS,
    TRANSFORM,
    centres,
    checked,
    factor_maps,
    hills,
    quiet_study,
    refusal,
    slipmap,
    write_raster,
    write_table,
    write_vector,
)
from slipmap import InputError, assess, map_susceptibility, predict
from slipmap.core.units import get_conversion_factor, parse_heading_units, require_conversion_factor

pytestmark = pytest.mark.usefixtures("without_resamples")

HEIGHTS = hills((60, 70))
DEM = (HEIGHTS, TRANSFORM, CRS)
SOIL = {"cohesion": 5, "friction_angle": 35, "unit_weight": 19, "saturation": 0.5, "soil_depth": 1.5}
STORM = {"period": 8, "cyclic_resistance": 0.1}
SEABED = ((HEIGHTS - HEIGHTS.min()) / 40 + 10, TRANSFORM, CRS)


def write_tagged(path, values, units="", crs=CRS, **tags):
    with rasterio.open(write_raster(path, values.astype("float32"), crs=crs), "r+") as dataset:
        dataset.units = [units]
        dataset.update_tags(1, **tags)
    return path


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        *[(name, "m", 1) for name in ("Meter", "METRES", "m a.s.l.", "masl", "m above sea level", "metre (NAVD88)")],
        *[(name, "m", 1200 / 3937) for name in ("US_survey_foot", "US survey feet", "us-ft", "ftUS", "Foot_US")],
        *[(name, "m", 0.3048) for name in ("ft", "Feet", "international_feet")],
        *[(name, "m", 1000) for name in ("km", "Kilometers", "1000 m")],
        *[(name, "m", 1) for name in ("m NAP", "Meter (MLLW)", "[m]", "m DHHN92")],
        ("ft (US)", "m", 1200 / 3937),
        ("NAVD88 feet", "m", 0.3048),
        ("1e-2 m", "m", 0.01),
        ("KN/M2", "kPa", 1),
        ("mPa", "kPa", 1e-6),
        ("angular_degree", "degrees", 1),
        ("unitless", "1", 1),
        ("mm a day", "mm/day", 1),
        ("dm", "m", 0.1),
        ("fathoms", "m", 1.8288),
        ("inches", "m", 0.0254),
        ("centimetre", "m", 0.01),
        *[(name, "kPa", 1) for name in ("KPA", "kN m-2", "kN/m²", "kN/m2", "kN.m-2", "kN m^-2", "kilopascals")],
        ("MPa", "kPa", 1000),
        ("psf", "kPa", 0.04788026),
        ("kg/cm2", "kPa", 98.0665),
        ("g cm-3", "kN/m³", 9.80665),
        ("N m-3", "kN/m³", 0.001),
        ("rad", "degrees", 57.29578),
        ("percent", "1", 0.01),
        ("%g", "g", 0.01),
        ("m s-2", "g", 1 / 9.80665),
        ("mm h-1", "mm/day", 24),
        ("kg m-2 s-1", "mm/day", 86_400),
        ("m2 s-1", "m²/day", 86_400),
        *[(name, "m", None) for name in ("degrees", "furlongs of tea", "9**9**9**9", "m/", "0 m", "K", "1/0")],
        ("%", "degrees", None),
    ],
)
def test_unit_spellings(source, target, expected):
    assert get_conversion_factor(source, target) == (expected and pytest.approx(expected))


@pytest.mark.parametrize(
    ("heading", "metres"),
    [
        *[(name, 0.3048) for name in ("Depth (ft MLLW)", "Depth (ft.)", "Depth_ft_MLLW", "DepthFt", "Depth in feet")],
        *[(name, 1) for name in ("Depth", "Depth (m)", "Depth (MLLW)", "Depth (m below CD)", "draft", "depth_left")],
        *[(name, 1) for name in ("Depth (corrected)", "Depth (m) (MSL)", "Depth_m (converted from ft)")],
        ("Depth (NAVD88 US survey foot)", 1200 / 3937),
        ("Depth (MSL, fm)", 1.8288),
        ("Depth (furlong)", 201.168),
    ],
)
def test_unit_in_a_heading_is_converted(tmp_path, heading, metres):
    rows, cols = np.indices((20, 20)).reshape(2, -1)
    depths = 20.0 + rows + cols / 2
    path = write_table(tmp_path / "a.csv", x=500_000 + 30 * cols, y=4e6 - 30 * rows, **{heading: depths})
    maps, _ = factor_maps(bathymetry={"path": path, "crs": CRS}, terrain=["depth"])
    assert maps["depth"].ravel() == pytest.approx(depths * metres, rel=1e-4)


def test_remark_in_a_heading_is_no_unit_but_an_unknown_unit_is_refused():
    assert [parse_heading_units(name) for name in ("Rain (current)", "Hs (max)", "Cohesion (effective)")] == [""] * 3
    for units in (parse_heading_units("Cohesion (lb/sq ft)"), "above sea level in feet"):
        with pytest.raises(InputError, match="not a known unit"):
            require_conversion_factor(units, "m", "a.tif", "height")


def test_every_length_of_proj_is_known():
    for unit in get_units_map(category="linear").values():
        expected = 0.1 if unit.proj_short_name == "dm" else unit.conv_factor  # PROJ has 0.01.
        assert get_conversion_factor(unit.name, "m") == pytest.approx(expected), unit.name


@pytest.mark.parametrize(("units", "metres"), [("km", 1000), ("US_survey_foot", 1200 / 3937), ("unspecified", 1)])
def test_dem_is_converted_from_its_declared_unit(tmp_path, units, metres):
    dem = write_tagged(tmp_path / "dem.tif", HEIGHTS / metres, units)
    assert factor_maps(dem=dem)[0]["elevation"] == pytest.approx(HEIGHTS, rel=1e-6)


def test_unknown_unit_is_refused_unless_the_study_gives_one(tmp_path):
    dem = write_tagged(tmp_path / "dem.tif", HEIGHTS, "cubits")
    assert "'cubits'" in refusal(dem=dem)
    checked(dem={"path": dem, "units": "m"})


def test_heights_on_a_crs_in_feet_are_asked_about(tmp_path):
    dem = write_tagged(tmp_path / "dem.tif", HEIGHTS / 3, crs="EPSG:2229")
    assert "--units dem.tif=us-ft" in (message := refusal(dem=dem)) and "--units dem.tif=m" in message
    summit = write_tagged(tmp_path / "summit.tif", HEIGHTS + 9000, crs="EPSG:2229")
    assert factor_maps(dem=summit)[0]["elevation"] == pytest.approx((HEIGHTS + 9000) * 1200 / 3937)


@pytest.mark.parametrize(
    ("key", "units", "value"),
    [("soil_depth", "cm", 150), ("soil_depth", "ft", 1.5 / 0.3048), ("cohesion", "Pa", 5000), ("saturation", "%", 50)],
)
def test_soil_property_is_converted_from_its_declared_unit(tmp_path, key, units, value):
    expected = factor_maps(dem=DEM, stability=SOIL)[0]["safety"]
    values = np.full(HEIGHTS.shape, value)
    for layer in (write_tagged(tmp_path / "a.tif", values, units), {"path": (values, TRANSFORM, CRS), "units": units}):
        assert factor_maps(dem=DEM, stability=SOIL | {key: layer})[0]["safety"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("name", "units"), [("slope", "degrees"), ("slope", "%"), ("slope_10m", "degrees")])
def test_factor_of_safety_uses_the_users_slope(name, units):
    angles = np.arctan(1.15 * np.hypot(*np.gradient(HEIGHTS, 30)))
    slope = np.degrees(angles) if units == "degrees" else 100 * np.tan(angles)
    maps, _ = factor_maps(dem=DEM, stability=SOIL, factors={name: (slope, TRANSFORM, CRS)})
    resistance = 5 + (19 - 0.5 * 9.81) * 1.5 * np.cos(angles) ** 2 * np.tan(np.radians(35))
    expected = resistance / (19 * 1.5 * np.sin(angles) * np.cos(angles))
    assert maps["safety"][expected < 5] == pytest.approx(expected[expected < 5], rel=1e-3)


def test_slope_without_units_is_asked_about_where_it_sets_the_levels(tmp_path):
    slope = np.linspace(3, 70, 200)
    table = write_table(tmp_path / "a.csv", slope=slope, label=np.arange(200) % 3 // 2)
    assert "--units slope=%" in refusal(table=table)
    assert checked(table=table, factors={"slope": {"units": "%"}})[0]["factors"][0]["highest"] == pytest.approx(
        35, 1e-3
    )
    checked(table=table, inventory={"label": "label"})


def test_wave_height_kind_is_read_or_asked_about(tmp_path):
    def get_liquefaction(**waves):
        return factor_maps(bathymetry=SEABED, waves=STORM | waves)[0]["liquefaction"]

    heights = np.full(HEIGHTS.shape, 3.0)
    expected = get_liquefaction(height=3, height_is="significant")
    declared = write_tagged(
        tmp_path / "a.tif", heights / 0.3048, "ft", standard_name="sea_surface_wave_significant_height"
    )
    assert expected.any() and get_liquefaction(height=declared) == pytest.approx(expected, abs=1e-4)
    maximum = write_tagged(tmp_path / "b.tif", heights * 1.86, standard_name="sea_surface_wave_maximum_height")
    assert get_liquefaction(height=maximum) == pytest.approx(expected, abs=1e-4)
    for height in (3, write_tagged(tmp_path / "c.tif", heights)):
        assert "waves.height_is=significant" in refusal(bathymetry=SEABED, waves=STORM | {"height": height})
    saved = map_susceptibility(quiet_study(bathymetry=SEABED, waves=STORM | {"height": 3, "height_is": "maximum"}))
    assert saved.verdict.endswith("mapped as seabed.")
    with pytest.raises(InputError, match="declares a significant"):
        predict(saved, quiet_study(bathymetry=SEABED, waves={"height": declared}))


def test_seabed_with_both_signs_goes_by_its_positive_attribute(tmp_path):
    depths = HEIGHTS - 950
    maps, _ = factor_maps(bathymetry=write_tagged(tmp_path / "bed.tif", depths, positive="down"))
    assert np.array_equal(maps["depth"], np.where(depths > 0, depths, np.nan), equal_nan=True)


@pytest.mark.parametrize("form", ["points.shp", "multipoints.gpkg", "lines.gpkg"])
def test_depths_are_read_from_z(tmp_path, form):
    rng = np.random.default_rng(0)
    x, y = centres(*rng.uniform(0, 60, (2, 900)))
    vertices = np.column_stack([x, y, 20 + (x - x.min()) / 100]).reshape(9, 100, 3)
    gather = {"multipoints.gpkg": shapely.multipoints, "lines.gpkg": shapely.linestrings}.get(form)
    geometries = gather(vertices) if gather else shapely.points(vertices.reshape(-1, 3))
    columns = [np.arange(len(geometries)) % 9]
    geometry_type = f"{geometries[0].geom_type} Z"
    pyogrio.raw.write(
        tmp_path / form, shapely.to_wkb(geometries), columns, ["line"], geometry_type=geometry_type, crs=CRS
    )
    assert "900 points" in slipmap("check", tmp_path / form, "--bathymetry").output
    depth = checked(bathymetry=tmp_path / form)[0]["factors"][0]
    assert (depth["lowest"], depth["highest"]) == pytest.approx((20, 38), abs=0.7)


def test_class_names_inside_a_tiff_are_read(tmp_path):
    rows = "".join(
        f'<Row index="{index}"><F>{index + 1}</F><F>{name}</F></Row>' for index, name in enumerate(["marl", "tuff"])
    )
    fields = "".join(
        f'<FieldDefn index="{index}"><Name>{name}</Name><Type>{kind}</Type><Usage>0</Usage></FieldDefn>'
        for index, (name, kind) in enumerate([("Value", 0), ("Rock", 2)])
    )
    source = write_raster(tmp_path / "source.tif", (1 + (HEIGHTS > 1000)).astype("uint8"))
    table = f"<GDALRasterAttributeTable>{fields}{rows}</GDALRasterAttributeTable>"
    (tmp_path / "source.tif.aux.xml").write_text(
        f'<PAMDataset><PAMRasterBand band="1">{table}</PAMRasterBand></PAMDataset>'
    )
    rasterio.shutil.copy(source, tmp_path / "copy.tif", driver="GTiff")
    assert b"marl" in (tmp_path / "copy.tif").read_bytes() and not (tmp_path / "copy.tif.aux.xml").exists()
    summary, _ = checked(factors={"rock": {"path": tmp_path / "copy.tif", "kind": "categorical"}})
    assert summary["factors"][0]["classes"] == ["marl", "tuff"]


@pytest.fixture(scope="module")
def result():
    return map_susceptibility(quiet_study(dem=DEM))


def test_shapes_go_before_the_coordinates_beside_them(result, tmp_path):
    x, y = centres(*np.random.default_rng(0).uniform(3, 55, (2, 60)))
    houses = shapely.box(x - 25, y - 20, x + 25, y + 20)
    table = write_table(tmp_path / "houses.csv", x=x, y=y, geometry=[*shapely.to_wkt(houses[:-1]), ""])
    expected = assess(result, write_vector(tmp_path / "houses.gpkg", [*houses[:-1], shapely.Point(x[-1], y[-1])])).table
    assert assess(result, table).table["level"].equals(expected["level"])
    assert not assess(result, {"path": table, "x": "x", "y": "y"}).table["level"].equals(expected["level"])
    assert result.verdict.endswith("mapped as land.")


def test_clipped_raster_in_a_result_is_refused(tmp_path):
    folder = map_susceptibility(quiet_study(dem=DEM), tmp_path / "map").folder
    write_raster(folder / "reach.tif", np.ones((40, 50), "uint8"), TRANSFORM * TRANSFORM.translation(20, 20))
    with pytest.raises(InputError, match=r"reach\.tif and score\.tif"):
        assess(folder, at="{}, {}".format(*centres(30, 30)))


def test_gmt_grids(tmp_path):
    x, y = centres(np.arange(60)[::-1], np.arange(70))
    with netcdf_file(tmp_path / "new.grd", "w") as file:
        for name, values in (("x", x), ("y", y)):
            file.createDimension(name, len(values))
            file.createVariable(name, "d", (name,))[:] = values
        file.createVariable("z", "f", ("y", "x"))[:] = HEIGHTS[::-1]
    assert np.array_equal(factor_maps(dem=tmp_path / "new.grd")[0]["elevation"], HEIGHTS)
    with netcdf_file(tmp_path / "old.grd", "w") as file:
        file.createDimension("xysize", HEIGHTS.size)
        file.createVariable("z", "f", ("xysize",))[:] = HEIGHTS.ravel()
    assert "grdconvert" in refusal(dem=tmp_path / "old.grd")


def test_field_inside_a_kml_description_is_named(land, tmp_path):
    description = "<![CDATA[<table><tr><td>Type</td><td>flow</td></tr></table>]]>"
    point = "<Point><coordinates>15.01,45.14</coordinates></Point>"
    placemark = f"<Placemark><description>{description}</description>{point}</Placemark>"
    (path := tmp_path / "a.kml").write_text(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{placemark}</Document></kml>'
    )
    assert "inside the HTML of its description" in refusal(
        dem=land.dem, inventory={"path": path, "where": {"Type": "flow"}}
    )


def test_depths_and_slopes_given_as_a_dem_are_asked_about(data, tmp_path):
    with rasterio.open(data / "salish/bathy500.tif") as dataset:
        flipped = (-dataset.read(1), dataset.transform, dataset.crs)
    assert "--bathymetry" in refusal(dem=flipped)
    checked(dem=flipped, all_land=True, terrain=["slope"])
    assert "--factor slope=" in refusal(dem=data / "arenosa/Pendiente_Arenosa.tif")


def test_factor_outside_its_training_is_refused_unless_confirmed(tmp_path):
    rng = np.random.default_rng(0)
    shaking, slope = rng.uniform([5, 2], [80, 50], (300, 2)).T
    table = write_table(tmp_path / "a.csv", pga=shaking, slope=slope, label=1 * (rng.random(300) < shaking / 100))
    saved = map_susceptibility(quiet_study(table=table, inventory={"label": "label"}), tmp_path / "map")
    predict(saved, quiet_study(table=write_table(tmp_path / "b.csv", pga=shaking * 1.3, slope=slope)))
    arguments = [
        "predict",
        saved.folder,
        write_table(tmp_path / "c.csv", pga=shaking / 100, slope=slope),
        "--no-report",
    ]
    assert (
        slipmap(*arguments, "--trust", "pga", "--out", tmp_path / "out").exit_code == 2
        and not (tmp_path / "out").exists()
    )
    assert slipmap(*arguments, "--extrapolate", "pga", "--out", tmp_path / "out").exit_code == 0
    assert "unlike-training" in json.dumps(json.loads((tmp_path / "out/summary.json").read_text())["diagnostics"])
