"""The levels and scores of a finished map, read together, and what they hold within some outlines."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.compiled import Array, inlined, kernel
from slipmap.core.errors import InputError
from slipmap.core.grid import Cells, Grid, Window
from slipmap.core.tasks import Mapper
from slipmap.io.raster.opening import open_raster
from slipmap.io.raster.reader import Raster
from slipmap.io.vector.coverage import Coverage
from slipmap.pipeline.tiles.outputs import BEYOND_THE_DEM
from slipmap.study.layers import Layer

TILE = 512
"""That of the files' own blocks."""
LEVEL, SCORE, REACH, REACH_SCORE, CAUTION, SAFETY = range(6)
NO_SAFETY = 1 - 1e-12
"""For a cell without a factor of safety. Only a failing one is less, so only that hides the gap."""
_FILES = ("susceptibility", "score", "reach", "reach_score", "caution", "safety")


@dataclass(frozen=True, eq=False)
class MapRasters:
    rasters: dict[str, Raster]
    level_count: int

    @property
    def grid(self) -> Grid:
        return self.rasters["score"].grid

    @property
    def has_reach(self) -> bool:
        return "reach" in self.rasters

    @property
    def has_safety(self) -> bool:
        return "safety" in self.rasters

    def read(self, window: Window) -> Array:
        """From LEVEL to CAUTION, and SAFETY if the map has that. Without reach, the start map stands in for it."""
        block = np.empty((SAFETY + self.has_safety, *window.shape), np.float32)
        for at, name in enumerate(_FILES[: len(block)]):
            block[at] = self.rasters[name].read(window) if name in self.rasters else block[at - REACH]
        return block


@contextmanager
def open_map(folder: Path, names: list[str], level_count: int) -> Iterator[MapRasters]:
    """`names` are the files that the result has."""
    with ExitStack() as stack:
        layers = {name: Layer(path=folder / f"{name}.tif") for name in _FILES if f"{name}.tif" in names}
        rasters = {name: stack.enter_context(closing(open_raster(layer))) for name, layer in layers.items()}
        for name, raster in rasters.items():
            if not raster.grid.matches(rasters["score"].grid):
                raise InputError(
                    f"{name}.tif and score.tif in {folder} are not on one grid, so one of them was clipped or "
                    "resampled after it was written. Put the original back, or rerun the study.toml beside it.",
                    Code.UNREADABLE_INPUT,
                )
        yield MapRasters(rasters, level_count)


@dataclass(frozen=True, eq=False)
class Worst:
    """For each of some places, its worst cell as a start and its worst in reach: by level, and then by score."""

    cells: Array
    """(2, places) in the flattened grid; -1 where no cell is mapped."""
    levels: Array
    """(2, places); 0 there."""
    scores: Array
    cautions: Array
    """The flags of all its cells together."""
    safety: Array
    """Their least factor of safety; NO_SAFETY if any lacks one, and infinite where there is none at all."""

    @classmethod
    def among(cls, block: Array, window: Window, grid: Grid, cells: Array, cautions: Array, safety: Array) -> Worst:
        """`cells` are in the flattened window, which `block` covers."""
        values, (rows, cols) = block.reshape(len(block), -1), np.divmod(cells, window.width)
        levels = np.nan_to_num([values[LEVEL, cells[0]], values[REACH, cells[1]]]) * (cells >= 0)
        scores = np.where(cells >= 0, [values[SCORE, cells[0]], values[REACH_SCORE, cells[1]]], np.nan)
        on_grid = np.where(cells >= 0, (rows + window.row) * grid.shape[1] + cols + window.col, -1)
        return cls(on_grid, levels.astype(np.int64), scores, cautions, safety)

    @classmethod
    def none(cls, count: int) -> Worst:
        shape = 2, count
        return cls(
            np.full(shape, -1),
            np.zeros(shape, np.int64),
            np.full(shape, np.nan, "f4"),
            np.zeros(count, "u1"),
            np.full(count, np.inf),
        )

    @classmethod
    def joined(cls, parts: list[Worst]) -> Worst:
        return cls(*(np.concatenate(arrays, -1) for arrays in zip(*(vars(one).values() for one in parts))))

    def __getitem__(self, places: Array) -> Worst:
        return Worst(*(one[..., places] for one in vars(self).values()))

    def by(self, groups: Array, count: int) -> Worst:
        """The worst of each of `count` groups of these places."""
        found = Worst.none(count)
        np.bitwise_or.at(found.cautions, groups, self.cautions)
        np.minimum.at(found.safety, groups, self.safety)
        for kind in (0, 1):
            order = np.lexsort((-self.cells[kind], self.scores[kind], self.levels[kind], groups))
            last = order[np.diff(groups[order], append=-1) != 0]
            for name in ("cells", "levels", "scores"):
                getattr(found, name)[kind, groups[last]] = getattr(self, name)[kind, last]
        return found


@dataclass(frozen=True, eq=False)
class Contents:
    """What lies within each of some outlines. The last axis runs over the levels, from 0 for no data."""

    worst: Worst
    areas: Array
    """(outlines, 2, levels) in m²: by start level, and by reach level, which is 0 where it is not known."""
    scores: Array
    """(outlines, levels): the score times the area in m², by start level."""


def contents_of(coverage: Coverage, count: int, rasters: MapRasters, mapper: Mapper) -> Contents:
    """For `count` owners."""
    runs = coverage.cut_at(TILE)
    tiles = runs.rows // TILE * np.int64(rasters.grid.shape[1]) + runs.starts // TILE
    sums, owners, worst = np.zeros((count, 3, rasters.level_count + 1)), [np.empty(0, np.int64)], [Worst.none(0)]
    for some, summed, found in mapper(partial(_in_tile, runs, rasters), grouped(tiles)):
        sums[some] += summed
        owners.append(some)
        worst.append(found)
    return Contents(Worst.joined(worst).by(np.concatenate(owners), count), sums[:, :2], sums[:, 2])


def grouped(keys: Array) -> list[Array]:
    """The positions of each distinct key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []


def _in_tile(coverage: Coverage, rasters: MapRasters, chosen: Array) -> tuple[Array, Array, Worst]:
    runs = coverage[chosen]
    top, left = int(runs.rows.min()), int(runs.starts.min())
    window = Window(top, left, int(runs.rows.max()) - top + 1, int(runs.stops.max()) - left)
    firsts, lengths = (runs.rows - top).astype(np.int64) * window.width + runs.starts - left, runs.stops - runs.starts
    areas = rasters.grid.cell_areas(Cells(window, firsts + lengths // 2)) * 1e6 * runs.shares
    owners, which = np.unique(runs.owners, return_inverse=True)
    block, sums = rasters.read(window), np.zeros((len(owners), 3, rasters.level_count + 1))
    found = Worst.none(len(owners))
    _add_up(
        block.reshape(len(block), -1), firsts, lengths, which, areas, sums, found.cells, found.cautions, found.safety
    )
    return owners, sums, Worst.among(block, window, rasters.grid, found.cells, found.cautions, found.safety)


@inlined
def is_worse(values: Array, kind: int, cell: int, other: int) -> bool:
    """As a start (0) or in reach (1). Of two that are alike the first is the worse, so that no order matters."""
    if other < 0:
        return True
    for at in range(2 * kind, 2 * kind + 2):
        if values[at, cell] != values[at, other]:
            return values[at, cell] > values[at, other]
    return cell < other


@inlined
def safety_at(values: Array, cell: int) -> float:
    if len(values) <= SAFETY:
        return np.inf
    return NO_SAFETY if np.isnan(values[SAFETY, cell]) else np.float64(values[SAFETY, cell])


@kernel
def _add_up(
    values: Array,
    firsts: Array,
    lengths: Array,
    owners: Array,
    areas: Array,
    sums: Array,
    worst: Array,
    flags: Array,
    safety: Array,
) -> None:
    for run in range(len(firsts)):
        owner, area = owners[run], areas[run]
        for cell in range(firsts[run], firsts[run] + lengths[run]):
            if not (0 < values[LEVEL, cell] < sums.shape[2] and 0 < values[REACH, cell] < sums.shape[2]):
                sums[owner, 0, 0] += area
                sums[owner, 1, 0] += area
                continue
            flags[owner] |= np.uint8(values[CAUTION, cell])
            safety[owner] = min(safety[owner], safety_at(values, cell))
            sums[owner, 2, int(values[LEVEL, cell])] += area * values[SCORE, cell]
            for kind in range(2):
                level = int(values[2 * kind, cell])
                is_unknown = kind == 1 and int(values[CAUTION, cell]) & BEYOND_THE_DEM and level <= sums.shape[2] / 2
                sums[owner, kind, 0 if is_unknown else level] += area
                if is_worse(values, kind, cell, worst[kind, owner]):
                    worst[kind, owner] = cell
