"""Everything that the page and the figures are made from."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
import shapely
from PIL import Image

from slipmap.core.columns import Column, midpoints
from slipmap.core.compiled import Array
from slipmap.io import colours
from slipmap.io.raster.bands import Band
from slipmap.pipeline.findings import Exhibits
from slipmap.pipeline.listings import middle_rows
from slipmap.pipeline.read.overlays import MOST_VERTICES, Overlay
from slipmap.pipeline.read.sites import Sites
from slipmap.pipeline.tiles.outputs import SURVEYED
from slipmap.pipeline.tiles.previews import Lattice, Preview
from slipmap.report.drawing import DPI
from slipmap.report.graded import Graded
from slipmap.results.result import Result
from slipmap.version import __version__

_MOST_DOTS = 20_000
LEVEL_LIGHT = 0.707
"""The shade of level ground."""
_TITLES = {
    "level": "Susceptibility level",
    "reach": "Reach level",
    "score": "Score",
    "reach_score": "Reach score",
    "uncertainty": "Uncertainty",
    "caution": "Caution",
    "stability": "Class of the factor of safety",
    "safety": "Factor of safety",
    "failure_probability": "Probability of failure",
    "critical_seismic": "Critical seismic coefficient, g",
    "cluster": "Cluster",
    "disagreement": "Disagreement of the clusterings",
}


@dataclass(frozen=True, eq=False)
class MapLayer:
    """Something to draw: values on a lattice, and how to colour them."""

    title: str
    lattice: Lattice
    values: Array
    band: Band
    units: str = ""
    high: Array | None = None
    """For an interval, whose low end is in `values`."""

    def colour(self, values: Array) -> Array:
        """uint8 RGB for values that are not NaN."""
        palette = np.array(self.band.colours, np.uint8)
        if self.band.names:
            return palette.take(values.astype(np.int64), axis=0)
        place = np.interp(values, self.band.stops, np.linspace(0, 255, len(palette))).astype(np.uint8)
        return np.array(colours.blend(self.band.colours, 256), np.uint8).take(place, axis=0)

    @property
    def ticks(self) -> list[str]:
        """The value at each colour of its ramp. An end says if there are values beyond it."""
        stops = np.array(self.band.stops)
        for digits in range(2, 8):
            shown = np.array([float(f"{one:.{digits}g}") for one in stops])
            if len(stops) < 2 or np.all(np.abs(shown - stops) <= 0.1 * np.abs(np.gradient(stops))):
                break
        ticks = [f"{one:g}" for one in shown]
        ticks[0] = "≤ " * bool(np.fmin.reduce(self.shown, axis=None) < stops[0]) + ticks[0]
        ticks[-1] = "≥ " * bool(np.fmax.reduce(self.shown, axis=None) > stops[-1]) + ticks[-1]
        return ticks

    @property
    def has_even_stops(self) -> bool:
        steps = np.diff(self.band.stops)
        return bool(np.allclose(steps, steps[:1], 1e-3))

    @cached_property
    def shade_depth(self) -> float:
        """The most by which a shadow may darken it, so that no colour passes for another."""
        palette = np.unique(np.array(self.band.colours, float)[self.band.values or slice(None)], axis=0)[:50]
        gaps = np.linalg.norm(palette[:, None] - palette, axis=2) + np.diag(np.full(len(palette), np.inf))
        return float(min(0.3 * np.min(gaps.min(axis=1) / (np.linalg.norm(palette, axis=1) + 1)), 0.4))

    @cached_property
    def shown(self) -> Array:
        return self.values if self.high is None else (self.values + self.high) / 2


@dataclass(frozen=True, eq=False)
class ReportData:
    result: Result
    exhibits: Exhibits
    columns: tuple[Column, ...]
    """All the factors, as they were read."""
    inventory: dict[str, Array]
    """The landslides' "sizes", "types", "years" and "shapes", where they are known."""
    is_survey_inferred: bool = False
    sites: Sites | None = None
    overlays: tuple[Overlay, ...] = ()
    graded: dict[str, Graded] = field(default_factory=dict)
    """The outputs whose classes run from the best to the worst."""

    @cached_property
    def byline(self) -> str:
        author = f" by {self.result.study.author}" if self.result.study.author else ""
        return f"Made{author} on {date.today().isoformat()} with slipmap {__version__}"

    def worst_on_paper(self, key: str, inches: tuple[float, float]) -> MapLayer:
        """An output with no more cells than its print has pixels, so that the picture can lose none."""
        if (graded := self.graded.get(key)) is None:
            return self.outputs[key]
        rows, cols = graded.codes.shape
        reduced = graded.reduced(int(np.ceil(max(cols / inches[0], rows / inches[1]) / DPI)))
        values = np.where(reduced.codes > 0, reduced.codes - np.float32(1), np.nan)
        return MapLayer(_TITLES[key], reduced.lattice, values, self.exhibits.bands[key])

    @cached_property
    def surveyed(self) -> MapLayer | None:
        """None unless only a part of the map was surveyed."""
        previews = self.exhibits.previews
        if not previews or "surveyed" not in previews[0].layers:
            return None
        title = "Taken as surveyed" if self.is_survey_inferred else "Surveyed"
        return MapLayer(title, previews[0].lattice, previews[0].layers["surveyed"], SURVEYED)

    @cached_property
    def outputs(self) -> dict[str, MapLayer]:
        if self.exhibits.best is not None:
            return {
                "level": MapLayer(
                    _TITLES["level"],
                    self.exhibits.previews[1].lattice,
                    self.exhibits.best,
                    self.exhibits.bands["level"],
                )
            }
        found = {}
        for name in (name for name in _TITLES if self.exhibits.previews and name in self.exhibits.bands):
            band, values = self.exhibits.bands[name], self.exhibits.previews[0].layers[name]
            found[name] = MapLayer(
                _TITLES[name], self.exhibits.previews[0].lattice, np.where(values == band.nodata, np.nan, values), band
            )
        return found

    @cached_property
    def factors(self) -> dict[str, MapLayer]:
        return {
            column.name: _factor_layer(column, self.exhibits.previews[1])
            for column in self.columns
            if self.exhibits.previews
        }

    @cached_property
    def shade(self) -> Array | None:
        """Light from the north-west, from 0 to 1, on the outputs' lattice. Gentle ground is exaggerated."""
        if (
            not self.exhibits.previews
            or (heights := self.exhibits.previews[0].layers.get("height")) is None
            or min(heights.shape) < 2
        ):
            return None
        down, across = np.nan_to_num(np.gradient(heights))
        rises = np.hypot(down, across)[::3, ::3]
        scale = np.float32(0.8 / np.percentile(rises[rises > 0], 95)) if rises.any() else np.float32(1)
        # A wide shadow would pass for a darker level, so only slopes that differ from those around them cast one.
        width = max(heights.shape) // 10 + 3
        down, across = (scale * (rise - _mean_around(rise, width)) for rise in (down, across))
        return np.clip((0.5 * (down + across) + LEVEL_LIGHT) / np.sqrt(1 + down**2 + across**2), 0, 1)

    @cached_property
    def landslide_rows(self) -> Array:
        """One row of the sample for each landslide, up to a number that can be drawn."""
        rows = middle_rows(self.exhibits.sample)
        return rows[:: -(-len(rows) // _MOST_DOTS) or 1]

    @cached_property
    def landslides(self) -> Overlay | None:
        """Their own shapes, unless these are too many to draw; or else a point for each."""
        sample, grid = self.exhibits.sample, self.exhibits.previews[0].lattice.grid
        if not sample.landslide_count:
            return None
        if "shapes" in self.inventory and len(self.inventory["shapes"]) <= _MOST_DOTS:
            outlines = Overlay.of("known landslides", self.inventory["shapes"], grid)
            if outlines.vertices <= MOST_VERTICES:
                return outlines
        assert sample.cells is not None
        places = grid.to_map(*np.array(np.divmod(sample.cells[self.landslide_rows], grid.shape[1])) + 0.5)
        count = len(self.landslide_rows)
        name = "known landslides" if sample.landslide_count <= _MOST_DOTS else f"{count:,} of the known landslides"
        return Overlay(name, shapely.points(*places))


def _mean_around(values: Array, width: int) -> Array:
    """The means of blocks of this width, smoothly joined. SciPy's filter would take longer to import than to run."""
    blocks = Image.fromarray(values.astype(np.float32)).reduce(width)
    height, across = values.shape
    return np.asarray(
        blocks.resize((across, height), Image.Resampling.BILINEAR, (0, 0, across / width, height / width))
    )


def _factor_layer(column: Column, preview: Preview) -> MapLayer:
    values, lattice = preview.layers[column.name], preview.lattice
    if column.kind == "categorical":
        band = Band("", column.name, names=column.labels, colours=tuple(colours.distinct(len(column.labels))))
        return MapLayer(column.name, lattice, values, band)
    if column.kind == "circular":
        return MapLayer(
            column.name,
            lattice,
            values,
            Band("", column.name, colours=colours.COMPASS, stops=(0, 90, 180, 270, 360)),
            column.units,
        )
    middles = midpoints(values.reshape(*values.shape[:-2], -1))
    known = middles[~np.isnan(middles)]
    low, high = np.percentile(known[:: len(known) // 20_000 + 1], [2, 98]) if len(known) else (0, 1)
    if low == high:
        low, high = known.min(), known.max() + (known.min() == known.max())
    band = Band(
        "", column.name, colours=colours.AMOUNT, stops=tuple(np.linspace(low, high, len(colours.AMOUNT)).tolist())
    )
    ends = (values[0], values[1]) if column.kind == "interval" else (values, None)
    return MapLayer(column.name, lattice, ends[0], band, column.units, ends[1])
