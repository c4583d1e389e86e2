"""What a product is, and what it may draw on."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from operator import attrgetter

from slipmap.core.codes import Code
from slipmap.core.errors import InputError
from slipmap.core.grid import Grid
from slipmap.io.raster.bands import Band
from slipmap.io.raster.opening import open_raster
from slipmap.io.raster.reader import Raster
from slipmap.pipeline.findings import Findings
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.tiles.previews import Preview
from slipmap.pipeline.tiles.stage import Areas, Stage, run_stage
from slipmap.pipeline.workspace import Workspace
from slipmap.products.rasters import MapRasters, open_map
from slipmap.study.layers import Layer
from slipmap.study.schema import Study


@dataclass(frozen=True)
class FinishedMap:
    """A map whose rasters are on disk. A product reads them, and adds its own files to `workspace.staging`."""

    inputs: Inputs
    workspace: Workspace
    grid: Grid
    bands: dict[str, Band]
    """The rasters so far, by key, such as "score" and "level"."""
    findings: Findings
    """A product may add to its tables and its summary."""

    def open(self, key: str) -> AbstractContextManager[Raster]:
        """A raster to read by windows, with NaN for no data and beyond its edges. It can be sent to a stage."""
        return closing(open_raster(Layer(path=self.workspace.staging / self.bands[key].file)))

    def open_levels(self) -> AbstractContextManager[MapRasters]:
        """The levels, the scores and the cautions together."""
        files = [band.file for band in self.bands.values()]
        return open_map(self.workspace.staging, files, len(self.bands["level"].values))

    def run(self, stage: Stage, previews: Sequence[Preview] = ()) -> Areas:
        """Write more rasters, tile by tile. Later products can open them."""
        areas = run_stage(stage, self.inputs, self.workspace, previews)
        self.bands.update(stage.bands)
        return areas


@dataclass(frozen=True)
class Product:
    switch: str
    """The key of the study that asks for it, such as "output.zones"."""
    reads: tuple[str, ...]
    """The keys of the rasters that it needs. A map that lacks one gets a note in place of the product."""
    make: Callable[[FinishedMap], None]
    check: Callable[[Study, Grid], None] = lambda *_: None
    """Raises an InputError, before any long work, for a grid that it cannot take."""

    def is_wanted(self, study: Study) -> bool:
        return bool(attrgetter(self.switch)(study))


MAX_TRACED_CELLS = 100_000_000


def check_can_be_traced(what: str, switch: str, grid: Grid) -> None:
    if (cells := grid.shape[0] * grid.shape[1]) > MAX_TRACED_CELLS:
        raise InputError(
            f"{what} are traced in memory, and {cells:,} cells are over the limit of {MAX_TRACED_CELLS:,}. Leave out "
            f"--{switch.replace('_', '-')}, or map a part.",
            Code.OVER_LIMIT,
            f"output.{switch}",
        )
