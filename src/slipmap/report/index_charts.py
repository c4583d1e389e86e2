"""The figures of the three indices of a clustering."""

from itertools import groupby

import numpy as np
from matplotlib.ticker import MaxNLocator, NullLocator

from slipmap.cluster.indices import INDICES
from slipmap.report.data import ReportData
from slipmap.report.drawing import ACCENT, BLUE, GREY, INK, ReportFigure, margin_for, panel, panels, rendered, short

_INDEX_TITLES = (
    "Calinski-Harabasz (higher is better)",
    "Silhouette (higher is better)",
    "Davies-Bouldin (lower is better)",
)


def sweep(data: ReportData) -> ReportFigure | None:
    if not (rows := data.result.tables.get("sweep")):
        return None
    varied = list(dict.fromkeys(row["varied"] for row in rows))
    figure, grid = panels(3 * len(varied), 3, (1.85, 1.1), (0.45, 0.5, 0.1, 0.25))
    for at, axes in enumerate(grid):
        setting, index = varied[at // 3], INDICES[at % 3]
        for colour, (method, tried) in zip(
            (BLUE, ACCENT, GREY), groupby([row for row in rows if row["varied"] == setting], lambda row: row["method"])
        ):
            points = list(tried)
            axes.plot(
                np.array([row[index] for row in points], float),
                "o" if setting == "linkage" else "o-",
                color=colour,
                markersize=3,
                linewidth=1,
                label=method,
            )
        labels = [
            f"{row['linkage'][:4]}\n{row['metric'][:3]}" if setting == "linkage" else f"{row[setting]:g}"
            for row in points
        ]
        axes.set_xticks(range(len(labels)), labels, size=5.5 if setting == "linkage" else 6.5)
        axes.set_xlabel(
            {"linkage": "linkage and metric", "gamma": "gamma (spectral)"}.get(setting, setting), size=7.5, labelpad=2
        )
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_locator(MaxNLocator(3))
        if at < 3:
            axes.set_title(_INDEX_TITLES[at], size=7.5, x=-0.15)
    grid[0].legend(fontsize=6, handlelength=1, labelspacing=0.1)
    reading = (
        "How distinct the clusters are under other settings. The indices tend to favour two clusters, which is too "
        "few for planning."
    )
    return rendered(figure, "sweep", "Parameter sweep", reading)


def indices_by_model(data: ReportData) -> ReportFigure | None:
    tables = data.result.tables
    rows = [row for row in tables.get("models") or tables.get("comparison", []) if None not in map(row.get, INDICES)]
    if len(rows) < 2 or len({row["clusters"] for row in rows}) > 1:  # The indices depend on the count.
        return None
    names = [row["method"] for row in rows]
    figure, grid = panels(3, 3, (1.4, 0.25 * len(rows) + 0.2), (0.85, 0.3, 0.15, 0.3))
    for axes, index, title in zip(grid, INDICES, _INDEX_TITLES):
        values = np.array([row[index] for row in rows], float)
        best = np.nanmin(values) if index == "davies_bouldin" else np.nanmax(values)
        axes.barh(names, values, 0.65, color=np.where(values == best, ACCENT, GREY))
        axes.set_title(title, size=7.5, x=-0.55)
        axes.invert_yaxis()
        axes.xaxis.set_major_locator(MaxNLocator(3))
    reading = "Red is the best. The indices say how distinct the clusters are, and not whether they slide."
    return rendered(figure, "indices", "The three indices by model", reading)


def importance_by_index(data: ReportData) -> ReportFigure | None:
    if not (rows := [row for row in data.result.summary["importance"] if "ratios" in row][:20]):
        return None
    labels = [short(row["factor"]) for row in rows]
    figure, axes = panel(margin_for(labels), 1.15 + 0.21 * max(len(rows), 4), 0.9)
    names = "Calinski-Harabasz", "silhouette", "2 − Davies-Bouldin"
    for index, name, colour, marker in zip(INDICES, names, (BLUE, ACCENT, GREY), "osD"):
        ratios = np.array([row["ratios"][index] for row in rows], float)
        axes.plot(ratios, range(len(rows)), marker, color=colour, markersize=4, label=name)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.set(yticks=range(len(rows)), yticklabels=labels, ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlabel("The index without the factor, over that with all")
    figure.legend(loc="lower center", ncols=3, columnspacing=0.8, handletextpad=0.1)
    reading = "Left of the line, the clusters are less distinct without that factor."
    return rendered(figure, "importance_by_index", "Importance by each index", reading)
