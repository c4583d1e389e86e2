"""Where the landslides that give some cells their reach come from."""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from slipmap.core.compiled import Array
from slipmap.core.grid import Window
from slipmap.factors.dem import Dem
from slipmap.factors.sources import sources_of
from slipmap.pipeline.reach.terrain import ReachTerrain
from slipmap.products.rasters import MapRasters, grouped
from slipmap.results.summary import ReachSummary

_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
_SIDE, _HALOS = 1200, (80, 700)
"""In the blocks on which reach is worked out. Windows are fixed, so that a place does not depend on the others."""


class Threats:
    """A typical source for each of some cells. They are traced on another thread, while the caller goes on."""

    def __init__(self, cells: Array, dem: Dem, rasters: MapRasters, reach: ReachSummary, threads: Executor) -> None:
        self._grid, self._places = rasters.grid, np.array(np.divmod(cells, rasters.grid.shape[1]))
        self._step, angles = round(reach["cell_size_m"] / dem.grid.cell_size), np.array(reach["angles"])
        # Few landslides fall more than half of the relief, so a typical one needs a narrower halo than the map did.
        halo = dem.relief / 2 / np.tan(np.radians(np.median(angles))) / reach["cell_size_m"]
        terrain, blocks = (
            ReachTerrain(dem, self._step, int(np.clip(halo, *_HALOS)), angles[0]),
            self._places // self._step,
        )
        self._groups = grouped(blocks[0] // _SIDE * self._grid.shape[1] + blocks[1] // _SIDE)
        self._tasks = [partial(_trace, terrain, blocks[:, one], rasters, angles) for one in self._groups]
        self._begun = list(map(threads.submit, self._tasks))

    def columns(self) -> dict[str, Array]:
        """It takes over those that are still waiting. A source that could not be found is "not known"."""
        grid, found = self._grid, np.empty((3, self._places.shape[1]))
        for group, task, begun in reversed(list(zip(self._groups, self._tasks, self._begun))):
            found[:, group] = task() if begun.cancel() else begun.result()
        rows, cols = np.where(found[2] > 0, (found[:2] + 0.5) * self._step, np.nan)
        a, b, d, e = grid.ground_steps(*np.array(grid.shape)[:, None] / 2)
        down, across = np.array([rows, cols]) - self._places - 0.5
        east, north = a * across + b * down, d * across + e * down
        sides = np.rint(np.nan_to_num(np.arctan2(east, north) - np.arctan2(*grid.true_north())) / (np.pi / 4)) % 8
        sentences = [
            f"from slopes about {far:,.0f} m to the {_COMPASS[int(side)]} and {rise:,.0f} m higher"
            if far > 0
            else "not known"
            for far, side, rise in zip(_about(np.hypot(east, north)), sides.tolist(), _about(found[2]))
        ]
        x, y = np.round(grid.to_map(rows, cols), 6 if grid.is_geographic else 1)
        return {"reach_why": np.array(sentences, object), "source_x": x, "source_y": y}


def _trace(terrain: ReachTerrain, blocks: Array, rasters: MapRasters, angles: Array) -> Array:
    """Each source's row and column among the blocks, and its height above the place."""
    top, left = (blocks[:, 0] // _SIDE * _SIDE).tolist()
    window = terrain.around(Window(top, left, _SIDE, _SIDE))
    paths, corner = terrain.paths(window), np.array(window[:2])[:, None]
    scores, flux = (terrain.means(rasters.rasters[name].read, window) for name in ("score", "reach_score"))
    flux -= scores
    cells = np.ravel_multi_index(tuple(blocks - corner), window.shape)
    sources, heights = sources_of(paths, cells, scores, flux, angles), paths.graph[0]
    found = np.vstack([np.divmod(sources, window.width) + corner, heights[sources] - heights[cells]])
    return np.where(sources >= 0, found, np.nan)


def _about(metres: Array) -> list[float]:
    return np.where(metres > 30, np.round(metres, -1), np.ceil(metres)).tolist()
