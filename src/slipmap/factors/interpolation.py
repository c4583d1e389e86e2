"""Values between measured points."""

import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import Delaunay, KDTree, QhullError

from slipmap.core.codes import Code
from slipmap.core.columns import Column, Values
from slipmap.core.compiled import Array, kernel
from slipmap.core.errors import InputError
from slipmap.core.grid import Cells, Grid
from slipmap.factors.base import InterpolationQuality
from slipmap.factors.kriging import fit_variogram, krige
from slipmap.factors.neighbours import nearest_points

_NEIGHBOURS = 16
_FEW_POINTS = 32
"""Up to this many points all take part in every estimate, which leaves no seams."""
_CHECKED_POINTS = 1000
_CELLS_AT_ONCE = 1 << 15
_FAR_SPACINGS = 3


class Interpolator:
    """A factor interpolated from points by "idw" (inverse squared distance), "linear", "kriging" or "nearest".

    `places` is (2, points) in map coordinates, all different. `known` is (1, points), or (2, points) for an
    interval. Cells farther than `reach` metres from every point get no value, as do those beyond a linear hull.
    """

    def __init__(
        self, column: Column, grid: Grid, places: Array, known: Array, method: str, reach: float = np.inf
    ) -> None:
        self.columns, self.method = (column,), method
        self._grid, self._known, self._reach = grid, np.ascontiguousarray(known, float), reach
        self._points = np.ascontiguousarray(grid.ground_points(*places).T)
        self._tree = KDTree(self._points)
        count = len(self._points)
        self._size = 1 if method == "nearest" else count if count <= _FEW_POINTS else _NEIGHBOURS
        if method == "kriging":
            self._variogram = fit_variogram(self._points, self._known[0], self._others(self._points, 4))
        if method == "linear":
            # The plane in which the points spread most is the ground, also where they are given on the globe.
            self._origin = self._points.mean(axis=0)
            self._plane = np.linalg.svd(self._points - self._origin, full_matrices=False)[2][:2]
            try:
                self._triangles = Delaunay(self._flattened(self._points))
            except QhullError:
                raise InputError(
                    f"The points of '{column.name}' lie on one line, so they cannot be interpolated linearly. "
                    'Set interpolation = "idw".',
                    Code.WRONG_GEOMETRY,
                    "interpolation",
                ) from None
            self._linear = LinearNDInterpolator(self._triangles, self._known.T)
            self._linear(np.zeros((1, 2)))  # SciPy finishes its set-up on first use, which threads must not share.

    def values(self, cells: Cells) -> Values:
        column = self.columns[0]
        if self.method == "idw" and self._size == len(self._points):
            places = self._grid.ground_centres(cells)
            values = _inverse_distance(places, np.ascontiguousarray(self._points.T), self._known)
        else:
            parts = np.array_split(cells.index, len(cells) // _CELLS_AT_ONCE + 1)
            values = np.hstack([self._at(Cells(cells.window, part)) for part in parts]).astype(np.float32)
        return {column.name: values if column.kind == "interval" else values[0]}

    def quality(self, places: Array) -> InterpolationQuality:
        """The leave-one-out error, and the share of some ground points (3, places) that are far from any sample."""
        checked = np.random.default_rng(0).permutation(len(self._points))[:_CHECKED_POINTS]
        truth, estimates = self._known[:, checked].mean(axis=0), self._left_out(checked).mean(axis=0)
        truth, estimates = truth[~np.isnan(estimates)], estimates[~np.isnan(estimates)]
        far = _FAR_SPACINGS * max(
            float(np.median(self._tree.query(self._points[checked], 2)[0][:, 1])), self._grid.cell_size / 2
        )
        facts: InterpolationQuality = {
            "factor": self.columns[0].name,
            "method": self.method,
            "points": len(self._points),
            "far_m": far,
            "share_far": float(np.mean(self._tree.query(places.T)[0] > far)),
        }
        if self.method == "kriging":
            facts["variogram"] = vars(self._variogram)
        if len(truth) == 0:
            return facts
        # "Blind" is the error of giving every point the mean, or the commonest class.
        if self.columns[0].kind == "categorical":
            commonest = np.unique(truth, return_counts=True)[1].max() / len(truth)
            return facts | {
                "measure": "share wrong",
                "error": np.mean(truth != estimates),
                "blind_error": 1 - commonest,
            }
        return facts | {
            "measure": "rmse",
            "error": np.sqrt(np.mean((truth - estimates) ** 2)),
            "blind_error": truth.std(),
        }

    def _at(self, cells: Cells) -> Array:
        places = np.ascontiguousarray(self._grid.ground_centres(cells).T)
        if self.method == "linear":
            return self._linear(self._flattened(places)).T
        neighbours = nearest_points(self._tree, cells, places, self._size)
        values = self._from_neighbours(places, neighbours)
        if self._reach < np.inf:
            nearest = np.linalg.norm(self._points[neighbours] - places[:, None], axis=2).min(axis=1)
            values[:, nearest > self._reach] = np.nan
        return values

    def _from_neighbours(self, places: Array, neighbours: Array) -> Array:
        if self.method == "nearest":
            return self._known[:, neighbours[:, 0]]
        if self.method == "kriging":
            return np.array([krige(places, neighbours, self._points, known, self._variogram) for known in self._known])
        return _inverse_distance_to_some(places, neighbours, self._points, self._known)

    def _left_out(self, checked: Array) -> Array:
        """Each checked point's estimate from all the others; NaN where it has none."""
        if self.method != "linear":
            return self._from_neighbours(self._points[checked], self._others(self._points[checked], self._size))
        # Removing a point changes only the triangles round it.
        starts, linked = self._triangles.vertex_neighbor_vertices
        flat, estimates = self._triangles.points, np.full((len(self._known), len(checked)), np.nan)
        for at, point in enumerate(checked):
            ring = linked[starts[point] : starts[point + 1]]
            if len(ring) > 2 and np.linalg.matrix_rank(flat[ring] - flat[ring[0]], 1e-6) == 2:
                estimates[:, at] = LinearNDInterpolator(flat[ring] - flat[point], self._known[:, ring].T)(0, 0)
        return estimates

    def _others(self, points: Array, count: int) -> Array:
        return self._tree.query(points, range(2, min(count + 1, len(self._points)) + 1))[1]

    def _flattened(self, points: Array) -> Array:
        return ((points - self._origin)[:, None, :] * self._plane).sum(axis=2)


@kernel
def _inverse_distance_to_some(places: Array, neighbours: Array, points: Array, known: Array) -> Array:
    """Each of the places (places, 3) has its own row of `neighbours`."""
    out = np.empty((len(known), len(places)))
    for place in range(len(places)):
        total = low = high = 0.0
        for point in neighbours[place]:
            squared = 0.0
            for axis in range(3):
                squared += (points[point, axis] - places[place, axis]) ** 2
            weight = 1 / (squared + 1e-12)
            total, low, high = total + weight, low + weight * known[0, point], high + weight * known[-1, point]
        out[0, place], out[-1, place] = low / total, high / total
    return out


@kernel
def _inverse_distance(places: Array, points: Array, known: Array) -> Array:
    out = np.empty((len(known), places.shape[1]), np.float32)
    for start in range(0, places.shape[1], 512):
        x, y, z = (
            places[0, start : start + 512],
            places[1, start : start + 512],
            places[2, start : start + 512],
        )
        total, low, high = np.zeros(len(x)), np.zeros(len(x)), np.zeros(len(x))
        for point in range(points.shape[1]):
            east, north, up = points[0, point], points[1, point], points[2, point]
            first, last = known[0, point], known[-1, point]
            for place in range(len(x)):
                weight = 1 / ((x[place] - east) ** 2 + (y[place] - north) ** 2 + (z[place] - up) ** 2 + 1e-12)
                total[place] += weight
                low[place] += weight * first
                high[place] += weight * last
        for place in range(len(x)):
            out[0, start + place], out[-1, start + place] = (
                low[place] / total[place],
                high[place] / total[place],
            )
    return out
