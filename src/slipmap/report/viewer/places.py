"""Where things are, for a page that has no projection library."""

from typing import Any

import numpy as np
import shapely
from numpy.polynomial.chebyshev import chebvander2d
from pyproj import Transformer

from slipmap.core.grid import Grid
from slipmap.io.pasted import WGS84
from slipmap.pipeline.read.overlays import Overlay
from slipmap.report.viewer.layers import packed

_DEGREE = 9
_EARTH_METRES = 6.371e6
PARTS_OF_A_CELL = 64


def globe(grid: Grid) -> list[list[float]] | None:
    """Chebyshev series in row and column for the unit vector of latitude and longitude, which has no seam or pole.

    None if the grid has no place on the Earth, or if they miss by over a tenth of a cell.
    """
    if grid.crs is None or grid.crs.geodetic_crs is None:
        return None
    down, across = (one.ravel() for one in np.meshgrid(*[np.cos(np.linspace(0, np.pi, 3 * _DEGREE))] * 2))
    places = grid.to_map((down + 1) / 2 * grid.shape[0], (across + 1) / 2 * grid.shape[1])
    lon, lat = np.radians(Transformer.from_crs(grid.crs.to_2d(), WGS84, always_xy=True).transform(*places))
    if not np.isfinite([lon, lat]).all():
        return None
    vectors = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    basis = chebvander2d(down, across, [_DEGREE] * 2)
    series = np.linalg.lstsq(basis, vectors, rcond=None)[0]
    is_close = np.abs(basis @ series - vectors).max() * _EARTH_METRES < 0.1 * grid.cell_size
    return series.T.round(13).tolist() if is_close else None


def shapes(overlay: Overlay, colour: str, grid: Grid) -> dict[str, Any]:
    """Its paths, as their counts of vertices and then their rows and columns. A point is a path of one."""
    is_polygon = shapely.get_dimensions(overlay.parts) == 2
    paths = np.concatenate([overlay.parts[~is_polygon], shapely.get_rings(overlay.parts[is_polygon])])
    limit = 2**29  # A line may run far beyond the map.
    positions = np.clip(np.array(grid.to_position(*shapely.get_coordinates(paths).T)) * PARTS_OF_A_CELL, -limit, limit)
    return {
        "name": overlay.name,
        "colour": colour,
        "dimension": int(shapely.get_dimensions(overlay.parts).max()),
        "counts": packed(shapely.get_num_coordinates(paths)),
        "positions": packed(positions.round(), is_smooth=True),
        "labels": [
            [*np.round(grid.to_position(np.array(x), np.array(y)), 2).tolist(), text] for x, y, text in overlay.labels
        ],
    }
