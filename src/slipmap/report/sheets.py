"""The finished map sheets."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from slipmap.io.colours import WITHIN_REACH, hex_of
from slipmap.report.data import MapLayer, ReportData
from slipmap.report.drawing import INK, ReportFigure, panel, rendered, short
from slipmap.report.map_frame import blank_sheet, cells_note, finish_sheet, map_inches
from slipmap.report.map_overlays import draw_landslides, draw_overlays
from slipmap.report.map_parts import (
    draw_depth_contours,
    draw_disagreement,
    draw_layer,
    draw_not_surveyed,
    legend_keys,
)


def map_sheet(data: ReportData) -> ReportFigure | None:
    layer = data.outputs.get("level") or data.outputs.get("cluster")
    if layer is None:
        return None if data.exhibits.units else _site_map(data)
    if "level" not in data.outputs:
        figure = _sheet(data, layer, data.result.study.title or "Clusters of similar ground", "Cluster", "")
        return rendered(figure, "map", "Map sheet", "Colours have no order. This figure is ready to print.")
    title = f"{'Submarine landslide' if data.result.study.is_seabed else 'Landslide'} susceptibility"
    layer = on_paper(data, "level")
    rule, reading = data.result.summary["level_rule"], "Higher levels are where landslides are more likely to start."
    if "reach" in data.outputs:
        layer, reading = _with_reach(layer, on_paper(data, "reach")), f"{reading} Violet ground is higher in reach."
    figure = _sheet(data, layer, data.result.study.title or title, "Susceptibility", rule["text"] if rule else "")
    return rendered(figure, "map", "Map sheet", f"{reading} This figure is ready to print.")


def reach_sheet(data: ReportData) -> ReportFigure | None:
    if not ((reach := data.result.summary["reach"]) and "reach" in data.outputs):
        return None
    note = f"{reach['basis']} Volume, entrainment and long flows down channels are left out."
    title = f"Reach. {own}" if (own := data.result.study.title) else "Where landslides start or pass"
    figure = _sheet(data, on_paper(data, "reach"), title, "Reach", note)
    return rendered(figure, "reach", "Reach sheet", "Higher levels are where landslides start or pass more often.")


def on_paper(data: ReportData, key: str) -> MapLayer:
    return data.worst_on_paper(key, map_inches(data.outputs[key].lattice.grid))


def _with_reach(start: MapLayer, reach: MapLayer) -> MapLayer:
    """Two more classes, so that nobody takes the start map for the whole story."""
    band, middle = start.band, len(start.band.names) / 2
    more = {
        "moderate reach": ("lower as a start, but landslides pass", (190, 180, 235), np.ceil(middle - 0.5)),
        "high reach": ("lower as a start, but landslides often pass", WITHIN_REACH, np.floor(middle) + 1),
    }
    values = start.values
    for name, (meaning, colour, least) in more.items():
        values = np.where((start.values < least) & (reach.values >= least), len(band.names), values)
        band = replace(
            band, names=(*band.names, name), colours=(*band.colours, colour), meanings=(*band.meanings, meaning)
        )
    return replace(start, values=values, band=band)


def _sheet(data: ReportData, layer: MapLayer, title: str, legend_title: str, note: str) -> Figure:
    grid, is_ranked = layer.lattice.grid, "level" in data.outputs
    keys = legend_keys(layer, 14, explained=True)[:: -1 if is_ranked else 1]
    if np.isnan(layer.values).any():
        keys.append(Patch(facecolor="white", edgecolor="#999", linewidth=0.4, label="not mapped"))
    lines = sum(str(key.get_label()).count("\n") + 1.7 for key in keys) + 3 * bool(data.surveyed) + 2 * bool(data.sites)
    lines += 3 * ("disagreement" in data.outputs) + 2.7 * len(data.overlays)
    figure, axes = blank_sheet(grid, lines)
    draw_layer(axes, layer, data)
    keys += draw_landslides(axes, data) + draw_not_surveyed(axes, data) + _sites(axes, data)
    keys += draw_disagreement(axes, data)
    draw_depth_contours(axes, data)
    keys += draw_overlays(axes, data)
    notes = [short(note, 150)] if note else []
    notes += [f"{cells_note(layer.lattice)} {_standing(data)}"]
    notes += [short(data.result.study.caveat, 135)] if data.result.study.caveat else []
    return finish_sheet(figure, grid, title, legend_title, keys, notes, data.byline)


def _site_map(data: ReportData) -> ReportFigure | None:
    """A table's rows at their coordinates."""
    sample, key = data.exhibits.sample, "level" if "level" in data.exhibits.fitted else "cluster"
    if sample.position is None or key not in data.exhibits.fitted:
        return None
    band, rows = data.exhibits.bands[key], sample.background[:20_000]
    below = 0.2 + 0.135 * len(band.values) if band.meanings else 0.4
    figure, axes = panel(0.15, 3.3 + below, below)
    colours = np.array(band.colours)[data.exhibits.fitted[key][rows]] / 255
    axes.scatter(
        sample.position[0, rows], sample.position[1, rows], s=np.clip(8000 / len(rows), 2, 25), c=colours, linewidths=0
    )
    axes.set(aspect="equal", facecolor="#cfd6dc", xticks=[], yticks=[])
    if len(band.values) <= 10:
        keys = [
            Patch(facecolor=hex_of(band.colours[at]), edgecolor="#999", label=short(band.legend(at), 80))
            for at in band.values
        ]
        keys, columns = (keys[::-1], 1) if band.meanings else (keys, 5)
        style: dict[str, Any] = {"columnspacing": 0.8, "handlelength": 1, "labelspacing": 0.3, "fontsize": 7}
        figure.legend(handles=keys, loc="lower center", ncols=columns, **style)
    method = f", by '{compared[0]['method']}'" if (compared := data.result.summary["comparison"]) else ""
    reading = f"Each dot is a row of the table, at its coordinates, coloured by its {key}{method}."
    return rendered(figure, "map", "The sites", reading)


def _standing(data: ReportData) -> str:
    validation, reach = data.result.summary["validation"], data.result.summary["reach"]
    start, runout = "Unvalidated.", "Runout is not modelled."
    if validation["held_out"]["auc"] is not None and not data.exhibits.sample.is_traced:
        doubt = "" if validation["has_skill"] else ": no shown skill"
        start = (
            f"Held-out AUC{' for starts' * bool(reach)} {validation['held_out'][validation['headline']]:.2f}{doubt}."
        )
    if reach:
        runout = (
            f"For reach, on toes, {reach['held_out']['auc']:.2f}." if reach["held_out"] else "Reach is unvalidated."
        )
    return f"{start} {runout}"


def _sites(axes: Axes, data: ReportData) -> list[Patch | Line2D]:
    if data.sites is None:
        return []
    grid, cells = data.exhibits.previews[0].lattice.grid, data.sites.cells[:: len(data.sites.cells) // 5000 + 1]
    style: dict[str, Any] = {"marker": "s", "linestyle": "", "color": "white", "markeredgecolor": INK}
    axes.plot(
        *grid.to_map(*np.array(np.divmod(cells, grid.shape[1])) + 0.5), markersize=3, markeredgewidth=0.4, **style
    )
    return [Line2D([], [], markersize=4, label="site", **style)]
