"""The finished rasters whose classes run from the best to the worst. To reduce one is to keep its worst cells."""

from contextlib import closing
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np

from slipmap.core.compiled import Array
from slipmap.core.grid import Grid, Window
from slipmap.io.raster.opening import open_raster
from slipmap.pipeline.tiles.previews import Lattice
from slipmap.study.layers import Layer

GRADED = ("level", "reach", "caution", "stability", "disagreement")
MOST_CELLS = 6_500_000
_WINDOW = 1024


@dataclass(frozen=True, eq=False)
class Graded:
    lattice: Lattice
    codes: Array
    """uint8: the class plus one, and 0 for no data."""

    @classmethod
    def read(cls, path: Path, grid: Grid) -> Graded:
        stride = Lattice.of_at_most(grid, MOST_CELLS, np.inf).stride
        lattice, side = Lattice(grid, stride, stride > 1), stride * max(_WINDOW // stride, 1)
        codes = np.zeros(lattice.shape, np.uint8)
        with closing(open_raster(Layer(path=path))) as raster:
            for window in grid.window.split(side, side):
                block = _highest(np.fmax(raster.read(window) + 1, 0).astype(np.uint8), stride)
                codes[Window(window.row // stride, window.col // stride, *block.shape).slices] = block
        return cls(lattice, codes)

    def reduced(self, step: int) -> Graded:
        if step == 1:
            return self
        return Graded(Lattice(self.lattice.grid, self.lattice.stride * step, True), _highest(self.codes, step))


def _highest(codes: Array, step: int) -> Array:
    codes = np.pad(codes, [(0, -size % step) for size in codes.shape])
    rows = reduce(np.maximum, (codes[at::step] for at in range(step)))
    return reduce(np.maximum, (rows[:, at::step] for at in range(step)))
