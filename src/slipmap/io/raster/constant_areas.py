"""The areas of a raster that hold one value, as runs along its rows, with counts of what lies beside them."""

from dataclasses import dataclass

import numpy as np

from slipmap.core.compiled import Array, inlined, kernel
from slipmap.core.grid import Window
from slipmap.io.raster.reader import Raster
from slipmap.io.vector.geometry import Runs

# The columns of a run. Those from CELLS on count its cells' sides, and add up over an area.
ROW, START, STOP = 0, 1, 2
NEIGHBOUR = 3
"""One of the values beside it."""
CELLS = 4
AT_EDGE = 5
"""Sides on the raster's edge or on no data."""
RIM = 6
"""Sides on other values, which are called the ground. The rest count some of these."""
BELOW_GROUND, LOW_BANK, SLIGHT_BANK = 7, 8, 9
"""The ground is higher; it differs by under 10; and it is higher by under both that and a tenth of the value."""
VARIED, STEP = 10, 11
"""The ground itself varies there, so that a step can be told; and there is one."""
CLIFF = 12
"""The step is higher than any that bounds real level ground."""

IMPOSSIBLE_CLIFF_METRES = 100.0

PROFILE_LENGTH = 28
_STEP_RATIO = 2.0
"""A step is this many times the largest change between the ground's cell and its other neighbours."""
_LOW_BANK, _THIN_CELLS, _PROFILES_PER_SIDE = 10.0, 3, 100


@dataclass(frozen=True)
class ConstantAreas:
    runs: Array
    """(runs, columns), in order of row and start."""
    area: Array
    """The area that each run belongs to, from 0."""
    totals: Array
    """(columns, areas)."""
    profiles: Array
    """(profiles, PROFILE_LENGTH): the ground's values, from the rim straight outwards."""

    def count_neighbour_values(self, selected: Array) -> int:
        """Return how many distinct values adjoin the `selected` areas."""
        runs = self.runs[selected[self.area]]
        return len(np.unique(runs[runs[:, RIM] > 0, NEIGHBOUR]))

    def as_runs(self, chosen: Array, margin: int = 0) -> Runs:
        """The cells of some areas, and those within `margin` of them."""
        rows, starts, stops = self.runs[chosen[self.area], :NEIGHBOUR].T.astype(np.int64)
        rows = (rows[:, None] + np.arange(-margin, margin + 1)).ravel()
        order = np.argsort(rows, kind="stable")
        starts, stops = (np.repeat(one, 2 * margin + 1)[order] for one in (starts - margin, stops + margin))
        return Runs(rows[order], starts, stops, np.zeros_like(rows))


def constant_areas(
    raster: Raster, window: Window, value: float, skip: int = 0, usual_change: float = 0.0, of_gaps: bool = False
) -> ConstantAreas | None:
    """The ground is judged `skip` cells beyond the rim. With `of_gaps`, the areas are those of no data.

    A thin line of the value is left out if the ground beside it differs from it by no more than `usual_change`.
    """
    parts, profiles = [], []
    cliff = max(IMPOSSIBLE_CLIFF_METRES, 2 * (skip + 1) * raster.grid.cell_size) / raster.metres_per_stored_unit
    for strip in raster.strips(window):
        block, inside = strip.padded(PROFILE_LENGTH), window.overlap(strip.padded(PROFILE_LENGTH))
        assert inside is not None
        values: Array = np.full(block.shape, np.nan, raster.exact_type)
        found = raster.read_stored(inside)
        # Resampling leaves a constant right only to the last few bits.
        is_value = np.isnan(found) if of_gaps else np.abs(found - value) <= 2e-6 * abs(value)
        values[inside.shifted(-block.row, -block.col).slices] = np.where(is_value, value, found)
        if is_value.any():
            parts.append(_runs_of(values, value, block.row, block.col, skip, usual_change, cliff))
            profiles += _profiles(values, value)
    if not parts or len(runs := np.concatenate(parts)) == 0:
        return None
    runs = runs[np.lexsort((runs[:, START], runs[:, ROW]))]
    area = np.unique(_join(*np.ascontiguousarray(runs[:, :NEIGHBOUR].T, np.int64)), return_inverse=True)[1]
    return ConstantAreas(runs, area, np.array([np.bincount(area, one) for one in runs.T]), np.concatenate(profiles))


def _profiles(values: Array, constant: float) -> list[Array]:
    halo, found = PROFILE_LENGTH, []
    is_constant, is_ground = values == constant, (values != constant) & ~np.isnan(values)
    height, width = np.array(values.shape) - 2 * halo
    for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        beside = is_ground[Window(halo + down, halo + across, height, width).slices]
        at = np.flatnonzero(is_constant[halo:-halo, halo:-halo] & beside)
        rows, cols = np.divmod(at[:: len(at) // _PROFILES_PER_SIDE + 1, None], width)
        lines = values[rows + halo + down * np.arange(1, halo + 1), cols + halo + across * np.arange(1, halo + 1)]
        found.append(lines[~(np.isnan(lines) | (lines == constant)).any(axis=1)])
    return found


@inlined
def _largest_change(values: Array, row: int, col: int, constant: float) -> float:
    largest = 0.0
    for other in (values[row - 1, col], values[row + 1, col], values[row, col - 1], values[row, col + 1]):
        if other != constant and abs(other - values[row, col]) > largest:
            largest = abs(other - values[row, col])
    return largest


@kernel
def _runs_of(
    values: Array, constant: float, top: int, left: int, skip: int, usual_change: float, cliff: float
) -> Array:
    """The runs within a halo of PROFILE_LENGTH."""
    bottom, right, count = values.shape[0] - PROFILE_LENGTH, values.shape[1] - PROFILE_LENGTH, 0
    for row in range(PROFILE_LENGTH, bottom):
        for col in range(PROFILE_LENGTH, right):
            count += values[row, col] == constant and (col == PROFILE_LENGTH or values[row, col - 1] != constant)
    runs, count, highest = np.zeros((count, CLIFF + 1)), 0, 0.0
    for row in range(PROFILE_LENGTH, bottom):
        for col in range(PROFILE_LENGTH, right):
            if values[row, col] != constant:
                continue
            runs[count, CELLS] += 1
            for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                if values[row + down, col + across] == constant:
                    continue
                i, j = row + (skip + 1) * down, col + (skip + 1) * across
                if np.isnan(values[row + down, col + across]):
                    runs[count, AT_EDGE] += 1
                elif not np.isnan(values[i, j]):
                    rise, change = values[i, j] - constant, _largest_change(values, i, j, constant)
                    runs[count, NEIGHBOUR], highest = values[i, j], max(highest, abs(rise))
                    runs[count, RIM] += 1
                    runs[count, BELOW_GROUND] += rise > 0
                    runs[count, LOW_BANK] += abs(rise) < _LOW_BANK
                    runs[count, SLIGHT_BANK] += 0 < rise < min(_LOW_BANK, abs(constant) / 10)
                    runs[count, CLIFF] += abs(rise) > cliff
                    runs[count, VARIED] += change > 0
                    runs[count, STEP] += 0 < _STEP_RATIO * (skip + 1) * change < abs(rise)
            if col == right - 1 or values[row, col + 1] != constant:
                run = runs[count]
                run[ROW], run[START], run[STOP] = top + row, left + col + 1 - run[CELLS], left + col + 1
                is_thin = run[RIM] > 1 and (run[CELLS] <= _THIN_CELLS or run[RIM] > 1.2 * run[CELLS])
                if is_thin and run[AT_EDGE] == 0 and 0 < highest <= usual_change:
                    run[:] = 0
                else:
                    count += 1
                highest = 0.0
    return runs[:count].copy()


@inlined
def _root(parents: Array, at: int) -> int:
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


@kernel
def _join(rows: Array, starts: Array, stops: Array) -> Array:
    """For runs in order, a number that is the same for those that are joined at their sides."""
    parents, first = np.arange(len(rows)), 0
    for run in range(len(rows)):
        if run and rows[run - 1] == rows[run] and stops[run - 1] == starts[run]:
            parents[_root(parents, run)] = _root(parents, run - 1)
        while rows[first] < rows[run] - 1 or (rows[first] < rows[run] and stops[first] <= starts[run]):
            first += 1
        above = first
        while rows[above] < rows[run] and starts[above] < stops[run]:
            parents[_root(parents, run)] = _root(parents, above)
            above += 1
    for run in range(len(rows)):
        parents[run] = _root(parents, run)
    return parents
