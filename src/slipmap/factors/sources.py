"""Where the landslides that pass a cell come from."""

import numpy as np

from slipmap.core.compiled import Array, kernel
from slipmap.factors.runout import LEAST_SHARE, Paths

_WALKS = 11
_GOLDEN = (5**0.5 - 1) / 2
"""Steps of this size fill 0 to 1 evenly, so they serve in place of random draws."""


def trace_sources(
    paths: Paths, cells: Array, scores: Array, flux: Array, angles: Array, walk_count: int = _WALKS
) -> Array:
    """Return (cells, walks): sources of some landslides that pass each cell of the flattened window, or -1.

    `scores` and `flux` are what starts in each cell of the window and what enters it, or NaN where that is not known.
    """
    heights, surface, order, offsets, lengths = paths.graph
    gradients = np.tan(np.radians(angles)).astype(np.float32)
    steps = _steps_down(heights, surface, order, offsets, lengths, gradients[0])
    return _trace_back(
        heights, surface, offsets, lengths, steps, scores.ravel(), flux.ravel(), gradients, cells, walk_count
    )


def sources_of(paths: Paths, cells: Array, scores: Array, flux: Array, angles: Array) -> Array:
    """Return, for each of `cells`, the one of its `trace_sources` that is nearest to all the others, or -1."""
    sources = trace_sources(paths, cells, scores, flux, angles)
    rows, cols = np.divmod(sources, paths.surface.shape[1])
    distances = np.where(sources < 0, np.inf, 0)
    for walk in range(_WALKS):
        distances += np.hypot(rows - rows[:, [walk]], cols - cols[:, [walk]]) * (sources[:, [walk]] >= 0)
    return sources[np.arange(len(sources)), distances.argmin(axis=1)]


@kernel
def _steps_down(heights: Array, surface: Array, order: Array, offsets: Array, lengths: Array, least: float) -> Array:
    """Each cell's steepest gradient, the sum of all, and the most energy that reaches it at the `least` gradient."""
    steps, falls, zero = np.zeros((len(surface), 3), np.float32), np.empty(8, np.float32), np.float32(0)
    for cell in order:
        row, steepest, total = np.uint32(cell) // np.uint32(offsets[1]), zero, zero
        for side in range(8):
            fall = (surface[cell] - surface[cell + offsets[side]]) / lengths[row, side]
            falls[side] = fall if fall > 0 else zero
            steepest, total = max(steepest, falls[side]), total + falls[side]
        steps[cell, 0], steps[cell, 1], per_metre = steepest, total, least / steepest
        for side in range(8):
            other = cell + offsets[side]
            left = steps[cell, 2] + heights[cell] - heights[other] - per_metre * (surface[cell] - surface[other])
            if (falls[side] > LEAST_SHARE * steepest) & (left > steps[other, 2]):
                steps[other, 2] = left
    return steps


@kernel
def _trace_back(
    heights: Array,
    surface: Array,
    offsets: Array,
    lengths: Array,
    steps: Array,
    scores: Array,
    flux: Array,
    gradients: Array,
    cells: Array,
    walk_count: int,
) -> Array:
    """Follows some landslides back to where they start.

    At each step, a landslide came from a neighbour, or started there, in proportion to how many have the energy that is
    still needed to get all the way.
    """
    found, needed = np.full((len(cells), walk_count), -1), np.empty(len(gradients), np.float32)
    summed, width, zero = np.empty(16), offsets[1], np.float32(0)
    for place in range(len(cells)):
        for walk in range(walk_count):
            cell, needed[:], draw, choice = cells[place], 0, (walk + 0.5) / walk_count, 0
            while choice % 2 == 0:
                total, row = 0.0, np.uint32(cell) // np.uint32(width)
                for side in range(8):
                    above, passing, starting = cell + offsets[side], zero, zero
                    fall = surface[above] - surface[cell]
                    if fall > LEAST_SHARE * steps[above, 0] * lengths[row, side]:
                        metres, drop = fall / steps[above, 0], heights[above] - heights[cell]
                        share, able = fall / (lengths[row, side] * steps[above, 1]), 0
                        for at in range(len(gradients)):
                            able += needed[at] + gradients[at] * metres < drop
                        lack = max(needed[0] + gradients[0] * metres - drop, zero) / (steps[above, 2] + 1e-9)
                        is_known = not np.isnan(scores[above])
                        passing = share * max(1 - lack, 0) ** 3 * (flux[above] + 1e-9 if is_known else 10)
                        starting = share * able / len(gradients) * (scores[above] if is_known else 1)
                    summed[2 * side], summed[2 * side + 1] = total + passing, total + passing + starting
                    total = summed[2 * side + 1]
                if not total > 0:
                    break
                choice = 0
                while summed[choice] <= draw * total:
                    choice += 1
                above, draw = cell + offsets[choice // 2], (draw * walk_count * 1.37 + _GOLDEN) % 1
                metres, drop = (surface[above] - surface[cell]) / steps[above, 0], heights[above] - heights[cell]
                for at in range(len(gradients)):
                    needed[at] = max(needed[at] + gradients[at] * metres - drop, zero)
                cell = above
            if choice % 2:
                found[place, walk] = cell
    return found
