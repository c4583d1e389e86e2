"""Finds the ground that landslides could reach from slopes beyond the DEM's edge."""

from typing import NamedTuple

import numpy as np

from slipmap.core.compiled import Array, kernel
from slipmap.core.grid import Window
from slipmap.factors.runout import LEAST_SHARE, Paths

_ENTRY_ENERGY_METRES = 100.0
_BASELINE_METRES = 75.0
_GENTLE_GRADIENT = 0.2
"""Under this, unseen hillsides may lead a landslide in any direction."""
_MAX_RISE = 0.1
"""The gradient that a landslide may climb on gentle ground, which allows for noise and for the tilt of the paths."""
_MAX_SHORE_METRES, _MAX_COAST_METRES = 8.0, 40.0
"""The height of a shore; and of any edge of a DEM that is mostly bounded by shores, as at a quay or a cliff."""
_MIN_DIVIDE_LENGTH = 250
"""In cell sides."""
_MAX_OUTFLOW_SHARE = 0.16
"""Of a divide, at which the ground falls outward. A ridge that itself descends accounts for some."""
_MAX_RIDGE_RATIO = 0.7
"""Of the gradient over the last cell to that over the baseline. It is about 1 where an outline cuts across slopes."""


class _Edges(NamedTuple):
    """One entry for each side of a cell that has no ground beyond it. Gradients are positive if they rise outward."""

    cells: Array
    inner_cells: Array
    """Their neighbours, away from the edge."""
    gradients: Array
    """Over the last cell."""
    inner_gradients: Array
    """Over the last _BASELINE_METRES."""
    is_on_grid: Array
    """Whether no data lies beyond, and not the raster's border."""


def find_exposed_cells(paths: Paths, angle: float, grid_window: Window) -> Array:
    """Return a mask of the cells that a landslide with this reach `angle` could enter from beyond the DEM.

    `grid_window` is the raster's extent in the cells of `paths`.
    """
    heights, surface, _, offsets, lengths = paths.graph
    edges = _measure_edges(paths, grid_window)
    if _is_catchment(edges):
        return np.zeros(paths.surface.shape, bool)
    # The sea is no data at the foot of the ground, or two cells down a steep coast.
    drops = -2 * np.minimum(edges.inner_gradients, 0) * lengths[len(lengths) // 2, 0]
    edge_heights = np.abs(heights[edges.cells])
    is_shore = edges.is_on_grid & (edge_heights < _MAX_SHORE_METRES + drops) & (edges.inner_gradients < _MAX_RISE)
    if is_shore.sum() > edges.is_on_grid.sum() / 2:
        is_shore = edges.is_on_grid & (edge_heights < _MAX_COAST_METRES + 3 * drops)
    # Where the ground falls outward these lead nowhere, but their own slopes and paths depend on unseen cells.
    seeds = np.union1d(edges.cells[~is_shore], edges.inner_cells[~is_shore])
    seeds = seeds[~np.isnan(heights[seeds])]
    energies = _spread_energy(heights, surface, offsets, lengths, seeds, np.float32(np.tan(np.radians(angle))))
    return (energies > 0).reshape(paths.surface.shape)


def _measure_edges(paths: Paths, grid_window: Window) -> _Edges:
    heights, _, _, offsets, lengths = paths.graph
    is_gap = np.pad(np.isnan(heights).reshape(paths.surface.shape)[1:-1, 1:-1], 1).ravel()  # The rim is no edge.
    gaps, parts = np.flatnonzero(is_gap), []
    for side in range(4):
        inward, metres = offsets[side], lengths[len(lengths) // 2, side]
        cells = gaps[~np.isnan(heights[gaps + inward])] + inward
        inner, steps = cells.copy(), np.zeros(len(cells))
        for _ in range(max(round(_BASELINE_METRES / metres), 2)):
            has_next = ~np.isnan(heights[inner + inward])
            inner, steps = inner + inward * has_next, steps + has_next
        parts.append(
            (
                cells,
                cells + inward,
                np.nan_to_num(heights[cells] - heights[cells + inward]) / metres,
                (heights[cells] - heights[inner]) / (np.maximum(steps, 1) * metres),
                grid_window.holds(*np.divmod(cells - inward, offsets[1])),
            )
        )
    return _Edges(*map(np.concatenate, zip(*parts)))


def _is_catchment(edges: _Edges) -> bool:
    """Return whether the ground rises to nearly all of a clipped outline, and levels off there as at a ridge."""
    if len(edges.cells) < _MIN_DIVIDE_LENGTH or edges.is_on_grid.mean() < 0.75:
        return False
    mean_rise = edges.inner_gradients.mean()
    outflow_share = np.mean(edges.inner_gradients < -_MAX_RISE)
    return bool(
        mean_rise > _MAX_RISE
        and outflow_share < _MAX_OUTFLOW_SHARE
        and edges.gradients.mean() < _MAX_RIDGE_RATIO * mean_rise
    )


@kernel
def _spread_energy(
    heights: Array, surface: Array, offsets: Array, lengths: Array, seeds: Array, tangent: float
) -> Array:
    """Return each cell's greatest energy, from landslides that enter at `seeds`."""
    energies, is_queued = np.zeros(len(heights), np.float32), np.zeros(len(heights), np.bool_)
    queue, head, count = np.empty(len(heights), np.int32), 0, len(seeds)
    for index in range(count):
        queue[index], energies[seeds[index]], is_queued[seeds[index]] = seeds[index], _ENTRY_ENERGY_METRES, True
    while count:
        cell, head, count = queue[head], (head + 1) % len(queue), count - 1
        row, steepest, is_queued[cell] = cell // offsets[1], np.float32(0), False
        for side in range(8):
            fall = (surface[cell] - surface[cell + offsets[side]]) / lengths[row, side]
            steepest = fall if fall > steepest else steepest
        min_fall = -_MAX_RISE if steepest < _GENTLE_GRADIENT else LEAST_SHARE * steepest
        for side in range(8):
            other = cell + offsets[side]
            remaining = energies[cell] + heights[cell] - heights[other] - tangent * lengths[row, side]
            # A gain of under a metre is not passed on, or each cell would be visited many times.
            min_energy = energies[other] + 1 if energies[other] > 0 else 0
            if surface[cell] - surface[other] > min_fall * lengths[row, side] and remaining > min_energy:
                energies[other] = remaining
                if not is_queued[other]:
                    queue[(head + count) % len(queue)], is_queued[other], count = other, True, count + 1
    return energies
