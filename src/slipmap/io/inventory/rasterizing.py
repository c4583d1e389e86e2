"""Puts landslides on the map's grid, from a raster's patches or from shapes."""

from dataclasses import replace

import numpy as np
import shapely

from slipmap.core.codes import Code
from slipmap.core.columns import number_label
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import report
from slipmap.core.errors import InputError, listing
from slipmap.core.grid import Grid
from slipmap.core.groups import first_of_groups
from slipmap.io.crs import off_the_map
from slipmap.io.inventory.cells import Footprints
from slipmap.io.inventory.scars import join_points
from slipmap.io.layer_reader import LayerReader
from slipmap.io.raster.stored import Holds
from slipmap.io.vector.geometry import Runs, counting_up, edges, single_parts
from slipmap.study.layers import Layer


def read_raster_footprints(layer: Layer, reader: LayerReader, selected_values: list[float]) -> Footprints:
    """Return the patches of a raster's non-zero cells, or of those with `selected_values`, on the map's grid."""
    placed = reader.raster(layer, Holds.MARKS)
    x, y, index, values = placed.marked_points()
    marks, counts = np.unique(values, return_counts=True)
    if lacking := set(selected_values) - set(marks.tolist()):
        message = f"No cell of {layer.name} is {lacking.pop():g}. It has {listing(map(number_label, marks))}."
        raise InputError(message, Code.UNKNOWN_NAME, "inventory.where")
    if 1 < len(marks) < 10:
        shown = ", ".join(f"{mark:g} ({count:,} cells)" for mark, count in zip(marks, counts))
        used = (
            "Only those that 'where' gives count."
            if selected_values
            else "All count, unless --where value=N picks some."
        )
        report(Code.ASSUMED_LABELS, f"{layer.name} has the marks {shown}. {used}", "inventory.where")
    if selected_values:
        x, y, index, values = (one[np.isin(values, selected_values)] for one in (x, y, index, values))
    owners = _label_patches(index, values, placed.raster.grid.shape[1])
    if len(runs := _make_single_cell_runs(x, y, owners, reader.grid)) == 0:
        raise off_the_map(layer.name, x, y, reader.grid)
    return Footprints.of(layer.name, [runs], {"read": int(owners.max()) + 1}, True)


def _label_patches(index: Array, values: Array, width: int) -> Array:
    """Number the patches of equal cells that touch at a side or a corner."""
    spaced = index + index // width  # A spare column keeps a row's end from touching the next row's start.
    links = []
    for step in (1, width, width + 1, width + 2):
        other = np.minimum(np.searchsorted(spaced, spaced + step), len(index) - 1)
        touching = np.flatnonzero((spaced[other] == spaced + step) & (values[other] == values))
        links.append([touching, other[touching]])
    cells, neighbours = np.hstack(links)
    return np.unique(first_of_groups(cells, neighbours, len(index)), return_inverse=True)[1]


def rasterize_landslides(
    name: str, distinct: Array, counts: dict[str, int], grid: Grid, should_join: bool | None
) -> Footprints:
    """Return the cells of the `distinct` geometries. `counts` has how many were read, and lost so far by cause."""
    covered = Runs.covering(distinct, grid)
    parts, owners = single_parts(distinct)
    if should_join is not False:
        landslides, points = np.arange(len(distinct)), np.flatnonzero(shapely.get_type_id(distinct) == 0)
        places = grid.ground_points(*shapely.get_coordinates(distinct[points]).T).T
        points, places = (one[np.isfinite(places).all(axis=1)] for one in (points, places))
        landslides[points] = points[join_points(name, places, counts, should_join)]
        owners = landslides[owners]
    is_polygon = shapely.get_dimensions(parts) == 2
    too_small = is_polygon & ~np.isin(owners, covered.owners)
    parts[too_small] = shapely.point_on_surface(shapely.make_valid(parts[too_small]))
    traced = ~is_polygon | too_small
    x, y, part = _sample_edges(parts[traced], grid)
    runs = [covered, _make_single_cell_runs(x, y, owners[traced][part], grid)]
    if not any(runs):
        x, y = shapely.get_coordinates(distinct).T
        raise off_the_map(name, x, y, grid)
    footprints = Footprints.of(name, runs, counts, bool(is_polygon.any()))
    return replace(footprints, geometries=distinct)


def _sample_edges(parts: Array, grid: Grid) -> tuple[Array, Array, Array]:
    """Points about half a cell apart on every line and point, and their parts."""
    starts, ends, part = edges(parts)
    lengths = np.hypot(*(ends - starts)) / np.sqrt(abs(grid.transform.determinant))
    steps = np.clip(np.ceil(2 * lengths), 1, 1000).astype(np.int64)
    edge = np.repeat(np.arange(len(part)), steps)
    x, y = starts[:, edge] + (counting_up(steps) + 0.5) / steps[edge] * (ends - starts)[:, edge]
    return x, y, part[edge]


def _make_single_cell_runs(x: Array, y: Array, owners: Array, grid: Grid) -> Runs:
    rows, cols = grid.to_position(x, y)
    inside = grid.window.holds(rows, cols)
    rows, cols, owners = np.unique(np.array([rows[inside], cols[inside], owners[inside]], np.int64), axis=1)
    return Runs(rows, cols, cols + 1, owners)
