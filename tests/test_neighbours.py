import numpy as np
import pytest
from scipy.spatial import KDTree

from slipmap.core.grid import Cells, Window
from slipmap.factors.neighbours import nearest_points

RNG = np.random.default_rng(0)
POINTS = {
    "few": RNG.uniform(0, 100, (20, 2)),
    "sparse": RNG.uniform(-200, 300, (300, 2)),
    "denser than the cells": RNG.uniform(0, 100, (30_000, 2)),
    "on survey lines": np.c_[RNG.uniform(0, 100, 2000), RNG.integers(4, size=2000) * 30.0],
    "on a lattice, with ties": np.indices((20, 20)).reshape(2, -1).T * 6 + 0.5,
}


@pytest.mark.parametrize("count", [1, 16])
@pytest.mark.parametrize("share", [1, 0.02])
@pytest.mark.parametrize("layout", POINTS)
def test_the_nearest_points_are_those_of_a_search_for_each_cell(layout, share, count):
    cells = Cells(Window(3, 5, 70, 91), np.flatnonzero(np.random.default_rng(1).random(70 * 91) < share))
    places = np.c_[cells.cols + 0.5, cells.rows + 0.5, np.zeros(len(cells))]
    tree = KDTree(np.pad(POINTS[layout], [(0, 0), (0, 1)]))
    expected = np.sort(tree.query(places, range(1, count + 1))[1], axis=1)
    assert np.array_equal(nearest_points(tree, cells, places, count), expected)


def test_no_cells_have_no_neighbours():
    none = Cells(Window(0, 0, 4, 4), np.empty(0, np.int64))
    assert nearest_points(KDTree(np.eye(3)), none, np.empty((0, 3)), 2).shape == (0, 2)
