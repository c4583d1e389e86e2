"""Draws landslides, and the user's roads, sites and names, over a map."""

from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from slipmap.core.compiled import Array
from slipmap.io.colours import OVERLAYS, SLIDES
from slipmap.pipeline.read.overlays import Overlay
from slipmap.report.data import ReportData
from slipmap.report.drawing import DPI, short

_MOST_LABELS, _LABEL_POINTS = 80, 6.0
_NAVY = "#06233d"


def draw_landslides(axes: Axes, data: ReportData, colour: str = SLIDES) -> list[Patch | Line2D]:
    if (slides := data.landslides) is None:
        return []
    dimensions, size = shapely.get_dimensions(slides.parts), float(np.clip(45 / np.sqrt(len(slides.parts)), 0.9, 3.5))
    dot: dict[str, Any] = {"marker": "o", "linestyle": "", "color": colour, "markeredgecolor": _NAVY}
    axes.plot(*_points(slides), markersize=size, markeredgewidth=size / 8, scalex=False, scaley=False, **dot)
    if not dimensions.any():
        return [Line2D([], [], markersize=3.5, markeredgewidth=0.4, label=slides.name, **dot)]
    _stroke(axes, slides, [(_NAVY, 0.3 + size / 5), (colour, 0.15 + size / 8)])
    return [Patch(facecolor="none", edgecolor=colour, label=slides.name)]


def draw_overlays(axes: Axes, data: ReportData) -> list[Patch | Line2D]:
    keys: list[Patch | Line2D] = []
    taken: list[Array] = []
    for at, overlay in enumerate(data.overlays):
        colour, name = OVERLAYS[at % len(OVERLAYS)], short(overlay.name, 24)
        size = float(np.clip(90 / np.sqrt(len(overlay.parts)), 1, 4))
        dot: dict[str, Any] = {"marker": "s", "linestyle": "", "color": colour, "markeredgecolor": "white"}
        _stroke(axes, overlay, [("white", size * 0.4), (colour, size * 0.2)])
        axes.plot(*_points(overlay), markersize=size, markeredgewidth=size / 8, scalex=False, scaley=False, **dot)
        if (named := _label(axes, overlay, colour, taken)) < len(overlay.labels):
            name += f"\n{named:,} of {len(overlay.labels):,} named"
        symbols = [
            Line2D([], [], markersize=4, label=name, **dot),
            Line2D([], [], color=colour, linewidth=0.9, label=name),
            Patch(facecolor="none", edgecolor=colour, label=name),
        ]
        keys.append(symbols[shapely.get_dimensions(overlay.parts).max()])
    return keys


def _points(overlay: Overlay) -> Array:
    return shapely.get_coordinates(overlay.parts[shapely.get_dimensions(overlay.parts) == 0]).T


def _stroke(axes: Axes, overlay: Overlay, pens: list[tuple[str, float]]) -> None:
    """Its lines and outlines, with each colour and width in turn."""
    lines = overlay.parts[shapely.get_dimensions(overlay.parts) == 1]
    vertices, line = shapely.get_coordinates(np.r_[lines, shapely.get_rings(overlay.parts)], return_index=True)
    path = Path(vertices, np.where(np.diff(line, prepend=-1) > 0, Path.MOVETO, Path.LINETO))
    for colour, width in pens if len(vertices) else ():
        axes.add_artist(PathPatch(path, fill=False, color=colour, lw=width, capstyle="round", joinstyle="round"))


def _label(axes: Axes, overlay: Overlay, colour: str, taken: list[Array]) -> int:
    """Writes the names that have room, and counts them. `taken` has the middles and half sizes of earlier ones."""
    count, halo, em = 0, [withStroke(linewidth=1.6, foreground="white")], _LABEL_POINTS * DPI / 72
    for x, y, text in overlay.labels[: 25 * _MOST_LABELS]:
        text, (across, up) = short(text, 30), axes.transData.transform((x, y))
        half = em * sum(0.55 if ord(letter) > 0x2E80 else 0.32 for letter in text)
        across = np.clip(across, axes.bbox.x0 + half, axes.bbox.x1 - half)
        box = np.array([across, min(up + em, axes.bbox.y1 - 0.7 * em), half, 0.65 * em])
        others = np.reshape(taken, (-1, 4))
        if len(taken) < _MOST_LABELS and not (abs(others[:, :2] - box[:2]) < others[:, 2:] + box[2:]).all(1).any():
            x, y = axes.transData.inverted().transform(box[:2])
            axes.text(x, y, text, size=_LABEL_POINTS, color=colour, ha="center", va="center", path_effects=halo)
            taken.append(box)
            count += 1
    return count
