import subprocess

import numpy as np
import pytest
import rasterio
from affine import Affine
from pyproj import Transformer
from scipy.ndimage import maximum_filter, minimum_filter, uniform_filter

from landscapes import CELL, TRANSFORM, factor_maps, hills, read_raster, write_raster

INSIDE = np.s_[1:-1, 1:-1]
FOOT = 1200 / 3937


def test_slope_and_aspect_match_gdaldem(data, gdaldem, tmp_path):
    dem = data / "balakot/AW3D30.tif"
    for name in ("slope", "aspect"):
        subprocess.run([gdaldem, name, "-q", dem, tmp_path / f"{name}.tif"], check=True)
    slope, aspect = (read_raster(tmp_path / f"{name}.tif")[INSIDE] for name in ("slope", "aspect"))
    ours, _ = factor_maps(dem=dem)
    assert np.abs(ours["slope"][INSIDE] - slope).max() < 0.01
    turn = (ours["aspect"][INSIDE] - aspect + 180) % 360 - 180
    assert np.abs(turn[slope > 5]).max() < 0.01


@pytest.mark.parametrize(("ours", "band"), [("plan_curvature", 2), ("profile_curvature", 3)])
def test_curvatures_follow_saga_in_sign_and_size(data, ours, band):
    with rasterio.open(data / "ecuador/ta.tif") as dataset:
        saga, slope = dataset.read(band), dataset.read(1)
    found = factor_maps(dem=data / "ecuador/dem.tif")[0][ours]
    steep = slope > 15
    assert np.corrcoef(found[steep], saga[steep])[0, 1] > 0.8
    assert np.polyfit(saga[steep], found[steep], 1)[0] == pytest.approx(1, abs=0.25)


def centred(crs, lon, lat, linear):
    """A transform that puts the middle of a 41 × 41 grid at a place."""
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(lon, lat)
    return crs, Affine.translation(x, y) * linear * Affine.translation(-20.5, -20.5), lon, lat


GRIDS = {
    "metres": centred("EPSG:32633", 15, 45, Affine.scale(20, -20)),
    "non-square": centred("EPSG:32633", 15, 45, Affine.scale(10, -25)),
    "rotated": centred("EPSG:32633", 15, 45, Affine.rotation(30) * Affine.scale(20, -20)),
    "degrees": centred("EPSG:4326", 15, 60, Affine.scale(0.0003, -0.0003)),
    "web mercator": centred("EPSG:3857", 15, 60, Affine.scale(40, -40)),
    "feet": centred("EPSG:2229", -118, 34.5, Affine.scale(60, -60)),
    "sheared": centred("ESRI:54008", 60, 40, Affine.scale(20, -20)),
}


@pytest.mark.parametrize("name", GRIDS)
def test_a_quadratic_surface_gives_its_closed_forms_everywhere(name, tmp_path):
    crs, transform, lon, lat = GRIDS[name]
    rows, cols = np.indices((41, 41)) + 0.5
    local = Transformer.from_crs(crs, f"+proj=aeqd +lon_0={lon} +lat_0={lat} +datum=WGS84", always_xy=True)
    x, y = local.transform(*(transform * (cols, rows)))
    r, s, t = -4e-4, 1.5e-4, 3e-4
    p, q = 0.5 + r * x + s * y, -0.3 + s * x + t * y
    heights = 0.5 * x - 0.3 * y + r * x**2 / 2 + s * x * y + t * y**2 / 2
    heights[10:14, 20:25] = heights[30, 30] = np.nan
    stored = heights / FOOT if name == "feet" else heights
    dem = {
        "path": write_raster(tmp_path / "dem.tif", stored, transform, crs),
        "units": "us-ft" if name == "feet" else None,
    }
    maps, _ = factor_maps(dem=dem, all_land=True)

    known, squared = ~np.isnan(heights), p**2 + q**2
    profile = -(r * p**2 + 2 * s * p * q + t * q**2) / (squared * (1 + squared) ** 1.5)
    plan = -(r * q**2 - 2 * s * p * q + t * p**2) / squared**1.5
    assert maps["slope"][known] == pytest.approx(np.degrees(np.arctan(np.sqrt(squared)))[known], abs=0.02)
    assert maps["profile_curvature"][known] == pytest.approx(profile[known], abs=2e-6)
    assert maps["plan_curvature"][known] == pytest.approx(plan[known], rel=0.01, abs=5e-6)
    assert maps["elevation"][known] == pytest.approx(heights[known], abs=1e-3)
    if name != "sheared":  # There, grid north is far from true north.
        assert maps["aspect"][known] == pytest.approx(np.degrees(np.arctan2(-p, -q))[known] % 360, abs=0.05)
    assert all(np.isnan(values[~known]).all() for values in maps.values())


def test_position_index_and_relief_match_scipy_filters(tmp_path):
    heights = hills((60, 70))
    maps, _ = factor_maps(dem=write_raster(tmp_path / "dem.tif", heights))
    inside = np.s_[3:-3, 3:-3]
    others = (uniform_filter(heights.astype(float), 7) * 49 - heights) / 48
    assert maps["position_index"][inside] == pytest.approx((heights - others)[inside], abs=1e-3)
    assert maps["relief"][inside] == pytest.approx((maximum_filter(heights, 7) - minimum_filter(heights, 7))[inside])


def test_a_plane_has_no_position_index_at_its_edges_and_level_ground_no_aspect(tmp_path):
    cols = np.indices((40, 40))[1]
    heights = (np.maximum(cols, 20) * 10.5).astype(np.float32)
    maps, _ = factor_maps(dem=write_raster(tmp_path / "dem.tif", heights))
    assert not maps["position_index"][:, 25:].any()
    assert np.all(maps["aspect"][:, :18] == -1) and np.all(maps["aspect"][:, 22:] == 270)
    assert not maps["plan_curvature"][:, :18].any()


def test_flow_factors_in_a_straight_valley(tmp_path):
    rows, cols = np.indices((60, 41))
    heights = (100 + 15.0 * np.abs(cols - 20) - 0.3 * rows).astype(np.float32)
    maps, _ = factor_maps(
        dem=write_raster(tmp_path / "dem.tif", heights, TRANSFORM),
        terrain=["catchment_area", "wetness", "slope"],
        factors={"stream_distance": {"catchment_km2": 0.2}},
    )
    assert maps["catchment_area"][-1, 20] == pytest.approx(heights.size * CELL**2, rel=0.05)
    assert maps["stream_distance"][40] == pytest.approx(np.abs(cols[0] - 20) * CELL)
    expected = np.log(maps["catchment_area"] / CELL / np.tan(np.radians(maps["slope"])))
    assert maps["wetness"] == pytest.approx(expected, abs=1e-4)
