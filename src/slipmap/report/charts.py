"""The figures that describe the inputs and the model."""

import textwrap
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from slipmap.cluster.indices import group_means
from slipmap.core.columns import TableRows, midpoints
from slipmap.evaluate.collinearity import COLLINEAR
from slipmap.io.colours import hex_of
from slipmap.report.data import ReportData
from slipmap.report.drawing import ACCENT, BLUE, GREY, INK, ReportFigure, margin_for, panel, panels, rendered, short

_MOST_BARS, _MOST_CURVES, _MOST_CLASSES = 25, 12, 20


def bars(labels: list[str], values: list[float], colours: Any, axis_label: str) -> tuple[Any, Axes]:
    axis_label += f" (the first {_MOST_BARS} of {len(labels)})" * (len(labels) > _MOST_BARS)
    labels = [short(label) for label in labels[:_MOST_BARS]]
    figure, axes = panel(margin_for(labels), 0.75 + 0.21 * max(len(labels), 4))
    axes.barh(range(len(labels)), values[:_MOST_BARS], 0.68, color=colours)
    axes.set(yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.4, -0.6), xlabel=axis_label)
    axes.tick_params("y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    return figure, axes


def level_shares(data: ReportData) -> ReportFigure | None:
    if not (levels := data.result.tables.get("levels")):
        return None
    figure, axes = panel(height=2.8, bottom=0.5)
    colours, at = [hex_of(data.exhibits.bands["level"].colours[row["level"]]) for row in levels], np.arange(len(levels))
    key = next((key for key in ("share_of_landslides_held_out", "share_of_landslides") if key in levels[0]), None)
    axes.bar(at, [100 * row["share_of_area"] for row in levels], 0.7, color=colours, edgecolor=GREY, linewidth=0.5)
    reading = f"The bars give each level's share of the {'map' if data.exhibits.previews else 'rows'}."
    if key:
        label = "landslides, held out" if key.endswith("out") else "landslides, fitted"
        axes.plot(at, [100 * row[key] for row in levels], "o-", color=INK, markeredgecolor="white", label=label)
        if "share_of_landslide_area_held_out" in levels[0]:
            by_area = [100 * row["share_of_landslide_area_held_out"] for row in levels]
            axes.plot(at, by_area, "s--", color=BLUE, markeredgecolor="white", label="their area, held out")
        axes.legend(loc="upper left")
        reading += " In a useful map the landslides climb from left to right, far above the bars at the right."
    names = [textwrap.fill(short(row["name"], 36), max(55 // len(levels), 7)) for row in levels]
    axes.set_xticks(at, names, size=7 if len(levels) < 7 else 5.5)
    axes.set(ylabel="Share, %")
    axes.margins(y=0.15)
    return rendered(figure, "levels", "Area and landslides by level", reading)


def inventory_charts(data: ReportData) -> ReportFigure | None:
    if not (facts := {name: one for name, one in data.inventory.items() if name != "shapes"}):
        return None
    figure, grid = panels(len(facts), 1, (3.2, 1.05), (1.05, 0.45, 0.15, 0.1))
    for axes, (name, values) in zip(grid, facts.items()):
        if name == "sizes":
            counts, edges = np.histogram(np.log10(values), 24)
            axes.stairs(counts, edges, fill=True, color=BLUE)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            axes.xaxis.set_major_formatter(lambda power, _: f"{10**power:,.0f}")
            axes.set(xlabel="Area, m²", ylabel="Landslides")
        elif name == "years":
            axes.bar(*np.unique(values, return_counts=True), color=BLUE)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            axes.set(xlabel="Year", ylabel="Landslides")
        else:
            kinds, counts = np.unique(values, return_counts=True)
            commonest = np.argsort(counts)[-6:]
            axes.barh(range(len(commonest)), counts[commonest], color=BLUE)
            axes.set(
                yticks=range(len(commonest)),
                yticklabels=[short(one, 14) for one in kinds[commonest]],
                xlabel="Landslides" + f", in the 6 commonest of {len(kinds)} types" * (len(kinds) > 6),
            )
    weight = "by its area" if data.exhibits.sample.learns_by_area else "once, whatever its size"
    reading = f"Each landslide counts {weight}. If most come from one year, the map describes that event."
    return rendered(
        figure, "inventory", f"Landslide {' and '.join(facts).replace(' and ', ', ', len(facts) - 2)}", reading
    )


def collinearity(data: ReportData) -> ReportFigure | None:
    rows = sorted(data.result.summary.get("collinearity", []), key=lambda row: -row["vif"])
    if len(rows) < 2:
        return None
    colours = [ACCENT if row["vif"] >= COLLINEAR else BLUE for row in rows]
    figure, axes = bars(
        [row["factor"] for row in rows], [min(row["vif"], 30) for row in rows], colours, "Variance inflation factor"
    )
    axes.axvline(COLLINEAR, color=INK, linewidth=0.8, linestyle="--")
    reading = (
        "A factor beyond the line is largely predicted by the others, and adds little. Bars stop at 30; tolerance "
        "is 1 / VIF."
    )
    return rendered(figure, "collinearity", "Collinearity", reading)


def importance(data: ReportData) -> ReportFigure | None:
    if len(rows := data.result.summary["importance"]) < 2:
        return None
    measures = {
        "auc_drop": (
            "Fall in held-out AUC when shuffled",
            "The longer the bar, the worse unseen landslides are found without that factor.",
        ),
        "index_ratio": (
            "Loss in the indices when left out",
            "A bar to the right means that the clusters are less distinct without that factor.",
        ),
        "spread": (
            "Spread of ln(score) that it causes",
            "The longer the bar, the more the map varies with it. This is assumed, not measured.",
        ),
    }
    key = next(key for key in measures if key in rows[0])
    values = [1 - row[key] if key == "index_ratio" else row[key] for row in rows]
    figure, axes = bars([row["factor"] for row in rows], values, BLUE, measures[key][0])
    axes.axvline(0, color=GREY, linewidth=0.8)
    return rendered(figure, "importance", "Which factors matter", measures[key][1])


def responses(data: ReportData) -> ReportFigure | None:
    curves = {
        name: list(points)
        for name, points in groupby(data.result.tables.get("responses", []), lambda row: row["factor"])
    }
    names = [row["factor"] for row in data.result.summary["importance"] if row["factor"] in curves][:_MOST_CURVES]
    if not names:
        return None
    logs = np.log2([row["score"] for name in names for row in curves[name]])
    limits = min(logs.min(), -1) - 0.2, max(logs.max(), 1) + 0.2
    powers = MaxNLocator(4, integer=True).tick_values(*limits)
    figure, grid = panels(len(names), 3, (1.85, 1.1), (0.43, 0.5, 0.12, 0.25))
    for axes, name in zip(grid, names):
        points = curves[name]
        axes.set_title(short(name + (f" ({points[0]['units']})" if points[0]["units"] else ""), 28), size=8)
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.set_ylim(limits)
        if isinstance(points[0]["value"], str):
            _class_responses(axes, points)
        else:
            axes.plot([row["value"] for row in points], np.log2([row["score"] for row in points]), color=BLUE)
            axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.set(
            yticks=powers,
            yticklabels=[f"{2**power:.2g}" if power < 6 else f"{2**power:.0f}" for power in powers],
            ylim=limits,
        )
    reading = (
        "The typical score if all sloping ground had that value, with the other factors as they are. The grey line "
        "is a score of 1."
    )
    if data.result.summary["clusters"] and not data.exhibits.sample.landslide_count:
        reading = "What each factor is assumed to do. A cluster is ranked by the mean of these effects over its cells."
    if len(curves) > len(names):
        reading += f" These are the {len(names)} that matter most; responses.csv has all {len(curves)}."
    return rendered(figure, "responses", "How the score responds to each factor", reading)


def _class_responses(axes: Axes, points: TableRows) -> None:
    """Beyond a few classes, their names stand upright within the panel."""
    if (count := len(points)) > _MOST_CLASSES:
        points = sorted(points, key=lambda row: -row["score"])
        points = [*points[: _MOST_CLASSES // 2], *points[-_MOST_CLASSES // 2 :]]
        axes.set_xlabel(f"The {_MOST_CLASSES // 2} highest and lowest of {count} classes", size=6)
    heights, labels = np.log2([row["score"] for row in points]), [short(row["value"], 15) for row in points]
    axes.plot(heights, "o", color=BLUE, markersize=4 if len(points) <= 7 else 2.5)
    axes.set_xlim(-0.7, len(points) - 0.3)
    if len(points) <= 7:
        is_long = sum(map(len, labels)) > 24
        style: dict[str, Any] = {"size": 5.5, "rotation": 28, "ha": "right"} if is_long else {"size": 7}
        axes.set_xticks(range(len(points)), labels, **style)
        axes.tick_params("x", pad=0.5)
        return
    axes.set_xticks([])
    for at, (row, height) in enumerate(zip(points, heights)):
        side, offset = ("top", -3) if height > np.mean(axes.get_ylim()) else ("bottom", 3)
        style = {"size": 4.8, "rotation": 90, "ha": "center", "va": side, "textcoords": "offset points"}
        axes.annotate(short(row["value"], 15), (at, height), (0, offset), **style)


def signatures(data: ReportData) -> ReportFigure | None:
    sample, rows = data.exhibits.sample, data.result.tables.get("clusters", [])
    columns = [column for column in sample.mapped_columns if column.kind not in ("categorical", "circular")][
        :_MOST_BARS
    ]
    if not (rows and columns):
        return None
    values = np.column_stack([midpoints(sample.values[column.name]) for column in columns])
    values = (values - np.nanmean(values[sample.background], axis=0)) / (
        np.nanstd(values[sample.background], axis=0) + 1e-30
    )
    order = np.argsort([row.get("score", 0) for row in rows], kind="stable")
    means = group_means(values, data.exhibits.fitted["cluster"].astype(np.int64) - 1, sample.area, len(rows))[order]
    labels = [short(column.name) for column in columns]
    figure, axes = panel(margin_for(labels), 0.75 + 0.21 * max(len(labels), 4))
    axes.imshow(means.T, cmap="RdBu_r", vmin=-2, vmax=2, aspect="auto", interpolation="nearest")
    ticks = range(len(rows) if len(rows) <= 16 else 0)
    axes.set(xticks=ticks, xticklabels=[order[at] + 1 for at in ticks], yticks=range(len(labels)), yticklabels=labels)
    axes.set_xlabel("Clusters, from least to most susceptible" if "score" in rows[0] else "Cluster")
    reading = (
        "Each column is a cluster. Red is above the area's average for that factor and blue below, by up to two "
        "standard deviations."
    )
    return rendered(figure, "signatures", "Cluster signatures", reading)
