"""The smaller maps of the report."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slipmap.core.grid import Grid
from slipmap.io import colours
from slipmap.io.raster.bands import Band
from slipmap.report.data import MapLayer, ReportData
from slipmap.report.drawing import DPI, INK, PANEL, ReportFigure, panels, place, rendered, sheet, short
from slipmap.report.map_overlays import draw_landslides
from slipmap.report.map_parts import (
    draw_depth_contours,
    draw_layer,
    draw_not_surveyed,
    fitted_size,
    legend_keys,
)

_MOST_SMALL_MAPS = 16
_MOST_KEYS = 6


def inventory_map(data: ReportData) -> ReportFigure | None:
    if not (data.exhibits.previews and data.exhibits.sample.landslide_count):
        return None
    layer = next(iter(data.outputs.values()), None) or next(iter(data.factors.values()))
    grey = replace(layer.band, names=(), colours=((232, 232, 228),) * 2, stops=(0, 1))
    figure, axes = _one_map(layer.lattice.grid)
    draw_layer(axes, replace(layer, band=grey), data)
    draw_landslides(axes, data, "#e5352b")
    reading = "The landslides are in red. " + (
        "The hatched ground does not count as surveyed, so it was neither learnt from nor tested on."
        if draw_not_surveyed(axes, data)
        else "Empty ground is either stable or was never searched, and the model cannot tell which."
    )
    return rendered(figure, "inventory_map", "Known landslides", reading)


def cluster_map(data: ReportData) -> ReportFigure | None:
    if "cluster" not in data.outputs or "level" not in data.outputs:
        return None
    layer = data.outputs["cluster"]
    figure, axes = _one_map(layer.lattice.grid, 0.3)
    draw_layer(axes, layer, data)
    if len(layer.band.values) <= 10:
        figure.legend(handles=legend_keys(layer, 10), loc="lower center", ncols=5, columnspacing=0.8, handlelength=1)
    return rendered(
        figure,
        "clusters",
        "Clusters",
        "Cells of one colour have similar factors, and share a level. Colours have no order.",
    )


def factor_maps(data: ReportData) -> ReportFigure | None:
    # The user's own layers come first, since theirs are the faults to look for.
    names = sorted(data.factors, key=lambda name: not data.result.study.factors[name].origin)
    layers = [data.factors[name] for name in names[:_MOST_SMALL_MAPS]]
    if not layers:
        return None
    more = " The viewer has the rest." if len(data.factors) > len(layers) else ""
    reading = f"Each factor as it was read. A seam, a hole or a shift here is also in the map.{more}"
    return rendered(small_maps(layers, None), "factors", "Factors", reading)


def class_maps(data: ReportData) -> ReportFigure | None:
    model, layers = data.result.model, []
    for classes in (one for one in (model.classes if model else ()) if one.name in data.factors):
        layer, palette = data.factors[classes.name], colours.blend(colours.AMOUNT, len(classes.labels))
        measured = data.exhibits.previews[1].layers[classes.name]
        codes = classes(measured.reshape(*measured.shape[:-2], -1)).reshape(layer.lattice.shape)
        band = Band("", classes.name, np.uint8, 0, ("", *classes.labels), (palette[0], *palette))
        layers.append(MapLayer(classes.name, layer.lattice, codes, band))
    if not layers:
        return None
    figure = small_maps(layers[:_MOST_SMALL_MAPS], None, contoured=data)
    return rendered(figure, "classes", "The factors in classes", "This is all that the model sees of these factors.")


def method_maps(data: ReportData) -> ReportFigure | None:
    if not data.exhibits.alternatives:
        return None
    layers = [
        MapLayer(name, *levels, data.exhibits.bands["level"]) for name, levels in data.exhibits.alternatives.items()
    ]
    reading = "The levels that each method gives. Trust most the ground on which they agree."
    if (stride := layers[0].lattice.stride) > 1:
        reading += f" These small maps show one cell in each {stride} × {stride}."
    return rendered(
        small_maps(layers, data, True, data if len(layers) <= 3 else None),
        "methods",
        "The methods side by side",
        reading,
    )


def reference_maps(data: ReportData) -> ReportFigure | None:
    found = data.result.summary.get("reference")
    if not (found and "level" in data.outputs):
        return None
    levels, reference = data.outputs["level"], data.factors[found["factor"]]
    figure = small_maps([levels, reference], None, contoured=data)
    is_high = np.nan_to_num(levels.values) > len(levels.band.names) / 2
    stride = max(is_high.shape) // 250 + 1
    if min(is_high[::stride, ::stride].shape) > 1 and is_high.any():
        rows, cols = (np.indices(is_high.shape)[:, ::stride, ::stride] + 0.5) * levels.lattice.stride
        figure.axes[1].contour(
            *levels.lattice.grid.to_map(rows, cols), is_high[::stride, ::stride], [0.5], colors=INK, linewidths=0.6
        )
    reading = (
        "The line on the reference encloses the high levels. Where the map is right, it follows the reference's "
        "own pattern."
    )
    return rendered(figure, "reference", f"The levels over '{found['factor']}'", reading)


def _one_map(grid: Grid, below: float = 0.0) -> tuple[Figure, Axes]:
    width, height = fitted_size(grid, PANEL[0] - 0.2, 3.6)
    figure = sheet(PANEL[0], height + 0.2 + below)
    return figure, place(figure, (PANEL[0] - width) / 2, 0.1 + below, width, height)


def small_maps(
    layers: list[MapLayer], shaded: ReportData | None, one_key: bool = False, contoured: ReportData | None = None
) -> Figure:
    columns = min(len(layers), 3 if len(layers) in (3, 5, 6, 9) else 4)
    room = 7.2 / max(columns, 2)
    width, height = fitted_size(layers[0].lattice.grid, room - 0.2, 1.3 * room)
    side = (room - width) / 2
    figure, grid = panels(len(layers), columns, (width, height), (side, 0.28 if one_key else 0.5, side, 0.25))
    for axes, layer in zip(grid, layers):
        draw_layer(axes, layer, shaded)
        if contoured:
            draw_depth_contours(axes, contoured, 4)
        axes.set_title(
            short(layer.title + (f" ({layer.units})" if layer.units else ""), int(room * 15)),
            size=7.5,
            pad=3,
            x=(0.1 - side) / width,
        )
        if layer.band.names and not one_key:
            style = {
                "ncols": 1 if len(layer.band.values) <= 3 and max(map(len, layer.band.names)) > room * 7.5 else 2,
                "fontsize": 5.5,
                "handlelength": 0.8,
                "handletextpad": 0.4,
                "columnspacing": 0.6,
                "labelspacing": 0.2,
            }
            axes.legend(
                handles=legend_keys(layer, _MOST_KEYS, int(room * 15 / style["ncols"])),
                loc="upper center",
                bbox_to_anchor=(0.5, 0),
                borderaxespad=0.1,
                **style,
            )
        elif not one_key:
            _ramp_key(figure, axes, layer, room - 0.5)
    if one_key:
        figure.legend(handles=legend_keys(layers[0], 10), loc="lower center", ncols=10, borderaxespad=0)
    return figure


def _ramp_key(figure: Figure, axes: Axes, layer: MapLayer, length: float) -> None:
    """A bar of colours with its two ends, drawn on the figure: axes of its own would cost more than the map."""
    box, inches = axes.get_position().transformed(figure.transFigure - figure.dpi_scale_trans), figure.dpi_scale_trans
    left = box.x0 + (box.width - length) / 2
    bar = np.array(colours.blend(layer.band.colours, int(length * DPI)), np.uint8)
    figure.figimage(np.tile(bar, (int(0.07 * DPI), 1, 1)), int(left * DPI), int((box.y0 - 0.13) * DPI))
    ticks, is_even = layer.ticks, layer.has_even_stops
    for at in (0, len(ticks) - 1) if is_even else range(len(ticks)):
        side = "left" if at == 0 else "right" if at == len(ticks) - 1 else "center"
        x = left + length * at / max(len(ticks) - 1, 1)
        figure.text(x, box.y0 - 0.17, ticks[at], size=6.5 if is_even else 6, ha=side, va="top", transform=inches)
