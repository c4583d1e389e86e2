"""The sheets of the mapping units, of a scenario's change, and of the factor of safety."""

import textwrap

import numpy as np
import shapely
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch

from slipmap.io.colours import CHANGE, hex_of
from slipmap.io.crs import crs_name
from slipmap.io.raster.bands import Band
from slipmap.products.change import STEPS
from slipmap.products.stability import CONFLICT
from slipmap.report.data import MapLayer, ReportData
from slipmap.report.drawing import INK, ReportFigure, rendered, short
from slipmap.report.map_frame import blank_sheet, cells_note, finish_sheet
from slipmap.report.map_overlays import draw_landslides, draw_overlays
from slipmap.report.map_parts import band_keys, draw_depth_contours, draw_layer, outline_path
from slipmap.report.maps import small_maps
from slipmap.report.sheets import on_paper

_MOST_VERTICES = 1_500_000


def units_sheet(data: ReportData) -> ReportFigure | None:
    if not data.exhibits.units:
        return None
    (units,), summary = data.exhibits.units, data.result.summary["units"]
    keys: list[Patch | Line2D] = band_keys(units.band, units.band.values[::-1][:12], explained=True)
    keys += band_keys(units.band, [0]) * bool(units.band.names[0])
    figure, axes = blank_sheet(
        units.grid, sum(str(key.get_label()).count("\n") + 1.7 for key in keys) + 2.7 * len(data.overlays)
    )
    are_few = shapely.get_num_coordinates(units.polygons).sum() <= _MOST_VERTICES
    for level in np.unique(units.levels).tolist():  # The worst on top.
        colour = hex_of(units.band.colours[level])
        polygons = units.polygons[(units.levels == level) & ~shapely.is_missing(units.polygons)]
        if are_few and len(polygons):
            width = float(np.clip(8 / np.sqrt(len(units.levels)), 0.05, 0.5))
            axes.add_artist(PathPatch(outline_path(polygons), facecolor=colour, edgecolor=INK, linewidth=width))
        else:
            size = 420 / np.sqrt(len(units.levels))
            axes.plot(*shapely.get_coordinates(shapely.centroid(polygons)).T, "o", ms=size, mew=0, color=colour)
    axes.set(xlim=units.grid.bounds[::2], ylim=units.grid.bounds[1::2])
    keys += draw_overlays(axes, data)
    kind = "Slope units" if summary and summary["kind"] == "slope units" else "Mapping units"
    title = f"{kind}. {own}" if (own := data.result.study.title) else kind
    notes = [f"{len(units.levels):,} units. {short(crs_name(units.grid.crs), 60)}. White ground is in none."]
    finish_sheet(
        figure,
        units.grid,
        title,
        "Start level" if data.result.summary["levels"] else "Cluster",
        keys,
        notes,
        data.byline,
    )
    reading = "Each unit has one colour." if are_few else "There are too many to outline, so each is a dot."
    return rendered(figure, "units" if summary else "map", kind, reading)


def change_sheet(data: ReportData) -> ReportFigure | None:
    if not (data.exhibits.changes and (summary := data.result.summary["change"])):
        return None
    (preview,), band = (
        data.exhibits.changes,
        Band("", "", names=STEPS, colours=tuple(CHANGE[at] for at in (2, 1, 0, 3, 4))),
    )
    layer, grid = MapLayer("", preview.lattice, preview.layers["steps"], band), preview.lattice.grid
    figure, axes = blank_sheet(grid, 10 + 2.7 * len(data.overlays))
    draw_layer(axes, layer, data)
    notes = [*textwrap.wrap(short(summary["verdict"], 250), 135), cells_note(preview.lattice)]
    keys = band_keys(band, [4, 3, 0, 1, 2]) + draw_overlays(axes, data)
    finish_sheet(figure, grid, "Where the level changes", "Start or reach", keys, notes, data.byline)
    reading = (
        "Red ground is higher than on the first map, as a start or in reach. change.tif has the ratio of the scores."
    )
    return rendered(figure, "change", "The change", reading)


def stability_sheet(data: ReportData) -> ReportFigure | None:
    if not ((summary := data.result.summary["stability"]) and "stability" in data.outputs):
        return None
    layer = on_paper(data, "stability")
    figure, axes = blank_sheet(layer.lattice.grid, 14 + 2.7 * len(data.overlays))
    draw_layer(axes, layer, data)
    draw_depth_contours(axes, data)
    keys = band_keys(layer.band, layer.band.values[::-1], explained=True) + draw_landslides(axes, data)
    keys += draw_overlays(axes, data)
    given = "; ".join(
        f"{row['property']} {short(row['value'].partition(':')[0], 24)} {row['units']}".rstrip()
        for row in summary["assumptions"]
    )
    notes = textwrap.wrap(f"{cells_note(layer.lattice)} An infinite slope, at the middle of each range: {given}.", 150)[
        :3
    ]
    finish_sheet(figure, layer.lattice.grid, "Factor of safety", "Factor of safety", keys, notes, data.byline)
    return rendered(
        figure, "safety", "Factor of safety", "Under 1, the stress on the slip surface exceeds its strength."
    )


def stability_maps(data: ReportData) -> ReportFigure | None:
    if not ((summary := data.result.summary["stability"]) and "stability" in data.outputs):
        return None
    preview, shown = (
        data.exhibits.previews[0],
        ["failure_probability"] * (summary["share_expected_to_fail"] is not None),
    )
    layers = [data.outputs[key] for key in (*shown, "critical_seismic") if key in data.outputs]
    layers.append(MapLayer("Against the levels", preview.lattice, preview.layers["conflict"], CONFLICT))
    reading = "Where the two conflict, either the strengths or the model misses something, so go by the worse."
    return rendered(small_maps(layers, None, contoured=data), "stability", "More on the factor of safety", reading)
