"""The frame of a finished sheet: its title, coordinates, legend, scale and notes."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from slipmap.core.compiled import Array
from slipmap.core.grid import Grid
from slipmap.io.crs import crs_name
from slipmap.pipeline.tiles.previews import Lattice
from slipmap.report.drawing import INK, place, sheet, short
from slipmap.report.map_parts import fitted_size, metres_per_unit
from slipmap.report.templating import number

_FRAME = 4.85, 6.2
_MARGINS = 1.4
"""Inches above and below the map, together."""


def map_inches(grid: Grid) -> tuple[float, float]:
    return fitted_size(grid, *_FRAME)


def cells_note(lattice: Lattice) -> str:
    """The CRS and the size of the cells, and how they were reduced for print."""
    side = f"{lattice.stride} × {lattice.stride}"
    how = f", shown as the worst of each {side}" if lattice.takes_highest else f", one in each {side} shown"
    size = f"cells of {number(lattice.grid.cell_size)} m"
    return f"{short(crs_name(lattice.grid.crs), 50)}; {size}{how * (lattice.stride > 1)}."


def blank_sheet(grid: Grid, legend_lines: float) -> tuple[Figure, Axes]:
    width, height = fitted_size(grid, *_FRAME)
    body = max(height, 2.9, 1.45 + 0.112 * legend_lines)
    figure = sheet(7.2, body + _MARGINS)
    return figure, place(figure, 0.5 + (_FRAME[0] - width) / 2, 0.8 + (body - height) / 2, width, height)


def finish_sheet(
    figure: Figure,
    grid: Grid,
    title: str,
    legend_title: str,
    keys: list[Patch | Line2D],
    notes: list[str],
    byline: str = "",
) -> Figure:
    (width, height), inches = fitted_size(grid, *_FRAME), figure.dpi_scale_trans
    body = figure.get_figheight() - _MARGINS
    _coordinates(figure.axes[0], grid, width, height)
    corner: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (5.5, 0.85 + body), "bbox_transform": inches}
    figure.legend(handles=keys, title=legend_title, fontsize=7, labelspacing=0.7, alignment="left", **corner)
    _scale_and_north(figure, grid, width)
    figure.text(0.5, body + 1.12, short(title, 60), size=13, weight="bold", color=INK, transform=inches)
    figure.text(0.5, body + 0.93, short(byline, 125), size=6.8, color=INK, transform=inches)
    figure.text(0.5, 0.48, "\n".join(notes), size=6.3, color=INK, va="top", transform=inches, linespacing=1.5)
    return figure


def _coordinates(axes: Axes, grid: Grid, width: float, height: float) -> None:
    axes.set_axis_on()
    axes.spines[:].set(visible=True, color=INK, linewidth=0.6)
    axes.tick_params(labelsize=6.5, length=2.5)
    axes.tick_params("y", labelrotation=90)
    for axis, inches, sides in ((axes.xaxis, width, "EW"), (axes.yaxis, height, "NS")):
        low, high = axis.get_view_interval()
        ticks = MaxNLocator(max(int(inches), 1), steps=[1, 2, 5, 10], min_n_ticks=1 + (inches > 1.5)).tick_values(
            low, high
        )
        margin = (high - low) * min(0.15 / inches, 0.2) * (sides == "NS")  # An upright label would meet the text.
        axis.set_ticks([one for one in ticks if low + margin <= one <= high - margin])
        axis.set_major_formatter(partial(_coordinate_label, sides if grid.is_geographic else ""))
    for label in axes.get_yticklabels():
        label.set_verticalalignment("center")


def _coordinate_label(sides: str, at: float, _: int) -> str:
    return f"{abs(at):.7g}°{sides[int(at < 0)]}" if sides else f"{at:,.0f}"


def _scale_and_north(figure: Figure, grid: Grid, map_width: float) -> None:
    inches = figure.dpi_scale_trans
    metres_per_inch = (grid.bounds[2] - grid.bounds[0]) * metres_per_unit(grid)[0] / map_width
    lengths = np.outer(10.0 ** np.arange(-1, 8), [1, 2, 5]).ravel()
    metres = lengths[max(int(np.searchsorted(lengths, 1.3 * metres_per_inch)) - 1, 0)]
    half = metres / metres_per_inch / 2
    for at, colour in enumerate((INK, "white")):
        figure.add_artist(
            Rectangle(
                (5.65 + at * half, 0.82), half, 0.06, facecolor=colour, edgecolor=INK, linewidth=0.6, transform=inches
            )
        )
    for at, words in ((0, "0"), (2 * half, f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m")):
        figure.text(5.65 + at, 0.92, words, size=7, ha="center", transform=inches)
    foot, north = np.array([5.8, 1.2]), grid.true_north()
    arrow: Array = (
        foot + np.outer([0, 0.3, 0.21, 0.3, 0.21], north) + np.outer([0, 0, 0.045, 0, -0.045], [north[1], -north[0]])
    )
    figure.add_artist(Line2D(*arrow.T, color=INK, linewidth=1.1, transform=inches))
    x, y = foot + 0.39 * north
    figure.text(x, y, "N", size=9, weight="bold", ha="center", va="center", transform=inches)
