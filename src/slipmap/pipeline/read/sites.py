"""Where a table's sites lie on a grid."""

from dataclasses import dataclass

import numpy as np
import shapely

from slipmap.core.compiled import Array
from slipmap.core.grid import Grid
from slipmap.io.crs import report_unknown_shift
from slipmap.io.table.table import Table
from slipmap.io.vector.features import read_features


@dataclass(frozen=True, eq=False)
class Sites:
    table: Table
    rows: Array
    """The rows of the table that lie on the grid."""
    cells: Array
    """Their places in the flattened grid."""


def locate_sites(table: Table, grid: Grid) -> Sites:
    features = read_features(table.layer, grid, table)
    points = shapely.point_on_surface(features.geometries)
    rows, cols = grid.to_position(shapely.get_x(points), shapely.get_y(points))
    report_unknown_shift(table.layer.name, features.crs, grid)
    inside = np.flatnonzero(grid.window.holds(rows, cols))
    if len(inside) == 0:
        raise features.missing_the_map(grid)
    return Sites(table, inside, rows[inside].astype(np.int64) * grid.shape[1] + cols[inside].astype(np.int64))
