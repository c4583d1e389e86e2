"""The flux of landslides over the whole area, kept on disk until its levels are known."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import rasterio

from slipmap.core.compiled import Array
from slipmap.core.grid import Cells, Window
from slipmap.factors.edges import find_exposed_cells
from slipmap.factors.runout import Paths
from slipmap.io.raster.gdal_bands import OpenFiles
from slipmap.io.raster.writer import as_os_error
from slipmap.models.reach import UNIT_METRES, Reach
from slipmap.pipeline.reach.terrain import ReachTerrain
from slipmap.pipeline.runner import Runner

type Sources = Callable[[Window], Array]
"""How many landslides start in each cell of a window of the DEM."""

_WINDOWS_AT_ONCE = 2
"""Each takes up to 300 MB."""


def passing(terrain: ReachTerrain, paths: Paths, sources: Array, reach: Reach) -> Array:
    """In units of what starts in UNIT_METRES of slope."""
    found = paths.passing(sources, np.array(reach.angles))
    found *= np.float32(terrain.step * terrain.dem.grid.cell_size / UNIT_METRES)
    return found


@dataclass(frozen=True, eq=False)
class Flux:
    """A band for each kind of source, and then one that is 1 where landslides could come from beyond the DEM."""

    terrain: ReachTerrain
    path: Path
    files: OpenFiles

    def at(self, cells: Cells) -> Array:
        """(bands, cells). On a coarser grid they are interpolated between the middles of its blocks."""
        step, blocks = self.terrain.step, self.terrain.blocks_over(cells.window)
        window = blocks.padded(step > 1).overlap(self.terrain.grid.window)
        assert window is not None
        found = self.files.handle(str(self.path)).read(window=_ranges(window))
        for axis in (0, 1) if step > 1 else ():
            middles = (cells.window[axis] + np.arange(cells.window.shape[axis]) + 0.5) / step - 0.5
            before, last = np.floor(middles).astype(np.int64) - window[axis], window.shape[axis] - 1
            first, second = (found.take(np.clip(before + by, 0, last), axis + 1) for by in (0, 1))
            found = first + np.expand_dims(middles % 1, 1 - axis).astype(np.float32) * (second - first)
        return cells.take(found)


@contextmanager
def swept(
    terrain: ReachTerrain,
    cores: list[Window],
    sources: Sequence[Sources],
    reach: Reach,
    runner: Runner,
    path: Path,
    meanwhile: Callable[[], None],
) -> Iterator[Flux]:
    """`path` is for a file that lasts as long as the block. `meanwhile` is called only if a single window is swept."""
    grid = terrain.grid
    profile = {"transform": grid.transform, "dtype": "float32", "tiled": True, "interleave": "band", "sparse_ok": True}
    with (
        as_os_error(),
        rasterio.open(path, "w", "GTiff", *grid.shape[::-1], len(sources) + 1, bigtiff="yes", **profile) as draft,
        ThreadPoolExecutor(min(runner.workers, _WINDOWS_AT_ONCE)) as pool,
    ):
        if runner.executor is runner.threads or len(cores) == 1:  # The paths of a single window were begun here.
            runner = replace(runner, executor=pool, workers=1)
        sweep, idle = partial(_sweep, terrain, sources, reach), meanwhile if len(cores) == 1 else None
        with closing(runner.run("Following the landslides", sweep, cores, idle)) as found:
            for core, bands in zip(cores, found, strict=True):
                for band, values in enumerate(bands, 1):
                    draft.write(values.astype(np.float32, copy=False), band, window=_ranges(core))
    with closing(OpenFiles()) as files:
        yield Flux(terrain, path, files)
    path.unlink()


def _sweep(terrain: ReachTerrain, sources: Sequence[Sources], reach: Reach, core: Window) -> list[Array]:
    window = terrain.around(core)
    paths, inside = terrain.paths(window), core.shifted(-window.row, -window.col).slices
    bands = [passing(terrain, paths, terrain.means(one, window), reach)[inside].copy() for one in sources]
    if terrain.is_whole_catchment:
        return [*bands, np.zeros(core.shape, bool)]
    grid_window = terrain.grid.window.shifted(-window.row, -window.col)
    return [*bands, find_exposed_cells(paths, reach.angles[len(reach.angles) // 8], grid_window)[inside].copy()]


def _ranges(window: Window) -> rasterio.windows.Window:
    return rasterio.windows.Window.from_slices(*window.slices)
