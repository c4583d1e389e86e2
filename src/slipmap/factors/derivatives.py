"""First and second derivatives of height from cell to cell, also at edges and beside holes."""

import numpy as np

from slipmap.core.compiled import Array, inlined, kernel
from slipmap.core.grid import Cells, Grid, Window

HALO = 2

_DOWN, _ACROSS = (offsets.ravel() for offsets in np.mgrid[-HALO : HALO + 1, -HALO : HALO + 1])
_QUADRATIC = np.column_stack([_ACROSS, _DOWN, _ACROSS**2 / 2, _ACROSS * _DOWN, _DOWN**2 / 2])
_NEARNESS = 1 / np.maximum(_ACROSS**2 + _DOWN**2, 1)


def derivatives(heights: Array) -> Array:
    """dz/dcol, dz/drow, d²z/dcol², d²z/dcol drow and d²z/drow² as (5, rows, columns), inside a halo of 2.

    Gradients are Horn's (1981) and second derivatives Zevenbergen and Thorne's (1987). A cell that
    lacks a neighbour gets a quadratic fitted to the cells that there are within two steps.
    """
    out = np.empty((5, heights.shape[0] - 2 * HALO, heights.shape[1] - 2 * HALO), np.float32)
    _from_neighbours(heights, out)
    rows, cols = np.nonzero(np.isnan(out[0] + out[1]) & ~np.isnan(heights[HALO:-HALO, HALO:-HALO]))
    if len(rows):
        around = heights[rows[:, None] + HALO + _DOWN, cols[:, None] + HALO + _ACROSS]
        out[:, rows, cols] = _fitted(around.astype(float) - around[:, [len(_DOWN) // 2]]).T
    return out


def cells_per_metre(grid: Grid, window: Window) -> Array:
    """Columns and rows per metre east, then per metre north, as (4, rows or 1, columns)."""

    def inverse_steps(rows: Array, cols: Array) -> Array:
        a, b, d, e = grid.ground_steps(rows, cols)
        return np.stack([e, -d, -b, a]) / (a * e - b * d)

    if grid.is_true_to_scale:
        window = window._replace(height=1)
    return Cells.filling(window).smoothly(inverse_steps).astype(np.float32).reshape(4, *window.shape)


@inlined
def angle_of(opposite: np.float32, adjacent: np.float32) -> np.float32:
    """The angle from 0 to 90 degrees of two sides that are not negative. Unlike libm's atan, this vectorises.

    The polynomial is Abramowitz and Stegun's 4.4.49, good to 2e-8 radians.
    """
    ratio = min(opposite, adjacent) / max(opposite, adjacent)
    square = ratio * ratio
    series = np.float32(0.0028662257) * square - np.float32(0.0161657367)
    series = (series * square + np.float32(0.0429096138)) * square - np.float32(0.0752896400)
    series = (series * square + np.float32(0.1065626393)) * square - np.float32(0.1420889944)
    series = (series * square + np.float32(0.1999355085)) * square - np.float32(0.3333314528)
    angle = (series * square + np.float32(1)) * ratio * np.float32(180 / np.pi)
    return np.float32(90) - angle if opposite > adjacent else angle


@kernel
def _from_neighbours(heights: Array, out: Array) -> None:
    two, quarter, eighth = np.float32(2), np.float32(0.25), np.float32(0.125)
    for row in range(out.shape[1]):
        above, level, below = heights[row + 1], heights[row + 2], heights[row + 3]
        by_col, by_row, by_col_col, by_col_row, by_row_row = (
            out[0, row],
            out[1, row],
            out[2, row],
            out[3, row],
            out[4, row],
        )
        for col in range(out.shape[2]):
            # Rises from the centre keep their precision in float32, however high the ground.
            centre = level[col + 2]
            nw, n, ne = above[col + 1] - centre, above[col + 2] - centre, above[col + 3] - centre
            w, e = level[col + 1] - centre, level[col + 3] - centre
            sw, s, se = below[col + 1] - centre, below[col + 2] - centre, below[col + 3] - centre
            by_col[col] = ((ne - nw) + two * (e - w) + (se - sw)) * eighth
            by_row[col] = ((sw - nw) + two * (s - n) + (se - ne)) * eighth
            by_col_col[col] = e + w
            by_col_row[col] = ((se - sw) - (ne - nw)) * quarter
            by_row_row[col] = n + s


def _fitted(rises: Array) -> Array:
    """Weighted least squares for each row of rises. Too few cells give a plane, and fewer still NaN."""
    known = ~np.isnan(rises)
    _, first, pattern = np.unique(known @ (1 << np.arange(known.shape[1])), return_index=True, return_inverse=True)
    weights = known[first] * _NEARNESS
    solvers = np.full((len(first), 5, known.shape[1]), np.nan)
    for terms in (2, 5):
        design = _QUADRATIC[:, :terms] * weights[:, :, None]
        normal = design.transpose(0, 2, 1) @ design
        solvable = np.linalg.det(normal) > 1e-6
        solvers[solvable] = 0
        solvers[solvable, :terms] = np.linalg.solve(normal[solvable], design[solvable].transpose(0, 2, 1))
    return (solvers[pattern] * (np.nan_to_num(rises) * weights[pattern])[:, None, :]).sum(axis=2)
