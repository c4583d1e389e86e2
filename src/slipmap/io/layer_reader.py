"""The layers of one study: opened against one grid, and closed together."""

from collections.abc import Iterable
from typing import TypedDict

from pyproj import CRS

from slipmap.core.columns import number_label
from slipmap.core.diagnostics import Diagnostic
from slipmap.core.grid import Cells, Grid
from slipmap.core.tasks import Mapper
from slipmap.io.crs import crs_name, report_unknown_shift
from slipmap.io.formats import format_of, report_rest_of_archive
from slipmap.io.raster.opening import place_raster
from slipmap.io.raster.resample import PlacedRaster
from slipmap.io.raster.scan import Contents
from slipmap.io.raster.stored import Holds
from slipmap.io.vector.features import Features, read_features
from slipmap.io.vector.geometry import dimension_of
from slipmap.study.layers import Layer

_MIN_COLLAR_SHARE = 0.005
"""Of the mapped cells. Two layers that were clipped to one outline disagree on fewer."""


class LayerFacts(TypedDict):
    """What a layer was read as."""

    file: str
    contents: str
    crs: str


class LayerReader:
    """Reads each layer onto `grid` once, and records what it was read as."""

    def __init__(self, grid: Grid, mapper: Mapper) -> None:
        self.grid, self._mapper = grid, mapper
        self.facts: list[LayerFacts] = []
        self.factor_shapes: dict[int, str] = {}
        """The factor that each vector layer was read for, by its fingerprint."""
        self._rasters: dict[tuple[Layer, Holds], PlacedRaster] = {}

    def raster(self, layer: Layer, holds: Holds = Holds.AMOUNTS) -> PlacedRaster:
        if (layer, holds) not in self._rasters:
            self._rasters[layer, holds] = placed = place_raster(layer, holds, self.grid, self._mapper)
            own = placed.given_grid
            (height, width), step = own.shape, abs(own.transform.determinant) ** 0.5
            unit = "°" if own.is_geographic else " m" if own.metres_per_unit == 1 else " map units"
            contents = f"{width:,} × {height:,} cells of {step:.4g}{unit}" + ", resampled" * (not placed.is_aligned)
            if holds is Holds.MARKS:
                contents += f"; {_values_of(placed.contents)}"
            report_rest_of_archive(layer, "raster")
            self._record(layer, own.crs, contents)
        return self._rasters[layer, holds]

    def features(self, layer: Layer, factor: str | None = None, as_vertices: bool = False) -> Features:
        features = read_features(layer, self.grid, as_vertices=as_vertices)
        report_rest_of_archive(layer, format_of(layer))
        if factor:
            self.factor_shapes[features.fingerprint] = factor
        count = len(features.geometries)
        shape = ("point", "line", "polygon")[max(dimension_of(features.geometries), 0)]
        self._record(layer, features.crs, f"{count:,} {shape}{'s' * (count != 1)}")
        return features

    def get_questions(self, probe_cells: Iterable[Cells]) -> list[Diagnostic]:
        """Return the rasters' unanswered questions, less those on a collar that misses the mapped `probe_cells`."""
        questions = [(placed, question) for placed in self._rasters.values() for question in placed.contents.questions]
        probes = list(probe_cells) if any(question.collar for _, question in questions) else []
        return [
            question.diagnostic
            for placed, question in questions
            if question.collar is None or placed.compute_share_in(question.collar, probes) > _MIN_COLLAR_SHARE
        ]

    def _record(self, layer: Layer, crs: CRS | None, contents: str) -> None:
        report_unknown_shift(layer.name, crs, self.grid)
        facts: LayerFacts = {"file": layer.name, "contents": contents, "crs": crs_name(crs) if crs else "none given"}
        if facts not in self.facts:
            self.facts.append(facts)

    @property
    def bytes_per_strip_row(self) -> int:
        return sum(placed.raster.bytes_per_strip_row for placed in self._rasters.values())

    def close(self) -> None:
        for placed in self._rasters.values():
            placed.raster.close()


def _values_of(contents: Contents) -> str:
    if contents.classes is not None and len(contents.classes) <= 8:
        shown = f"values {', '.join(map(number_label, contents.classes))}"
    else:
        shown = f"values from {contents.lowest:g} to {contents.highest:g}"
    return shown + "".join(f", and {value:g} not counted" for value in contents.fill_values)
