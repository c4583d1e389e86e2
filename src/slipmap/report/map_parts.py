"""What every map is drawn with: its picture, its legend, and what lies over it."""

import textwrap

import numpy as np
import shapely
from affine import Affine
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from slipmap.core.compiled import Array
from slipmap.core.grid import Grid
from slipmap.io.colours import hex_of
from slipmap.io.raster.bands import Band
from slipmap.io.vector.geometry import single_parts
from slipmap.pipeline.tiles.previews import Lattice
from slipmap.report.cell_picture import draw_cells
from slipmap.report.data import LEVEL_LIGHT, MapLayer, ReportData
from slipmap.report.drawing import CONTOUR, INK, short


def metres_per_unit(grid: Grid) -> tuple[float, float]:
    """Along x and along y, in the middle of the map."""
    east_col, east_row, north_col, north_row = grid.ground_steps(*np.array(grid.shape)[:, None] / 2)[:, 0]
    a, b, _, d, e, _ = grid.transform[:6]
    return float(np.hypot(east_col, east_row) / np.hypot(a, b)), float(np.hypot(north_col, north_row) / np.hypot(d, e))


def fitted_size(grid: Grid, width: float, height: float) -> tuple[float, float]:
    """The map's size in inches within a frame, at one scale both ways."""
    west, south, east, north = grid.bounds
    across, up = np.array([east - west, north - south]) * metres_per_unit(grid)
    scale = min(width / across, height / up)
    return across * scale, up * scale


def draw_layer(axes: Axes, layer: MapLayer, shaded: ReportData | None) -> None:
    lattice, values = layer.lattice, layer.shown
    grid, known = lattice.grid, ~np.isnan(values)
    picture = layer.colour(np.where(known, values, layer.band.values[0] if layer.band.names else 0))
    if shaded and shaded.shade is not None:
        finer = shaded.exhibits.previews[0].lattice.stride
        rows, cols = (
            np.minimum(np.arange(size) * lattice.stride // finer, most - 1)
            for size, most in zip(values.shape, shaded.shade.shape)
        )
        light = (1 - layer.shade_depth * np.maximum(1 - shaded.shade / LEVEL_LIGHT, 0)).take(rows, 0).take(cols, 1)
        for channel in range(3):
            picture[..., channel] = picture[..., channel] * light
    picture[~known] = 255
    draw_cells(axes, picture, grid.transform * Affine.scale(lattice.stride))
    axes.set(xlim=grid.bounds[::2], ylim=grid.bounds[1::2])
    axes.set_axis_off()


def legend_keys(layer: MapLayer, most: int, letters: int = 22, explained: bool = False) -> list[Patch | Line2D]:
    """The classes on the map, in order; where there are too many, the commonest."""
    band, known = layer.band, layer.values[~np.isnan(layer.values)].astype(np.int64)
    counts = np.bincount(known, minlength=len(band.names))
    shown = band.values if len(band.values) <= most else sorted(np.argsort(-counts)[: most - 1])
    keys = band_keys(band, shown, letters, explained)
    rest = len(band.values) - len(shown)
    return [*keys, *[Patch(color="none", label=f"{rest} more")] * (rest > 0)]


def band_keys(band: Band, values: list[int], letters: int = 22, explained: bool = False) -> list[Patch | Line2D]:
    labels = [_explained(band, at) if explained else short(band.names[at], letters) for at in values]
    return [
        Patch(facecolor=hex_of(band.colours[at]), edgecolor="#999", linewidth=0.4, label=label)
        for at, label in zip(values, labels)
    ]


def _explained(band: Band, value: int, letters: int = 25) -> str:
    """A class's name in full, with its meaning under it."""
    meaning = textwrap.wrap(band.meanings[value], letters) if band.meanings else []
    return "\n".join([*textwrap.wrap(short(band.names[value], 3 * letters), letters), *meaning])


def draw_not_surveyed(axes: Axes, data: ReportData) -> list[Patch | Line2D]:
    label = "taken as not surveyed" if data.is_survey_inferred else "not surveyed"
    return _hatch(axes, data.surveyed, (-0.5, 0.5), "///", label)


def draw_disagreement(axes: Axes, data: ReportData) -> list[Patch | Line2D]:
    return _hatch(axes, data.outputs.get("disagreement"), (0.5, 2.5), "...", "the three clusterings\ndisagree")


def _hatch(
    axes: Axes, layer: MapLayer | None, between: tuple[float, float], hatch: str, label: str
) -> list[Patch | Line2D]:
    if layer is None:
        return []
    places, values = _thinned(layer.lattice, layer.values)
    if min(values.shape) < 2:
        return []
    with rc_context({"hatch.linewidth": 1.0, "hatch.color": "#ffffffb0"}):  # So that it shows on dark ground too.
        axes.contourf(*places, values, between, colors="none", hatches=[hatch])
    with rc_context({"hatch.linewidth": 0.3, "hatch.color": INK}):
        axes.contourf(*places, values, between, colors="none", hatches=[hatch])
        if np.nanmin(values) < 0.5 < np.nanmax(values):
            axes.contour(*places, values, [0.5], colors=INK, linewidths=0.5)
        return [Patch(facecolor="none", edgecolor=INK, linewidth=0.4, hatch=hatch, label=label)]


def _thinned(lattice: Lattice, values: Array) -> tuple[tuple[Array, Array], Array]:
    """Few enough to be contoured, with their x and y."""
    step = max(values.shape) // 300 + 1
    values = values[::step, ::step]
    return lattice.grid.to_map(*(np.indices(values.shape) * step + 0.5) * lattice.stride), values


def draw_depth_contours(axes: Axes, data: ReportData, size: float = 5.5) -> None:
    """On the seabed, labelled in metres."""
    previews = data.exhibits.previews
    if not (data.result.study.is_seabed and previews and "height" in previews[0].layers):
        return
    places, depths = _thinned(previews[0].lattice, -previews[0].layers["height"])
    if min(depths.shape) < 2 or np.isnan(depths).all():
        return
    low, high = np.nanmin(depths), np.nanmax(depths)
    if chosen := [one for one in MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high) if low < one < high]:
        lines = axes.contour(*places, depths, chosen, colors=CONTOUR, linewidths=0.45)
        lines.set_path_effects([withStroke(linewidth=0.9, foreground="white", alpha=0.6)])
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.4, "alpha": 0.85}
        for depth, pieces in zip(chosen, lines.allsegs):
            if len(longest := max(pieces, key=len, default=np.empty((0, 2)))):
                x, y = longest[len(longest) // 2]
                axes.text(x, y, f"{depth:,g} m", size=size, color=CONTOUR, ha="center", va="center", bbox=box)


def outline_path(polygons: Array) -> Path:
    """All their rings as one path, which fills with its holes."""
    rings = shapely.get_rings(shapely.orient_polygons(single_parts(polygons)[0]))
    vertices, ring = shapely.get_coordinates(rings, return_index=True)
    return Path(vertices, np.where(np.diff(ring, prepend=-1), Path.MOVETO, Path.LINETO))
