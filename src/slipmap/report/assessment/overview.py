"""The assessed features on the map."""

import numpy as np
import shapely
from affine import Affine
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch

from slipmap.core.compiled import Array
from slipmap.core.grid import Grid, Window
from slipmap.io.colours import hex_of
from slipmap.io.crs import crs_name, mover
from slipmap.io.network import open_locally
from slipmap.io.raster.opening import raster_grid
from slipmap.products.assessment.assessing import Assessed
from slipmap.report.assessment.strips import level_keys
from slipmap.report.cell_picture import draw_cells
from slipmap.report.drawing import INK, ReportFigure, rendered
from slipmap.report.map_frame import blank_sheet, finish_sheet
from slipmap.report.map_parts import outline_path
from slipmap.results.result import Result
from slipmap.study.layers import Layer

_PIXELS = 900
_SMALLEST_SHAPE = 1 / 120
"""Of the map's side. A smaller polygon is drawn as a dot."""


def overview_map(assessed: Assessed, result: Result, title: str, numbered: Array) -> ReportFigure | None:
    """The `numbered` rows are labelled with their rank."""
    whole, own = raster_grid(Layer(path=result.files["susceptibility"])), assessed.own
    move, boxes = mover(assessed.places.crs, whole), shapely.bounds(assessed.geometries).T
    corners = np.array([whole.to_position(*move(*boxes[:2])), whole.to_position(*move(*boxes[2:]))])
    if not (is_shown := np.isin(own["status"], ("mapped", "partly mapped", "no data"))).any():
        return None
    window = _around(corners[..., is_shown], whole)
    grid = Grid(whole.crs, whole.transform * Affine.translation(window.col, window.row), window.shape)
    figure, axes = blank_sheet(grid, 2 * len(assessed.band.names))
    _draw_ground(axes, result, whole, grid)

    is_small = np.abs(corners[0] - corners[1]).max(axis=0) < _SMALLEST_SHAPE * max(window.shape)
    middles, on_lines = (boxes[:2] + boxes[2:]) / 2, numbered[assessed.dimensions[numbered] == 1]
    halfway = shapely.line_interpolate_point(assessed.geometries[on_lines], 0.5, normalized=True)
    middles[:, on_lines] = shapely.get_coordinates(halfway).T
    middles = np.array(move(*middles))
    _draw_features(axes, assessed, middles, (assessed.dimensions == 0) | ((assessed.dimensions == 2) & is_small), grid)
    _number(axes, middles[:, numbered], own["rank"][numbered], grid)
    axes.set(xlim=grid.bounds[::2], ylim=grid.bounds[1::2])
    notes = [f"{crs_name(grid.crs)[:60]}. Darker ground has a higher start level."]
    notes += ["Numbers are ranks, from the worst. Where they crowd, only the first is shown."] * bool(len(numbered))
    legend = "Reach level" if assessed.has_reach else "Start level"
    finish_sheet(figure, grid, title, legend, level_keys(assessed.band, 24), notes)
    return rendered(
        figure,
        "overview",
        "Where they are",
        "The numbers are the ranks of the worst, as in the tables. Where they crowd, only the first is shown.",
    )


def _draw_features(axes: Axes, assessed: Assessed, middles: Array, is_dot: Array, grid: Grid) -> None:
    """The worst on top, and what is not known above the levels that are not high."""
    levels = np.ma.filled(assessed.own["reach_level" if assessed.has_reach else "level"], 0)
    colours, move = list(map(hex_of, assessed.band.colours)), mover(assessed.places.crs, grid)
    size, middle = float(np.clip(70 / np.sqrt(is_dot.sum() + 1), 1.3, 5)), len(colours) // 2
    for order, level in enumerate((*range(1, middle + 1), 0, *range(middle + 1, len(colours)))):
        rows, colour = (levels == level) & ~shapely.is_missing(assessed.geometries), colours[level]
        x, y = _thinned(middles[:, rows & is_dot], grid)
        axes.plot(x, y, "o", ms=size, color=colour, mec=INK, mew=size / 14, zorder=20 + order)
        lines, polygons = (
            shapely.transform(
                assessed.geometries[rows & ~is_dot & (assessed.dimensions == one)], move, interleaved=False
            )
            for one in (1, 2)
        )
        if len(lines):
            vertices, line = shapely.get_coordinates(lines, return_index=True)
            x, y = np.insert(vertices, np.flatnonzero(np.diff(line)) + 1, np.nan, axis=0).T
            axes.plot(x, y, color=INK, linewidth=3, solid_capstyle="butt", zorder=2)
            axes.plot(
                x,
                y,
                color=colour,
                linewidth=2.2,
                solid_capstyle="round" if order >= middle else "butt",
                zorder=3 + order,
            )
        if len(polygons):
            axes.add_artist(
                PathPatch(outline_path(polygons), facecolor=colour, edgecolor=INK, linewidth=0.3, alpha=0.75)
            )


def _around(corners: Array, grid: Grid) -> Window:
    size = np.array(grid.shape)
    low, high = np.clip([np.nanmin(corners, axis=(0, 2)), np.nanmax(corners, axis=(0, 2))], 0, size)
    halves = np.maximum((high - low) * 0.55, max(0.3 * (high - low).max(), 30))
    first, last = np.clip([(low + high) / 2 - halves, (low + high) / 2 + halves], -0.03 * size, 1.03 * size).astype(int)
    return Window(*first.tolist(), *(last - first).tolist())


def _draw_ground(axes: Axes, result: Result, whole: Grid, shown: Grid) -> None:
    """All that lies within the bounds of `shown`, which on a rotated map is more than its own cells."""
    west, south, east, north = shown.bounds
    corners = np.round(whole.to_position(np.array([west, east] * 2), np.repeat([south, north], 2))).astype(int)
    inside = Window(*corners.min(axis=1).tolist(), *np.ptp(corners, axis=1).tolist()).overlap(whole.window)
    with open_locally(str(result.files["susceptibility"])) as dataset:
        assert inside is not None
        shape = tuple(max(size // (max(inside.shape) // _PIXELS + 1), 1) for size in inside.shape)
        levels = dataset.read(1, window=tuple((one.start, one.stop) for one in inside.slices), out_shape=shape)
    greys = np.r_[255, np.linspace(240, 160, len(result.summary["levels"]))].astype(np.uint8)[levels]
    thinning = Affine.scale(inside.width / shape[1], inside.height / shape[0])
    draw_cells(axes, greys, whole.transform * Affine.translation(inside.col, inside.row) * thinning)


def _thinned(places: Array, grid: Grid) -> Array:
    """One for each few pixels, since the others would be hidden."""
    places = places[:, grid.window.holds(*grid.to_position(*places))]
    pixels = (np.array(grid.to_position(*places)) * (_PIXELS / 3 / max(grid.shape))).astype(np.int64)
    return places[:, np.unique(pixels[0] * _PIXELS + pixels[1], return_index=True)[1]]


def _number(axes: Axes, places: Array, ranks: Array, grid: Grid) -> None:
    """A number that would cover an earlier one is left out."""
    positions = np.array(grid.to_position(*places)).T / max(grid.shape)
    shown: list[Array] = []
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0.3}
    for place, position, rank in zip(places.T, positions, ranks):
        if all(np.abs(position - other).max() > 0.035 for other in shown):
            shown.append(position)
            axes.annotate(str(rank), place, (7, 5), textcoords="offset points", size=6.5, bbox=box, zorder=40)
