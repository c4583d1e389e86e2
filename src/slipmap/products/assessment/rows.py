"""The rows of an assessment: one for each point, polygon and stretch, with what the rasters hold there."""

from dataclasses import dataclass

import numpy as np
import shapely

from slipmap.core.compiled import Array
from slipmap.core.tasks import Mapper
from slipmap.io.vector.coverage import Coverage
from slipmap.io.vector.features import reprojected
from slipmap.io.vector.geometry import polygon_areas
from slipmap.products.assessment.places import Places
from slipmap.products.assessment.statuses import NO_POSITION, statuses_of
from slipmap.products.assessment.stretches import Stretches
from slipmap.products.rasters import MapRasters, Worst, contents_of

_SLIVER = 1e-5
"""Less than this share of a polygon on no data is only rounding."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Those of one kind."""

    dimension: int
    features: Array
    """Each one's place in the user's layer, from 0."""
    geometries: Array
    statuses: Array
    worst: Worst
    columns: dict[str, Array]
    """Those that only this kind has."""

    def __len__(self) -> int:
        return len(self.features)


def stretch_rows(stretches: Stretches, features: Array, starts: Array) -> Rows:
    """`features` and their `starts` in metres are by line."""
    first, last = np.round(stretches.chainage + starts[stretches.owners], 3)
    columns = {"from_m": first, "to_m": last, "length_m": np.round(last - first, 3)}
    columns["weakest_m"] = np.round(stretches.weakest + starts[stretches.owners], 3)
    columns["unstable_m"] = np.round(stretches.unstable, 3)
    return Rows(1, features[stretches.owners], stretches.geometries, stretches.statuses, stretches.worst, columns)


def point_rows(places: Places, features: Array, points: Array, rasters: MapRasters, mapper: Mapper) -> Rows:
    coverage, count = Coverage.of_points(reprojected(points, places.crs, rasters.grid), rasters.grid), len(points)
    contents, on_grid = contents_of(coverage, count, rasters, mapper), coverage.cells(count)
    is_whole = (on_grid == shapely.get_num_coordinates(points)) & (contents.areas[:, 0, 0] == 0)
    return Rows(0, features, points, statuses_of(contents.worst, on_grid, is_whole), contents.worst, {})


def polygon_rows(
    places: Places, features: Array, polygons: Array, landslides: Array | None, rasters: MapRasters, mapper: Mapper
) -> Rows:
    """`landslides` are the runs of the known ones."""
    grid, count = rasters.grid, len(polygons)
    placed = reprojected(polygons, places.crs, grid)
    coverage = Coverage.of_polygons(placed, grid)
    contents, on_grid = contents_of(coverage, count, rasters, mapper), coverage.cells(count)

    cells = shapely.area(placed) / abs(grid.transform.determinant)
    beyond = np.flatnonzero(~(on_grid >= cells * (1 - _SLIVER)))
    unmapped, mapped = contents.areas[:, 0, 0].copy(), contents.areas[:, 0, 1:].sum(axis=1)
    unmapped[beyond] += (1 - on_grid[beyond] / cells[beyond]) * polygon_areas(placed[beyond], grid)
    statuses = statuses_of(contents.worst, on_grid, unmapped <= _SLIVER * mapped)

    areas = {"area_m2": mapped + unmapped, "unmapped_m2": unmapped}
    for kind, name in enumerate(("level", "reach")[: 1 + rasters.has_reach]):
        areas |= {f"{name}_{at}_m2": contents.areas[:, kind, at] for at in range(1, rasters.level_count + 1)}
    if rasters.has_reach:
        areas["reach_not_known_m2"] = unmapped + contents.areas[:, 1, 0] - contents.areas[:, 0, 0]
    columns = {name: np.round(one, 2) for name, one in areas.items()}
    if landslides is not None:
        columns["landslides"] = np.ma.array(coverage.touching(landslides, count), mask=on_grid == 0)
    return Rows(2, features, polygons, statuses, contents.worst, columns)


def rows_without_a_place(features: Array, dimension: int) -> Rows:
    count = len(features)
    return Rows(dimension, features, np.full(count, None), np.full(count, NO_POSITION), Worst.none(count), {})
