"""A DEM is heights at its true spacing, and a class raster is its true classes under their names."""

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.warp import Resampling, reproject
from scipy.ndimage import zoom

from landscapes import (
    CRS,
    TRANSFORM,
    checked,
    factor_maps,
    hills,
    quiet_study,
    read_raster,
    refusal,
    write_raster,
    write_table,
    write_vector,
)
from slipmap import map_susceptibility, predict

HEIGHTS = hills((90, 90))


def warped(transform, shape, resampling):
    out = np.full(shape, np.nan, "float32")
    options = {"src_crs": CRS, "dst_crs": CRS, "resampling": resampling, "dst_nodata": np.nan}
    reproject(HEIGHTS, out, TRANSFORM, dst_transform=transform, **options)
    return out, transform, CRS


@pytest.mark.parametrize(("times", "is_whole"), [(1.2, False), (2, False), (2.86, False), (3, True)])
def test_a_dem_enlarged_by_nearest_neighbour_is_as_gdals_bilinear_one(times, is_whole):
    grid = TRANSFORM * Affine.scale(1 / times), (int(90 * times),) * 2
    (nearest, *place), bilinear = (warped(*grid, how) for how in (Resampling.nearest, Resampling.bilinear))
    (ours, said), (theirs, nothing) = (
        factor_maps(dem=(nearest.round() if is_whole else nearest, *place)),
        factor_maps(dem=bilinear),
    )
    assert ours["elevation"][4:-4, 4:-4] == pytest.approx(theirs["elevation"][4:-4, 4:-4], abs=2)
    assert ours["profile_curvature"].std() < 1.5 * theirs["profile_curvature"].std()
    assert ours["slope"][0].mean() == pytest.approx(
        factor_maps(dem=(HEIGHTS, TRANSFORM, CRS))[0]["slope"][0].mean(), rel=0.1
    )
    assert f"about {times:.2g} times" in said[0] and nothing == []


def test_a_dem_turned_and_enlarged_by_nearest_neighbour_is_smoothed_on_request():
    grid = TRANSFORM * Affine.translation(15, 5) * Affine.rotation(4) * Affine.scale(1 / 3), (200, 200)
    nearest, bilinear = (warped(*grid, how) for how in (Resampling.nearest, Resampling.bilinear))
    assert '"repair": "yes"' in refusal(dem=nearest)
    assert np.array_equal(factor_maps(dem={"path": nearest, "repair": False})[0]["elevation"], nearest[0], True)
    (ours, said), (theirs, _) = factor_maps(dem={"path": nearest, "repair": True}), factor_maps(dem=bilinear)
    assert np.median(np.abs(ours["slope"] - theirs["slope"])) < 2 and "nearest neighbour" in said[0]


@pytest.mark.parametrize("step", [1, 4, 20])
def test_rounded_heights_are_no_enlargement(step):
    stepped = (HEIGHTS / step).round() * step
    assert np.array_equal(factor_maps(dem={"path": (stepped, TRANSFORM, CRS), "units": "m"})[0]["elevation"], stepped)


def test_pictures_are_refused_unless_their_units_are_given(tmp_path):
    north, east = np.gradient(HEIGHTS, 30)
    shade = np.clip((0.7 + north / 2 + east / 2) / np.sqrt(1 + north**2 + east**2), 0, 1)
    grey = np.interp(HEIGHTS, [HEIGHTS.min(), HEIGHTS.max()], [0, 255]).astype("uint8")
    forms = [
        (255 * shade).astype("uint8"),
        (254 * shade).astype("int16"),
        255 * shade,
        shade,
        grey,
        grey.astype("int32"),
    ]
    for values in forms:
        path = write_raster(tmp_path / "a.tif", values)
        assert "picture" in refusal(dem=path)
        checked(dem={"path": path, "units": "m"})
    assert "picture" in refusal(dem=write_raster(tmp_path / "rgb.tif", np.stack([grey] * 3), photometric="RGB"))
    checked(dem=write_raster(tmp_path / "low.tif", grey // 2))


def classes_of(path, land):
    found, said = checked(dem=land.dem, factors={"it": {"path": path, "kind": "categorical"}})
    return found["factors"][-1]["classes"], said


def test_each_colour_is_a_class(land, tmp_path):
    colours = np.array([[200, 30, 30], [200, 180, 40], [20, 90, 200]], "uint8")[land.rock // 10 - 1]
    path = write_raster(tmp_path / "a.tif", colours.transpose(2, 0, 1).copy(), photometric="RGB")
    assert classes_of(path, land)[0] == ["#145ac8", "#c81e1e", "#c8b428"]


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_classes_that_were_interpolated_are_found_again(land, tmp_path, dtype):
    blurred = zoom(land.rock.astype(float), 3, order=1).round(4).astype(dtype)
    path = write_raster(tmp_path / "a.tif", blurred, TRANSFORM * Affine.scale(1 / 3))
    assert "--repair a.tif=yes" in refusal(dem=land.dem, factors={"it": {"path": path, "kind": "categorical"}})
    classes, said = classes_of({"path": path, "repair": True}, land)
    assert classes == ["10", "20", "30"] and "3 solid classes ('10', '20', '30')" in said


def test_speckled_classes_are_not_taken_for_blur(land, tmp_path):
    rng = np.random.default_rng(0)
    speckled = np.where(rng.random(land.rock.shape) < 0.1, rng.integers(1, 40, land.rock.shape), land.rock)
    assert len(classes_of(write_raster(tmp_path / "a.tif", speckled.astype("uint8")), land)[0]) == 39


@pytest.fixture
def named(land, tmp_path):
    fields = {
        "Value": [10, 20, 30],
        "Count": [1, 2, 3],
        "LITHO": ["shale", "granite", "schist"],
        "AGE": ["old", "new", "old"],
    }
    pyogrio.write_dataframe(pd.DataFrame(fields), tmp_path / "units.tif.vat.dbf", driver="ESRI Shapefile")
    return write_raster(tmp_path / "units.tif", land.rock)


def test_an_attribute_table_names_the_classes(land, named, data):
    assert classes_of(named, land)[0] == ["shale", "granite", "schist"]
    assert classes_of(f"{named}#age", land)[0] == ["old", "new"]
    assert classes_of(f"{named}#Value", land)[0] == ["10", "20", "30"]
    found, _ = checked(factors={"it": {"path": data / "balakot/Geology.tif", "kind": "categorical"}})
    assert found["factors"][0]["classes"][:2] == ["Salkhala", "Tanawal"]


def test_codes_still_serve_where_classes_have_names(land, named):
    def study(path, **more):
        return quiet_study(dem=land.dem, factors={"rock": {"path": path, "kind": "categorical", **more}})

    scores = {"10": 1, "20": 3, "30": 2}
    by_code, by_name = (map_susceptibility(study(path, scores=scores)) for path in (land.geology, named))
    others = predict(by_code.folder, study(named)), predict(by_name.folder, study(land.geology))
    for result in (by_name, *others):
        assert np.array_equal(read_raster(result.files["score"]), read_raster(by_code.files["score"]))


def test_sixty_codes_are_still_codes_but_coarse_whole_numbers_are_amounts(land, tmp_path):
    def enlarged(values):
        return write_raster(tmp_path / "a.tif", values.repeat(10, 0).repeat(10, 1).astype("int16"))

    codes = enlarged(np.random.default_rng(0).permutation(195).reshape(13, 15) % 60 + 101)
    assert "60 whole numbers" in refusal(dem=land.dem, factors={"units": codes})
    assert checked(dem=land.dem, factors={"geology": codes})[0]["factors"][-1]["kind"] == "categorical"
    rain = enlarged(900 + np.indices((13, 15)).sum(axis=0) * 7 + np.arange(15) ** 2)
    assert checked(dem=land.dem, factors={"rain": rain})[0]["factors"][-1]["kind"] == "numeric"


def test_outputs_keep_a_crs_that_only_the_aux_xml_can_hold(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", HEIGHTS, crs="+proj=eqearth +lon_0=11 +ellps=intl")
    assert "<SRS" in (tmp_path / "dem.tif.aux.xml").read_text()
    for path in map_susceptibility(quiet_study(dem=dem)).files.values():
        with rasterio.open(path) as ours, rasterio.open(dem) as given:
            assert ours.crs == given.crs


def test_real_coastal_hills_of_about_255_m_are_no_pictures(data):
    with rasterio.open(data / "hongkong/dem.tif") as dataset:
        heights = dataset.read(1, masked=True).astype("float32").filled(np.nan)
    crops = (heights[row : row + 100, col : col + 100] for row in range(0, 1600, 100) for col in range(0, 1900, 100))
    suspects = [one for one in crops if np.mean(one > 0) > 0.5 and 178 < np.nanmax(one) <= 255]
    assert len(suspects) > 5
    for crop in suspects:
        checked(dem=(crop, TRANSFORM, CRS), terrain=["slope"])


def test_terraces_are_no_enlargement():
    smooth = zoom(HEIGHTS[:30, :30], 12, order=3)
    terraced = smooth // 8 * 8 + 8 * np.clip(smooth % 8 - 7, 0, 1)
    assert np.array_equal(factor_maps(dem=(terraced, TRANSFORM, CRS))[0]["elevation"], terraced)


def test_sixty_codes_in_a_field_or_a_column(land, tmp_path):
    plots = write_vector(tmp_path / "a.gpkg", shapely.buffer(land.points[:60], 200), GLG=np.arange(60) + 1)
    assert "may be class codes" in refusal(dem=land.dem, factors={"it": f"{plots}#GLG"})
    table = write_table(tmp_path / "a.csv", rain=np.sin(range(600)), glg=np.arange(600) % 60 * 10 + 101)
    assert "If its 60 values are codes" in checked(table=table)[1]
