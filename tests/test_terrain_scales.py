"""Terrain at several scales, against closed forms and SciPy."""

import pickle

import numpy as np
import pytest
from affine import Affine
from scipy import ndimage

from areas import opened
from landscapes import CRS, NORTH, WEST, factor_maps, hills, quiet_study
from slipmap import check, load_study, map_susceptibility
from slipmap.core.grid import Cells

SCALES = ["roughness", "broad_roughness", "convexity", "slope_contrast", "broad_position", "aspect_alignment"]


def surface(height_at, metres, cell):
    north, east = (np.indices((round(metres / cell),) * 2) + 0.5) * cell
    return height_at(east, -north).astype(np.float32), Affine(cell, 0, WEST, 0, -cell, NORTH), CRS


def scales_of(dem):
    return factor_maps(dem=dem, terrain=SCALES)[0]


@pytest.mark.parametrize("cell", [2, 10, 30, 90])
def test_a_plane_has_no_texture_and_no_position_even_at_edges_and_holes(cell):
    dem = surface(lambda east, north: 1000 + 0.3 * east + 0.4 * north, 1400, cell)
    dem[0][5:8, 6:9] = np.nan
    found = {name: one[~np.isnan(dem[0])] for name, one in scales_of(dem).items()}
    assert all(np.abs(found[name]).max() < 1e-5 for name in SCALES[:3])
    assert np.abs(found["slope_contrast"]).max() < 1e-3 and np.abs(found["broad_position"]).max() < 0.1
    assert found["aspect_alignment"] == pytest.approx(0.5 / 0.52, abs=1e-3)


def test_the_same_ground_gives_the_same_values_at_any_cell_size():
    """Ridges 900 m apart and 50 m high: a Gaussian window damps a wave by exp(-(k sigma)^2 / 2)."""
    wave = 2 * np.pi / 900
    for cell in (2, 10, 30, 75):
        found = scales_of(
            surface(lambda east, north: 900 + 50 * np.cos(wave * (east - 1650)) + 0.2 * north, 3300, cell)
        )
        crest = (round(1650 / cell),) * 2
        assert found["roughness"][crest] == pytest.approx(50 * wave**2, rel=0.12)
        assert found["broad_position"][crest] == pytest.approx(50 * (1 - np.exp(-((wave * 300) ** 2) / 2)), rel=0.12)
        flank = crest[0], round(1875 / cell)
        assert (
            found["convexity"][crest] > 0 < found["slope_contrast"][flank] and found["aspect_alignment"][flank] < 0.75
        )


def test_roughness_is_scipys_smoothed_laplacian():
    heights = hills((60, 70)).astype(float)
    expected = ndimage.gaussian_filter(np.abs(ndimage.laplace(heights)) / 100, 1.5, radius=3)
    found = scales_of((heights, Affine(10, 0, WEST, 0, -10, NORTH), CRS))["roughness"]
    assert found[5:-5, 5:-5] == pytest.approx(expected[5:-5, 5:-5], rel=1e-3)


@pytest.mark.parametrize("transform", [Affine(3, 0, WEST, 0, -3, NORTH), Affine(4e-4, 0, 15, 0, -4e-4, 60)])
def test_values_do_not_depend_on_the_tile_and_survive_pickling(transform):
    heights = hills((290, 270)) / 10
    heights[40:55, 100:130] = np.nan
    with opened(quiet_study(dem=(heights, transform, CRS if transform.a > 1 else 4326), terrain=SCALES)) as inputs:
        source, window = inputs.source, inputs.grid.window
        whole, copy = source.values(Cells.filling(window)), pickle.loads(pickle.dumps(source))
        for tile in window.split(97, 61):
            for name, part in copy.values(Cells.filling(tile)).items():
                assert np.array_equal(part, whole[name].reshape(window.shape)[tile.slices].ravel(), equal_nan=True)


def test_they_come_with_landslides_but_not_to_a_clustering_or_a_stored_list(land, tmp_path):
    def names(study):
        return [one["factor"] for one in check(study).found["factors"]]

    study = land.study(factors={})
    assert names(study)[7:] == SCALES
    for changes in ({"inventory": None}, {"model": {"method": "ocure"}}, {"model": {"preset": "ocure-pam"}}):
        assert not set(names(study.with_changes(**changes))) & set(SCALES)
    map_susceptibility(study.with_changes(terrain=["slope", "relief"]), tmp_path / "out")
    assert names(load_study(tmp_path / "out/study.toml")) == ["slope", "relief"]
