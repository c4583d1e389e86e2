"""Routes side by side: the ground's profile over a strip of each kind of level."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from slipmap.core.compiled import Array
from slipmap.io.raster.bands import Band
from slipmap.products.assessment.assessing import Assessed
from slipmap.report.drawing import GREY, INK, ReportFigure, place, rendered, sheet, short
from slipmap.report.map_parts import band_keys

_WIDTH, _PROFILE, _STRIP, _PANEL = 6.3, 0.8, 0.17, 1.75
"""In inches."""
_COLUMNS = 900
"""Across the longest route. Each is one pixel on the page, so that no stretch is too short to see."""


def route_strips(assessed: Assessed, features: list[int], is_seabed: bool) -> ReportFigure:
    own, figure = assessed.own, sheet(7.2, _PANEL * len(features) + 0.35)
    stretches = np.flatnonzero(own["length_m"] >= 0)
    chosen = [np.flatnonzero(own["feature"][stretches] == feature) for feature in features]
    longest = max(own["length_m"][stretches[one]].sum() for one in chosen) or 1
    kinds = {"level": "start", "reach_level": "reach"} if assessed.has_reach else {"level": "start"}
    for at, which in enumerate(chosen):
        rows, bottom = stretches[which], 0.7 + _PANEL * (len(features) - 1 - at)
        ends = np.r_[own["from_m"][rows], own["to_m"][rows[-1]]]
        bounds = np.linspace(ends[0], ends[-1], int(_COLUMNS * (ends[-1] - ends[0]) / longest) + 2)
        span = ends[0] / 1000, (ends[0] + longest) / 1000
        strips = place(figure, 0.7, bottom, _WIDTH, _STRIP * len(kinds))
        levels = [worst_in_each(np.ma.filled(own[kind][rows], 0), ends, bounds, assessed.band) for kind in kinds]
        picture = np.array(assessed.band.colours, np.uint8)[levels]
        extent = ends[0] / 1000, max(ends[-1], ends[0] + 1e-3) / 1000, len(kinds), 0
        strips.imshow(picture, extent=extent, aspect="auto", interpolation="nearest")
        strips.axhline(1, color="white", linewidth=1)
        strips.set(xlim=span, yticks=np.arange(len(kinds)) + 0.5, yticklabels=list(kinds.values()))
        strips.tick_params("y", length=0)
        strips.spines["left"].set_visible(False)
        strips.text(
            -0.04,
            -0.3 / len(kinds) - 0.2,
            "KP" if is_seabed else "km",
            size=7.5,
            ha="right",
            va="top",
            transform=strips.transAxes,
        )
        profile = place(figure, 0.7, bottom + _STRIP * len(kinds) + 0.04, _WIDTH, _PROFILE)
        _draw_profile(profile, assessed, which, ends, bounds, is_seabed)
        profile.set(xlim=span, xticks=[])
        profile.set_title(short(assessed.names[rows[0]], 80), weight="bold", pad=3)
    keys = level_keys(assessed.band, 20)
    figure.legend(
        handles=keys, loc="lower center", ncols=min(len(keys), 6), fontsize=6.5, columnspacing=1, handlelength=1.2
    )
    reading = "Where several stretches share a pixel, the worst is shown." + " All have one scale." * (
        len(features) > 1
    )
    return rendered(figure, "strips", "Along the line" + "s" * (len(features) > 1), reading)


def level_keys(band: Band, letters: int) -> list[Patch | Line2D]:
    return band_keys(band, [*band.values[::-1], 0], letters)


def worst_in_each(levels: Array, ends: Array, bounds: Array, band: Band) -> Array:
    """Between each two `bounds`, among stretches with these `ends`. Only a high level hides one that is not known."""
    ranks = np.where(levels > 0, levels, len(band.names) // 2 + 0.25)
    first = np.clip(np.searchsorted(ends, bounds[:-1], "right") - 1, 0, len(levels) - 1)
    last = np.clip(np.searchsorted(ends, bounds[1:]) - 1, 0, len(levels) - 1)
    worst = np.maximum(np.maximum.reduceat(ranks, first), ranks[last])
    return np.where(worst % 1, 0, worst).astype(np.int64)


def _draw_profile(axes: Axes, assessed: Assessed, which: Array, ends: Array, bounds: Array, is_seabed: bool) -> None:
    source = assessed.source
    assert assessed.lines is not None
    axes.spines["bottom"].set_visible(False)
    if not (source and source.dem):
        axes.set_yticks([])
        axes.text(
            0.01, 0.3, "The map's DEM is not at hand, so there is no profile.", color=GREY, transform=axes.transAxes
        )
        return
    (routes, stretches), at = assessed.lines, np.clip(np.searchsorted(ends, bounds) - 1, 0, len(which) - 1)
    first, last = stretches.along[:, which[at]]
    rows, cols = routes.at(first + np.sign(last - first) * (bounds - ends[at]), routes.positions)
    heights, inside = np.full(len(bounds), np.nan), source.grid.window.holds(rows, cols)
    if inside.any():
        heights[inside] = source.heights_at(
            rows[inside].astype(np.int64) * source.shape[1] + cols[inside].astype(np.int64)
        )
    heights = -heights if is_seabed else heights
    axes.plot(bounds / 1000, heights, color=INK, linewidth=0.7)
    axes.yaxis.set_inverted(is_seabed)
    axes.fill_between(bounds / 1000, heights, (floor := axes.get_ylim()[0]), color="#e4e7ea", linewidth=0)
    axes.set_ylim(bottom=floor)
    axes.locator_params("y", nbins=4)
    axes.set_ylabel("Depth, m" if is_seabed else "Height, m", size=7.5)
