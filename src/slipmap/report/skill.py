"""The figures that show how far a map, or each of several methods, can be trusted."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from slipmap.core.compiled import Array
from slipmap.report.charts import bars
from slipmap.report.data import ReportData
from slipmap.report.drawing import ACCENT, BLUE, GREY, INK, ReportFigure, margin_for, panel, panels, rendered

# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes make sixteen of them.
_COLOURS = ("#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999999")
_TESTS = {
    "held_out": ("held out: prediction rate", ACCENT, "-"),
    "fit": ("fitted: success rate", GREY, "--"),
    "slope_only": ("slope alone", BLUE, "-"),
    "test": ("kept aside", INK, ":"),
}


def rate_curves(data: ReportData) -> ReportFigure | None:
    if (figure := _curves(data, "rate_curve", "auc", data.result.summary["rate_curves"])) is None:
        return None
    ground = "Other rows" if data.exhibits.sample.has_absences else "Surveyed ground"
    figure.axes[0].set_xlabel(f"{ground}, from the highest score down, %")
    reading = (
        "The sooner a curve climbs, the less ground must be avoided to miss most landslides. The diagonal is chance."
    )
    return rendered(figure, "roc", "ROC and rate curves", reading)


def stable_curves(data: ReportData) -> ReportFigure | None:
    if (figure := _curves(data, "roc_stable", "auc_stable", data.result.summary["stable_curves"])) is None:
        return None
    figure.axes[0].set_xlabel("Stable samples that are flagged, %")
    reading = "The same against your stable samples. If these were picked on plainly safe ground, it flatters any map."
    return rendered(figure, "roc_stable", "ROC against the stable samples", reading)


def _curves(data: ReportData, curve: str, auc: str, by_method: dict[str, list[float]]) -> Figure | None:
    """`curve` and `auc` are keys of the validation's figures."""
    tests: Mapping[str, Any] = data.result.summary["validation"]
    if curve not in tests["held_out"]:
        return None
    figure, axes = panel()
    if data.result.summary["command"] == "compare":
        for name, style in _styles(data).items():
            _curve(axes, by_method[name], name, linewidth=1, **style)
        axes.legend(ncols=2, loc="lower right", fontsize=6.5, labelspacing=0.25, columnspacing=1)
    else:
        for key, (label, colour, dashes) in _TESTS.items():
            if (found := tests.get(key)) and found.get(auc) is not None:
                label = label if auc == "auc" else label.partition(":")[0]
                _curve(axes, found[curve], f"{label} (AUC {found[auc]:.2f})", color=colour, linestyle=dashes)
        axes.legend(loc="lower right")
    axes.plot([0, 100], [0, 100], color="#d0d4d9", linewidth=0.8, zorder=0)
    axes.set(ylabel="Landslides found, %", xlim=(0, 100), ylim=(0, 101))
    return figure


def confusion(data: ReportData) -> ReportFigure | None:
    validation = data.result.summary["validation"]
    if (found := validation["held_out"])["auc"] is None:
        return None
    figure, axes = panel(1.25, 2.4)
    counts = np.array([[found["tp"], found["fn"]], [found["fp"], found["tn"]]])
    shares = counts / counts.sum(axis=1, keepdims=True)
    counts = whole_counts(counts)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, col), count in np.ndenumerate(counts):
        axes.text(
            col,
            row,
            f"{count:,.0f}\n{whole_counts(100 * shares)[row, col]:.0f}%",
            ha="center",
            va="center",
            color="white" if shares[row, col] > 0.55 else INK,
        )
    axes.set(xticks=[0, 1], xticklabels=["a high level", "a lower level"], xlabel="Held-out map")
    axes.set(yticks=[0, 1], yticklabels=["landslides", validation["negatives"].replace(" surveyed ", "\nsurveyed ")])
    reading = (
        "Top left are the landslides that the map flags, and top right those that it misses. Bottom left is the "
        "price: other ground flagged."
    )
    if "method" in validation:
        reading += f" These are for '{validation['method']}'."
    return rendered(figure, "confusion", "Confusion counts", reading)


def whole_counts(counts: Array) -> Array:
    """Means over the repeats, rounded so that each row keeps its total."""
    return np.diff(np.round(np.cumsum(counts, axis=1)), prepend=0)


def method_scores(data: ReportData) -> ReportFigure | None:
    rows = [row for row in data.result.tables.get("comparison", []) if row["auc"] is not None]
    if not rows:
        return None
    figure, axes = bars([row["method"] for row in rows], [np.nan] * len(rows), "none", "AUC")
    for at, row in enumerate(rows):
        colour = BLUE if row["against_best"] == "worse" else ACCENT
        axes.plot(
            [row["auc_low"], row["auc"], row["auc_high"]], [at] * 3, "-o", markevery=[1], color=colour, markersize=4
        )
    axes.plot([row["auc_fit"] for row in rows], range(len(rows)), "x", color=GREY, markersize=4)
    axes.set_xlim(min(0.5, *(row["auc_low"] for row in rows)) - 0.01, 1)
    reading = (
        "Dots are held out, with 95% intervals; crosses are fitted, and flatter. Red marks the best, and those "
        "that the test cannot tell from it."
    )
    return rendered(figure, "comparison", "Methods on unseen landslides", reading)


def learning_curves(data: ReportData) -> ReportFigure | None:
    if not (rows := data.result.tables.get("learning_curves")):
        return None
    units, styles = list(dict.fromkeys(row["unit"] for row in rows)), _styles(data)
    figure, grid = panels(2 * len(units), 2, (2.35, 1.8), (0.6, 0.5, 0.1, 0.1))
    figure.set_size_inches(7.2, figure.get_figheight())
    for at, axes in enumerate(grid):
        box, unit, measure = axes.get_position(), units[at // 2], ("auc", "accuracy")[at % 2]
        axes.set_position((box.x0 * 6.1 / 7.2, box.y0, box.width * 6.1 / 7.2, box.height))
        for name, points in groupby([row for row in rows if row["unit"] == unit], lambda row: row["method"]):
            amounts, values = zip(*sorted((row["training"], row[measure]) for row in points))
            axes.plot(amounts, values, linewidth=1, label=name, **styles[name])
        axes.set(
            xscale="linear" if unit == "percent" else "log",
            xticks=amounts,
            xticklabels=amounts,
            ylabel=("AUC", "Accuracy")[at % 2],
        )
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel("Ground learnt from, %" if unit == "percent" else "Landslides learnt from")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="center right", fontsize=7)
    reading = (
        "Each method learns from the same part of the data, and is tested on the rest. A high start means that "
        "few landslides suffice."
    )
    if data.result.study.validation.splits == "random":
        reading += " The splits are random, so neighbours fall on both sides, which flatters the flexible methods."
    return rendered(figure, "learning_curves", "Learning curves", reading)


def agreement(data: ReportData) -> ReportFigure | None:
    if not (rows := data.result.tables.get("agreement")):
        return None
    names = [
        row["method"]
        for row in data.result.tables["comparison"]
        if any(row["method"] in (one["method"], one["other"]) for one in rows)
    ]
    table = np.eye(len(names))
    for row in rows:
        first, second = names.index(row["method"]), names.index(row["other"])
        table[first, second] = table[second, first] = row["rank_correlation"] or 0
    figure, axes = panel(margin_for(names), 3.7, 0.85)
    figure.colorbar(axes.imshow(table, cmap="Blues", vmin=0, vmax=1, aspect="auto"), label="Rank correlation")
    axes.set(yticks=range(len(names)), yticklabels=names)
    axes.set_xticks(range(len(names)), names, rotation=90)
    reading = "Darker pairs rank the ground more alike. Methods with the same AUC can still draw different maps."
    return rendered(figure, "agreement", "How far the maps agree", reading)


def _styles(data: ReportData) -> dict[str, dict[str, Any]]:
    return {
        row["method"]: {"color": _COLOURS[at % len(_COLOURS)], "linestyle": ("-", "--", ":")[at // len(_COLOURS) % 3]}
        for at, row in enumerate(data.result.tables["comparison"])
    }


def _curve(axes: Axes, shares: list[float], label: str, **style: Any) -> None:
    axes.plot(np.linspace(0, 100, len(shares)), 100 * np.array(shares), label=label, **style)
