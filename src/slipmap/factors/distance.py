"""Ground distance to the nearest feature, whether it lies on the map or off it."""

import numpy as np

from slipmap.core.columns import Column, Values
from slipmap.core.compiled import Array, inlined, kernel
from slipmap.core.diagnostics import report_unused
from slipmap.core.grid import Cells, Grid
from slipmap.factors.points import FARTHEST_METRES
from slipmap.factors.spec import FactorContext, LayerSpec
from slipmap.io.crs import off_the_map
from slipmap.io.formats import format_of
from slipmap.io.raster.stored import Holds
from slipmap.io.vector.geometry import Runs, edges, single_parts
from slipmap.study.factors import Factor

_LEAF = 8


class Distance:
    """Metres to the nearest of some straight edges, less `margin`; 0 in the cells of `inside`.

    `starts` and `ends` are (2, edges) in map coordinates.
    """

    def __init__(
        self, name: str, grid: Grid, starts: Array, ends: Array, inside: Runs | None = None, margin: float = 0.0
    ) -> None:
        self.columns = (Column(name, units="m", quantity="distance"),)
        self._grid, self._inside, self._margin = grid, inside, np.float32(margin)
        segments = np.vstack([grid.ground_points(*starts), grid.ground_points(*ends)]).T
        self._segments, self._boxes = _tree(segments[np.isfinite(segments).all(axis=1)])

    def values(self, cells: Cells) -> Values:
        metres = np.maximum(self.metres_from(self._grid.ground_centres(cells)) - self._margin, 0)
        if self._inside:
            metres[self._inside.owners_at(cells) >= 0] = 0
        return {self.columns[0].name: metres}

    def metres_from(self, ground_points: Array) -> Array:
        return _nearest(ground_points, self._segments, self._boxes)


def _tree(segments: Array) -> tuple[Array, Array]:
    """Segments along a Z-order curve, and a binary tree of boxes: node n has the children 2n and 2n + 1."""
    middles = segments[:, :3] + segments[:, 3:]
    steps = ((middles - middles.min(axis=0)) / (np.ptp(middles, axis=0).max() + 1) * 2**20).astype(np.int64)
    keys = sum((((steps >> bit) & 1) @ [1, 2, 4]) << (3 * bit) for bit in range(20))
    leaves = 1 << (-(-len(segments) // _LEAF) - 1).bit_length()
    segments = np.ascontiguousarray(segments[np.argsort(keys, kind="stable")])
    boxes = np.tile([np.inf] * 3 + [-np.inf] * 3, (2 * leaves, 1))
    firsts = np.arange(0, len(segments), _LEAF)
    boxes[leaves + firsts // _LEAF, :3] = np.minimum.reduceat(np.minimum(segments[:, :3], segments[:, 3:]), firsts)
    boxes[leaves + firsts // _LEAF, 3:] = np.maximum.reduceat(np.maximum(segments[:, :3], segments[:, 3:]), firsts)
    while (leaves := leaves // 2) > 0:
        children = boxes[2 * leaves : 4 * leaves].reshape(leaves, 2, 6)
        boxes[leaves : 2 * leaves] = np.hstack([children[:, :, :3].min(axis=1), children[:, :, 3:].max(axis=1)])
    return segments, boxes


@inlined
def _squared_to_segment(x: float, y: float, z: float, segments: Array, at: int) -> float:
    x, y, z = x - segments[at, 0], y - segments[at, 1], z - segments[at, 2]
    dx, dy, dz = (
        segments[at, 3] - segments[at, 0],
        segments[at, 4] - segments[at, 1],
        segments[at, 5] - segments[at, 2],
    )
    along = min(max((x * dx + y * dy + z * dz) / (dx * dx + dy * dy + dz * dz + 1e-30), 0.0), 1.0)
    return (x - along * dx) ** 2 + (y - along * dy) ** 2 + (z - along * dz) ** 2


@inlined
def _squared_to_box(x: float, y: float, z: float, boxes: Array, at: int) -> float:
    return (
        max(boxes[at, 0] - x, x - boxes[at, 3], 0.0) ** 2
        + max(boxes[at, 1] - y, y - boxes[at, 4], 0.0) ** 2
        + max(boxes[at, 2] - z, z - boxes[at, 5], 0.0) ** 2
    )


@kernel
def _nearest(points: Array, segments: Array, boxes: Array) -> Array:
    out = np.empty(points.shape[1], np.float32)
    leaves, pending, best = len(boxes) // 2, np.empty(128, np.int64), 0
    for point in range(len(out)):
        x, y, z = points[0, point], points[1, point], points[2, point]
        # The last point's nearest segment is nearly this one's, which rules out most of the tree.
        least = _squared_to_segment(x, y, z, segments, best)
        pending[0], depth = 1, 1
        while depth:
            depth -= 1
            node = pending[depth]
            if not _squared_to_box(x, y, z, boxes, node) <= least + 1e-6:
                continue
            if node < leaves:
                second_first = _squared_to_box(x, y, z, boxes, 2 * node + 1) < _squared_to_box(x, y, z, boxes, 2 * node)
                pending[depth], pending[depth + 1] = 2 * node + 1 - second_first, 2 * node + second_first
                depth += 2
                continue
            for segment in range((node - leaves) * _LEAF, min((node - leaves + 1) * _LEAF, len(segments))):
                squared = _squared_to_segment(x, y, z, segments, segment)
                if squared < least:
                    least, best = squared, segment
        out[point] = np.sqrt(least)
    return out


def _open(name: str, factor: Factor, context: FactorContext) -> Distance:
    (layer,), grid, inside = factor.layers, context.grid, None
    if format_of(layer) == "raster":
        starts = ends = np.array(context.reader.raster(layer, Holds.MARKS).marked_points()[:2])
    else:
        features = context.reader.features(layer, name)
        if layer.field and features.field:
            report_unused(f"factors.{name}.field", "the distance is to all of the layer's features")
        starts, ends, _ = edges(single_parts(features.geometries)[0])
        inside = Runs.covering(features.geometries, grid)
    if np.isfinite(grid.ground_points(*starts)).all(axis=0).any():
        distance = Distance(name, grid, starts, ends, inside, (factor.width or 0.0) / 2)
        probes = grid.ground_points(*grid.to_map(*grid.probes(33)))
        if inside or np.any(distance.metres_from(probes) < FARTHEST_METRES):
            return distance
    raise off_the_map(layer.name, starts[0], starts[1], grid)


DISTANCE = LayerSpec(_open, ("width",), bounds_the_map=False)
