"""The worst cell within a distance of each point of some lines, exactly."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slipmap.core.compiled import Array, inlined, kernel
from slipmap.core.grid import Window
from slipmap.core.tasks import Mapper
from slipmap.io.vector.geometry import counting_up
from slipmap.products.rasters import CAUTION, LEVEL, TILE, MapRasters, Worst, grouped, is_worse, safety_at

CORRIDOR_LEAVES_THE_MAP = 8
"""One more flag beside those of the caution raster."""
_LONGEST_SEGMENT = 8
"""In cells."""


@dataclass(frozen=True, eq=False)
class Pieces:
    """Parts of straight edges, in order, along each of which the worst cells stay the same."""

    edges: Array
    ends: Array
    """Where each ends, from 0 to 1 along its edge."""
    is_on_grid: Array
    worst: Worst


def along_edges(starts: Array, ends: Array, radius: float, rasters: MapRasters, mapper: Mapper) -> Pieces:
    """`starts` and `ends` are (2, edges) positions on the grid, or NaN. `radius` is in metres."""
    grid, margin = rasters.grid, 4 * radius / rasters.grid.cell_size  # Cells need not be square.
    size = np.array(grid.shape)[:, None] + margin
    is_near = ((np.maximum(starts, ends) >= -margin) & (np.minimum(starts, ends) <= size)).all(axis=0)
    counts = np.where(is_near, np.hypot(*(ends - starts)) // _LONGEST_SEGMENT + 1, 1).astype(np.int64)
    edge, step = np.repeat(np.arange(len(counts)), counts), counting_up(counts)
    first, last = (starts[:, edge] + (ends - starts)[:, edge] * (step + by) / counts[edge] for by in (0, 1))
    is_near = ((np.maximum(first, last) >= -margin) & (np.minimum(first, last) <= size)).all(axis=0)

    near, far = np.flatnonzero(is_near), np.flatnonzero(~is_near)
    # These tiles straddle the files' blocks, so that a tile with its margins unpacks few more than its own.
    rows, cols = ((first[:, near] + TILE // 2) // (2 * TILE)).astype(np.int64)
    tiles = [near[one] for one in grouped(rows * (grid.shape[1] + 2) + cols)]
    found = [(far, np.ones(len(far)), np.zeros(len(far), bool), Worst.none(len(far)))]
    found += mapper(partial(_in_tile, np.vstack([first, last]), radius, rasters), tiles)
    segment, until, is_on_grid = (np.concatenate([one[at] for one in found]) for at in range(3))
    order = np.argsort(segment, kind="stable")
    segment, worst = segment[order], Worst.joined([one[3] for one in found])[order]
    return Pieces(edge[segment], (step[segment] + until[order]) / counts[edge[segment]], is_on_grid[order], worst)


def _in_tile(segments: Array, radius: float, rasters: MapRasters, chosen: Array) -> tuple[Array, Array, Array, Worst]:
    grid, positions = rasters.grid, segments[:, chosen].reshape(2, 2, -1)
    a, b, d, e = grid.ground_steps(*np.clip(positions.mean(axis=0), 0, np.array(grid.shape)[:, None]))
    metres = np.array([np.hypot(b, e), np.hypot(a, d)])
    margins = radius / metres.min(axis=1) + 2
    top, left = np.floor(positions.min(axis=(0, 2)) - margins).astype(int).tolist()
    bottom, right = np.ceil(positions.max(axis=(0, 2)) + margins).astype(int).tolist()
    window = Window(top, left, bottom - top, right - left)
    block, within = rasters.read(window), np.ascontiguousarray(positions - np.array([[top], [left]]))
    pieces = np.array(_follow(block.reshape(len(block), -1), window.width, within, metres, radius))
    segment, under, *cells, flags = pieces[:, 1:-1].T.astype(np.int64)
    rows, cols = np.divmod(under, window.width)
    worst = Worst.among(block, window, grid, np.array(cells), flags.astype(np.uint8), pieces[:, -1])
    return chosen[segment], pieces[:, 0], grid.window.holds(rows + top, cols + left), worst


@kernel
def _follow(values: Array, width: int, positions: Array, metres: Array, radius: float) -> list[tuple[float, ...]]:
    """Each piece's end, its segment, the cell under it, its two worst cells, its flags and its least safety."""
    pieces: list[tuple[float, ...]] = [(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0) for _ in range(0)]
    for segment in range(positions.shape[2]):
        row, col, down, across = (
            positions[0, 0, segment],
            positions[0, 1, segment],
            metres[0, segment],
            metres[1, segment],
        )
        fall, run = positions[1, 0, segment] - row, positions[1, 1, segment] - col
        spans, cuts = [(0.0, 0.0, 0) for _ in range(0)], [0.0, 1.0]
        whole = -1, -1, 0, np.inf  # Among the cells that are near all of the segment.
        for i in range(int(row + min(fall, 0) - radius / down), int(row + max(fall, 0) + radius / down) + 1):
            for j in range(int(col + min(run, 0) - radius / across), int(col + max(run, 0) + radius / across) + 1):
                x, y, cell = (col - j) * across, (row - i) * down, i * width + j
                first, last = _while_near(x, y, run * across, fall * down, across, down, radius)
                if first <= 0 and last >= 1:
                    whole = _with_cell(values, cell, *whole)
                elif min(last, 1) - max(first, 0) > 1e-9:
                    spans.append((max(first, 0), min(last, 1), cell))
        spans = [one for one in spans if _with_cell(values, one[2], *whole) != whole]
        for first, last, _ in spans:
            cuts.extend((first, last))
        for origin, change in ((row, fall), (col, run)):
            for line in range(int(origin + min(change, 0)) + 1, int(np.ceil(origin + max(change, 0)))):
                cuts.append((line - origin) / change)
        cuts.sort()
        for at in range(1, len(cuts)):
            if cuts[at] - cuts[at - 1] > 1e-9:
                middle = (cuts[at - 1] + cuts[at]) / 2
                under = int(row + middle * fall) * width + int(col + middle * run)
                found = _with_cell(values, under, *whole)
                for first, last, cell in spans:
                    if first < middle < last:
                        found = _with_cell(values, cell, *found)
                pieces.append(
                    (cuts[at], 1.0 * segment, 1.0 * under, 1.0 * found[0], 1.0 * found[1], 1.0 * found[2], found[3])
                )
    return pieces


@kernel
def _with_cell(
    values: Array, cell: int, start: int, reach: int, flags: int, safety: float
) -> tuple[int, int, int, float]:
    if not values[LEVEL, cell] > 0:
        return start, reach, flags | CORRIDOR_LEAVES_THE_MAP, safety
    start = cell if is_worse(values, 0, cell, start) else start
    reach = cell if is_worse(values, 1, cell, reach) else reach
    return start, reach, flags | int(values[CAUTION, cell]), min(safety, safety_at(values, cell))


@kernel
def _while_near(
    x: float, y: float, dx: float, dy: float, across: float, down: float, radius: float
) -> tuple[float, float]:
    """From and until which t the point (x, y) + t (dx, dy) is within `radius` of the cell (0, 0) to (across, down).

    That ground is two rectangles and a disc at each corner. It is convex, so the point enters and leaves it once.
    """
    first, last, speed = np.inf, -np.inf, dx * dx + dy * dy
    if radius == 0:
        return first, last
    for wider, taller in ((radius, 0.0), (0.0, radius)):
        (x0, x1), (y0, y1) = (
            _while_between(x, dx, -wider, across + wider),
            _while_between(y, dy, -taller, down + taller),
        )
        if max(x0, y0) < min(x1, y1):
            first, last = min(first, max(x0, y0)), max(last, min(x1, y1))
    for corner in range(4):
        u, v = x - across * (corner % 2), y - down * (corner // 2)
        nearest, spare = -(u * dx + v * dy) / speed, (radius * radius - (u * dy - v * dx) ** 2 / speed) / speed
        if spare > 0:
            first, last = min(first, nearest - np.sqrt(spare)), max(last, nearest + np.sqrt(spare))
    return first, last


@inlined
def _while_between(at: float, change: float, low: float, high: float) -> tuple[float, float]:
    if change == 0:
        return (-np.inf, np.inf) if low < at < high else (np.inf, -np.inf)
    return min((low - at) / change, (high - at) / change), max((low - at) / change, (high - at) / change)
