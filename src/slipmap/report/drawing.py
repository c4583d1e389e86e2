"""What all figures share: their style, their fonts, and the way that they are saved."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from slipmap.io.pictures import data_url

DPI = 300
INK, GREY, ACCENT, BLUE = "#1f2933", "#8b949e", "#b3261e", "#2166ac"
CONTOUR = "#0b4f6c"
PANEL = (4.4, 3.2)
"""Inches: the size of a figure of one panel."""

_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "text.hinting": "no_hinting",  # It is for coarse screens, and is slow.
    "text.parse_math": False,  # A factor's name may hold dollar signs.
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
}


@dataclass(frozen=True)
class ReportFigure:
    """A drawn figure, with what the page says of it."""

    name: str
    title: str
    reading: str
    """One or two sentences on how to read it."""
    pixels: np.ndarray

    @property
    def is_wide(self) -> bool:
        return self.pixels.shape[1] > 1.2 * PANEL[0] * DPI

    @property
    def facts(self) -> dict[str, Any]:
        """For the page's template."""
        return {"title": self.title, "reading": self.reading, "is_wide": self.is_wide, "size": self.pixels.shape[1::-1]}

    def save(self, folder: Path) -> str:
        """Write it for print, and give a lighter copy as a data URL."""
        image = Image.fromarray(self.pixels).convert("RGB")
        image.save(folder / f"{self.name}.png", dpi=(DPI, DPI), compress_level=1)
        return data_url(image)


@contextmanager
def styled(text: str) -> Iterator[None]:
    """Draw in the house style, whatever the user's own, with system fonts for any letters of `text` that it lacks."""
    families = ["DejaVu Sans", *_fonts_for(text)]
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # Few such fonts have a bold weight.
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"font.family": families})
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _fonts_for(text: str) -> Iterator[str]:
    usual = font_manager.get_font(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
    lacking = {ord(letter) for letter in set(text) if letter.isalpha()} - usual.get_charmap().keys()
    paths = font_manager.findSystemFonts() if lacking else []
    for path in sorted(paths, key=lambda one: (bool(re.search("bold|italic|light|serif", one.lower())), one)):
        with suppress(OSError, RuntimeError):  # A font of bitmaps cannot be drawn.
            if lacking and (covered := lacking & (font := font_manager.get_font(path)).get_charmap().keys()):
                font_manager.fontManager.addfont(path)
                lacking -= covered
                yield font.family_name


def sheet(width: float, height: float) -> Figure:
    return Figure((width, height), DPI)


def place(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a place given in inches. Automatic layout would draw every figure twice."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def panel(left: float = 0.6, height: float = PANEL[1], bottom: float = 0.5) -> tuple[Figure, Axes]:
    figure = sheet(PANEL[0], height)
    return figure, place(figure, left, bottom, PANEL[0] - left - 0.15, height - bottom - 0.15)


def panels(
    count: int, columns: int, size: tuple[float, float], margins: tuple[float, float, float, float]
) -> tuple[Figure, list[Axes]]:
    """A grid of axes of one size, each with margins at its left, bottom, right and top."""
    columns = min(columns, count)
    rows, (left, bottom, right, top) = -(-count // columns), margins
    width, height = size[0] + left + right, size[1] + bottom + top
    figure = sheet(columns * width, rows * height)
    return figure, [
        place(figure, at % columns * width + left, (rows - 1 - at // columns) * height + bottom, *size)
        for at in range(count)
    ]


def rendered(figure: Figure, name: str, title: str, reading: str) -> ReportFigure:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return ReportFigure(name, title, reading, np.asarray(canvas.buffer_rgba()))


def short(text: object, most: int = 22) -> str:
    """A label that fits its place. The page's tables give it in full."""
    text = " ".join(str(text).split())
    return text if len(text) <= most else text[: most - 1] + "…"


def margin_for(labels: list[str]) -> float:
    """Inches for tick labels at the left."""
    return 0.25 + 0.068 * max(len(label) + sum(ord(letter) > 0x2E80 for letter in label) for label in labels)
