"""Flow routing, against SciPy, closed forms and real data."""

from dataclasses import replace

import numpy as np
import pytest
import rasterio
from affine import Affine
from scipy import ndimage

from landscapes import CELL, CRS, TRANSFORM, factor_maps, hills, quiet_study
from slipmap import map_susceptibility, predict
from slipmap.factors.routing import fill_pits, from_the_top


def routed(heights, *names, transform=TRANSFORM, crs=CRS):
    return factor_maps(dem={"path": (heights.astype(np.float32), transform, crs), "units": "m"}, terrain=names)[0]


@pytest.mark.parametrize("seed", range(10))
def test_filling_is_a_reconstruction_by_erosion_and_leaves_a_way_down_from_every_cell(seed):
    rng = np.random.default_rng(seed)
    heights = np.pad(rng.integers(-3, 12, rng.integers(2, 25, 2)).astype(np.float32), 1, constant_values=np.nan)
    floor, is_ground = np.nan_to_num(heights, nan=-99), ~np.isnan(heights)
    expected = np.where(is_ground, 99, floor)
    for _ in range(heights.size):
        expected = np.maximum(ndimage.minimum_filter(expected, 3), floor)
    fill_pits(filled := heights.copy())
    order = from_the_top(filled)
    assert filled[is_ground] == pytest.approx(expected[is_ground], abs=0.01)
    assert np.all((ndimage.minimum_filter(np.nan_to_num(filled, nan=-99), 3) < filled)[is_ground])
    assert sorted(order) == np.flatnonzero(is_ground).tolist()
    turn = np.full(heights.shape, -1)
    turn.ravel()[order] = np.arange(len(order))
    for shift in ((0, 1), (1, 0), (1, 1), (1, -1), (0, -1), (-1, 0), (-1, -1), (-1, 1)):
        is_higher = np.roll(filled, shift, (0, 1)) > filled
        assert np.all(np.roll(turn, shift, (0, 1))[is_higher] < turn[is_higher])


def test_water_takes_the_steepest_way_and_not_the_lowest_neighbour():
    rows, cols = np.indices((40, 30))
    found = routed(900 - 10.0 * rows - 2.0 * cols, "catchment_area")["catchment_area"]
    assert found[:-1, :-1] == pytest.approx((rows + 1)[:-1, :-1] * CELL**2)


def test_spread_catchment_on_a_cone_is_the_closed_form():
    radius = np.hypot(*np.indices((121, 121)) - 60) * CELL
    found = routed(2000 - 0.5 * radius, "spread_catchment_area")["spread_catchment_area"]
    ring = (radius > 900) & (radius < 1500)
    per_metre = found[ring] / CELL / (radius[ring] / 2)
    assert per_metre.mean() == pytest.approx(1, abs=0.1) and per_metre.std() < 0.05


def test_hillslope_position_rises_evenly_from_the_stream_to_the_ridge():
    rows, cols = np.indices((200, 41))
    found = routed(500 + 15.0 * np.abs(cols - 20) - 0.3 * rows, "hillslope_position")["hillslope_position"]
    assert found[100] == pytest.approx(np.abs(cols[0] - 20) / 20, abs=0.03)


def test_in_degrees_it_goes_by_the_ground():
    """At 60 degrees north a cell is half as wide as it is tall, so water runs along the rows and not to the corner."""
    rows, cols = np.indices((30, 30))
    found = routed(
        900 - 9.0 * cols - 4.0 * rows, "catchment_area", transform=Affine(1e-3, 0, 10, 0, -1e-3, 60), crs=4326
    )
    assert found["catchment_area"][10, 20] == pytest.approx(21 * 55.8 * 111.4, rel=0.01)


def test_holes_in_a_real_river_do_not_cut_its_catchment(data):
    with rasterio.open(data / "balakot/AW3D30.tif") as dataset:
        heights, where = dataset.read(1).astype(np.float32), {"transform": dataset.transform, "crs": dataset.crs}
    whole = routed(heights, "catchment_area", **where)["catchment_area"]
    outlet, river = np.unravel_index(whole.argmax(), whole.shape), np.argwhere(whole[20:-20, 20:-20] > 1e8) + 20
    for size, (row, col) in enumerate(river[:: len(river) // 5], 1):
        heights[row : row + size, col : col + size] = np.nan
    holed = routed(heights, "catchment_area", **where)["catchment_area"]
    assert holed[outlet] == pytest.approx(whole[outlet], rel=0.01) and np.array_equal(
        np.isnan(holed), np.isnan(heights)
    )


def test_a_model_from_the_earlier_routing_says_that_its_scores_differ():
    study = quiet_study(dem=(hills((40, 40)), TRANSFORM, CRS), factors={"wetness": {"effect": "increases"}})
    result = map_susceptibility(study)
    earlier = replace(result, model=replace(result.model, routing=1))
    said = [any("flow routing" in one for one in predict(saved, study).warnings) for saved in (result, earlier)]
    assert said == [False, True]


def test_a_map_says_what_memory_flow_needs_before_it_samples():
    steps = []
    study = quiet_study(dem=(hills((40, 40)), TRANSFORM, CRS), factors={"wetness": {}})
    map_susceptibility(study, progress=lambda step, done, total: steps.append(step))
    assert "GB of memory" in " ".join(steps[: steps.index("Sampling the factors")])
